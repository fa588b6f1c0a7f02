//! Keeps threads out of a back end once the process is exiting.
//!
//! A back end's library tears itself down in its own exit handlers. Ours is registered later, so it runs first.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

use super::Device;
use crate::{Code, Error, Result};

/// How long an exit waits for the device and for other threads.
const PATIENCE: Duration = Duration::from_secs(2);

static CLOSED: AtomicBool = AtomicBool::new(false);
static INSIDE: RwLock<()> = RwLock::new(());
static DEVICES: Mutex<Vec<&'static Device>> = Mutex::new(Vec::new());
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// Makes a call into a back end, unless the process is exiting.
pub fn guarded<T, E: Into<Error>>(call: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let _inside = INSIDE.read_recursive();
    Code::Deinitialized.unless(!is_exiting())?;
    call().map_err(Into::into)
}

pub fn is_exiting() -> bool {
    CLOSED.load(Ordering::Acquire)
}

/// An object of a back end, which is leaked if it is dropped during the exit.
pub struct Guarded<T>(Option<T>);

impl<T> Guarded<T> {
    pub fn make<E: Into<Error>>(make: impl FnOnce() -> Result<T, E>) -> Result<Self> {
        guarded(make).map(|object| Self(Some(object)))
    }
}

impl<T> Deref for Guarded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only a drop takes the object")
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        _ = guarded(|| {
            self.0 = None;
            Ok::<_, Error>(())
        });
        std::mem::forget(self.0.take());
    }
}

pub fn watch(device: &'static Device) {
    DEVICES.lock().push(device);
    PROCESS.store(std::process::id(), Ordering::Relaxed);
    // SAFETY: the handler may run at any time, any number of times.
    unsafe { libc::atexit(close) };
}

extern "C" fn close() {
    // A forked child has the handler, but none of the threads.
    if CLOSED.swap(true, Ordering::AcqRel) || PROCESS.load(Ordering::Relaxed) != std::process::id() {
        return;
    }
    let deadline = Instant::now() + PATIENCE;
    drop(INSIDE.try_write_until(deadline));
    // A software device runs kernels in this process, in code that its own handlers free.
    for lane in DEVICES.lock().iter().flat_map(|device| &device.lanes) {
        lane.drain(deadline);
    }
}
