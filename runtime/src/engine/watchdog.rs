//! Keeps submissions short on systems that reset the device when one runs for long.
//!
//! Each pipeline's time for a block is measured on a few blocks first. A launch that would exceed the budget runs in
//! slices, each measured again. Other launches share a batch until their estimates add up to the budget, and a batch
//! that takes far longer than that has its pipelines measured anew.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use cuvee_runtime_hal::{Batch, Command};

use super::cursor::Cursor;
use super::event::Slot;
use super::launch::{Dispatcher, dispatch};
use super::sequence::Sink;
use super::{Device, Launch, Pipeline};
use crate::Result;

/// For one submission. amdgpu allows 2 s.
pub const BUDGET: Duration = Duration::from_millis(50);
/// The first slice of an unknown pipeline. A grid this small is never split, as its blocks may wait for each other.
const TRIAL_BLOCKS: u64 = 256;
/// Early blocks may be cheaper than later ones, so slices grow by steps.
const GROWTH: u64 = 16;

/// Picoseconds for each block, or 0 if unknown.
#[derive(Default)]
pub struct Pace(AtomicU64);

impl Pace {
    fn estimate(&self, blocks: u64) -> Option<Duration> {
        let each = self.0.load(Ordering::Relaxed);
        (each != 0).then(|| Duration::from_nanos(each.saturating_mul(blocks) / 1000))
    }

    fn learn(&self, blocks: u64, time: Duration) {
        self.0.store((time.as_nanos() as u64 * 1000 / blocks).max(1), Ordering::Relaxed);
    }
}

pub fn must_slice(device: &Device, launch: &Launch) -> bool {
    device
        .watchdog
        .is_some_and(|budget| launch.pipeline.pace().estimate(launch.blocks()).is_none_or(|time| time > budget))
}

/// Appends a launch, in slices if need be. That waits for the device.
pub fn dispatch_safely(cursor: &mut Cursor, launch: &Launch) -> Result<()> {
    let device = cursor.device();
    let Some(budget) = device.watchdog.filter(|_| must_slice(device, launch)) else { return dispatch(cursor, launch) };
    let (pace, fewest) = (launch.pipeline.pace(), u64::from(device.description().compute_units));
    let affordable = || pace.estimate(1000).map(|time| (budget.as_nanos() * 1000 / time.as_nanos().max(1)) as u64);
    let mut blocks = match affordable() {
        _ if launch.cooperative || launch.blocks() <= TRIAL_BLOCKS => u64::MAX,
        known => known.unwrap_or(TRIAL_BLOCKS),
    };
    let mut dispatcher = Dispatcher::new(cursor, launch)?;
    cursor.synchronize()?;
    loop {
        let (start, done) = (Instant::now(), dispatcher.next(cursor, blocks.max(fewest), false)?);
        if done == 0 {
            return Ok(());
        }
        cursor.synchronize()?;
        // A small remainder shows the cost of a submission, not of a block.
        if done >= blocks.min(launch.blocks()) / 2 || pace.estimate(done).is_none_or(|time| time > start.elapsed()) {
            pace.learn(done, start.elapsed());
        }
        blocks = affordable().unwrap_or(TRIAL_BLOCKS).min(blocks.saturating_mul(GROWTH));
    }
}

/// The launches of one batch.
#[derive(Default)]
pub struct Load {
    estimate: Duration,
    /// With the blocks of each.
    pipelines: Vec<(Pipeline, u64)>,
    timer: Option<(&'static Device, [Slot; 2])>,
}

impl Load {
    pub fn estimate(&self) -> Duration {
        self.estimate
    }

    pub fn add(&mut self, batch: &mut Batch, device: &'static Device, pipeline: &Pipeline, blocks: u64) {
        self.timer.get_or_insert_with(|| {
            let slots = [Slot::new(device), Slot::new(device)];
            batch.commands.push(Command::Timestamp { slot: slots[0].index });
            (device, slots)
        });
        self.estimate += pipeline.pace().estimate(blocks).unwrap_or_default();
        match self.pipelines.iter_mut().find(|(other, _)| std::ptr::eq(other.pace(), pipeline.pace())) {
            Some((_, total)) => *total += blocks,
            None => self.pipelines.push((pipeline.clone(), blocks)),
        }
    }

    pub fn add_time(&mut self, time: Duration) {
        self.estimate += time;
    }

    /// Ends the timing of a batch that is about to be submitted.
    pub fn seal(&self, batch: &mut Batch) {
        batch.commands.extend(self.timer.iter().map(|(_, [_, end])| Command::Timestamp { slot: end.index }));
    }

    /// Compares the estimate with the time that the finished batch took, and starts afresh.
    pub fn review(&mut self) {
        if let Some((device, [start, end])) = self.timer.take()
            && let (Some(budget), Ok(time)) = (device.watchdog, start.nanoseconds_until(&end))
        {
            let time = Duration::from_nanos(time as u64);
            for (pipeline, blocks) in &self.pipelines {
                if time > 3 * budget {
                    pipeline.pace().0.store(0, Ordering::Relaxed);
                } else if self.estimate >= budget && pipeline.pace().estimate(*blocks) > Some(2 * time) {
                    // An estimate from a small grid is mostly latency, and has cut this batch short.
                    pipeline.pace().learn(*blocks, time);
                }
            }
        }
        self.pipelines.clear();
        self.estimate = Duration::ZERO;
    }
}
