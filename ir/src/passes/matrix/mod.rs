//! Lowers matrix products to the device's matrix units where one fits, and otherwise to shuffles.

mod addresses;
mod chains;
mod factors;
mod groups;
mod pairs;
mod probe;
mod reload;
mod reroll;
mod rows;
mod shuffles;
mod sums;
mod tf32;
mod two_warps;
mod whole;

use crate::passes::optimise::{clean_up, hoist};
use crate::passes::reducible::make_reducible;
use crate::passes::simt::subgroup;
use crate::{
    Accumulation, Builder, Capabilities, Def, Features, Float, Function, InstData, Kernel, Matrix, MatrixLanes,
    MatrixUnit, Op, Product, Subgroup, Synchronize, Tiles, Type, Value, Values, Warp,
};

pub use factors::move_factors;
pub use probe::probe;
pub use rows::compute_addresses;
pub use whole::load_whole;

const ALL_LANES: u32 = u32::MAX;

/// Replaces each [`Matrix::Multiply`].
pub fn lower(kernel: &mut Kernel) {
    if !kernel.body.insts.values().any(|inst| matches!(inst.op, Op::Matrix(_))) {
        return;
    }
    reroll::products(&mut kernel.body);
    let capabilities = kernel.capabilities;
    // Keeping denormals by hand would be most of the code of a kernel of attention.
    let flush = flushes(&kernel.body) || !capabilities.has(Features::DENORMALS32);
    let unit_for =
        |product| capabilities.matrix_units.iter().find(|unit| is_usable(unit, capabilities) && fits(unit, product));
    pairs::join(&mut kernel.body, capabilities.dialect, |product| {
        let is_wider = |unit: &MatrixUnit| unit.shape.n > product.shape.n;
        (product.shape.m, product.shape.n) == (16, 8) && unit_for(tf32::in_bf16(product)).is_some_and(is_wider)
    });
    tf32::split(&mut kernel.body, |product| unit_for(product).is_some());
    let groups = groups::gather(&mut kernel.body, capabilities.dialect, |product| unit_for(product).is_none());
    kernel.body.rewrite(|b, inst| {
        let Op::Matrix(Matrix::Multiply(product)) = inst.op else { return None };
        match unit_for(product) {
            Some(&unit) => Some(on_unit(b, unit, product, &inst.args)),
            None => by_shuffles(b, product, &groups[&inst.results.first()], flush),
        }
    });
    if !groups.is_empty() {
        kernel.note_emulation("matrices by shuffles");
    }
}

/// Replaces the results of a group of products, and gives those of its last.
fn by_shuffles(b: &Builder, product: Product, group: &[InstData], flush: bool) -> Option<Values> {
    let resolved = |inst: &InstData| inst.args.iter().map(|&arg| b.function().resolve(arg)).collect();
    let operands: Vec<Values> = group.iter().map(resolved).collect();
    let operands: Vec<_> = operands.iter().map(|operands| fragments(product.tiles(), operands)).collect();
    let mut sums = shuffles::multiply_each(b, product, &operands, flush, shuffles::within_warp);
    let last = sums.pop();
    for (inst, sums) in group.iter().zip(sums) {
        inst.results.iter().zip(sums).for_each(|(old, new)| b.function_mut().replace(old, new));
    }
    last
}

/// Whether the kernel needs [`move_factors`].
pub fn has_factors_to_move(kernel: &Kernel) -> bool {
    kernel.capabilities.subgroup_size == 32 && kernel.body.insts.values().any(|inst| in_other_lanes(inst.op).is_some())
}

/// Finishes the products of units that keep elements in other lanes than PTX does, once warps have become subgroups.
pub fn move_sums(kernel: &mut Kernel) {
    let body = &mut kernel.body;
    if kernel.capabilities.subgroup_size != 32 {
        return two_warps::lower(body);
    }
    if body.insts.values().any(|inst| matches!(inst.op, Op::Matrix(Matrix::WithMovedFactors(_)))) {
        clean_up(body);
        make_reducible(body);
        chains::keep_sums(body, kernel.interface.workgroup_size);
        clean_up(body);
        hoist::invariants(body);
    }
}

/// The unit of a product in PTX's lanes, if it wants others.
fn in_other_lanes(op: Op) -> Option<MatrixUnit> {
    match op {
        Op::Matrix(Matrix::Native(unit)) if unit.lanes != MatrixLanes::Quads => Some(unit),
        _ => None,
    }
}

/// A value of another lane of the subgroup, all of which is here.
fn shuffle(b: &Builder, value: Value, lane: Value) -> Value {
    let is_same_everywhere = matches!(b.function().values[value].def, Def::Const(_) | Def::Undefined);
    if is_same_everywhere { value } else { subgroup(b, Subgroup::Shuffle, &[value, lane], Type::B32) }
}

/// The treatment of denormals is open, so products take the kernel's own, which costs nothing.
fn flushes(function: &Function) -> bool {
    function.insts.values().any(|inst| matches!(inst.op, Op::Float(Float::Arithmetic(_, mode)) if mode.flush))
}

fn is_usable(unit: &MatrixUnit, capabilities: &Capabilities) -> bool {
    capabilities.has(Features::MATRICES | Features::SUBGROUP32)
        && (capabilities.subgroup_size == 32 || unit.lanes == MatrixLanes::Lines)
}

fn fits(unit: &MatrixUnit, product: Product) -> bool {
    let Product { a, b, c, d, accumulation, .. } = product;
    [a, b, c, d] == [unit.factor, unit.factor, unit.sum, unit.sum] && accumulation == Accumulation::Plain
}

/// The tiles and registers of A, B and C.
type Fragments<'a> = [(Tiles, &'a [Value]); 3];

fn fragments(tiles: [Tiles; 3], mut operands: &[Value]) -> Fragments<'_> {
    tiles.map(|tiles| {
        let own;
        (own, operands) = operands.split_at(tiles.registers());
        (tiles, own)
    })
}

/// Covers the product with the unit's, padding with zeros where that is the larger.
fn on_unit(b: &Builder, unit: MatrixUnit, product: Product, operands: &[Value]) -> Values {
    // Like any warp operation, this brings the lanes together in a subgroup of 32. It leaves no code behind.
    b.emit(Op::Sync(Synchronize::Warp(Warp::Ballot)), &[b.u32(ALL_LANES), b.bool(true)], &[Type::B32]);
    let [left, right, (sum_tiles, addends)] = fragments(product.tiles(), operands);
    let [unit_a, unit_b, unit_sum] = unit.tiles();
    // The position in a fragment of each of the unit's registers, when the unit lies at a line and depth.
    let covered = |tiles: Tiles, unit: Tiles, first_line: u32, first_depth: u32| {
        let placed = unit.all().into_iter().map(move |(line, depth)| (first_line + line, first_depth + depth));
        placed.flat_map(move |(line, depth)| {
            (0..tiles.width).map(move |part| {
                (line < tiles.lines && depth < tiles.depth).then(|| tiles.position(line, depth) + part)
            })
        })
    };
    let gather = |(tiles, registers): (Tiles, &[Value]), unit, line, depth| -> Values {
        covered(tiles, unit, line, depth)
            .map(|position| position.map_or(b.u32(0), |position| registers[position]))
            .collect()
    };
    // No result depends on the columns of B that only fill the unit.
    let columns = |column: u32, k| {
        let mut registers = gather(right, unit_b, column, k);
        if unit.lanes != MatrixLanes::Quads {
            let used = (right.0.lines - column).min(unit_b.lines) * unit_b.depth;
            registers[used as usize..].fill(b.undefined(Type::B32));
        }
        registers
    };
    let steps = |end: u32, step: u32| (0..end).step_by(step as usize);
    let mut sums = Values::from(addends);
    for row in steps(sum_tiles.lines, unit_sum.lines) {
        for column in steps(sum_tiles.depth, unit_sum.depth) {
            let partial = steps(left.0.depth, unit_a.depth).fold(
                gather((sum_tiles, addends), unit_sum, row, column),
                |partial, k| {
                    let operands = [&gather(left, unit_a, row, k)[..], &columns(column, k), &partial].concat();
                    b.emit(Op::Matrix(Matrix::Native(unit)), &operands, &vec![Type::B32; partial.len()])
                        .iter()
                        .collect()
                },
            );
            for (position, value) in covered(sum_tiles, unit_sum, row, column).zip(partial) {
                position.inspect(|&position| sums[position] = value);
            }
        }
    }
    sums
}
