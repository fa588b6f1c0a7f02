//! Decides which parts of a kernel cannot run as they stand, and keeps those parts small.

use super::faults::assertion_report;
use super::graph::{Blocks, blocks_where, components, flood, following, leading_to, members, reachable};
use super::ordering::{reads, writes};
use super::polling::Poll;
use super::site::Site;
use crate::analysis::Cfg;
use crate::analysis::uniformity::{Flow, Level, Uniformity};
use crate::{Barrier, Block, Effect, Function, InstData, Op, Space, Synchronize, Table, Warp};
use rustc_hash::{FxHashMap, FxHashSet};

/// What the device does for a kernel.
#[derive(Clone, Copy)]
pub struct Machine {
    /// Lanes in a subgroup, if subgroups run warps.
    pub subgroup: Option<u32>,
    /// A subgroup that spins lets the others run.
    pub subgroup_progress: bool,
    /// A subgroup may go through rounds of its own.
    pub subgroup_rounds: bool,
    pub invocations: u32,
}

/// Parts of a kernel in which each thread runs to its next pause, and the group then settles who may go on.
#[derive(Default)]
pub struct Resumable {
    pub regions: Vec<Vec<Block>>,
    /// The sites that pause.
    pub sites: Vec<Block>,
    /// The loops that pause.
    pub polls: Vec<Poll>,
}

impl Resumable {
    /// The most blocks at which any one region is entered.
    pub fn most_entries(&self, cfg: &Cfg) -> usize {
        let entries = |region: &Vec<Block>| {
            let inside: FxHashSet<&Block> = region.iter().collect();
            region.iter().filter(|&&block| cfg.predecessors[block].iter().any(|from| !inside.contains(from))).count()
        };
        self.regions.iter().map(entries).max().unwrap_or(0)
    }
}

/// A part of a kernel whose sites every invocation passes in turn, whether or not its thread is there.
pub struct Convoy {
    pub blocks: Vec<Block>,
    pub sites: Vec<Block>,
    /// Edges on which threads leave for good, each with the blocks that they run before the next barrier opens.
    pub departures: Vec<(Block, Block, Vec<Block>)>,
}

pub struct Survey<'a> {
    function: &'a Function,
    flow: &'a Flow,
    machine: Machine,
    polls: &'a [Poll],
    sites: Table<Block, Option<Site>>,
    barriers: Blocks,
    /// The barriers that do not wait for every thread.
    named: Blocks,
    /// The report of a failed assertion, for which no thread waits.
    reporting: Blocks,
    uniformity: Uniformity<'a>,
}

/// Whether a barrier site may do other than wait for all threads, in a kernel where some only arrive, or none.
pub fn is_named(function: &Function, site: &Site, machine: Machine, with_arrivals: bool) -> bool {
    let waits_for_all = |count| count == 0 || !with_arrivals && count >= u64::from(machine.invocations);
    site.op == Synchronize::Barrier(Barrier::Arrive)
        || site.is_barrier() && !function.as_const(site.args[1]).is_some_and(waits_for_all)
}

impl<'a> Survey<'a> {
    pub fn new(function: &'a Function, flow: &'a Flow, machine: Machine, polls: &'a [Poll]) -> Self {
        let site = |block| flow.cfg.is_reachable(block).then(|| Site::in_block(function, block)).flatten();
        let sites: Table<Block, Option<Site>> = function.blocks.keys().map(site).collect();
        let which = |holds: &dyn Fn(&Site) -> bool| {
            sites.values().map(|site| site.as_ref().is_some_and(holds)).collect::<Blocks>()
        };
        let arrivals = sites.values().flatten().any(|site| site.op == Synchronize::Barrier(Barrier::Arrive));
        let barriers = which(&Site::is_barrier);
        let named = which(&|site| is_named(function, site, machine, arrivals));

        // After waiting for a lock or a flag, each thread sees memory at a time of its own.
        let mut headers = function.blocks.side(false);
        polls.iter().for_each(|poll| headers[poll.header] = true);
        let staggered = following(function, headers, |block| barriers[block] && !named[block]);
        let unsettled = |block, inst: &InstData| {
            staggered[block] && inst.op.effect() == Effect::Reads && inst.op.access().is_some()
        };
        let uniformity = Uniformity::new(function, flow, machine.invocations, unsettled);
        let reporting = assertion_report(function, &flow.cfg);
        Self { function, flow, machine, polls, sites, barriers, named, reporting, uniformity }
    }

    fn blocks(&self, holds: impl FnMut(Block) -> bool) -> Blocks {
        blocks_where(self.function, &self.flow.cfg, holds)
    }

    fn op(&self, block: Block) -> Option<Synchronize> {
        self.sites[block].as_ref().map(|site| site.op)
    }

    pub fn has_barriers(&self) -> bool {
        members(&self.barriers).next().is_some()
    }

    fn has_named(&self) -> bool {
        members(&self.named).next().is_some()
    }

    fn writes_for_others(&self, block: Block, space: Space) -> bool {
        !self.reporting[block] && self.function.insts_of(block).any(|inst| writes(inst, space))
    }

    /// The blocks that lead to one of `goals` before any barrier.
    fn before_barriers(&self, goals: Blocks) -> Blocks {
        leading_to(&self.flow.cfg, goals, |block| self.barriers[block])
    }

    /// The blocks in which lanes may be on their way to one of `sites`, before any barrier. A site that `orders_memory`
    /// also waits for what lanes write on their way to an exit.
    fn awaited(&self, sites: impl Fn(Block) -> bool, orders_memory: bool) -> Blocks {
        let before_site = self.before_barriers(self.blocks(&sites));
        if !orders_memory {
            return before_site;
        }
        let after_site = following(self.function, self.blocks(&sites), |_| false);
        let is_read = |&space: &Space| {
            members(&after_site).any(|block| self.function.insts_of(block).any(|inst| reads(inst, space)))
        };
        let spaces: Vec<Space> = [Space::Global, Space::Shared].into_iter().filter(is_read).collect();
        let publishes = |block| spaces.iter().any(|&space| self.writes_for_others(block, space));
        let exiting =
            self.before_barriers(self.blocks(|block| self.function.blocks[block].terminator.edges().is_empty()));
        self.before_barriers(self.blocks(|block| before_site[block] || exiting[block] && publishes(block)))
    }

    /// The warp operations at which a lane may have to meet one that is at another of the same kind, or at the same
    /// one in another iteration.
    fn contested_warp_sites(&self) -> Vec<Block> {
        let mut kinds: Vec<(Warp, Blocks)> = Vec::new();
        for (block, site) in self.sites.iter() {
            let Some(Site { op: Synchronize::Warp(kind), args, .. }) = site else { continue };
            if self.function.producer(args[0]).is_some_and(|mask| mask.op == Op::Sync(Synchronize::ActiveMask)) {
                continue;
            }
            let index = kinds.iter().position(|(known, _)| known == kind).unwrap_or_else(|| {
                kinds.push((*kind, self.function.blocks.side(false)));
                kinds.len() - 1
            });
            kinds[index].1[block] = true;
        }
        let contested = |(kind, sites): (Warp, Blocks)| {
            let ahead = self.awaited(|block| sites[block], kind == Warp::Sync);
            let apart = self.uniformity.apart(Level::Warp, |block| ahead[block]);
            members(&sites).filter(|&block| apart[block]).collect::<Vec<_>>()
        };
        kinds.into_iter().flat_map(contested).collect()
    }

    /// The blocks from which a thread may come to one of `polls`, or to a write that could end it.
    fn concerning(&self, polls: &[Poll]) -> Blocks {
        let watched =
            [Space::Global, Space::Shared].map(|space| (space, polls.iter().any(|poll| poll.spaces.contains(&space))));
        let signals = |block| watched.iter().any(|&(space, watched)| watched && self.writes_for_others(block, space));
        // A failure ends every wait.
        let fails = |block: Block| {
            let mut targets = self.function.blocks[block].terminator.successors();
            !polls.is_empty() && !self.reporting[block] && targets.any(|target| self.reporting[target])
        };
        let mut goals = self.blocks(|block| signals(block) || fails(block));
        polls.iter().for_each(|poll| goals[poll.header] = true);
        let named = self.has_named();
        leading_to(&self.flow.cfg, goals, |block| self.barriers[block] && !named)
    }

    /// The polling loops that could keep another thread of their `group` from ending the wait.
    fn stalling_polls(&self, group: Level) -> Vec<Poll> {
        let mut stalling = Vec::new();
        for space in [Space::Global, Space::Shared] {
            let polls: Vec<Poll> = self.polls.iter().filter(|poll| poll.spaces.contains(&space)).cloned().collect();
            if !polls.is_empty() {
                let concerned = self.concerning(&polls);
                let apart = self.uniformity.apart(group, |block| concerned[block]);
                stalling.extend(polls.into_iter().filter(|poll| apart[poll.header]));
            }
        }
        stalling.sort_by_key(|poll| poll.header);
        stalling.dedup_by_key(|poll| poll.header);
        stalling
    }

    /// The polling loops that only the whole workgroup can pause. Its rounds then settle every warp operation too.
    fn workgroup_polls(&self) -> Vec<Poll> {
        let independent = self.machine.subgroup_rounds && self.machine.subgroup_progress && !self.has_named();
        if independent || self.polls.is_empty() {
            return Vec::new();
        }
        // Even where all threads take one way, a subgroup can come to the wait before another has made its write.
        let overtaking = [Space::Global, Space::Shared].map(|space| {
            let signals = self.blocks(|block| self.function.insts_of(block).any(|inst| writes(inst, space)));
            (space, following(self.function, signals, |block| self.barriers[block] && !self.named[block]))
        });
        let overtakes = |poll: &Poll| {
            poll.stationary && overtaking.iter().any(|(space, after)| poll.spaces.contains(space) && after[poll.header])
        };
        let mut polls = self.stalling_polls(Level::Block);
        polls.extend(self.polls.iter().filter(|poll| overtakes(poll)).cloned());
        polls.sort_by_key(|poll| poll.header);
        polls.dedup_by_key(|poll| poll.header);
        polls
    }

    /// The seeds of a region for `contested` sites and `polls`, and the blocks in which threads still concern them.
    fn troubles(&self, contested: &[Block], polls: &[Poll]) -> (Blocks, Blocks) {
        let mut seeds = self.function.blocks.side(false);
        contested.iter().copied().chain(polls.iter().map(|poll| poll.header)).for_each(|block| seeds[block] = true);
        let orders_memory = contested.iter().any(|&block| self.op(block) == Some(Synchronize::Warp(Warp::Sync)));
        let meeting = self.awaited(|block| matches!(self.op(block), Some(Synchronize::Warp(_))), orders_memory);
        let signalling = self.concerning(polls);
        (seeds, self.blocks(|block| meeting[block] || signalling[block]))
    }

    /// Grows `seeds` forwards through the blocks that are `needed`, and back to where the threads were last together.
    fn grown(&self, seeds: Blocks, apart: &Blocks, needed: impl Fn(Block) -> bool) -> Blocks {
        let needed = &needed;
        flood(seeds, |block| {
            let together = move |other: Block| apart[block] && apart[other];
            let after =
                self.function.blocks[block].terminator.successors().filter(move |&next| together(next) || needed(next));
            after.chain(self.flow.cfg.predecessors[block].iter().copied().filter(move |&before| together(before)))
        })
    }

    fn resumable(&self, blocks: &Blocks, pauses: impl Fn(&Site) -> bool, mut polls: Vec<Poll>) -> Resumable {
        let sites = members(blocks).filter(|&block| self.sites[block].as_ref().is_some_and(&pauses)).collect();
        polls.retain(|poll| blocks[poll.header]);
        Resumable { regions: components(self.function, &self.flow.cfg, blocks), sites, polls }
    }

    /// What each subgroup resumes by itself, between barriers.
    pub fn for_subgroups(&self) -> Resumable {
        let has_own_rounds = self.machine.subgroup_rounds && self.workgroup_polls().is_empty();
        let Some(size) = self.machine.subgroup.filter(|_| has_own_rounds) else {
            return Resumable::default();
        };
        // Two warps that share a subgroup can stall each other.
        let lockstep = if size == 32 { Level::Warp } else { Level::Block };
        let contested = self.contested_warp_sites();
        let polls = self.stalling_polls(lockstep);
        if contested.is_empty() && polls.is_empty() {
            return Resumable::default();
        }
        let (seeds, needed) = self.troubles(&contested, &polls);
        let needed = |block| needed[block] && !self.barriers[block];
        let apart = self.uniformity.apart(if polls.is_empty() { Level::Warp } else { lockstep }, needed);
        self.resumable(&self.grown(seeds, &apart, needed), |_| true, polls)
    }

    /// What the whole workgroup resumes, and what it runs in convoy.
    pub fn for_workgroup(&self) -> (Resumable, Vec<Convoy>) {
        let cfg = &self.flow.cfg;
        let emulated = self.machine.subgroup.is_none();
        let apart = self.uniformity.apart(Level::Block, |_| true);
        let polls = self.workgroup_polls();
        let settles_warps = !self.machine.subgroup_rounds || !polls.is_empty();
        let mut resumed = self.function.blocks.side(false);
        if settles_warps {
            let (seeds, needed) = self.troubles(&self.contested_warp_sites(), &polls);
            resumed = self.grown(seeds, &apart, |block| needed[block]);
        }

        let before_barrier = leading_to(cfg, self.barriers.clone(), |_| false);
        let contested = self.uniformity.apart(Level::Block, |block| before_barrier[block]);
        let mut unbounded = self.named.clone();
        let mut convoys = Vec::new();
        let mut budget = self.function.insts.len() + 1000;
        for blocks in components(self.function, cfg, &apart) {
            let meets = |&block: &Block| self.barriers[block] || emulated && self.sites[block].is_some();
            let sites: Vec<Block> = blocks.iter().copied().filter(meets).collect();
            if sites.is_empty() {
                continue;
            }
            let in_turn = !resumed[blocks[0]] && !sites.iter().any(|&site| self.barriers[site] && contested[site]);
            match in_turn.then(|| self.departures(&blocks, &before_barrier, &mut budget)).flatten() {
                Some(departures) => convoys.push(Convoy { blocks, sites, departures }),
                // Threads that have passed fewer barriers than others meet them at different ones from then on.
                None if !self.is_balanced(&blocks, &apart) => unbounded[blocks[0]] = true,
                None => blocks.iter().for_each(|&block| resumed[block] = true),
            }
        }
        loop {
            members(&self.grown(unbounded.clone(), &apart, |_| true)).for_each(|block| resumed[block] = true);
            convoys.retain(|convoy| !resumed[convoy.blocks[0]]);
            // Threads that leave by a copy of their way would be missing from any rounds on it.
            let bypasses =
                |convoy: &&Convoy| convoy.departures.iter().flat_map(|(.., way)| way).any(|&block| resumed[block]);
            let Some(convoy) = convoys.iter().find(bypasses) else { break };
            unbounded[convoy.blocks[0]] = true;
        }
        (self.resumable(&resumed, |site| settles_warps || site.is_barrier(), polls), convoys)
    }

    /// Whether every way through `blocks`, a connected part of `apart`, passes the same number of barriers.
    fn is_balanced(&self, blocks: &[Block], apart: &Blocks) -> bool {
        let mut passed = FxHashMap::from_iter([(Some(blocks[0]), 0)]);
        blocks.iter().all(|&block| {
            let count = passed.get(&Some(block)).copied().unwrap_or_default() + u32::from(self.barriers[block]);
            let mut targets = self.function.blocks[block].terminator.successors();
            targets.all(|target| *passed.entry(apart[target].then_some(target)).or_insert(count) == count)
        })
    }

    /// A barrier waits for the threads that are on their way to an exit, and sees what they write. So a convoy runs a
    /// copy of that way where they leave. `None` if threads could meet on it, or the copies exceed the `budget`.
    fn departures(
        &self,
        blocks: &[Block],
        before_barrier: &Blocks,
        budget: &mut usize,
    ) -> Option<Vec<(Block, Block, Vec<Block>)>> {
        let function = self.function;
        let mut departures = Vec::new();
        if !blocks.iter().any(|&block| self.barriers[block]) {
            return Some(departures);
        }
        // A report can stay where it is, unless it may use a value that only a copy computes.
        let can_wait = |block: Block| {
            self.reporting[block] && self.flow.dominators.parent[block].is_some_and(|above| before_barrier[above])
        };
        for &from in blocks.iter().filter(|&&block| before_barrier[block]) {
            let terminator = &function.blocks[from].terminator;
            let parts =
                terminator.operands().iter().any(|&condition| self.uniformity.level(condition, from) != Level::Block);
            let Some(to) = terminator.successors().find(|&to| parts && !before_barrier[to]) else { continue };
            let way = reachable(function, to, can_wait);
            let insts = || way.iter().flat_map(|&block| function.insts_of(block));
            if insts().any(|inst| writes(inst, Space::Global) || writes(inst, Space::Shared)) {
                let waits =
                    |&block: &Block| self.sites[block].is_some() || self.polls.iter().any(|poll| poll.header == block);
                *budget = budget.checked_sub(insts().count()).filter(|_| !way.iter().any(waits))?;
                departures.push((from, to, way));
            }
        }
        Some(departures)
    }
}
