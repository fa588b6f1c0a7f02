//! The commands that a queue runs.

use std::sync::Arc;

use crate::{Build, Pipeline, Recording, Refresh, Semaphore, Ticket};

/// A part of a batch's own bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
}

/// No size or count is zero.
#[derive(Clone)]
pub enum Command {
    /// `arguments` is the inline argument of the pipeline's `Interface`.
    Dispatch {
        /// Made by the same device.
        pipeline: Arc<dyn Pipeline>,
        /// Workgroups on each axis, within [`Limits::max_groups`](crate::Limits::max_groups).
        groups: [u32; 3],
        /// Where the batch keeps their bytes.
        arguments: Span,
    },
    /// Any alignment. No byte is both read and written.
    Copy {
        /// The first byte that is written.
        to: u64,
        /// The first byte that is read.
        from: u64,
        /// The length.
        bytes: u64,
    },
    /// `to` and `bytes` are multiples of 4.
    Fill {
        /// The first byte that is written.
        to: u64,
        /// The length.
        bytes: u64,
        /// What every four bytes become.
        word: u32,
    },
    /// Only for a queue that can run kernels, and never part of a recording.
    Refresh(Box<Refresh>),
    /// The same holds for this.
    Build(Box<Build>),
    /// Later commands start after all earlier ones of the queue have finished, and see their writes.
    Barrier,
    /// Notes the time at which all earlier commands of the queue have finished. Slots are small, dense numbers.
    Timestamp {
        /// Where the queue keeps the time.
        slot: u32,
    },
    /// Runs the recorded commands as if they stood here.
    Replay(Arc<dyn Recording>),
}

/// The work of one submission to a queue.
#[derive(Clone, Default)]
pub struct Batch {
    /// Tickets of the device's other queues, by index, that finish before this batch starts. All are submitted.
    pub after: Vec<(usize, Ticket)>,
    /// Semaphores that have these values before this batch starts. Their signals are submitted.
    pub waits: Vec<(Arc<dyn Semaphore>, u64)>,
    /// Semaphores that get these values once this batch and all earlier ones have finished.
    pub signals: Vec<(Arc<dyn Semaphore>, u64)>,
    /// In the order in which they start.
    pub commands: Vec<Command>,
    bytes: Vec<u8>,
}

impl Batch {
    /// Keeps a copy of `bytes` for a command of this batch.
    pub fn store(&mut self, bytes: &[u8]) -> Span {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(bytes);
        Span { start, end: self.bytes.len() as u32 }
    }

    /// The arguments of one of this batch's dispatches.
    pub fn bytes(&self, span: Span) -> &[u8] {
        &self.bytes[span.start as usize..span.end as usize]
    }

    /// Empties the batch and keeps its storage.
    pub fn clear(&mut self) {
        self.after.clear();
        self.waits.clear();
        self.signals.clear();
        self.commands.clear();
        self.bytes.clear();
    }
}
