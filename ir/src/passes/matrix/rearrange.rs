//! Serves a unit that keeps elements in other lanes than PTX does, once warps have become subgroups.

use super::shuffles::{self, convert, unpacked};
use super::{flushes, fragments, lines, words};
use crate::passes::simt::{is_whole, subgroup};
use crate::{
    Arithmetic, Builder, Element, Float, FloatMode, Format, Kernel, Matrix, MatrixLanes, MatrixUnit, Op, Special,
    Subgroup, Type, Value, Values,
};

pub fn move_lanes(kernel: &mut Kernel) {
    let in_other_lanes = |op| match op {
        Op::Matrix(Matrix::Native(unit)) if unit.lanes != MatrixLanes::Quads => Some(unit),
        _ => None,
    };
    if !kernel.body.insts.values().any(|inst| in_other_lanes(inst.op).is_some()) {
        return;
    }
    let (size, flush) = (kernel.capabilities.subgroup_size, flushes(&kernel.body));
    kernel.body.rewrite(|b, inst| {
        let unit = in_other_lanes(inst.op)?;
        let products = || match unit.lanes {
            MatrixLanes::Words { width } => words::products(b, unit, width.into(), &inst.args),
            _ => lines::products(b, unit, size, &inst.args),
        };
        let on_unit = || add(b, unit, flush, &inst.args, &products());
        // One warp cannot lend the unit the other's lanes.
        let alone = || shuffles::multiply(b, unit.product(), fragments(unit.tiles(), &inst.args), flush, within_half);
        Some(if size == 32 { on_unit() } else { b.rarely(b.not(is_whole(b, size)), alone, on_unit) })
    });
}

pub fn shuffle(b: &Builder, value: Value, lane: Value) -> Value {
    subgroup(b, Subgroup::Shuffle, &[value, lane], Type::B32)
}

fn within_half(b: &Builder, value: Value, lane: Value) -> Value {
    shuffle(b, value, b.or(lane, b.and(b.special(Special::FlatThreadId), 32)))
}

/// The registers of C plus the products.
fn add(b: &Builder, unit: MatrixUnit, flush: bool, operands: &[Value], products: &[Value]) -> Values {
    let [.., (_, c_registers)] = fragments(unit.tiles(), operands);
    let addends = c_registers.iter().flat_map(|&register| unpacked(b, unit.sum, register));
    let add = Op::Float(Float::Arithmetic(Arithmetic::Add, FloatMode::nearest(Format::F32).with_flush(flush)));
    let sums = addends.zip(products).map(|(addend, &product)| match unit.sum {
        Element::S32 => b.add(addend, product),
        Element::F16 => convert(b, b.op(add, &[addend, product], Type::B32), Format::F32, Format::F16),
        _ => b.op(add, &[addend, product], Type::B32),
    });
    sums.collect::<Values>().chunks(unit.sum.per_register() as usize).map(|parts| b.concatenate(parts)).collect()
}
