//! Gives each invocation the work of several threads.
//!
//! Their loads are then in flight together, which a short kernel needs to fill a large GPU's memory bus. Loads that
//! they have in common happen once, and neighbouring ones become vectors. Threads may interleave in any way between
//! barriers, so this needs no knowledge of what their accesses overlap.
//!
//! Each way of choosing the threads is built and optimised, and a rough model of a GPU picks among them.

mod cost;
mod jam;
mod pack;

pub use pack::pack_blocks;

use super::copy::weight;
use crate::analysis::{Extent, use_counts};
use crate::{Axis, Barrier, Builder, Function, Op, Operand, Order, Space, Special, Synchronize, Value};

const MAX_WEIGHT: usize = 800;
/// Fewer would leave a large GPU partly idle.
const MIN_INVOCATIONS: u64 = 1 << 16;
const MIN_WORKGROUPS: u64 = 1000;
const MIN_WORKGROUP_SIZE: u32 = 32;
/// More would spill on most GPUs.
const MAX_LIVE_WORDS: u32 = 112;
/// The model is rough, so it must promise this share of the original's time or less.
const WORTHWHILE: f64 = 0.8;

/// Which threads an invocation stands for.
#[derive(Clone, Copy, Debug)]
struct Grouping {
    /// The `ThreadId` or `BlockId` in which they are consecutive. They agree in all the others.
    id: Special,
    count: u32,
}

/// `extent` holds the exact grid. Returns the block and the grid to launch instead, if the kernel was changed.
pub fn merge_threads(
    function: &mut Function,
    extent: Extent,
    optimise: impl Fn(&mut Function, Extent),
) -> Option<Extent> {
    let shares_memory = survey(function)?;
    let ids = Axis::ALL.map(Special::ThreadId).into_iter().chain(Axis::ALL.map(Special::BlockId));
    let mut groupings: Vec<(Grouping, Extent)> = ids
        .filter(|id| !(shares_memory && matches!(id, Special::BlockId(_))))
        .filter_map(|id| {
            [4, 2].map(|count| Grouping { id, count }).into_iter().find_map(|it| Some((it, it.shrink(extent)?)))
        })
        .collect();
    groupings.retain(|(grouping, _)| function.live_insts().any(|inst| inst.op == Op::Special(grouping.id)));
    if groupings.is_empty() {
        return None;
    }
    let estimate = |mut function: Function, extent| {
        optimise(&mut function, extent);
        (cost::live_words(&function) <= MAX_LIVE_WORDS).then(|| cost::cycles(&function, extent))
    };
    let mut best = None;
    let mut least = estimate(function.clone(), extent)? * WORTHWHILE;
    for (grouping, smaller) in groupings {
        let Some(jammed) = jam::jam(&grouping.with_tail_guard(function, extent), grouping) else { continue };
        let cycles = estimate(jammed.clone(), smaller);
        log::debug!("{}: {grouping:?} takes {cycles:.0?} cycles, against {least:.0}", function.name);
        if let Some(cycles) = cycles.filter(|&cycles| cycles < least) {
            (best, least) = (Some((jammed, smaller)), cycles);
        }
    }
    let (jammed, smaller) = best?;
    *function = jammed;
    Some(smaller)
}

/// Whether the threads of a block share memory or meet. `None` if the kernel is too long, has nothing to gain, or
/// could tell that its threads are merged.
fn survey(function: &Function) -> Option<bool> {
    let uses = use_counts(function);
    let mut size = 0;
    let mut loads = false;
    let mut shares_memory = false;
    for inst in function.live_insts() {
        let is_allowed = match inst.op {
            Op::Load(access) | Op::Store(access) => access.order == Order::Plain && access.space != Space::Local,
            // A thread could wait on the result for one that now runs after it.
            Op::Atomic(_, access) => {
                access.order == Order::Relaxed && access.space != Space::Local && uses[inst.results.first()] == 0
            }
            Op::Sync(sync) => {
                sync == Synchronize::Barrier(Barrier::Wait)
                    && inst.args.iter().all(|&arg| function.as_const(arg) == Some(0))
            }
            Op::Special(Special::FlatThreadId) | Op::SlotAddress(_) | Op::Fence(..) | Op::Clock { .. } => false,
            // An invocation has only one query.
            Op::StartRay => false,
            _ => true,
        };
        size += weight(inst.op);
        if !is_allowed || size > MAX_WEIGHT {
            return None;
        }
        let space = inst.op.access().map(|access| access.space);
        loads |= matches!(space, Some(Space::Global | Space::Shared));
        shares_memory |= space == Some(Space::Shared) || matches!(inst.op, Op::Sync(_));
    }
    loads.then_some(shares_memory)
}

impl Grouping {
    fn shrink(self, mut extent: Extent) -> Option<Extent> {
        let is_enough = match self.id {
            Special::ThreadId(axis) => {
                let size = &mut extent.block[axis as usize];
                *size = size.is_multiple_of(self.count).then_some(*size / self.count)?;
                extent.threads() >= MIN_WORKGROUP_SIZE
            }
            Special::BlockId(axis) => {
                let size = &mut extent.grid[axis as usize];
                *size =
                    (size.is_multiple_of(self.count) || *size >= 8 * self.count).then(|| size.div_ceil(self.count))?;
                extent.blocks() >= MIN_WORKGROUPS
            }
            _ => false,
        };
        (is_enough && extent.blocks().saturating_mul(extent.threads().into()) >= MIN_INVOCATIONS).then_some(extent)
    }

    /// The last workgroup may stand for blocks past the end of the grid, which must do nothing.
    fn with_tail_guard(self, function: &Function, extent: Extent) -> Function {
        let mut guarded = function.clone();
        if let Special::BlockId(axis) = self.id
            && !extent.grid[axis as usize].is_multiple_of(self.count)
        {
            guarded.entry = guarded.add_block(&[]);
            let b = Builder::new(&mut guarded);
            b.if_then(b.ge_u(b.special(self.id), extent.grid[axis as usize]), || b.exit());
            b.jump(function.entry);
        }
        guarded
    }

    /// The id of one of the threads that this invocation stands for.
    fn id_of(self, b: &Builder, thread: impl Operand) -> Value {
        b.add(b.mul(b.special(self.id), self.count), thread)
    }
}
