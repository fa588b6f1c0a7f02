//! Floating-point operations: the exact ones that a front end emits, and the native ones that they are lowered to.

use crate::Type;
use serde::{Deserialize, Serialize};

/// How bits are read as a number. The `x2` formats hold two, and operations apply to each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Format {
    F16,
    F16x2,
    Bf16,
    Bf16x2,
    F32,
    F64,
    /// This and the 8-bit formats appear only in conversions.
    Tf32,
    E4m3,
    E5m2,
}

impl Format {
    pub fn ty(self) -> Type {
        match self {
            Format::E4m3 | Format::E5m2 => Type::B8,
            Format::F16 | Format::Bf16 => Type::B16,
            Format::F16x2 | Format::Bf16x2 | Format::F32 | Format::Tf32 => Type::B32,
            Format::F64 => Type::B64,
        }
    }

    /// The format of each half of a packed format, and any other format itself.
    pub fn scalar(self) -> Format {
        match self {
            Format::F16x2 => Format::F16,
            Format::Bf16x2 => Format::Bf16,
            _ => self,
        }
    }

    pub fn is_packed(self) -> bool {
        self.scalar() != self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    TowardZero,
    Down,
    Up,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatMode {
    pub format: Format,
    pub rounding: Rounding,
    /// Denormal operands and results become zeros of the same sign.
    pub flush: bool,
    /// An add, subtract or multiply that may become part of a fused multiply-add.
    pub contract: bool,
}

impl FloatMode {
    pub const fn nearest(format: Format) -> Self {
        Self { format, rounding: Rounding::NearestEven, flush: false, contract: false }
    }

    #[must_use]
    pub const fn with_format(self, format: Format) -> Self {
        Self { format, ..self }
    }

    #[must_use]
    pub const fn with_flush(self, flush: bool) -> Self {
        Self { flush, ..self }
    }
}

/// Operands and result share one format. Each means what the PTX instruction of that name does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Fma,
    Div,
    Rcp,
    Sqrt,
    Neg,
    Abs,
    /// A NaN operand is ignored, and -0 is less than +0.
    Min,
    Max,
    /// A NaN operand gives NaN.
    MinNan,
    MaxNan,
    RoundToIntegral,
    /// Clamps to [+0, 1]; NaN gives +0.
    Saturate,
    /// Clamps negative values to +0; NaN gives the canonical NaN.
    Relu,
    DivApprox,
    DivFull,
    RcpApprox,
    SqrtApprox,
    RsqrtApprox,
    Exp2Approx,
    Log2Approx,
    SinApprox,
    CosApprox,
    TanhApprox,
}

/// Ordered comparisons, false when an operand is NaN. The others are these negated, or with operands swapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FloatCompare {
    Eq,
    Ne,
    Lt,
    Le,
    Ordered,
}

/// What the device itself computes, to the precision that its [`crate::Features`] promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum NativeFloat {
    Add,
    Sub,
    Mul,
    Fma,
    /// A multiply-add that may flush denormals in any mode, which some drivers do more dependably.
    LooseFma,
    Div,
    Sqrt,
    InverseSqrt,
    Exp2,
    Log2,
    Sin,
    Cos,
    Neg,
    Abs,
    Min,
    Max,
    Floor,
    Ceil,
    Truncate,
    RoundEven,
    Compare(FloatCompare),
    /// Rounds to nearest, as does `FromInt`.
    Convert {
        from: Format,
    },
    /// Truncates. The result is unspecified when it is out of range.
    ToInt {
        signed: bool,
    },
    FromInt {
        signed: bool,
    },
}

impl NativeFloat {
    /// Whether devices, and their drivers' constant folders, give different bits for ordinary operands.
    pub fn is_approximate(self) -> bool {
        use NativeFloat::*;
        matches!(self, Div | Sqrt | InverseSqrt | Exp2 | Log2 | Sin | Cos)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Float {
    Arithmetic(Arithmetic, FloatMode),
    /// Two scalars to a predicate.
    Compare(FloatCompare, FloatMode),
    /// From a scalar format to that of the mode, whose `flush` applies to whichever side is f32.
    /// With `finite`, overflow gives the largest finite value.
    Convert {
        from: Format,
        to: FloatMode,
        finite: bool,
    },
    /// To an integer of the result's width, saturating. NaN gives what PTX's `cvt` gives.
    ToInt {
        from: FloatMode,
        signed: bool,
    },
    /// From an integer of any width.
    FromInt {
        to: FloatMode,
        signed: bool,
    },
    Native(NativeFloat, Format),
}

impl Float {
    pub fn is_native(self) -> bool {
        matches!(self, Float::Native(..))
    }

    /// The same exact operation, flushing denormals or not.
    #[must_use]
    pub fn with_flush(mut self, flush: bool) -> Self {
        match &mut self {
            Float::Arithmetic(_, mode) | Float::Compare(_, mode) | Float::ToInt { from: mode, .. } => {
                mode.flush = flush
            }
            Float::Convert { to, .. } | Float::FromInt { to, .. } => to.flush = flush,
            Float::Native(..) => {}
        }
        self
    }

    /// The format in which the result is a number, if it is one.
    pub fn result_format(self) -> Option<Format> {
        match self {
            Float::Compare(..) | Float::ToInt { .. } => None,
            Float::Native(NativeFloat::Compare(_) | NativeFloat::ToInt { .. }, _) => None,
            Float::Arithmetic(_, to) | Float::Convert { to, .. } | Float::FromInt { to, .. } => Some(to.format),
            Float::Native(_, format) => Some(format),
        }
    }
}
