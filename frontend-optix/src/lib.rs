//! Links the programs of an OptiX pipeline, and the traversal of rays, into one kernel of IR.
//!
//! `libnvoptix` writes a [`Description`] as an image, which the driver loads like any module and hands to [`Pipeline`].
//! There the programs' PTX becomes functions, and `intrinsics` gives their calls of `_optix_*` a meaning. All that those
//! calls read and write is in the fields of a `thread`, which end up in registers.
//!
//! The library builds acceleration structures, in the format of [`structure`].

#![forbid(unsafe_code)]

mod binary_node;
mod description;
mod dispatch;
mod hits;
mod intrinsics;
mod launch;
mod native;
pub mod node;
mod pipeline;
mod query;
pub mod shapes;
mod stack;
pub mod structure;
mod thread;
mod traverse;
pub mod twin;
pub mod vector;

pub use description::{Description, Entry, MOST_ATTRIBUTES, MOST_DEPTH, MOST_PAYLOADS, Options, Role};
pub use launch::{BindingTable, Launch, RECORD_HEADER_BYTES, Records, THREADS};
pub use pipeline::{KERNEL, Pipeline, link};
