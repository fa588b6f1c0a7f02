//! `libcufft`, for CUDA 12 and 13.
//!
//! A call of `calls` checks its arguments and makes a `Problem` of them. `planning` turns that into a few passes over
//! memory, and `kernels` generates the code of each. A `Plan` holds the passes, with the `tables` that they read.

#![allow(clippy::too_many_arguments)]

mod abi;
mod callbacks;
mod calls;
mod exports;
mod kernels;
mod plan;
mod planning;
mod problem;
mod tables;
