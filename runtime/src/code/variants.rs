//! Decides which specialised variants of a kernel are worth compiling, from the launches that it has seen.

use std::collections::VecDeque;

use cuvee_ir::Assumptions;

/// Variants that each assume everything about one launch.
const MAX_EXACT: usize = 8;
/// Variants that assume what differing launches have in common.
const MAX_COMMON: usize = 4;
/// Launches that no variant admits, before one is made for what they have in common.
const MISSES_FOR_COMMON: u32 = 8;
/// Threads that must have run before a variant pays for its compilation.
const HOT_THREADS: u64 = 1 << 18;
/// A kernel's first launch need not repeat if it is this large: the next run of the program will repeat it.
const LARGE_THREADS: u64 = 1 << 20;
/// An exit has to wait for the driver's compiler, which takes NVIDIA's over a minute at twice this size.
const MAX_INSTRUCTIONS: usize = 30_000;
/// How many different launches are watched for a repeat.
const WATCHED: usize = 16;

/// How much of a launch a variant assumes. The closer fit comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Exact,
    Common,
}

#[derive(Default)]
pub(super) struct History {
    /// Recent distinct launches, and the threads that each has run.
    recent: VecDeque<(Assumptions, u64)>,
    /// What holds of every launch that missed. It only gets weaker, so a few variants settle it.
    common: Option<Assumptions>,
    misses: u32,
    missed_threads: u64,
    exact_variants: usize,
    common_variants: usize,
}

/// A launch that has no exact variant.
pub(super) struct Sighting {
    pub assumptions: Assumptions,
    pub threads: u64,
    /// It will be replayed without being seen again.
    pub recorded: bool,
    /// Some variant admits it, or will.
    pub admitted: bool,
}

impl History {
    /// For a kernel whose general variant has so many instructions.
    pub fn new(instructions: usize) -> Self {
        if instructions > MAX_INSTRUCTIONS { Self::closed() } else { Self::default() }
    }

    /// One that never asks for a variant.
    pub fn closed() -> Self {
        Self { exact_variants: MAX_EXACT, common_variants: MAX_COMMON, ..Self::default() }
    }

    pub fn wants_more(&self, admitted: bool) -> bool {
        self.exact_variants < MAX_EXACT || !admitted && self.common_variants < MAX_COMMON
    }

    /// A variant to compile, if this launch tips the balance.
    pub fn observe(&mut self, sighting: Sighting) -> Option<(Fit, Assumptions)> {
        let Sighting { assumptions, threads, recorded, admitted } = sighting;
        let threads = if recorded { threads.saturating_mul(64) } else { threads };
        if !admitted {
            let common = self.common.get_or_insert_with(|| assumptions.clone());
            common.weaken(&assumptions);
            (self.misses, self.missed_threads) =
                (self.misses.saturating_add(1), self.missed_threads.saturating_add(threads));
        }
        let exact = self.repeated(assumptions, threads).map(|assumptions| (Fit::Exact, assumptions));
        exact.or_else(|| Some((Fit::Common, self.settled()?)))
    }

    fn repeated(&mut self, assumptions: Assumptions, threads: u64) -> Option<Assumptions> {
        if threads >= LARGE_THREADS && self.exact_variants == 0 && self.recent.is_empty() {
            self.exact_variants = 1;
            return Some(assumptions);
        }
        let Some(index) = self.recent.iter().position(|(seen, _)| *seen == assumptions) else {
            self.recent.truncate(WATCHED - 1);
            self.recent.push_front((assumptions, threads));
            return None;
        };
        self.recent[index].1 = self.recent[index].1.saturating_add(threads);
        if self.recent[index].1 < HOT_THREADS || self.exact_variants == MAX_EXACT {
            return None;
        }
        (self.exact_variants, self.misses) = (self.exact_variants + 1, 0);
        self.recent.remove(index).map(|(assumptions, _)| assumptions)
    }

    fn settled(&mut self) -> Option<Assumptions> {
        if self.misses < MISSES_FOR_COMMON || self.missed_threads < HOT_THREADS || self.common_variants == MAX_COMMON {
            return None;
        }
        (self.common_variants, self.misses) = (self.common_variants + 1, 0);
        self.common.clone()
    }
}

#[cfg(test)]
mod tests {
    use cuvee_ir::{Argument, Type};

    use super::*;

    fn launch(size: u64, threads: u64) -> Sighting {
        let values = [(0, 7), (4, size)].map(|(offset, bits)| (Argument { offset, ty: Type::B32 }, bits)).into();
        let assumptions = Assumptions { values, grid: Some([4, 1, 1]), ..Assumptions::default() };
        Sighting { assumptions, threads, recorded: false, admitted: false }
    }

    #[test]
    fn a_large_launch_is_specialised_if_it_is_the_first_or_repeats() {
        let mut history = History::default();
        assert_eq!(history.observe(launch(0, 1 << 20)), Some((Fit::Exact, launch(0, 0).assumptions)));
        assert_eq!(history.observe(launch(1, 1 << 20)), None);
        assert_eq!(history.observe(launch(1, 1 << 20)), Some((Fit::Exact, launch(1, 0).assumptions)));
    }

    #[test]
    fn small_launches_are_left_alone() {
        let mut history = History::default();
        assert!((0..100).all(|_| history.observe(launch(1, 32)).is_none()));
    }

    #[test]
    fn huge_kernels_are_left_alone() {
        assert!(History::new(13_000).wants_more(false) && !History::new(69_000).wants_more(false));
    }

    #[test]
    fn launches_that_differ_get_what_they_share() {
        let mut history = History::default();
        let mut shared = launch(0, 0).assumptions;
        shared.values.truncate(1);
        assert_eq!((0..8).find_map(|size| history.observe(launch(size, 1 << 16))), Some((Fit::Common, shared)));
    }

    #[test]
    fn variants_are_bounded() {
        let mut history = History::default();
        let made = (0..10_000).filter_map(|index| history.observe(launch(index / 2, 1 << 17))).count();
        assert_eq!(made, MAX_EXACT + MAX_COMMON);
        assert!(!history.wants_more(false));
    }
}
