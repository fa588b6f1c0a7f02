//! One queue of a device, with its open batch and those in flight.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use cuvee_ir::Waiting;
use cuvee_runtime_hal::{self as hal, Ticket};
use parking_lot::{Mutex, MutexGuard};

use super::arrange::Seam;
use super::sequence::{Sequence, Urgency};
use crate::code::fusion::Effort;
use crate::engine::devices::Failure;
use crate::engine::guarded;
use crate::engine::process::exit;
use crate::engine::spin::Spinner;
use crate::engine::streams::Position;
use crate::{Code, Result};

/// A submission that takes longer than this has lost its core, or waits for the driver.
const USUAL_SUBMISSION: Duration = Duration::from_micros(200);
/// Sleeps end this often to look for a lost device or an exit.
const NAP: Duration = Duration::from_millis(100);
/// A lane that has not advanced for this long is not worth queueing behind.
const STALL: Duration = Duration::from_millis(2);
const SPARE_SEQUENCES: usize = 16;

pub struct Lane {
    queue: &'static dyn hal::Queue,
    pub index: usize,
    spin: Duration,
    open: CachePadded<Mutex<Open>>,
    /// Held from closing a batch until it is submitted, so that others can fill the next one meanwhile. It has the
    /// seam after the last one.
    submitting: CachePadded<Mutex<Seam>>,
    flight: CachePadded<Mutex<Flight>>,
    /// The open batch's length and urgency. Other threads poll these, so each has a cache line to itself.
    pending: CachePadded<(AtomicUsize, AtomicU8)>,
    /// The last ticket whose batch takes no more commands. It may still be on its way to the driver.
    closed: AtomicU64,
    submitted: CachePadded<AtomicU64>,
    finished: CachePadded<AtomicU64>,
    /// The last ticket that somebody waited for, or asked about before it was submitted.
    awaited: CachePadded<AtomicU64>,
    /// The estimated time of the batches in flight.
    queued_nanoseconds: AtomicU64,
    /// The last ticket with a kernel that may wait for the host or another stream.
    waiting: AtomicU64,
    /// No unfinished ticket before this has one.
    first_waiting: AtomicU64,
    /// The last with any that watches memory.
    watching: AtomicU64,
    failure: &'static Failure,
}

struct Open {
    sequence: Sequence,
    ticket: Ticket,
}

/// A lane's open batch, locked.
pub struct OpenBatch<'a> {
    lane: &'a Lane,
    open: MutexGuard<'a, Open>,
}

impl OpenBatch<'_> {
    /// See [`Lane::append`].
    #[inline]
    pub fn append(mut self, write: impl FnOnce(&mut Sequence)) -> Ticket {
        let Open { sequence, ticket } = &mut *self.open;
        write(sequence);
        let length = sequence.len();
        self.lane.pending.1.store(sequence.overall_urgency() as u8, Ordering::Relaxed);
        self.lane.pending.0.store(length, Ordering::SeqCst);
        *ticket - Ticket::from(length == 0)
    }
}

#[derive(Default)]
struct Flight {
    running: VecDeque<(Ticket, Sequence)>,
    spare: Vec<Sequence>,
    /// When the first of the running batches was seen to be first.
    advanced: Option<Instant>,
}

impl Lane {
    pub fn new(queue: &'static dyn hal::Queue, index: usize, spin: Duration, failure: &'static Failure) -> Self {
        Self {
            queue,
            index,
            spin,
            open: Mutex::new(Open { sequence: Sequence::default(), ticket: 1 }).into(),
            submitting: CachePadded::default(),
            flight: CachePadded::default(),
            pending: CachePadded::default(),
            closed: AtomicU64::new(0),
            submitted: CachePadded::default(),
            finished: CachePadded::default(),
            awaited: CachePadded::default(),
            queued_nanoseconds: AtomicU64::new(0),
            waiting: AtomicU64::new(0),
            first_waiting: AtomicU64::new(0),
            watching: AtomicU64::new(0),
            failure,
        }
    }

    pub fn copies_only(&self) -> bool {
        self.queue.copies_only()
    }

    pub fn is_spare(&self) -> bool {
        self.queue.is_spare()
    }

    /// Lets `write` add to the open batch, and gives the ticket that covers all work so far.
    pub fn append(&self, write: impl FnOnce(&mut Sequence)) -> Ticket {
        OpenBatch { lane: self, open: self.open.lock() }.append(write)
    }

    /// The open batch, for commands that may be `waiting`. `None` if the lane was chosen because it `was_clear`, and
    /// another thread has since added a kernel that waits.
    #[inline]
    pub fn open_for(&self, waiting: Waiting, was_clear: bool) -> Option<OpenBatch<'_>> {
        let open = self.open.lock();
        if was_clear && self.is_waiting() {
            return None;
        }
        self.note_wait(open.ticket, waiting);
        Some(OpenBatch { lane: self, open })
    }

    /// The ticket that covers all work so far.
    pub fn end(&self) -> Ticket {
        let open = self.open.lock();
        open.ticket - Ticket::from(open.sequence.len() == 0)
    }

    /// The end of all work so far.
    pub fn position(&'static self) -> Position {
        let ticket = self.end();
        Position { lane: self, ticket, epoch: self.open.lock().sequence.epoch }
    }

    pub fn pending(&self) -> usize {
        self.pending.0.load(Ordering::SeqCst)
    }

    pub fn urgency(&self) -> Urgency {
        Urgency::from_repr(self.pending.1.load(Ordering::Relaxed)).unwrap_or_default()
    }

    pub fn has_open_commands(&self) -> bool {
        !self.open.lock().sequence.batch.commands.is_empty()
    }

    pub fn submitted(&self) -> Ticket {
        self.submitted.load(Ordering::Acquire)
    }

    /// The last ticket that was seen to have finished.
    pub fn finished(&self) -> Ticket {
        self.finished.load(Ordering::Acquire)
    }

    pub fn awaited(&self) -> Ticket {
        self.awaited.load(Ordering::Relaxed)
    }

    fn note_awaited(&self, ticket: Ticket) {
        if ticket > self.awaited() {
            self.awaited.fetch_max(ticket, Ordering::Relaxed);
        }
    }

    /// Batches that were submitted and not yet seen to have finished.
    pub fn backlog(&self) -> u64 {
        self.submitted().saturating_sub(self.finished())
    }

    /// How long those are expected to take.
    pub fn queued_time(&self) -> Duration {
        Duration::from_nanos(self.queued_nanoseconds.load(Ordering::Relaxed))
    }

    /// Whether it has work that was not seen to finish. The counts are read in the order that work passes them.
    pub fn is_busy(&self) -> bool {
        self.pending() != 0 || self.closed.load(Ordering::SeqCst) > self.finished()
    }

    #[inline]
    fn note_wait(&self, ticket: Ticket, waiting: Waiting) {
        if waiting != Waiting::Never {
            self.watching.fetch_max(ticket, Ordering::SeqCst);
        }
        if waiting >= Waiting::OnTime {
            if !self.is_waiting() {
                self.first_waiting.store(ticket, Ordering::Relaxed);
            }
            self.waiting.fetch_max(ticket, Ordering::Relaxed);
        }
    }

    /// Whether a kernel that watches memory has not been seen to finish.
    pub fn is_watching(&self) -> bool {
        self.watching.load(Ordering::SeqCst) > self.finished()
    }

    /// Whether the oldest batch in flight has been so for longer than `time`, as far as was seen.
    pub fn has_stood_for(&self, time: Duration) -> bool {
        self.backlog() != 0 && self.flight.lock().advanced.is_some_and(|advanced| advanced.elapsed() > time)
    }

    /// Whether a kernel that may wait for the host or another stream has not been seen to finish.
    #[inline]
    pub fn is_waiting(&self) -> bool {
        self.waiting.load(Ordering::Relaxed) > self.finished()
    }

    /// Whether it has no such kernel. The device is asked.
    pub fn is_clear(&self) -> bool {
        !self.is_waiting() || self.poll().is_ok() && !self.is_waiting()
    }

    /// Whether such a kernel may keep `ticket` from finishing.
    pub fn holds_up(&self, ticket: Ticket) -> bool {
        self.is_waiting() && ticket >= self.first_waiting.load(Ordering::Relaxed).max(self.finished() + 1)
    }

    /// Whether work that is added now may be held up for long.
    pub fn is_stalled(&self) -> bool {
        let seems_so = || self.is_waiting() || self.has_stood_for(STALL);
        seems_so() && self.poll().is_ok() && seems_so()
    }

    /// Once any lane of a device has failed, all stay failed.
    pub fn check(&self) -> Result<()> {
        self.failure.check()
    }

    fn call<T>(&self, call: impl FnOnce() -> hal::Result<T>) -> Result<T> {
        self.check()?;
        guarded(call).map_err(|error| self.failure.set(error))
    }

    pub fn flush(&self) -> Result<()> {
        self.flush_through(Ticket::MAX)
    }

    /// Returns once `ticket` is submitted.
    pub fn flush_through(&self, ticket: Ticket) -> Result<()> {
        let mut waiting = None;
        let mut seam = loop {
            if self.submitted() >= ticket {
                return Ok(());
            }
            // A submission is shorter than a sleep on the lock.
            let guard = self.submitting.try_lock().or_else(|| {
                let (start, spinner) = waiting.get_or_insert_with(|| (Instant::now(), Spinner::new()));
                spinner.pause();
                (start.elapsed() >= USUAL_SUBMISSION.min(self.spin)).then(|| self.submitting.lock())
            });
            if let Some(guard) = guard.filter(|_| self.submitted() < ticket) {
                break guard;
            }
        };
        drop(waiting);
        let Some((ticket, mut sequence)) = self.close() else { return self.check() };
        *seam = sequence.arrange(if self.backlog() == 0 { Seam::Closed } else { *seam }, Effort::Watch);
        sequence.load.seal(&mut sequence.batch, self.backlog());
        // SAFETY: streams check ranges, and the sequence holds its objects until its ticket is retired.
        let outcome = self.call(|| unsafe { self.queue.submit(&sequence.batch) });
        self.queued_nanoseconds.fetch_add(sequence.load.estimate().as_nanos() as u64, Ordering::Relaxed);
        let mut flight = self.flight.lock();
        if flight.running.is_empty() {
            flight.advanced = Some(Instant::now());
        }
        flight.running.push_back((ticket, sequence));
        drop(flight);
        if ticket.is_power_of_two() {
            exit::renew_handler();
        }
        debug_assert!(outcome.as_ref().map_or(true, |&given| given == ticket));
        outcome.map(|_| self.submitted.store(ticket, Ordering::Release))
    }

    fn close(&self) -> Option<(Ticket, Sequence)> {
        let mut next =
            if self.pending() == 0 { return None } else { self.flight.lock().spare.pop().unwrap_or_default() };
        let mut open = self.open.lock();
        next.epoch = open.sequence.epoch;
        self.closed.store(open.ticket, Ordering::SeqCst);
        open.ticket += 1;
        self.pending.0.store(0, Ordering::SeqCst);
        Some((open.ticket - 1, std::mem::replace(&mut open.sequence, next)))
    }

    /// Asks the device how far it has come, and lets go of what the finished batches held.
    pub fn poll(&self) -> Result<Ticket> {
        self.call(|| {
            let finished = self.queue.finished()?;
            if finished > self.finished() {
                self.finished.fetch_max(finished, Ordering::AcqRel);
                self.retire(finished);
            }
            Ok(finished)
        })
    }

    fn retire(&self, finished: Ticket) {
        let mut flight = self.flight.lock();
        while let Some((_, mut sequence)) = flight.running.pop_front_if(|(ticket, _)| *ticket <= finished) {
            self.queued_nanoseconds.fetch_sub(sequence.load.estimate().as_nanos() as u64, Ordering::Relaxed);
            sequence.clear();
            if flight.spare.len() < SPARE_SEQUENCES {
                flight.spare.push(sequence);
            }
        }
        flight.advanced = (!flight.running.is_empty()).then(Instant::now);
    }

    pub fn is_finished(&self, ticket: Ticket) -> Result<bool> {
        // Callers go on to read mapped memory, which NVIDIA's driver unmaps when the process exits.
        Code::Deinitialized.unless(!exit::is_exiting())?;
        if ticket > self.submitted() {
            self.note_awaited(ticket);
        }
        Ok(ticket <= self.finished() || ticket <= self.poll()?)
    }

    pub fn wait(&self, ticket: Ticket) -> Result<()> {
        self.flush_through(ticket)?;
        self.note_awaited(ticket);
        let mut waiting = None;
        while !self.is_finished(ticket)? {
            let (start, spinner) = waiting.get_or_insert_with(|| (Instant::now(), Some(Spinner::new())));
            spinner.take_if(|_| start.elapsed() >= self.spin);
            match spinner {
                Some(spinner) => spinner.pause(),
                None => _ = self.call(|| self.queue.wait(ticket, NAP))?,
            }
        }
        self.check()
    }

    /// Waits for all work so far.
    pub fn synchronize(&self) -> Result<()> {
        self.wait(self.end())
    }

    /// Waits for the first batch in flight, and lets go of it.
    pub fn wait_for_oldest(&self) -> Result<()> {
        self.wait(self.submitted().min(self.finished() + 1)).map(|()| self.retire(self.finished()))
    }

    /// Waits, and makes sure that nothing is held for finished work.
    pub fn settle(&self) -> Result<()> {
        self.synchronize().map(|()| self.retire(self.finished()))
    }

    /// Gives submitted work until `deadline` to finish. It also works once the exit has shut other calls out.
    pub fn drain(&self, deadline: Instant) {
        let wait = || self.queue.wait(self.submitted(), deadline.duration_since(Instant::now()));
        while self.backlog() != 0 && wait() == Err(hal::Error::OutOfMemory) && Instant::now() < deadline {
            thread::yield_now();
        }
    }
}
