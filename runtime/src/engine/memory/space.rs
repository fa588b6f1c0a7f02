//! The one address space that the host and all devices share.
//!
//! An entry owns all that there is to know of one allocation, so nothing is left to tidy when it is withdrawn.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use cuvee_runtime_hal as hal;
use parking_lot::{Mutex, RwLock};

use super::advice::Pages;
use super::heap::Lease;
use super::shared::View;
use super::transient::Span;
use super::virtual_memory::{Mapping, Reservations};
use super::visits::Visit;
use crate::engine::process::Guarded;
use crate::engine::process::offers::Offer;
use crate::engine::twins::Claim;
use crate::engine::{Allocation, Image};

pub static SPACE: AddressSpace =
    AddressSpace { entries: RwLock::new(BTreeMap::new()), reservations: Mutex::new(BTreeMap::new()) };

pub struct AddressSpace {
    /// By their first address.
    entries: RwLock<BTreeMap<u64, Entry>>,
    /// Also locked while a mapping is made or ended.
    pub reservations: Mutex<Reservations>,
}

/// Dropped in this order, since other devices' imports must end before the pages do.
pub struct Entry {
    pub allocation: Allocation,
    pub visits: Vec<Visit>,
    /// Lets other processes open it.
    pub offer: Option<Offer>,
    pub backing: Backing,
    pub advice: Pages,
    /// The program wants fills of this memory to have finished when their synchronous calls return.
    pub is_synchronous: bool,
    /// The runtime's object that stands for it, if a program can name that by the pointer.
    pub keeper: Option<Weak<dyn Any + Send + Sync>>,
    /// The copy of an array's texels that samplers read.
    pub image: Option<Arc<Image>>,
    /// Those of the acceleration structures in it, by their pointers.
    pub twins: BTreeMap<u64, Arc<Claim>>,
}

pub enum Backing {
    Lease(Lease),
    Import {
        _pages: Guarded<Box<dyn hal::Block>>,
    },
    /// Registered pages that the driver refused.
    Unreachable,
    /// The device's range of an import.
    Alias,
    Mapping(Mapping),
    Transient {
        _span: Arc<Span>,
    },
    View(View),
}

impl Entry {
    fn new(allocation: Allocation, backing: Backing) -> Self {
        Self {
            allocation,
            visits: Vec::new(),
            offer: None,
            backing,
            advice: Pages::default(),
            is_synchronous: false,
            keeper: None,
            image: None,
            twins: BTreeMap::new(),
        }
    }
}

/// The allocation that `pointer` lies in.
pub fn lookup(pointer: u64) -> Option<Allocation> {
    SPACE.last_before(pointer.checked_add(1)?).filter(|allocation| pointer - allocation.base < allocation.bytes)
}

impl AddressSpace {
    /// The last allocation that starts below `end`.
    pub fn last_before(&self, end: u64) -> Option<Allocation> {
        self.entries.read().range(..end).next_back().map(|(_, entry)| entry.allocation)
    }

    /// In order of their addresses.
    pub fn allocations(&self) -> Vec<Allocation> {
        self.entries.read().values().map(|entry| entry.allocation).collect()
    }

    pub fn insert(&self, allocation: Allocation, backing: Backing) {
        let Allocation { host_base, device_base, .. } = allocation;
        let mut entries = self.entries.write();
        entries.insert(host_base, Entry::new(allocation, backing));
        if device_base != host_base {
            entries.insert(device_base, Entry::new(Allocation { base: device_base, ..allocation }, Backing::Alias));
        }
    }

    /// Ends the allocation that starts at `pointer`, if it is wanted. Its memory lasts as long as the entry.
    pub fn withdraw(&self, pointer: u64, is_wanted: impl Fn(&Allocation) -> bool) -> Option<Entry> {
        let mut entries = self.entries.write();
        entries.get(&pointer).filter(|entry| entry.allocation.host_base == pointer && is_wanted(&entry.allocation))?;
        let entry = entries.remove(&pointer)?;
        if entry.allocation.device_base != pointer {
            entries.remove(&entry.allocation.device_base);
        }
        Some(entry)
    }

    /// `None` once the allocation has been freed. `look` runs under a lock, and must not use the address space.
    pub fn read<T>(&self, allocation: &Allocation, look: impl FnOnce(&Entry) -> T) -> Option<T> {
        self.entries.read().get(&allocation.host_base).filter(|entry| entry.allocation.id == allocation.id).map(look)
    }

    /// Like [`Self::read`], for a change.
    pub fn change<T>(&self, allocation: &Allocation, edit: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        let mut entries = self.entries.write();
        entries.get_mut(&allocation.host_base).filter(|entry| entry.allocation.id == allocation.id).map(edit)
    }
}
