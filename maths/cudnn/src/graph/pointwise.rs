//! The functions of pointwise operations.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use cuvee_maths::{Error, Result};

use super::descriptor::Record;
use super::names::*;
use crate::formula::{Binary, Formula, Unary};

/// The `cudnnPointwiseMode_t`s that are served.
#[derive(Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(i64)]
enum Mode {
    Add = 0,
    Mul = 1,
    Min = 2,
    Max = 3,
    Sqrt = 4,
    AddSquare = 5,
    Div = 6,
    Sub = 9,
    Abs = 10,
    Ceil = 11,
    Exp = 13,
    Floor = 14,
    Log = 15,
    Neg = 16,
    Rsqrt = 17,
    Erf = 20,
    Identity = 21,
    Reciprocal = 22,
    Relu = 100,
    Tanh = 101,
    Sigmoid = 102,
    Elu = 103,
    Gelu = 104,
    Softplus = 105,
    Swish = 106,
    GeluByTanh = 107,
    Equal = 300,
    Unequal = 301,
    Greater = 302,
    GreaterOrEqual = 303,
    Less = 304,
    LessOrEqual = 305,
    Select = 601,
}

pub struct Function {
    mode: Mode,
    /// Of a ReLU.
    clips: [f64; 2],
    /// A ReLU's slope below its lower clip, an ELU's alpha, or the beta of a softplus or a swish.
    coefficient: f64,
}

impl Function {
    pub fn new(record: &Record) -> Result<Self> {
        let number = record.integer(POINTWISE_MODE)?;
        let mode =
            Mode::from_repr(number).ok_or_else(|| Error::unsupported(format_args!("pointwise mode {number}")))?;
        let coefficient = match mode {
            Mode::Elu => record.real_or(POINTWISE_ELU_ALPHA, 1.0),
            Mode::Softplus => record.real_or(POINTWISE_SOFTPLUS_BETA, 1.0),
            Mode::Swish => record.real_or(POINTWISE_SWISH_BETA, 1.0),
            _ => record.real_or(POINTWISE_LOWER_SLOPE, 0.0),
        }?;
        let clips = [record.real_or(POINTWISE_LOWER_CLIP, 0.0)?, record.real_or(POINTWISE_UPPER_CLIP, f64::INFINITY)?];
        Ok(Self { mode, clips, coefficient })
    }

    pub fn operands(&self) -> usize {
        use Mode::*;
        match self.mode {
            Select => 3,
            Add | Mul | Min | Max | AddSquare | Div | Sub => 2,
            Equal | Unequal | Greater | GreaterOrEqual | Less | LessOrEqual => 2,
            _ => 1,
        }
    }

    /// It has only the precision of f32.
    pub fn needs_erf(&self) -> bool {
        matches!(self.mode, Mode::Erf | Mode::Gelu)
    }

    /// The result for the operands with these numbers, of which the first two are multiplied by the factors.
    pub fn applied(&self, factors: [f64; 2], operand: impl Fn(usize) -> Result<Formula>) -> Result<Formula> {
        let scaled = |number: usize| match factors.get(number).copied().unwrap_or(1.0) {
            // It is left unread, as programs pass the output itself for an absent addend.
            0.0 if self.mode == Mode::Add => Ok(Formula::from(0.0)),
            factor => operand(number).map(|operand| operand.scaled(factor)),
        };
        Ok(self.of(&(0..self.operands()).map(scaled).collect::<Result<Vec<_>>>()?))
    }

    fn of(&self, operands: &[Formula]) -> Formula {
        let x = &operands[0];
        let b = || &operands[1];
        match self.mode {
            Mode::Add => x + b(),
            Mode::Mul => x * b(),
            Mode::Min => x.binary(Binary::MinNan, b()),
            Mode::Max => x.binary(Binary::MaxNan, b()),
            Mode::Sqrt => x.sqrt(),
            Mode::AddSquare => x + b().squared(),
            Mode::Div => x / b(),
            Mode::Sub => x - b(),
            Mode::Abs => x.unary(Unary::Abs),
            Mode::Ceil => -&(-x).unary(Unary::Floor),
            Mode::Exp => x.exp(),
            Mode::Floor => x.unary(Unary::Floor),
            Mode::Log => x.log(),
            Mode::Neg => -x,
            Mode::Rsqrt => 1.0 / x.sqrt(),
            Mode::Erf => x.unary(Unary::Erf),
            Mode::Identity => x.clone(),
            Mode::Reciprocal => 1.0 / x,
            Mode::Relu => self.relu(x),
            Mode::Tanh => x.tanh(),
            Mode::Sigmoid => x.sigmoid(),
            Mode::Elu => x.gt(0.0).select(x, x.unary(Unary::ExpM1).scaled(self.coefficient)),
            Mode::Gelu => x * ((x * FRAC_1_SQRT_2).unary(Unary::Erf) + 1.0) * 0.5,
            Mode::Softplus => {
                let scaled = x.scaled(self.coefficient);
                (scaled.binary(Binary::MaxNan, 0.0) + ((-&scaled.unary(Unary::Abs)).exp() + 1.0).log())
                    / self.coefficient
            }
            Mode::Swish => x * x.scaled(self.coefficient).sigmoid(),
            Mode::GeluByTanh => x * (x * (x.squared() * 0.044715 + 1.0) * (2.0 * FRAC_2_PI.sqrt())).sigmoid(),
            Mode::Equal => x.equals(b()),
            Mode::Unequal => 1.0 - x.equals(b()),
            Mode::Greater => x.gt(b()),
            Mode::GreaterOrEqual => b().binary(Binary::LessOrEqual, x),
            Mode::Less => x.lt(b()),
            Mode::LessOrEqual => x.binary(Binary::LessOrEqual, b()),
            Mode::Select => operands[2].select(x, b()),
        }
    }

    fn relu(&self, x: &Formula) -> Formula {
        let [lower, upper] = self.clips;
        let raised = match self.coefficient {
            0.0 => x.binary(Binary::MaxNan, lower),
            slope => x.lt(lower).select((x - lower) * slope + lower, x),
        };
        // The largest number stands for no limit.
        if upper < f32::MAX.into() { raised.binary(Binary::MinNan, upper) } else { raised }
    }
}
