//! A device's twins by their stamps, and the table in which kernels look those up.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use cuvee_ir::twins::Entry;

use super::build::Twin;
use crate::engine::Device;
use crate::engine::memory::{Heap, Lease};

#[derive(Default)]
pub struct Shelf {
    /// Each with its stamp. The one at index 0 has the table's entry 1.
    slots: Vec<Option<(u64, Arc<Twin>)>>,
    free: Vec<usize>,
    /// Made for the first launch after a change.
    table: Option<Arc<Table>>,
    pub changes: u64,
}

/// It never changes, and keeps its twins alive.
pub struct Table {
    memory: Lease,
    _twins: Vec<Arc<Twin>>,
}

impl Table {
    pub fn pointer(&self) -> u64 {
        self.memory.pointer
    }
}

/// Keeps a twin on its device's shelf, unless that is cleared.
pub struct Claim {
    device: &'static Device,
    index: usize,
    pub stamp: u64,
}

/// No two twins of a process have the same. A structure may also come from another process, with its stamp.
fn new_serial() -> u32 {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| (RandomState::new().hash_one(()) as u32).into());
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Claim {
    pub fn new(device: &'static Device, twin: Arc<Twin>) -> Arc<Self> {
        let mut shelf = device.twins.shelf.lock();
        let index = shelf.free.pop().unwrap_or(shelf.slots.len());
        if index == shelf.slots.len() {
            shelf.slots.push(None);
        }
        let stamp = u64::from(new_serial()) << u32::BITS | (index as u64 + 1);
        shelf.slots[index] = Some((stamp, twin));
        shelf.note_change();
        Arc::new(Self { device, index, stamp })
    }

    /// `None` if it was given up, or is another device's.
    pub fn twin_on(&self, device: &Device) -> Option<Arc<Twin>> {
        let (stamp, twin) = device.twins.shelf.lock().slots.get(self.index)?.clone()?;
        (stamp == self.stamp).then_some(twin)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut shelf = self.device.twins.shelf.lock();
        shelf.free.push(self.index);
        shelf.slots[self.index] = None;
        shelf.note_change();
    }
}

impl Shelf {
    fn note_change(&mut self) {
        self.table = None;
        self.changes += 1;
    }

    /// Gives whether there was any twin. A slot stays with its claim.
    pub fn clear(&mut self) -> bool {
        let had_any = self.slots.iter_mut().filter_map(Option::take).count() != 0;
        if had_any {
            self.note_change();
        }
        had_any
    }

    /// `None` if there is no twin, or no memory in `uploads`.
    pub fn table(&mut self, uploads: &'static Heap) -> Option<Arc<Table>> {
        if self.table.is_none() {
            let last = self.slots.iter().rposition(Option::is_some)?;
            let slots = &self.slots[..=last];
            let entry = |slot: &Option<(u64, Arc<Twin>)>| {
                slot.as_ref().map_or([0; 2], |(stamp, twin)| [*stamp, twin.raw.address()])
            };
            let mut entries: Vec<Entry> = vec![[slots.len() as u64, 0]];
            entries.extend(slots.iter().map(entry));
            let memory = uploads.take(size_of_val(&entries[..]) as u64).ok()?;
            // SAFETY: the lease is mapped, aligned, large enough and unused.
            unsafe { std::ptr::copy_nonoverlapping(entries.as_ptr(), memory.pointer as *mut Entry, entries.len()) };
            let twins = slots.iter().flatten().map(|(_, twin)| twin.clone()).collect();
            self.table = Some(Arc::new(Table { memory, _twins: twins }));
        }
        self.table.clone()
    }
}
