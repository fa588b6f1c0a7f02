//! An open device.

use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ash::{ext, khr, vk};
use cuvee_ir::{Capabilities, Interface, Lowered};
use cuvee_runtime_hal::{self as hal, Addresses, Batch, Description, DeviceKind, Placement, Result, WindowsLimits};
use gpu_allocator::vulkan::Allocator;
use parking_lot::{Mutex, RwLock};

use crate::buffers::Buffers;
use crate::encode::Recording;
use crate::image::{self, Image};
use crate::image_table::ImageTable;
use crate::loss::LossCheck;
use crate::mapping::{Origin, Physical};
use crate::memory::Block;
use crate::memory_types::{device_heaps, sees_device_memory};
use crate::pipeline::Pipeline;
use crate::queue::Queue;
use crate::quiet::Gate;
use crate::sharing::DeviceBlock;
use crate::support::{AMD, Role, Support};
use crate::timestamps::Timestamps;
use crate::{Context, Instance, addresses, limits, ours};

/// What every object of a device needs, and keeps alive.
pub struct Shared {
    pub raw: ash::Device,
    pub mapping: khr::map_memory2::Device,
    pub import: ext::external_memory_host::Device,
    pub memory_files: khr::external_memory_fd::Device,
    pub semaphore_files: khr::external_semaphore_fd::Device,
    pub twins: khr::acceleration_structure::Device,
    pub faults: ext::device_fault::Device,
    /// Present where pipelines can have statistics.
    pub executables: Option<khr::pipeline_executable_properties::Device>,
    pub support: Support,
    /// Those that have queues. The first runs kernels.
    pub families: Vec<u32>,
    /// The push constants of every kernel.
    pub arguments: vk::PushConstantRange,
    /// For kernels that sample no images.
    pub layout: vk::PipelineLayout,
    /// Made when it is first needed.
    pub image_table: OnceLock<ImageTable>,
    pub image_memory: ManuallyDrop<Mutex<Allocator>>,
    /// In the order of `Support::queues`.
    pub queues: Vec<Mutex<vk::Queue>>,
    pub sparse_queue: usize,
    /// One for each queue that takes batches.
    pub timelines: Vec<vk::Semaphore>,
    pub timestamps: Timestamps,
    pub buffers: RwLock<Buffers>,
    /// How many there are.
    pub pieces: AtomicU32,
    pub gate: Gate,
    pub addresses: Addresses,
    /// Blocks of device memory up to this size are mapped.
    pub largest_window: u64,
    /// Signalling a semaphore shows the host all writes, so the 1.5 µs of a barrier to the host can be saved.
    pub signals_flush: bool,
    /// A software device reaches imported pages at their host address.
    pub uses_host_addresses: bool,
    pub maps_placed: bool,
    pub instance: Arc<Instance>,
}

impl Shared {
    /// Whether the driver's memory can be mapped at its pointer. Without placed mapping that takes moving the driver's
    /// own mapping, which is done only where the other way is closed: amdgpu imports no shared pages.
    pub fn maps_at_pointers(&self) -> bool {
        let moves = self.support.core.vendor_id == AMD && !self.support.keeps_to(WindowsLimits::MAPPING);
        self.maps_placed || moves || !self.support.has(ext::external_memory_host::NAME)
    }

    pub fn image_table(&self) -> Result<&ImageTable> {
        if self.image_table.get().is_none()
            && let Err(mut second) = self.image_table.set(ImageTable::new(self)?)
        {
            // SAFETY: another thread was quicker, so this one was never used.
            unsafe { second.destroy(&self.raw) };
        }
        Ok(self.image_table.wait())
    }

    /// Lets `submit` give a locked queue some work that has no ticket, and waits for its fence.
    pub fn run_and_wait(
        &self,
        queue: usize,
        submit: impl FnOnce(vk::Queue, vk::Fence) -> Result<(), vk::Result>,
    ) -> Result<(), vk::Result> {
        // SAFETY: the fence is destroyed once it is signalled, or was never used.
        unsafe {
            let fence = self.raw.create_fence(&vk::FenceCreateInfo::default(), None)?;
            let queued = submit(*self.queues[queue].lock(), fence);
            let done = queued.and_then(|()| self.raw.wait_for_fences(&[fence], true, u64::MAX));
            self.raw.destroy_fence(fence, None);
            done
        }
    }

    /// Sleeps until timelines have reached these values; false if `timeout` passed first.
    pub fn wait_for(&self, timelines: &[vk::Semaphore], values: &[u64], timeout: Duration) -> Result<bool> {
        let info = vk::SemaphoreWaitInfo::default().semaphores(timelines).values(values);
        // SAFETY: the timelines are this device's.
        match unsafe { self.raw.wait_semaphores(&info, timeout.as_nanos().try_into().unwrap_or(u64::MAX)) } {
            Err(vk::Result::TIMEOUT) => Ok(false),
            waited => waited.context("vkWaitSemaphores").map(|()| true),
        }
    }

    pub fn buffer_info(&self, bytes: u64) -> vk::BufferCreateInfo<'_> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let sharing = if self.families.len() > 1 { vk::SharingMode::CONCURRENT } else { vk::SharingMode::EXCLUSIVE };
        vk::BufferCreateInfo::default()
            .size(bytes)
            .usage(usage)
            .sharing_mode(sharing)
            .queue_family_indices(&self.families)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: every queue and object held this, so all are gone and the device is idle.
        unsafe {
            self.timestamps.destroy(&self.raw);
            self.image_table.get_mut().into_iter().for_each(|table| table.destroy(&self.raw));
            ManuallyDrop::drop(&mut self.image_memory);
            self.timelines.iter().for_each(|&timeline| self.raw.destroy_semaphore(timeline, None));
            self.raw.destroy_pipeline_layout(self.layout, None);
            self.raw.destroy_device(None);
        }
    }
}

pub struct Device {
    pub shared: Arc<Shared>,
    queues: Vec<Box<dyn hal::Queue>>,
}

impl Device {
    pub fn open(instance: Arc<Instance>, support: Support, description: &Description) -> Result<Self> {
        let plan = support.queues();
        let priorities = vec![0.5; plan.len()];
        let of_family = |same: &[(u32, Role)]| {
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(same[0].0)
                .queue_priorities(&priorities[..same.len()])
        };
        let queues: Vec<_> = plan.chunk_by(|left, right| left.0 == right.0).map(of_family).collect();
        let families: Vec<_> = queues.iter().map(|info| info.queue_family_index).collect();
        let timestamp_bits = support.families[families[0] as usize].timestamp_valid_bits;
        let submitting = plan.iter().filter(|(_, role)| *role != Role::SparseBinding);
        let extensions: Vec<_> = support.extensions.iter().map(|name| name.as_ptr()).collect();
        let (core, mut chain) = support.enabled();
        let mut features = chain.link(&support.extensions).features(core);
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        // SAFETY: only what the device offers is asked for.
        let raw = unsafe { instance.raw.create_device(support.device, &info.push_next(&mut features), None) }
            .context("vkCreateDevice")?;

        let places = queues.iter().flat_map(|info| (0..info.queue_count).map(|index| (info.queue_family_index, index)));
        // SAFETY: the device was made with these queues.
        let queues = places.map(|(family, index)| Mutex::new(unsafe { raw.get_device_queue(family, index) })).collect();
        let placed = support.features.placed;
        let mut shared = Shared {
            mapping: khr::map_memory2::Device::new(&instance.raw, &raw),
            import: ext::external_memory_host::Device::new(&instance.raw, &raw),
            memory_files: khr::external_memory_fd::Device::new(&instance.raw, &raw),
            semaphore_files: khr::external_semaphore_fd::Device::new(&instance.raw, &raw),
            twins: khr::acceleration_structure::Device::new(&instance.raw, &raw),
            faults: ext::device_fault::Device::new(&instance.raw, &raw),
            executables: (support.has(khr::pipeline_executable_properties::NAME))
                .then(|| khr::pipeline_executable_properties::Device::new(&instance.raw, &raw)),
            image_table: OnceLock::new(),
            image_memory: ManuallyDrop::new(Mutex::new(image::new_allocator(&instance.raw, &raw, support.device)?)),
            raw,
            families,
            arguments: vk::PushConstantRange::default()
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
                .size(description.capabilities.max_inline_argument_bytes),
            layout: vk::PipelineLayout::null(),
            queues,
            sparse_queue: plan.iter().position(|&(family, _)| Some(family) == support.sparse_family()).unwrap_or(0),
            timelines: Vec::new(),
            timestamps: Timestamps::new(support.core.limits.timestamp_period, timestamp_bits),
            buffers: RwLock::default(),
            pieces: AtomicU32::new(0),
            gate: Gate::new(submitting.clone().count()),
            addresses: Addresses { bias: description.capabilities.address_bias, ..Addresses::default() },
            largest_window: match description.kind {
                _ if !sees_device_memory(&support) => 0,
                // NVIDIA's driver takes 13 ms for each mappable GiB, and 2 ms for any other.
                DeviceKind::Discrete => hal::WINDOW_BLOCK_BYTES,
                _ => u64::MAX,
            },
            signals_flush: support.driver() == vk::DriverId::NVIDIA_PROPRIETARY,
            uses_host_addresses: description.kind == DeviceKind::Software,
            maps_placed: placed.memory_map_placed & placed.memory_unmap_reserve != 0,
            support,
            instance,
        };
        let arguments = [shared.arguments];
        let layout = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&arguments);
        // SAFETY: the range is within the device's limit.
        shared.layout =
            unsafe { shared.raw.create_pipeline_layout(&layout, None) }.context("vkCreatePipelineLayout")?;
        for _ in submitting.clone() {
            let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
            // SAFETY: timeline semaphores are enabled.
            shared.timelines.push(unsafe { shared.raw.create_semaphore(&info, None) }.context("vkCreateSemaphore")?);
        }

        shared.addresses = addresses::find(&shared)?;
        let shared = Arc::new(shared);
        let loss = Arc::new(LossCheck::new(&shared)?);
        let queue = |(index, &(family, role))| Ok(Box::new(Queue::new(&shared, &loss, index, family, role)?) as _);
        Ok(Self { queues: submitting.enumerate().map(queue).collect::<Result<_>>()?, shared })
    }
}

impl hal::Device for Device {
    fn addresses(&self) -> Addresses {
        self.shared.addresses
    }

    fn allocate(&self, placement: Placement, bytes: u64) -> Result<Box<dyn hal::Block>> {
        let block = match Block::allocate(&self.shared, placement, bytes) {
            // The host's window on device memory can be as small as 256 MiB, for all programs together.
            Err(hal::Error::OutOfMemory) if placement == Placement::Upload => {
                Block::allocate(&self.shared, Placement::Host, bytes)
            }
            block => block,
        };
        Ok(match placement {
            Placement::Device => Box::new(DeviceBlock::new(&self.shared, block?)),
            _ => Box::new(block?),
        })
    }

    unsafe fn import(&self, host: u64, bytes: u64) -> Result<Box<dyn hal::Block>> {
        limits::check_count(&self.shared, limits::KEPT_ALLOCATIONS)?;
        Ok(Box::new(Block::import(&self.shared, host, bytes)?))
    }

    fn import_granule(&self) -> u64 {
        hal::os::page_bytes().max(self.shared.support.properties.import.min_imported_host_pointer_alignment)
    }

    fn physical(&self, bytes: u64) -> Result<Box<dyn hal::Physical>> {
        Ok(Box::new(Physical::new(&self.shared, bytes, Origin::Private)?))
    }

    unsafe fn map(&self, physical: &dyn hal::Physical, pointer: u64, bytes: u64) -> Result<Box<dyn hal::Block>> {
        // SAFETY: the caller's promise.
        unsafe { ours::<Physical>(physical)?.map(&self.shared, pointer, bytes) }
    }

    fn image(&self, shape: &hal::ImageShape) -> Result<Arc<dyn hal::Image>> {
        Ok(Arc::new(Image::new(&self.shared, shape)?))
    }

    fn ray_queries(&self) -> Option<&dyn hal::RayQueries> {
        self.shared.support.has_ray_queries().then_some(self)
    }

    fn sharing(&self) -> Option<&dyn hal::Sharing> {
        Some(self)
    }

    fn available_memory(&self) -> Option<u64> {
        let Shared { instance, support, .. } = &*self.shared;
        support.has(ext::memory_budget::NAME).then(|| {
            let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
            let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
            // SAFETY: the device has the extension.
            unsafe { instance.raw.get_physical_device_memory_properties2(support.device, &mut properties) };
            device_heaps(support).map(|heap| budget.heap_budget[heap].saturating_sub(budget.heap_usage[heap])).sum()
        })
    }

    fn compile(&self, kernel: &Lowered, capabilities: &Capabilities) -> cuvee_ir::Result<Vec<u8>> {
        Ok(cuvee_spirv_emit::emit(kernel, capabilities)?.into_iter().flat_map(u32::to_le_bytes).collect())
    }

    fn pipeline(&self, code: &[u8], interface: &Interface, cache: &[u8]) -> Result<Arc<dyn hal::Pipeline>> {
        Ok(Arc::new(Pipeline::new(&self.shared, code, interface, cache)?))
    }

    fn queues(&self) -> &[Box<dyn hal::Queue>] {
        &self.queues
    }

    unsafe fn record(&self, batch: &Batch) -> Result<Arc<dyn hal::Recording>> {
        // SAFETY: the caller's promise.
        Ok(Arc::new(unsafe { Recording::new(&self.shared, batch) }?))
    }

    fn elapsed_nanoseconds(&self, start_slot: u32, end_slot: u32) -> Result<f64> {
        self.shared.timestamps.elapsed_nanoseconds(&self.shared.raw, start_slot, end_slot)
    }
}
