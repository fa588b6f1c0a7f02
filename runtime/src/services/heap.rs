//! Sets up the memory that [`cuvee_ir::mailbox::heap`] describes.

use cuvee_ir::mailbox::heap::{BITMAP, DATA, MAX_UNITS, PREFIX_BYTES, UNIT_BYTES, UNITS};

use crate::engine::MemoryKind;
use crate::memory::OwnedMemory;
use crate::{Context, Result};

pub struct Heap(OwnedMemory);

impl Heap {
    pub fn new(context: &Context, bytes: u64) -> Result<Self> {
        let units = (bytes + PREFIX_BYTES).div_ceil(UNIT_BYTES).min(MAX_UNITS);
        let bookkeeping = (BITMAP + units.div_ceil(8)).next_multiple_of(UNIT_BYTES);
        let memory = OwnedMemory::new(
            context.device(),
            MemoryKind::Device,
            bookkeeping + units * UNIT_BYTES,
            UNIT_BYTES,
            context.id(),
        )?;
        let base = memory.pointer();
        // A stream of its own neither waits for the program's work nor disturbs a capture.
        let stream = context.streams().create_inner();
        // A fill would take a queue for kernels, and wait there for any that spins.
        stream.write(base, &vec![0; bookkeeping as usize])?;
        stream.write(base + UNITS, &(units as u32).to_le_bytes())?;
        stream.write(base + DATA, &(base + bookkeeping).to_le_bytes())?;
        stream.synchronize().map(|()| Self(memory))
    }

    pub fn pointer(&self) -> u64 {
        self.0.pointer()
    }
}
