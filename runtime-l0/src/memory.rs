//! Allocations. The driver puts the device's in the upper half of the address space, where no host mapping can be.
//!
//! Shared allocations are not used: without help from the kernel, the driver moves them in a `SIGSEGV` handler.

use std::sync::Arc;

use cuvee_runtime_hal::{self as hal, Error, Placement, Result};
use level_zero_sys as ze;
use parking_lot::Mutex;

use crate::device::Context;
use crate::output;

const ALIGNMENT: usize = 4096;
const SLOTS_PER_BLOCK: u32 = 512;

pub struct Block {
    context: Arc<Context>,
    pointer: u64,
}

impl Block {
    pub fn allocate(context: &Arc<Context>, placement: Placement, bytes: u64) -> Result<Self> {
        if placement != Placement::Device {
            return Self::on_host(context, bytes, None);
        }
        let (mut description, mut relaxed) = (ze::DeviceAllocDesc::default(), relaxed_limits());
        if needs_relaxed_limits(context, bytes)? {
            description.header.chain(&mut relaxed);
        }
        let (raw, device) = (context.raw, context.adapter.device);
        // SAFETY: the description and its chain outlive the call.
        let pointer = output(|pointer| unsafe {
            call!(context.api(), zeMemAllocDevice(raw, &description, bytes as usize, ALIGNMENT, device, pointer))
        })?;
        Ok(Self { context: context.clone(), pointer })
    }

    /// # Safety
    /// As for `Device::import`.
    pub unsafe fn import(context: &Arc<Context>, host: u64, bytes: u64) -> Result<Self> {
        if !context.adapter.description.limits.imports_host_memory {
            return Err(Error::Unsupported(format!("the driver lacks {}", ze::HOST_MAPPING_EXTENSION)));
        }
        Self::on_host(context, bytes, Some(ze::HostMappingDesc { pages: host, bytes, ..Default::default() }))
    }

    fn on_host(context: &Arc<Context>, bytes: u64, mut mapping: Option<ze::HostMappingDesc>) -> Result<Self> {
        let mut description = ze::HostAllocDesc { flags: ze::HOST_BIAS_CACHED, ..Default::default() };
        let mut relaxed = relaxed_limits();
        if let Some(mapping) = &mut mapping {
            description.header.chain(mapping);
        }
        if needs_relaxed_limits(context, bytes)? {
            relaxed.header.next = description.header.next;
            description.header.chain(&mut relaxed);
        }
        // SAFETY: the description and its chain outlive the call.
        let pointer = output(|pointer| unsafe {
            call!(context.api(), zeMemAllocHost(context.raw, &description, bytes as usize, ALIGNMENT, pointer))
        })?;
        Ok(Self { context: context.clone(), pointer })
    }
}

fn relaxed_limits() -> ze::RelaxedLimitsDesc {
    ze::RelaxedLimitsDesc { flags: ze::RELAXED_MAX_SIZE, ..Default::default() }
}

fn needs_relaxed_limits(context: &Context, bytes: u64) -> Result<bool> {
    match bytes > context.adapter.max_allocation_bytes {
        true if !context.adapter.relaxes_limits => Err(Error::OutOfMemory),
        is_large => Ok(is_large),
    }
}

impl hal::Block for Block {
    fn pointer(&self) -> u64 {
        self.pointer
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: this does not wait for the device, but the runtime defers the drop until no command uses the block.
        _ = unsafe { (self.context.api().zeMemFree)(self.context.raw, self.pointer) };
    }
}

/// Timestamp slots, in host memory that is allocated as higher slots are used.
pub struct Timestamps {
    context: Arc<Context>,
    blocks: Mutex<Vec<Block>>,
}

impl Timestamps {
    pub fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), blocks: Mutex::default() }
    }

    pub fn pointer(&self, slot: u32) -> Result<u64> {
        let (index, mut blocks) = ((slot / SLOTS_PER_BLOCK) as usize, self.blocks.lock());
        while blocks.len() <= index {
            blocks.push(Block::allocate(&self.context, Placement::Host, u64::from(8 * SLOTS_PER_BLOCK))?);
        }
        Ok(blocks[index].pointer + u64::from(slot % SLOTS_PER_BLOCK * 8))
    }

    pub fn read(&self, slot: u32) -> Result<u64> {
        // SAFETY: the slot is aligned host memory that lives as long as `self`.
        Ok(unsafe { (self.pointer(slot)? as *const u64).read_volatile() })
    }
}
