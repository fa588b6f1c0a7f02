//! A launch, a fill or a copy that may become a part of a chain.

use std::sync::Arc;

use cuvee_ir::analysis::Input;
use cuvee_ir::{Footprint, Implicit, LaunchValues, Touch, Variant};
use cuvee_runtime_hal::{Batch, Span};
use smallvec::SmallVec;

use super::origin::Origin;
use super::row::{Row, Spread};
use crate::engine::Pipeline;

/// The larger of two neighbours may have this many times the other's blocks.
const MOST_UNEVEN: u64 = 2;

/// What a batch keeps of a command that may join a chain.
pub enum Candidate {
    Launch(Launched),
    Row(Row),
}

/// A launch whose pipeline has an origin.
pub struct Launched {
    pub pipeline: Pipeline,
    pub grid: [u32; 3],
    pub dynamic_shared_bytes: u32,
    pub parameters: Span,
    /// The address of its module's variables.
    pub variables: u64,
    /// The address of the word that stops it, or 0.
    pub stop: u64,
}

/// A row, in the blocks of a launch.
pub struct Fitted {
    spread: Spread,
    origin: Arc<Origin>,
    stop: u64,
}

impl Fitted {
    pub fn new(row: Row, launch: &Member) -> Option<Self> {
        let spread = row.spread(launch.threads())?;
        let Origin { device, variant, .. } = launch.origin;
        let variant = Variant { bus_atomics: variant.bus_atomics, ..Variant::new([variant.threads(), 1, 1]) };
        let origin = device.chains.lock().origin_of_row(spread.mover, device, variant);
        Some(Self { spread, origin, stop: launch.stop })
    }
}

/// What tells the memory that a member touches.
enum Reach<'a> {
    Launch(&'a Footprint),
    Row(&'a Spread),
}

/// A candidate, with all that it refers to.
pub struct Member<'a> {
    pub origin: &'a Origin,
    /// As the program gave it.
    pub grid: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// The address of the word that stops it, or 0.
    pub stop: u64,
    variables: u64,
    parameters: &'a [u8],
    reach: Reach<'a>,
}

impl<'a> Member<'a> {
    pub fn of_launch(candidate: &'a Candidate, batch: &'a Batch) -> Option<Self> {
        let Candidate::Launch(launch) = candidate else { return None };
        let origin = launch.pipeline.origin()?;
        Some(Self {
            origin,
            grid: origin.assumed_grid.unwrap_or(launch.grid),
            dynamic_shared_bytes: launch.dynamic_shared_bytes,
            stop: launch.stop,
            variables: launch.variables,
            parameters: batch.bytes(launch.parameters),
            reach: Reach::Launch(launch.pipeline.interface().footprint.as_ref()?),
        })
    }

    pub fn of_row(Fitted { spread, origin, stop }: &'a Fitted) -> Self {
        Self {
            origin,
            grid: [spread.threads.div_ceil(origin.variant.threads()), 1, 1],
            dynamic_shared_bytes: 0,
            stop: *stop,
            variables: 0,
            parameters: &spread.parameters,
            reach: Reach::Row(spread),
        }
    }

    fn blocks(&self) -> u64 {
        self.grid.map(u64::from).iter().product()
    }

    pub fn threads(&self) -> u64 {
        self.blocks().saturating_mul(self.origin.variant.threads().into())
    }

    /// Whether one dispatch could run both, as far as their shapes and their contexts tell.
    pub fn resembles(&self, other: &Member) -> bool {
        let kind = |member: &Member| {
            let variant = &member.origin.variant;
            (variant.threads(), variant.bus_atomics, member.stop)
        };
        let most = self.blocks().max(other.blocks());
        let fewest = self.blocks().min(other.blocks());
        kind(self) == kind(other) && most <= i32::MAX as u64 && most <= fewest * MOST_UNEVEN
    }

    /// The pointer and the bytes of each region of its footprint.
    pub fn regions(&self) -> Option<SmallVec<[(Input, Touch); 8]>> {
        match self.reach {
            Reach::Launch(footprint) => {
                let recent = self.origin.touches.as_ref()?;
                let touches = self.with_values(|launch| recent.get(footprint, launch));
                footprint.regions.iter().zip(touches).map(|(region, touch)| Some((region.pointer?, touch))).collect()
            }
            Reach::Row(spread) => Some(spread.regions()),
        }
    }

    fn with_values<T>(&self, work: impl FnOnce(LaunchValues) -> T) -> T {
        let implicit = |implicit| (implicit == Implicit::Variables).then_some(self.variables);
        work(LaunchValues { arguments: self.parameters, grid: self.grid, implicit: &implicit })
    }

    pub fn read(&self, input: Input) -> Option<u64> {
        self.with_values(|launch| match input {
            Input::Argument { offset, ty } => launch.argument(offset, ty),
            Input::Implicit(implicit) => (launch.implicit)(implicit),
            Input::BlockId(_) => None,
        })
    }
}
