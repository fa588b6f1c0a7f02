//! What a physical device offers, and the part of it that cuvee enables.

use std::ffi::{CStr, c_void};
use std::ptr;

use ash::{amd, ext, khr, nv, vk};
use cuvee_runtime_hal::{DeviceKind, Options, Result, SemaphoreKind, WindowsLimits, os};

use crate::matrices::{Bfloat16Features, SHADER_BFLOAT16};
use crate::{Context, twin};

const SHADER_FMA: &CStr = c"VK_KHR_shader_fma";

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`, which ash lacks.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FmaFeatures {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    pub float16: vk::Bool32,
    pub float32: vk::Bool32,
    pub float64: vk::Bool32,
}

impl Default for FmaFeatures {
    fn default() -> Self {
        let s_type = vk::StructureType::from_raw(1_000_579_000);
        Self { s_type, p_next: ptr::null_mut(), float16: 0, float32: 0, float64: 0 }
    }
}

// SAFETY: the layout is that of the Vulkan structure, which extends `VkPhysicalDeviceFeatures2`.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for FmaFeatures {}

/// Declares a set of structures that Vulkan fills or reads as one chain, each with the extension that it needs.
macro_rules! chain {
    ($name:ident in $head:ident { $($field:ident: $type:ty $(= $extension:expr)?,)* }) => {
        #[derive(Clone, Copy, Default)]
        pub struct $name {
            $(pub $field: $type,)*
        }

        // SAFETY: the only pointers are the links, which `link` sets before each use.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl $name {
            pub fn link(&mut self, #[allow(unused_variables)] extensions: &[&CStr]) -> vk::$head<'_> {
                let mut head = vk::$head::default();
                $(if true $(&& extensions.contains(&$extension))? {
                    self.$field.p_next = ptr::null_mut();
                    head = head.push_next(&mut self.$field);
                })*
                head
            }
        }
    };
}

chain!(FeatureChain in PhysicalDeviceFeatures2 {
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    v13: vk::PhysicalDeviceVulkan13Features<'static>,
    atomic_float: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static> = ext::shader_atomic_float::NAME,
    bfloat16: Bfloat16Features = SHADER_BFLOAT16,
    clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static> = khr::shader_clock::NAME,
    coherent: vk::PhysicalDeviceCoherentMemoryFeaturesAMD<'static> = amd::device_coherent_memory::NAME,
    executables: vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR<'static> =
        khr::pipeline_executable_properties::NAME,
    fault: vk::PhysicalDeviceFaultFeaturesEXT<'static> = ext::device_fault::NAME,
    fma: FmaFeatures = SHADER_FMA,
    layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static> =
        khr::workgroup_memory_explicit_layout::NAME,
    matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static> = khr::cooperative_matrix::NAME,
    placed: vk::PhysicalDeviceMapMemoryPlacedFeaturesEXT<'static> = ext::map_memory_placed::NAME,
    ray_query: vk::PhysicalDeviceRayQueryFeaturesKHR<'static> = khr::ray_query::NAME,
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static> =
        khr::shader_maximal_reconvergence::NAME,
    twins: vk::PhysicalDeviceAccelerationStructureFeaturesKHR<'static> = khr::acceleration_structure::NAME,
});

chain!(PropertyChain in PhysicalDeviceProperties2 {
    v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    v13: vk::PhysicalDeviceVulkan13Properties<'static>,
    amd_cores: vk::PhysicalDeviceShaderCoreProperties2AMD<'static> = amd::shader_core_properties2::NAME,
    drm: vk::PhysicalDeviceDrmPropertiesEXT<'static> = ext::physical_device_drm::NAME,
    import: vk::PhysicalDeviceExternalMemoryHostPropertiesEXT<'static> = ext::external_memory_host::NAME,
    nvidia_cores: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static> = nv::shader_sm_builtins::NAME,
    pci: vk::PhysicalDevicePCIBusInfoPropertiesEXT<'static> = ext::pci_bus_info::NAME,
    twins: vk::PhysicalDeviceAccelerationStructurePropertiesKHR<'static> = khr::acceleration_structure::NAME,
});

/// Enabled where offered.
const USED: &[&CStr] = &[
    amd::device_coherent_memory::NAME,
    ext::device_fault::NAME,
    ext::external_memory_host::NAME,
    ext::map_memory_placed::NAME,
    ext::memory_budget::NAME,
    ext::shader_atomic_float::NAME,
    khr::cooperative_matrix::NAME,
    khr::external_memory_fd::NAME,
    khr::external_semaphore_fd::NAME,
    khr::map_memory2::NAME,
    khr::pipeline_executable_properties::NAME,
    khr::shader_clock::NAME,
    khr::shader_maximal_reconvergence::NAME,
    khr::workgroup_memory_explicit_layout::NAME,
    SHADER_BFLOAT16,
    SHADER_FMA,
];

/// Only their properties are read.
const QUERIED: &[&CStr] = &[
    amd::shader_core_properties2::NAME,
    nv::shader_sm_builtins::NAME,
    ext::pci_bus_info::NAME,
    ext::physical_device_drm::NAME,
];

pub const AMD: u32 = 0x1002;
pub const INTEL: u32 = 0x8086;
pub const NVIDIA: u32 = 0x10de;

/// On NVIDIA, each of these adds about 25 ms to the start of every program.
const KERNEL_QUEUES: u32 = 2;
/// One for each direction.
const COPY_QUEUES: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Kernels,
    Copies,
    SparseBinding,
}

#[derive(Clone)]
pub struct Support {
    pub device: vk::PhysicalDevice,
    pub extensions: Vec<&'static CStr>,
    pub core_features: vk::PhysicalDeviceFeatures,
    pub features: FeatureChain,
    pub core: vk::PhysicalDeviceProperties,
    pub properties: PropertyChain,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub families: Vec<vk::QueueFamilyProperties>,
    pub matrix_units: Vec<cuvee_ir::MatrixUnit>,
    /// Those that can be opened from a file.
    pub semaphore_kinds: Vec<SemaphoreKind>,
    /// Every pipeline is to have them, and not only those whose residency matters.
    pub keeps_statistics: bool,
    limits: WindowsLimits,
}

impl Support {
    /// # Safety
    /// `device` belongs to `instance` and has Vulkan 1.3.
    pub unsafe fn query(
        entry: &ash::Entry,
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
        options: Options,
    ) -> Result<Self> {
        // SAFETY: the caller's promise; each chain holds only structures that the device knows.
        unsafe {
            let offered = instance
                .enumerate_device_extension_properties(device)
                .context("vkEnumerateDeviceExtensionProperties")?;
            let is_offered = |name: &&CStr| offered.iter().any(|item| item.extension_name_as_c_str() == Ok(name));
            let mut extensions: Vec<_> =
                USED.iter().chain(QUERIED).chain(&twin::EXTENSIONS).copied().filter(is_offered).collect();

            let mut features = FeatureChain::default();
            let mut properties = PropertyChain::default();
            let mut head = features.link(&extensions);
            instance.get_physical_device_features2(device, &mut head);
            let core_features = head.features;
            let mut head = properties.link(&extensions);
            instance.get_physical_device_properties2(device, &mut head);
            let core = head.properties;

            extensions.retain(|name| !QUERIED.contains(name));
            // Only RADV tells of faults while the device seems alive, and other drivers may pay for the extension.
            extensions
                .retain(|&name| name != ext::device_fault::NAME || properties.v12.driver_id == vk::DriverId::MESA_RADV);
            if !twin::are_usable(&extensions, &features, &properties, core.driver_version) {
                extensions.retain(|name| !twin::EXTENSIONS.contains(name));
            }
            let memory = instance.get_physical_device_memory_properties(device);
            let families = instance.get_physical_device_queue_family_properties(device);
            let matrix_units = crate::matrices::units(entry, instance, device, properties.v12.driver_id, &features)?;
            let mut semaphore_kinds = vec![SemaphoreKind::Binary, SemaphoreKind::Timeline];
            let has_files = extensions.contains(&khr::external_semaphore_fd::NAME);
            semaphore_kinds.retain(|&kind| has_files && crate::semaphore::is_importable(instance, device, kind));
            let mut support = Self {
                limits: os::LIMITS | options.imposed,
                keeps_statistics: options.statistics,
                semaphore_kinds,
                matrix_units,
                device,
                extensions,
                core_features,
                features,
                core,
                properties,
                memory,
                families,
            };
            crate::limits::impose(&mut support, options.imposed);
            Ok(support)
        }
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.contains(&extension)
    }

    /// Whether the system has this limit, or is to seem so.
    pub fn keeps_to(&self, limit: WindowsLimits) -> bool {
        self.limits.contains(limit)
    }

    pub fn driver(&self) -> vk::DriverId {
        self.properties.v12.driver_id
    }

    pub fn kind(&self) -> DeviceKind {
        match self.core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
            vk::PhysicalDeviceType::CPU => DeviceKind::Software,
            _ => DeviceKind::Integrated,
        }
    }

    /// The first thing that every kernel may need and this device lacks.
    pub fn missing(&self) -> Option<&'static str> {
        let core = &self.core_features;
        let FeatureChain { v11, v12, .. } = &self.features;
        let subgroups = vk::SubgroupFeatureFlags::BASIC | vk::SubgroupFeatureFlags::VOTE;
        let needs = [
            (core.shader_int64, "64-bit integers"),
            (core.shader_int16 & v11.storage_buffer16_bit_access, "16-bit integers"),
            (v12.shader_int8 & v12.storage_buffer8_bit_access, "8-bit integers"),
            (v12.buffer_device_address, "buffer device addresses"),
            (v12.scalar_block_layout, "scalar block layout"),
            (v12.vulkan_memory_model & v12.vulkan_memory_model_device_scope, "the Vulkan memory model"),
            (self.properties.v11.subgroup_supported_operations.contains(subgroups).into(), "subgroup operations"),
            (self.compute_family().is_some().into(), "a compute queue with timestamps"),
        ];
        needs.into_iter().find(|(present, _)| *present == 0).map(|(_, name)| name)
    }

    /// A family without graphics submits faster, and does not hold up the desktop.
    fn compute_family(&self) -> Option<u32> {
        let usable = |(_, family): &(u32, &vk::QueueFamilyProperties)| {
            family.queue_flags.contains(vk::QueueFlags::COMPUTE) && family.timestamp_valid_bits != 0
        };
        let draws =
            |(_, family): &(u32, &vk::QueueFamilyProperties)| family.queue_flags.contains(vk::QueueFlags::GRAPHICS);
        (0..).zip(&self.families).filter(usable).min_by_key(draws).map(|(index, _)| index)
    }

    /// The family and role of each queue to open: those for kernels first.
    pub fn queues(&self) -> Vec<(u32, Role)> {
        let compute = self.compute_family().expect("adapters have a compute queue");
        let family = |index: u32| &self.families[index as usize];
        let is_copy_engine = |&index: &u32| {
            family(index).queue_flags & !vk::QueueFlags::SPARSE_BINDING == vk::QueueFlags::TRANSFER
                && family(index).timestamp_valid_bits == family(compute).timestamp_valid_bits
        };
        let kernels = family(compute).queue_count.min(KERNEL_QUEUES);
        let (copy, spare) = match (0..self.families.len() as u32).find(is_copy_engine) {
            // NVIDIA's second copy queue adds 18 ms to every start, and overlaps no better than a queue for kernels.
            Some(copy) => (copy, 1),
            None => (compute, family(compute).queue_count - kernels),
        };
        let mut queues = vec![(compute, Role::Kernels); kernels as usize];
        queues.extend(vec![(copy, Role::Copies); spare.min(COPY_QUEUES) as usize]);
        let sparse = self.sparse_family().filter(|&sparse| queues.iter().all(|&(family, _)| family != sparse));
        queues.extend(sparse.map(|sparse| (sparse, Role::SparseBinding)));
        queues
    }

    /// The index among [`Self::queues`] of a second queue for copies, which is of the kernels' family and so can run them.
    pub fn spare_queue(&self) -> Option<usize> {
        let queues = self.queues();
        let index = queues.iter().rposition(|&(_, role)| role == Role::Copies)?;
        let (family, _) = queues[index];
        (index > KERNEL_QUEUES as usize && Some(family) == self.compute_family()).then_some(index)
    }

    /// Whether memory can be put at a capture address that was never captured, which Vulkan does not promise.
    pub fn chooses_addresses(&self) -> bool {
        use vk::DriverId as Id;
        let is_known = match self.driver() {
            // Older versions take only a few low addresses, and on Iris Xe use more of them than they were asked for.
            Id::INTEL_OPEN_SOURCE_MESA => self.core.driver_version >= vk::make_api_version(0, 24, 0, 0),
            driver => matches!(driver, Id::MESA_RADV | Id::MESA_NVK | Id::NVIDIA_PROPRIETARY),
        };
        is_known && self.features.v12.buffer_device_address_capture_replay != 0
    }

    pub fn has_ray_queries(&self) -> bool {
        self.has(khr::ray_query::NAME)
    }

    pub fn is_anv(&self) -> bool {
        self.driver() == vk::DriverId::INTEL_OPEN_SOURCE_MESA
    }

    /// Whether memory can be exported, and can take the place of other memory.
    pub fn shares_memory(&self) -> bool {
        let has_files = self.has(khr::external_memory_fd::NAME) && self.chooses_addresses();
        os::check_sharing().is_ok() && (self.kind() == DeviceKind::Software || has_files)
    }

    /// Whether memory can be mapped at a chosen address. ANV can import it there.
    pub fn maps_memory(&self) -> bool {
        self.kind() == DeviceKind::Software || self.sparse_family().is_some() || self.is_anv() && self.shares_memory()
    }

    /// The family that binds sparse buffers, where those take chosen addresses.
    pub fn sparse_family(&self) -> Option<u32> {
        /// Under i915, ANV's sparse buffers have a range of their own, which is no larger than this.
        const RANGE_APART: u64 = 1 << 44;
        let is_offered = self.core_features.sparse_binding & self.core_features.sparse_residency_aliased != 0;
        let lies_apart = self.is_anv() && self.core.limits.sparse_address_space_size <= RANGE_APART;
        let works = is_offered && self.chooses_addresses() && !lies_apart;
        let binds = |&index: &u32| self.families[index as usize].queue_flags.contains(vk::QueueFlags::SPARSE_BINDING);
        self.compute_family().into_iter().chain(0..self.families.len() as u32).find(binds).filter(|_| works)
    }

    /// The features to enable. Robustness is left out, since it costs time on every access.
    pub fn enabled(&self) -> (vk::PhysicalDeviceFeatures, FeatureChain) {
        macro_rules! keep {
            ($from:expr, $type:ident: $($field:ident),*) => { vk::$type { $($field: $from.$field,)* ..Default::default() } };
        }
        let core = keep!(self.core_features, PhysicalDeviceFeatures:
            shader_int16, shader_int64, shader_float64, sparse_binding, sparse_residency_aliased,
            shader_sampled_image_array_dynamic_indexing);
        let chain = FeatureChain {
            v11: keep!(self.features.v11, PhysicalDeviceVulkan11Features:
                storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access, storage_push_constant16,
                variable_pointers, variable_pointers_storage_buffer),
            v12: keep!(self.features.v12, PhysicalDeviceVulkan12Features:
                storage_buffer8_bit_access, uniform_and_storage_buffer8_bit_access, storage_push_constant8,
                shader_buffer_int64_atomics, shader_shared_int64_atomics, shader_float16, shader_int8,
                scalar_block_layout, uniform_buffer_standard_layout, shader_subgroup_extended_types,
                subgroup_broadcast_dynamic_id, host_query_reset, timeline_semaphore, buffer_device_address,
                buffer_device_address_capture_replay, vulkan_memory_model, vulkan_memory_model_device_scope,
                vulkan_memory_model_availability_visibility_chains, runtime_descriptor_array,
                shader_sampled_image_array_non_uniform_indexing, descriptor_binding_partially_bound,
                descriptor_binding_sampled_image_update_after_bind, descriptor_binding_update_unused_while_pending),
            v13: keep!(self.features.v13, PhysicalDeviceVulkan13Features:
                subgroup_size_control, compute_full_subgroups, synchronization2, shader_integer_dot_product,
                shader_zero_initialize_workgroup_memory, maintenance4),
            twins: keep!(self.features.twins, PhysicalDeviceAccelerationStructureFeaturesKHR: acceleration_structure),
            ..self.features
        };
        (core, chain)
    }
}
