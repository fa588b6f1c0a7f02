//! Lowers barriers and warp operations to what workgroups and subgroups offer.
//! `docs/internals/warps.md` describes the methods.
//!
//! Most sites are reached by all the threads that they wait for, together, and are replaced where they stand. The
//! regions around the others become a `convoy` or, as a last resort, are made to pause and `resume`.

mod alone;
mod batch;
mod board;
mod convoy;
mod faults;
mod graph;
mod in_step;
mod lanes;
mod ordering;
mod pauses;
mod plan;
mod polling;
mod recompute;
mod reduce;
mod resume;
mod rounds;
mod site;
mod spill;
mod waiting;

use super::reducible::make_reducible;
use super::ssa::{Lifetime, restore_dominance};
use crate::analysis::uniformity::Flow;
use crate::{Builder, Dialect, Features, Function, Kernel, Op, Result, Special, Synchronize, Type, Values};
use board::Board;
pub(super) use graph::leading_to;
pub use in_step::keep_in_step;
use lanes::Lanes;
pub(super) use lanes::{by_class, highest, subgroup};
use plan::{Machine, Resumable, Survey};
use polling::Poll;
pub(super) use reduce::is_whole;
use rounds::Group;
use site::Site;

const SLEEP: Op = Op::Sync(Synchronize::Sleep);
/// Each sleep is a loop, and a kernel with more than this many would take a driver longer to compile than they save.
const MAX_SLEEPS: usize = 32;
/// A region that is entered after many barriers, such as a subroutine, would put them all in one loop with its rounds,
/// round which every value is live. With more entries than this, the workgroup's rounds do the subgroup's work too.
const MAX_SUBGROUP_ENTRIES: usize = 4;

/// Leaves only native barriers and subgroup operations. The result may use variables.
pub fn lower(kernel: &mut Kernel) -> Result<()> {
    let native = kernel.capabilities.has(Features::SUBGROUP32);
    ordering::mark_lockstep(&mut kernel.body);
    if !native {
        ordering::mark_plain_handovers(&mut kernel.body);
    }
    let mut polls = polling::find(&kernel.body, &Flow::new(&kernel.body));
    let threads = kernel.interface.workgroup_size;
    let waits_for_blocks = polling::waits_for_blocks(&kernel.body, &polls);
    polling::look_without_writing(&mut kernel.body, &polls);
    polling::acquire_shared(&mut kernel.body, &polls);
    kernel.interface.waiting = polling::waiting(&kernel.body, &polls);
    if threads == 1 {
        alone::remove_sites(&mut kernel.body);
    }
    let uses_warps = kernel.body.live_insts().any(|inst| site::is_site(inst) && !is_plain_barrier(&kernel.body, inst));

    let size = kernel.capabilities.subgroup_size;
    let has_polling_lanes = threads > 1 && !polls.is_empty();
    if native && (uses_warps || has_polling_lanes) {
        kernel.interface.subgroup_size = Some(size);
        kernel.interface.workgroup_size = threads.next_multiple_of(size);
    } else if uses_warps {
        kernel.note_emulation("warps");
    }
    let machine = Machine {
        subgroup: native.then_some(size),
        subgroup_progress: kernel.capabilities.has(Features::SUBGROUP_PROGRESS),
        subgroup_rounds: native,
        invocations: kernel.interface.workgroup_size,
    };
    let board = Board::new(kernel);
    let lanes = match machine.subgroup {
        Some(size) => Lanes::Subgroup { mask: if size == 32 { Type::B32 } else { Type::B64 } },
        None => Lanes::Board { board: &board, threads },
    };

    let decide_start = faults::stop_after_failure(kernel, &polls, &board);
    polls.retain(|_| has_polling_lanes);
    let meets = has_polling_lanes || kernel.body.live_insts().any(site::is_site);
    if meets {
        start(&mut kernel.body, threads, machine.invocations);
        bring_together(kernel, &polls, Group { whole_workgroup: true, machine, lanes, board: &board });
    }
    if meets && !native {
        batch::lower(&mut kernel.body, &board, lanes);
    }
    // A sleep may be as short as nothing, which spares every scan a clock that only Intel's newest compilers have.
    let sleeps = kernel.capabilities.has(Features::CLOCK | Features::SUBGROUP_PROGRESS)
        && !kernel.capabilities.dialect.contains(Dialect::KERNEL)
        && kernel.body.live_insts().filter(|inst| inst.op == SLEEP).count() <= MAX_SLEEPS;
    kernel.body.rewrite(|b, inst| match inst.op {
        SLEEP if sleeps => {
            waiting::sleep(b, inst.args[0]);
            Some(Values::new())
        }
        SLEEP | faults::FAILING => Some(Values::new()),
        _ => Some(Site::of(inst)?.lower(b, &board, lanes).into_iter().collect()),
    });
    if meets {
        restore_dominance(&mut kernel.body, Lifetime::Unknown);
        ordering::relax_barriers(&mut kernel.body);
    }
    if native && !kernel.capabilities.has(Features::SUBGROUP_REDUCE) {
        reduce::by_shuffles(&mut kernel.body, size);
    }
    waiting::keep_vectors_whole(&mut kernel.body, !machine.subgroup_progress && waits_for_blocks);
    let numbers_blocks = waits_for_blocks && !kernel.capabilities.has(Features::ORDERED_WORKGROUPS);
    let number_block = numbers_blocks.then(|| polling::number_blocks_on_arrival(&mut kernel.body, board.reserve(1)));
    board.open(&mut kernel.body, decide_start.into_iter().chain(number_block).collect());
    board.place(kernel);
    Ok(())
}

/// Whether an instruction is a barrier for the whole block, to which warps mean nothing.
fn is_plain_barrier(function: &Function, inst: &crate::InstData) -> bool {
    matches!(inst.op, Op::Sync(Synchronize::Barrier(op)) if op != crate::Barrier::Arrive)
        && function.as_const(inst.args[1]) == Some(0)
}

/// Gives the kernel an entry that is in no region, after which the invocations that only fill a subgroup exit.
fn start(function: &mut Function, threads: u32, invocations: u32) {
    if invocations > threads {
        let body = function.entry;
        let entry = graph::new_entry(function);
        let b = Builder::at(function, entry);
        b.if_then(b.ge_u(b.special(Special::FlatThreadId), threads), || b.exit());
        b.jump(body);
    }
    site::isolate(function);
    site::annotate(function);
    graph::new_entry(function);
}

/// Reshapes the kernel until each site is reached together by all who take part in it.
fn bring_together(kernel: &mut Kernel, polls: &[Poll], mut group: Group) {
    let mut flow = Flow::new(&kernel.body);
    let mut survey = Survey::new(&kernel.body, &flow, group.machine, polls);
    let mut by_subgroup = survey.for_subgroups();
    if survey.has_barriers() && by_subgroup.most_entries(&flow.cfg) > MAX_SUBGROUP_ENTRIES {
        group.machine.subgroup_rounds = false;
        survey = Survey::new(&kernel.body, &flow, group.machine, polls);
        by_subgroup = Resumable::default();
    }
    let (mut by_workgroup, mut convoys) = survey.for_workgroup();
    if !by_subgroup.regions.is_empty() {
        kernel.note_emulation("independent lanes");
        recompute::at_uses(&mut kernel.body, by_subgroup.regions.iter().flatten());
        let same_flow = resume::build(&mut kernel.body, by_subgroup, Group { whole_workgroup: false, ..group });
        if same_flow && by_workgroup.regions.is_empty() && convoys.is_empty() {
            return;
        }
        restore_dominance(&mut kernel.body, Lifetime::Unknown);
        make_reducible(&mut kernel.body);
        site::isolate(&mut kernel.body);
        flow = Flow::new(&kernel.body);
        (by_workgroup, convoys) = Survey::new(&kernel.body, &flow, group.machine, polls).for_workgroup();
    }
    if !by_workgroup.regions.is_empty() {
        kernel.note_emulation("resumable threads");
    }
    log::debug!("{}: {} convoys and {} resumable regions", kernel.body.name, convoys.len(), by_workgroup.regions.len());
    let reshaped = by_workgroup.regions.iter().chain(convoys.iter().map(|convoy| &convoy.blocks));
    recompute::at_uses(&mut kernel.body, reshaped.flatten());
    convoy::build(&mut kernel.body, &flow, group.board, convoys);
    resume::build(&mut kernel.body, by_workgroup, group);
}
