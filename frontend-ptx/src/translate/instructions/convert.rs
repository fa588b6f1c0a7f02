//! `cvt`, between any two of PTX's number types.

use cuvee_ir::{Arithmetic, Error, Float, FloatMode, Format, Op, Result, Rounding, Type, Value, Values};

use super::float::{ROUNDINGS, arithmetic, clamp, lane_format, mode};
use super::{lane_type, saturate};
use crate::syntax::Scalar::{self, *};
use crate::translate::site::Site;

const NUMBERS: &[Scalar] =
    &[U8, U16, U32, U64, S8, S16, S32, S64, F16, Bf16, F32, F64, Tf32, F16x2, Bf16x2, E4m3x2, E5m2x2];

const INTEGER_ROUNDINGS: [(&str, Rounding); 4] =
    [("rni", Rounding::NearestEven), ("rzi", Rounding::TowardZero), ("rmi", Rounding::Down), ("rpi", Rounding::Up)];

pub fn convert(s: &Site) -> Result<()> {
    if s.flag("pack") {
        return pack(s);
    }
    let (b, to, from) = (s.b, s.ty(NUMBERS)?, s.ty(NUMBERS)?);
    let is_special = |ty: Scalar| ty.lanes() > 1 || ty == Tf32;
    if to.lanes() < from.lanes() || from == Tf32 || (is_special(to) && !from.is_float()) {
        return Err(Error::invalid("there is no such conversion"));
    }
    let count = (to.lanes() / from.lanes()) as usize;
    let Some((destination, sources)) = s.operands.split_first().filter(|(_, sources)| sources.len() == count) else {
        return Err(s.wrong_operand_count(1 + count));
    };
    // Of two sources, the first goes to the upper half.
    let mut lanes = Values::new();
    for source in sources.iter().rev() {
        let value = s.t.read_low(source, from)?;
        lanes.extend((0..from.lanes()).map(|lane| b.part(value, lane_type(from), lane)));
    }
    let value = match (to.is_float(), from.is_float()) {
        (false, false) => {
            let value = if s.flag("sat") {
                saturate(b, lanes[0], from.is_signed(), to.bits(), to.is_signed())
            } else {
                lanes[0]
            };
            b.resize(value, lane_type(to), from.is_signed())
        }
        (false, true) => {
            // These conversions always saturate.
            s.flag("sat");
            let from = mode(s, lane_format(from), s.required(&INTEGER_ROUNDINGS)?);
            b.op(Op::Float(Float::ToInt { from, signed: to.is_signed() }), &lanes, lane_type(to))
        }
        (true, false) => {
            let mode = mode(s, lane_format(to), s.required(&ROUNDINGS)?);
            let value = b.op(Op::Float(Float::FromInt { to: mode, signed: from.is_signed() }), &lanes, lane_type(to));
            clamp(s, mode.format)(value)
        }
        (true, true) => b.concatenate(&between_floats(s, lane_format(to), lane_format(from), &lanes)?),
    };
    s.t.write_extended(destination, value, to, s.guard.get())
}

fn between_floats(s: &Site, to: Format, from: Format, lanes: &[Value]) -> Result<Values> {
    let b = s.b;
    if to == from
        && let Some(rounding) = s.option(&INTEGER_ROUNDINGS)
    {
        let (mode, clamp) = (mode(s, to, rounding), clamp(s, to));
        return Ok(lanes
            .iter()
            .map(|&lane| clamp(arithmetic(b, Arithmetic::RoundToIntegral, mode, &[lane])))
            .collect());
    }
    let may_round = to.ty() < from.ty() || to == Format::Tf32;
    let rounding = match to == Format::Tf32 && s.flag("rna") {
        true => Rounding::NearestAway,
        false if may_round => s.required(&ROUNDINGS)?,
        false => s.option(&ROUNDINGS).unwrap_or(Rounding::NearestEven),
    };
    let (mode, finite): (FloatMode, _) = (mode(s, to, rounding), s.flag("satfinite"));
    let convert = |lane| match to == from && !mode.flush && !finite {
        true => lane,
        false => b.op(Op::Float(Float::Convert { from, to: mode, finite }), &[lane], to.ty()),
    };
    // The IR has no arithmetic in these formats. Rounding keeps order and sign, so their source is clamped instead.
    let clamps_source = matches!(to, Format::Tf32 | Format::E4m3 | Format::E5m2);
    let clamp = clamp(s, if clamps_source { from } else { to });
    Ok(lanes.iter().map(|&lane| if clamps_source { convert(clamp(lane)) } else { clamp(convert(lane)) }).collect())
}

/// `cvt.pack.sat`: two saturated integers, below what remains of a third word.
fn pack(s: &Site) -> Result<()> {
    let b = s.b;
    s.required_name(&["sat"])?;
    let part = s.required_name(&["u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"])?;
    let (is_signed, bits) = (part.starts_with('s'), part[1..].parse().unwrap_or(16u32));
    let from = s.ty(&[S32])?;
    let [upper, lower, rest] = match bits {
        16 => s.sources([from; 2]).map(|[upper, lower]| [upper, lower, b.constant(Type::B32, 0)])?,
        _ => s.sources([from, from, s.ty(&[B32])?])?,
    };
    let shift_in =
        |word, value| b.or(b.shl(word, bits), b.and(saturate(b, value, true, bits, is_signed), (1u32 << bits) - 1));
    s.result([upper, lower].into_iter().fold(rest, shift_in))
}
