//! [Twins](cuvee_ir::twins): the driver's own acceleration structures, beside OptiX's meshes.
//!
//! A twin never changes, and a mesh is whole without it. So one may be missing or given up at any time, and the only
//! question is how long to keep it: until each place where its mesh was built or compacted is freed or built over.

mod build;
mod shelf;
mod trial;

use std::collections::BTreeMap;
use std::sync::Arc;

use cuvee_frontend_optix::twin::Gather;
use cuvee_ir::lang::Arguments;
use cuvee_ir::{Features, Implicit};
use cuvee_runtime_hal::{self as hal, Mesh, Placement};
use parking_lot::Mutex;

use crate::engine::devices::Settled;
use crate::engine::memory::{Heap, SPACE};
use crate::engine::work::{Dispatcher, OWN_BLOCK, own_pipeline};
use crate::engine::{Access, Device, DeviceKind, Launch, ModuleAddresses, Pipeline, Stream, lookup};
use crate::{Result, Twinning, settings};
use build::Unbuilt;
use shelf::Shelf;
pub use shelf::{Claim, Table};

/// Twins take at most this part of a device's memory.
const MEMORY_SHARE: u64 = 4;
/// A smaller mesh is a tree of about four levels, on which a query has little to save.
const FEWEST_TRIANGLES: u32 = 256;

pub struct Twins {
    pub memory: Heap,
    shelf: Mutex<Shelf>,
    verdict: Settled<bool>,
    gather: Settled<Pipeline>,
}

impl Twins {
    pub fn new(hal: &'static dyn hal::Device, device_bytes: u64, retained: u64) -> Self {
        let memory = Heap::new(hal, Placement::Device, device_bytes / MEMORY_SHARE, retained);
        Self { memory, shelf: Mutex::default(), verdict: Settled::default(), gather: Settled::default() }
    }

    /// For a device that executes nothing.
    pub fn skip_trial(&self) {
        _ = self.verdict.get_or_try(|| Ok(true));
    }

    pub fn bytes(&self) -> u64 {
        self.memory.used() + self.memory.spare()
    }

    /// Ends all that there are. Their memory is free once the launches so far have finished.
    pub fn give_up(&self, reason: &str) {
        if self.shelf.lock().clear() {
            log::info!("rays meet the meshes so far in software, since {reason}");
        }
        self.memory.trim();
    }
}

impl Device {
    /// Whether its meshes are to have twins. The first call tests the driver.
    pub fn has_twins(&'static self) -> bool {
        // lavapipe's queries are slower than our own traversal.
        let gains = self.description().kind != DeviceKind::Software || settings().twinning == Twinning::Always;
        let passes = || self.twins.verdict.get_or_try(|| trial::passes(self)).copied();
        // No query checks its accesses.
        let is_wanted = gains && self.capabilities().has(Features::RAY_QUERIES) && !settings().check_memory;
        is_wanted && passes().inspect_err(|error| log::info!("ray queries could not be tried: {error}")) == Ok(true)
    }

    /// It grows whenever a twin comes or goes.
    pub fn twin_changes(&self) -> u64 {
        self.twins.shelf.lock().changes
    }

    /// Gives a launch the twins that there are now, and has it keep them.
    #[inline]
    pub fn with_twins(&'static self, pipeline: Pipeline) -> Pipeline {
        if !pipeline.interface().reads(Implicit::Twins) {
            return pipeline;
        }
        pipeline.querying(self.twins.shelf.lock().table(&self.uploads))
    }
}

impl Stream {
    /// Gives the mesh at `structure`, which has no stamp, a twin, if that is worth while and there is room. After an update,
    /// it is refitted from the one before.
    ///
    /// # Safety
    /// By this point of the stream, the `bytes` there are a structure with that mesh's triangles.
    pub unsafe fn build_twin(&self, structure: u64, bytes: u64, mesh: Mesh, is_update: bool) {
        let earlier = claim_at(structure).filter(|_| is_update && mesh.is_updatable);
        forget_twins(structure, bytes);
        let fewest = if settings().twinning == Twinning::Always { 1 } else { FEWEST_TRIANGLES };
        if mesh.triangles >= fewest && self.device().has_twins() {
            match self.try_twin(structure, mesh, earlier.as_deref()) {
                Ok(claim) => put_claim(structure, claim),
                Err(error) => log::debug!("a mesh of {} triangles gets no twin: {error}", mesh.triangles),
            }
        }
    }

    fn try_twin(&self, structure: u64, mesh: Mesh, earlier: Option<&Claim>) -> Result<Arc<Claim>> {
        let device = self.device();
        let unbuilt = Unbuilt::new(device, mesh)?;
        let claim = Claim::new(device, unbuilt.twin.clone());
        let boxes = unbuilt.boxes.clone();
        let mut arguments = Arguments::default();
        let gather = Gather::pass(&mut arguments, structure, mesh.triangles, boxes.pointer, claim.stamp);
        let pipeline = device
            .twins
            .gather
            .get_or_try(|| own_pipeline(device, &"twin", || gather.module(&arguments, OWN_BLOCK)))?;
        unbuilt.build(self, earlier.and_then(|earlier| earlier.twin_on(device)), move |cursor| {
            let launch = Launch {
                pipeline,
                grid: [mesh.triangles.div_ceil(OWN_BLOCK), 1, 1],
                parameters: bytemuck::cast_slice(arguments.words()),
                dynamic_shared_bytes: 0,
                addresses: ModuleAddresses::default(),
                access: &Access::EVERYTHING,
                cooperative: false,
            };
            Dispatcher::new(cursor, &launch)?.transferring(Some(&boxes), None).finish(cursor)
        })?;
        log::debug!("a mesh of {} triangles gets a twin", mesh.triangles);
        Ok(claim)
    }
}

fn claim_at(structure: u64) -> Option<Arc<Claim>> {
    SPACE.read(&lookup(structure)?, |entry| entry.twins.get(&structure).cloned())?
}

fn put_claim(structure: u64, claim: Arc<Claim>) {
    lookup(structure).and_then(|allocation| SPACE.change(&allocation, |entry| entry.twins.insert(structure, claim)));
}

/// Says that the structures which started in a range are being overwritten.
pub fn forget_twins(start: u64, bytes: u64) {
    let range = start..start.saturating_add(bytes);
    // They are dropped outside the lock.
    let take = |claims: &mut BTreeMap<_, _>| Vec::from_iter(claims.extract_if(range, |_, _| true));
    lookup(start).and_then(|allocation| SPACE.change(&allocation, |entry| take(&mut entry.twins)));
}

/// Says that a structure is being copied, so that its twin outlasts the original.
pub fn share_twin(from: u64, to: u64, bytes: u64) {
    let claim = claim_at(from);
    forget_twins(to, bytes);
    claim.into_iter().for_each(|claim| put_claim(to, claim));
}
