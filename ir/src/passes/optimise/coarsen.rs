//! Gives each invocation the work of the same thread in several blocks, with their loads in flight together.
//!
//! A short kernel keeps too few bytes in flight to fill a large GPU's memory bus. Threads that never meet may
//! interleave in any way, so this needs no knowledge of what their accesses overlap.

use super::copy::{Copies, copied, copy_insts, weight};
use crate::analysis::{Cfg, Classes};
use crate::{Axis, Block, Builder, Function, Inst, Op, Order, Space, Special, Table, Terminator, Value, Values};

/// Every path is run for every thread, so only short kernels gain.
const MAX_SIZE: usize = 160;
const MAX_BLOCKS_MERGED: u32 = 4;
/// Words that each invocation should have in flight.
const WORDS_IN_FLIGHT: u32 = 32;
/// Fewer invocations would leave a large GPU partly idle.
const MIN_INVOCATIONS: u64 = 1 << 18;

/// Returns the grid to dispatch instead of `grid`, if the kernel was changed.
pub fn merge_blocks(function: &mut Function, threads: u32, mut grid: [u32; 3]) -> Option<[u32; 3]> {
    let cfg = Cfg::new(function);
    let invocations = grid.iter().fold(u64::from(threads), |product, &size| product.saturating_mul(size.into()));
    let most = WORDS_IN_FLIGHT.checked_div(words_loaded(function, &cfg)?)?.min(MAX_BLOCKS_MERGED);
    let count = 1 << (invocations / MIN_INVOCATIONS).min(most.into()).checked_ilog2().filter(|&log| log > 0)?;
    let axis = Axis::ALL.into_iter().find(|&axis| {
        let size = grid[axis as usize];
        size.is_multiple_of(count) || size >= 16 * count
    })?;

    let old = function.clone();
    function.entry = function.add_block(&[]);
    let b = Builder::new(function);
    let first = b.mul(b.special(Special::BlockId(axis)), count);
    let thread = |index: u32| {
        let id = b.add(first, index);
        let mut active = old.blocks.side(b.bool(false));
        active[old.entry] = b.lt_u(id, grid[axis as usize]);
        let reads_id = old.live_insts().filter(|inst| inst.op == Op::Special(Special::BlockId(axis)));
        Thread { copies: reads_id.map(|inst| (inst.results.first(), id)).collect(), active }
    };
    let mut merged: Vec<Thread> = (0..count).map(thread).collect();
    for &block in &cfg.order {
        for (pure, accesses) in stages(&old, block, Op::Special(Special::BlockId(axis))) {
            for thread in &mut merged {
                copy_insts(&b, &pure, &mut thread.copies);
                thread.access(&b, block, &accesses);
            }
        }
        merged.iter_mut().for_each(|thread| thread.leave(&b, &old, block));
    }
    b.terminate(Terminator::Exit);
    grid[axis as usize] = grid[axis as usize].div_ceil(count);
    Some(grid)
}

/// `None` if the kernel is long, or has a loop, or has threads that share anything but global memory.
fn words_loaded(function: &Function, cfg: &Cfg) -> Option<u32> {
    let (mut words, mut size) = (0, 0);
    for &block in &cfg.order {
        if cfg.predecessors[block].iter().any(|&from| cfg.is_retreating(from, block)) {
            return None;
        }
        for inst in function.insts_of(block) {
            size += weight(inst.op);
            match (inst.op, inst.op.access().map(|access| (access.space, access.order))) {
                (Op::Load(_), Some((Space::Global, Order::Plain))) => {
                    words += function.accessed_bytes(inst).div_ceil(4)
                }
                (Op::Store(_), Some((Space::Global, Order::Plain))) | (_, Some((Space::Param, _))) => {}
                _ if function.can_run_anywhere(inst) => {}
                _ => return None,
            }
        }
    }
    (size <= MAX_SIZE).then_some(words)
}

/// Splits a block's instructions, except `skipped`, into stages of arithmetic and then accesses. No instruction
/// needs what its own stage loads.
fn stages(function: &Function, block: Block, skipped: Op) -> Vec<(Vec<Inst>, Vec<Inst>)> {
    let mut stages: Vec<(Vec<Inst>, Vec<Inst>)> = Vec::new();
    let mut ready = function.values.side(0);
    let mut latest_access = [0; Classes::COUNT];
    for &inst in function.blocks[block].insts.iter().filter(|&&inst| function.insts[inst].op != skipped) {
        let data = &function.insts[inst];
        let global = data.op.access().filter(|access| access.space == Space::Global);
        let mut stage = data.args.iter().map(|&arg| ready[arg]).max().unwrap_or(0);
        if let Some(class) = global.and_then(Classes::index) {
            stage = stage.max(latest_access[class]);
            latest_access[class] = stage;
        }
        data.results.iter().for_each(|result| ready[result] = stage + usize::from(global.is_some()));
        stages.resize(stages.len().max(stage + 1), Default::default());
        if global.is_some() { &mut stages[stage].1 } else { &mut stages[stage].0 }.push(inst);
    }
    stages
}

/// One of the threads that an invocation stands for.
struct Thread {
    copies: Copies,
    /// Whether the thread reaches each block.
    active: Table<Block, Value>,
}

impl Thread {
    fn access(&mut self, b: &Builder, block: Block, accesses: &[Inst]) {
        if accesses.is_empty() {
            return;
        }
        let results: Values = accesses.iter().flat_map(|&inst| b.function().insts[inst].results.iter()).collect();
        let run = || {
            copy_insts(b, accesses, &mut self.copies);
            copied(&self.copies, &results)
        };
        let skip = || results.iter().map(|&result| b.undefined(b.ty(result))).collect();
        let loaded = b.if_else(self.active[block], run, skip);
        self.copies.extend(results.into_iter().zip(loaded));
    }

    fn leave(&mut self, b: &Builder, old: &Function, block: Block) {
        let terminator = &old.blocks[block].terminator;
        let condition = copied(&self.copies, terminator.operands()).first().copied().unwrap_or_else(|| b.bool(true));
        for (edge, side) in terminator.edges().iter().zip([condition, b.not(condition)]) {
            let taken = b.and(self.active[block], side);
            self.active[edge.target] = b.or(self.active[edge.target], taken);
            for (&param, arg) in old.blocks[edge.target].params.iter().zip(copied(&self.copies, &edge.args)) {
                self.copies.entry(param).and_modify(|earlier| *earlier = b.select(taken, arg, *earlier)).or_insert(arg);
            }
        }
    }
}
