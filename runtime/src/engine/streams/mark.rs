//! Points in a stream that can be waited for.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use cuvee_runtime_hal::Ticket;

use crate::engine::queues::{Epoch, Lane};
use crate::{Code, Result};

#[derive(Clone, Copy)]
pub struct Position {
    pub lane: &'static Lane,
    pub ticket: Ticket,
    /// A barrier that ends this epoch, or any later one, follows the work.
    pub epoch: Epoch,
}

impl Position {
    /// Does not ask the device.
    pub fn is_known_finished(&self) -> bool {
        self.ticket <= self.lane.finished()
    }
}

#[derive(Clone)]
pub enum Mark {
    At(Position),
    Promised(Arc<Promise>),
}

/// A point that a held stream has yet to reach.
pub struct Promise {
    /// Set when it gets there.
    pub position: OnceLock<Position>,
    /// Whether anybody has asked after the stream's work since it was held.
    pub is_wanted: Arc<AtomicBool>,
}

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Runs a program's callback, in which a wait could be for the callback itself.
pub fn forbidding_waits(callback: impl FnOnce()) {
    IN_CALLBACK.set(true);
    callback();
    IN_CALLBACK.set(false);
}

/// Fails within a callback of the program's.
pub fn may_wait() -> Result<()> {
    Code::NotPermitted.unless(!IN_CALLBACK.get())
}

impl Mark {
    pub fn position(&self) -> Option<Position> {
        match self {
            Mark::At(position) => Some(*position),
            Mark::Promised(promise) => promise.position.get().copied(),
        }
    }

    /// The position, for a caller that cares how soon the work is done.
    fn ask(&self) -> Option<Position> {
        let position = self.position();
        if let (Mark::Promised(promise), None) = (self, position) {
            promise.is_wanted.store(true, Ordering::Relaxed);
        }
        position
    }

    /// Waits until the work has reached its lane.
    pub fn resolve(&self) -> Position {
        self.ask();
        match self {
            Mark::At(position) => *position,
            Mark::Promised(promise) => *promise.position.wait(),
        }
    }

    /// Submits the work now, unless its stream is held.
    pub fn flush(&self) -> Result<()> {
        self.position().map_or(Ok(()), |position| position.lane.flush_through(position.ticket))
    }

    pub fn is_finished(&self) -> Result<bool> {
        self.ask().map_or(Ok(false), |position| position.lane.is_finished(position.ticket))
    }

    pub fn wait(&self) -> Result<()> {
        may_wait()?;
        let position = self.resolve();
        position.lane.wait(position.ticket)
    }
}
