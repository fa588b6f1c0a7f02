//! LLVM's types, values and instructions, as text.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub is_float: bool,
    /// Of one element.
    pub bits: u32,
    pub count: u32,
}

impl Ty {
    pub const I1: Self = Self::int(1);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const F32: Self = Self::float(32);

    pub const fn int(bits: u32) -> Self {
        Self { is_float: false, bits, count: 1 }
    }

    pub const fn float(bits: u32) -> Self {
        Self { is_float: true, bits, count: 1 }
    }

    pub const fn times(self, count: u32) -> Self {
        Self { count, ..self }
    }

    pub fn bytes(self) -> u32 {
        self.bits * self.count / 8
    }

    pub fn constant(self, spelling: impl Display) -> Term {
        Term { ty: self, name: spelling.to_string() }
    }

    /// As it stands in the name of an overloaded intrinsic.
    pub fn suffix(self) -> String {
        let element = format!("{}{}", if self.is_float { 'f' } else { 'i' }, self.bits);
        if self.count == 1 { element } else { format!("v{}{element}", self.count) }
    }
}

impl Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.is_float, self.bits, self.count) {
            (_, _, count @ 2..) => write!(out, "<{count} x {}>", self.times(1)),
            (false, bits, _) => write!(out, "i{bits}"),
            (true, 16, _) => out.write_str("half"),
            (true, 32, _) => out.write_str("float"),
            (true, ..) => out.write_str("double"),
        }
    }
}

/// A value. It is displayed with its type.
#[derive(Clone, Debug)]
pub struct Term {
    pub ty: Ty,
    pub name: String,
}

impl Display for Term {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.name)
    }
}

#[derive(Default)]
pub struct Writer {
    /// The instructions of the current block.
    pub code: String,
    /// What follows the kernel.
    pub declarations: BTreeSet<String>,
    names: u32,
}

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Writer {
    pub fn line(&mut self, instruction: impl Display) {
        _ = writeln!(self.code, "  {instruction}");
    }

    /// The name of the instruction's result.
    pub fn named(&mut self, instruction: impl Display) -> String {
        self.names += 1;
        let name = format!("%t{}", self.names);
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    pub fn value(&mut self, ty: Ty, instruction: impl Display) -> Term {
        Term { ty, name: self.named(instruction) }
    }

    pub fn binary(&mut self, op: &str, left: &Term, right: impl Display) -> Term {
        self.value(left.ty, format_args!("{op} {left}, {right}"))
    }

    pub fn compare(&mut self, op: &str, left: &Term, right: impl Display) -> Term {
        self.value(Ty::I1, format_args!("{op} {left}, {right}"))
    }

    pub fn select(&mut self, condition: &Term, if_true: &Term, if_false: &Term) -> Term {
        self.value(if_true.ty, format_args!("select {condition}, {if_true}, {if_false}"))
    }

    pub fn cast(&mut self, op: &str, term: &Term, to: Ty) -> Term {
        if term.ty == to { term.clone() } else { self.value(to, format_args!("{op} {term} to {to}")) }
    }

    pub fn bitcast(&mut self, term: &Term, to: Ty) -> Term {
        self.cast("bitcast", term, to)
    }

    pub fn call(&mut self, intrinsic: &str, result: Ty, args: &[Term]) -> Term {
        self.declarations
            .insert(format!("declare {result} @llvm.{intrinsic}({})", list(args.iter().map(|arg| arg.ty))));
        self.value(result, format_args!("call {result} @llvm.{intrinsic}({})", list(args)))
    }

    /// Calls an intrinsic that is overloaded on the type of its first operand, which its result has too.
    pub fn call_overloaded(&mut self, intrinsic: &str, args: &[Term]) -> Term {
        self.call(&format!("{intrinsic}.{}", args[0].ty.suffix()), args[0].ty, args)
    }

    /// Calls an intrinsic without operands or a result.
    pub fn act(&mut self, intrinsic: &str) {
        self.declarations.insert(format!("declare void @llvm.{intrinsic}()"));
        self.line(format_args!("call void @llvm.{intrinsic}()"));
    }

    /// A vector of the elements, or the only one.
    pub fn gather(&mut self, elements: &[Term]) -> Term {
        if let [only] = elements {
            return only.clone();
        }
        let ty = elements[0].ty.times(elements.len() as u32);
        elements.iter().enumerate().fold(ty.constant("poison"), |vector, (index, element)| {
            self.value(ty, format_args!("insertelement {vector}, {element}, i32 {index}"))
        })
    }

    pub fn elements(&mut self, vector: Term) -> Vec<Term> {
        if vector.ty.count == 1 {
            return vec![vector];
        }
        let element = |index| self.value(vector.ty.times(1), format_args!("extractelement {vector}, i32 {index}"));
        (0..vector.ty.count).map(element).collect()
    }
}
