//! The SSA form of GPU kernels, with its analyses and passes.

mod capabilities;
mod error;
mod interface;

pub use capabilities::{Capabilities, Dialect, Features};
pub use error::{Error, ErrorKind, Result};
pub use interface::{Axis, Implicit, Interface, Variant};
