//! The commands that a queue runs.

use std::sync::Arc;

use crate::{Pipeline, Recording, Ticket};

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
    Dispatch { pipeline: Arc<dyn Pipeline>, groups: [u32; 3], arguments: Span },
    /// Any alignment. No byte is both read and written.
    Copy { to: u64, from: u64, bytes: u64 },
    /// `to` and `bytes` are multiples of 4.
    Fill { to: u64, bytes: u64, word: u32 },
    /// Later commands start after all earlier ones of the queue have finished, and see their writes.
    Barrier,
    /// Notes the time at which all earlier commands of the queue have finished. Slots are small, dense numbers.
    Timestamp { slot: u32 },
    /// Runs the recorded commands as if they stood here.
    Replay(Arc<dyn Recording>),
}

#[derive(Clone, Default)]
pub struct Batch {
    /// Tickets of the device's other queues, by index, that finish before this batch starts. All are submitted.
    pub after: Vec<(usize, Ticket)>,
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

    pub fn bytes(&self, span: Span) -> &[u8] {
        &self.bytes[span.start as usize..span.end as usize]
    }

    /// Empties the batch and keeps its storage.
    pub fn clear(&mut self) {
        self.after.clear();
        self.commands.clear();
        self.bytes.clear();
    }
}
