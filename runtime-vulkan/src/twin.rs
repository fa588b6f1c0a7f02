//! Twins. A query starts at Vulkan's top level, so each is a structure of boxes under one with a single instance.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{khr, vk};
use cuvee_runtime_hal::{self as hal, Build, Error, Mesh, Result, TWIN_ALIGNMENT, TwinSizes};

use crate::device::{Device, Shared};
use crate::encode::{Scope, barrier};
use crate::support::{FeatureChain, PropertyChain, Role};
use crate::{Context, ours};

pub const EXTENSIONS: [&CStr; 3] =
    [khr::acceleration_structure::NAME, khr::deferred_host_operations::NAME, khr::ray_query::NAME];
/// That of a buffer which may come to hold twins or their boxes.
pub const BUFFER_USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR.as_raw()
        | vk::BufferUsageFlags::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR.as_raw(),
);
/// The start of the scratch memory holds the instance.
const INSTANCE_BYTES: u64 = TWIN_ALIGNMENT;
/// Mesa claims far more, but computes sizes and offsets in 32 bits. RADV's structure of so many takes just under 2 GiB.
const MOST_BOXES: u64 = 10_000_000;
const IDENTITY: [f32; 12] = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0];

pub fn are_usable(extensions: &[&CStr], features: &FeatureChain, properties: &PropertyChain, version: u32) -> bool {
    use vk::DriverId as Id;
    // Only these drivers' builders have been tried, and every program pays for the extensions at its start.
    let is_known = match properties.v12.driver_id {
        Id::MESA_RADV | Id::INTEL_OPEN_SOURCE_MESA => true,
        // Its builder crashes with any other number of lanes.
        Id::MESA_LLVMPIPE => properties.v11.subgroup_size == 8,
        _ => false,
    };
    let is_recent = version >= vk::make_api_version(0, 25, 0, 0);
    let has_features = features.twins.acceleration_structure & features.ray_query.ray_query != 0;
    is_known && is_recent && has_features && EXTENSIONS.iter().all(|name| extensions.contains(name))
}

/// What one of a twin's two structures is built from.
struct Input {
    kind: vk::AccelerationStructureTypeKHR,
    flags: vk::BuildAccelerationStructureFlagsKHR,
    geometry: [vk::AccelerationStructureGeometryKHR<'static>; 1],
    count: u32,
}

impl Input {
    /// Sizes need no address.
    fn boxes(mesh: Mesh, device_address: u64) -> Self {
        use vk::BuildAccelerationStructureFlagsKHR as Flags;
        let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default()
            .data(vk::DeviceOrHostAddressConstKHR { device_address })
            .stride(Mesh::BOX_BYTES);
        let geometry = vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(vk::GeometryTypeKHR::AABBS)
            .geometry(vk::AccelerationStructureGeometryDataKHR { aabbs })
            .flags(vk::GeometryFlagsKHR::NO_DUPLICATE_ANY_HIT_INVOCATION);
        Self {
            kind: vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL,
            flags: if mesh.is_updatable { Flags::ALLOW_UPDATE } else { Flags::PREFER_FAST_TRACE },
            geometry: [geometry],
            count: mesh.triangles,
        }
    }

    fn instance(device_address: u64) -> Self {
        let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
            .data(vk::DeviceOrHostAddressConstKHR { device_address });
        let geometry = vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(vk::GeometryTypeKHR::INSTANCES)
            .geometry(vk::AccelerationStructureGeometryDataKHR { instances });
        Self {
            kind: vk::AccelerationStructureTypeKHR::TOP_LEVEL,
            flags: Default::default(),
            geometry: [geometry],
            count: 1,
        }
    }

    fn info(&self) -> vk::AccelerationStructureBuildGeometryInfoKHR<'_> {
        vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(self.kind)
            .flags(self.flags)
            .geometries(&self.geometry)
    }

    fn sizes(&self, shared: &Shared) -> TwinSizes {
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let builder = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        // SAFETY: the extension is enabled, and the count is within its limit.
        unsafe {
            shared.twins.get_acceleration_structure_build_sizes(builder, &self.info(), &[self.count], &mut sizes)
        };
        TwinSizes {
            bytes: sizes.acceleration_structure_size.next_multiple_of(TWIN_ALIGNMENT),
            scratch_bytes: sizes.build_scratch_size.max(sizes.update_scratch_size),
        }
    }
}

/// One level of a twin.
struct Structure {
    shared: Arc<Shared>,
    raw: vk::AccelerationStructureKHR,
    address: u64,
    end: u64,
}

impl Structure {
    /// # Safety
    /// It has the memory at `pointer` to itself.
    unsafe fn new(shared: &Arc<Shared>, input: &Input, pointer: u64) -> Result<Self> {
        let bytes = input.sizes(shared).bytes;
        let place = shared.buffers.read().find(pointer)?;
        if place.room < bytes {
            return Err(Error::Unsupported("a twin must lie within one of the driver's allocations".into()));
        }
        let info = vk::AccelerationStructureCreateInfoKHR::default().ty(input.kind).size(bytes);
        // SAFETY: the caller's promise; the buffer has the usage and the room, and the offset is aligned.
        unsafe {
            let raw = shared.twins.create_acceleration_structure(&info.buffer(place.buffer).offset(place.offset), None);
            let raw = raw.context("vkCreateAccelerationStructureKHR")?;
            let named = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(raw);
            let address = shared.twins.get_acceleration_structure_device_address(&named);
            Ok(Self { shared: shared.clone(), raw, address, end: pointer + bytes })
        }
    }

    /// # Safety
    /// As for [`encode_build`].
    unsafe fn build(&self, commands: vk::CommandBuffer, input: &Input, earlier: Option<&Self>, device_address: u64) {
        let mut info = input.info().dst_acceleration_structure(self.raw);
        info.scratch_data = vk::DeviceOrHostAddressKHR { device_address };
        if let Some(earlier) = earlier {
            info = info.mode(vk::BuildAccelerationStructureModeKHR::UPDATE).src_acceleration_structure(earlier.raw);
        }
        let all = vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(input.count);
        // SAFETY: the caller's promises.
        unsafe { self.shared.twins.cmd_build_acceleration_structures(commands, &[info], &[&[all]]) }
    }
}

impl Drop for Structure {
    fn drop(&mut self) {
        // SAFETY: no unfinished command uses a twin that is dropped.
        unsafe { self.shared.twins.destroy_acceleration_structure(self.raw, None) }
    }
}

struct Twin {
    mesh: Mesh,
    top: Structure,
    bottom: Structure,
}

impl hal::Twin for Twin {
    fn address(&self) -> u64 {
        self.top.address
    }
}

impl hal::RayQueries for Device {
    fn twin_sizes(&self, mesh: Mesh) -> Result<TwinSizes> {
        if u64::from(mesh.triangles) > self.shared.support.properties.twins.max_primitive_count.min(MOST_BOXES) {
            return Err(Error::Unsupported(format!("the driver takes no mesh of {} triangles", mesh.triangles)));
        }
        let [bottom, top] = [Input::boxes(mesh, 0), Input::instance(0)].map(|input| input.sizes(&self.shared));
        let scratch_bytes = INSTANCE_BYTES + bottom.scratch_bytes.max(top.scratch_bytes);
        Ok(TwinSizes { bytes: bottom.bytes + top.bytes, scratch_bytes })
    }

    unsafe fn twin(&self, mesh: Mesh, pointer: u64) -> Result<Arc<dyn hal::Twin>> {
        // SAFETY: the caller's promise, for the two sizes together.
        unsafe {
            let bottom = Structure::new(&self.shared, &Input::boxes(mesh, 0), pointer)?;
            let top = Structure::new(&self.shared, &Input::instance(0), bottom.end)?;
            Ok(Arc::new(Twin { mesh, top, bottom }))
        }
    }
}

/// # Safety
/// `commands` is being recorded for a queue of the kernels' family, and the build keeps its contract.
pub unsafe fn encode_build(commands: vk::CommandBuffer, build: &Build) -> Result<()> {
    let Twin { mesh, top, bottom } = ours(&*build.twin)?;
    let earlier = build.earlier.as_ref().map(|earlier| ours::<Twin>(&**earlier)).transpose()?;
    let shared = &top.shared;
    let address = |pointer: u64| pointer.wrapping_add(shared.addresses.bias);
    let instance = vk::AccelerationStructureInstanceKHR {
        transform: vk::TransformMatrixKHR { matrix: IDENTITY },
        instance_custom_index_and_mask: vk::Packed24_8::new(0, u8::MAX),
        instance_shader_binding_table_record_offset_and_flags: vk::Packed24_8::new(0, 0),
        acceleration_structure_reference: vk::AccelerationStructureReferenceKHR { device_handle: bottom.address },
    };
    let place = shared.buffers.read().find(build.scratch)?;
    let scratch = address(build.scratch + INSTANCE_BYTES);
    let all = Scope::of(Role::Kernels).with_twins();
    // SAFETY: the caller's promises. An instance has no padding.
    unsafe {
        let bytes = std::slice::from_raw_parts((&raw const instance).cast(), size_of_val(&instance));
        shared.raw.cmd_update_buffer(commands, place.buffer, place.offset, bytes);
        barrier(&shared.raw, commands, all, all);
        let boxes = Input::boxes(*mesh, address(build.boxes));
        bottom.build(commands, &boxes, earlier.map(|earlier| &earlier.bottom), scratch);
        barrier(&shared.raw, commands, all, all);
        top.build(commands, &Input::instance(address(build.scratch)), None, scratch);
        barrier(&shared.raw, commands, all, all);
    }
    Ok(())
}
