//! Spells lowered IR as SPIR-V: 1.6 for Vulkan 1.3, or under `Dialect::KERNEL`, 1.3 for Level Zero.
//!
//! Vulkan's entry point is `main`. Arguments are push constants, and global memory is reached through buffer device
//! addresses. Only a kernel that samples images has descriptors: an array of them in binding 0 of set 0.
//! Level Zero's entry point is [`KERNEL_NAME`], whose one parameter is the inline argument, unless that is empty.
//! Nothing here decides what an operation means; that is done by the IR's passes.

#![forbid(unsafe_code)]

mod control;
mod emitter;
mod flavour;
mod float;
mod image;
mod integer;
mod matrix;
mod memory;
mod opencl;
mod ray_query;
mod shape;
mod sync;
mod writer;
mod xmx;

use cuvee_ir::{Capabilities, Lowered, Result};
use rspirv::binary::Assemble;

/// The entry point of a module for Level Zero. OpenCL reserves the name `main`.
pub const KERNEL_NAME: &std::ffi::CStr = c"cuvee";

/// The words of a module. `capabilities` must be those for which the kernel was lowered.
pub fn emit(kernel: &Lowered, capabilities: &Capabilities) -> Result<Vec<u32>> {
    Ok(emitter::Emitter::new(kernel, capabilities).finish()?.assemble())
}
