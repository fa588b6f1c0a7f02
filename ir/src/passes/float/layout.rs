//! The fields of a binary floating-point format, and tests on them that use only integers.

use crate::{Builder, Format, Value};

/// Methods take a value of any type that is wide enough, with the number in its low bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
}

impl Layout {
    pub const F32: Layout = Layout::of(Format::F32);
    /// The upper word of an f64.
    pub const F64_HIGH: Layout = Layout { exponent_bits: 11, fraction_bits: 20 };

    /// For tf32, this describes the upper 19 bits.
    pub const fn of(format: Format) -> Layout {
        let (exponent_bits, fraction_bits) = match format {
            Format::F16 | Format::F16x2 => (5, 10),
            Format::Bf16 | Format::Bf16x2 => (8, 7),
            Format::F32 => (8, 23),
            Format::F64 => (11, 52),
            Format::Tf32 => (8, 10),
            Format::E4m3 => (4, 3),
            Format::E5m2 => (5, 2),
        };
        Layout { exponent_bits, fraction_bits }
    }

    pub const fn precision(self) -> i32 {
        self.fraction_bits as i32 + 1
    }

    pub const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub const fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    pub const fn min_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    pub const fn infinity(self) -> u64 {
        self.sign_bit() - self.min_normal()
    }

    /// E4m3 has no infinity, and spends its top exponent on numbers.
    pub fn has_infinity(self) -> bool {
        self != Layout::of(Format::E4m3)
    }

    pub fn max_finite(self) -> u64 {
        if self.has_infinity() { self.infinity() - 1 } else { self.canonical_nan() - 1 }
    }

    pub const fn canonical_nan(self) -> u64 {
        self.sign_bit() - 1
    }

    /// Or-ed into any number, this makes a quiet NaN.
    pub const fn quiet_nan(self) -> u64 {
        self.infinity() | self.min_normal() >> 1
    }

    pub const fn power_of_two(self, exponent: i32) -> u64 {
        ((exponent + self.bias()) as u64) << self.fraction_bits
    }

    pub const fn one(self) -> u64 {
        self.power_of_two(0)
    }

    /// The smallest normal number, times 2 to the given power.
    pub const fn above_min_normal(self, exponent: i32) -> u64 {
        self.power_of_two(1 - self.bias() + exponent)
    }

    pub fn sign(self, b: &Builder, x: Value) -> Value {
        b.and(x, self.sign_bit())
    }

    pub fn magnitude(self, b: &Builder, x: Value) -> Value {
        b.and(x, self.sign_bit() - 1)
    }

    /// Whether the sign bit is set, as it is in -0.
    pub fn is_negative(self, b: &Builder, x: Value) -> Value {
        match b.ty(x).sign_bit() == self.sign_bit() {
            true => b.lt_s(x, 0),
            false => b.ne(self.sign(b, x), 0),
        }
    }

    pub fn is_nan(self, b: &Builder, x: Value) -> Value {
        b.gt_u(self.magnitude(b, x), self.max_finite() + u64::from(self.has_infinity()))
    }

    /// Neither infinite nor NaN.
    pub fn is_finite(self, b: &Builder, x: Value) -> Value {
        b.le_u(self.magnitude(b, x), self.max_finite())
    }

    /// Zero or denormal.
    pub fn is_tiny(self, b: &Builder, x: Value) -> Value {
        b.eq(b.and(x, self.infinity()), 0)
    }

    /// Whether some value is not zero and has a magnitude below `limit`.
    pub fn any_between_zero_and(self, b: &Builder, values: &[Value], limit: u64) -> Value {
        let below = values.iter().map(|&x| b.sub(self.magnitude(b, x), 1));
        below.reduce(|least, x| b.min_u(least, x)).map_or(b.bool(false), |least| b.lt_u(least, limit - 1))
    }

    pub fn any_denormal(self, b: &Builder, values: &[Value]) -> Value {
        self.any_between_zero_and(b, values, self.min_normal())
    }

    /// Zero, infinite or NaN.
    pub fn is_special(self, b: &Builder, x: Value) -> Value {
        b.ge_u(b.sub(self.magnitude(b, x), 1), self.max_finite())
    }
}
