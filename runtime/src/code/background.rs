//! The threads that compile and load pipelines while the program goes on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::thread;

use parking_lot::{Condvar, Mutex};

type Job = Box<dyn FnOnce() + Send>;

const MAX_THREADS: usize = 8;

struct Pool {
    /// The newest is taken first, as it is for the kernel that the program is running now.
    jobs: Vec<Job>,
    threads: usize,
    idle_threads: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: Vec::new(), threads: 0, idle_threads: 0 });
static ADDED: Condvar = Condvar::new();

pub(super) fn most_threads() -> usize {
    static MOST: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, MAX_THREADS)));
    *MOST
}

/// A job that panics, or that no thread can be started for, is lost: the general variant still runs.
pub(super) fn run(job: impl FnOnce() + Send + 'static) {
    let mut pool = POOL.lock();
    pool.jobs.push(Box::new(job));
    // Starting one takes the caller far longer than a launch.
    let needs_thread = pool.jobs.len() > pool.idle_threads && (pool.threads == 0 || pool.threads < most_threads());
    pool.threads += usize::from(needs_thread);
    drop(pool);
    ADDED.notify_one();
    if needs_thread {
        // Drivers' compilers recurse as deeply as they would on a main thread.
        _ = thread::Builder::new().name("cuvee-compile".into()).stack_size(8 << 20).spawn(work);
    }
}

fn work() {
    loop {
        let mut pool = POOL.lock();
        pool.idle_threads += 1;
        ADDED.wait_while(&mut pool, |pool| pool.jobs.is_empty());
        pool.idle_threads -= 1;
        let job = pool.jobs.pop();
        drop(pool);
        _ = catch_unwind(AssertUnwindSafe(|| job.map(|job| job())));
    }
}
