//! The low bits of values, as far as they are the same in every thread and on every trip of a loop.

use super::Cfg;
use crate::{Binary, Def, Function, InstData, Op, Table, Value};

/// A value is `remainder` modulo `1 << bits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Residue {
    pub bits: u32,
    pub remainder: u32,
}

impl Residue {
    /// Enough for the widest access, and no more than the narrowest integer has.
    const MAX_BITS: u32 = 8;
    const UNKNOWN: Residue = Residue { bits: 0, remainder: 0 };

    fn new(bits: u32, number: u32) -> Self {
        let bits = bits.min(Self::MAX_BITS);
        Self { bits, remainder: number & ((1 << bits) - 1) }
    }

    /// How many of the lowest bits are known to be zero.
    pub fn zeros(self) -> u32 {
        self.remainder.trailing_zeros().min(self.bits)
    }

    fn either(self, other: Self) -> Self {
        Self::new(self.bits.min(other.bits).min((self.remainder ^ other.remainder).trailing_zeros()), self.remainder)
    }
}

pub struct Alignments(Table<Value, Option<Residue>>);

impl Alignments {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let of_constant = |def| match def {
            Def::Const(bits) => Some(Residue::new(Residue::MAX_BITS, bits as u32)),
            Def::Undefined => Some(Residue::UNKNOWN),
            _ => None,
        };
        // `None` is a value not reached yet, so a loop's counter starts out as aligned as its first value.
        let mut known = Self(function.values.values().map(|value| of_constant(value.def)).collect());
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for (index, &param) in function.blocks[block].params.iter().enumerate() {
                    let incoming = cfg.incoming(function, block, index).filter_map(|(_, arg)| known.0[arg]);
                    let merged = incoming.chain(known.0[param]).reduce(Residue::either);
                    changed |= std::mem::replace(&mut known.0[param], merged) != merged;
                }
                for inst in function.insts_of(block) {
                    let residue = known.of_results(function, inst);
                    inst.results.iter().for_each(|result| known.0[result] = Some(residue));
                }
            }
        }
        known
    }

    pub fn of(&self, value: Value) -> Residue {
        self.0.get(value).copied().flatten().unwrap_or(Residue::UNKNOWN)
    }

    fn of_results(&self, function: &Function, inst: &InstData) -> Residue {
        let (op, left, right) = match (inst.op, &inst.args[..]) {
            (Op::Binary(op), &[left, right]) => (op, left, right),
            (Op::ZeroExtend | Op::SignExtend | Op::Truncate | Op::Pack, &[low, ..]) => return self.of(low),
            (Op::Select, &[_, a, b]) => return self.of(a).either(self.of(b)),
            (Op::SlotAddress(slot), _) => return Residue::new(function.slots[slot].align.max(1).ilog2(), 0),
            _ => return Residue::UNKNOWN,
        };
        let (a, b) = (self.of(left), self.of(right));
        let common = a.bits.min(b.bits);
        match (op, function.as_const(right)) {
            (Binary::Add, _) => Residue::new(common, a.remainder + b.remainder),
            (Binary::Sub, _) => Residue::new(common, a.remainder.wrapping_sub(b.remainder)),
            (Binary::Mul, _) => Residue::new((a.bits + b.zeros()).min(b.bits + a.zeros()), a.remainder * b.remainder),
            (Binary::And, _) => Residue::new(common.max(a.zeros()).max(b.zeros()), a.remainder & b.remainder),
            (Binary::Or, _) => Residue::new(common, a.remainder | b.remainder),
            (Binary::Xor, _) => Residue::new(common, a.remainder ^ b.remainder),
            (Binary::RemU | Binary::RemS, _) => Residue::new(a.bits.min(b.zeros()), a.remainder),
            (Binary::Shl, Some(amount)) => Residue::new(a.bits + amount as u32, a.remainder << amount.min(16)),
            _ => Residue::UNKNOWN,
        }
    }
}
