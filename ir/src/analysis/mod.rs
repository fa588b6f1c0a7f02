//! Facts about a function, computed on demand and outdated by any change to what they describe.

mod cfg;
mod dominators;
mod loops;
pub mod uniformity;

pub use cfg::{Cfg, block_order, defining_blocks, reverse_post_order, use_counts};
pub use dominators::Dominators;
pub use loops::Loops;
