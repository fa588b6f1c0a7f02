//! What a mesh's [twin](cuvee_ir::twins) is built from: a box around each triangle, in the order of its leaves.
//!
//! Drivers lose rays that graze a box, so each has a margin. Their errors grow with the distance of a ray's origin. The
//! margins cover that up to the twin's *reach*, and a ray that has a greater coordinate in its origin makes no query.

use cuvee_ir::lang::*;
use cuvee_ir::twins::{self, DRIVERS_ERROR};
use cuvee_ir::{Module, lang};

use crate::shapes::Shape;
use crate::structure::{Record, header, leaf, words_at};
use crate::vector::{self, Bounds, Vector, largest, union};

/// Between this and its reciprocal, the products and quotients of lengths that a driver forms stay in range.
const MODERATE: f32 = (1u32 << 30) as f32;
/// A share like [`DRIVERS_ERROR`]. It also covers our own test of a triangle, and the rounding of the box.
const MARGIN: f32 = DRIVERS_ERROR + 5.0 * f32::EPSILON;
/// The reach is chosen so that margins are at most this share of the usual triangle's width.
const USUAL_MARGIN: f32 = 1.0 / 16.0;
/// So many triangles tell what is usual.
const SAMPLES: u32 = 16;
const EXPONENT: u32 = f32::INFINITY.to_bits();
const BOX_FLOATS: u32 = 6;

/// False for a NaN.
pub(crate) fn is_moderate(length: F32) -> Bool {
    length.ge(1.0 / MODERATE) & length.le(MODERATE)
}

/// As a header has it. The twin's reach is a power of two, which lies in the bits where a float has its exponent.
#[derive(Clone, Copy)]
pub(crate) struct Stamp(U64);

impl Stamp {
    pub fn of(structure: U64) -> Self {
        Self(Record(structure).handle(header::STAMP))
    }

    pub fn names_twin(self) -> Bool {
        self.0.to::<U32>().ne(0)
    }

    /// Its address, or 0 if it is gone.
    pub fn twin(self) -> U64 {
        twins::find(self.0 & !u64::from(EXPONENT))
    }

    pub fn reach(self) -> F32 {
        F32::from_bits(self.0.to::<U32>() & EXPONENT)
    }
}

/// A mesh's leaves, by the numbers of their boxes.
#[derive(Clone, Copy)]
pub(crate) struct Triangles(Record);

impl Triangles {
    pub fn of(structure: U64) -> Self {
        Self(Record::within(structure, Record(structure).word(header::LEAVES)))
    }

    pub fn leaf(self, number: U32) -> Record {
        Record::within(self.0.0, number * Shape::Triangle.leaf_units())
    }
}

/// The kernel that writes the boxes, and stamps the structure unless its size is extreme.
pub struct Gather {
    structure: Argument<U64>,
    triangles: Argument<U32>,
    boxes: Argument<Global<F32>>,
    stamp: Argument<U64>,
}

impl Gather {
    /// It needs a thread for each triangle.
    pub fn pass(arguments: &mut Arguments, structure: u64, triangles: u32, boxes: u64, stamp: u64) -> Self {
        Self {
            structure: arguments.add(structure),
            triangles: arguments.add(triangles),
            boxes: arguments.add(boxes),
            stamp: arguments.add(stamp),
        }
    }

    /// For blocks of this many threads.
    pub fn module(&self, arguments: &Arguments, threads: u32) -> Module {
        lang::kernel("optix_twin", arguments, || {
            let shared_reach = Shared::<F32>::array((), 1);
            when(thread_id(Axis::X).eq(0), || shared_reach.store(self.reach()));
            barrier();
            let position = block_id(Axis::X) * threads + thread_id(Axis::X);
            when(position.lt(self.triangles.get()), || self.gather(position, shared_reach.load()));
        })
    }

    /// Gives a leaf's box, and whether any ray can hit it.
    fn box_at(&self, position: U32) -> (Bounds, Bool) {
        let leaf = Triangles::of(self.structure.get()).leaf(position);
        let [a, b, c] = leaf.rows(leaf::TRIANGLE).map(|vertex: Vector| [vertex; 2]);
        (union(union(a, b), c), leaf.tag().is(Shape::Triangle))
    }

    /// The mean of floats' bits is near their geometric mean, which a few huge or tiny ones do not move far.
    fn reach(&self) -> F32 {
        let mut sum = U32::from(0);
        let mut count = U32::from(0);
        for sample in 0..SAMPLES {
            let (bounds, can_be_hit) = self.box_at(self.triangles.get() * (2 * sample + 1) / (2 * SAMPLES));
            let width = vector::width(bounds);
            let counts = can_be_hit & is_moderate(width);
            sum = sum + counts.select(width.to_bits() / SAMPLES, 0);
            count = count + counts.to::<U32>();
        }
        let usual_width = F32::from_bits(sum / count.max(1) * SAMPLES);
        F32::from_bits((usual_width * (USUAL_MARGIN / MARGIN)).min(MODERATE).to_bits() & EXPONENT)
    }

    fn gather(&self, position: U32, reach: F32) {
        let structure = self.structure.get();
        let whole: Bounds = Record(structure).rows(header::BOUNDS);
        let is_usable = is_moderate(reach) & is_moderate(largest(whole.as_flattened()));
        when(position.eq(0) & is_usable, || {
            let stamp = self.stamp.get() | reach.to_bits().wide();
            (words_at(structure, 0) + header::STAMP).cast::<U64>(()).store(stamp);
        });
        let ([low, high], can_be_hit) = self.box_at(position);
        let margin = (reach + largest(&[low, high].concat())) * MARGIN;
        let widened = [low.map(|part| part - margin), high.map(|part| part + margin)];
        // A driver would leave out a box of NaNs, and could then not bring it back in a refit.
        let corner: Vector = is_usable.select(whole[0], [F32::from(0.0); 3]);
        let bounds: Bounds = (is_usable & can_be_hit).select(widened, [corner; 2]);
        let own = self.boxes.get() + position.wide() * BOX_FLOATS;
        (0u32..).zip(bounds.as_flattened()).for_each(|(index, &part)| own.set(index, part));
    }
}
