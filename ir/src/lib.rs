//! The SSA form of GPU kernels, with its analyses and passes.
//!
//! A front end builds a [`Module`] with a [`Builder`]: one kernel as a graph of blocks with any control flow, in
//! operations whose meaning is the same on every device. [`lower()`] turns it into a [`Lowered`] kernel for one
//! device's [`Capabilities`], which an emitter only has to spell.

#![forbid(unsafe_code)]

pub mod analysis;
mod assumptions;
pub mod bounds;
mod builder;
mod capabilities;
mod entity;
mod error;
pub mod eval;
mod footprint;
mod function;
pub mod fusion;
mod interface;
mod kernel;
pub mod lang;
pub mod limits;
mod lower;
pub mod mailbox;
mod op;
pub mod passes;
pub mod requests;
mod targets;
mod text;
pub mod texture;
mod traffic;
pub mod twins;
mod types;
mod verify;

pub use assumptions::{Argument, Assumptions};
pub use builder::{Builder, Operand, replaced_by};
pub use capabilities::{Capabilities, Dialect, Features};
pub use entity::{Block, Entity, FunctionId, Inst, Loop, Slot, Table, Value, Var};
pub use error::{Error, ErrorKind, Result};
pub use footprint::{Footprint, LaunchValues, Region, Touch, isolated_regions};
pub use function::{
    BlockData, Def, Edge, Function, InstData, Merge, Module, Results, SlotData, Terminator, ValueData, Values,
};
pub use interface::{Axis, Implicit, Interface, Variant, Waiting};
pub use kernel::{Kernel, Lowered, Routines};
pub use lower::{lower, pointer_arguments};
pub use op::*;
pub use targets::Target;
pub use text::ImageHeader;
pub use traffic::{Amounts, Flow, Traffic};
pub use types::Type;
