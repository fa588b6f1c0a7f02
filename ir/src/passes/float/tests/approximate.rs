//! Operations for which PTX states an error.

use super::{programs, sample_indices};
use crate::eval::float::fold;
use crate::passes::float::accuracy::{ideal, is_accurate};
use crate::passes::float::samples;
use crate::{Arithmetic::*, Float, FloatMode, Format, Type};

#[test]
fn single_precision() {
    let ops = [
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
    ];
    for (op, flush) in ops.into_iter().flat_map(|op| [(op, false), (op, true)]) {
        let count = if matches!(op, DivApprox | DivFull) { 2 } else { 1 };
        let float = Float::Arithmetic(op, FloatMode::nearest(Format::F32).with_flush(flush));
        for (salt, (device, program)) in programs(float, &vec![Type::B32; count], Type::B32).into_iter().enumerate() {
            for index in sample_indices(salt).filter(|_| op != TanhApprox || !flush) {
                let args = &samples::numbers(Format::F32, index)[..count];
                let got = program.run(args)[0] as u32;
                assert!(is_accurate(op, flush, args, got), "{float:?} of {args:#x?} is {got:#x} on {device:?}");
            }
        }
    }
}

#[test]
fn narrow_formats_are_within_one_step() {
    let convert = |from: Format, to: Format, bits| {
        fold(Float::Convert { from, to: FloatMode::nearest(to), finite: false }, &[bits], from.ty(), to.ty())
    };
    for (op, format) in [Exp2Approx, TanhApprox].into_iter().flat_map(|op| [(op, Format::F16), (op, Format::Bf16)]) {
        for (device, program) in programs(Float::Arithmetic(op, FloatMode::nearest(format)), &[Type::B16], Type::B16) {
            for x in sample_indices(0).map(|index| samples::numbers(format, index)[0]) {
                let got = program.run(&[x])[0];
                let right = match convert(format, Format::F32, x) {
                    Some(wide) => {
                        convert(Format::F64, format, ideal(op, false, &[wide]).to_bits()).unwrap().abs_diff(got) <= 1
                    }
                    None => convert(format, Format::F32, got).is_none(),
                };
                assert!(right, "{op:?} of {format:?} {x:#x} is {got:#x} on {device:?}");
            }
        }
    }
}

#[test]
fn double_precision() {
    for (op, flush) in [(RcpApprox, true), (RsqrtApprox, true), (RsqrtApprox, false)] {
        let float = Float::Arithmetic(op, FloatMode::nearest(Format::F64).with_flush(flush));
        let flushed = |x: f64| if flush && x.is_subnormal() { 0f64.copysign(x) } else { x };
        for (device, program) in programs(float, &[Type::B64], Type::B64) {
            for bits in sample_indices(0).map(|index| samples::numbers(Format::F64, index)[0]) {
                // The flushing forms see and give only an upper word.
                let (ignored, steps) = if flush { (u64::from(u32::MAX), 1 << 32) } else { (0, 2) };
                let x = flushed(f64::from_bits(bits & !ignored));
                let wanted = flushed(if op == RcpApprox { x.recip() } else { x.sqrt().recip() });
                let got = program.run(&[bits])[0];
                let near = got.abs_diff(wanted.to_bits()) <= if wanted.is_normal() { steps } else { 0 };
                let right = if wanted.is_nan() { f64::from_bits(got).is_nan() } else { near && got & ignored == 0 };
                assert!(right, "{float:?} of {bits:#x} is {got:#x} on {device:?}");
            }
        }
    }
}
