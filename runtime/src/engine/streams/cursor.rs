//! The end of one stream's work, and the choice of its lane.
//!
//! A wait across lanes ends a batch in both, while one within a lane is a barrier at most. So a stream's kernels move
//! to the lane of the work that they wait for, and otherwise, when the stream is idle, to an idle lane. Large copies
//! over the bus go to other lanes, one for each direction, so that they overlap kernels and each other. Copies
//! and timestamps also go to a lane for copies when another stream has stalled their own. A kernel avoids standing
//! behind another stream's that waits, since it may be the one to end that wait. Work that has to follow such a
//! kernel stays in its lane, as it would block any other for just as long.

use std::ptr;
use std::sync::Arc;

use cuvee_ir::Waiting;
use cuvee_runtime_hal::{Command, Ticket};
use smallvec::SmallVec;

use super::event::Slot;
use super::mark::Position;
use crate::Result;
use crate::engine::memory::Lease;
use crate::engine::queues::{Hazards, Lane, Order, Sequence, Sink, Urgency};
use crate::engine::work::append_copy;
use crate::engine::{Access, Alarm, Device, Transfer};

/// A copy of this size repays a change of lane if there is other work to overlap.
const OVERLAPPING_COPY: u64 = 1 << 20;
/// One of this size makes the change cheap, whether or not other work comes.
const LONG_COPY: u64 = 8 << 20;

pub struct Cursor {
    device: &'static Device,
    /// Where kernels run.
    home: &'static Lane,
    /// Where the copy that is being added goes instead. No kernel has failed before it.
    detour: Option<&'static Lane>,
    /// Where the last command went.
    lane: &'static Lane,
    ticket: Ticket,
    hazards: Hazards,
    /// What the next command has to follow.
    awaited: SmallVec<[Position; 4]>,
    scratch: Option<Arc<Lease>>,
    alarm: Arc<Alarm>,
    /// What the next command may wait for.
    waiting: Waiting,
    /// What its launches have asked of managed memory over the bus since the stream was last idle.
    bus_cost: u64,
}

impl Cursor {
    pub fn new(device: &'static Device, home: &'static Lane, alarm: Arc<Alarm>) -> Self {
        let hazards = Hazards::new();
        let awaited = SmallVec::new();
        Self {
            device,
            home,
            detour: None,
            lane: home,
            ticket: 0,
            hazards,
            awaited,
            scratch: None,
            alarm,
            waiting: Waiting::Never,
            bus_cost: 0,
        }
    }

    /// Where the last command went.
    pub fn lane(&self) -> &'static Lane {
        self.lane
    }

    /// The end of the stream's work, and of all that it waits for.
    pub fn position(&mut self) -> Position {
        if !self.awaited.is_empty() {
            let lane = if self.lane.copies_only() { self.lane } else { self.choose_home() };
            self.enter(self.lane_of_wait().unwrap_or(lane));
        }
        self.last()
    }

    fn last(&self) -> Position {
        Position { lane: self.lane, ticket: self.ticket, epoch: self.hazards.epoch() }
    }

    /// Counts a launch's cost over the bus, and gives that of the unfinished ones before it.
    pub fn add_bus_cost(&mut self, cost: u64) -> u64 {
        let earlier = if self.last().is_known_finished() { 0 } else { self.bus_cost };
        self.bus_cost = earlier.saturating_add(cost);
        earlier
    }

    pub fn synchronize(&mut self) -> Result<()> {
        let Position { lane, ticket, .. } = self.position();
        lane.wait(ticket)
    }

    /// Whether [`Self::follow`] would return at once.
    pub fn can_follow(&self, position: Position) -> bool {
        position.is_known_finished() || self.device.owns(position.lane)
    }

    /// Orders later commands after `position`.
    pub fn follow(&mut self, position: Position) -> Result<()> {
        if !self.device.owns(position.lane) {
            return position.lane.wait(position.ticket);
        }
        match self.awaited.iter_mut().find(|other| ptr::eq(other.lane, position.lane)) {
            Some(other) => {
                (other.ticket, other.epoch) = (other.ticket.max(position.ticket), other.epoch.max(position.epoch))
            }
            None => self.awaited.push(position),
        }
        Ok(())
    }

    fn choose_home(&mut self) -> &'static Lane {
        let runs_kernels = |position: &&Position| !position.is_known_finished() && !position.lane.copies_only();
        let awaited =
            self.awaited.iter().filter(runs_kernels).map(|position| position.lane).min_by_key(|lane| lane.index);
        let is_free = (self.lane.copies_only() || self.last().is_known_finished()) && self.home.is_busy();
        let lanes = self.device.kernel_lanes();
        let idle = || is_free.then(|| lanes.iter().find(|lane| !lane.is_busy())).flatten();
        let moving = || {
            (lanes.len() > 1 && self.is_held_up_by_others())
                .then(|| lanes.iter().find(|lane| !lane.is_stalled()))
                .flatten()
        };
        let behind_wait = self.lane_of_wait().filter(|lane| !lane.copies_only());
        self.home = behind_wait.or(awaited).or_else(idle).or_else(moving).unwrap_or(self.home);
        self.home
    }

    /// The lane of a kernel that may wait for the host or another stream, and that the next command has to follow.
    #[inline]
    fn lane_of_wait(&self) -> Option<&'static Lane> {
        let mut positions = self.awaited.iter().copied().chain([self.last()]);
        positions.find(|position| position.lane.holds_up(position.ticket)).map(|position| position.lane)
    }

    fn unfinished(&self) -> impl Iterator<Item = Position> {
        self.awaited.iter().copied().chain([self.last()]).filter(|position| !position.is_known_finished())
    }

    /// Whether the stream's lane is stalled by work that the stream need not wait for.
    fn is_held_up_by_others(&self) -> bool {
        let has_last_word = || ptr::eq(self.lane, self.home) && self.ticket > self.home.submitted();
        self.home.is_busy()
            && !has_last_word()
            && self.home.is_stalled()
            && self.unfinished().all(|position| !position.lane.is_stalled())
    }

    /// A lane for copies, if the stream would otherwise be held up.
    fn way_round(&mut self) -> Option<&'static Lane> {
        let copy_lanes = &self.device.lanes[self.device.kernel_lanes().len()..];
        if copy_lanes.is_empty() {
            return None;
        }
        self.choose_home();
        self.is_held_up_by_others().then(|| copy_lanes.iter().find(|lane| !lane.is_stalled())).flatten()
    }

    /// Where the next command goes, and whether that lane was clear of kernels that wait.
    #[inline]
    fn choose_lane(&mut self, waiting: Waiting) -> (&'static Lane, bool) {
        if let Some(lane) = self.detour {
            return (lane, false);
        }
        let home = self.choose_home();
        if let Some(lane) = self.lane_of_wait() {
            (lane, false)
        } else if home.is_waiting() {
            self.way_past_wait(waiting).map_or((home, false), |lane| (lane, true))
        } else {
            (home, true)
        }
    }

    /// A lane without a kernel that waits, however slow it is, or else the spare one. A kernel that only waits, and can
    /// release no other, would take the spare lane for nothing.
    #[cold]
    fn way_past_wait(&mut self, waiting: Waiting) -> Option<&'static Lane> {
        let lanes = self.device.kernel_lanes();
        if lanes.len() == 1 {
            return None;
        }
        let is_clear = |lane: &&Lane| lane.is_clear();
        if let Some(clear) = [self.home].into_iter().chain(lanes).find(is_clear) {
            self.home = clear;
            return Some(clear);
        }
        let only_waits = matches!(waiting, Waiting::OnTime | Waiting::OnOthers);
        self.device.lanes.last().filter(|lane| lane.is_spare() && !only_waits).filter(is_clear)
    }

    /// Whether other streams' kernels wait in all the lanes for kernels but one, which a launch would take.
    pub fn would_take_last_lane(&self) -> bool {
        let lanes = self.device.kernel_lanes();
        lanes.len() > 1 && lanes.iter().filter(|lane| lane.is_clear()).count() == 1 && self.lane_of_wait().is_none()
    }

    /// Makes `lane` the stream's, and has it wait. A lane that fails keeps its error for whoever uses it next.
    fn enter(&mut self, lane: &'static Lane) {
        if !ptr::eq(lane, self.lane) {
            self.awaited.push(self.last());
            (self.lane, self.ticket, self.hazards) = (lane, 0, Hazards::new());
        }
        while let Some(position @ Position { lane: other, ticket, epoch }) = self.awaited.pop() {
            if position.is_known_finished() {
                continue;
            }
            if ptr::eq(other, lane) {
                if epoch >= self.hazards.epoch() {
                    self.hazards.note(epoch, &Access::EVERYTHING);
                }
                self.hazards.has_waited = true;
                self.ticket = self.ticket.max(ticket);
            } else if other.flush_through(ticket).is_ok() {
                // A wait holds up its whole batch, which must not hold up work that is already in it.
                if lane.has_open_commands() {
                    _ = lane.flush();
                }
                self.ticket = lane.append(|sequence| sequence.batch.after.push((other.index, ticket)));
            }
        }
    }

    pub fn timestamp(&mut self, slot: &Arc<Slot>) {
        if !self.lane.copies_only() {
            let lane = self.lane_of_wait().or_else(|| self.way_round()).unwrap_or_else(|| self.choose_home());
            self.enter(lane);
        }
        let is_idle = self.position().is_known_finished();
        let hazards = &mut self.hazards;
        self.ticket = self.lane.append(|sequence| {
            // Later work must not start before the time is taken.
            if !is_idle && hazards.need_barrier(sequence.epoch, &Access::EVERYTHING) {
                hazards.note(sequence.epoch, &Access::EVERYTHING);
            }
            sequence.push(Command::Timestamp { slot: slot.index });
            sequence.urgency = Urgency::Timed;
            sequence.hold(slot);
        });
    }

    /// Appends a copy, and keeps `data` until it has run.
    pub fn copy(&mut self, transfer: &Transfer, data: Option<&Arc<Lease>>) -> Result<()> {
        let lane = (transfer.extent[1] == 1).then(|| self.way_round()).flatten();
        let lane = lane.filter(|_| self.cannot_follow_failure());
        self.copy_in(lane, transfer, data)
    }

    fn cannot_follow_failure(&self) -> bool {
        self.alarm.stop_word().is_none() || self.unfinished().next().is_none() && !self.alarm.is_raised()
    }

    /// Whether [`Self::cross_bus`] would wait for earlier work, to learn whether that has failed. Other copies into
    /// the host's memory are made by a kernel that looks for itself.
    pub fn must_wait_to_cross(&self, transfer: &Transfer, to_host: bool) -> bool {
        to_host && is_large(transfer) && !self.cannot_follow_failure()
    }

    /// Appends a copy between the host's memory and the device's, which other streams' work may overlap.
    pub fn cross_bus(&mut self, transfer: &Transfer, to_host: bool) -> Result<()> {
        if !is_large(transfer) {
            return self.copy(transfer, None);
        }
        if self.must_wait_to_cross(transfer, to_host) {
            self.synchronize()?;
            if self.alarm.is_raised() {
                return Ok(());
            }
        }
        let own = |lane: &Lane| if ptr::eq(lane, self.lane) { self.ticket } else { 0 };
        let is_shared = || self.device.lanes.iter().any(|lane| lane.end() > lane.finished().max(own(lane)));
        let overlaps = transfer.bytes() >= LONG_COPY || self.lane.copies_only() || is_shared();
        let home = self.choose_home();
        let apart = (overlaps && self.lane_of_wait().is_none()).then(|| self.device.copy_lane(to_host, home)).flatten();
        let is_usable = |lane: &&Lane| !lane.is_stalled() || lane.copies_only() && !lane.is_waiting();
        let lane = apart.filter(is_usable).or_else(|| self.way_round());
        // A detour, even to the same lane, says that the copy has nothing to look out for.
        self.copy_in(lane.or(self.alarm.stop_word().map(|_| home)), transfer, None)
    }

    fn copy_in(&mut self, lane: Option<&'static Lane>, transfer: &Transfer, data: Option<&Arc<Lease>>) -> Result<()> {
        self.detour = lane;
        let appended = append_copy(self, transfer, data);
        self.detour = None;
        appended
    }
}

fn is_large(transfer: &Transfer) -> bool {
    transfer.extent[1] == 1 && transfer.bytes() >= OVERLAPPING_COPY
}

impl Sink for Cursor {
    fn device(&self) -> &'static Device {
        self.device
    }

    fn scratch(&mut self) -> &mut Option<Arc<Lease>> {
        &mut self.scratch
    }

    fn stop_word(&self) -> Option<u64> {
        self.alarm.stop_word().filter(|_| self.detour.is_none())
    }

    fn runs_kernels(&self) -> bool {
        !self.detour.is_some_and(Lane::copies_only)
    }

    fn expect_wait(&mut self, waiting: Waiting) {
        self.waiting = waiting;
    }

    fn append(&mut self, access: &Access, order: Order, write: impl FnOnce(&mut Sequence)) {
        let waiting = std::mem::take(&mut self.waiting);
        if waiting >= Waiting::OnTime {
            self.device.tick_host_clock();
        }
        let access = self.device.effective(access);
        let batch = loop {
            let (lane, was_clear) = self.choose_lane(waiting);
            self.enter(lane);
            if self.last().is_known_finished() {
                self.hazards.clear();
            }
            // Earlier work of the batch would not be seen to finish, though the wait may end only once it has.
            if waiting >= Waiting::OnTime && lane.has_open_commands() {
                _ = lane.flush();
            }
            if let Some(batch) = lane.open_for(waiting, was_clear) {
                break batch;
            }
        };
        let mut is_heavy = false;
        self.ticket = batch.append(|sequence| {
            sequence.admit(&mut self.hazards, access, order);
            write(sequence);
            is_heavy = self.device.watchdog.is_some_and(|budget| sequence.load.estimate() >= budget);
        });
        // Work in other lanes is likely to wait for a copy of its own, and for no more than that.
        if is_heavy || self.detour.is_some() {
            _ = self.lane.flush();
        }
    }
}
