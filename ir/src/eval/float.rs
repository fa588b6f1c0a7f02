//! Floating-point operations on constants.

use crate::{Arithmetic, Float, Format, Type};

/// `None` where devices may differ, and the operation is left to run.
pub fn fold(op: Float, args: &[u64], _operand: Type, result: Type) -> Option<u64> {
    match op {
        Float::Arithmetic(Arithmetic::Neg, mode) if !mode.flush && matches!(mode.format, Format::F32 | Format::F64) => {
            Some(args[0] ^ result.sign_bit())
        }
        _ => None,
    }
}
