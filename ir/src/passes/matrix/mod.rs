//! Lowers matrix products to the device's matrix units where one fits, and otherwise to shuffles.

mod addresses;
mod lines;
mod probe;
mod rearrange;
mod rows;
mod shuffles;
mod whole;
mod words;

use crate::{
    Accumulation, Builder, Capabilities, Features, Float, Function, Kernel, Matrix, MatrixLanes, MatrixUnit, Op,
    Product, Synchronize, Tiles, Type, Value, Values, Warp,
};

pub use probe::probe;
pub use rearrange::move_lanes;
pub use rows::compute_addresses;
pub use whole::load_whole;

const ALL_LANES: u32 = u32::MAX;

pub fn lower(kernel: &mut Kernel) {
    if !kernel.body.insts.values().any(|inst| matches!(inst.op, Op::Matrix(_))) {
        return;
    }
    let (flush, capabilities) = (flushes(&kernel.body), kernel.capabilities);
    let mut is_emulated = false;
    kernel.body.rewrite(|b, inst| {
        let Op::Matrix(Matrix::Multiply(product)) = inst.op else { return None };
        Some(match capabilities.matrix_units.iter().find(|unit| is_usable(unit, capabilities) && fits(unit, product)) {
            Some(&unit) => on_unit(b, unit, product, &inst.args),
            None => {
                is_emulated = true;
                shuffles::multiply(b, product, fragments(product.tiles(), &inst.args), flush, shuffles::within_warp)
            }
        })
    });
    if is_emulated {
        kernel.note_emulation("matrices by shuffles");
    }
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
fn fragments(tiles: [Tiles; 3], mut operands: &[Value]) -> [(Tiles, &[Value]); 3] {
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
    let ([left, right, (sum_tiles, addends)], [unit_a, unit_b, unit_sum]) =
        (fragments(product.tiles(), operands), unit.tiles());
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
    let steps = |end: u32, step: u32| (0..end).step_by(step as usize);
    let mut sums = Values::from(addends);
    for row in steps(sum_tiles.lines, unit_sum.lines) {
        for column in steps(sum_tiles.depth, unit_sum.depth) {
            let partial = steps(left.0.depth, unit_a.depth).fold(
                gather((sum_tiles, addends), unit_sum, row, column),
                |partial, k| {
                    let operands =
                        [&gather(left, unit_a, row, k)[..], &gather(right, unit_b, column, k), &partial].concat();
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
