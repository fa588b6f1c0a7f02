//! The trait that a cuvee back end implements.
