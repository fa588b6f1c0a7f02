//! Facts about a function, computed on demand and outdated by any change to what they describe.

mod aliasing;
mod bounds;
mod cfg;
mod dominators;
mod induction;
mod interval;
mod known_bits;
mod loops;
mod strides;
pub mod uniformity;
mod work;

pub use aliasing::{Classes, Span};
pub use bounds::{Extent, Formula, Input, Ranges, Walk};
pub use cfg::{Cfg, block_order, defining_blocks, reverse_post_order, use_counts};
pub use dominators::Dominators;
pub use induction::{Nest, SimpleLoop, implied_relations};
pub use interval::{Interval, Relation};
pub use known_bits::{Bits, KnownBits, Residue};
pub use loops::Loops;
pub use strides::Strides;
pub use work::most_work;
