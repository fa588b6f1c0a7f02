//! What a paused thread waits for, and how each round settles who may go on.

use super::board::{ATOMIC, Board, PLAIN, barrier};
use super::lanes::{Lanes, highest};
use super::plan::{Machine, is_named};
use super::site::Site;
use crate::{Atomic, Barrier, Binary, Builder, Special, Synchronize, Type, Value, Var, Warp};

/// The threads that go through rounds together: all of the workgroup, or those of a warp that are in the region.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub whole_workgroup: bool,
    pub machine: Machine,
    pub lanes: Lanes<'a>,
    pub board: &'a Board,
}

pub enum Reason {
    Entry,
    Exit,
    Poll,
    Site(Site),
}

/// What a thread waits for.
const NOTHING: u32 = 0;
const END: u32 = 1;
/// The lanes that are behind it, since it asks which are active or counts on lockstep.
const STRAGGLERS: u32 = 2;
const BARRIER: u32 = 3;
const ARRIVAL: u32 = 4;
/// Plus the index of the operation in [`Rounds::warp_ops`].
const WARP: u32 = 5;

pub struct Rounds<'a> {
    group: Group<'a>,
    warp_ops: Vec<Warp>,
    all_masks_full: bool,
    awaits_stragglers: bool,
    has_barriers: bool,
    has_named_barriers: bool,
    counts: bool,
    polls: bool,
    orders_memory: bool,
    /// The number of the pause at which the thread is.
    state: Var,
    waits_for: Var,
    /// A mask, a value and a lane or upper word; or a barrier's thread count, predicate and id.
    operands: [Var; 3],
    reply: Var,
}

impl<'a> Rounds<'a> {
    pub fn new<'r>(b: &Builder, group: Group<'a>, reasons: impl Iterator<Item = &'r Reason> + Clone) -> Self {
        let [state, waits_for, reply, operands @ ..] = [(); 6].map(|()| b.variable(Type::B32));
        let sites =
            reasons.clone().filter_map(|reason| if let Reason::Site(site) = reason { Some(site) } else { None });
        let any = |holds: &dyn Fn(&Site) -> bool| sites.clone().any(holds);
        let mut warp_ops = Vec::new();
        for site in sites.clone() {
            match site.op {
                Synchronize::Warp(op) if !warp_ops.contains(&op) => warp_ops.push(op),
                _ => {}
            }
        }
        let partial =
            |site: &Site| matches!(site.op, Synchronize::Warp(_)) && b.as_const(site.args[0]) != Some(u32::MAX.into());
        Self {
            group,
            warp_ops,
            all_masks_full: !any(&partial),
            awaits_stragglers: any(&|site| {
                matches!(site.op, Synchronize::ActiveMask | Synchronize::Lockstep | Synchronize::GlobalLockstep)
            }),
            has_barriers: any(&Site::is_barrier),
            has_named_barriers: any(&|site| is_named(&b.function(), site, group.machine, false)),
            counts: any(&|site| site.is_barrier() && site.args.len() > 2),
            polls: reasons.clone().any(|reason| matches!(reason, Reason::Poll)),
            orders_memory: any(&|site| site.op.orders_memory()),
            state,
            waits_for,
            operands,
            reply,
        }
    }

    pub fn state(&self, b: &Builder) -> Value {
        b.get(self.state)
    }

    pub fn variables(&self) -> [Var; 2] {
        [self.state, self.reply]
    }

    pub fn may_run(&self, b: &Builder) -> Value {
        b.eq(b.get(self.waits_for), NOTHING)
    }

    /// Records that the thread has come to pause `number`. `read` gives the value of a site's operand.
    pub fn request(&self, b: &Builder, reason: &Reason, number: u32, read: impl Fn(Value) -> Value) {
        let zero = b.u32(0);
        let (waits_for, operands) = match reason {
            Reason::Entry | Reason::Poll => (NOTHING, [zero; 3]),
            Reason::Exit => (END, [zero; 3]),
            Reason::Site(site) => {
                let arg = |index: usize| site.args.get(index).map_or(zero, |&arg| read(arg));
                match site.op {
                    Synchronize::Barrier(op) => {
                        let vote = if op == Barrier::All { b.not(arg(2)) } else { arg(2) };
                        let waits_for = if op == Barrier::Arrive { ARRIVAL } else { BARRIER };
                        (waits_for, [arg(1), b.resize_u(vote, Type::B32), arg(0)])
                    }
                    Synchronize::Warp(op) => {
                        let index = self.warp_ops.iter().take_while(|&&known| known != op).count() as u32;
                        let last = if b.ty(arg(1)) == Type::B64 { b.high(arg(1)) } else { arg(2) };
                        (WARP + index, [arg(0), b.resize_u(arg(1), Type::B32), last])
                    }
                    _ => (STRAGGLERS, [zero; 3]),
                }
            }
        };
        b.set(self.state, number);
        b.set(self.waits_for, waits_for);
        self.operands.into_iter().zip(operands).for_each(|(var, operand)| b.set(var, operand));
    }

    /// The result of the site from which the thread was released.
    pub fn reply(&self, b: &Builder, site: &Site) -> Option<Value> {
        let reply = b.get(self.reply);
        match site.op {
            Synchronize::Barrier(Barrier::Wait | Barrier::Arrive)
            | Synchronize::Warp(Warp::Sync)
            | Synchronize::Lockstep
            | Synchronize::GlobalLockstep => None,
            Synchronize::Barrier(Barrier::Any) | Synchronize::Warp(Warp::Any) => Some(b.ne(reply, 0)),
            Synchronize::Barrier(Barrier::All) => Some(b.eq(reply, 0)),
            _ => Some(reply),
        }
    }

    /// Releases the threads whose wait is over. Gives whether there is another round.
    pub fn settle(&self, b: &Builder) -> Value {
        let Group { lanes, board, .. } = self.group;
        let waits_for = b.get(self.waits_for);
        let live = b.ne(waits_for, END);
        let at_barrier = b.eq(waits_for, BARRIER);
        b.set(self.reply, 0);
        if self.awaits_stragglers || !self.warp_ops.is_empty() {
            self.settle_warps(b, waits_for);
        }
        if !self.group.whole_workgroup {
            if self.orders_memory {
                lanes.order_memory(b, true);
            }
            return b.ne(lanes.ballot(b, live), 0);
        }
        if self.has_named_barriers {
            self.settle_named_barriers(b, waits_for);
        } else if self.has_barriers {
            let votes = b.and(at_barrier, b.ne(b.get(self.operands[1]), 0));
            let count = if self.counts { board.count(b, votes, false) } else { b.u32(0) };
            if self.polls || self.awaits_stragglers || !self.warp_ops.is_empty() {
                let [again, busy] = board.any(b, [live, b.and(live, b.not(at_barrier))], self.orders_memory);
                self.release(b, b.and(at_barrier, b.not(busy)), count);
                return again;
            }
            self.release(b, at_barrier, count);
        }
        board.any(b, [live], self.orders_memory)[0]
    }

    fn release(&self, b: &Builder, condition: Value, reply: Value) {
        b.set(self.waits_for, b.select(condition, b.u32(NOTHING), b.get(self.waits_for)));
        b.set(self.reply, b.select(condition, reply, b.get(self.reply)));
    }

    fn settle_warps(&self, b: &Builder, waits_for: Value) {
        let lanes = self.group.lanes;
        let [mask, value, last] = self.operands.map(|var| b.get(var));
        let meeting = b.ge_u(waits_for, WARP);
        let in_step = b.eq(waits_for, STRAGGLERS);
        let will_move = b.or(in_step, b.eq(waits_for, NOTHING));
        let [live, waiting, moving, votes] =
            lanes.ballots(b, [b.ne(waits_for, END), meeting, will_move, b.ne(value, 0)]);
        let (peers, complete, progress) = if self.all_masks_full {
            (waiting, b.eq(waiting, live), b.eq(waiting, live))
        } else {
            let members = b.and(mask, live);
            let peers = b.and(lanes.matching(b, members), waiting);
            let complete = b.and(meeting, b.eq(b.and(members, b.not(peers)), 0));
            (peers, complete, b.ne(lanes.ballot(b, complete), 0))
        };
        // Masks that can never be met would hang the device. Such lanes go on without those that are missing.
        let go = b.or(complete, b.and(b.not(progress), b.eq(moving, 0)));
        for (&op, index) in self.warp_ops.iter().zip(WARP..) {
            let reply = match op {
                Warp::Sync => b.u32(0),
                Warp::Shuffle => lanes.shuffle(b, value, b.and(last, 31)),
                Warp::Ballot | Warp::Any => b.and(votes, peers),
                Warp::Match => b.and(lanes.matching(b, b.pack(value, last)), peers),
                Warp::Reduce(op) => lanes.reduce(b, op, b.select(meeting, peers, b.not(waiting)), value),
            };
            self.release(b, b.and(go, b.eq(waits_for, index)), reply);
        }
        if self.awaits_stragglers {
            // As in lockstep, the lanes that are furthest back go first.
            let place = b.select(in_step, self.state(b), u32::MAX);
            let first = b.eq(place, lanes.reduce(b, Binary::MinU, b.u32(u32::MAX), place));
            let go = b.and(b.and(in_step, first), b.not(progress));
            self.release(b, go, lanes.ballot(b, go));
        }
    }

    /// Each barrier has a word with a bit for each warp that has arrived, and another word has the warps that are gone.
    fn settle_named_barriers(&self, b: &Builder, waits_for: Value) {
        const BARRIERS: u32 = 16;
        let Group { lanes, board, machine, .. } = self.group;
        let warps = machine.invocations.div_ceil(32);
        let table = board.reserve_zeroed(BARRIERS + 1);
        let tallies = board.reserve(if self.counts { warps } else { 0 });
        let [threads, vote, id] = self.operands.map(|var| b.get(var));
        let word = b.add(b.mul(b.rem_u(id, BARRIERS), 4), table);
        let gone_word = b.u32(table + 4 * BARRIERS);
        let tally_of = |warp| b.add(b.mul(warp, 4), tallies);

        let only_arrives = b.eq(waits_for, ARRIVAL);
        let here = b.or(only_arrives, b.eq(waits_for, BARRIER));
        let [live, arrived, votes] = lanes.ballots(b, [b.ne(waits_for, END), here, b.ne(vote, 0)]);
        let whole = b.eq(arrived, live);
        let warp = b.shr_u(b.special(Special::FlatThreadId), 5);
        let own = b.shl(b.u32(1), warp);
        let speaks = b.and(whole, b.eq(b.lane(), highest(b, b.or(live, 1))));
        b.if_then(speaks, || {
            b.atomic(Atomic::Or, ATOMIC, b.select(here, word, gone_word), own);
            if self.counts {
                b.store(PLAIN, tally_of(warp), b.pop_count(votes));
            }
        });
        barrier(b, false);

        let [present, gone] = [word, gone_word].map(|address| b.load(PLAIN, Type::B32, address));
        let needed = b.select(b.eq(threads, 0), b.u32(warps), b.div_u(b.add(threads, 31), 32));
        let everyone = b.eq(b.or(present, gone), u32::MAX >> (32 - warps));
        let keep = b.select(b.and(everyone, b.lt_u(b.pop_count(present), needed)), b.pop_count(present), needed);
        let too_many = |[taken]: [Value; 1]| b.gt_u(b.pop_count(taken), keep);
        let [taken] = b.while_loop([present], too_many, |[taken]| [b.xor(taken, b.shl(b.u32(1), highest(b, taken)))]);
        let taken = b.select(b.and(here, b.eq(b.pop_count(taken), keep)), taken, 0);
        let add_tally = |[rest, sum]: [Value; 2]| {
            let warp = highest(b, rest);
            [b.xor(rest, b.shl(b.u32(1), warp)), b.add(sum, b.load(PLAIN, Type::B32, tally_of(warp)))]
        };
        let count = if self.counts {
            b.while_loop([taken, b.u32(0)], |[rest, _]| b.ne(rest, 0), add_tally)[1]
        } else {
            b.u32(0)
        };
        barrier(b, false);

        b.if_then(b.and(speaks, here), || _ = b.atomic(Atomic::And, ATOMIC, word, b.not(taken)));
        let is_open = b.and(whole, b.or(only_arrives, b.ne(b.and(taken, own), 0)));
        self.release(b, b.and(here, b.or(is_open, board.has_failed(b))), count);
    }
}
