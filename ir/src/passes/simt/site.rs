//! The places at which threads meet, and what each becomes once they are known to be there together.

use super::board::{Board, barrier};
use super::graph::{forwarder, redirect};
use super::lanes::Lanes;
use super::ordering::ordering_global;
use crate::analysis::Cfg;
use crate::{Barrier, Block, Builder, Function, Inst, InstData, Op, Synchronize, Terminator, Value, Values};

/// An operation at which threads meet. [`annotate`] appends two operands to each, so that copies keep them.
pub struct Site {
    pub op: Synchronize,
    pub args: Values,
    pub orders_global: bool,
    /// False in the invocations that are here only because a workgroup barrier needs all.
    pub active: Value,
}

pub fn is_site(inst: &InstData) -> bool {
    matches!(inst.op, Op::Sync(sync) if !sync.is_native() && sync != Synchronize::Sleep)
}

/// Gives each site a block of its own that ends in a jump, each branch an empty one, and each loop one way in.
pub fn isolate(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &block in &cfg.order {
        let (back, forward): (Vec<Block>, Vec<Block>) =
            cfg.predecessors[block].iter().partition(|&&from| cfg.is_retreating(from, block));
        if !back.is_empty() {
            let door = forwarder(function, block);
            forward.into_iter().for_each(|from| redirect(function, from, block, door));
        }
    }
    for block in cfg.order {
        let insts = &function.blocks[block].insts;
        let sites = (0..insts.len()).filter(|&at| is_site(&function.insts[insts[at]]));
        let mut cuts: Vec<usize> = sites.flat_map(|at| [at, at + 1]).collect();
        cuts.extend(matches!(function.blocks[block].terminator, Terminator::Branch { .. }).then_some(insts.len()));
        for at in cuts.into_iter().rev() {
            let rest = function.split_block(block, at);
            function.blocks[block].terminator = Terminator::Jump(rest.into());
        }
    }
}

/// Appends the operands that [`Site`] reads.
pub fn annotate(function: &mut Function) {
    let cfg = Cfg::new(function);
    let ordering = ordering_global(function, &cfg);
    for block in cfg.order {
        if let Some(inst) = instruction(function, block) {
            let flags = [ordering[block], true].map(|flag| function.constant(crate::Type::Pred, flag.into()));
            function.insts[inst].args.extend(flags);
        }
    }
}

pub fn instruction(function: &Function, block: Block) -> Option<Inst> {
    function.blocks[block].insts.iter().copied().find(|&inst| is_site(&function.insts[inst]))
}

impl Site {
    pub fn of(function: &Function, inst: &InstData) -> Option<Site> {
        let (Op::Sync(op), true, [args @ .., orders_global, active]) = (inst.op, is_site(inst), &inst.args[..]) else {
            return None;
        };
        let orders_global = op.orders_memory() && function.as_const(*orders_global) == Some(1);
        Some(Site { op, args: args.into(), orders_global, active: *active })
    }

    pub fn in_block(function: &Function, block: Block) -> Option<Site> {
        Site::of(function, &function.insts[instruction(function, block)?])
    }

    pub fn is_barrier(&self) -> bool {
        matches!(self.op, Synchronize::Barrier(_))
    }

    /// Every invocation of the workgroup is here; or, if only a subgroup takes part, every lane that is waited for.
    pub fn lower(&self, b: &Builder, board: &Board, lanes: Lanes) -> Option<Value> {
        let any = |predicate| board.any(b, [b.and(predicate, self.active)], self.orders_global)[0];
        match self.op {
            Synchronize::Barrier(Barrier::Count) => {
                return Some(board.count(b, b.and(self.args[2], self.active), self.orders_global));
            }
            Synchronize::Barrier(Barrier::Any) => return Some(any(self.args[2])),
            Synchronize::Barrier(Barrier::All) => return Some(b.not(any(b.not(self.args[2])))),
            Synchronize::ActiveMask => return Some(lanes.ballot(b, self.active)),
            Synchronize::Warp(op) if !self.op.orders_memory() => return lanes.meet(b, op, &self.args, self.active),
            Synchronize::Barrier(_) => barrier(b, self.orders_global),
            _ => lanes.order_memory(b, self.orders_global),
        }
        None
    }
}
