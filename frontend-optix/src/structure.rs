//! The format of an acceleration structure: a header, the [nodes](crate::node) of a tree, a leaf for each primitive, and tables.
//!
//! A traversable's handle is its address. Everything within it is found by an offset in [units](UNIT_BYTES), so a copy
//! works as it is.
//!
//! Stored traces hold structures. So another format needs another [signature](header::SIGNATURE), and rays must still
//! find their way through this one.

use cuvee_ir::lang::*;

use crate::shapes::Shape;

/// What offsets count, and what everything is aligned to.
pub const UNIT_BYTES: u32 = 16;
/// The words of a unit.
pub const UNIT_WORDS: u32 = 4;
/// The offset of the root, which follows the header. It is a node even if there are fewer than two leaves.
pub const ROOT: u32 = 4;
/// Each level of a tree takes at least one bit of its leaves' distinct keys.
pub const MOST_LEVELS: u32 = u64::BITS;
/// A ray reads a triangle's worth of any leaf, before it knows the shape. This much therefore follows the last leaf.
pub const UNITS_AFTER_LEAVES: u32 = 2;

/// The words of the header.
pub mod header {
    /// Holds [`SIGNATURE`].
    pub const MARK: u32 = 0;
    /// The number of leaves.
    pub const COUNT: u32 = 1;
    /// The offset of the first.
    pub const LEAVES: u32 = 2;
    /// The size of each.
    pub const LEAF_UNITS: u32 = 3;
    /// The offset of a table with a word for each record: what to add to a primitive's index to get its number.
    pub const BASES: u32 = 4;
    /// The offset of a table that gives, for each primitive's number, the position of its leaf.
    pub const POSITIONS: u32 = 5;
    /// Two words: the bytes that compaction keeps.
    pub const COMPACT_BYTES: u32 = 6;
    /// Six floats: the box around everything.
    pub const BOUNDS: u32 = 8;
    /// Two words: the stamp of its [twin](crate::twin), or 0. Only on a device that has twins are they written.
    pub const STAMP: u32 = 14;
    /// Tells a structure from other memory.
    pub const SIGNATURE: u32 = u32::from_le_bytes(*b"bvh4");
}

/// The words of a leaf.
pub mod leaf {
    /// A [`super::Tag`].
    pub const TAG: u32 = 0;
    /// The primitive's or the instance's index, as programs see it.
    pub const INDEX: u32 = 1;
    /// A triangle's nine floats start here, so that it fits three units.
    pub const TRIANGLE: u32 = 3;
    /// The centres and radii of a sphere or a curve.
    pub const POINTS: u32 = 4;
    /// The instance's id.
    pub const ID: u32 = 3;
    /// Twelve floats: the map into the instance's space.
    pub const INVERSE: u32 = 4;
    /// Two words: the handle of the structure that it shows.
    pub const CHILD: u32 = 16;
    /// What it adds to the index of a hit's record.
    pub const RECORD_OFFSET: u32 = 18;
    /// Its mask of visibility.
    pub const MASK: u32 = 19;
    /// Twelve floats: the map out of its space.
    pub const TRANSFORM: u32 = 20;
}

/// The first word of a leaf: the index of its record within the structure, flags, and its shape.
#[derive(Clone, Copy)]
pub struct Tag(pub U32);

impl Tag {
    /// How many records one structure can use.
    pub const RECORDS: u32 = 1 << Self::FLAGS_SHIFT;
    /// Beside OptiX's flags of a geometry or an instance: a curve has flat ends.
    pub const CAPPED: u32 = 1 << 7;
    const FLAGS_SHIFT: u32 = 20;
    const SHAPE_SHIFT: u32 = 28;
    /// No shape has this number.
    const NO_SHAPE: u32 = 13;

    /// Only the low byte of `flags` is kept.
    pub fn new(shape: Shape, flags: U32, record: U32) -> Self {
        Self(record | (flags & 0xff) << Self::FLAGS_SHIFT | (shape as u32) << Self::SHAPE_SHIFT)
    }

    /// The same for a leaf that no ray is to meet, even if it enters its box.
    #[must_use]
    pub fn without_shape(self) -> Self {
        Self(self.0 & ((1 << Self::SHAPE_SHIFT) - 1) | Self::NO_SHAPE << Self::SHAPE_SHIFT)
    }

    /// The same as `is`, for a tag that the host has read.
    pub fn has_shape(tag: u32, shape: Shape) -> bool {
        tag >> Self::SHAPE_SHIFT == shape as u32
    }

    pub(crate) fn record(self) -> U32 {
        self.0 & (Self::RECORDS - 1)
    }

    pub(crate) fn has(self, flag: u32) -> Bool {
        (self.0 & (flag << Self::FLAGS_SHIFT)).ne(0)
    }

    pub(crate) fn is(self, shape: Shape) -> Bool {
        (self.0 >> Self::SHAPE_SHIFT).eq(shape as u32)
    }
}

/// The words at an offset in a structure.
pub fn words_at(structure: U64, offset: impl Into<U32>) -> Global<U32> {
    Global::at(structure + offset.into().wide() * UNIT_BYTES)
}

/// A header, a node or a leaf, as a pipeline reads it.
#[derive(Clone, Copy)]
pub(crate) struct Record(pub U64);

impl Record {
    pub fn within(structure: U64, offset: U32) -> Self {
        Self(words_at(structure, offset).address())
    }

    /// The leaf of a primitive, by the indices that a hit on it would have.
    pub fn find_leaf(structure: U64, primitive: U32, record: U32) -> Self {
        let head = Self(structure);
        let table = |word: u32| words_at(structure, head.word(word)).read_only();
        let position = table(header::POSITIONS).get(table(header::BASES).get(record) + primitive);
        Self::within(structure, head.word(header::LEAVES) + position * head.word(header::LEAF_UNITS))
    }

    pub fn word(self, index: impl Into<U32>) -> U32 {
        Global::<U32>::at(self.0).read_only().get(index.into())
    }

    pub fn handle(self, index: u32) -> U64 {
        Global::<U64>::at(self.0).read_only().get(index / 2)
    }

    /// Reads whole units.
    pub fn floats(self, first: u32, count: u32) -> Vec<F32> {
        let units = first / UNIT_WORDS..(first + count).div_ceil(UNIT_WORDS);
        let words = Global::<F32>::at(self.0).read_only();
        let all = units.flat_map(|unit| (words + unit * UNIT_WORDS).load_many(UNIT_WORDS));
        all.skip((first % UNIT_WORDS) as usize).take(count as usize).collect()
    }

    pub fn rows<const ROWS: usize, const COLUMNS: usize>(self, first: u32) -> [[F32; COLUMNS]; ROWS] {
        let floats = self.floats(first, (ROWS * COLUMNS) as u32);
        std::array::from_fn(|row| std::array::from_fn(|column| floats[row * COLUMNS + column]))
    }

    pub fn tag(self) -> Tag {
        Tag(self.word(leaf::TAG))
    }

    /// The centres and radii of a round shape.
    pub fn points(self, shape: Shape) -> Vec<[F32; 4]> {
        (0..shape.points()).map(|point| self.rows::<1, 4>(leaf::POINTS + point * UNIT_WORDS)[0]).collect()
    }
}
