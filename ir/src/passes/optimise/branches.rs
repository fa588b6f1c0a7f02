//! Simplifies the graph of blocks.

use crate::analysis::{Cfg, block_order};
use crate::{Def, Function, Merge, Op, Terminator, Unary};

/// Replaces branches whose outcome is known, or does not matter, by jumps. Returns whether there were any.
pub fn fold_branches(function: &mut Function) -> bool {
    let mut folded = false;
    for block in block_order(function) {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        if let Terminator::Branch { condition, edges, .. } = &mut terminator {
            if let Some([inverse]) = function.operands_of(*condition, Op::Unary(Unary::Not)) {
                *condition = inverse;
                edges.swap(0, 1);
            }
            let taken = match function.values[*condition].def {
                Def::Const(bits) => Some(usize::from(bits == 0)),
                _ => (edges[0] == edges[1]).then_some(0),
            };
            if let Some(side) = taken {
                terminator = Terminator::Jump(edges[side].clone());
                folded = true;
            }
        }
        function.blocks[block].terminator = terminator;
    }
    folded
}

/// Sends edges straight past blocks that only jump on.
pub fn skip_empty_blocks(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &block in cfg.order.iter().rev() {
        for side in 0..function.blocks[block].terminator.edges().len() {
            let target = function.blocks[block].terminator.edges()[side].target;
            let data = &function.blocks[target];
            if let (Terminator::Jump(onward), [], []) = (&data.terminator, &data.insts[..], &data.params[..])
                && !cfg.is_retreating(block, target)
                && !data.rolled
            {
                function.blocks[block].terminator.edges_mut()[side] = onward.clone();
            }
        }
    }
}

/// Appends to each block the one that only it jumps to. Structured control flow stays structured.
pub fn join_straight_blocks(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut pinned = function.blocks.side(false);
    for &block in &cfg.order {
        match function.blocks[block].merge {
            Some(Merge::Selection(merge)) => pinned[merge] = true,
            Some(Merge::Loop { exit, latch }) => (pinned[exit], pinned[latch]) = (true, true),
            None => {}
        }
    }
    let mut replaced = false;
    for &block in &cfg.order {
        while let (Terminator::Jump(edge), None) = (&function.blocks[block].terminator, function.blocks[block].merge)
            && cfg.predecessors[edge.target].len() == 1
            && !pinned[edge.target]
        {
            let edge = edge.clone();
            let next = std::mem::take(&mut function.blocks[edge.target]);
            next.params.iter().zip(edge.args).for_each(|(&param, arg)| function.replace(param, arg));
            replaced |= !next.params.is_empty();
            let data = &mut function.blocks[block];
            data.insts.extend(next.insts);
            (data.terminator, data.merge) = (next.terminator, next.merge);
        }
    }
    if replaced {
        function.resolve_aliases();
    }
}
