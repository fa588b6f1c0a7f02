//! A queue, which is an immediate command list that runs in order. Longer runs of commands reach it as recorded lists.

use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cuvee_runtime_hal::{self as hal, Batch, Command, Result, Ticket};
use level_zero_sys as ze;
use parking_lot::Mutex;

use crate::device::Context;
use crate::events::{Held, Timeline};
use crate::lists::{List, Loan, NO_EVENT, Recording, Shelf};
use crate::memory::Timestamps;
use crate::pipeline::Pipeline;
use crate::{ours, output};

/// Recording a list costs about as much as submitting this many commands one by one.
const FEWEST_RECORDED_COMMANDS: usize = 4;

/// Some commands of a batch.
#[derive(Clone, Copy)]
struct Work<'a> {
    batch: &'a Batch,
    commands: &'a [Command],
    /// Where lists that hold exactly these commands are kept, if they are.
    recorded: Option<&'a Arc<Shelf>>,
}

/// How a list orders its commands.
#[derive(Clone, Copy)]
enum Order {
    Kept,
    ByBarriers,
}

/// What a queue is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    Kernels,
    Copies,
    /// See [`hal::Queue::is_spare`].
    Spare,
}

/// Where a queue is among the device's.
#[derive(Clone, Copy)]
pub struct Seat {
    /// Its group.
    pub ordinal: u32,
    /// Within that.
    pub index: u32,
    pub duty: Duty,
}

impl Seat {
    fn new_list(self, context: &Context) -> Result<ze::CommandList> {
        let Context { adapter, raw, .. } = context;
        let Self { ordinal, index, .. } = self;
        let flags = ze::QUEUE_IN_ORDER;
        let mode = ze::QUEUE_MODE_ASYNCHRONOUS;
        let description = ze::QueueDesc { ordinal, index, flags, mode, ..Default::default() };
        // SAFETY: the device has this queue.
        output(|list| unsafe {
            call!(adapter.api, zeCommandListCreateImmediate(*raw, adapter.device, &description, list))
        })
    }
}

pub struct Queue {
    context: Arc<Context>,
    seat: Seat,
    /// The spare queue gets one at its first batch, which few programs send.
    list: Mutex<Option<ze::CommandList>>,
    /// Lists to record a batch's commands in.
    blanks: Arc<Shelf>,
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
        let seat = context.adapter.queues[index];
        let list = (seat.duty != Duty::Spare).then(|| seat.new_list(context)).transpose()?;
        Ok(Self {
            context: context.clone(),
            seat,
            list: Mutex::new(list),
            blanks: Arc::default(),
            index,
            timelines: timelines.clone(),
            timestamps: timestamps.clone(),
        })
    }

    fn timeline(&self) -> &Timeline {
        &self.timelines[self.index]
    }

    fn is_worth_recording(&self, commands: &[Command]) -> bool {
        let work = commands.iter().filter(|command| !matches!(command, Command::Barrier));
        self.context.adapter.runs_recorded_lists
            && work.take(FEWEST_RECORDED_COMMANDS).count() == FEWEST_RECORDED_COMMANDS
    }

    /// Gives the queue some commands of a batch, among which is no replay. A recording's lists are on its own shelf.
    ///
    /// # Safety
    /// `queue` is this queue's list, and is locked. The batch keeps the contract of `Queue::submit`.
    unsafe fn run(&self, queue: ze::CommandList, work: Work, held: &mut Held) -> Result<()> {
        if !self.is_worth_recording(work.commands) {
            // SAFETY: the caller's promises.
            return unsafe { self.append(queue, Order::Kept, work) };
        }
        let list = match work.recorded.and_then(|shelf| shelf.take()) {
            Some(list) => list,
            None => {
                let mut list = self.blanks.take().map_or_else(|| List::new(&self.context, self.seat.ordinal), Ok)?;
                // SAFETY: the caller's promises, and no other thread has the list.
                list.record(|list| unsafe { self.append(list, Order::ByBarriers, work) })?;
                list
            }
        };
        let raw = list.raw;
        held.lists.push(Loan::new(list, work.recorded.unwrap_or(&self.blanks)));
        // SAFETY: the caller's promises. The list is closed, and nothing else runs it.
        unsafe {
            call!(
                self.context.api(),
                zeCommandListImmediateAppendCommandListsExp(queue, 1, &raw, NO_EVENT, 0, ptr::null())
            )
        }
    }

    /// # Safety
    /// No other thread uses the list, and the batch keeps the contract of `Queue::submit`.
    unsafe fn append(&self, list: ze::CommandList, order: Order, work: Work) -> Result<()> {
        let api = self.context.api();
        let none = ptr::null();
        let barrier = || match order {
            Order::Kept => Ok(()),
            // SAFETY: the caller's promise.
            Order::ByBarriers => unsafe { call!(api, zeCommandListAppendBarrier(list, NO_EVENT, 0, none)) },
        };
        // SAFETY: the caller's promises. The driver copies a fill's pattern.
        work.commands.iter().try_for_each(|command| unsafe {
            match *command {
                Command::Dispatch { ref pipeline, groups, arguments } => {
                    ours::<Pipeline>(&**pipeline)?.launch(list, groups, work.batch.bytes(arguments))
                }
                Command::Copy { to, from, bytes } => {
                    call!(api, zeCommandListAppendMemoryCopy(list, to, from, bytes as usize, NO_EVENT, 0, none))
                }
                Command::Fill { to, bytes, word } => {
                    let word = word.to_le_bytes();
                    let bytes = bytes as usize;
                    call!(api, zeCommandListAppendMemoryFill(list, to, word.as_ptr(), 4, bytes, NO_EVENT, 0, none))
                }
                Command::Refresh(_) | Command::Build(_) => unreachable!("this back end makes no images or twins"),
                Command::Barrier => barrier(),
                Command::Timestamp { slot } => {
                    barrier()?;
                    let pointer = self.timestamps.pointer(slot)?;
                    call!(api, zeCommandListAppendWriteGlobalTimestamp(list, pointer, NO_EVENT, 0, none))
                }
                Command::Replay(_) => unreachable!("a batch is cut at its replays, and a recording holds none"),
            }
        })
    }
}

impl hal::Queue for Queue {
    fn copies_only(&self) -> bool {
        self.seat.duty != Duty::Kernels
    }

    fn is_spare(&self) -> bool {
        self.seat.duty == Duty::Spare
    }

    unsafe fn submit(&self, batch: &Batch) -> Result<Ticket> {
        let api = self.context.api();
        let mut locked = self.list.lock();
        let list = match &mut *locked {
            Some(list) => list,
            none => none.insert(self.seat.new_list(&self.context)?),
        };
        let end = self.timeline().new_event()?;
        let awaited = batch.after.iter().filter_map(|&(queue, at)| self.timelines[queue].event(at)).collect();
        let mut held = Held { awaited, lists: Vec::new() };
        let is_replay = |command: &Command| matches!(command, Command::Replay(_));
        // SAFETY: the caller's promise; the list is locked, and the timeline keeps what is held until the batch ends.
        let mut append_all = || unsafe {
            for event in &held.awaited {
                call!(api, zeCommandListAppendWaitOnEvents(*list, 1, &event.raw))?;
            }
            for commands in batch.commands.chunk_by(|left, right| !is_replay(left) && !is_replay(right)) {
                let work = match commands {
                    [Command::Replay(recording)] => {
                        let Recording { batch, shelf } = ours(&**recording)?;
                        Work { batch, commands: &batch.commands, recorded: Some(shelf) }
                    }
                    _ => Work { batch, commands, recorded: None },
                };
                self.run(*list, work, &mut held)?;
            }
            call!(api, zeCommandListAppendBarrier(*list, end.raw, 0, ptr::null()))
        };
        match append_all() {
            Ok(()) => Ok(self.timeline().push(end, held)),
            Err(error) => {
                // A part of the batch may be running, and nothing will tell when it ends.
                std::mem::forget(held);
                Err(error)
            }
        }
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
        if let Some(list) = *self.list.get_mut() {
            // SAFETY: the list's commands have finished.
            _ = unsafe { (self.context.api().zeCommandListDestroy)(list) };
        }
    }
}
