//! Stops a context's threads once one of them has failed.
//!
//! No API can stop a dispatch, so a thread that fails sets the word at [`Implicit::Stop`] and exits. Others look at that
//! word when they start, and now and then in loops. A flag in shared memory tells the thread's own block, which also
//! ends at its next barrier. An assertion raises that flag at once, so its long report can wait until the block has ended.

use super::board::{self, Board, Preparation};
use super::graph::{self, Blocks, blocks_where, following, forwarder, leading_to, members, redirect};
use super::polling::Poll;
use super::site::is_site;
use crate::analysis::uniformity::{Flow, Level, Uniformity};
use crate::analysis::{Cfg, Nest};
use crate::passes::ssa::promote_variables;
use crate::{
    Access, Barrier, Block, Builder, Effect, Function, Implicit, InstData, Kernel, Loop, Op, Order, Scope, Service,
    Space, Synchronize, Type, Value, mailbox,
};

pub const FAILING: Op = Op::Service(Service::Failing);

const TRIPS_BETWEEN_LOOKS: u32 = 1024;
/// A kernel with more places at which a thread may first write waits for its look when it starts.
const MAX_FIRST_WRITES: usize = 16;
const REPORT: Access = Access::ordered(Space::Global, Order::Relaxed, Scope::System);
/// Sees a failure in a kernel that is still running.
const FRESH: Access = Access::ordered(Space::Global, Order::Relaxed, Scope::Device);
/// Is sure to see only a failure in an earlier kernel, but is served by the nearest cache.
const CACHED: Access = Access::plain(Space::Global);

/// Gives what one thread of each block has to run before the others start.
pub fn stop_after_failure(kernel: &mut Kernel, polls: &[Poll], board: &Board) -> Option<Preparation> {
    let function = &mut kernel.body;
    let can_fail = members(&reporting_blocks(function, &Cfg::new(function))).next().is_some();
    kernel.interface.can_fail = can_fail;
    if !can_fail && !kernel.variant.stoppable {
        return None;
    }
    let threads_meet = function.live_insts().any(|inst| matches!(inst.op, Op::Sync(_) | Op::Matrix(_)));
    if can_fail {
        let headers = loops_that_may_last(function, polls);
        announce_failures(function, board, kernel.interface.workgroup_size, !polls.is_empty());
        look_in_loops(function, headers, board);
    } else {
        // Only these wait for what a thread that has stopped might have done.
        let waits = polls.iter().filter(|poll| poll.waits_beyond_block());
        look_in_loops(function, waits.map(|poll| poll.header).collect(), board);
    }

    // Threads that meet must agree on whether to start.
    let verdict = threads_meet.then(|| board.reserve(1));
    if can_fail && !threads_meet {
        stop_before_writes(function);
    }
    let entry = graph::new_entry(function);
    exit_if(function, entry, 0, |b| match verdict {
        Some(word) => b.ne(b.load(board::PLAIN, Type::B32, b.u32(word)), 0),
        None => b.ne(look(b, CACHED), 0),
    });
    promote_variables(function);
    let access = if can_fail { FRESH } else { CACHED };
    let word = verdict?;
    Some(Box::new(move |b| b.store(board::PLAIN, b.u32(word), look(b, access))))
}

fn look(b: &Builder, access: Access) -> Value {
    b.load(access, Type::B32, b.implicit(Implicit::Stop))
}

/// Builds something before the instruction of `block` that has the index `at`.
fn insert(function: &mut Function, block: Block, at: usize, build: impl FnOnce(&Builder)) {
    let rest = function.split_block(block, at);
    let b = Builder::at(function, block);
    build(&b);
    b.jump(rest);
}

fn exit_if(function: &mut Function, block: Block, at: usize, condition: impl FnOnce(&Builder) -> Value) {
    insert(function, block, at, |b| b.if_then(condition(b), || b.exit()));
}

/// Tells other blocks of a failure, and ends the thread's own block at the barriers that the rest of it may come to.
fn announce_failures(function: &mut Function, board: &Board, threads: u32, has_polls: bool) {
    let flow = Flow::new(function);
    let reports = reporting_blocks(function, &flow.cfg);
    let barriers = barriers_after(function, &flow, &reports, threads);
    members(&reports).for_each(|block| {
        let b = Builder::at(function, block);
        b.store(FRESH, b.implicit(Implicit::Stop), b.u32(1));
    });
    if barriers.is_empty() && !(has_polls && threads > 1) {
        return;
    }
    members(&reports).for_each(|block| board.fail(&Builder::at(function, block)));
    for (block, at) in barriers.into_iter().rev() {
        exit_if(function, block, at + 1, |b| board.has_failed(b));
    }
    ways_to_report(function).into_iter().for_each(|way| board.fail(&Builder::at(function, way)));
}

/// Gives a new block on each edge to the report that assertions share.
fn ways_to_report(function: &mut Function) -> Vec<Block> {
    let cfg = Cfg::new(function);
    let mut ways = Vec::new();
    for &block in &cfg.order {
        let Some(at) = function.insts_of(block).position(|inst| inst.op == FAILING) else { continue };
        let mut sources = cfg.predecessors[block].to_vec();
        let mut report = block;
        if sources.is_empty() || function.insts_of(block).take(at).any(|inst| inst.op.effect() != Effect::Pure) {
            report = function.split_block(block, at);
            Builder::at(function, block).jump(report);
            sources = vec![block];
        }
        for source in sources {
            let way = forwarder(function, report);
            redirect(function, source, report, way);
            ways.push(way);
        }
    }
    ways
}

/// The blocks of that report.
pub fn assertion_report(function: &Function, cfg: &Cfg) -> Blocks {
    let starts = blocks_where(function, cfg, |block| function.insts_of(block).any(|inst| inst.op == FAILING));
    following(function, starts, |_| false)
}

/// The barriers that some threads of a block may reach when others have failed, each as a block and an index.
fn barriers_after(function: &Function, flow: &Flow, reports: &Blocks, threads: u32) -> Vec<(Block, usize)> {
    let waits = |inst: &InstData| matches!(inst.op, Op::Sync(Synchronize::Barrier(op)) if op != Barrier::Arrive);
    if threads == 1 || !function.live_insts().any(waits) {
        return Vec::new();
    }
    let apart = Uniformity::new(function, flow, threads, |_, _| false).apart(Level::Block, |_| true);
    // Several assertions share one report, so each way to it is followed back to where the threads parted.
    let parted = blocks_where(function, &flow.cfg, |block| reports[block] && apart[block]);
    let parted = leading_to(&flow.cfg, parted, |block| !apart[block]);
    let mut after = following(function, parted, |_| false);
    // A failure opens every barrier where some have counts, since the threads that they wait for may have ended.
    let has_count = |inst: &InstData| waits(inst) && function.as_const(inst.args[1]) != Some(0);
    if function.live_insts().any(has_count) {
        after = blocks_where(function, &flow.cfg, |_| true);
    }
    let places =
        |block| function.insts_of(block).enumerate().filter(|(_, inst)| waits(inst)).map(move |(at, _)| (block, at));
    members(&after).flat_map(places).collect()
}

/// The headers of the loops in which a thread should look. A way out for single threads makes later barriers and warp
/// operations slow, and a look would slow the innermost loop of a nest, so those are spared unless they wait.
fn loops_that_may_last(function: &Function, polls: &[Poll]) -> Vec<Block> {
    let nest = Nest::new(function);
    let bodies = nest.loops.bodies(&nest.cfg);
    let sites = blocks_where(function, &nest.cfg, |block| function.insts_of(block).any(is_site));
    let before_sites = leading_to(&nest.cfg, sites, |_| false);
    let is_counted = |this: Loop| {
        nest.simple(function, this).is_some_and(|simple| {
            let tests = nest.continuing_tests(function, simple);
            tests.into_iter().any(|(value, ..)| nest.affine(function, simple, value).is_some())
        })
    };
    let may_last = |this: Loop| {
        let data = &nest.loops.all[this];
        let mut insts = bodies[this].iter().flat_map(|&block| function.insts_of(block));
        let waits = polls.iter().any(|poll| poll.header == data.header)
            || insts.any(|inst| matches!(inst.op, Op::Clock { .. } | Op::Sync(Synchronize::Sleep)))
            || nest.exits(function, this, &bodies[this]).is_empty();
        waits || !before_sites[data.header] && (data.parent.is_none() || !is_counted(this))
    };
    let reporting = assertion_report(function, &nest.cfg);
    let lasting = nest.loops.all.iter().filter(|&(this, data)| !reporting[data.header] && may_last(this));
    lasting.map(|(_, data)| data.header).collect()
}

fn look_in_loops(function: &mut Function, headers: Vec<Block>, board: &Board) {
    let count = graph::counter(&Builder::new(function));
    for header in headers {
        insert(function, header, 0, |b| {
            let trips = b.add(b.get(count), 1);
            b.set(count, trips);
            b.if_then(b.eq(b.and(trips, TRIPS_BETWEEN_LOOKS - 1), 0), || {
                b.if_then(b.or(b.ne(look(b, FRESH), 0), board.has_failed(b)), || b.exit());
            });
        });
    }
}

/// Each thread looks when it starts, but waits for the answer only at its first write, so its own loads hide the delay.
fn stop_before_writes(function: &mut Function) {
    let entry = graph::new_entry(function);
    let seen = look(&Builder::at(function, entry), FRESH);
    let writes = |inst: &InstData| {
        !matches!(inst.op, Op::Load(_)) && inst.op.access().is_some_and(|access| access.space == Space::Global)
    };
    let first_write = |block| function.insts_of(block).position(writes);
    let cfg = Cfg::new(function);
    let mut has_not_written = function.blocks.side(false);
    has_not_written[entry] = true;
    let reached = graph::flood(has_not_written, |block| {
        function.blocks[block].terminator.successors().filter(move |_| first_write(block).is_none())
    });
    let firsts =
        cfg.order.iter().filter(|&&block| reached[block]).filter_map(|&block| Some((block, first_write(block)?)));
    let mut firsts = Vec::from_iter(firsts);
    if firsts.len() > MAX_FIRST_WRITES {
        firsts = vec![(entry, function.blocks[entry].insts.len())];
    }
    for (block, at) in firsts {
        exit_if(function, block, at, |b| b.ne(seen, 0));
    }
}

/// The blocks in which a thread may really report a failure to the host.
fn reporting_blocks(function: &Function, cfg: &Cfg) -> Blocks {
    const { assert!(mailbox::FAULT == 0) };
    let reports = |inst: &InstData| {
        inst.op == Op::Store(REPORT) && function.producer(inst.args[0]).is_some_and(|at| is(at, Implicit::Mailbox))
    };
    let is_possible = |block: Block| match cfg.predecessors[block][..] {
        [] => true,
        ref sources => sources.iter().any(|&source| match function.blocks[source].terminator.operands() {
            &[condition] => !tests_only_launch_counter(function, condition),
            _ => true,
        }),
    };
    blocks_where(function, cfg, |block| function.insts_of(block).any(reports) && is_possible(block))
}

pub fn is(inst: &InstData, implicit: Implicit) -> bool {
    inst.op == Op::Special(crate::Special::Implicit(implicit))
}

/// Every grid barrier traps if its workspace is null, which it never is.
fn tests_only_launch_counter(function: &Function, condition: Value) -> bool {
    const MAX_STEPS: usize = 16;
    let mut work = vec![condition];
    for _ in 0..MAX_STEPS {
        let Some(value) = work.pop() else { return true };
        match function.producer(value) {
            _ if function.as_const(value).is_some() => {}
            Some(inst) if is(inst, Implicit::LaunchCounter) => {}
            Some(inst) if inst.op.effect() == Effect::Pure && !inst.args.is_empty() => work.extend(&inst.args),
            _ => return false,
        }
    }
    false
}
