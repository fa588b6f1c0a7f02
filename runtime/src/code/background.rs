//! The threads that compile specialised variants while the program goes on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock};
use std::thread;

use parking_lot::Mutex;

type Job = Box<dyn FnOnce() + Send>;

const MAX_THREADS: usize = 4;

/// A job that panics, or that no thread can be started for, is dropped: the general variant still runs.
pub(super) fn run(job: impl FnOnce() + Send + 'static) {
    static JOBS: LazyLock<Sender<Job>> = LazyLock::new(|| {
        let (sender, receiver) = mpsc::channel::<Job>();
        let receiver = Arc::new(Mutex::new(receiver));
        let threads = thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, MAX_THREADS));
        for receiver in std::iter::repeat_n(receiver, threads) {
            let jobs = std::iter::from_fn(move || receiver.lock().recv().ok());
            let work = move || jobs.for_each(|job| _ = catch_unwind(AssertUnwindSafe(job)));
            // Drivers' compilers recurse as deeply as they would on a main thread.
            _ = thread::Builder::new().name("cuvee-compile".into()).stack_size(8 << 20).spawn(work);
        }
        sender
    });
    _ = JOBS.send(Box::new(job));
}
