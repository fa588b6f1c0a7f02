//! Reductions for a device whose subgroups can only vote and shuffle.

use super::lanes::{highest, identity, subgroup};
use crate::{Builder, Function, Op, Subgroup, Synchronize, Type, Value, replaced_by};

fn active_lanes(b: &Builder, subgroup_size: u32) -> Value {
    subgroup(b, Subgroup::Ballot, &[b.bool(true)], if subgroup_size == 32 { Type::B32 } else { Type::B64 })
}

/// Whether every lane of the subgroup is here.
pub fn is_whole(b: &Builder, subgroup_size: u32) -> Value {
    b.eq(b.not(active_lanes(b, subgroup_size)), 0)
}

pub fn by_shuffles(function: &mut Function, subgroup_size: u32) {
    function.rewrite(|b, inst| {
        let Op::Sync(Synchronize::Subgroup(Subgroup::Reduce(op))) = inst.op else { return None };
        let with = |total, shuffle, value, lane| b.binary(op, total, subgroup(b, shuffle, &[value, lane], Type::B32));
        let in_pairs = || {
            let distances = (0..subgroup_size.ilog2()).map(|step| b.u32(1 << step));
            [distances.fold(inst.args[0], |total, distance| with(total, Subgroup::Butterfly, total, distance))]
        };
        // Lanes that are not here cannot pass on their neighbours' values.
        let one_by_one = || {
            let [_, total] = b.do_while([active_lanes(b, subgroup_size), identity(b, op)], |[pending, total]| {
                let lane = highest(b, pending);
                let pending = b.xor(pending, b.shl(b.constant(b.ty(pending), 1), lane));
                (b.ne(pending, 0), [pending, with(total, Subgroup::Shuffle, inst.args[0], lane)])
            });
            [total]
        };
        replaced_by(b.if_else(is_whole(b, subgroup_size), in_pairs, one_by_one)[0])
    });
}
