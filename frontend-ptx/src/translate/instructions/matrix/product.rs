//! D = A × B + C. Products are exact, and sums are kept in 32 bits or more until D is written.

use cuvee_ir::{Arithmetic, Binary, Builder, Error, Float, FloatMode, Format, Op, Result, Type, Value, Values};

use super::super::bits::{LOGIC, field};
use super::super::float::arithmetic;
use super::super::saturate;
use super::{Element, Shape, from_lane, quad_and_member};
use crate::syntax::Operand;
use crate::translate::site::Site;

pub fn multiply(s: &Site) -> Result<()> {
    if s.one_of(&["sp", "sp::ordered_metadata", "block_scale"]).is_some() {
        return Err(Error::unsupported("sparse and block-scaled products are not supported"));
    }
    let shape = Shape::take(s)?;
    s.required_name(&["row"]).and(s.required_name(&["col"]))?;
    let types = [Element::take(s)?, Element::take(s)?, Element::take(s)?, Element::take(s)?];
    multiply_fragments(s, shape, types, None)
}

fn convert(b: &Builder, value: Value, from: Format, to: Format) -> Value {
    b.op(Op::Float(Float::Convert { from, to: FloatMode::nearest(to), finite: false }), &[value], to.ty())
}

/// The elements in a register of A or B, as the sum's type. Bytes and single bits stay packed.
fn unpacked(b: &Builder, element: Element, register: Value) -> Values {
    let format = match element {
        Element::F16 => Format::F16,
        Element::Bf16 => Format::Bf16,
        Element::E4m3 => Format::E4m3,
        Element::E5m2 => Format::E5m2,
        Element::Tf32 => return Values::from_elem(b.and(register, 0xffff_e000u32), 1),
        Element::S4 | Element::U4 => {
            return (0..8)
                .map(|index| field(b, register, b.u32(4 * index), b.u32(4), element == Element::S4))
                .collect();
        }
        _ => return Values::from_elem(register, 1),
    };
    (0..element.per_register())
        .map(|index| convert(b, b.part(register, format.ty(), index), format, Format::F32))
        .collect()
}

/// Takes the modifiers of the arithmetic, and gives what adds one product of unpacked elements to a sum.
fn accumulation<'s>(s: &'s Site, [d, a, b, c]: [Element; 4]) -> Result<impl Fn(Value, Value, Value) -> Value + 's> {
    use Element::*;
    let is_known = match (a, b) {
        (F16, F16) | (E4m3 | E5m2, E4m3 | E5m2) => [c, d].iter().all(|sum| matches!(sum, F16 | F32)),
        (Bf16, Bf16) | (Tf32, Tf32) => [c, d] == [F32; 2],
        (F64, F64) => [c, d] == [F64; 2],
        (S8 | U8, S8 | U8) | (S4 | U4, S4 | U4) | (B1, B1) => [c, d] == [S32; 2],
        _ => false,
    };
    if !is_known {
        return Err(Error::invalid("these types do not go together"));
    }
    let bitwise =
        if a == B1 { s.required_name(&["popc"]).and(s.required(&[LOGIC[0], LOGIC[2]]))? } else { Binary::And };
    let mut double = FloatMode::nearest(Format::F64);
    if a == F64 {
        double.rounding = s.option(&super::super::float::ROUNDINGS).unwrap_or(double.rounding);
    }
    // PTX leaves the treatment of denormals open, so take the kernel's own, which costs nothing.
    let single = FloatMode { flush: s.t.flushes_denormals(), contract: true, ..FloatMode::nearest(Format::F32) };
    let (dot, builder) = (Op::Dot4 { left_signed: a == S8, right_signed: b == S8 }, s.b);
    Ok(move |sum, left, right| match a {
        F64 => arithmetic(builder, Arithmetic::Fma, double, &[left, right, sum]),
        S8 | U8 => builder.add(sum, builder.op(dot, &[left, right], Type::B32)),
        S4 | U4 => builder.add(sum, builder.mul(left, right)),
        B1 => builder.add(sum, builder.pop_count(builder.binary(bitwise, left, right))),
        _ => arithmetic(
            builder,
            Arithmetic::Add,
            single,
            &[arithmetic(builder, Arithmetic::Mul, single, &[left, right]), sum],
        ),
    })
}

/// `types` are those of D, A, B and C. With `padded_to`, A and B have that many registers, and repeat their tiles.
pub(super) fn multiply_fragments(s: &Site, shape: Shape, types: [Element; 4], padded_to: Option<usize>) -> Result<()> {
    let (b, t, [d_type, a_type, b_type, c_type]) = (s.b, s.t, types);
    let accumulate = accumulation(s, types)?;
    let (a_tiles, b_tiles, c_tiles) = (shape.a(a_type)?, shape.b(b_type)?, shape.c());
    let [d_operand, a_operand, b_operand, c_operand] = s.operands()?;
    let read =
        |operand: &Operand<'_>, count, element: Element| t.read_all(t.elements(operand, count)?, element.register());
    let a_registers = read(a_operand, padded_to.unwrap_or(a_tiles.count()), a_type)?;
    let b_registers = read(b_operand, padded_to.unwrap_or(b_tiles.count()), b_type)?;
    if a_registers.len() < a_tiles.count() || b_registers.len() < b_tiles.count() {
        return Err(Error::invalid("there is no such shape"));
    }
    let registers_of = |sum: Element| 2 * c_tiles.count() / sum.per_register() as usize;
    let addends: Values = read(c_operand, registers_of(c_type), c_type)?
        .into_iter()
        .flat_map(|register| unpacked(b, c_type, register))
        .collect();
    let saturates = d_type == Element::S32 && s.flag("satfinite");

    // Each trip takes the registers of one member of the quads that hold this lane's rows and columns.
    let (quad, member) = quad_and_member(b);
    let (row_quad, column_quads) = (b.shl(quad, 2), [0, 4].map(|next| b.add(b.shl(member, 3), next)));
    let mut state: Values = if saturates { Values::from_elem(b.u32(0), addends.len()) } else { addends.clone() };
    state.push(b.u32(0));
    let mut sums = b.do_while(state, |mut state| {
        let source = state[addends.len()];
        let fetch = |registers: &[Value], element, quad| -> Vec<Values> {
            registers
                .iter()
                .map(|&register| unpacked(b, element, from_lane(b, register, b.add(quad, source))))
                .collect()
        };
        let rows = fetch(&a_registers[..a_tiles.count()], a_type, row_quad);
        let columns = column_quads.map(|quad| fetch(&b_registers[..b_tiles.count()], b_type, quad));
        for (pair, (row, column)) in state.chunks_mut(2).zip(c_tiles.all()) {
            for (sum, columns) in pair.iter_mut().zip(&columns) {
                let products = (0..a_tiles.depth)
                    .flat_map(|k| rows[a_tiles.index(row, k)].iter().zip(&columns[b_tiles.index(column, k)]));
                *sum = products.fold(*sum, |sum, (&left, &right)| accumulate(sum, left, right));
            }
        }
        state[addends.len()] = b.add(source, 1);
        (b.lt_u(source, 3), state)
    });
    sums.pop();

    let finished = sums.into_iter().zip(addends).map(|(sum, addend)| match d_type {
        Element::F16 => convert(b, sum, Format::F32, Format::F16),
        _ if saturates => {
            b.low(saturate(b, b.add(b.resize_s(sum, Type::B64), b.resize_s(addend, Type::B64)), true, 32, true))
        }
        _ => sum,
    });
    let finished: Values = finished.collect();
    let registers = finished.chunks(d_type.per_register() as usize).map(|parts| b.concatenate(parts));
    t.elements(d_operand, registers_of(d_type))?
        .iter()
        .zip(registers)
        .try_for_each(|(item, value)| s.write(item, value))
}
