//! Makes and ends the program's allocations.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cuvee_runtime_hal as hal;
use parking_lot::Mutex;

use super::bounds::with_gap;
use super::heap::Lease;
use super::space::{Backing, Entry, SPACE};
use super::visits;
use crate::engine::process::Guarded;
use crate::engine::streams::{Worker, workers};
use crate::engine::{Device, may_wait};
use crate::{Code, Error, Result, os};

/// Where an allocation lies, and who made its pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// The device's own memory, which the host cannot touch.
    Device,
    /// The host's memory, which the device reaches too.
    Pinned,
    /// Lies in the host's memory, like `Pinned`, but kernels may run on a mirror of it.
    Managed,
    /// Pages of the program's own, which it has asked the device to reach.
    Registered,
}

/// Kept with an allocation for whoever made it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tag {
    /// What [`free_owned`] finds it by.
    pub owner: u64,
    /// The engine does not read these.
    pub flags: u32,
}

/// What the engine knows of one of the program's allocations.
#[derive(Clone, Copy)]
pub struct Allocation {
    /// The start of the range that was looked up: `host_base` or `device_base`.
    pub base: u64,
    /// The size that the program asked for.
    pub bytes: u64,
    /// Decides whether the host can reach it, and how it is freed.
    pub kind: MemoryKind,
    /// The device that allocated or registered it.
    pub device: &'static Device,
    /// These differ only for registered memory.
    pub host_base: u64,
    /// Where kernels find it.
    pub device_base: u64,
    /// It was made by `Physical::map`, and only `unmap` ends it.
    pub is_mapping: bool,
    /// Other memory may come to lie behind its pointers, as behind a mapping's.
    pub(in crate::engine) is_transient: bool,
    /// False for registered pages that the driver does not take. They can be copied, like pageable memory.
    pub is_reachable: bool,
    /// Unique within the process.
    pub id: u64,
    /// As its maker gave it.
    pub tag: Tag,
    pub(in crate::engine) window: Option<u64>,
}

impl Allocation {
    /// Fails, with the reason, unless kernels can use it.
    pub fn check_reachable(&self) -> Result<()> {
        if self.is_reachable { Ok(()) } else { Err(unreachable_pages(self.host_base)) }
    }

    /// The program wants fills of this memory to have finished when their synchronous calls return.
    pub fn is_synchronous(&self) -> bool {
        SPACE.read(self, |entry| entry.is_synchronous) == Some(true)
    }

    /// Sets what [`Self::is_synchronous`] answers.
    pub fn set_synchronous(&self, is_synchronous: bool) {
        SPACE.change(self, |entry| entry.is_synchronous = is_synchronous);
    }

    /// The object from [`Self::set_keeper`], if it is a `T` and still lives.
    pub fn keeper<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        SPACE.read(self, |entry| entry.keeper.clone())??.upgrade()?.downcast().ok()
    }

    /// Lets an object be found by the allocation's pointer. That does not keep it alive.
    pub fn set_keeper<T: Any + Send + Sync>(&self, keeper: &Arc<T>) {
        let keeper = Arc::downgrade(keeper);
        SPACE.change(self, |entry| entry.keeper = Some(keeper));
    }
}

fn unreachable_pages(host: u64) -> Error {
    Code::NotSupported.because(format_args!(
        "the GPU's driver cannot reach the registered memory at {host:#x}, whose pages may be shared, a file's, \
         over 4 GiB, or partly another registration's; copy it with cudaMemcpy, or use cudaMallocHost"
    ))
}

/// Disjoint ranges whose writes can be seen other than by the next command.
#[derive(Default)]
pub struct Watched(BTreeMap<u64, u64>);

impl Watched {
    pub fn insert(&mut self, range: Range<u64>) {
        self.0.insert(range.start, range.end);
    }

    pub fn remove(&mut self, start: u64) {
        self.0.remove(&start);
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.0.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
    }
}

impl Device {
    /// Aligned to 256 at least.
    pub fn allocate(&'static self, kind: MemoryKind, bytes: u64, tag: Tag) -> Result<u64> {
        Code::InvalidValue.unless(bytes != 0 && kind != MemoryKind::Registered)?;
        let heap = match kind {
            MemoryKind::Device => &self.memory,
            // A mirror has whole pages, in which nothing may lie that the host watches.
            MemoryKind::Managed => self.expect_managed_memory().map(|()| &self.managed_memory)?,
            _ => &self.host_memory,
        };
        let lease = self.lease(heap, with_gap(bytes))?;
        // Some drivers never run out, but move what does not fit to slower memory.
        if self.twins.bytes() + self.image_bytes() > self.unused_memory() {
            self.twins.give_up("the program needs their memory");
        }
        if self.image_bytes() > self.unused_memory() {
            self.give_up_images("the program needs their memory");
        }
        Ok(self.publish_lease(kind, lease, bytes, tag))
    }

    /// Pinned memory in which a running kernel and the host see each other's writes, where the device has any.
    pub fn allocate_uncached(&'static self, bytes: u64, tag: Tag) -> Result<u64> {
        if bytes == 0 || !self.description().limits.has_uncached_memory {
            return self.allocate(MemoryKind::Pinned, bytes, tag);
        }
        let lease = self.lease(&self.uncached_memory, with_gap(bytes))?;
        self.has_used_uncached_memory.store(true, Ordering::Release);
        Ok(self.publish_lease(MemoryKind::Pinned, lease, bytes, tag))
    }

    /// From then on, kernels keep to the atomics that work there.
    #[inline]
    pub fn has_used_uncached_memory(&self) -> bool {
        self.has_used_uncached_memory.load(Ordering::Acquire)
    }

    /// Pages that the driver does not take are registered too, for copies only.
    ///
    /// # Safety
    /// The range stays mapped until it is unregistered.
    pub unsafe fn register(&'static self, host: u64, bytes: u64, tag: Tag) -> Result<()> {
        static REGISTERING: Mutex<()> = Mutex::new(());
        let _registering = REGISTERING.lock();
        let end = host.checked_add(bytes).filter(|&end| host != 0 && bytes != 0 && end < 1 << 62);
        let end = end.ok_or(Code::InvalidValue)?;
        match SPACE.last_before(end).filter(|other| other.base + other.bytes > host).map(|other| other.kind) {
            Some(MemoryKind::Registered) => return Err(Code::HostMemoryAlreadyRegistered.into()),
            Some(_) => return Err(Code::InvalidValue.into()),
            None => {}
        }
        // SAFETY: the caller's promise.
        let (device_base, backing) = match unsafe { self.import(host, bytes) } {
            Ok((pages, device_base)) => (device_base, Backing::Import { _pages: pages }),
            Err(error) if error.code == Code::NotSupported => {
                Code::InvalidValue.unless(os::is_readable(host) && os::is_readable(end - 1))?;
                (host, Backing::Unreachable)
            }
            Err(error) => return Err(error),
        };
        self.publish(MemoryKind::Registered, [host, device_base], bytes, tag, backing);
        Ok(())
    }

    /// The pages that hold a range of the host, and where this device reaches its first byte.
    ///
    /// # Safety
    /// The range stays mapped until the pages are dropped.
    pub(super) unsafe fn import(&self, host: u64, bytes: u64) -> Result<(Guarded<Box<dyn hal::Block>>, u64)> {
        let granule = self.hal.import_granule();
        let start = host - host % granule;
        let end = (host + bytes).next_multiple_of(granule);
        // SAFETY: the caller's promise, which holds for whole pages, and so for whole granules.
        let pages = self.make(|hal| unsafe { hal.import(start, end - start) })?;
        let base = pages.pointer() + host % granule;
        Ok((pages, base))
    }

    pub(super) fn publish_lease(&'static self, kind: MemoryKind, lease: Lease, bytes: u64, tag: Tag) -> u64 {
        let pointer = lease.pointer;
        self.publish(kind, [pointer; 2], bytes, tag, Backing::Lease(lease));
        pointer
    }

    pub(super) fn publish(&'static self, kind: MemoryKind, bases: [u64; 2], bytes: u64, tag: Tag, backing: Backing) {
        static IDS: AtomicU64 = AtomicU64::new(1);
        let [host_base, device_base] = bases;
        let id = IDS.fetch_add(1, Ordering::Relaxed);
        let window = if let Backing::Lease(lease) = &backing { lease.window } else { None };
        let is_mapping = matches!(backing, Backing::Mapping(_));
        let allocation = Allocation {
            base: host_base,
            bytes,
            kind,
            device: self,
            host_base,
            device_base,
            is_mapping,
            is_transient: matches!(backing, Backing::Transient { .. }),
            is_reachable: !matches!(backing, Backing::Unreachable),
            id,
            tag,
            window,
        };
        if kind != MemoryKind::Device {
            self.watched.write().insert(device_base..device_base + bytes);
        }
        SPACE.insert(allocation, backing);
    }
}

/// Waits for the device first, as CUDA does, so that nothing uses the memory when it is handed out again.
pub fn release(pointer: u64, is_wanted: impl Fn(&Allocation) -> bool, unknown: Code) -> Result<()> {
    may_wait()?;
    let entry = SPACE.withdraw(pointer, is_wanted).ok_or(unknown)?;
    retire_soon(entry)
}

/// A worker may be holding a stream, so it leaves the wait to another.
pub fn retire_soon(entry: Entry) -> Result<()> {
    if workers::is_worker() {
        Worker::hire()?.run(move || _ = retire(entry));
        return Ok(());
    }
    retire(entry)
}

fn retire(entry: Entry) -> Result<()> {
    let Entry { allocation, visits, backing, .. } = entry;
    let waited = allocation.device.synchronize().and(allocation.device.guests.synchronize()).and(visits::end(visits));
    if allocation.kind != MemoryKind::Device || allocation.is_mapping {
        allocation.device.watched.write().remove(allocation.device_base);
    }
    let lease = move || if let Backing::Lease(lease) = backing { Some(lease.into()) } else { None };
    allocation.device.bounds.note_freed(&allocation, lease);
    waited.or_else(|error| if error.code == Code::Deinitialized { Ok(()) } else { Err(error) })
}

/// Frees the allocation that starts at `pointer`, after waiting for its device.
pub fn free(pointer: u64) -> Result<()> {
    release(
        pointer,
        |allocation| allocation.kind != MemoryKind::Registered && !allocation.is_mapping,
        Code::InvalidValue,
    )
}

/// Ends the registration that starts at `pointer`, after waiting for its device.
pub fn unregister(pointer: u64) -> Result<()> {
    release(pointer, |allocation| allocation.kind == MemoryKind::Registered, Code::HostMemoryNotRegistered)
}

/// Frees, unregisters and unmaps everything whose tag has this owner.
pub fn free_owned(owner: u64) {
    let is_owned = |allocation: &Allocation| allocation.tag.owner == owner;
    let owned: Vec<_> = SPACE.allocations().into_iter().filter(is_owned).collect();
    for allocation in &owned {
        // A lost device has nothing more to report, and an alias goes with its import.
        _ = release(allocation.base, is_owned, Code::InvalidValue);
    }
    owned.first().inspect(|allocation| allocation.device.trim());
}
