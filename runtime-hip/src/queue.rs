//! Queues, each a stream with an event at the end of every batch.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use cuvee_runtime_hal::{self as hal, Batch, Command, Error, Result, Ticket};
use parking_lot::Mutex;

use crate::device::Gpu;
use crate::pipeline::Pipeline;
use crate::{hip, written};

const LONGEST_NAP: Duration = Duration::from_millis(1);

/// A recording, which each replay enqueues again.
pub struct Commands(pub Batch);

impl hal::Recording for Commands {}

/// All of a device's streams, since each may wait for the others.
pub struct Streams {
    gpu: Gpu,
    streams: Vec<Stream>,
    /// An event for each slot.
    timestamps: Mutex<Vec<u64>>,
}

struct Stream {
    raw: u64,
    /// Held while a batch is enqueued. It is room for a kernel's argument.
    submitting: Mutex<Vec<u8>>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    finished: Ticket,
    /// The event of each later ticket.
    running: VecDeque<u64>,
    idle: Vec<u64>,
}

fn own<T: Any>(object: &dyn Any) -> Result<&T> {
    object.downcast_ref().ok_or_else(|| Error::Driver("HIP was given another back end's object".into()))
}

impl Streams {
    pub fn new(gpu: Gpu, count: usize) -> Result<Self> {
        let hip = gpu.current()?;
        let mut all = Self { gpu, streams: Vec::new(), timestamps: Mutex::default() };
        for _ in 0..count {
            // SAFETY: the call only writes the handle.
            let raw = written(|raw| unsafe { call!(hip, hipStreamCreateWithFlags(raw, hip::STREAM_NON_BLOCKING)) })?;
            all.streams.push(Stream { raw, submitting: Mutex::default(), progress: Mutex::default() });
        }
        Ok(all)
    }

    pub fn queue(self: &Arc<Self>, index: usize, copies_only: bool) -> Box<dyn hal::Queue> {
        Box::new(Queue { all: self.clone(), index, copies_only })
    }

    fn new_event(&self, flags: u32) -> Result<u64> {
        let hip = self.gpu.current()?;
        // SAFETY: the call only writes the handle.
        written(|event| unsafe { call!(hip, hipEventCreateWithFlags(event, flags)) })
    }

    fn timestamp(&self, slot: u32) -> Result<u64> {
        let mut events = self.timestamps.lock();
        while events.len() <= slot as usize {
            events.push(self.new_event(0)?);
        }
        Ok(events[slot as usize])
    }

    pub fn elapsed_nanoseconds(&self, start_slot: u32, end_slot: u32) -> Result<f64> {
        let hip = self.gpu.current()?;
        let start = self.timestamp(start_slot)?;
        let end = self.timestamp(end_slot)?;
        // SAFETY: both events are live.
        let milliseconds = written(|time| unsafe { call!(hip, hipEventElapsedTime(time, start, end)) })?;
        Ok(f64::from(milliseconds) * 1e6)
    }

    /// # Safety
    /// The device is current, and the batch keeps the contract of `Queue::submit`.
    unsafe fn enqueue(&self, stream: u64, batch: &Batch, block: &mut Vec<u8>) -> Result<()> {
        let hip = self.gpu.hip;
        for command in &batch.commands {
            // SAFETY: the caller's promises.
            unsafe {
                match command {
                    // A stream runs one command after another.
                    Command::Barrier => {}
                    Command::Dispatch { pipeline, groups, arguments } => {
                        own::<Pipeline>(&**pipeline)?.launch(stream, *groups, batch.bytes(*arguments), block)?;
                    }
                    &Command::Copy { to, from, bytes } => {
                        call!(hip, hipMemcpyAsync(to, from, bytes as usize, hip::COPY_DEFAULT, stream))?;
                    }
                    &Command::Fill { to, bytes, word } => {
                        call!(hip, hipMemsetD32Async(to, word, bytes as usize / 4, stream))?;
                    }
                    Command::Refresh(_) | Command::Build(_) => unreachable!("this back end makes no images or twins"),
                    &Command::Timestamp { slot } => call!(hip, hipEventRecord(self.timestamp(slot)?, stream))?,
                    Command::Replay(recording) => self.enqueue(stream, &own::<Commands>(&**recording)?.0, block)?,
                }
            }
        }
        Ok(())
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        let Ok(hip) = self.gpu.current() else { return };
        let mut events = std::mem::take(self.timestamps.get_mut());
        // SAFETY: every queue held this, and the events go only once all streams are done.
        unsafe {
            for Stream { raw, progress, .. } in self.streams.drain(..) {
                _ = ((hip.hipStreamSynchronize)(raw), (hip.hipStreamDestroy)(raw));
                let Progress { running, idle, .. } = progress.into_inner();
                events.extend(running.into_iter().chain(idle));
            }
            events.into_iter().for_each(|event| _ = (hip.hipEventDestroy)(event));
        }
    }
}

struct Queue {
    all: Arc<Streams>,
    index: usize,
    copies_only: bool,
}

impl hal::Queue for Queue {
    fn copies_only(&self) -> bool {
        self.copies_only
    }

    fn is_spare(&self) -> bool {
        self.copies_only && self.index + 1 == self.all.streams.len()
    }

    unsafe fn submit(&self, batch: &Batch) -> Result<Ticket> {
        let hip = self.all.gpu.current()?;
        let stream = &self.all.streams[self.index];
        let mut block = stream.submitting.lock();
        for &(queue, ticket) in &batch.after {
            let other = self.all.streams[queue].progress.lock();
            let position = ticket.checked_sub(other.finished + 1);
            if let Some(&event) = position.and_then(|position| other.running.get(position as usize)) {
                // SAFETY: the event is live. The wait is for its present recording, even once it is recorded again.
                unsafe { call!(hip, hipStreamWaitEvent(stream.raw, event, 0)) }?;
            }
        }
        let idle = stream.progress.lock().idle.pop();
        let end = idle.map_or_else(|| self.all.new_event(hip::EVENT_DISABLE_TIMING), Ok)?;
        // SAFETY: the caller's promise. Recording an event also makes the batch's writes visible to the host.
        unsafe {
            self.all.enqueue(stream.raw, batch, &mut block)?;
            call!(hip, hipEventRecord(end, stream.raw))?;
        }
        let mut progress = stream.progress.lock();
        progress.running.push_back(end);
        Ok(progress.finished + progress.running.len() as Ticket)
    }

    fn finished(&self) -> Result<Ticket> {
        let hip = self.all.gpu.hip;
        let mut progress = self.all.streams[self.index].progress.lock();
        while let Some(&end) = progress.running.front() {
            // SAFETY: the event is live.
            match unsafe { (hip.hipEventQuery)(end) } {
                hip::NOT_READY => break,
                status => hip.check(status, "hipEventQuery")?,
            }
            progress.running.pop_front();
            progress.idle.push(end);
            progress.finished += 1;
        }
        Ok(progress.finished)
    }

    /// `hipEventSynchronize` has no timeout, and blocks every other use of its event.
    fn wait(&self, ticket: Ticket, timeout: Duration) -> Result<bool> {
        let start = Instant::now();
        while self.finished()? < ticket {
            let waited = start.elapsed();
            if waited >= timeout {
                return Ok(false);
            }
            thread::sleep((waited / 16).min(LONGEST_NAP));
        }
        Ok(true)
    }
}
