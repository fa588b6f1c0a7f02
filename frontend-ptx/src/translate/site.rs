//! One instruction being translated: its modifiers, each to be taken exactly once, and its operands.

use std::cell::Cell;

use cuvee_ir::{Builder, Error, Result, Value};

use super::function::Translator;
use crate::syntax::{Instruction, Operand, Scalar};

pub(super) struct Site<'s, 'a, 'f> {
    pub t: &'s Translator<'a, 'f>,
    pub b: &'s Builder<'f>,
    pub instruction: &'a Instruction<'a>,
    pub operands: &'a [Operand<'a>],
    /// Where this is false, writes leave their registers as they were.
    pub guard: Cell<Option<Value>>,
    modifiers: &'a [&'a str],
    /// A bit for each modifier that has been taken.
    taken: Cell<u32>,
}

impl<'s, 'a, 'f> Site<'s, 'a, 'f> {
    pub fn new(t: &'s Translator<'a, 'f>, instruction: &'a Instruction<'a>) -> Self {
        let modifiers = &t.body.modifiers[instruction.modifiers.start as usize..instruction.modifiers.end as usize];
        let operands = t.body.span(instruction.operands);
        Self { t, b: &t.b, instruction, operands, guard: None.into(), modifiers, taken: 0.into() }
    }

    fn remaining(&self) -> impl Iterator<Item = (u32, &'a str)> {
        let taken = self.taken.get();
        (0..).zip(self.modifiers.iter().copied()).filter(move |&(index, _)| taken.unbounded_shr(index) & 1 == 0)
    }

    /// Takes the first remaining modifier that `read` gives a meaning.
    pub fn take<T>(&self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, meaning) = self.remaining().find_map(|(index, modifier)| Some((index, read(modifier)?)))?;
        self.taken.set(self.taken.get() | 1u32.unbounded_shl(index));
        Some(meaning)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.take(|modifier| (modifier == name).then_some(())).is_some()
    }

    /// Takes one of several modifiers, and gives its name.
    pub fn one_of(&self, names: &[&str]) -> Option<&'a str> {
        self.take(|modifier| names.contains(&modifier).then_some(modifier))
    }

    /// Takes one of several modifiers, and gives its meaning.
    pub fn option<T: Copy>(&self, options: &[(&str, T)]) -> Option<T> {
        self.take(|modifier| options.iter().find(|(name, _)| *name == modifier).map(|&(_, meaning)| meaning))
    }

    pub fn required<T: Copy>(&self, options: &[(&str, T)]) -> Result<T> {
        self.option(options).ok_or_else(|| missing(options.iter().map(|(name, _)| name)))
    }

    pub fn required_name(&self, names: &[&str]) -> Result<&'a str> {
        self.one_of(names).ok_or_else(|| missing(names))
    }

    /// The next type among the modifiers, which stays there.
    pub fn peek_type(&self) -> Option<Scalar> {
        self.remaining().find_map(|(_, modifier)| modifier.parse().ok())
    }

    /// Takes the next type among the modifiers.
    pub fn ty(&self, allowed: &[Scalar]) -> Result<Scalar> {
        self.take(|modifier| modifier.parse().ok()).filter(|ty| allowed.contains(ty)).ok_or_else(|| missing(allowed))
    }

    pub fn operands<const N: usize>(&self) -> Result<&'a [Operand<'a>; N]> {
        self.operands.try_into().map_err(|_| self.wrong_operand_count(N))
    }

    pub fn wrong_operand_count(&self, expected: usize) -> Error {
        Error::invalid(format!("expected {expected} operands, found {}", self.operands.len()))
    }

    /// The values of all the operands after the destination.
    pub fn sources<const N: usize>(&self, types: [Scalar; N]) -> Result<[Value; N]> {
        if self.operands.len() != N + 1 {
            return Err(self.wrong_operand_count(N + 1));
        }
        let values: cuvee_ir::Values = self.operands[1..]
            .iter()
            .zip(types)
            .map(|(operand, ty)| self.t.read(operand, ty))
            .collect::<Result<_>>()?;
        Ok(std::array::from_fn(|index| values[index]))
    }

    pub fn write(&self, operand: &Operand, value: Value) -> Result<()> {
        self.t.write(operand, value, self.guard.get())
    }

    fn destination(&self) -> Result<&'a Operand<'a>> {
        self.operands.first().ok_or_else(|| Error::invalid("expected a destination"))
    }

    pub fn result(&self, value: Value) -> Result<()> {
        self.write(self.destination()?, value)
    }

    /// Writes a destination that may be `first|second`.
    pub fn results(&self, first: Value, second: impl FnOnce() -> Value) -> Result<()> {
        let Operand::Pair(pair) = *self.destination()? else { return self.result(first) };
        self.t.body.span(pair).iter().zip([first, second()]).try_for_each(|(operand, value)| self.write(operand, value))
    }

    /// Refuses any modifier that the translation did not take.
    pub fn finish(&self) -> Result<()> {
        match self.remaining().next() {
            Some((_, modifier)) => Err(Error::unsupported(format!("`.{modifier:.40}` is not supported here"))),
            None => self.b.function().check_size(self.t.context.operations.get()).map(drop),
        }
    }

    /// Names this instruction and its line in an error.
    pub fn blame(&self, mut error: Error) -> Error {
        let spelling = [&[self.instruction.opcode], self.modifiers].concat().join(".");
        error.message = format!("`{spelling:.120}`: {}", error.message);
        error.at(self.instruction.line)
    }
}

fn missing(names: impl IntoIterator<Item = impl std::fmt::Display>) -> Error {
    let names: Vec<_> = names.into_iter().map(|name| format!(".{name}")).collect();
    Error::unsupported(format!("expected one of {}", names.join(", ")))
}
