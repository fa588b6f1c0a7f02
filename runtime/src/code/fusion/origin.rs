//! The code behind a launch, from which a chain is compiled.

use cuvee_frontend_ptx::Segment;
use cuvee_ir::{Argument, Interface, Module, Variant};
use serde::Serialize;

use super::row::{self, Mover};
use crate::cache::Key;
use crate::code::library::WeakKernel;
use crate::code::touches::RecentTouches;
use crate::{Kernel, Result, engine};

/// A longer kernel takes far longer than a barrier.
const MOST_INSTRUCTIONS: usize = 6000;

/// One of the program's kernels, or that of a row.
#[derive(Clone)]
pub enum Source<K> {
    Kernel(K),
    Row(Mover),
}

impl Source<WeakKernel> {
    /// `None` if its library has been unloaded.
    pub fn upgrade(&self) -> Option<Source<Kernel>> {
        match self {
            Self::Kernel(kernel) => kernel.upgrade().map(Source::Kernel),
            Self::Row(mover) => Some(Source::Row(*mover)),
        }
    }
}

impl Source<Kernel> {
    pub fn cache_key(&self, kind: &str, inputs: &impl Serialize) -> Key {
        match self {
            Self::Kernel(kernel) => kernel.cache_key(kind, inputs),
            Self::Row(mover) => Key::new(kind, &("row", mover, inputs)),
        }
    }

    pub fn translate(&self) -> Result<Module> {
        match self {
            Self::Kernel(kernel) => kernel.translate(),
            Self::Row(mover) => Ok(mover.module()),
        }
    }
}

/// What a pipeline was compiled from.
pub struct Origin {
    /// The same for all pipelines of a family.
    pub(super) key: Key,
    pub(super) source: Source<WeakKernel>,
    pub(super) device: &'static engine::Device,
    /// It assumes nothing.
    pub(super) variant: Variant,
    /// The program's own, which a specialised pipeline may not be dispatched with.
    pub(super) assumed_grid: Option<[u32; 3]>,
    pub(super) sizes: Vec<Argument>,
    /// A row has no footprint.
    pub(super) touches: Option<RecentTouches>,
}

impl Origin {
    /// `None` if it is plain that no launch of the pipeline can join a chain.
    pub(in crate::code) fn new(
        kernel: &Kernel,
        device: &'static engine::Device,
        variant: &Variant,
        interface: &Interface,
    ) -> Option<Self> {
        let footprint = interface.footprint.as_ref()?;
        let program = kernel.library().program();
        // A library has fitted its loops to the launch already, and folding their sizes made products slower.
        let is_fitted = program.is_built() && interface.has_loops;
        // Freeing those waits for the device, which whoever submits a batch must not do.
        let has_managed_variables = program.segment_bytes(Segment::Managed) != 0;
        let has_pointers = footprint.regions.iter().all(|region| region.pointer.is_some());
        if is_fitted || has_managed_variables || !has_pointers || interface.instructions > MOST_INSTRUCTIONS {
            return None;
        }
        let general = Variant { assumptions: Default::default(), ..variant.clone() };
        Some(Self {
            key: kernel.cache_key("family", &general),
            source: Source::Kernel(kernel.downgrade()),
            device,
            variant: general,
            assumed_grid: variant.assumptions.grid,
            sizes: footprint.sizes().collect(),
            touches: Some(RecentTouches::new(footprint)),
        })
    }

    /// That of a row, which has no pipeline of its own.
    pub(super) fn of_row(mover: Mover, device: &'static engine::Device, variant: Variant) -> Self {
        let key = Source::Row(mover).cache_key("family", &variant);
        let sizes = vec![row::COUNT];
        Self { key, source: Source::Row(mover), device, variant, assumed_grid: None, sizes, touches: None }
    }
}
