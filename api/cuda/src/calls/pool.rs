//! Memory pools and stream-ordered allocation.

use crate::abi::*;
use crate::handles;

pub const PINNED: u32 = 1;
const MANAGED: u32 = 2;
pub const READ_WRITE: u32 = 3;

/// `CUmemPoolProps`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct PoolDescription {
    kind: u32,
    handle_types: u32,
    location: MemoryLocation,
    security: u64,
    max_bytes: u64,
    reserved: [u64; 7],
}

impl PoolDescription {
    pub fn get(self) -> Result<PoolProperties> {
        if self.handle_types != 0 {
            return lacking("pools that other processes can open");
        }
        let (location, managed) = placement(self.location, self.kind)?;
        Ok(PoolProperties { location, managed, max_bytes: self.max_bytes })
    }

    pub fn of(PoolProperties { location, managed, max_bytes }: PoolProperties) -> Self {
        Self {
            kind: if managed { MANAGED } else { PINNED },
            location: MemoryLocation::of(location),
            max_bytes,
            ..Self::default()
        }
    }
}

fn placement(location: MemoryLocation, kind: u32) -> Result<(Location, bool)> {
    require([PINNED, MANAGED].contains(&kind))?;
    // Managed memory need not prefer a place.
    let location =
        if kind == MANAGED && location.kind == 0 { Location::Host } else { location.get().or_else(|_| invalid())? };
    Ok((location, kind == MANAGED))
}

/// `CUmemAccessDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct AccessDescription {
    pub location: MemoryLocation,
    pub access: u32,
}

pub fn cuMemAllocAsync(pointer: Out<u64>, bytes: u64, stream: Stream) -> Status {
    pointer.set(if bytes == 0 { 0 } else { stream.allocate(None, bytes)? })
}

pub fn cuMemAllocFromPoolAsync(pointer: Out<u64>, bytes: u64, pool: Pool, stream: Stream) -> Status {
    pointer.set(if bytes == 0 { 0 } else { stream.allocate(Some(pool), bytes)? })
}

pub fn cuMemFreeAsync(pointer: u64, stream: Stream) -> Status {
    if pointer == 0 { Ok(()) } else { stream.free(pointer) }
}

pub fn cuMemPoolCreate(pool: Out<Handle>, In(description): In<PoolDescription>) -> Status {
    pool.set(Handle::of(&Pool::new(description.get()?)))
}

pub fn cuMemPoolDestroy(pool: Pool) -> Status {
    pool.destroy().map(|()| handles::retire(pool.id()))
}

pub fn cuMemGetDefaultMemPool(pool: Out<Handle>, In(location): In<MemoryLocation>, kind: u32) -> Status {
    let (location, managed) = placement(location, kind)?;
    pool.set(Handle::of(&Pool::default_at(location, managed)))
}

pub fn cuMemGetMemPool(pool: Out<Handle>, In(location): In<MemoryLocation>, kind: u32) -> Status {
    let (location, managed) = placement(location, kind)?;
    pool.set(Handle::of(&Pool::current_at(location, managed)))
}

pub fn cuMemSetMemPool(In(location): In<MemoryLocation>, kind: u32, pool: Pool) -> Status {
    require(placement(location, kind)? == (pool.properties().location, pool.properties().managed))?;
    pool.make_current();
    Ok(())
}

fn location_of(Gpu(device): Gpu) -> In<MemoryLocation> {
    In(MemoryLocation::of(Location::Device(device.ordinal())))
}

pub fn cuDeviceGetDefaultMemPool(pool: Out<Handle>, device: Gpu) -> Status {
    cuMemGetDefaultMemPool(pool, location_of(device), PINNED)
}

pub fn cuDeviceGetMemPool(pool: Out<Handle>, device: Gpu) -> Status {
    cuMemGetMemPool(pool, location_of(device), PINNED)
}

pub fn cuDeviceSetMemPool(device: Gpu, pool: Pool) -> Status {
    cuMemSetMemPool(location_of(device), PINNED, pool)
}

/// A pool holds back nothing that it has not lent, so there is never anything to trim.
pub fn cuMemPoolTrimTo(_pool: Pool, _bytes_to_keep: u64) -> Status {
    Ok(())
}

/// Hints on when memory may be reused and released. They are kept, and change nothing.
#[derive(Default)]
struct Policy {
    forbids_reuse: [bool; 3],
    release_threshold: u64,
}

const RELEASE_THRESHOLD: u32 = 4;
const RESERVED: u32 = 5;
const RESERVED_PEAK: u32 = 6;
const USED: u32 = 7;
const USED_PEAK: u32 = 8;

pub fn cuMemPoolGetAttribute(pool: Pool, attribute: u32, value: Out<u64>) -> Status {
    handles::with_attachment(pool.id(), |policy: &mut Policy| match attribute {
        1..RELEASE_THRESHOLD => value.cast().set(i32::from(!policy.forbids_reuse[attribute as usize - 1])),
        RELEASE_THRESHOLD => value.set(policy.release_threshold),
        RESERVED | USED => value.set(pool.usage().bytes),
        RESERVED_PEAK | USED_PEAK => value.set(pool.usage().peak_bytes),
        _ => invalid(),
    })
}

pub fn cuMemPoolSetAttribute(pool: Pool, attribute: u32, value: Out<u64>) -> Status {
    handles::with_attachment(pool.id(), |policy: &mut Policy| {
        match attribute {
            1..RELEASE_THRESHOLD => policy.forbids_reuse[attribute as usize - 1] = value.cast::<i32>().get() == 0,
            RELEASE_THRESHOLD => policy.release_threshold = value.get(),
            RESERVED_PEAK | USED_PEAK if value.get() == 0 => pool.reset_peak(),
            _ => return invalid(),
        }
        Ok(())
    })
}

fn reaches(location: Location, pool: &Pool) -> bool {
    let properties = pool.properties();
    properties.managed || [location, Location::Host].contains(&properties.location)
}

pub fn cuMemPoolGetAccess(access: Out<u32>, pool: Pool, In(location): In<MemoryLocation>) -> Status {
    access.set(if reaches(location.get()?, &pool) { READ_WRITE } else { 0 })
}

/// Who reaches a pool's memory is fixed, so this only confirms it.
pub fn cuMemPoolSetAccess(pool: Pool, wishes: Items<AccessDescription>, count: usize) -> Status {
    wishes
        .take(count)?
        .iter()
        .try_for_each(|wish| Code::InvalidDevice.unless(reaches(wish.location.get()?, &pool) == (wish.access != 0)))
}
