//! A ray's way through a mesh that has a [twin](crate::twin).
//!
//! The driver's query takes the place of our nodes, and only names leaves. Those are tested like any others, so distances,
//! flags and any-hit programs are as they are without it. A query has a loop to itself, since drivers keep dozens of
//! registers for as long as it might go on.

use cuvee_ir::lang::*;
use cuvee_ir::twins::{self, NO_BOX, Ray};

use crate::node::NOTHING;
use crate::stack::{ASK_TWIN, DONE};
use crate::structure::{ROOT, Record};
use crate::thread::{Thread, verdict};
use crate::twin::{Stamp, Triangles, is_moderate};
use crate::vector::largest;

/// A ray that is named so many leaves starts again at our own root. It has probably come to triangles that are far smaller
/// than the margins of their boxes.
const MOST_LEAVES: u32 = 64;

/// Where a ray goes first in the structure that it has just entered.
pub fn first(thread: &Thread) -> U32 {
    let stamp = Stamp::of(thread.current.structure.get());
    (twins::are_any() & stamp.names_twin()).select(U32::from(ASK_TWIN), ROOT)
}

/// Runs `test` on each leaf that the twin names. Gives [`NOTHING`] or [`DONE`]; or the root if the twin cannot serve this ray.
pub fn search(thread: &Thread, test: impl FnOnce(Record)) -> U32 {
    let current = &thread.current;
    let origin = thread.object_origin.vector();
    let direction = thread.object_direction.vector();
    let least = current.least.get();
    let most = current.distance.get();
    let stamp = Stamp::of(current.structure.get());
    let twin = stamp.twin();
    // An instance's transform may have made a NaN, which fails both.
    let is_near = origin.iter().fold(true.into(), |all: Bool, part| all & part.abs().le(stamp.reach()));
    let is_sound = direction.iter().fold(least.ge(0.0) & least.le(most), |all, &part| all & part.eq(part));
    let query = || {
        twins::start(twin, Ray { origin, direction, least: least.abs(), most: most.abs() });
        follow(thread, test)
    };
    if_else(twin.ne(0) & is_near & is_sound & is_moderate(largest(&direction)), query, || ROOT.into())
}

fn follow(thread: &Thread, test: impl FnOnce(Record)) -> U32 {
    let distance = thread.current.distance;
    let triangles = Triangles::of(thread.current.structure.get());
    let has_hit = Var::<Bool>::new(false);
    let leaves = Var::<U32>::new(0);
    // The ray may then not start again, since the any-hit program would be called twice for one triangle.
    let has_ignored = Var::<Bool>::new(false);
    let next = Var::<U32>::new(NOTHING);
    do_while(|| {
        let before = distance.get();
        let number = twins::next_box(has_hit.get(), before);
        when(number.ne(NO_BOX), || {
            test(triangles.leaf(number));
            has_hit.set(distance.get().lt(before));
            leaves.update(|leaves| leaves + 1);
            has_ignored.update(|earlier| earlier | thread.verdict.get().eq(verdict::IGNORED));
            next.set_if(leaves.get().ge(MOST_LEAVES) & !has_ignored.get(), ROOT);
            next.set_if(thread.verdict.get().eq(verdict::FINAL), DONE);
        });
        number.ne(NO_BOX) & next.get().eq(NOTHING)
    });
    next.get()
}
