//! How many low bits of a value differ between threads, through each operation.

use super::Level;
use crate::{Barrier, Binary, Compare, Function, InstData, Op, Space, Special, Subgroup, Synchronize, Unary, Warp};

const ALL: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread {
    /// The bits from this one up are the same throughout a block, and throughout a warp.
    varying: [u8; 2],
    /// This many low bits are zero.
    zeros: u8,
}

impl Spread {
    /// Of a value that has not been computed yet.
    pub const NOTHING: Spread = Spread { varying: [0, 0], zeros: ALL };

    pub fn of_level(level: Level) -> Self {
        Self { zeros: 0, ..Self::NOTHING }.at_least(level)
    }

    pub fn of_constant(bits: u64) -> Self {
        Self { zeros: bits.trailing_zeros() as u8, ..Self::NOTHING }
    }

    pub fn level(self) -> Level {
        match self.varying {
            [0, 0] => Level::Block,
            [_, 0] => Level::Warp,
            _ => Level::Lane,
        }
    }

    pub fn at_least(mut self, level: Level) -> Self {
        self.varying[..level as usize].fill(ALL);
        self
    }

    pub fn of_one_warp(self) -> Self {
        Self { varying: [self.varying[1]; 2], ..self }
    }

    /// Of a value that is one or the other, by the same choice in all threads.
    pub fn either(self, other: Self) -> Self {
        Self {
            varying: [0, 1].map(|group| self.varying[group].max(other.varying[group])),
            zeros: self.zeros.min(other.zeros),
        }
    }

    /// [`Self::either`], but one that keeps growing round a loop goes straight to its limit.
    pub fn widened(self, next: Self) -> Self {
        let widen = |old: u8, new: u8| if old != 0 && new > old { ALL } else { old.max(new) };
        let zeros = if self.zeros != ALL && next.zeros + 1 == self.zeros { 0 } else { self.zeros.min(next.zeros) };
        Self { varying: [0, 1].map(|group| widen(self.varying[group], next.varying[group])), zeros }
    }

    fn map(self, zeros: u8, bits: impl Fn(u8) -> u8) -> Self {
        let varying = self.varying.map(|varying| if varying == 0 { 0 } else { bits(varying).min(ALL) });
        Self { varying, zeros: zeros.min(ALL) }
    }

    fn opaque(self) -> Self {
        self.map(0, |_| ALL)
    }

    /// Of a sum, in which no carry leaves the varying bits if one side has none of them set.
    fn plus(self, other: Self) -> Self {
        let both = self.either(other);
        both.map(both.zeros, |varying| if varying <= self.zeros.max(other.zeros) { varying } else { ALL })
    }

    /// Of `self < bound`, which the low bits cannot change where the bound has none set.
    fn below(self, bound: Self) -> Self {
        self.map(0, |varying| if varying <= bound.zeros && varying < 32 { 0 } else { ALL }).either(bound.opaque())
    }
}

/// The spread of the results of `inst`, from those of its operands, in a block of `threads`.
pub fn transfer(function: &Function, inst: &InstData, args: &[Spread], threads: u32) -> Spread {
    let all = args.iter().fold(Spread::NOTHING, |all, &arg| all.either(arg));
    let constant = |index: usize| function.as_const(inst.args[index]);
    let width = |index: usize| function.ty(inst.args[index]).bits() as u8;
    match inst.op {
        Op::Special(Special::FlatThreadId) => {
            let bits = threads.next_power_of_two().ilog2() as u8;
            Spread { varying: [bits, bits.min(5)], zeros: 0 }
        }
        Op::Special(Special::ThreadId(_) | Special::SubgroupId | Special::SubgroupLane) => {
            Spread::of_level(Level::Lane)
        }
        Op::Special(_) | Op::SlotAddress(_) => Spread::of_level(Level::Block),
        Op::Binary(op) => binary(op, args[0], args[1], constant(1), width(0)),
        Op::Compare(Compare::LtU | Compare::LtS | Compare::LeU | Compare::LeS) if width(0) >= 32 => {
            let strict = matches!(inst.op, Op::Compare(Compare::LtU | Compare::LtS));
            let (value, bound) = if strict { (0, 1) } else { (1, 0) };
            match constant(value) {
                Some(bits) => args[bound].below(Spread::of_constant(bits.wrapping_add(1))),
                None => args[value].below(args[bound]),
            }
        }
        Op::Select => args[1].either(args[2]).at_least(args[0].level()),
        Op::Unary(Unary::Not) => Spread { zeros: 0, ..all },
        Op::Truncate | Op::ZeroExtend => all,
        Op::SignExtend => all.map(all.zeros, |varying| if varying < width(0) { varying } else { ALL }),
        Op::Load(access)
            if access.order == crate::Order::Plain && !matches!(access.space, Space::Local | Space::Generic) =>
        {
            all.opaque()
        }
        Op::Sync(sync) => Spread::of_level(match sync {
            Synchronize::Barrier(Barrier::Count | Barrier::All | Barrier::Any) if constant(1) == Some(0) => {
                Level::Block
            }
            Synchronize::Warp(Warp::Shuffle) => args[0].either(args[2]).level().max(Level::Warp),
            Synchronize::Warp(Warp::Match) => all.level().max(Level::Warp),
            Synchronize::Warp(_) => args[0].level().max(Level::Warp),
            Synchronize::Subgroup(Subgroup::Shuffle) => args[1].level().max(Level::Warp),
            Synchronize::Subgroup(Subgroup::Butterfly) => Level::Lane,
            _ => Level::Warp,
        }),
        op if op.effect() == crate::Effect::Pure => all.opaque(),
        _ => Spread::of_level(Level::Lane),
    }
}

fn binary(op: Binary, left: Spread, right: Spread, constant: Option<u64>, width: u8) -> Spread {
    let both = left.either(right);
    let amount = constant.map(|bits| bits.min(ALL.into()) as u8);
    match (op, constant, amount) {
        (Binary::Add, ..) => left.plus(right),
        (Binary::Sub, ..) => both.map(both.zeros, |varying| if varying <= right.zeros { varying } else { ALL }),
        (Binary::Or | Binary::Xor, ..) => both,
        (Binary::And, Some(mask), _) => left.map(left.zeros.max(right.zeros), |varying| {
            ALL - (mask & u64::MAX >> (ALL - varying)).leading_zeros() as u8
        }),
        (Binary::And, ..) => Spread { zeros: left.zeros.max(right.zeros), ..both },
        (Binary::Mul, ..) => both.map(left.zeros + right.zeros, |_| ALL),
        (Binary::Shl, _, Some(amount)) => left.map(left.zeros + amount, |varying| varying + amount),
        (Binary::ShrU | Binary::ShrS, _, Some(amount)) => left.map(left.zeros.saturating_sub(amount), |varying| {
            if varying < width { varying.saturating_sub(amount) } else { ALL }
        }),
        (Binary::DivU, Some(_), _) => left.map(0, |varying| if varying <= right.zeros { 0 } else { ALL }),
        (Binary::RemU, Some(_), _) => left.map(0, |varying| if varying <= right.zeros { varying } else { ALL }),
        _ => both.opaque(),
    }
}
