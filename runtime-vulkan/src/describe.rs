//! Turns what a driver reports into a `Description`.

use std::time::Duration;

use std::ffi::{CStr, FromBytesUntilNulError};

use ash::{ext, vk};
use cuvee_ir::{Capabilities, Dialect, Features};
use cuvee_runtime_hal::{Description, DeviceKind, Limits, Luid, Options, Pci, Peers, SemaphoreKind, WindowsLimits};

use crate::memory_types::{caches_device_memory, device_heaps, has_uncached_memory};
use crate::support::{FeatureChain, INTEL, NVIDIA, PropertyChain, Role, Support};

/// In megahertz. Vulkan does not tell a GPU's clock, and those of the last years peak between 1,300 and 3,000.
const USUAL_GPU_CLOCK: u32 = 2000;
/// On NVIDIA's driver, kernels of a few seconds have lost the device while other processes used the GPU.
const NVIDIA_DISPATCH: Duration = Duration::from_millis(250);
const NANOSECOND_CLOCK: u32 = 1000;

pub fn text(name: Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

pub fn describe(support: &Support, options: Options) -> Description {
    let Support { core, properties: PropertyChain { v11, v12, pci, .. }, .. } = support;
    let name = text(core.device_name_as_c_str());
    let driver = format!("{} {}", text(v12.driver_name_as_c_str()), text(v12.driver_info_as_c_str()));
    let kind = support.kind();
    let numbers = [core.vendor_id, core.device_id, core.driver_version, v11.subgroup_size].map(u32::to_le_bytes);
    let identity = [name.as_bytes(), driver.as_bytes(), &core.pipeline_cache_uuid, numbers.as_flattened()].concat();
    let units = compute_units(support, kind);
    let queues_for = |wanted| support.queues().iter().filter(|&&(_, role)| role == wanted).count();
    let is_nvidia = support.driver() == vk::DriverId::NVIDIA_PROPRIETARY;
    let is_watched = kind != DeviceKind::Software && (!is_nvidia || support.keeps_to(WindowsLimits::WATCHDOG));
    let watchdog = is_watched || options.imposed.contains(WindowsLimits::WATCHDOG);
    Description {
        name,
        backend: crate::NAME,
        driver,
        driver_identity: identity,
        uuid: v11.device_uuid,
        luid: (v11.device_luid_valid != 0).then_some(Luid { bytes: v11.device_luid, node_mask: v11.device_node_mask }),
        kind,
        pci: Pci {
            vendor_id: core.vendor_id,
            device_id: core.device_id,
            domain: pci.pci_domain,
            bus: pci.pci_bus,
            device: pci.pci_device,
            function: pci.pci_function,
        },
        memory_bytes: device_heaps(support).map(|heap| support.memory.memory_heaps[heap].size).sum(),
        compute_units: units.count,
        threads_per_unit: units.threads,
        shared_bytes_per_unit: units.shared_kibibytes << 10,
        clock_megahertz: if kind == DeviceKind::Software { NANOSECOND_CLOCK } else { USUAL_GPU_CLOCK },
        limits: Limits {
            max_groups: core.limits.max_compute_work_group_count,
            max_workgroup_size: (core.limits.max_compute_work_group_invocations)
                .min(core.limits.max_compute_work_group_size[0]),
            kernel_queues: queues_for(Role::Kernels),
            copy_queues: queues_for(Role::Copies),
            unmaps_at_exit: is_nvidia && !support.keeps_to(WindowsLimits::MAPPING),
            watchdog,
            longest_dispatch: (is_nvidia && !watchdog).then_some(NVIDIA_DISPATCH),
            separate_copy_engine: is_nvidia,
            dozes: kind == DeviceKind::Discrete,
            imports_host_memory: support.has(ext::external_memory_host::NAME),
            maps_memory: support.maps_memory(),
            reserves_addresses: false,
            shares_blocks: support.shares_memory(),
            shares_physical: support.shares_memory() && support.maps_memory(),
            shares_timelines: support.semaphore_kinds.contains(&SemaphoreKind::Timeline),
            // Software devices all use the host's addresses.
            peers: (kind == DeviceKind::Software).then_some(Peers { number: 0, reachable: 1 }),
            // Other GPUs keep the host's memory in their caches until a kernel ends, or do not say.
            // No GPU's atomics are sure to be atomic against the host's.
            concurrent_host_access: kind == DeviceKind::Software,
            has_uncached_memory: has_uncached_memory(support),
            caches_windows: kind == DeviceKind::Software || caches_device_memory(support),
        },
        capabilities: capabilities(support, kind, options),
    }
}

/// The parts of a device that hold whole workgroups, and the size of each.
struct Units {
    count: u32,
    threads: u32,
    shared_kibibytes: u32,
}

fn compute_units(support: &Support, kind: DeviceKind) -> Units {
    /// The smallest of Intel's cards.
    const FEWEST_DISCRETE_UNITS: u32 = 6;
    let PropertyChain { amd_cores, nvidia_cores, drm, v13, .. } = &support.properties;
    if nvidia_cores.shader_sm_count != 0 {
        let threads = nvidia_cores.shader_warps_per_sm * 32;
        // Those of the largest chips, and of the rest.
        let shared_kibibytes = if threads >= 2048 { 228 } else { 100 };
        return Units { count: nvidia_cores.shader_sm_count, threads, shared_kibibytes };
    }
    let count = amd_cores.active_compute_unit_count;
    if count != 0 && v13.min_subgroup_size == 32 {
        // On RDNA, which has waves of 32, a workgroup may need the registers of a pair of units. HIP counts pairs too.
        return Units { count: (count / 2).max(1), threads: 2048, shared_kibibytes: 128 };
    } else if count != 0 {
        return Units { count, threads: 1024, shared_kibibytes: 64 };
    }
    let guess = match kind {
        DeviceKind::Software => rasteriser_threads(),
        DeviceKind::Discrete => FEWEST_DISCRETE_UNITS,
        DeviceKind::Integrated => 1,
    };
    if support.core.vendor_id == INTEL && drm.has_render != 0 {
        let count = crate::os::count_intel_cores(drm.render_minor).unwrap_or(guess);
        return Units { count, threads: 1024, shared_kibibytes: 128 };
    }
    Units { count: guess, threads: 1024, shared_kibibytes: support.core.limits.max_compute_shared_memory_size >> 10 }
}

/// Lavapipe runs one workgroup at a time on each of its threads.
fn rasteriser_threads() -> u32 {
    let asked = std::env::var("LP_NUM_THREADS").ok().and_then(|text| text.parse().ok());
    let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    asked.unwrap_or_else(cores).clamp(1, 16)
}

/// The size that kernels with warp operations require: the offered one that is nearest to 32.
fn subgroup_size(support: &Support) -> u32 {
    let PropertyChain { v11, v13, .. } = &support.properties;
    if chooses_subgroup_size(support) {
        32.max(v13.min_subgroup_size).min(v13.max_subgroup_size)
    } else {
        v11.subgroup_size
    }
}

pub fn chooses_subgroup_size(support: &Support) -> bool {
    support.features.v13.subgroup_size_control != 0
        && support.properties.v13.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
}

fn flags<T: FromIterator<T>, const N: usize>(offered: [(T, vk::Bool32); N]) -> T {
    offered.into_iter().filter(|(_, present)| *present != 0).map(|(flag, _)| flag).collect()
}

fn capabilities(support: &Support, kind: DeviceKind, options: Options) -> Capabilities {
    let limits = &support.core.limits;
    Capabilities {
        features: features(support, kind),
        dialect: dialect(support),
        subgroup_size: subgroup_size(support),
        max_shared_bytes: limits.max_compute_shared_memory_size,
        max_private_bytes: match support.core.vendor_id {
            _ if kind == DeviceKind::Software => 32 << 10,
            // NVIDIA's compiler fails at 16 KiB.
            NVIDIA => 8 << 10,
            // Intel's fails above 256 KiB for a subgroup, spills included. RADV sets this much aside for every wave
            // that the chip can hold, on each queue.
            _ => 4 << 10,
        },
        max_inline_argument_bytes: limits.max_push_constants_size.min(256),
        matrix_units: support.matrix_units.clone(),
        // An open device has the last word.
        address_bias: options.address_bias.unwrap_or(0),
    }
}

/// How floats round, fuse and flush is left to the self-test.
fn features(support: &Support, kind: DeviceKind) -> Features {
    let FeatureChain { v12, v13, atomic_float, clock, layout, .. } = &support.features;
    let warp_operations = vk::SubgroupFeatureFlags::BALLOT
        | vk::SubgroupFeatureFlags::SHUFFLE
        | vk::SubgroupFeatureFlags::SHUFFLE_RELATIVE
        | vk::SubgroupFeatureFlags::ARITHMETIC;
    let has_warp_operations = support.properties.v11.subgroup_supported_operations.contains(warp_operations);
    let runs_warps = has_warp_operations && matches!(subgroup_size(support), 32 | 64);
    let views = layout.workgroup_memory_explicit_layout
        & layout.workgroup_memory_explicit_layout8_bit_access
        & layout.workgroup_memory_explicit_layout16_bit_access;
    flags([
        (Features::EXACT_FMA32 | Features::SUBGROUP_REDUCE | Features::GLOBAL_ATOMIC_LOGIC, vk::TRUE),
        (Features::FP16, v12.shader_float16),
        (Features::FP64, support.core_features.shader_float64),
        (Features::DOT_PRODUCT, v13.shader_integer_dot_product),
        (Features::BALLOTS, has_warp_operations.into()),
        (Features::SUBGROUP32, vk::Bool32::from(runs_warps) & v13.compute_full_subgroups),
        (Features::SUBGROUP_PROGRESS, (kind != DeviceKind::Software).into()),
        (Features::MASKED_LOADS, (kind != DeviceKind::Software).into()),
        (Features::ORDERED_WORKGROUPS, (support.driver() == vk::DriverId::NVIDIA_PROPRIETARY).into()),
        (Features::SHARED_VIEWS, views),
        (Features::GLOBAL_ATOMICS64, v12.shader_buffer_int64_atomics),
        (Features::SHARED_ATOMICS64, v12.shader_shared_int64_atomics),
        (Features::GLOBAL_ATOMIC_ADD_F32, atomic_float.shader_buffer_float32_atomic_add),
        (Features::GLOBAL_ATOMIC_ADD_F64, atomic_float.shader_buffer_float64_atomic_add),
        (Features::SHARED_ATOMIC_ADD_F32, atomic_float.shader_shared_float32_atomic_add),
        (Features::SHARED_ATOMIC_ADD_F64, atomic_float.shader_shared_float64_atomic_add),
        (Features::MATRICES, (!support.matrix_units.is_empty()).into()),
        (Features::SAMPLERS, crate::image_table::is_offered(support).into()),
        (Features::RAY_QUERIES, support.has_ray_queries().into()),
        (Features::CLOCK, clock.shader_subgroup_clock),
        (Features::DEVICE_CLOCK, clock.shader_device_clock),
    ])
}

fn dialect(support: &Support) -> Dialect {
    let FeatureChain { v12, fma, reconvergence, .. } = &support.features;
    let controls = &support.properties.v12;
    let every_width = |half: vk::Bool32, single: vk::Bool32, double: vk::Bool32| {
        (half | !v12.shader_float16) & single & (double | !support.core_features.shader_float64)
    };
    let independent = controls.denorm_behavior_independence != vk::ShaderFloatControlsIndependence::NONE;
    // NVIDIA's driver honours the mode at widths for which it does not advertise it; the self-test makes sure.
    // It rounds to nearest anyway, and declaring that makes every division an exact and slow one.
    let is_nvidia = vk::Bool32::from(support.driver() == vk::DriverId::NVIDIA_PROPRIETARY);
    let rounds = every_width(
        controls.shader_rounding_mode_rte_float16,
        controls.shader_rounding_mode_rte_float32,
        controls.shader_rounding_mode_rte_float64,
    );
    flags([
        (Dialect::MAXIMAL_RECONVERGENCE, reconvergence.shader_maximal_reconvergence),
        (Dialect::FMA_INSTRUCTION, every_width(fma.float16, fma.float32, fma.float64)),
        (Dialect::PRESERVE_DENORMALS16, controls.shader_denorm_preserve_float16 | is_nvidia),
        (Dialect::PRESERVE_DENORMALS32, controls.shader_denorm_preserve_float32 | is_nvidia),
        (Dialect::PRESERVE_DENORMALS64, controls.shader_denorm_preserve_float64 | is_nvidia),
        (Dialect::FLUSH_DENORMALS32, controls.shader_denorm_flush_to_zero_float32 & vk::Bool32::from(independent)),
        (Dialect::SHIFTED_PACK, (support.driver() == vk::DriverId::MESA_LLVMPIPE && subgroup_size(support) > 8).into()),
        (Dialect::HIDDEN_BIT_COUNT | Dialect::FLATTENS_SHORT_ARMS | Dialect::WIDE_DEVICE_CLOCK, is_nvidia),
        (Dialect::FEW_REGISTERS, (support.driver() == vk::DriverId::INTEL_OPEN_SOURCE_MESA).into()),
        (Dialect::NARROW_RAY_QUERIES, (support.has_ray_queries() && support.core.vendor_id == INTEL).into()),
        (Dialect::RADV, (support.driver() == vk::DriverId::MESA_RADV).into()),
        (Dialect::ROUND_TO_NEAREST, rounds & !is_nvidia),
    ])
}
