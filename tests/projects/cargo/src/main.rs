//! `main` is that of the CUDA sources.
#![no_main]
