//! The objects that C holds by number. A number is not used again, so a stale one finds nothing.

use std::any::{Any, type_name};
use std::sync::LazyLock;

use cuvee_runtime::{Code, Id, Result};
use parking_lot::RwLock;
use slotmap::{DefaultKey, Key, KeyData, SlotMap};

/// Owns memory, modules, streams and events on one device.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Context {
    pub id: u64,
}

/// Loaded PTX, with its variables.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Module {
    pub id: u64,
}

/// Lasts as long as its module.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Kernel {
    pub id: u64,
}

/// A queue whose work runs in order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stream {
    pub id: u64,
}

/// A point in a stream.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Event {
    pub id: u64,
}

struct Entry {
    object: Box<dyn Any + Send + Sync>,
    /// The handle dies with any of these.
    owners: Vec<Id>,
}

static TABLE: LazyLock<RwLock<SlotMap<DefaultKey, Entry>>> = LazyLock::new(RwLock::default);

pub fn insert(object: impl Any + Send + Sync, owners: &[Id]) -> u64 {
    TABLE.write().insert(Entry { object: Box::new(object), owners: owners.into() }).data().as_ffi()
}

#[inline]
pub fn get<T: Any + Clone>(id: u64) -> Result<T> {
    let key = KeyData::from_ffi(id);
    let table = TABLE.read();
    let entry = table.get(key.into()).filter(|_| key.as_ffi() == id);
    entry.and_then(|entry| entry.object.downcast_ref().cloned()).ok_or_else(|| {
        let kind = type_name::<T>().rsplit(':').next().unwrap_or_default().replace("Function", "Kernel");
        Code::InvalidHandle.because(format_args!("this Cuvee{kind} was destroyed, or was never made"))
    })
}

/// Kills one handle.
pub fn remove<T: Any + Clone>(id: u64) -> Result<T> {
    let object = get(id)?;
    // Dropping an object may wait for the device, so the lock is released first.
    let removed = TABLE.write().remove(KeyData::from_ffi(id).into());
    drop(removed);
    Ok(object)
}

/// Kills the handles of all that `owner` owns.
pub fn remove_owned(owner: Id) {
    let mut table = TABLE.write();
    let keys: Vec<_> = table.iter().filter(|(_, entry)| entry.owners.contains(&owner)).map(|(key, _)| key).collect();
    let removed: Vec<_> = keys.into_iter().map(|key| table.remove(key)).collect();
    drop(table);
    drop(removed);
}
