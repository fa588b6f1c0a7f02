//! The work of a held stream, which its worker has yet to do.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use super::cursor::Cursor;
use super::mark::Promise;
use crate::Result;
use crate::engine::managed::Gathered;

pub type Job = Box<dyn FnOnce(&mut Cursor) -> Result<()> + Send>;

/// By this length, a run's mirrors cost little beside its launches.
const LONGEST_RUN: usize = 2048;

enum Item {
    Job(Job),
    /// Launches that can share mirrors of managed memory.
    Run(Vec<Gathered>),
}

#[derive(Default)]
pub struct Backlog {
    items: VecDeque<Item>,
    /// Counts each launch of a run.
    jobs: usize,
    /// It stands at the end.
    promise: Option<Arc<Promise>>,
    /// What its promises share.
    pub is_wanted: Arc<AtomicBool>,
}

impl Backlog {
    pub fn jobs(&self) -> usize {
        self.jobs
    }

    pub fn push(&mut self, job: Job) {
        self.items.push_back(Item::Job(job));
        self.count_one();
    }

    /// Adds a launch to the run at the end, or starts one.
    pub fn gather(&mut self, launch: Gathered) {
        match self.items.back_mut() {
            Some(Item::Run(run)) if run.len() < LONGEST_RUN => run.push(launch),
            _ => self.items.push_back(Item::Run(vec![launch])),
        }
        self.count_one();
    }

    fn count_one(&mut self) {
        self.jobs += 1;
        self.promise = None;
    }

    pub fn ends_in_run(&self) -> bool {
        matches!(self.items.back(), Some(Item::Run(_)))
    }

    /// Whether all that is left is a run, which more launches may still join.
    pub fn is_gathering(&self) -> bool {
        self.items.len() == 1 && self.ends_in_run()
    }

    pub fn pop(&mut self) -> Option<Job> {
        let (jobs, job): (_, Job) = match self.items.pop_front()? {
            Item::Job(job) => (1, job),
            Item::Run(run) => (run.len(), Box::new(move |cursor| cursor.add_run(&run))),
        };
        self.jobs -= jobs;
        Some(job)
    }

    /// Is set when the worker gets to the present end.
    pub fn promise(&mut self) -> Arc<Promise> {
        if let Some(promise) = &self.promise {
            return promise.clone();
        }
        let promise = Arc::new(Promise { position: OnceLock::new(), is_wanted: self.is_wanted.clone() });
        let kept = promise.clone();
        self.push(Box::new(move |cursor| {
            kept.position.get_or_init(|| cursor.position());
            Ok(())
        }));
        self.promise.insert(promise).clone()
    }
}
