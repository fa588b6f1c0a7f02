//! Finds the functions that a call may reach, where its pointer comes from a local table that was just filled.

use crate::analysis::Cfg;
use crate::{Axis, Binary, Block, Effect, Function, Inst, InstData, Op, Slot, Space, Special, Type, Value, Variant};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

const POINTER_BYTES: u64 = 8;
/// Bounds on the work for one call.
const MAX_ENTRIES: u64 = 64;
const MAX_STEPS_BACK: usize = 512;
const MAX_DEPTH: u32 = 8;

/// The values from `first` to `last`, as offsets in a slot if there is one. None is near the end of 32 bits.
#[derive(Clone, Copy)]
struct Range {
    slot: Option<Slot>,
    first: u64,
    last: u64,
}

/// For each pointer that is called and comes from such a table, the addresses that it may hold.
pub fn known_targets(function: &Function, variant: &Variant) -> FxHashMap<Value, Vec<u64>> {
    let cfg = Cfg::new(function);
    let search = Search { function, cfg: &cfg, variant };
    let mut targets = FxHashMap::default();
    for &block in &cfg.order {
        for call in function.insts_of(block).filter(|inst| inst.op == Op::CallIndirect) {
            targets.extend(search.entries(block, call.args[0]).map(|addresses| (call.args[0], addresses)));
        }
    }
    targets
}

struct Search<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    variant: &'a Variant,
}

impl Search<'_> {
    fn entries(&self, block: Block, pointer: Value) -> Option<Vec<u64>> {
        let mut earlier = self.back_from(block).map(|inst| &self.function.insts[inst]);
        let load = earlier.find(|inst| inst.results.iter().eq([pointer]))?;
        let Range { slot, first, last } = self.local_place(load).filter(|_| matches!(load.op, Op::Load(_)))?;
        if !first.is_multiple_of(POINTER_BYTES) || last - first >= MAX_ENTRIES * POINTER_BYTES {
            return None;
        }
        let mut table: BTreeMap<u64, Option<u64>> =
            (first..=last).step_by(POINTER_BYTES as usize).map(|offset| (offset, None)).collect();
        while table.values().any(Option::is_none) {
            let store = earlier.find(|inst| may_write_locals(inst))?;
            let place = self.local_place(store).filter(|place| place.first == place.last)?;
            let end = place.first + u64::from(self.function.accessed_bytes(store));
            if place.slot != slot || end <= first || place.first >= last + POINTER_BYTES {
                continue;
            }
            let words = &store.args[1..];
            if !matches!(store.op, Op::Store(_)) || self.function.ty(words[0]) != Type::B64 {
                return None;
            }
            for (&word, offset) in words.iter().zip((place.first..).step_by(POINTER_BYTES as usize)) {
                if let Some(entry @ None) = table.get_mut(&offset) {
                    *entry = Some(self.function.as_const(word)?);
                }
            }
        }
        table.into_values().collect()
    }

    /// The instructions up to the end of `block`, last first, as far as there is only one way there.
    fn back_from(&self, block: Block) -> impl Iterator<Item = Inst> {
        let before = |&block: &Block| if let [only] = self.cfg.predecessors[block][..] { Some(only) } else { None };
        let blocks = std::iter::successors(Some(block), before).take(MAX_STEPS_BACK);
        blocks.flat_map(|block| self.function.blocks[block].insts.iter().rev().copied()).take(MAX_STEPS_BACK)
    }

    fn local_place(&self, access: &InstData) -> Option<Range> {
        access.op.access().filter(|access| access.space == Space::Local)?;
        self.range(access.args[0], MAX_DEPTH).filter(|range| range.slot.is_some())
    }

    fn range(&self, value: Value, depth: u32) -> Option<Range> {
        let numbers = |first, last| Some(Range { slot: None, first, last }).filter(|_| last <= u16::MAX.into());
        if let Some(bits) = self.function.as_const(value) {
            return numbers(bits, bits);
        }
        let inst = self.function.producer(value).filter(|_| depth > 0 && self.function.ty(value) >= Type::B32)?;
        let operand = |index: usize| self.range(inst.args[index], depth - 1);
        let constant = || self.function.as_const(inst.args[1]);
        match inst.op {
            Op::SlotAddress(slot) => Some(Range { slot: Some(slot), first: 0, last: 0 }),
            Op::Special(Special::ThreadId(Axis::X)) => numbers(0, u64::from(self.variant.block[0]) - 1),
            Op::Special(Special::FlatThreadId) => numbers(0, u64::from(self.variant.threads()) - 1),
            Op::ZeroExtend | Op::SignExtend | Op::Truncate => operand(0),
            Op::Binary(Binary::And) => numbers(0, constant()?),
            Op::Binary(Binary::RemU) => numbers(0, constant()?.checked_sub(1)?),
            Op::Binary(Binary::Shl) => {
                let index = operand(0).filter(|index| index.slot.is_none())?;
                let amount = constant().filter(|&amount| amount < u16::BITS.into())?;
                numbers(index.first << amount, index.last << amount)
            }
            Op::Binary(Binary::Add) => {
                let (left, right) = operand(0).zip(operand(1))?;
                let sum = numbers(left.first + right.first, left.last + right.last)?;
                left.slot.and(right.slot).is_none().then_some(Range { slot: left.slot.or(right.slot), ..sum })
            }
            _ => None,
        }
    }
}

fn may_write_locals(inst: &InstData) -> bool {
    match inst.op.access() {
        Some(access) => !matches!(inst.op, Op::Load(_)) && matches!(access.space, Space::Local | Space::Generic),
        None => inst.op.effect() > Effect::Reads && !matches!(inst.op, Op::Sync(_) | Op::Fence(..)),
    }
}
