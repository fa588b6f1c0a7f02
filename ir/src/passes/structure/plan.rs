//! Decides where each block goes and which need flags, from the innermost constructs outwards.

use super::nesting::Nesting;
use crate::analysis::{Cfg, Dominators, Loops, Nest};
use crate::{Block, Function, Loop, Table};
use std::collections::BTreeSet;

/// What happens to threads that take an edge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// The target is nested here.
    Arm,
    /// They run on to the end of the construct; the target follows it, or one around it.
    FallThrough,
    /// They leave the innermost loop.
    Break,
}

/// One of the things that come after a branch or a loop.
#[derive(Clone, Copy)]
pub enum Step {
    /// Every thread that gets here is bound for this block.
    Always(Block),
    Guarded(Block),
    /// Threads bound for this block leave the loop around.
    BreakFor(Block),
}

/// Where the threads that reach the end of a construct are bound.
type Pending = BTreeSet<Block>;

pub struct Plan<'a> {
    pub cfg: &'a Cfg,
    pub loops: &'a Loops,
    pub routes: Table<Block, [Route; 2]>,
    pub after_block: Table<Block, Vec<Step>>,
    pub after_loop: Table<Loop, Vec<Step>>,
    pub needs_flag: Table<Block, bool>,
    /// For each block, with all that is nested in it or follows it: who falls out of the end, and how deep it is.
    outcomes: Table<Block, (Pending, u32)>,
}

impl<'a> Plan<'a> {
    pub fn new(function: &Function, nest: &'a Nest, nesting: Nesting) -> Self {
        let Nest { cfg, dominators, loops, .. } = nest;
        let Nesting { is_arm, mut block_followers, loop_followers } = nesting;
        let mut breaks = loops.all.side(Pending::new());
        let mut plan = Plan {
            routes: function.blocks.side([Route::FallThrough; 2]),
            after_block: function.blocks.side(Vec::new()),
            after_loop: loops.all.side(Vec::new()),
            needs_flag: function.blocks.side(false),
            outcomes: function.blocks.side(Default::default()),
            cfg,
            loops,
        };
        for block in cfg.order.iter().copied().rev() {
            let innermost = plan.loops.innermost[block];
            let targets: Vec<Block> = function.blocks[block].terminator.successors().collect();
            for (route, &target) in plan.routes[block].iter_mut().zip(&targets) {
                if let Some(left) = innermost.filter(|&around| !plan.loops.contains(around, target)) {
                    *route = Route::Break;
                    breaks[left].insert(target);
                } else if is_arm[target] && !plan.cfg.is_retreating(block, target) {
                    *route = Route::Arm;
                }
            }
            let mut followers = std::mem::take(&mut block_followers[block]);
            followers.splice(..0, plan.unnest_arm(block, &targets, dominators));
            let mut outcome = plan.branch_outcome(block, &targets);
            plan.after_block[block] = plan.sequence(&mut outcome, &followers);

            if let Some(this) = plan.loops.headed_by(block) {
                outcome = (std::mem::take(&mut breaks[this]), outcome.1 + 1);
                plan.after_loop[this] = plan.leave_outer_loop(this, &mut outcome.0, &mut breaks);
                let followers = plan.sequence(&mut outcome, &loop_followers[this]);
                plan.after_loop[this].extend(followers);
            }
            plan.outcomes[block] = outcome;
        }
        plan
    }

    /// How deeply selections and loops are nested.
    pub fn depth(&self) -> u32 {
        self.outcomes[self.cfg.order[0]].1
    }

    /// When no thread comes out of one side of a branch, the other side can follow the branch instead of nesting in it.
    fn unnest_arm(&mut self, block: Block, targets: &[Block], dominators: &Dominators) -> Option<Block> {
        let routes = self.routes[block];
        let ends = |side: usize| match routes[side] {
            Route::Arm => self.outcomes[targets[side]].0.is_empty(),
            route => route == Route::Break,
        };
        let candidates = (0..targets.len()).filter(|&side| routes[side] == Route::Arm && ends(1 - side));
        let side = candidates.max_by_key(|&side| dominators.subtree_size(targets[side]))?;
        self.routes[block][side] = Route::FallThrough;
        Some(targets[side])
    }

    fn branch_outcome(&mut self, block: Block, targets: &[Block]) -> (Pending, u32) {
        let mut outcome = (Pending::new(), 0);
        for (route, &target) in self.routes[block].into_iter().zip(targets) {
            match route {
                Route::Arm => self.absorb(&mut outcome, target, 1),
                Route::FallThrough => _ = outcome.0.insert(target),
                Route::Break => {}
            }
        }
        outcome
    }

    fn absorb(&mut self, outcome: &mut (Pending, u32), nested: Block, extra_depth: u32) {
        let (mut pending, depth) = std::mem::take(&mut self.outcomes[nested]);
        if pending.len() > outcome.0.len() {
            std::mem::swap(&mut pending, &mut outcome.0);
        }
        outcome.0.extend(pending);
        outcome.1 = outcome.1.max(depth + extra_depth);
    }

    fn sequence(&mut self, outcome: &mut (Pending, u32), followers: &[Block]) -> Vec<Step> {
        let step = |&follower: &Block| {
            outcome.0.remove(&follower);
            let guarded = !outcome.0.is_empty();
            self.needs_flag[follower] |= guarded;
            self.absorb(outcome, follower, guarded.into());
            if guarded { Step::Guarded(follower) } else { Step::Always(follower) }
        };
        followers.iter().map(step).collect()
    }

    /// Passes on the breaks of an inner loop that go beyond the loop around it.
    fn leave_outer_loop(&mut self, inner: Loop, pending: &mut Pending, breaks: &mut Table<Loop, Pending>) -> Vec<Step> {
        let Some(outer) = self.loops.all[inner].parent else { return Vec::new() };
        let beyond: Vec<Block> = pending.extract_if(.., |&target| !self.loops.contains(outer, target)).collect();
        breaks[outer].extend(&beyond);
        beyond.iter().for_each(|&target| self.needs_flag[target] = true);
        beyond.into_iter().map(Step::BreakFor).collect()
    }
}
