//! Barriers that wait for some warps only, or at which a warp only arrives, become counters in shared memory.
//!
//! The code for them is made of warp operations and a polling loop, so the rest of the pass makes it safe on any device.

use super::board::{ATOMIC, Board};
use super::lanes::highest;
use crate::{Atomic, Barrier, Builder, Function, InstData, Op, Order, Scope, Synchronize, Type, Value, Warp};

const BARRIERS: u32 = 16;

/// Leaves only barriers that wait for every thread of a block of `threads`, with a count of 0.
pub fn lower(function: &mut Function, board: &Board, threads: u32) {
    let is_whole = |count: Option<u64>| count.is_some_and(|count| count == 0 || count >= threads.into());
    let arrivals = function.live_insts().filter(|inst| inst.op == Op::Sync(Synchronize::Barrier(Barrier::Arrive)));
    let arrivals: Vec<[Option<u64>; 2]> =
        arrivals.map(|inst| [0, 1].map(|index| function.as_const(inst.args[index]))).collect();
    let mut table = None;
    function.rewrite(|b, inst| {
        let Op::Sync(Synchronize::Barrier(op)) = inst.op else { return None };
        let [id, count] = [0, 1].map(|index| b.as_const(inst.args[index]));
        let pairs =
            |&[other, _]: &[Option<u64>; 2]| other == id || count != Some(0) && (id.is_none() || other.is_none());
        if is_whole(count) && !arrivals.iter().any(pairs) {
            return Some(b.emit_like(inst, inst.op, &[&[inst.args[0], b.u32(0)], &inst.args[2..]].concat()));
        }
        let table = *table.get_or_insert_with(|| board.reserve_zeroed(2 * BARRIERS));
        Some(counted(b, op, inst, table, threads).into_iter().collect())
    });
}

/// A barrier has two words: the sum of all arrivals, and that of the arrivals which it has released. Each adds 1 for
/// its warp, and its votes in the upper half.
fn counted(b: &Builder, op: Barrier, inst: &InstData, table: u32, threads: u32) -> Option<Value> {
    let in_warp = |op: Warp, args: &[Value], results: &[Type]| {
        b.emit(Op::Sync(Synchronize::Warp(op)), &[&[b.u32(u32::MAX)], args].concat(), results)
    };
    let ballot = |predicate| in_warp(Warp::Ballot, &[predicate], &[Type::B32]).first();
    let warps_of = |sum| b.and(sum, 0xffff);
    let arrived = b.add(b.mul(b.rem_u(inst.args[0], BARRIERS), 8), table);
    let released = b.add(arrived, 4);
    let needed = b.div_u(b.add(b.select(b.eq(inst.args[1], 0), b.u32(threads), inst.args[1]), 31), 32);
    let vote = inst.args.get(2).map(|&predicate| if op == Barrier::All { b.not(predicate) } else { predicate });
    let arrival = vote.map_or(b.u32(1), |vote| b.or(b.shl(b.pop_count(ballot(vote)), 16), 1));

    b.fence(Order::Release, Scope::Block);
    in_warp(Warp::Sync, &[], &[]);
    let leader = highest(b, ballot(b.bool(true)));
    let arrive = || {
        let before = b.load(ATOMIC, Type::B32, released);
        let sum = b.add(b.atomic(Atomic::Add, ATOMIC, arrived, arrival), arrival);
        let pending = b.sub(sum, before);
        let release = b.or(b.and(pending, 0xffff_0000u32), needed);
        b.if_then(b.eq(b.rem_u(warps_of(pending), needed), 0), || _ = b.atomic(Atomic::Add, ATOMIC, released, release));
        [before, sum]
    };
    let seen = b.if_else(b.eq(b.lane(), leader), arrive, || [b.u32(0); 2]);
    if op == Barrier::Arrive {
        return None;
    }

    let from_leader = |value| in_warp(Warp::Shuffle, &[value, leader], &[Type::B32]).first();
    let (before, sum) = (vote.map(|_| from_leader(seen[0])), from_leader(seen[1]));
    let [after] = b.do_while([sum], |_| {
        let now = b.load(ATOMIC, Type::B32, released);
        (in_warp(Warp::Any, &[b.ge_u(warps_of(b.sub(now, sum)), 0x8000)], &[Type::Pred]).first(), [now])
    });
    b.fence(Order::Acquire, Scope::Block);
    let votes = b.shr_u(b.sub(after, before?), 16);
    Some(match op {
        Barrier::All => b.eq(votes, 0),
        Barrier::Any => b.ne(votes, 0),
        _ => votes,
    })
}
