//! The threads that compile specialised variants while the program goes on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;
use std::thread;

use parking_lot::{Condvar, Mutex};

type Job = Box<dyn FnOnce() + Send>;

const MAX_THREADS: usize = 8;

/// The newest is taken first, as it is for the kernel that the program is running now.
static JOBS: Mutex<Vec<Job>> = Mutex::new(Vec::new());
static ADDED: Condvar = Condvar::new();

/// A job that panics, or that no thread can be started for, is lost: the general variant still runs.
pub(super) fn run(job: impl FnOnce() + Send + 'static) {
    static STARTED: Once = Once::new();
    JOBS.lock().push(Box::new(job));
    ADDED.notify_one();
    STARTED.call_once(|| {
        for _ in 0..thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, MAX_THREADS)) {
            // Drivers' compilers recurse as deeply as they would on a main thread.
            _ = thread::Builder::new().name("cuvee-compile".into()).stack_size(8 << 20).spawn(work);
        }
    });
}

fn work() {
    loop {
        let mut jobs = JOBS.lock();
        ADDED.wait_while(&mut jobs, |jobs| jobs.is_empty());
        let job = jobs.pop();
        drop(jobs);
        _ = catch_unwind(AssertUnwindSafe(|| job.map(|job| job())));
    }
}
