//! Keeps submissions short on systems that reset the device when one runs for long.
//!
//! Each pipeline's time for a block is measured on a few blocks first. A launch that would exceed the budget runs in
//! slices, each measured again. Other launches share a batch until their estimates add up to the budget, and a batch
//! that takes far longer than that has its pipelines measured anew.
//!
//! Where only single dispatches have to be short, the same is done for the few launches that could be long and can be
//! split. All others are spared the cost.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use cuvee_ir::{Features, Interface};
use cuvee_runtime_hal::{Batch, Command};

use super::launch::{Dispatcher, dispatch};
use crate::Result;
use crate::engine::queues::Sink;
use crate::engine::streams::{Cursor, Slot};
use crate::engine::{Device, Launch, Pipeline};

/// For one submission. amdgpu allows 2 s.
pub const BUDGET: Duration = Duration::from_millis(50);
/// The first slice of an unknown pipeline has this many blocks for each compute unit.
const TRIAL_WAVES: u64 = 2;
/// If the time is mostly latency, slices smaller than this would only seem slower still, and shrink without end.
const FEWEST_BLOCKS: u64 = 256;
/// They are smaller only if they would otherwise come this near to a reset.
pub const DANGER: Duration = Duration::from_millis(400);
/// Early blocks may be cheaper than later ones, so slices grow by steps.
const GROWTH: u64 = 16;
/// The instructions of all threads of a launch that usually takes a millisecond, and cannot take seconds.
const SHORT_WORK: u64 = 1 << 34;

/// Picoseconds for each block, or 0 if unknown.
#[derive(Default)]
pub struct Pace(AtomicU64);

impl Pace {
    pub fn estimate(&self, blocks: u64) -> Option<Duration> {
        let each = self.0.load(Ordering::Relaxed);
        (each != 0).then(|| Duration::from_nanos(each.saturating_mul(blocks) / 1000))
    }

    pub fn learn(&self, blocks: u64, time: Duration) {
        self.0.store((time.as_nanos() as u64 * 1000 / blocks).max(1), Ordering::Relaxed);
    }
}

impl Device {
    /// How long a slice may take, if launches are ever split.
    pub(super) fn slice_budget(&self) -> Option<Duration> {
        self.watchdog.or(self.description().limits.longest_dispatch)
    }
}

/// The budget of a launch whose time has to be known.
#[inline]
pub fn budget_of(device: &Device, launch: &Launch) -> Option<Duration> {
    let &Interface { work, workgroup_size, .. } = launch.pipeline.interface();
    let may_be_long = || launch.blocks().saturating_mul(workgroup_size.into()).saturating_mul(work) > SHORT_WORK;
    let can_be_split = || launch.blocks() > blocks_together(device, launch).max(trial_blocks(device));
    device.slice_budget().filter(|_| device.watchdog.is_some() || may_be_long() && can_be_split())
}

pub fn must_slice(device: &Device, launch: &Launch) -> bool {
    budget_of(device, launch)
        .is_some_and(|budget| launch.pipeline.pace().estimate(launch.blocks()).is_none_or(|time| time > budget))
}

fn trial_blocks(device: &Device) -> u64 {
    TRIAL_WAVES * u64::from(device.description().compute_units)
}

/// All the blocks that fit on the device stay together, if they wait for each other.
fn blocks_together(device: &Device, launch: &Launch) -> u64 {
    if launch.cooperative {
        return u64::MAX;
    }
    let interface = launch.pipeline.interface();
    // Where workgroups start in order, a kernel that waits has no counter to be known by. Nor has one that waits without
    // knowing its block, but that has no footprint.
    let may_wait = launch.pipeline.has_counter()
        || device.capabilities().has(Features::ORDERED_WORKGROUPS)
        || interface.footprint.is_none();
    if may_wait { launch.resident_blocks(device) } else { 0 }
}

/// The fewest blocks that a slice may have.
fn fewest_blocks(device: &Device, launch: &Launch) -> u64 {
    blocks_together(device, launch).max(match launch.pipeline.pace().estimate(FEWEST_BLOCKS) {
        None => trial_blocks(device),
        Some(time) if time > DANGER => device.description().compute_units.into(),
        Some(_) => FEWEST_BLOCKS,
    })
}

/// Appends a launch, in slices if need be. That waits for the device.
pub fn dispatch_safely(cursor: &mut Cursor, launch: &Launch) -> Result<()> {
    let device = cursor.device();
    device.wait_for_room(cursor.lane())?;
    let Some(budget) = device.slice_budget().filter(|_| must_slice(device, launch)) else {
        return dispatch(cursor, launch);
    };
    let pace = launch.pipeline.pace();
    let affordable =
        || pace.estimate(1000).map_or(0, |time| (budget.as_nanos() * 1000 / time.as_nanos().max(1)) as u64);
    let mut blocks = affordable();
    let mut dispatcher = Dispatcher::new(cursor, launch)?;
    cursor.synchronize()?;
    loop {
        blocks = blocks.max(fewest_blocks(device, launch));
        let start = Instant::now();
        let done = dispatcher.next(cursor, blocks, false)?;
        if done == 0 {
            return Ok(());
        }
        // The kernel may be waiting for the host, whose writes the flusher lets it see.
        device.notice()?;
        cursor.synchronize()?;
        // A small remainder shows the cost of a submission, not of a block.
        if done >= blocks.min(launch.blocks()) / 2 || pace.estimate(done).is_none_or(|time| time > start.elapsed()) {
            pace.learn(done, start.elapsed());
        }
        blocks = affordable().min(blocks.saturating_mul(GROWTH));
    }
}

/// The work of one batch.
#[derive(Default)]
pub struct Load {
    estimate: Duration,
    /// The part of that which is for copies and fills.
    transfers: Duration,
    device: Option<&'static Device>,
    /// With the blocks of each.
    pipelines: Vec<(Pipeline, u64)>,
    timer: Option<Timer>,
}

enum Timer {
    /// Runs until the host sees the end, which at worst has a pipeline measured again for nothing.
    Host(Instant),
    Device([Slot; 2]),
}

impl Load {
    pub fn estimate(&self) -> Duration {
        self.estimate
    }

    pub fn add(&mut self, device: &'static Device, pipeline: &Pipeline, blocks: u64) {
        self.device = Some(device);
        self.estimate += pipeline.pace().estimate(blocks).unwrap_or_default();
        match self.pipelines.iter_mut().find(|(other, _)| std::ptr::eq(other.pace(), pipeline.pace())) {
            Some((_, total)) => *total += blocks,
            None => self.pipelines.push((pipeline.clone(), blocks)),
        }
    }

    pub fn add_time(&mut self, time: Duration) {
        self.estimate += time;
        self.transfers += time;
    }

    /// Adds the work of a recording.
    pub fn add_all(&mut self, device: &'static Device, recorded: &Load) {
        recorded.pipelines.iter().for_each(|(pipeline, blocks)| self.add(device, pipeline, *blocks));
        self.add_time(recorded.transfers);
    }

    /// The time that the same work would take by today's paces, if they are all known.
    pub fn foresee(&self) -> Option<Duration> {
        let launches = self.pipelines.iter().map(|(pipeline, blocks)| pipeline.pace().estimate(*blocks));
        Some(launches.sum::<Option<Duration>>()? + self.transfers)
    }

    /// Times a batch that is about to be submitted. Timestamps cost microseconds, so they are kept for a batch that
    /// stands behind so many others that the host's clock says little, and whose length matters to a watchdog.
    pub fn seal(&mut self, batch: &mut Batch, backlog: u64) {
        self.timer = self.device.map(|device| {
            if backlog < 2 || device.watchdog.is_none() {
                return Timer::Host(Instant::now());
            }
            let slots = [Slot::new(device), Slot::new(device)];
            batch.commands.insert(0, Command::Timestamp { slot: slots[0].index });
            batch.commands.push(Command::Timestamp { slot: slots[1].index });
            Timer::Device(slots)
        });
    }

    /// Compares the estimate with the time that the finished batch took, and starts afresh.
    pub fn review(&mut self) {
        let time = self.timer.take().and_then(|timer| match timer {
            Timer::Host(start) => Some(start.elapsed()),
            Timer::Device([start, end]) => {
                start.nanoseconds_until(&end).ok().map(|time| Duration::from_nanos(time as u64))
            }
        });
        if let (Some(time), Some(budget)) = (time, self.device.take().and_then(Device::slice_budget)) {
            for (pipeline, blocks) in &self.pipelines {
                if time > 4 * budget {
                    pipeline.pace().0.store(0, Ordering::Relaxed);
                } else if self.estimate >= budget && pipeline.pace().estimate(*blocks) > Some(2 * time) {
                    // An estimate from a small grid is mostly latency, and has cut this batch short.
                    pipeline.pace().learn(*blocks, time);
                }
            }
        }
        self.pipelines.clear();
        self.estimate = Duration::ZERO;
        self.transfers = Duration::ZERO;
    }
}
