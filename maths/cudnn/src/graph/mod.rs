//! The graph API, which programs reach through cudnn-frontend.
//!
//! Its two engines differ only in their workspace, and have no knobs or notes. They serve pointwise operations, which
//! may follow one convolution, or lie between products and reductions. Any other graph is declined only when a plan is
//! finalised, because that is where clients go on to another way.

mod descriptor;
mod engine;
mod names;
mod operations;
mod plan;
mod pointwise;
mod stages;

pub use descriptor::{Attribute, Backend, Record};
pub use engine::{execute, finalise, workspace_bytes};
pub use names::ValueType;
