//! [Twins](cuvee_ir::twins): the driver's own acceleration structures, in memory that the caller provides.

use std::any::Any;
use std::sync::Arc;

use crate::Result;

/// What all of a twin's pointers are multiples of.
pub const TWIN_ALIGNMENT: u64 = 256;

/// What a twin is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mesh {
    /// At least 1.
    pub triangles: u32,
    /// Other twins can be [refitted](Build::earlier) from it.
    pub is_updatable: bool,
}

impl Mesh {
    /// Each triangle has a box: its least corner and its greatest, as finite floats.
    pub const BOX_BYTES: u64 = size_of::<[[f32; 3]; 2]>() as u64;

    /// Those of all its boxes.
    pub fn input_bytes(self) -> u64 {
        u64::from(self.triangles) * Self::BOX_BYTES
    }
}

/// The memory that a twin takes.
#[derive(Clone, Copy, Debug)]
pub struct TwinSizes {
    /// For as long as it lives.
    pub bytes: u64,
    /// While it is built or refitted.
    pub scratch_bytes: u64,
}

/// A device with [`cuvee_ir::Features::RAY_QUERIES`]. All pointers are in blocks of [`crate::Placement::Device`] that are
/// never exported.
pub trait RayQueries {
    /// Gives [`crate::Error::Unsupported`] for a mesh that is past the driver's limits.
    fn twin_sizes(&self, mesh: Mesh) -> Result<TwinSizes>;

    /// A twin that is not built yet.
    ///
    /// # Safety
    /// [`TwinSizes::bytes`] at `pointer` are the twin's alone, for as long as it lives.
    unsafe fn twin(&self, mesh: Mesh, pointer: u64) -> Result<Arc<dyn Twin>>;
}

/// It is released on drop, by when no unfinished command may use it.
pub trait Twin: Any + Send + Sync {
    /// What [`cuvee_ir::twins::start`] takes.
    fn address(&self) -> u64;
}

/// Builds a twin, once. It follows all earlier commands of its queue, and all later ones follow it.
#[derive(Clone)]
pub struct Build {
    /// Made by the same device.
    pub twin: Arc<dyn Twin>,
    /// One of an equal [`Mesh`] that is updatable and built, and whose tree the new one takes over. It stays as it is.
    pub earlier: Option<Arc<dyn Twin>>,
    /// [`Mesh::input_bytes`] of them.
    pub boxes: u64,
    /// [`TwinSizes::scratch_bytes`] that nothing else uses.
    pub scratch: u64,
}
