//! Where warps are emulated, lets shuffles or votes that do not need each other's results share one barrier.

use super::board::Board;
use super::lanes::{Lanes, posted_by};
use super::site::Site;
use crate::analysis::block_order;
use crate::passes::optimise::join_straight_blocks;
use crate::{Builder, Effect, Function, Inst, Op, Synchronize, Value, Warp};
use rustc_hash::FxHashSet;

const MAX_VOTES: usize = 8;

/// Lowers all shuffles and votes.
pub fn lower(function: &mut Function, board: &Board, lanes: Lanes) {
    join_straight_blocks(function);
    for block in block_order(function) {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let b = Builder::at(function, block);
        let mut batch = Batch::default();
        for inst in insts {
            let data = b.function().insts[inst].clone();
            let waits = data.args.iter().any(|arg| batch.unknown.contains(arg));
            let kind = |op| matches!(op, Synchronize::Warp(Warp::Shuffle | Warp::Ballot | Warp::Any));
            if let Some(site) = Site::of(&data).filter(|site| kind(site.op)) {
                if waits || !batch.has_room_for(&site, board) {
                    std::mem::take(&mut batch).finish(&b, board, lanes);
                }
                batch.add(site, data.results.first());
            } else if waits && data.op.effect() == Effect::Pure {
                batch.unknown.extend(data.results.iter());
                batch.postponed.push(inst);
            } else {
                if waits || matches!(data.op, Op::Sync(_)) {
                    std::mem::take(&mut batch).finish(&b, board, lanes);
                }
                b.keep(inst);
            }
        }
        batch.finish(&b, board, lanes);
    }
    function.resolve_aliases();
}

#[derive(Default)]
struct Batch {
    /// With their results.
    sites: Vec<(Site, Value)>,
    /// The distinct values that they pass.
    posted: Vec<Value>,
    /// What cannot be computed before the barrier.
    unknown: FxHashSet<Value>,
    postponed: Vec<Inst>,
}

fn shuffles(site: &Site) -> bool {
    site.op == Synchronize::Warp(Warp::Shuffle)
}

impl Batch {
    fn has_room_for(&self, site: &Site, board: &Board) -> bool {
        let capacity = if shuffles(site) { board.planes() } else { MAX_VOTES };
        self.sites.first().is_none_or(|(first, _)| shuffles(first) == shuffles(site) && first.active == site.active)
            && (self.posted.len() < capacity || self.posted.contains(&site.args[1]))
    }

    fn add(&mut self, site: Site, result: Value) {
        if !self.posted.contains(&site.args[1]) {
            self.posted.push(site.args[1]);
        }
        self.unknown.insert(result);
        self.sites.push((site, result));
    }

    fn finish(self, b: &Builder, board: &Board, lanes: Lanes) {
        let Some((first, _)) = self.sites.first() else { return };
        let vote = |&predicate: &Value| b.and(predicate, first.active);
        let outcomes = if shuffles(first) {
            board.post(b, &self.posted)
        } else {
            lanes.many_ballots(b, &self.posted.iter().map(vote).collect::<Vec<_>>())
        };
        for (site, result) in &self.sites {
            let outcome = outcomes[self.posted.iter().take_while(|&&value| value != site.args[1]).count()];
            let value = match site.op {
                Synchronize::Warp(Warp::Shuffle) => posted_by(b, outcome, b.select(site.active, site.args[2], 0)),
                Synchronize::Warp(Warp::Any) => b.ne(b.and(outcome, site.args[0]), 0),
                _ => b.and(outcome, site.args[0]),
            };
            b.function_mut().replace(*result, value);
        }
        self.postponed.into_iter().for_each(|inst| b.keep(inst));
    }
}
