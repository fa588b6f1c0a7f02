//! Submits batches that nobody is waiting for, so that work starts soon and the launching thread never pays for it.

use std::hint::spin_loop;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use cuvee_runtime_hal::Ticket;

use super::lane::Lane;
use super::sequence::Urgency;
use crate::Result;
use crate::engine::Device;
use crate::engine::process::exit;

/// A batch of this length costs little more than its commands.
const FULL: usize = 256;
/// At this length the flusher has fallen behind, and the launching thread helps.
const OVERFULL: usize = 4096;
/// It helps from this length on while the flusher is waking. That takes milliseconds if it is put on a core that is busy.
const UNATTENDED: usize = 32;
/// A pause this long ends a burst of calls. A program that waits this soon after a launch submits it sooner itself.
const QUIET: Duration = Duration::from_micros(2);
/// How long a batch may stay open, and how long behind two running ones.
const DELAY: Duration = Duration::from_micros(20);
const BUSY_DELAY: Duration = Duration::from_micros(500);
/// A program that has not waited for a while is unlikely to wait now. So its launches stay for this share of that time,
/// up to a limit. That spares it most submissions, and gives [fusion](crate::code::fusion) something to find.
const PATIENCE_DIVISOR: u32 = 32;
const MOST_PATIENCE: Duration = Duration::from_micros(100);
/// Streams that share a lane overlap only within a batch. So behind a running one, it stays open this long while calls
/// keep coming with no longer gaps.
const SHARED_DELAY: Duration = Duration::from_micros(200);
const BURST_GAP: Duration = Duration::from_micros(10);
/// How long the thread keeps spinning after the last work; waking it would cost the next launch a system call.
const LINGER: Duration = Duration::from_millis(2);
/// The time between looks: for a new batch, at a growing one, and when not spinning. Each look at a batch costs
/// the next launch a cache miss.
const GLANCE: Duration = Duration::from_nanos(200);
const BUSY_GLANCE: Duration = Duration::from_micros(4);
const DOZE: Duration = Duration::from_micros(50);

#[derive(Default)]
pub struct Flusher {
    /// It runs, or has been told to.
    awake: AtomicBool,
    is_running: AtomicBool,
    /// `None` if no thread could be started.
    thread: OnceLock<Option<Thread>>,
}

impl Device {
    /// Sees to it that what was just appended will be submitted.
    pub(in crate::engine) fn notice(&'static self) -> Result<()> {
        self.lanes.iter().try_for_each(|lane| self.notice_lane(lane))
    }

    fn notice_lane(&'static self, lane: &Lane) -> Result<()> {
        let flusher = &self.flusher;
        let pending = lane.pending();
        let is_behind = pending >= OVERFULL || (pending >= UNATTENDED && !flusher.is_running.load(Ordering::Relaxed));
        if is_behind || (pending != 0 && !exit::has_background()) {
            return lane.flush();
        }
        let needs_refreshing = self.needs_refreshing(lane);
        if (pending == 0 && !needs_refreshing) || flusher.awake.load(Ordering::SeqCst) {
            return lane.check();
        }
        if lane.backlog() == 0 && lane.urgency() != Urgency::Timed {
            lane.flush()?;
            if !needs_refreshing {
                return Ok(());
            }
        }
        let spawn = || thread::Builder::new().name("cuvee-flusher".into()).spawn(move || run(self));
        let Some(thread) = flusher.thread.get_or_init(|| Some(spawn().ok()?.thread().clone())) else {
            return lane.flush();
        };
        flusher.awake.store(true, Ordering::SeqCst);
        thread.unpark();
        lane.check()
    }
}

/// What the flusher last saw of a lane.
#[derive(Clone, Copy)]
struct Watch {
    submitted: Ticket,
    pending: usize,
    opened: Instant,
    changed: Instant,
    awaited: Ticket,
    /// When that last changed.
    last_wait: Instant,
}

impl Watch {
    fn look(&mut self, lane: &Lane, now: Instant) {
        let submitted = lane.submitted();
        let pending = lane.pending();
        let awaited = lane.awaited();
        if awaited != self.awaited {
            self.awaited = awaited;
            self.last_wait = now;
        }
        if submitted != self.submitted || self.pending == 0 {
            self.opened = now;
        }
        if (submitted, pending) != (self.submitted, self.pending) {
            (self.submitted, self.pending, self.changed) = (submitted, pending, now);
        }
    }

    /// `delay` is how long a batch may stay open behind one that runs.
    fn flush_if_due(&self, lane: &Lane, now: Instant, delay: Duration) -> Result<()> {
        let Self { submitted, pending, .. } = *self;
        let age = now - self.opened;
        let is_due_when_idle = match lane.urgency() {
            Urgency::Transfer => now - self.changed >= QUIET || age >= DELAY,
            Urgency::UnseenLaunch => age >= ((now - self.last_wait) / PATIENCE_DIVISOR).clamp(QUIET, MOST_PATIENCE),
            Urgency::Launch => age >= QUIET,
            Urgency::Timed => age >= DELAY,
        };
        // Asking the device would slow down a thread that is about to submit.
        if !is_due_when_idle && pending < FULL {
            return Ok(());
        }
        exit::in_background(|| {
            let is_due = match submitted.saturating_sub(lane.poll()?) {
                0 => true,
                1 => age >= delay,
                _ => age >= BUSY_DELAY,
            };
            if is_due || pending >= FULL { lane.flush_through(submitted + 1) } else { Ok(()) }
        })
    }
}

fn run(device: &'static Device) {
    let now = Instant::now();
    let watch = Watch { submitted: 0, pending: 0, opened: now, changed: now, awaited: 0, last_wait: now };
    let mut watches = vec![watch; device.lanes.len()];
    let mut refreshed = now;
    let has_work = || {
        device.lanes.iter().any(|lane| (lane.pending() != 0 || device.needs_refreshing(lane)) && lane.check().is_ok())
    };
    device.flusher.is_running.store(true, Ordering::Relaxed);
    while exit::has_background() {
        let now = Instant::now();
        device.lanes.iter().zip(&mut watches).for_each(|(lane, watch)| watch.look(lane, now));
        let is_burst = watches.iter().any(|watch| watch.pending != 0 && now - watch.changed < BURST_GAP);
        let delay = if is_burst && device.has_more_streams_than_lanes() { SHARED_DELAY } else { DELAY };
        for (lane, watch) in device.lanes.iter().zip(&watches).filter(|(_, watch)| watch.pending != 0) {
            // The lane keeps its failure for whoever uses it next.
            _ = watch.flush_if_due(lane, now, delay);
        }
        _ = device.refresh_if_due(now, &mut refreshed);
        if watches.iter().any(|watch| now - watch.changed < LINGER.min(device.spin)) {
            let is_growing = watches.iter().any(|watch| watch.pending != 0 && now - watch.opened >= QUIET);
            while now.elapsed() < if is_growing { BUSY_GLANCE } else { GLANCE } {
                spin_loop();
            }
        } else if has_work() {
            thread::sleep(DOZE);
        } else {
            // Either a thread that appends sees this, or the check below sees its work.
            device.flusher.awake.store(false, Ordering::SeqCst);
            if !has_work() {
                device.flusher.is_running.store(false, Ordering::Relaxed);
                thread::park();
                device.flusher.is_running.store(true, Ordering::Relaxed);
            }
            device.flusher.awake.store(true, Ordering::SeqCst);
            // What comes after a pause is often short, and waited for.
            let woken = Instant::now();
            watches.iter_mut().for_each(|watch| watch.last_wait = woken);
            watches[0].changed = woken;
        }
    }
}
