//! Asks the driver for [twins](cuvee_ir::twins) of OptiX's meshes.

use cuvee_ir::Features;

use crate::driver::cu;
use crate::{Address, Queue, Result, Target};

/// What the driver must know of a structure.
#[derive(Clone, Copy)]
pub struct Mesh {
    /// 0 if it holds anything else.
    pub triangles: u32,
    /// Updates may follow.
    pub is_updatable: bool,
    /// It has the triangles of the mesh that was there before, with new vertices.
    pub is_update: bool,
}

impl Target {
    /// Whether meshes get any here. The first call may test the device.
    pub fn has_twins(&self) -> Result<bool> {
        let mut has = 0;
        if self.capabilities.has(Features::RAY_QUERIES) {
            // SAFETY: the call takes only a reference.
            unsafe { cu!(cuveeHasTwins(&mut has, self.ordinal)) }?;
        }
        Ok(has != 0)
    }
}

impl Queue {
    /// Lets the driver give a structure a twin, and drop those of any that it replaces.
    ///
    /// # Safety
    /// Earlier work of the stream leaves such a structure, without a stamp, in the `bytes` at its address.
    pub unsafe fn build_twin(&self, structure: Address, bytes: u64, mesh: Mesh) -> Result {
        let Mesh { triangles, is_updatable, is_update } = mesh;
        // SAFETY: the caller's.
        unsafe { cu!(cuveeBuildTwin(self.stream, structure, bytes, triangles, is_updatable.into(), is_update.into())) }
    }
}

/// Keeps a structure's twin for as long as a copy of `bytes` lasts too.
pub fn share_twin(from: Address, to: Address, bytes: u64) -> Result {
    // SAFETY: the call follows no pointer.
    unsafe { cu!(cuveeShareTwin(from, to, bytes)) }
}
