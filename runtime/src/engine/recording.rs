//! Work that is encoded once and replayed many times, for graphs.

use std::ptr;
use std::sync::Arc;

use cuvee_runtime_hal::{self as hal, Command};
use parking_lot::Mutex;

use super::access::Hazards;
use super::cursor::Cursor;
use super::exit::Guarded;
use super::heap::Lease;
use super::launch::{OwnedLaunch, dispatch};
use super::mark::Mark;
use super::sequence::{Order, Sequence, Sink};
use super::transfer::{allocation_of, append_copy, append_fill};
use super::{Access, Device, Fill, Launch, MemoryKind, Stream, Transfer, watchdog};
use crate::{Code, Result};

enum Step {
    Launch(Box<OwnedLaunch>),
    Copy(Transfer),
    Fill(Fill),
}

impl Step {
    fn append(&self, sink: &mut impl Sink) -> Result<()> {
        match self {
            Step::Launch(launch) => dispatch(sink, &launch.get()),
            Step::Copy(transfer) => append_copy(sink, transfer, None),
            Step::Fill(fill) => append_fill(sink, fill),
        }
    }
}

/// Collects work in the order in which it is to run.
pub struct Recorder {
    device: &'static Device,
    steps: Vec<Step>,
}

impl Recorder {
    pub fn new(device: &'static Device) -> Self {
        Self { device, steps: Vec::new() }
    }

    pub fn launch(&mut self, launch: &Launch) -> Result<()> {
        self.steps.push(Step::Launch(Box::new(OwnedLaunch::new(launch))));
        Ok(())
    }

    /// Whether [`Self::copy`] takes it: both sides were allocated from this device.
    pub fn accepts(&self, transfer: &Transfer) -> bool {
        self.checked(transfer).is_ok()
    }

    fn checked(&self, transfer: &Transfer) -> Result<Option<Transfer>> {
        let Some(transfer) = transfer.simplified()? else { return Ok(None) };
        for place in [transfer.to, transfer.from] {
            let found = allocation_of(place, transfer.extent)?.ok_or(Code::InvalidValue)?;
            Code::InvalidValue.unless(ptr::eq(found.device, self.device) && found.kind != MemoryKind::Registered)?;
        }
        Ok(Some(transfer))
    }

    pub fn copy(&mut self, transfer: &Transfer) -> Result<()> {
        self.steps.extend(self.checked(transfer)?.map(Step::Copy));
        Ok(())
    }

    pub fn fill(&mut self, fill: &Fill) -> Result<()> {
        let Some((fill, owner)) = fill.resolved()? else { return Ok(()) };
        Code::InvalidValue.unless(ptr::eq(owner, self.device))?;
        self.steps.push(Step::Fill(fill));
        Ok(())
    }

    pub fn finish(self) -> Result<Recording> {
        let Self { device, steps } = self;
        // Under a watchdog, where a batch ends is decided anew at each replay.
        let encoded = (device.watchdog.is_none() && !steps.is_empty()).then(|| encode(device, &steps)).transpose()?;
        Ok(Recording(Arc::new(Recorded { device, steps, encoded, last_replay: Mutex::default() })))
    }
}

struct Draft {
    device: &'static Device,
    sequence: Sequence,
    hazards: Hazards,
    scratch: Option<Arc<Lease>>,
}

impl Sink for Draft {
    fn device(&self) -> &'static Device {
        self.device
    }

    fn scratch(&mut self) -> &mut Option<Arc<Lease>> {
        &mut self.scratch
    }

    fn append(&mut self, access: &Access, order: Order, write: impl FnOnce(&mut Sequence)) {
        self.sequence.admit(&mut self.hazards, self.device.effective(access), order);
        write(&mut self.sequence);
    }
}

struct Encoded {
    raw: Guarded<Arc<dyn hal::Recording>>,
    /// Holds the pipelines and memory that `raw` uses.
    _sequence: Sequence,
}

fn encode(device: &'static Device, steps: &[Step]) -> Result<Arc<Encoded>> {
    let mut draft = Draft { device, sequence: Sequence::default(), hazards: Hazards::new(), scratch: None };
    steps.iter().try_for_each(|step| step.append(&mut draft))?;
    // SAFETY: each replay's caller vouches for the program's memory, and the sequence holds the rest.
    let raw = Guarded::make(|| unsafe { device.hal.record(&draft.sequence.batch) })?;
    Ok(Arc::new(Encoded { raw, _sequence: draft.sequence }))
}

#[derive(Clone)]
pub struct Recording(Arc<Recorded>);

struct Recorded {
    device: &'static Device,
    steps: Vec<Step>,
    encoded: Option<Arc<Encoded>>,
    last_replay: Mutex<Option<Mark>>,
}

impl Recorded {
    fn must_slice(&self) -> bool {
        let must_slice = |step: &Step| matches!(step, Step::Launch(it) if watchdog::must_slice(self.device, &it.get()));
        self.encoded.is_none() && self.steps.iter().any(must_slice)
    }

    fn replay(&self, cursor: &mut Cursor, may_block: bool) -> Result<()> {
        let Some(encoded) = &self.encoded else {
            return self.steps.iter().try_for_each(|step| match step {
                Step::Launch(launch) if may_block => watchdog::dispatch_safely(cursor, &launch.get()),
                _ => step.append(cursor),
            });
        };
        cursor.append(&Access::EVERYTHING, Order::After, |sequence| {
            sequence.push(Command::Replay(encoded.raw.clone()));
            sequence.hold(encoded);
        });
        Ok(())
    }
}

impl Stream {
    /// Runs the recording after its previous replay, in whichever stream that was.
    ///
    /// # Safety
    /// As for each recorded launch, and the memory of the recorded copies and fills is still allocated.
    pub unsafe fn replay(&self, recording: &Recording) -> Result<()> {
        Code::InvalidValue.unless(ptr::eq(recording.0.device, self.device()))?;
        let (recorded, mut last_replay) = (recording.0.clone(), recording.0.last_replay.lock());
        *last_replay = Some(self.enqueue(|tail| {
            last_replay.clone().map(|mark| tail.follow(mark)).transpose()?;
            match recorded.must_slice() {
                true => tail.hold(Box::new(move |cursor| recorded.replay(cursor, true)))?,
                false => tail.run(move |cursor| recorded.replay(cursor, false))?,
            }
            Ok(tail.mark())
        })?);
        Ok(())
    }
}
