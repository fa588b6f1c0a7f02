//! Memory blocks in one address space with the host.
//!
//! A block's pointer is its device address less the bias, and the same range is reserved on the host. Where the driver
//! takes a chosen address, the host's range comes first. Elsewhere the host follows the device.

use std::ptr;
use std::sync::Arc;

use ash::{ext, vk};
use cuvee_runtime_hal::os::{Reservation, SharedPages};
use cuvee_runtime_hal::{self as hal, Error, Placement, Result};

use crate::Context;
use crate::device::Shared;

/// Sizes are multiples of this, which is a whole number of pages on every host and device.
const GRANULE: u64 = 64 << 10;
/// Devices use their large pages at this alignment.
const ALIGNMENT: u64 = 2 << 20;
/// How often the device may pick addresses that the host is using.
const ATTEMPTS: usize = 64;
/// No host mapping lies above this unless a program asks for it.
const HOST_ADDRESS_END: u64 = 1 << 47;
const HOST_PAGES: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

#[derive(Clone, Copy)]
enum Source {
    Driver(Placement),
    /// The host's pages at this address.
    Import(u64),
}

impl Shared {
    fn chooses(&self, source: Source) -> bool {
        // RADV ignores the address of an import. NVIDIA's driver fails, and then fails every allocation of host memory.
        let is_honoured =
            matches!(source, Source::Driver(_)) || self.support.driver() == vk::DriverId::INTEL_OPEN_SOURCE_MESA;
        is_honoured && self.support.chooses_addresses()
    }
}

/// One allocation of the driver, with a buffer over all of it.
struct Piece {
    shared: Arc<Shared>,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    pointer: u64,
    bytes: u64,
    is_mapped: bool,
}

impl Piece {
    /// A `wanted` pointer is only a wish.
    fn new(shared: &Arc<Shared>, source: Source, bytes: u64, wanted: Option<u64>) -> Result<Self> {
        let (device, (buffer, memory)) = (&shared.raw, Default::default());
        let mut piece = Self { shared: shared.clone(), buffer, memory, pointer: 0, bytes, is_mapped: false };
        let wanted = wanted.filter(|_| shared.chooses(source)).map(|pointer| pointer.wrapping_add(shared.bias));

        let mut buffer = shared.buffer_info(bytes);
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut memory = vk::MemoryAllocateInfo::default();
        let mut address = vk::MemoryOpaqueCaptureAddressAllocateInfo::default();
        if let Some(wanted) = wanted {
            buffer.flags |= vk::BufferCreateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY;
            flags.flags |= vk::MemoryAllocateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY;
            address.opaque_capture_address = wanted;
            memory = memory.push_next(&mut address);
        }
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST_PAGES);
        let mut import = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HOST_PAGES);
        let (placement, allowed) = match source {
            Source::Driver(placement) => (placement, u32::MAX),
            Source::Import(host) => {
                import.p_host_pointer = host as _;
                (buffer, memory) = (buffer.push_next(&mut external), memory.push_next(&mut import));
                (Placement::Host, importable_types(shared, host)?)
            }
        };

        // SAFETY: the descriptions are complete, and imported pages outlive their block.
        let address = unsafe {
            piece.buffer = device.create_buffer(&buffer, None).context("vkCreateBuffer")?;
            let needs = device.get_buffer_memory_requirements(piece.buffer);
            memory.allocation_size = needs.size.max(bytes);
            // NVIDIA's driver makes a dedicated allocation in a thirteenth of the time.
            let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(piece.buffer);
            if matches!(source, Source::Driver(Placement::Device)) {
                memory = memory.push_next(&mut dedicated);
            }
            memory.memory_type_index = memory_type(shared, placement, bytes, needs.memory_type_bits & allowed)?;
            piece.memory = device.allocate_memory(&memory.push_next(&mut flags), None).context("vkAllocateMemory")?;
            device.bind_buffer_memory(piece.buffer, piece.memory, 0).context("vkBindBufferMemory")?;
            device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(piece.buffer))
        };
        piece.pointer = address.wrapping_sub(shared.bias);
        shared.buffers.write().insert(piece.pointer..piece.pointer.wrapping_add(bytes), piece.buffer);
        Ok(piece)
    }

    /// # Safety
    /// The piece's pointers are reserved on the host, until after it is dropped.
    unsafe fn map_at_pointer(&mut self) -> Result<()> {
        let mut placed = vk::MemoryMapPlacedInfoEXT::default().placed_address(self.pointer as _);
        let info = vk::MemoryMapInfoKHR::default().flags(vk::MemoryMapFlags::PLACED_EXT).memory(self.memory);
        let info = info.size(vk::WHOLE_SIZE).push_next(&mut placed);
        // SAFETY: the caller's promise.
        unsafe { (self.shared.mapping.fp().map_memory2_khr)(self.shared.raw.handle(), &info, &mut ptr::null_mut()) }
            .result()
            .context("vkMapMemory2KHR")?;
        self.is_mapped = true;
        Ok(())
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.shared.buffers.write().remove(self.pointer..self.pointer.wrapping_add(self.bytes), self.buffer);
        // SAFETY: no unfinished command uses a block that is dropped. Null handles are allowed.
        unsafe {
            if self.is_mapped {
                // The range stays reserved, or another thread could map it before its reservation lets go.
                let info = vk::MemoryUnmapInfoKHR::default().flags(vk::MemoryUnmapFlagsKHR::RESERVE_EXT);
                _ = (self.shared.mapping.fp().unmap_memory2_khr)(self.shared.raw.handle(), &info.memory(self.memory));
            }
            self.shared.raw.destroy_buffer(self.buffer, None);
            self.shared.raw.free_memory(self.memory, None);
        }
    }
}

fn importable_types(shared: &Shared, host: u64) -> Result<u32> {
    if !shared.support.has(ext::external_memory_host::NAME) {
        return Err(Error::Unsupported("the Vulkan driver cannot import host memory".into()));
    }
    let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
    let query = shared.import.fp().get_memory_host_pointer_properties_ext;
    // SAFETY: the extension is enabled, and the address is that of a mapped page.
    unsafe { query(shared.raw.handle(), HOST_PAGES, host as _, &mut properties) }
        .result_with_success(properties.memory_type_bits)
        .context("vkGetMemoryHostPointerPropertiesEXT")
}

/// The best of the `allowed` types. Drivers list the better of two equal ones first.
pub fn memory_type(shared: &Shared, placement: Placement, bytes: u64, allowed: u32) -> Result<u32> {
    use vk::MemoryPropertyFlags as Flags;
    let (mapped, none) = (Flags::HOST_VISIBLE | Flags::HOST_COHERENT, Flags::empty());
    let (required, preferred, avoided) = match placement {
        Placement::Device if bytes <= shared.largest_window => (Flags::DEVICE_LOCAL, mapped, none),
        Placement::Device => (none, Flags::DEVICE_LOCAL, Flags::HOST_VISIBLE),
        Placement::Host => (mapped, Flags::HOST_CACHED, Flags::DEVICE_LOCAL),
        Placement::Upload => (mapped, Flags::DEVICE_LOCAL, none),
    };
    let special = Flags::PROTECTED | Flags::LAZILY_ALLOCATED | Flags::DEVICE_COHERENT_AMD;
    (0..)
        .zip(shared.support.memory.memory_types_as_slice().iter().map(|kind| kind.property_flags))
        .filter(|(index, flags)| allowed >> index & 1 != 0 && flags.contains(required) && !flags.intersects(special))
        .min_by_key(|(_, flags)| (!flags.contains(preferred), flags.intersects(avoided)))
        .map(|(index, _)| index)
        .ok_or_else(|| Error::Unsupported(format!("the device has no memory type for {placement:?} memory")))
}

pub struct Block {
    /// Adjacent, and dropped before the host's ranges.
    pieces: Vec<Piece>,
    reservations: Vec<Reservation>,
    window: Option<u64>,
}

impl hal::Block for Block {
    fn pointer(&self) -> u64 {
        self.pieces[0].pointer
    }

    fn window(&self) -> Option<u64> {
        self.window
    }
}

impl Block {
    pub fn allocate(shared: &Arc<Shared>, placement: Placement, bytes: u64) -> Result<Self> {
        let bytes = bytes.checked_next_multiple_of(GRANULE).ok_or(Error::OutOfMemory)?;
        if shared.uses_host_addresses {
            return Self::of_host_pages(shared, placement, bytes);
        }
        if placement == Placement::Device {
            let mut block = Self::settle(shared, Source::Driver(placement), bytes)?;
            if let ([piece], true) = (&block.pieces[..], bytes <= shared.largest_window) {
                // SAFETY: the memory is host-visible and not yet mapped. Freeing it ends the mapping.
                let mapped = unsafe { shared.raw.map_memory(piece.memory, 0, vk::WHOLE_SIZE, Default::default()) };
                block.window = mapped.ok().map(|window| window as u64);
            }
            return Ok(block);
        }
        if shared.maps_placed {
            let mut block = Self::settle(shared, Source::Driver(placement), bytes)?;
            // SAFETY: the block holds the reservation.
            block.pieces.iter_mut().try_for_each(|piece| unsafe { piece.map_at_pointer() })?;
            return Ok(block);
        }
        let (pages, first) = (SharedPages::new(bytes)?, Reservation::anywhere(bytes, ALIGNMENT)?);
        first.back(Some(&pages))?;
        let mut block = Self::settle(shared, Source::Import(first.start()), bytes)?;
        block.reservations[0].back(Some(&pages))?;
        block.reservations.push(first);
        Ok(block)
    }

    pub fn import(shared: &Arc<Shared>, host: u64, bytes: u64) -> Result<Self> {
        if (shared.chooses(Source::Import(host)) || shared.uses_host_addresses)
            && let Ok(block) = Self::import_at(shared, host, bytes, host)
        {
            return Ok(block);
        }
        Self::follow(shared, Source::Import(host), bytes)
    }

    pub fn import_at(shared: &Arc<Shared>, host: u64, bytes: u64, pointer: u64) -> Result<Self> {
        Ok(Self {
            pieces: pieces_at(shared, Source::Import(host), bytes, pointer)?,
            reservations: Vec::new(),
            window: None,
        })
    }

    /// For a device whose addresses are the host's. With a bias, the block has two ranges there.
    fn of_host_pages(shared: &Arc<Shared>, placement: Placement, bytes: u64) -> Result<Self> {
        let reservations = reserve_biased(bytes, shared.bias)?;
        let (pointer, address) = (&reservations[0], &reservations[reservations.len() - 1]);
        if shared.bias != 0 && placement != Placement::Device {
            let pages = SharedPages::new(bytes)?;
            reservations.iter().try_for_each(|reservation| reservation.back(Some(&pages)))?;
        } else {
            address.back(None)?;
        }
        let pieces = pieces_at(shared, Source::Import(address.start()), bytes, pointer.start())?;
        Ok(Self { pieces, window: Some(address.start()), reservations })
    }

    fn settle(shared: &Arc<Shared>, source: Source, bytes: u64) -> Result<Self> {
        if shared.chooses(source) {
            let reservation = Reservation::anywhere(bytes, ALIGNMENT)?;
            match pieces_at(shared, source, bytes, reservation.start()) {
                Ok(pieces) => return Ok(Self { pieces, reservations: vec![reservation], window: None }),
                Err(error) => log::debug!("the driver picks the address instead: {error}"),
            }
        }
        Self::follow(shared, source, bytes)
    }

    /// Takes the address that the driver picks. Those that the host is using are held until another comes.
    fn follow(shared: &Arc<Shared>, source: Source, bytes: u64) -> Result<Self> {
        if bytes > shared.support.properties.v13.max_buffer_size {
            return Err(Error::OutOfMemory);
        }
        let mut rejected = Vec::new();
        while rejected.len() < ATTEMPTS {
            let piece = Piece::new(shared, source, bytes, None)?;
            let reservation = Reservation::at(piece.pointer, bytes);
            if reservation.is_some() || (piece.pointer >= HOST_ADDRESS_END && matches!(source, Source::Import(_))) {
                return Ok(Self { pieces: vec![piece], reservations: Vec::from_iter(reservation), window: None });
            }
            rejected.push(piece);
            // What is in the way may be the program's whole heap, so the steps past it grow.
            let placement = if let Source::Driver(placement) = source { placement } else { Placement::Host };
            let step = GRANULE << (rejected.len() / 2).min(12);
            rejected.extend(Piece::new(shared, Source::Driver(placement), step, None));
        }
        Err(Error::Driver("every address that the device offered is in use on the host".into()))
    }
}

/// Adjacent pieces from `pointer` on, each within the driver's limits.
fn pieces_at(shared: &Arc<Shared>, source: Source, bytes: u64, pointer: u64) -> Result<Vec<Piece>> {
    let properties = &shared.support.properties;
    let largest = properties.v11.max_memory_allocation_size.min(properties.v13.max_buffer_size) / ALIGNMENT * ALIGNMENT;
    let piece = |offset: u64| {
        let source = if let Source::Import(host) = source { Source::Import(host + offset) } else { source };
        let piece = Piece::new(shared, source, largest.min(bytes - offset), Some(pointer + offset))?;
        if piece.pointer == pointer + offset {
            Ok(piece)
        } else {
            Err(Error::Driver(format!("memory lies at {:#x} instead of {:#x}", piece.pointer, pointer + offset)))
        }
    };
    (0..bytes).step_by(largest as usize).map(piece).collect()
}

/// A range for pointers and, unless the bias is zero, one for their addresses.
fn reserve_biased(bytes: u64, bias: u64) -> Result<Vec<Reservation>> {
    let mut rejected = Vec::new();
    while rejected.len() < ATTEMPTS {
        let first = Reservation::anywhere(bytes, ALIGNMENT)?;
        if bias == 0 {
            return Ok(vec![first]);
        } else if let Some(address) = Reservation::at(first.start().wrapping_add(bias), bytes) {
            return Ok(vec![first, address]);
        } else if let Some(pointer) = Reservation::at(first.start().wrapping_sub(bias), bytes) {
            return Ok(vec![pointer, first]);
        }
        rejected.push(first);
    }
    Err(Error::Unsupported(format!("the host has no two free ranges {bias:#x} apart")))
}
