//! Keeps a discrete GPU ready while the program works on the host, as a CUDA context does.
//!
//! amdgpu may suspend a GPU that is left alone for five seconds, and a dispatch now and then prevents that. On NVIDIA's
//! Vulkan driver it only puts off the fall of the clocks, which follow the load.

use std::thread;
use std::time::{Duration, Instant};

use cuvee_ir::lang::{self, Arguments};

use super::lane::Lane;
use crate::Result;
use crate::engine::process::exit;
use crate::engine::streams::Cursor;
use crate::engine::work::{dispatch, own_pipeline};
use crate::engine::{Access, Device, Launch, Pipeline};

const INTERVAL: Duration = Duration::from_millis(100);
/// After a pause this long, waking the GPU costs little beside the pause, and a laptop's should be left to sleep.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A beat has finished by then. Seeing that spares the next launch the way that it takes on a busy lane.
const BEAT: Duration = Duration::from_millis(1);

impl Device {
    /// Without a thread to spare, the device goes without.
    pub(in crate::engine) fn start_heartbeat(&'static self) {
        if self.description().limits.dozes {
            _ = thread::Builder::new().name("cuvee-heartbeat".into()).spawn(move || self.keep_beating());
        }
    }

    /// Ends when the device fails, or the process begins to exit.
    fn keep_beating(&'static self) -> Result<()> {
        let batches = || self.lanes.iter().map(Lane::submitted).sum::<u64>();
        let mut seen = batches();
        let mut last_work = Instant::now();
        let mut pipeline = None;
        loop {
            thread::sleep(INTERVAL);
            if batches() != seen {
                seen = batches();
                last_work = Instant::now();
            } else if last_work.elapsed() < LONGEST_PAUSE && exit::in_background(|| self.beat_if_idle(&mut pipeline))? {
                seen += 1;
                thread::sleep(BEAT);
                exit::in_background(|| self.poll_lanes())?;
            }
        }
    }

    /// The first call makes the `pipeline`, whose kernel does nothing.
    fn beat_if_idle(&'static self, pipeline: &mut Option<Pipeline>) -> Result<bool> {
        let empty = || lang::kernel("heartbeat", &Arguments::default(), || {});
        let pipeline = match pipeline {
            Some(made) => made,
            None => pipeline.insert(own_pipeline(self, &"heartbeat", empty)?),
        };
        self.poll_lanes()?;
        if !self.is_idle() {
            return Ok(false);
        }
        let access = Access::none();
        let launch = Launch::of_one_block(pipeline, &[], &access);
        let mut cursor = Cursor::new(self, &self.lanes[0], Default::default());
        dispatch(&mut cursor, &launch)?;
        cursor.lane().flush().map(|()| true)
    }
}
