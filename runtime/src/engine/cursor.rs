//! The end of one stream's work in its lane.

use std::ptr;
use std::sync::Arc;

use cuvee_runtime_hal::{Command, Ticket};

use super::access::Hazards;
use super::event::Slot;
use super::heap::Lease;
use super::lane::Lane;
use super::mark::Position;
use super::sequence::{Order, Sequence, Sink};
use super::{Access, Device};
use crate::Result;

pub struct Cursor {
    device: &'static Device,
    pub lane: &'static Lane,
    ticket: Ticket,
    hazards: Hazards,
    scratch: Option<Arc<Lease>>,
}

impl Cursor {
    pub fn new(device: &'static Device, lane: &'static Lane) -> Self {
        Self { device, lane, ticket: 0, hazards: Hazards::new(), scratch: None }
    }

    pub fn position(&self) -> Position {
        Position { lane: self.lane, ticket: self.ticket, epoch: self.hazards.epoch() }
    }

    pub fn synchronize(&self) -> Result<()> {
        self.lane.wait(self.ticket)
    }

    /// Whether [`Self::follow`] would return at once.
    pub fn can_follow(&self, position: Position) -> bool {
        position.ticket <= position.lane.finished() || self.device.owns(position.lane)
    }

    /// Orders later commands after `position`.
    pub fn follow(&mut self, position: Position) -> Result<()> {
        let Position { lane, ticket, epoch } = position;
        if ticket <= lane.finished() {
            return Ok(());
        }
        if ptr::eq(lane, self.lane) {
            if epoch >= self.hazards.epoch() {
                self.hazards.note(epoch, &Access::EVERYTHING);
            }
            self.ticket = self.ticket.max(ticket);
            return Ok(());
        }
        if !self.device.owns(lane) {
            return lane.wait(ticket);
        }
        lane.flush_through(ticket)?;
        // A wait holds up its whole batch, which must not hold up work that is already in it.
        if self.lane.has_open_commands() {
            self.lane.flush()?;
        }
        self.ticket = self.lane.append(|sequence| sequence.batch.after.push((lane.index, ticket)));
        Ok(())
    }

    pub fn timestamp(&mut self, slot: &Arc<Slot>) {
        let (hazards, is_idle) = (&mut self.hazards, self.ticket <= self.lane.finished());
        self.ticket = self.lane.append(|sequence| {
            // Later work must not start before the time is taken.
            if !is_idle && hazards.need_barrier(sequence.epoch, &Access::EVERYTHING) {
                hazards.note(sequence.epoch, &Access::EVERYTHING);
            }
            sequence.push(Command::Timestamp { slot: slot.index });
            sequence.hold(slot);
        });
    }
}

impl Sink for Cursor {
    fn device(&self) -> &'static Device {
        self.device
    }

    fn scratch(&mut self) -> &mut Option<Arc<Lease>> {
        &mut self.scratch
    }

    fn append(&mut self, access: &Access, order: Order, write: impl FnOnce(&mut Sequence)) {
        if self.ticket <= self.lane.finished() {
            self.hazards.clear();
        }
        let (access, mut is_heavy) = (self.device.effective(access), false);
        self.ticket = self.lane.append(|sequence| {
            sequence.admit(&mut self.hazards, access, order);
            write(sequence);
            is_heavy = self.device.watchdog.is_some_and(|budget| sequence.load.estimate() >= budget);
        });
        if is_heavy {
            // The lane keeps its failure for whoever uses it next.
            _ = self.lane.flush();
        }
    }
}
