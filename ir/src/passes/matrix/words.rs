//! Moves fragments between PTX's quads and a unit that wants [`crate::MatrixLanes::Words`], in a subgroup of 32.
//!
//! The unit computes the transposed product: its 8 rows are B's columns, and its columns are A's rows. Row `4i + j`
//! is column `2j + i`, so that the sums of a quad's member `j` are in rows `j` and `4 + j`.

use super::fragments;
use super::rearrange::shuffle;
use crate::{Builder, Matrix, MatrixUnit, Op, Special, Type, Value, Values};

/// Register `which` of lane `source`, where each lane has its own wishes. There are one or two registers.
fn fetch(b: &Builder, registers: &[Value], which: Value, source: Value) -> Value {
    let from = |index: usize| shuffle(b, registers[index], source);
    if registers.len() == 1 { from(0) } else { b.select(b.eq(which, 0), from(0), from(1)) }
}

/// This lane's four elements of A × B: two columns in each of the two tiles of rows. `width` is 8 or 16.
pub fn products(b: &Builder, unit: MatrixUnit, width: u32, operands: &[Value]) -> Values {
    let [(a_tiles, a_registers), (_, b_registers), _] = fragments(unit.tiles(), operands);
    let lane = b.and(b.special(Special::FlatThreadId), 31);
    let (quad, member) = (b.div_u(lane, 4), b.and(lane, 3));
    // A register of the unit's B or sum holds this many rows, of which this lane has one.
    let (rows_per_register, own_row) = (32 / width, b.div_u(lane, width));

    let rows = [0, 1].map(|register| {
        let column = b.add(b.and(quad, !1u32), register);
        fetch(b, b_registers, b.and(quad, 1), b.add(b.mul(column, 4), member))
    });
    let mut products = Values::new();
    for tiles in [0, 1].chunks(width as usize / 8) {
        let columns = (0..8).step_by(rows_per_register as usize).map(|word: u32| {
            let registers: Values = tiles.iter().map(|&tile| a_registers[a_tiles.position(tile, word / 4)]).collect();
            let source = b.add(b.mul(b.and(lane, 7), 4), b.add(own_row, word % 4));
            fetch(b, &registers, b.and(lane, 8), source)
        });
        let operands: Values = rows.into_iter().chain(columns).collect();
        let types = vec![Type::B32; width as usize / 4];
        let sums: Values = b.emit(Op::Matrix(Matrix::Rearranged(unit)), &operands, &types).iter().collect();
        for first_column in (0..width).step_by(8) {
            let source = b.add(b.mul(b.and(member, rows_per_register - 1), width), b.add(quad, first_column));
            let which = b.div_u(member, rows_per_register);
            products.extend(sums.chunks(sums.len() / 2).map(|four_rows| fetch(b, four_rows, which, source)));
        }
    }
    products
}
