//! Chooses the pipeline for a launch.

use std::sync::Arc;

use cuvee_ir::Variant;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use super::VariantWatch;
use super::family::Family;
use crate::engine::{self, Access, ModuleAddresses, Pipeline};
use crate::{Code, Configuration, Kernel, Result, Shape, settings};

/// A launch that has been checked.
pub(super) struct Request<'a> {
    pub kernel: &'a Kernel,
    pub device: &'static engine::Device,
    pub configuration: &'a Configuration,
    pub parameters: &'a [u8],
    pub shape: Shape,
    /// Of the module's variables, and of the mirrors if the launch may use any.
    pub addresses: ModuleAddresses,
    /// A graph is recording the launch, which will then repeat unseen.
    pub recorded: bool,
}

/// The pipelines of one kernel on one device.
#[derive(Default)]
pub(super) struct Pipelines {
    /// A refusal is kept too, so that a loop of failing launches stays quick.
    built: RwLock<FxHashMap<Variant, Result<Arc<Family>>>>,
    building: Mutex<()>,
}

impl Pipelines {
    /// The pipeline, and the memory that the launch may touch.
    #[inline]
    pub fn choose(&self, request: &Request, mut watch: Option<&mut VariantWatch>) -> Result<(Pipeline, Access)> {
        let shape = general_variant(request.kernel, request.device, request.shape)?;
        let family = self.find(&shape).unwrap_or_else(|| self.build(request, shape))?;
        if let Some(watch) = &mut watch {
            watch.add(family.tally());
        }
        let (pipeline, access) = family.choose(request);
        Code::CooperativeLaunchTooLarge.unless(request.has_room_in(&pipeline))?;
        match request.device.with_images(pipeline) {
            Some(pipeline) => Ok((request.device.with_twins(pipeline), access)),
            None => self.choose(request, watch),
        }
    }

    fn find(&self, shape: &Variant) -> Option<Result<Arc<Family>>> {
        self.built.read().get(shape).cloned()
    }

    #[cold]
    fn build(&self, request: &Request, shape: Variant) -> Result<Arc<Family>> {
        let _one_at_a_time = self.building.lock();
        self.find(&shape).unwrap_or_else(|| {
            request.kernel.remember(request.shape);
            let family = Family::new(request, shape.clone()).map(Arc::new);
            // Such a kernel is always stoppable, and its first launch makes its context ask for that.
            if family.as_ref().is_ok_and(|family| family.can_fail()) {
                self.built.write().insert(Variant { stoppable: true, ..shape.clone() }, family.clone());
            }
            if !family.as_ref().is_err_and(|error| error.code == Code::OutOfMemory) {
                self.built.write().insert(shape, family.clone());
            }
            family
        })
    }
}

/// The variant that assumes nothing more than a launch's shape.
#[inline]
pub(super) fn general_variant(kernel: &Kernel, device: &engine::Device, shape: Shape) -> Result<Variant> {
    let dynamic_shared_capacity = match shape.dynamic_shared_bytes {
        0 => 0,
        bytes => {
            let native = device.capabilities().max_shared_bytes;
            shared_capacity(bytes, native.saturating_sub(kernel.usage()?.shared_bytes))
        }
    };
    Ok(Variant {
        block: shape.block,
        dynamic_shared_capacity,
        stack_bytes: shape.stack_bytes,
        check_memory: settings().check_memory,
        bus_atomics: device.has_used_uncached_memory(),
        without_images: device.has_given_up_images(),
        stoppable: shape.is_stoppable,
        mirrored: shape.is_mirrored,
        multiprocessors: device.description().compute_units,
        clock_megahertz: Some(device.description().clock_megahertz.max(1)),
        assumptions: Default::default(),
    })
}

/// Rounds up by at most a quarter, since spare shared memory costs occupancy, and never past the `room` that the
/// device has if the request itself fits.
fn shared_capacity(bytes: u32, room: u32) -> u32 {
    let rounded = bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(256));
    // Lowering barriers may need a few words of its own.
    if bytes <= room { rounded.min(room.saturating_sub(256)).max(bytes) } else { rounded }
}

#[cfg(test)]
mod tests {
    use super::shared_capacity;

    #[test]
    fn near_sizes_share_a_capacity_that_stays_native() {
        let capacities =
            [1, 256, 257, 4096, 4097, 5120, 30000, 30900, 31001].map(|bytes| shared_capacity(bytes, 31000));
        assert_eq!(capacities, [256, 256, 512, 4096, 5120, 5120, 30744, 30900, 32768]);
    }
}
