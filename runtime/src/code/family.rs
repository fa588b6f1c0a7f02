//! The pipelines of one kernel for one shape of block: the general one, and those specialised on launches.

use std::sync::{Arc, OnceLock};

use cuvee_ir::{Assumptions, Implicit, LaunchValues, Variant, isolated_regions};
use parking_lot::{Mutex, MutexGuard};

use super::pipelines::Request;
use super::tally::Tally;
use super::touches::RecentTouches;
use super::variants::{Fit, History, Sighting};
use super::{background, compile};
use crate::engine::{self, Access, Pipeline};
use crate::settings::Specialise;
use crate::{Kernel, Result, settings};

/// After this many launches only a sample is observed, to keep the rest cheap.
const OBSERVED_IN_FULL: u64 = 256;
/// Prime, so that the sample does not keep time with a program's own loops.
const SAMPLE_INTERVAL: u64 = 17;
/// Variants that `CUVEE_SPECIALISE=always` builds for one shape.
const MAX_FORCED: usize = 16;

struct Specialised {
    fit: Fit,
    assumptions: Assumptions,
    /// Empty while it is loaded or compiled, and for good if that fails.
    pipeline: Arc<OnceLock<Pipeline>>,
}

#[derive(Default)]
struct State {
    /// Exact variants come first.
    variants: Vec<Specialised>,
    history: History,
    launches: u64,
}

impl State {
    /// The closest fit that admits a launch and has been built.
    fn best_ready(&self, launch: LaunchValues, isolated: u32) -> Option<Pipeline> {
        let mut admitting = self.variants.iter().filter(|variant| variant.assumptions.admit(launch, isolated));
        admitting.find_map(|variant| variant.pipeline.get().cloned())
    }
}

/// A variant that has its place in a family, and no pipeline yet.
struct Wanted {
    variant: Variant,
    slot: Arc<OnceLock<Pipeline>>,
    tally: Tally,
}

impl Wanted {
    /// Leaves only compiling to the background: a program may queue all its launches before a thread there could load
    /// the variant from the cache.
    #[cold]
    fn obtain(self, kernel: &Kernel, device: &'static engine::Device) {
        if settings().specialise == Specialise::Always {
            self.deliver(compile::pipeline(kernel, device, &self.variant));
        } else if let Some(loaded) = compile::load(kernel, device, &self.variant) {
            self.deliver(loaded);
        } else {
            let kernel = kernel.clone();
            background::run(move || self.deliver(compile::pipeline(&kernel, device, &self.variant)));
        }
    }

    fn deliver(&self, built: Result<Pipeline>) {
        match built {
            Ok(pipeline) => {
                _ = self.slot.set(pipeline);
                self.tally.add_one();
            }
            Err(error) if settings().specialise == Specialise::Always => log::error!("no specialised variant: {error}"),
            Err(error) => log::info!("no specialised variant: {error}"),
        }
    }
}

pub(super) struct Family {
    shape: Variant,
    general: Pipeline,
    /// If it has a footprint.
    touches: Option<RecentTouches>,
    state: Mutex<State>,
    tally: Tally,
}

impl Family {
    pub fn new(request: &Request, shape: Variant) -> Result<Self> {
        let general = compile::awaited(request.kernel, request.device, &shape)?;
        // A library has fitted its kernel to the launch already, and folding its sizes made products slower.
        let is_fitted = request.kernel.library().program().is_built();
        let history = if is_fitted { History::closed() } else { History::new(general.interface().instructions) };
        let state = Mutex::new(State { history, ..State::default() });
        let touches = general.interface().footprint.as_ref().map(RecentTouches::new);
        Ok(Self { general, touches, shape, state, tally: Tally::default() })
    }

    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    pub fn can_fail(&self) -> bool {
        self.general.interface().can_fail
    }

    /// The best pipeline that is ready, and the memory that the launch may touch.
    #[inline]
    pub fn choose(&self, request: &Request) -> (Pipeline, Access) {
        let implicit = |implicit| match implicit {
            Implicit::Variables => Some(request.addresses.variables),
            Implicit::ManagedVariables => Some(request.addresses.managed_variables),
            _ => None,
        };
        let launch =
            LaunchValues { arguments: request.parameters, grid: request.configuration.grid, implicit: &implicit };
        let mut access = Access::EVERYTHING;
        let mut isolated = 0;
        if let (Some(footprint), Some(recent)) = (&self.general.interface().footprint, &self.touches) {
            let touches = recent.get(footprint, launch);
            isolated = if request.device.has_aliases() { 0 } else { isolated_regions(&touches) };
            access = Access::none();
            for touch in touches {
                if touch.written { access.write(touch.bytes) } else { access.read(touch.bytes) }
            }
        }
        let specialised = self.specialised(request, launch, isolated).filter(|pipeline| request.has_room_in(pipeline));
        (specialised.unwrap_or_else(|| self.general.clone()), access)
    }

    fn specialised(&self, request: &Request, launch: LaunchValues, isolated: u32) -> Option<Pipeline> {
        let mut state = self.state.lock();
        let best = state.variants.iter().find(|variant| variant.assumptions.admit(launch, isolated));
        if best.is_none_or(|variant| variant.fit != Fit::Exact) {
            let admitted = best.is_some();
            let assumptions = || Assumptions::of_launch(&self.general.interface().useful_arguments, launch, isolated);
            if let Some(wanted) = self.consider(&mut state, request, admitted, assumptions) {
                // The disk and the driver take milliseconds, in which other threads go on with what is ready.
                MutexGuard::unlocked(&mut state, || wanted.obtain(request.kernel, request.device));
            }
        }
        state.best_ready(launch, isolated)
    }

    /// Makes a place for a new variant, if a launch that has no exact one calls for it.
    fn consider(
        &self,
        state: &mut State,
        request: &Request,
        admitted: bool,
        assumptions: impl FnOnce() -> Assumptions,
    ) -> Option<Wanted> {
        state.launches += 1;
        let is_sampled =
            request.recorded || state.launches <= OBSERVED_IN_FULL || state.launches.is_multiple_of(SAMPLE_INTERVAL);
        let chosen = match settings().specialise {
            Specialise::Always if state.variants.len() < MAX_FORCED => Some((Fit::Exact, assumptions())),
            Specialise::Background if is_sampled && state.history.wants_more(admitted) => {
                let sizes = request.configuration.grid.into_iter().chain(self.shape.block);
                let threads = sizes.fold(1, |threads: u64, size| threads.saturating_mul(size.into()));
                state.history.observe(Sighting {
                    assumptions: assumptions(),
                    threads,
                    recorded: request.recorded,
                    admitted,
                })
            }
            _ => None,
        };
        let (fit, assumptions) = chosen?;
        let slot = Arc::<OnceLock<Pipeline>>::default();
        let variant = Variant { assumptions: assumptions.clone(), ..self.shape.clone() };
        let position = state.variants.partition_point(|variant| variant.fit <= fit);
        state.variants.insert(position, Specialised { fit, assumptions, pipeline: slot.clone() });
        Some(Wanted { variant, slot, tally: self.tally.clone() })
    }
}
