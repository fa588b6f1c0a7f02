//! What a program asks for, once it has been checked.

use cuvee_maths::{DataType, Result, require};

use crate::abi::Status;

/// The highest rank.
pub const MOST_AXES: i32 = 3;
/// Kernels count the elements of a line in 32 bits.
const LONGEST_AXIS: i64 = i32::MAX as i64;
/// More elements than any device holds, and so few that no count of their bytes overflows.
const MOST_ELEMENTS: u64 = 1 << 44;

/// The sides of a transform, as indices.
pub const INPUT: usize = 0;
pub const OUTPUT: usize = 1;

/// Which sides of a transform are real.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Complex,
    FromReal,
    ToReal,
}

/// The types of a transform's input and output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Transform {
    pub kind: Kind,
    /// A real type.
    pub precision: DataType,
}

/// An advanced layout, in elements.
pub struct Embedding {
    /// Of the array that the data lie in. The first means nothing.
    pub sizes: Vec<i64>,
    /// Along the last axis.
    pub stride: i64,
    /// From one transform of the batch to the next.
    pub distance: i64,
}

/// A batch of transforms. Each list has the batch first, and then the axes.
pub struct Problem {
    pub transform: Transform,
    pub counts: Vec<u64>,
    /// Those of the input and the output in elements, unless the layout is the basic one.
    strides: Option<[Vec<u64>; 2]>,
}

impl Problem {
    pub fn new(transform: Transform, lengths: &[i64], batch: i64, embeddings: Option<[Embedding; 2]>) -> Result<Self> {
        let are_lengths_valid = lengths.iter().all(|length| (1..=LONGEST_AXIS).contains(length));
        Status::InvalidSize.unless(are_lengths_valid, "a length is not positive, or is 2^31 or more")?;
        Status::InvalidSize.unless(batch > 0, "the batch is not positive")?;
        let counts: Vec<u64> = [batch].iter().chain(lengths).map(|count| count.cast_unsigned()).collect();
        let elements = counts.iter().fold(1, |product: u64, &count| product.saturating_mul(count));
        Status::InvalidSize.unless(elements <= MOST_ELEMENTS, "the transform is larger than any memory")?;
        let strides = match embeddings {
            Some([input, output]) => Some([input.strides(&counts)?, output.strides(&counts)?]),
            None => None,
        };
        Ok(Self { transform, counts, strides })
    }

    /// The index of the axis along which a real transform keeps half of the spectrum.
    pub fn last_axis(&self) -> usize {
        self.counts.len() - 1
    }

    /// The counts of the complex side.
    pub fn spectrum_counts(&self) -> Vec<u64> {
        let mut counts = self.counts.clone();
        if self.transform.kind != Kind::Complex {
            counts[self.last_axis()] = counts[self.last_axis()] / 2 + 1;
        }
        counts
    }

    /// Whether the input, and whether the output, is real.
    pub fn real_sides(&self) -> [bool; 2] {
        [Kind::FromReal, Kind::ToReal].map(|kind| kind == self.transform.kind)
    }

    /// The size of an element of the input, and of the output.
    pub fn element_bytes(&self) -> [u64; 2] {
        let part = u64::from(self.transform.precision.bytes());
        self.real_sides().map(|is_real| if is_real { part } else { 2 * part })
    }

    /// Those of the input and the output, in bytes.
    pub fn strides(&self, is_in_place: bool) -> [Vec<u64>; 2] {
        [INPUT, OUTPUT].map(|side| {
            let mut sizes = self.spectrum_counts();
            let last = self.last_axis();
            if self.real_sides()[side] {
                // In place, the basic layout pads each real row to the size of its spectrum.
                sizes[last] = if is_in_place { 2 * sizes[last] } else { self.counts[last] };
            }
            let basic = || (1..=sizes.len()).map(|inner| sizes[inner..].iter().product()).collect();
            let strides: Vec<u64> = self.strides.as_ref().map_or_else(basic, |strides| strides[side].clone());
            strides.iter().map(|stride| stride * self.element_bytes()[side]).collect()
        })
    }

    pub fn counts_of(&self, side: usize) -> Vec<u64> {
        if self.real_sides()[side] { self.counts.clone() } else { self.spectrum_counts() }
    }

    /// From a side's first byte to its last.
    pub fn bytes(&self, side: usize, is_in_place: bool) -> u64 {
        last_offset(&self.counts_of(side), &self.strides(is_in_place)[side]) + self.element_bytes()[side]
    }

    /// Whether, in place, each row of the output lies over the same row of the input and no other.
    pub fn rows_coincide(&self) -> bool {
        let [input, output] = self.strides(true);
        let last = self.last_axis();
        let is_dense = [input[last], output[last]] == self.element_bytes();
        let agrees = |axis: usize| self.counts[axis] == 1 || input[axis] == output[axis];
        (0..last).all(agrees) && (is_dense || self.transform.kind == Kind::Complex && agrees(last))
    }
}

impl Embedding {
    fn strides(&self, counts: &[u64]) -> Result<Vec<u64>> {
        let inner_sizes = &self.sizes[1..];
        require(self.stride > 0, "a stride is not positive")?;
        require(self.distance >= 0 || counts[0] == 1, "a distance is negative")?;
        require(inner_sizes.iter().all(|&size| size > 0), "the size of an embedding is not positive")?;
        let axis_stride = |axis: usize| inner_sizes[axis..].iter().fold(self.stride, |a, &b| a.saturating_mul(b));
        let strides = [self.distance].into_iter().chain((0..self.sizes.len()).map(axis_stride));
        // An axis with one element may have any stride.
        let bounded = |stride: i64| stride.cast_unsigned().min(MOST_ELEMENTS);
        let strides: Vec<u64> = strides.map(bounded).collect();
        let fits = last_offset(counts, &strides) < MOST_ELEMENTS;
        Status::InvalidSize.unless(fits, "the layout is larger than any memory").map(|()| strides)
    }
}

fn last_offset(counts: &[u64], strides: &[u64]) -> u64 {
    counts.iter().zip(strides).fold(0, |sum, (count, stride)| sum.saturating_add(stride.saturating_mul(count - 1)))
}
