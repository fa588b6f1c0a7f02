//! One allocation of the driver, with buffers over all of it.

use std::ops::Range;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::{ext, vk};
use cuvee_runtime_hal::os::{self, Descriptor, Lent, Relocation};
use cuvee_runtime_hal::{Error, Placement, Result};

use crate::device::Shared;
use crate::memory_types::memory_type;
use crate::{Context, limits, twin};

/// Devices use their large pages at this alignment.
pub const ALIGNMENT: u64 = 2 << 20;
const HOST_PAGES: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

pub const FILE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Driver(Placement),
    /// The host's pages at this address.
    Import(u64),
    /// New device memory, for which the driver gives a file.
    Exportable {
        is_dedicated: bool,
    },
    /// The memory in such a file. It is dedicated to its buffer if it was so before.
    File {
        file: &'a Descriptor,
        is_dedicated: bool,
    },
}

impl Source<'_> {
    /// That of the part which starts at `offset`.
    pub fn skipping(self, offset: u64) -> Self {
        if let Source::Import(host) = self { Source::Import(host + offset) } else { self }
    }

    pub fn handle_types(self) -> vk::ExternalMemoryHandleTypeFlags {
        match self {
            Source::Driver(_) => vk::ExternalMemoryHandleTypeFlags::empty(),
            Source::Import(_) => HOST_PAGES,
            Source::Exportable { .. } | Source::File { .. } => FILE,
        }
    }

    fn is_dedicated(self) -> bool {
        match self {
            // NVIDIA's driver makes a dedicated allocation in a thirteenth of the time.
            Source::Driver(placement) => placement == Placement::Device,
            Source::Import(_) => false,
            Source::Exportable { is_dedicated } | Source::File { is_dedicated, .. } => is_dedicated,
        }
    }
}

impl Shared {
    /// Whether such memory can be put at a chosen address.
    pub fn chooses(&self, source: Source) -> bool {
        // RADV ignores the address of an import. NVIDIA's driver fails, and then fails every allocation of host memory.
        let is_honoured = matches!(source, Source::Driver(_) | Source::Exportable { .. }) || self.support.is_anv();
        is_honoured && self.support.chooses_addresses()
    }

    /// ANV, and RADV from Mesa 25.0 until 26.1, keep only the low 32 bits of an import's size.
    fn largest_import(&self) -> u64 {
        let radv_versions = vk::make_api_version(0, 25, 0, 0)..vk::make_api_version(0, 26, 1, 0);
        let truncates = match self.support.driver() {
            vk::DriverId::MESA_RADV => radv_versions.contains(&self.support.core.driver_version),
            driver => driver == vk::DriverId::INTEL_OPEN_SOURCE_MESA,
        };
        if truncates { u32::MAX.into() } else { u64::MAX }
    }

    /// A new file for memory that was made exportable.
    pub fn export(&self, memory: vk::DeviceMemory) -> Result<Descriptor> {
        let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(FILE);
        // SAFETY: exportable memory needs the extension, and the descriptor is the caller's.
        unsafe { self.memory_files.get_memory_fd(&info).map(|number| os::adopt(number)) }.context("vkGetMemoryFdKHR")
    }

    /// Allocates, and exports or imports as `source` says. Pages of the host are left to the caller.
    pub fn allocate(&self, info: vk::MemoryAllocateInfo, source: Source) -> Result<vk::DeviceMemory> {
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(FILE);
        let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(FILE);
        let mut info = info;
        // A mapping on ANV gives its memory back as a file.
        if matches!(source, Source::Exportable { .. }) || matches!(source, Source::File { .. }) && self.support.is_anv()
        {
            info = info.push_next(&mut export);
        }
        let Source::File { file, .. } = source else {
            // SAFETY: the description is complete, and imported pages outlive their block.
            return match (unsafe { self.raw.allocate_memory(&info, None) }, source) {
                // Some versions of RADV say only this when amdgpu refuses the pages.
                (Err(vk::Result::ERROR_UNKNOWN), Source::Import(_)) => Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE),
                (outcome, _) => outcome,
            }
            .context("vkAllocateMemory");
        };
        // SAFETY: the description is complete.
        give_file(file, "vkAllocateMemory", |number| unsafe {
            import.fd = number;
            self.raw.allocate_memory(&info.push_next(&mut import), None)
        })
    }

    /// Cuts `bytes` into ranges that are each within the driver's limits for one allocation and one buffer.
    pub fn parts(&self, bytes: u64) -> impl Iterator<Item = Range<u64>> + use<> {
        let properties = &self.support.properties;
        let limit = properties.v11.max_memory_allocation_size.min(properties.v13.max_buffer_size);
        let limit = limit.min(self.largest_import());
        let largest = limit / ALIGNMENT * ALIGNMENT;
        (0..bytes).step_by(largest as usize).map(move |start| start..start.saturating_add(largest).min(bytes))
    }
}

/// Makes a call that keeps a descriptor for `file` if it succeeds. Lavapipe also closes one that it refuses.
pub fn give_file<T>(file: &Descriptor, name: &str, call: impl FnOnce(i32) -> Result<T, vk::Result>) -> Result<T> {
    let given = Lent::new(os::duplicate(file)?);
    match call(given.number()) {
        Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE | vk::Result::ERROR_UNKNOWN) => Err(Error::Foreign),
        // NVIDIA's driver says this of a file that is not its own. An import takes none of the device's memory.
        Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY) => Err(Error::Foreign),
        outcome => outcome.context(name).inspect(|_| std::mem::forget(given)),
    }
}

/// Memory and the buffers over it, as far as they have been made.
#[derive(Default)]
pub struct Handles {
    pub memory: vk::DeviceMemory,
    pub buffers: Vec<vk::Buffer>,
}

impl Handles {
    /// Gives the buffer's address.
    ///
    /// # Safety
    /// The buffer is unbound, and fits into the memory at `offset`.
    pub unsafe fn bind(&self, device: &ash::Device, buffer: vk::Buffer, offset: u64) -> Result<u64> {
        // SAFETY: the caller's promise.
        unsafe {
            device.bind_buffer_memory(buffer, self.memory, offset).context("vkBindBufferMemory")?;
            Ok(device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer)))
        }
    }

    /// # Safety
    /// No unfinished command uses them, and they are not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: the caller's promise. A null handle is allowed.
        unsafe {
            self.buffers.iter().for_each(|&buffer| device.destroy_buffer(buffer, None));
            device.free_memory(self.memory, None);
        }
    }
}

/// How the memory came to be mapped at its pointer.
enum Mapped {
    Placed,
    Moved(Relocation),
}

pub struct Piece {
    shared: Arc<Shared>,
    handles: Handles,
    pub pointer: u64,
    bytes: u64,
    mapped: Option<Mapped>,
}

impl Piece {
    /// A `wanted` pointer is only a wish, and is for no more than one of [`Shared::parts`].
    pub fn new(shared: &Arc<Shared>, source: Source, bytes: u64, wanted: Option<u64>) -> Result<Self> {
        limits::check_count(shared, 0)?;
        shared.pieces.fetch_add(1, Ordering::Relaxed);
        let bias = shared.addresses.bias;
        let wanted = wanted.filter(|_| shared.chooses(source)).map(|pointer| pointer.wrapping_add(bias));
        let mut piece = Self { shared: shared.clone(), handles: Handles::default(), pointer: 0, bytes, mapped: None };
        for part in shared.parts(bytes) {
            piece.handles.buffers.push(buffer(shared, source, part.end - part.start, wanted)?);
        }
        piece.handles.memory = memory(shared, source, bytes, wanted, &piece.handles.buffers)?;
        for (part, &buffer) in shared.parts(bytes).zip(&piece.handles.buffers) {
            // SAFETY: the memory was sized for all the buffers.
            let pointer = unsafe { piece.handles.bind(&shared.raw, buffer, part.start) }?.wrapping_sub(bias);
            if part.start == 0 {
                piece.pointer = pointer;
            } else if pointer != piece.pointer.wrapping_add(part.start) {
                // Vulkan does not promise adjacent addresses, and without them no larger block can be had.
                return Err(Error::OutOfMemory);
            }
        }
        let mut known = shared.buffers.write();
        piece.buffers().for_each(|(range, buffer)| known.insert(range, buffer));
        drop(known);
        Ok(piece)
    }

    /// One of [`Shared::parts`], at exactly this pointer.
    pub fn at(shared: &Arc<Shared>, source: Source, bytes: u64, wanted: u64) -> Result<Self> {
        let piece = Self::new(shared, source, bytes, Some(wanted))?;
        if piece.pointer != wanted {
            return Err(Error::Driver(format!("memory lies at {:#x} instead of {wanted:#x}", piece.pointer)));
        }
        Ok(piece)
    }

    fn buffers(&self) -> impl Iterator<Item = (Range<u64>, vk::Buffer)> {
        let pointers = |part: Range<u64>| self.pointer.wrapping_add(part.start)..self.pointer.wrapping_add(part.end);
        self.shared.parts(self.bytes).map(pointers).zip(self.handles.buffers.iter().copied())
    }

    /// A new file for a piece that is exportable.
    pub fn export(&self) -> Result<Descriptor> {
        self.shared.export(self.handles.memory)
    }

    /// Maps the memory where the driver likes, until it is freed.
    ///
    /// # Safety
    /// The memory is host-visible and not yet mapped.
    pub unsafe fn map(&self) -> Result<u64> {
        // SAFETY: the caller's promise.
        let mapped = unsafe { self.shared.raw.map_memory(self.handles.memory, 0, vk::WHOLE_SIZE, Default::default()) };
        Ok(mapped.context("vkMapMemory")? as u64)
    }

    /// # Safety
    /// As for [`Self::map`]. The piece's pointers are reserved on the host, until after it is dropped.
    pub unsafe fn map_at_pointer(&mut self) -> Result<()> {
        if !self.shared.maps_placed {
            // SAFETY: the caller's promise, and the mapping is new.
            self.mapped = Some(Mapped::Moved(unsafe { Relocation::new(self.map()?, self.pointer, self.bytes) }?));
            return Ok(());
        }
        let mut placed = vk::MemoryMapPlacedInfoEXT::default().placed_address(self.pointer as _);
        let info = vk::MemoryMapInfoKHR::default().flags(vk::MemoryMapFlags::PLACED_EXT).memory(self.handles.memory);
        let info = info.size(vk::WHOLE_SIZE).push_next(&mut placed);
        // SAFETY: the caller's promise.
        unsafe { (self.shared.mapping.fp().map_memory2_khr)(self.shared.raw.handle(), &info, &mut ptr::null_mut()) }
            .result()
            .context("vkMapMemory2KHR")?;
        self.mapped = Some(Mapped::Placed);
        Ok(())
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        let mut known = self.shared.buffers.write();
        self.buffers().for_each(|(range, buffer)| known.remove(range, buffer));
        drop(known);
        self.shared.pieces.fetch_sub(1, Ordering::Relaxed);
        let device = &self.shared.raw;
        match self.mapped.take() {
            Some(Mapped::Placed) => {
                // The range stays reserved, or another thread could map it before its reservation lets go.
                let info = vk::MemoryUnmapInfoKHR::default().flags(vk::MemoryUnmapFlagsKHR::RESERVE_EXT);
                let unmap = self.shared.mapping.fp().unmap_memory2_khr;
                // SAFETY: the memory is mapped, and nothing uses a block that is dropped.
                _ = unsafe { unmap(device.handle(), &info.memory(self.handles.memory)) };
            }
            Some(Mapped::Moved(moved)) if !moved.driver_may_unmap() => return,
            _ => {}
        }
        // SAFETY: no unfinished command uses a block that is dropped.
        unsafe { self.handles.destroy(device) }
    }
}

fn buffer(shared: &Shared, source: Source, bytes: u64, address: Option<u64>) -> Result<vk::Buffer> {
    let mut info = shared.buffer_info(bytes);
    let may_be_own_memory = matches!(source, Source::Driver(Placement::Device)) || shared.uses_host_addresses;
    if may_be_own_memory && shared.support.has_ray_queries() {
        info.usage |= twin::BUFFER_USAGE;
    }
    let mut chosen = vk::BufferOpaqueCaptureAddressCreateInfo::default();
    if let Some(address) = address {
        info.flags |= vk::BufferCreateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY;
        // NVK places the buffer, where the other drivers place its memory.
        if shared.support.driver() == vk::DriverId::MESA_NVK {
            chosen.opaque_capture_address = address;
            info = info.push_next(&mut chosen);
        }
    }
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(source.handle_types());
    if !external.handle_types.is_empty() {
        info = info.push_next(&mut external);
    }
    // SAFETY: the description is complete.
    unsafe { shared.raw.create_buffer(&info, None) }.context("vkCreateBuffer")
}

fn memory(
    shared: &Shared,
    source: Source,
    bytes: u64,
    address: Option<u64>,
    buffers: &[vk::Buffer],
) -> Result<vk::DeviceMemory> {
    // SAFETY: the buffers are this device's.
    let needs = |&buffer| unsafe { shared.raw.get_buffer_memory_requirements(buffer) };
    let needed_bytes = buffers.iter().map(|buffer| needs(buffer).size).sum();
    let mut allowed = needs(&buffers[0]).memory_type_bits;
    let size = if let Source::File { .. } = source { bytes } else { bytes.max(needed_bytes) };
    let mut info = vk::MemoryAllocateInfo::default().allocation_size(size);
    let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    let mut chosen = vk::MemoryOpaqueCaptureAddressAllocateInfo::default();
    if let Some(address) = address {
        flags.flags |= vk::MemoryAllocateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY;
        chosen.opaque_capture_address = address;
        info = info.push_next(&mut chosen);
    }
    let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(buffers[0]);
    if source.is_dedicated() && buffers.len() == 1 {
        info = info.push_next(&mut dedicated);
    }
    let mut import = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HOST_PAGES);
    let placement = match source {
        Source::Driver(placement) => placement,
        Source::Exportable { .. } | Source::File { .. } => Placement::Device,
        Source::Import(_) if bytes > shared.largest_import() => {
            return Err(Error::Unsupported("the driver does not take 4 GiB of pages at once".into()));
        }
        Source::Import(host) => {
            allowed &= importable_types(shared, host)?;
            import.p_host_pointer = host as _;
            info = info.push_next(&mut import);
            Placement::Host
        }
    };
    let has_window = source.handle_types() != FILE && bytes <= shared.largest_window;
    info.memory_type_index = memory_type(shared, placement, has_window, allowed)?;
    shared.allocate(info.push_next(&mut flags), source)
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
