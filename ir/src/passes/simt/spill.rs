//! Keeps variables in local memory, where they cost nothing at the joins that they would otherwise pass through.

use super::pauses::Carrier;
use crate::{Access, Function, Op, Slot, SlotData, Space, Type, Values, replaced_by};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

const LOCAL: Access = Access::plain(Space::Local);

/// Makes each read of one of `carriers` a load, and each write a store. Those that are never live together share a cell.
pub fn to_memory(function: &mut Function, mut carriers: Vec<Carrier>) {
    let stored_type = |ty: Type| ty.max(Type::B32);
    let mut cells = function.vars.side(None);
    // For each size, the cells by the position after which they are free.
    let mut taken = FxHashMap::<u32, BinaryHeap<Reverse<(u32, Slot)>>>::default();
    carriers.sort_unstable_by_key(|carrier| (carrier.first, carrier.variable));
    for Carrier { variable, first, last } in carriers {
        let bytes = stored_type(function.vars[variable]).bytes();
        let taken = taken.entry(bytes).or_default();
        let free = taken.peek_mut().filter(|soonest| soonest.0.0 < first).map(|soonest| PeekMut::pop(soonest).0.1);
        let cell = free.unwrap_or_else(|| function.slots.push(SlotData { bytes, align: bytes }));
        taken.push(Reverse((last, cell)));
        cells[variable] = Some(cell);
    }
    function.rewrite(|b, inst| {
        let (Op::Get(variable) | Op::Set(variable)) = inst.op else { return None };
        let address = b.op(Op::SlotAddress(cells[variable]?), &[], Type::B32);
        let ty = b.function().vars[variable];
        if let [value] = inst.args[..] {
            b.store(LOCAL, address, b.resize_u(value, stored_type(ty)));
            return Some(Values::new());
        }
        let word = b.load(LOCAL, stored_type(ty), address);
        replaced_by(if ty == Type::Pred { b.ne(word, 0) } else { b.resize_u(word, ty) })
    });
}
