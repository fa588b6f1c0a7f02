//! Points, directions, transforms and boxes on the device.

use std::array::from_fn;

use cuvee_ir::Arithmetic;
use cuvee_ir::lang::*;

/// A point or a direction.
pub type Vector = [F32; 3];
/// The rows of an affine map.
pub type Transform = [[F32; 4]; 3];
/// The least corner of a box, and the greatest.
pub type Bounds = [Vector; 2];

/// `a - b`
pub fn difference(a: Vector, b: Vector) -> Vector {
    from_fn(|axis| a[axis] - b[axis])
}

/// The scalar product.
pub fn dot(a: Vector, b: Vector) -> F32 {
    a[0].fma(b[0], a[1].fma(b[1], a[2] * b[2]))
}

/// The vector product.
pub fn cross(a: Vector, b: Vector) -> Vector {
    from_fn(|axis| {
        let next = (axis + 1) % 3;
        let last = (axis + 2) % 3;
        a[next].fma(b[last], -(a[last] * b[next]))
    })
}

/// The first three of four.
pub fn position([x, y, z, _]: [F32; 4]) -> Vector {
    [x, y, z]
}

/// The square root, rounded to the nearest.
pub fn root(square: F32) -> F32 {
    F32::apply(Arithmetic::Sqrt, [square])
}

/// Where a map takes a direction.
pub fn map_direction(transform: Transform, direction: Vector) -> Vector {
    transform.map(|row| dot(position(row), direction))
}

/// Where a map takes a point.
pub fn map_point(transform: Transform, point: Vector) -> Vector {
    transform.map(|row| dot(position(row), point) + row[3])
}

/// It is not [finite](are_finite) if there is none.
pub fn inverse(transform: Transform) -> Transform {
    let rows = transform.map(position);
    let columns: [Vector; 3] = from_fn(|row| cross(rows[(row + 1) % 3], rows[(row + 2) % 3]));
    let determinant = dot(rows[0], columns[0]);
    let shift = transform.map(|row| row[3]);
    from_fn(|axis| {
        let row = columns.map(|column| column[axis] / determinant);
        [row[0], row[1], row[2], -dot(row, shift)]
    })
}

/// Whether none is infinite or NaN.
pub fn are_finite(numbers: &[F32]) -> Bool {
    numbers.iter().fold(true.into(), |all, number| all & number.abs().le(f32::MAX))
}

/// A box that no ray enters, and that adds nothing to another.
pub fn empty() -> Bounds {
    [f32::INFINITY, f32::NEG_INFINITY].map(|limit| [limit.into(); 3])
}

/// The least box around two.
pub fn union(a: Bounds, b: Bounds) -> Bounds {
    [from_fn(|axis| a[0][axis].min(b[0][axis])), from_fn(|axis| a[1][axis].max(b[1][axis]))]
}

/// The length of a box's longest side, which is negative if it is empty.
pub fn width([low, high]: Bounds) -> F32 {
    let [x, y, z] = difference(high, low);
    x.max(y).max(z)
}

/// The greatest magnitude among some numbers.
pub fn largest(numbers: &[F32]) -> F32 {
    numbers.iter().map(|number| number.abs()).reduce(F32::max).expect("there are numbers")
}
