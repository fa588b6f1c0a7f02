//! Spells lowered IR as SPIR-V 1.6 for Vulkan 1.3.
//!
//! The entry point is `main`. It uses no descriptors: arguments are push constants, and global memory is reached
//! through buffer device addresses. Nothing here decides what an operation means; that is done by the IR's passes.

mod control;
mod emitter;
mod float;
mod integer;
mod matrix;
mod memory;
mod sync;
mod writer;

use cuvee_ir::{Capabilities, Lowered, Result};

pub fn emit(kernel: &Lowered, capabilities: &Capabilities) -> Result<Vec<u32>> {
    emitter::Emitter::new(kernel, capabilities).finish()
}
