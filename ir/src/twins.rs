//! The contract for kernels that make ray queries.
//!
//! A *twin* is the driver's own acceleration structure over boxes around the leaves of one of ours, which bears the twin's
//! *stamp*. A launch gets a table of the twins that exist, and keeps them alive. So a kernel that finds a stamp there may use
//! the twin, wherever the structure has been copied to.
//!
//! The table is a row of [`Entry`]s. The first has the number of the last in place of a stamp. The lower half of any
//! other stamp is the number of its entry.

use crate::lang::*;
use crate::{Implicit, Op, Type};

/// A stamp and an address, or zeros.
pub type Entry = [u64; 2];
/// What a query gives after its last box.
pub const NO_BOX: u32 = u32::MAX;
/// A driver may lose a ray that is this near to the outside of a box, as a share of the largest coordinate of the box plus that
/// of the ray's origin. Its distance to a plane has three roundings, of which one is a reciprocal's.
pub const DRIVERS_ERROR: f32 = 3.0 * f32::EPSILON;

/// All its numbers are finite, and `0 <= least <= most`.
#[derive(Clone, Copy)]
pub struct Ray {
    /// Where it starts.
    pub origin: [F32; 3],
    /// Of any length but 0.
    pub direction: [F32; 3],
    /// It runs from this distance, in lengths of the direction,
    pub least: F32,
    /// to this one.
    pub most: F32,
}

/// Whether the launch has a table.
pub fn are_any() -> Bool {
    implicit::<U64>(Implicit::Twins).ne(0)
}

/// The address of the twin with a stamp, or 0. The launch has a table.
pub fn find(stamp: U64) -> U64 {
    let table = Global::<U64>::at(implicit(Implicit::Twins)).read_only();
    let number = stamp.to::<U32>().min(table.load().to::<U32>());
    let [own_stamp, address] = table.offset(number.wide() * size_of::<Entry>() as u32).load_array();
    own_stamp.eq(stamp).select(address, U64::from(0))
}

/// Starts the thread's query, and ends any other that it has.
pub fn start(twin: U64, ray: Ray) {
    let registers = (twin, ([ray.origin, ray.direction], [ray.least, ray.most])).registers();
    let operands = Vec::from_iter(registers.into_iter().map(Bits::value));
    raw(|b| b.emit(Op::StartRay, &operands, &[]));
}

/// The number of a further box that the ray may enter, or [`NO_BOX`]. Each comes once, in any order.
///
/// If it `has_hit` something in the box before, the ray now ends at `distance`.
pub fn next_box(has_hit: Bool, distance: F32) -> U32 {
    Bits::compute(Op::NextBox, &[has_hit.into(), distance.into()], Type::B32).read_as()
}
