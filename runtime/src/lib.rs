//! The CUDA-like API that every face of cuvee calls.

pub mod cache;
pub mod engine;
mod error;
mod os;
mod settings;

pub use error::{Code, Error, Result};
pub use settings::{Settings, settings};
