//! Finds the loops in which a thread may wait for another to write memory.

use super::board::{PLAIN, Preparation};
use super::faults::is;
use super::ordering::{is_ordered, writes};
use crate::analysis::uniformity::Flow;
use crate::analysis::{Span, defining_blocks};
use crate::passes::ssa::prepend;
use crate::{
    Access, Atomic, Axis, Block, Compare, Def, Effect, Function, Implicit, InstData, Loop, Op, Order, Scope, Space,
    Special, Synchronize, Table, Terminator, Type, Value, Waiting, mailbox, replaced_by,
};
use rustc_hash::FxHashSet;

#[derive(Clone)]
pub struct Poll {
    pub header: Block,
    /// The spaces that the loop watches.
    pub spaces: Vec<Space>,
    /// What it reads there.
    pub seen: Vec<Value>,
    /// It looks at one place until that changes. Other loops, such as the search of a hash table, seldom really wait.
    pub stationary: bool,
    /// It tries to change what it watches, as in taking a lock.
    pub contends: bool,
}

impl Poll {
    /// Whether it may wait for another block, another kernel or the host.
    pub fn waits_beyond_block(&self) -> bool {
        self.stationary && self.spaces.iter().any(|&space| space != Space::Shared)
    }
}

pub fn find(function: &Function, flow: &Flow) -> Vec<Poll> {
    let homes = defining_blocks(function, &flow.cfg);
    flow.loops.all.keys().filter_map(|this| Search { function, flow, homes: &homes, this }.poll()).collect()
}

struct Search<'a> {
    function: &'a Function,
    flow: &'a Flow,
    homes: &'a Table<Value, Option<Block>>,
    this: Loop,
}

/// Whether an instruction may give what another thread has just written. Plain loads do in a `fenced` loop.
fn observes(function: &Function, inst: &InstData, fenced: bool) -> bool {
    let shared = |access: Access| !access.read_only && !matches!(access.space, Space::Local | Space::Param);
    !inst.results.is_empty()
        && inst.op.access().is_some_and(|access| shared(access) && (fenced || access.order != Order::Plain))
        && !is_of_printing(function, inst)
}

/// `printf` never waits.
fn is_of_printing(function: &Function, access: &InstData) -> bool {
    let Span { base, offset, .. } = Span::of(function, access);
    offset as u64 == mailbox::CLAIMED
        && base.and_then(|base| function.producer(base)).is_some_and(|base| is(base, Implicit::Mailbox))
}

impl Search<'_> {
    fn header(&self) -> Block {
        self.flow.loops.all[self.this].header
    }

    fn is_inside(&self, value: Value) -> bool {
        self.homes[value].is_some_and(|home| self.flow.loops.contains(self.this, home))
    }

    fn insts(&self) -> impl Iterator<Item = &InstData> {
        self.flow.body(self.this).flat_map(|block| self.function.insts_of(block))
    }

    fn poll(&self) -> Option<Poll> {
        let fenced = self.insts().any(|inst| matches!(inst.op, Op::Fence(..) | Op::Sync(Synchronize::Sleep)));
        if !self.insts().any(|inst| observes(self.function, inst, fenced))
            || self.flow.exits[self.this].iter().any(|&exit| self.ends_retries(exit))
        {
            return None;
        }
        let deciding = self.deciding_exit();
        let spilled = deciding.iter().any(|inst| inst.op.access().is_some_and(|access| access.space == Space::Local));
        let candidates = if spilled { self.insts().collect() } else { deciding };
        let watched: Vec<&InstData> =
            candidates.into_iter().filter(|inst| observes(self.function, inst, fenced)).collect();
        let mut spaces: Vec<Space> = watched.iter().filter_map(|inst| Some(inst.op.access()?.space)).collect();
        spaces.dedup();
        let counts = |inst: &InstData| {
            matches!(inst.op, Op::Atomic(Atomic::Add | Atomic::Increment, _))
                && self.function.as_const(inst.args[1]) != Some(0)
        };
        let stationary = watched.iter().any(|inst| !counts(inst) && self.is_invariant(inst.args[0]));
        let seen = watched.iter().map(|inst| inst.results.first()).collect();
        let contends = watched.iter().any(|inst| matches!(inst.op, Op::Atomic(..)));
        (!watched.is_empty()).then_some(Poll { header: self.header(), spaces, seen, stationary, contends })
    }

    /// Whether each iteration takes this exit unless it loses a race to replace the value that it last saw. Some
    /// thread wins each such race, so the loop waits for none.
    fn ends_retries(&self, (from, to): (Block, Block)) -> bool {
        let function = self.function;
        let flow = self.flow;
        let Terminator::Branch { condition, edges, .. } = &function.blocks[from].terminator else { return false };
        let success = if edges[0].target == to { Compare::Eq } else { Compare::Ne };
        let Some([left, right]) = function.operands_of(*condition, Op::Compare(success)) else { return false };
        let retries = |old: Value, expected: Value| {
            let Some(swap) = function.producer(old) else { return false };
            let reloads = |value| {
                self.is_inside(value) && function.producer(value).is_some_and(|load| matches!(load.op, Op::Load(_)))
            };
            let carried = function.blocks[self.header()].params.iter().position(|&param| param == expected);
            let fresh = carried.map_or(reloads(expected), |index| {
                let incoming = flow.cfg.incoming(function, self.header(), index);
                incoming
                    .filter(|&(from, _)| flow.loops.contains(self.this, from))
                    .all(|(_, next)| next == old || reloads(next))
            });
            matches!(swap.op, Op::Atomic(Atomic::CompareExchange, _)) && swap.args[1] == expected && fresh
        };
        flow.loops.all[self.this].latches.iter().all(|&latch| flow.dominators.dominates(from, latch))
            && (retries(left, right) || retries(right, left))
    }

    /// The instructions of the loop that have a say in when it ends.
    fn deciding_exit(&self) -> Vec<&InstData> {
        let function = self.function;
        let flow = self.flow;
        let condition = |block: Block| function.blocks[block].terminator.operands().iter().copied();
        // The branches that lead from `top` to `block`, other than the ends of inner loops, which are taken in any case.
        let choosing = |block: Block, top: Block| {
            let chain = std::iter::successors(Some(block), |&below| flow.dominators.parent[below]);
            let chosen =
                chain.take_while(move |&below| below != top).filter_map(
                    |below| match flow.cfg.predecessors[below][..] {
                        [above] if flow.loops.innermost[above] == flow.loops.innermost[below] => Some(above),
                        _ => None,
                    },
                );
            chosen.chain([block]).flat_map(condition)
        };
        let mut work: Vec<Value> =
            flow.exits[self.this].iter().flat_map(|&(from, _)| choosing(from, self.header())).collect();
        let mut seen = FxHashSet::default();
        let mut deciding = Vec::new();
        while let Some(value) = work.pop() {
            if !self.is_inside(value) || !seen.insert(value) {
                continue;
            }
            if let Def::Param(block) = function.values[value].def {
                let index = function.blocks[block].params.iter().take_while(|&&param| param != value).count();
                let heads = flow.loops.headed_by(block);
                let merges = heads.is_none_or(|headed| flow.loops.all[headed].latches.len() > 1);
                let top = if heads.is_some() { block } else { flow.dominators.parent[block].unwrap_or(block) };
                for (from, arg) in flow.cfg.incoming(function, block, index) {
                    work.push(arg);
                    if merges && flow.dominators.dominates(top, from) {
                        work.extend(choosing(from, top));
                    }
                }
            } else if let Some(inst) = function.producer(value) {
                deciding.push(inst);
                work.extend(&inst.args);
            }
        }
        deciding
    }

    fn is_invariant(&self, value: Value) -> bool {
        let mut work = vec![value];
        let mut seen = FxHashSet::default();
        while let Some(value) = work.pop() {
            match self.function.producer(value) {
                _ if !self.is_inside(value) || !seen.insert(value) => {}
                Some(inst) if inst.op.effect() <= Effect::ReadsConstant => work.extend(&inst.args),
                _ => return false,
            }
        }
        true
    }
}

/// Makes loads of the atomics with which `polls` only look. Such an atomic leaves its line dirty in the GPU's cache,
/// where a write by the host would never be seen.
pub fn look_without_writing(function: &mut Function, polls: &[Poll]) {
    for &value in polls.iter().flat_map(|poll| &poll.seen) {
        let Def::Result(inst) = function.values[value].def else { continue };
        let InstData { op: Op::Atomic(op, access), ref args, .. } = function.insts[inst] else { continue };
        let changes_nothing = match op {
            Atomic::Add | Atomic::Or | Atomic::Xor | Atomic::MaxU => function.as_const(args[1]) == Some(0),
            Atomic::CompareExchange => args[1] == args[2],
            _ => false,
        };
        if changes_nothing && access.space == Space::Global && !access.order.releases() {
            function.insts[inst].op = Op::Load(access);
            function.insts[inst].args.truncate(1);
        }
    }
}

/// Makes the loads with which `polls` watch shared memory acquire. A loop round a relaxed one has been seen never to
/// end on NVIDIA's driver.
pub fn acquire_shared(function: &mut Function, polls: &[Poll]) {
    for &value in polls.iter().flat_map(|poll| &poll.seen) {
        if let Def::Result(inst) = function.values[value].def
            && let Op::Load(access @ Access { space: Space::Shared, order: Order::Relaxed, .. }) =
                &mut function.insts[inst].op
        {
            access.order = Order::Acquire;
        }
    }
}

/// Whether a block may wait for one with a lower index, which a device need not have started.
pub fn waits_for_blocks(function: &Function, polls: &[Poll]) -> bool {
    polls.iter().any(Poll::waits_beyond_block) && reads_block_id(function)
}

/// Blocks that watch places of their own choosing, as in a look-back scan, are taken to wait for each other.
pub fn waiting(function: &Function, polls: &[Poll]) -> Waiting {
    let is_given = |base: &InstData| {
        matches!(base.op, Op::Load(Access { space: Space::Param, .. }) | Op::Special(Special::Implicit(_)))
    };
    let is_at_given_place = |&seen: &Value| {
        let base = function.producer(seen).and_then(|access| Span::of(function, access).base);
        base.and_then(|base| function.producer(base)).is_some_and(is_given)
    };
    let waits = |poll: &Poll| {
        poll.waits_beyond_block() && (poll.seen.iter().any(is_at_given_place) || !reads_block_id(function))
    };
    let on_others = polls.iter().any(waits);
    if on_others || function.live_insts().any(|inst| matches!(inst.op, Op::Clock { .. })) {
        let signals = |inst: &InstData| writes(inst, Space::Global) && is_ordered(inst);
        let alone = if on_others { Waiting::OnOthers } else { Waiting::OnTime };
        return if function.live_insts().any(signals) { Waiting::WithOthers } else { alone };
    }
    if polls.iter().any(Poll::waits_beyond_block) { Waiting::OnItself } else { Waiting::Never }
}

fn reads_block_id(function: &Function) -> bool {
    function.live_insts().any(|inst| matches!(inst.op, Op::Special(Special::BlockId(_))))
}

/// Numbers the blocks in the order in which they start. Gives what one thread runs first, to put the number at `word`.
pub fn number_blocks_on_arrival(function: &mut Function, word: u32) -> Preparation {
    let entry = function.entry;
    let (x, row, height) = prepend(function, entry, |b| {
        let number = b.load(PLAIN, Type::B32, b.u32(word));
        let [width, height] = [Implicit::GridX, Implicit::GridY].map(|extent| b.implicit(extent));
        (b.rem_u(number, width), b.div_u(number, width), height)
    });
    function.rewrite(|b, inst| match inst.op {
        Op::Special(Special::BlockId(Axis::X)) => replaced_by(x),
        Op::Special(Special::BlockId(Axis::Y)) => replaced_by(b.rem_u(row, height)),
        Op::Special(Special::BlockId(Axis::Z)) => replaced_by(b.div_u(row, height)),
        _ => None,
    });
    Box::new(move |b| {
        let counter = Access::ordered(Space::Global, Order::Relaxed, Scope::Device);
        // A grid-wide barrier has the first two words.
        let number = b.atomic(Atomic::Add, counter, b.add(b.implicit(Implicit::LaunchCounter), 8), b.u32(1));
        b.store(PLAIN, b.u32(word), number);
    })
}
