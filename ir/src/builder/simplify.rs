//! Algebraic identities. Each rule looks at an operation and at most at the producers of its operands, and builds
//! something strictly simpler, so the rules end.

use super::Builder;
use crate::{Binary, Compare, Def, Effect, Op, Type, Unary, Value, eval};
use smallvec::SmallVec;

impl Builder<'_> {
    /// A cheaper equivalent of the one result of `op`, if there is one.
    pub fn simplified(&self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        if args.is_empty() || op.effect() != Effect::Pure {
            return None;
        }
        if let Some(bits) = self.folded(op, args, ty) {
            return Some(self.constant(ty, bits));
        }
        match (op, args) {
            (Op::Binary(op), &[left, right]) => self.simplified_binary(op, left, right, ty),
            (Op::Compare(op), &[left, right]) => self.simplified_compare(op, left, right),
            (Op::Unary(Unary::Not), &[value]) => match self.shape(value)? {
                (Op::Unary(Unary::Not), inner, _) => Some(inner),
                (Op::Compare(op), left, right) => Some(self.compare(op.negated_when_swapped(), right, left)),
                _ => None,
            },
            (Op::Select, &[condition, if_true, if_false]) => self.simplified_select(condition, if_true, if_false, ty),
            (Op::ZeroExtend | Op::SignExtend | Op::Truncate | Op::High, &[value]) => {
                self.simplified_resize(op, value, ty)
            }
            (Op::Pack, &[low, high]) => match (self.shape(low), self.shape(high)) {
                (Some((Op::Truncate, a, _)), Some((Op::High, b, _))) if a == b && self.ty(a) == ty => Some(a),
                _ => (self.as_const(high) == Some(0)).then(|| self.resize_u(low, ty)),
            },
            _ => None,
        }
    }

    fn folded(&self, op: Op, args: &[Value], ty: Type) -> Option<u64> {
        let function = self.function();
        function.as_const(args[0])?;
        let bits = args.iter().map(|&arg| function.as_const(arg)).collect::<Option<SmallVec<[u64; 4]>>>()?;
        eval::fold(op, &bits, function.ty(args[0]), ty)
    }

    /// The operation that computes `value`, with its first and last operands.
    fn shape(&self, value: Value) -> Option<(Op, Value, Value)> {
        let function = self.function();
        let inst = function.producer(value)?;
        Some((inst.op, function.resolve(*inst.args.first()?), function.resolve(*inst.args.last()?)))
    }

    /// `value` as `operand op constant`.
    fn with_constant(&self, value: Value) -> Option<(Binary, Value, u64)> {
        match self.shape(value)? {
            (Op::Binary(op), left, right) => Some((op, left, self.as_const(right)?)),
            _ => None,
        }
    }

    fn simplified_binary(&self, op: Binary, left: Value, right: Value, ty: Type) -> Option<Value> {
        use Binary::*;
        if let Some(constant) = self.as_const(right) {
            return self.simplified_with_constant(op, left, constant, ty);
        }
        match op {
            _ if op.is_commutative() && self.as_const(left).is_some() => Some(self.binary(op, right, left)),
            Shl | ShrU | ShrS if self.as_const(left) == Some(0) => Some(left),
            And | Or | MinU | MinS | MaxU | MaxS if left == right => Some(left),
            Sub | Xor if left == right => Some(self.constant(ty, 0)),
            Sub if let Some(remainder) = self.remainder(left, right) => Some(remainder),
            Sub => match self.shape(left)? {
                (Op::Binary(Add), a, b) if a == right => Some(b),
                (Op::Binary(Add), a, b) if b == right => Some(a),
                _ => None,
            },
            _ => None,
        }
    }

    /// `value - rounded` as a remainder, whose range is known, if `rounded` is `value` rounded to a multiple.
    fn remainder(&self, value: Value, rounded: Value) -> Option<Value> {
        use Binary::*;
        match self.shape(rounded)? {
            (Op::Binary(And), same, mask) if same == value => Some(self.and(value, !self.as_const(mask)?)),
            (Op::Binary(scale), quotient, factor) => match (scale, self.shape(quotient)?) {
                (_, (_, dividend, divisor)) if (dividend, divisor) != (value, factor) => None,
                (Mul, (Op::Binary(DivU), ..)) => Some(self.rem_u(value, factor)),
                (Mul, (Op::Binary(DivS), ..)) => Some(self.rem_s(value, factor)),
                (Shl, (Op::Binary(ShrU | ShrS), ..)) => Some(self.and(value, (1u64 << self.as_const(factor)?) - 1)),
                _ => None,
            },
            _ => None,
        }
    }

    fn simplified_with_constant(&self, op: Binary, left: Value, constant: u64, ty: Type) -> Option<Value> {
        use Binary::*;
        let ones = constant == ty.mask();
        let power = constant.is_power_of_two();
        let zero = || self.constant(ty, 0);
        Some(match op {
            Add | Sub | Or | Xor | Shl | ShrU | ShrS | MaxU if constant == 0 => left,
            Mul | MulHighU | MulHighS | And | MinU if constant == 0 => zero(),
            Mul | DivU | DivS if constant == 1 => left,
            RemU | RemS if constant == 1 => zero(),
            And | MinU if ones => left,
            Or if ones => self.constant(ty, constant),
            Xor if ones => self.not(left),
            Sub => self.add(left, constant.wrapping_neg()),
            Mul if power => self.shl(left, constant.ilog2()),
            DivU if power => self.shr_u(left, constant.ilog2()),
            RemU if power => self.and(left, constant - 1),
            Shl | ShrU | ShrS if constant >= ty.bits().into() => zero(),
            _ => match (op, self.with_constant(left)?) {
                (Add | Mul | And | Or | Xor | MinU | MinS | MaxU | MaxS, (inner, value, first)) if inner == op => {
                    self.binary(op, value, self.binary(op, self.constant(ty, first), constant))
                }
                (Shl | ShrU, (inner, value, first)) if inner == op => self.binary(op, value, first + constant),
                _ => return None,
            },
        })
    }

    fn simplified_compare(&self, op: Compare, left: Value, right: Value) -> Option<Value> {
        use Compare::*;
        match (op, self.as_const(left), self.as_const(right)) {
            _ if left == right => Some(self.bool(matches!(op, Eq | LeU | LeS))),
            (Eq | Ne, Some(_), None) => Some(self.compare(op, right, left)),
            (LtU, _, Some(0)) => Some(self.bool(false)),
            (LeU, Some(0), _) => Some(self.bool(true)),
            (Eq | Ne, _, Some(constant)) => match self.shape(left)? {
                (Op::Select, ..) => {
                    let [condition, if_true, if_false] = self.operands_of(left, Op::Select)?;
                    self.as_const(if_true).and(self.as_const(if_false))?;
                    let [if_true, if_false] = [if_true, if_false].map(|arm| self.compare(op, arm, right));
                    Some(self.select(condition, if_true, if_false))
                }
                (Op::ZeroExtend, narrow, _) if constant > self.ty(narrow).mask() => Some(self.bool(op == Ne)),
                _ => None,
            },
            _ => None,
        }
    }

    fn simplified_select(&self, condition: Value, if_true: Value, if_false: Value, ty: Type) -> Option<Value> {
        let undefined = |value| self.function().values[value].def == Def::Undefined;
        if let Some(bits) = self.as_const(condition) {
            return Some(if bits != 0 { if_true } else { if_false });
        }
        if if_true == if_false || undefined(if_false) {
            return Some(if_true);
        }
        if undefined(if_true) {
            return Some(if_false);
        }
        if let Some((Op::Unary(Unary::Not), inverse, _)) = self.shape(condition) {
            return Some(self.select(inverse, if_false, if_true));
        }
        match (ty, self.as_const(if_true), self.as_const(if_false)) {
            (Type::Pred, Some(1), _) => Some(self.or(condition, if_false)),
            (Type::Pred, Some(_), _) => Some(self.and(self.not(condition), if_false)),
            (Type::Pred, _, Some(0)) => Some(self.and(condition, if_true)),
            (Type::Pred, _, Some(_)) => Some(self.or(self.not(condition), if_true)),
            _ => None,
        }
    }

    fn simplified_resize(&self, op: Op, value: Value, ty: Type) -> Option<Value> {
        let (inner, first, last) = self.shape(value)?;
        let half = self.ty(value).bits() / 2;
        Some(match (op, inner) {
            (Op::ZeroExtend | Op::SignExtend, Op::ZeroExtend) => self.resize_u(first, ty),
            (Op::SignExtend, Op::SignExtend) | (Op::Truncate, Op::SignExtend) => self.resize_s(first, ty),
            (Op::Truncate, Op::ZeroExtend | Op::Truncate | Op::Pack) => self.resize_u(first, ty),
            (Op::ZeroExtend, Op::Truncate) if self.ty(first) == ty => self.and(first, self.ty(value).mask()),
            (Op::Truncate, Op::Binary(Binary::ShrU | Binary::ShrS)) if ty.bits() <= half => {
                self.as_const(last).filter(|&amount| amount == half.into())?;
                self.resize_u(self.high(first), ty)
            }
            // Clang reaches shared memory so. Intel's compiler for the CPU gets the stride of such an address wrong.
            (Op::Truncate, Op::Binary(Binary::Shl)) => {
                let (Op::ZeroExtend | Op::SignExtend, narrow, _) = self.shape(first)? else { return None };
                self.as_const(last).filter(|&amount| amount < ty.bits().into() && self.ty(narrow) == ty)?;
                self.binary(Binary::Shl, narrow, last)
            }
            (Op::High, Op::Pack) => last,
            // No offset that can lie within a slot takes its generic address out of the window.
            (Op::High, Op::Binary(Binary::Add)) => {
                self.as_const(last).filter(|&offset| offset <= i32::MAX as u64)?;
                let [slot, window] = self.operands_of(first, Op::Pack)?;
                matches!(self.function().producer(slot)?.op, Op::SlotAddress(_)).then_some(window)?
            }
            (Op::High, Op::ZeroExtend) => self.constant(ty, 0),
            _ => return None,
        })
    }
}
