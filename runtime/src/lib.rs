//! A CUDA-like API in safe Rust, over every back end.
