//! A queue, which is an immediate command list that runs in order.

use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cuvee_runtime_hal::{self as hal, Batch, Command, Result, Ticket};
use level_zero_sys as ze;
use parking_lot::Mutex;

use crate::device::Context;
use crate::events::Timeline;
use crate::memory::Timestamps;
use crate::pipeline::Pipeline;
use crate::{ours, output};

pub const NO_EVENT: ze::Event = ze::Event(0);

/// An immediate list takes no other lists, so a replay appends the commands again.
pub struct Recording(pub Batch);

impl hal::Recording for Recording {}

pub struct Queue {
    context: Arc<Context>,
    list: Mutex<ze::CommandList>,
    index: usize,
    /// Those of all the device's queues.
    timelines: Arc<[Timeline]>,
    timestamps: Arc<Timestamps>,
}

impl Queue {
    pub fn new(
        context: &Arc<Context>,
        index: usize,
        timelines: &Arc<[Timeline]>,
        timestamps: &Arc<Timestamps>,
    ) -> Result<Self> {
        let Context { adapter, raw } = &**context;
        let (ordinal, in_group, _) = adapter.queues[index];
        let (flags, mode) = (ze::QUEUE_IN_ORDER, ze::QUEUE_MODE_ASYNCHRONOUS);
        let description = ze::QueueDesc { ordinal, index: in_group, flags, mode, ..Default::default() };
        // SAFETY: the device has this queue.
        let list = output(|list| unsafe {
            call!(adapter.api, zeCommandListCreateImmediate(*raw, adapter.device, &description, list))
        })?;
        let (timelines, timestamps) = (timelines.clone(), timestamps.clone());
        Ok(Self { context: context.clone(), list: Mutex::new(list), index, timelines, timestamps })
    }

    fn timeline(&self) -> &Timeline {
        &self.timelines[self.index]
    }

    /// # Safety
    /// The list is locked, and the batch keeps the contract of `Queue::submit`.
    unsafe fn append(&self, list: ze::CommandList, batch: &Batch) -> Result<()> {
        let (api, none) = (self.context.api(), ptr::null());
        // SAFETY: the caller's promises. The driver copies a fill's pattern.
        batch.commands.iter().try_for_each(|command| unsafe {
            match *command {
                Command::Dispatch { ref pipeline, groups, arguments } => {
                    ours::<Pipeline>(&**pipeline)?.launch(list, groups, batch.bytes(arguments))
                }
                Command::Copy { to, from, bytes } => {
                    call!(api, zeCommandListAppendMemoryCopy(list, to, from, bytes as usize, NO_EVENT, 0, none))
                }
                Command::Fill { to, bytes, word } => {
                    let (word, bytes) = (word.to_le_bytes(), bytes as usize);
                    call!(api, zeCommandListAppendMemoryFill(list, to, word.as_ptr(), 4, bytes, NO_EVENT, 0, none))
                }
                // The list is in order.
                Command::Barrier => Ok(()),
                Command::Timestamp { slot } => {
                    let pointer = self.timestamps.pointer(slot)?;
                    call!(api, zeCommandListAppendWriteGlobalTimestamp(list, pointer, NO_EVENT, 0, none))
                }
                // A recording holds no replays.
                Command::Replay(ref recording) => self.append(list, &ours::<Recording>(&**recording)?.0),
            }
        })
    }
}

impl hal::Queue for Queue {
    fn copies_only(&self) -> bool {
        self.context.adapter.queues[self.index].2
    }

    unsafe fn submit(&self, batch: &Batch) -> Result<Ticket> {
        let (api, list, end) = (self.context.api(), self.list.lock(), self.timeline().new_event()?);
        let awaited: Vec<_> = batch.after.iter().filter_map(|&(queue, at)| self.timelines[queue].event(at)).collect();
        // SAFETY: the caller's promise; the list is locked, and the timeline holds the events until the batch ends.
        unsafe {
            for event in &awaited {
                call!(api, zeCommandListAppendWaitOnEvents(*list, 1, &event.raw))?;
            }
            self.append(*list, batch)?;
            call!(api, zeCommandListAppendBarrier(*list, end.raw, 0, ptr::null()))?;
        }
        Ok(self.timeline().push(end, awaited))
    }

    fn finished(&self) -> Result<Ticket> {
        self.timeline().finished()
    }

    fn wait(&self, ticket: Ticket, timeout: Duration) -> Result<bool> {
        self.timeline().wait(ticket, timeout)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.timeline().drain();
        // SAFETY: the list's commands have finished.
        _ = unsafe { (self.context.api().zeCommandListDestroy)(*self.list.get_mut()) };
    }
}
