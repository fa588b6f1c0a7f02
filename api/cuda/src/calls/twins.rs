//! The exports by which cuvee's OptiX gets twins for its meshes.

use cuvee_runtime::engine::{self, Mesh};

use crate::abi::*;

/// The other calls are only for a device that has.
pub fn cuveeHasTwins(has: Out<u32>, Gpu(device): Gpu) -> Status {
    has.set(device.open()?.has_twins().into())
}

/// Follows each build of a structure, whose stamp is 0 by then. One that is no mesh has no `triangles`.
pub fn cuveeBuildTwin(
    stream: Stream,
    structure: u64,
    bytes: u64,
    triangles: u32,
    is_updatable: u32,
    is_update: u32,
) -> Status {
    let mesh = Mesh { triangles, is_updatable: is_updatable != 0 };
    // SAFETY: the library has just queued the build of that structure.
    unsafe { stream.build_twin(structure, bytes, mesh, is_update != 0) }
}

/// Follows each compaction.
pub fn cuveeShareTwin(from: u64, to: u64, bytes: u64) -> Status {
    engine::share_twin(from, to, bytes);
    Ok(())
}
