//! Sets up rigs and runs the tests and benchmarks.
