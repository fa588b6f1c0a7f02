//! Moves fragments between PTX's quads and a unit that wants [`MatrixLanes::Lines`] or [`MatrixLanes::CopiedLines`].
//!
//! The unit computes the transposed product: its rows are B's columns, and its columns are A's rows. The order along k
//! does not matter, as long as both factors have the same. A subgroup of 64 serves both its warps at once.

use super::fragments;
use super::rearrange::shuffle;
use crate::{Builder, Matrix, MatrixLanes, MatrixUnit, Op, Special, Type, Value, Values};

/// This lane's four elements of A × B: two columns in each of the two tiles of rows.
pub fn products(b: &Builder, unit: MatrixUnit, size: u32, operands: &[Value]) -> Values {
    let [(a_tiles, a_registers), (_, b_registers), _] = fragments(unit.tiles(), operands);
    let lane = b.and(b.special(Special::FlatThreadId), size - 1);
    let (line, group, sums_per_lane) = (b.and(lane, 15), b.div_u(lane, 16), 256 / size);

    // The part of a quad's line that this lane holds for the unit.
    let (members, first_member) = match unit.lanes {
        MatrixLanes::CopiedLines => (4, b.u32(0)),
        _ => (64 / size, b.mul(group, 64 / size)),
    };
    let fetch = |registers: &[Value], quad| -> Values {
        let sources = (0..members).map(|member| b.add(b.mul(quad, 4), b.add(first_member, member)));
        sources.flat_map(|source| registers.iter().map(move |&register| shuffle(b, register, source))).collect()
    };
    let tile_of_a = |tile, quad| {
        fetch(&(0..a_tiles.depth).map(|k| a_registers[a_tiles.position(tile, k)]).collect::<Values>(), quad)
    };

    // Rows are dealt so that register `r` of group `g` gets the sums for the column of quad `4g + r`.
    let (row_group, row_register) = match unit.lanes {
        MatrixLanes::CopiedLines => (b.and(line, 1), b.div_u(line, 2)),
        _ => (b.div_u(line, sums_per_lane), line),
    };
    let rows = fetch(b_registers, b.add(b.mul(row_group, 4), b.and(row_register, 3)));
    let multiply = |columns: Values| -> Values {
        let types = vec![Type::B32; sums_per_lane as usize];
        b.emit(Op::Matrix(Matrix::Rearranged(unit)), &[&rows[..], &columns].concat(), &types).iter().collect()
    };
    // For each tile of A's rows: the unit's sums, and the column at which the tile starts.
    let tiles = if size == 32 {
        let [upper, lower] = [0, 1].map(|tile| tile_of_a(tile, b.and(line, 7)));
        let sums = multiply(upper.into_iter().zip(lower).map(|(u, l)| b.select(b.lt_u(line, 8), u, l)).collect());
        [(sums.clone(), 0), (sums, 8)]
    } else {
        [0, 1].map(|tile| (multiply(tile_of_a(tile, line)), 0))
    };

    let source_group = b.add(b.mul(b.div_u(lane, 32), 2), b.and(b.div_u(lane, 2), 1));
    let (source, is_even) = (b.add(b.mul(source_group, 16), b.div_u(lane, 4)), b.eq(b.and(lane, 1), 0));
    let pairs = tiles.into_iter().flat_map(|(sums, first_column)| {
        let from = |register: usize| shuffle(b, sums[register], b.add(source, first_column));
        [0, 1].map(|column| b.select(is_even, from(column), from(2 + column)))
    });
    pairs.collect()
}
