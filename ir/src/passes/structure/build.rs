//! Rewires the blocks as planned. Block parameters and flags travel in variables.

use super::plan::{Plan, Route, Step};
use crate::analysis::Cfg;
use crate::types::ranked;
use crate::{Block, BlockData, Builder, Edge, Entity, Function, Loop, Merge, Table, Terminator, Type, Var};
use rustc_hash::FxHashMap;

/// With more flags than this, blocks share one variable: each flag needs an argument on every edge that it passes.
const MAX_OWN_FLAGS: usize = 256;
/// The same for the blocks that follow one branch or loop, where each flag passes all the blocks before its own.
const MAX_OWN_FLAGS_IN_A_ROW: usize = 24;

struct Wiring<'a> {
    b: Builder<'a>,
    plan: &'a Plan<'a>,
    /// The new block at which each old block's code starts, and the one that threads fall out to.
    spans: Table<Block, (Block, Block)>,
    loop_exits: Table<Loop, Block>,
    /// A variable, and what it holds in the threads that are bound for the block.
    flags: Table<Block, Option<(Var, u32)>>,
    params: Table<Block, Vec<Var>>,
}

/// A thread is bound for one block at a time, so blocks can share the variables of their parameters. Most do not,
/// since drivers give separate values shorter lives, but those do that have to share a flag.
pub fn build(function: &mut Function, plan: &Plan, shares_params: &Table<Block, bool>) {
    let old: Table<Block, BlockData> = function.blocks.values_mut().map(std::mem::take).collect();
    let entry = function.entry;
    function.blocks[entry].params.clone_from(&old[entry].params);
    let b = Builder::new(function);
    let crowded = crowded_blocks(plan);
    let shared = b.variable(Type::B32);
    let flag = |block: Block| if crowded[block] { (shared, block.index() as u32) } else { (b.variable(Type::Pred), 1) };
    let mut wiring = Wiring {
        spans: old.side((entry, b.new_block())),
        loop_exits: plan.loops.all.side(entry),
        flags: plan.needs_flag.iter().map(|(block, &needed)| needed.then(|| flag(block))).collect(),
        params: old.side(Vec::new()),
        plan,
        b,
    };
    let mut common = FxHashMap::default();
    for &block in &plan.cfg.order[1..] {
        let b = &wiring.b;
        // A loop clears its followers' variables before its header has read its own.
        let is_crowded = crowded[block] && plan.loops.headed_by(block).is_none();
        let variable = |(ty, rank)| match shares_params[block] || is_crowded {
            true => *common.entry((ty, rank)).or_insert_with(|| b.variable(ty)),
            false => b.variable(ty),
        };
        wiring.params[block] = ranked(old[block].params.iter().map(|&param| b.ty(param))).map(variable).collect();
    }
    plan.cfg.order.iter().for_each(|&block| wiring.block(block, &old[block]));

    // The exit of an endless loop must stay, but without the code that was never to run there.
    let cfg = Cfg::new(function);
    for block in function.blocks.keys().filter(|&block| !cfg.is_reachable(block)) {
        function.blocks[block] = BlockData::default();
    }
}

/// The blocks that have too many others beside them for flags and variables of their own.
fn crowded_blocks(plan: &Plan) -> Table<Block, bool> {
    let mut crowded = plan.needs_flag.side(plan.needs_flag.values().filter(|&&needed| needed).count() > MAX_OWN_FLAGS);
    for steps in plan.after_block.values().chain(plan.after_loop.values()) {
        let guarded = steps.iter().filter_map(|&step| if let Step::Guarded(block) = step { Some(block) } else { None });
        if guarded.clone().count() > MAX_OWN_FLAGS_IN_A_ROW {
            guarded.for_each(|block| crowded[block] = true);
        }
    }
    crowded
}

impl Wiring<'_> {
    fn block(&mut self, block: Block, old: &BlockData) {
        let (start, mut next) = self.spans[block];
        self.b.switch_to(start);
        if let Some(this) = self.plan.loops.headed_by(block) {
            next = self.open_loop(this, next, old.rolled);
        }
        for (&param, &var) in old.params.iter().zip(&self.params[block]) {
            let value = self.b.get(var);
            self.b.function_mut().replace(param, value);
            self.b.forget(var);
        }
        old.insts.iter().for_each(|&inst| self.b.keep(inst));
        let steps = &self.plan.after_block[block];
        self.reset(steps);

        match &old.terminator {
            Terminator::Jump(edge) => {
                let after = self.b.new_block();
                self.take(block, 0, edge, after);
                self.b.switch_to(after);
            }
            Terminator::Branch { condition, edges, keep } => {
                let sides = [self.b.new_block(), self.b.new_block()];
                let merge = self.b.new_block();
                self.set_merge(Merge::Selection(merge));
                self.b.terminate(Terminator::Branch {
                    condition: *condition,
                    edges: sides.map(Edge::from),
                    keep: *keep,
                });
                for (side, edge) in edges.iter().enumerate() {
                    self.b.switch_to(sides[side]);
                    self.take(block, side, edge, merge);
                }
                self.b.switch_to(merge);
            }
            Terminator::Unreachable => return self.b.terminate(Terminator::Exit),
            last => return self.b.terminate(last.clone()),
        }
        self.follow(steps, self.plan.loops.innermost[block], next);
    }

    /// Builds a loop and what follows it, and goes on inside its body. Returns the block that ends the body.
    fn open_loop(&mut self, this: Loop, next: Block, rolled: bool) -> Block {
        let steps = &self.plan.after_loop[this];
        let [header, body, latch, exit] = std::array::from_fn(|_| self.b.new_block());
        self.loop_exits[this] = exit;
        self.reset(steps);
        self.b.jump(header);
        self.b.switch_to(header);
        self.b.function_mut().blocks[header].rolled = rolled;
        self.set_merge(Merge::Loop { exit, latch });
        self.b.jump(body);
        self.b.switch_to(latch);
        self.b.jump(header);
        self.b.switch_to(exit);
        self.follow(steps, self.plan.loops.all[this].parent, next);
        self.b.switch_to(body);
        latch
    }

    fn set_merge(&self, merge: Merge) {
        self.b.function_mut().blocks[self.b.current_block()].merge = Some(merge);
    }

    /// Clears the followers' flags, and ends the lives of the values last passed to them.
    fn reset(&self, steps: &[Step]) {
        for step in steps {
            let (Step::Always(follower) | Step::Guarded(follower)) = *step else { continue };
            self.flags[follower].into_iter().for_each(|(flag, _)| self.b.set(flag, 0));
            for &var in &self.params[follower] {
                self.b.forget(var);
            }
        }
    }

    fn take(&mut self, from: Block, side: usize, edge: &Edge, after: Block) {
        self.params[edge.target].iter().zip(&edge.args).for_each(|(&var, &arg)| self.b.set(var, arg));
        if !self.plan.cfg.is_retreating(from, edge.target) {
            self.flags[edge.target].into_iter().for_each(|(flag, bound)| self.b.set(flag, bound));
        }
        match (self.plan.routes[from][side], self.plan.loops.innermost[from]) {
            (Route::Arm, _) => self.spans[edge.target] = (self.b.current_block(), after),
            (Route::Break, Some(left)) => self.b.jump(self.loop_exits[left]),
            _ => self.b.jump(after),
        }
    }

    fn follow(&mut self, steps: &[Step], around: Option<Loop>, next: Block) {
        for &step in steps {
            let after = self.b.new_block();
            match (step, around) {
                (Step::Always(target), _) => self.spans[target] = (self.b.current_block(), after),
                (Step::Guarded(target), _) => self.spans[target] = (self.guard(target, after), after),
                (Step::BreakFor(target), Some(left)) => {
                    self.b.switch_to(self.guard(target, after));
                    self.b.jump(self.loop_exits[left]);
                }
                (Step::BreakFor(_), None) => unreachable!("a break outside a loop"),
            }
            self.b.switch_to(after);
        }
        self.b.jump(next);
    }

    /// A block that only threads bound for `target` enter; the others skip to `after`.
    fn guard(&self, target: Block, after: Block) -> Block {
        let (var, bound) = self.flags[target].expect("the plan gives a guarded block a flag");
        let flag = self.b.get(var);
        let flag = if self.b.ty(flag) == Type::Pred { flag } else { self.b.eq(flag, bound) };
        let guarded = self.b.new_block();
        self.set_merge(Merge::Selection(after));
        self.b.branch(flag, guarded, after);
        guarded
    }
}
