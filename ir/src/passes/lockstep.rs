//! Keeps a warp's lanes in step around accesses to shared memory for which the program names no barrier.

use crate::analysis::Cfg;
use crate::{Function, InstData, Op, Space, Synchronize};
use rustc_hash::FxHashSet;

type Test<'a> = &'a dyn Fn(&InstData) -> bool;

/// A warp runs `ldmatrix` and `stmatrix` as one, so programs put no `__syncwarp` between them and the lanes' own
/// accesses. Every access is in a known space.
pub fn around_warp_accesses(function: &mut Function) {
    let by_warp = |inst: &InstData| inst.op.access().is_some_and(|access| access.by_warp);
    if !function.live_insts().any(by_warp) {
        return;
    }
    let is_shared = |inst: &InstData| inst.op.access().is_some_and(|access| access.space == Space::Shared);
    let writes = |inst: &InstData| is_shared(inst) && !matches!(inst.op, Op::Load(_));
    let by_lane = |inst: &InstData| is_shared(inst) && !by_warp(inst);
    mark(function, &|inst| by_warp(inst) && !writes(inst), [&writes; 2]);
    mark(function, &|inst| by_warp(inst) && writes(inst), [&by_lane; 2]);
    function.insts.values_mut().filter_map(|inst| inst.op.access_mut()).for_each(|access| access.by_warp = false);
}

/// Puts a mark before each `subject` that may follow the first hazard, and after each that the second may follow,
/// unless something between them orders memory.
pub fn mark(function: &mut Function, subject: Test, hazards: [Test; 2]) {
    let synchronises = |inst: &InstData| matches!(inst.op, Op::Sync(sync) if sync.orders_memory());
    let cfg = Cfg::new(function);
    let mut marked = FxHashSet::default();
    for (backwards, hazard) in [false, true].into_iter().zip(hazards) {
        let scan = |block, mut exposed: bool, marked: &mut FxHashSet<_>| {
            let mut insts = function.blocks[block].insts.clone();
            if backwards {
                insts.reverse();
            }
            for inst in insts {
                let data = &function.insts[inst];
                if exposed && subject(data) {
                    marked.insert((inst, backwards));
                }
                exposed = hazard(data) || exposed && !subject(data) && !synchronises(data);
            }
            exposed
        };
        let mut entered = function.blocks.side(false);
        let mut work = cfg.order.clone();
        while let Some(block) = work.pop() {
            if scan(block, entered[block], &mut marked) {
                let successors = function.blocks[block].terminator.successors();
                let next = if backwards { cfg.predecessors[block].clone() } else { successors.collect() };
                work.extend(next.into_iter().filter(|&next| !std::mem::replace(&mut entered[next], true)));
            }
        }
    }
    for block in cfg.order {
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let line = function.insts[inst].line;
            let [before, after] = [false, true].map(|side| {
                marked
                    .contains(&(inst, side))
                    .then(|| function.add_inst(Op::Sync(Synchronize::Lockstep), &[], &[], line))
            });
            function.blocks[block].insts.extend([before, Some(inst), after].into_iter().flatten());
        }
    }
}
