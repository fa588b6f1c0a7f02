//! One stream's order of work: straight into its lane, or through a worker while it waits for the host.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::backlog::{Backlog, Job};
use super::cursor::Cursor;
use super::mark::Mark;
use super::workers::Worker;
use crate::engine::managed::Gathered;
use crate::engine::queues::Lane;
use crate::engine::{Alarm, Demand, Device};
use crate::{Code, Result};

/// A pause this long ends a run. Even Python takes less from one launch to the next.
const END_OF_RUN: Duration = Duration::from_micros(100);
/// The time between looks at a run that is being gathered.
const GLANCE: Duration = Duration::from_micros(10);
/// The longest that a kernel [gives way](Tail::give_way). The host may be watching memory for its work, and never ask.
/// No test depends on how soon its threads run.
const LONGEST_GIVING_WAY: Duration = Duration::from_secs(if cfg!(test) { 3600 } else { 1 });
const TIME_BETWEEN_LOOKS_AT_LANES: Duration = Duration::from_micros(100);

pub struct Timeline {
    pub device: &'static Device,
    /// The same for all the streams of a group.
    pub alarm: Arc<Alarm>,
    /// The legacy stream has yet to wait for some of this work.
    pub is_unjoined: AtomicBool,
    /// How much of the legacy stream's work this has waited for.
    pub joined_legacy: AtomicU64,
    state: Mutex<State>,
}

enum State {
    Direct(Box<Cursor>),
    /// A worker has the cursor.
    Held(Backlog),
}

/// A locked timeline.
pub struct Tail<'a> {
    timeline: &'a Arc<Timeline>,
    state: MutexGuard<'a, State>,
}

impl State {
    fn backlog(&mut self) -> &mut Backlog {
        let State::Held(backlog) = self else { unreachable!("only the worker releases a stream") };
        backlog
    }
}

impl Timeline {
    pub fn new(device: &'static Device, lane: &'static Lane, alarm: Arc<Alarm>) -> Arc<Self> {
        let state = Mutex::new(State::Direct(Box::new(Cursor::new(device, lane, alarm.clone()))));
        Arc::new(Self { device, alarm, is_unjoined: false.into(), joined_legacy: 0.into(), state })
    }

    pub fn lock(self: &Arc<Self>) -> Tail<'_> {
        Tail { timeline: self, state: self.state.lock() }
    }

    /// Waits until other work follows the run, or else until the program pauses and the device has nothing to do.
    fn let_run_grow(&self, state: &mut MutexGuard<State>, cursor: &mut Cursor) {
        let earlier = Mark::At(cursor.position());
        let mut length = 0;
        let mut grown = Instant::now();
        while state.backlog().is_gathering() {
            if length != state.backlog().jobs() {
                length = state.backlog().jobs();
                grown = Instant::now();
            }
            let is_due = MutexGuard::unlocked(state, || {
                if grown.elapsed() < self.device.spin {
                    let start = Instant::now();
                    while start.elapsed() < GLANCE {
                        std::hint::spin_loop();
                    }
                } else {
                    thread::sleep(END_OF_RUN);
                }
                grown.elapsed() >= END_OF_RUN && earlier.flush().and_then(|()| earlier.is_finished()) != Ok(false)
            });
            if is_due && length == state.backlog().jobs() {
                return;
            }
        }
    }

    fn work_off(self: &Arc<Self>, mut cursor: Box<Cursor>) {
        loop {
            let mut state = self.state.lock();
            if state.backlog().is_gathering() {
                self.let_run_grow(&mut state, &mut cursor);
            }
            let Some(job) = state.backlog().pop() else {
                *state = State::Direct(cursor);
                self.device.held.lock().retain(|other| !Arc::ptr_eq(other, self));
                return;
            };
            drop(state);
            // The lane keeps its failure for the job to find.
            _ = self.device.wait_for_room(cursor.lane());
            // Whatever happens, later promises must be kept.
            let outcome = catch_unwind(AssertUnwindSafe(|| job(&mut cursor)))
                .unwrap_or_else(|_| Err(Code::Unknown.because("a stream's worker panicked")));
            if let Err(error) = outcome.and_then(|()| self.device.notice()) {
                self.device.report_later(error);
            }
        }
    }
}

impl Tail<'_> {
    /// The cursor, unless the stream is held.
    pub fn cursor(&mut self) -> Option<&mut Cursor> {
        match &mut *self.state {
            State::Direct(cursor) => Some(cursor),
            State::Held(_) => None,
        }
    }

    /// How many are waiting for the worker.
    pub fn jobs(&self) -> usize {
        match &*self.state {
            State::Direct(_) => 0,
            State::Held(backlog) => backlog.jobs(),
        }
    }

    /// Adds a job that does not block.
    pub fn run(&mut self, job: impl FnOnce(&mut Cursor) -> Result<()> + Send + 'static) -> Result<()> {
        match self.cursor() {
            Some(cursor) => job(cursor),
            None => self.hold(Box::new(job)),
        }
    }

    /// Adds a job that may block, and so holds the stream.
    pub fn hold(&mut self, job: Job) -> Result<()> {
        self.held().map(|backlog| backlog.push(job))
    }

    /// Comes before a kernel that only waits for others. In the last lane that is clear, it would shut out the kernel
    /// which it waits for. So the stream is held until another lane is clear, or somebody asks after its work.
    pub fn give_way(&mut self) -> Result<()> {
        if self.cursor().is_some_and(|cursor| !cursor.would_take_last_lane()) {
            return Ok(());
        }
        let is_wanted = self.held()?.is_wanted.clone();
        let deadline = Instant::now() + LONGEST_GIVING_WAY;
        self.hold(Box::new(move |cursor| {
            while cursor.would_take_last_lane() && !is_wanted.load(Ordering::Relaxed) && Instant::now() < deadline {
                thread::sleep(TIME_BETWEEN_LOOKS_AT_LANES);
            }
            Ok(())
        }))
    }

    /// Whether a launch with this demand on managed memory should be given to [`Self::gather`].
    pub fn wants_to_gather(&mut self, demand: &Demand) -> bool {
        match &mut *self.state {
            State::Direct(cursor) => cursor.should_gather(demand),
            State::Held(backlog) => backlog.ends_in_run() || demand.cost(self.timeline.device) != 0,
        }
    }

    /// Adds a launch to a run, which holds the stream.
    pub fn gather(&mut self, launch: Gathered) -> Result<()> {
        self.held().map(|backlog| backlog.gather(launch))
    }

    /// Gives the cursor to a worker, which starts once the timeline is unlocked.
    fn held(&mut self) -> Result<&mut Backlog> {
        if let State::Direct(_) = *self.state {
            let worker = Worker::hire()?;
            let timeline = self.timeline.clone();
            if let State::Direct(cursor) = std::mem::replace(&mut *self.state, State::Held(Backlog::default())) {
                timeline.device.held.lock().push(timeline.clone());
                worker.run(move || timeline.work_off(cursor));
            }
        }
        Ok(self.state.backlog())
    }

    /// Orders later work after `mark`.
    pub fn follow(&mut self, mark: Mark) -> Result<()> {
        match (self.cursor(), mark.position()) {
            (Some(cursor), Some(position)) if cursor.can_follow(position) => cursor.follow(position),
            _ => self.hold(Box::new(move |cursor| cursor.follow(mark.resolve()))),
        }
    }

    /// The end of the work so far.
    pub fn mark(&mut self) -> Mark {
        match &mut *self.state {
            State::Direct(cursor) => Mark::At(cursor.position()),
            State::Held(backlog) => Mark::Promised(backlog.promise()),
        }
    }
}
