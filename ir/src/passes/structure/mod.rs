//! Turns any control flow into nested selections and loops, without copying a block.
//!
//! Blocks nest as they dominate each other. A block with one way in becomes an arm of its predecessor's branch. Any
//! other block *follows* its immediate dominator's branch, or the loop that holds that dominator, and runs under a
//! flag if threads bound elsewhere pass by it. So within one trip of the loops around it a block runs once, for all
//! the lanes that reach it, and lanes that leave a loop wait at its end for the others.

mod build;
mod plan;

use super::optimise::{join_straight_blocks, remove_dead_code, remove_trivial_params};
use super::reducible::make_reducible;
use super::ssa::{Lifetime, restore_dominance};
use crate::analysis::{Cfg, Dominators, Loops};
use crate::{Function, Result, Terminator};

/// SPIR-V's own limit.
pub const MAX_NESTING: u32 = 1023;

pub fn structure(function: &mut Function) -> Result<()> {
    make_reducible(function);
    separate_exits(function);
    add_latches(function);
    let plan = plan::Plan::new(function)?;
    build::build(function, &plan);
    restore_dominance(function, Lifetime::SameIteration);
    remove_trivial_params(function);
    remove_dead_code(function);
    join_straight_blocks(function);
    Ok(())
}

/// Gives each edge to a bare exit an exit of its own, so that the thread returns at once and needs no flag.
fn separate_exits(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &block in &cfg.order {
        for index in 0..function.blocks[block].terminator.edges().len() {
            let target = &function.blocks[function.blocks[block].terminator.edges()[index].target];
            if target.insts.is_empty() && matches!(target.terminator, Terminator::Exit | Terminator::Unreachable) {
                let exit = function.add_block(&[]);
                function.blocks[exit].terminator = Terminator::Exit;
                function.blocks[block].terminator.edges_mut()[index] = exit.into();
            }
        }
    }
}

/// Gives each loop one back edge, from a block that holds nothing else.
fn add_latches(function: &mut Function) {
    let cfg = Cfg::new(function);
    for data in Loops::new(&cfg, &Dominators::new(&cfg)).all.values() {
        function.funnel(&data.latches, data.header);
    }
}
