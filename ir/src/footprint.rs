//! The global memory that a launch can touch, computed from its arguments and grid.

use crate::analysis::{Formula, Input, Interval};
use crate::{Argument, Implicit, Type};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::ops::Range;

/// The accesses that start from one pointer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    /// The formula that bounds the address of every byte accessed.
    pub bytes: u32,
    /// Some access is a store or an atomic.
    pub written: bool,
    /// Where they seem to start. `None` if that was loaded or computed.
    pub pointer: Option<Input>,
}

/// Formulas that bound, for any launch, each global address that a kernel uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    /// Each refers to earlier ones by index.
    pub formulas: Vec<Formula<u32>>,
    /// An access's [`crate::Access::region`] is an index into these.
    pub regions: Vec<Region>,
}

/// The values of one launch.
#[derive(Clone, Copy)]
pub struct LaunchValues<'a> {
    /// The program's own arguments.
    pub arguments: &'a [u8],
    /// Blocks along each axis.
    pub grid: [u32; 3],
    /// Other implicit values, where the caller knows them.
    pub implicit: &'a dyn Fn(Implicit) -> Option<u64>,
}

/// A region as one launch touches it. An address that cannot be bounded touches everything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The program's own addresses.
    pub bytes: Range<u64>,
    /// It may be written as well as read.
    pub written: bool,
}

impl LaunchValues<'_> {
    /// The bits of an argument; `None` if it lies past the end.
    pub fn argument(&self, offset: u32, ty: Type) -> Option<u64> {
        let bytes = self.arguments.get(offset as usize..)?.get(..ty.bytes() as usize)?;
        Some(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// Lets `work` read the bound that each formula gives. They refer to earlier ones by index.
    #[inline]
    pub(crate) fn with_bounds<T>(&self, formulas: &[Formula<u32>], work: impl FnOnce(&[Interval]) -> T) -> T {
        let mut room = SmallVec::<[Interval; 128]>::new();
        room.resize(formulas.len(), Interval::EMPTY);
        let bounds = room.as_mut_slice();
        for (place, formula) in formulas.iter().enumerate() {
            bounds[place] = formula.map(|index| bounds[index as usize]).evaluate(|input| self.input(input));
        }
        work(bounds)
    }

    /// The bound of something that a formula reads.
    #[inline]
    pub fn input(&self, input: Input) -> Interval {
        let known = match input {
            Input::Argument { offset, ty } => self.argument(offset, ty).map(|bits| ty.signed(bits)),
            Input::BlockId(axis) => return Interval::below(self.grid[axis as usize]),
            Input::Implicit(implicit) => match implicit.grid_axis() {
                Some(axis) => Some(self.grid[axis].into()),
                None => (self.implicit)(implicit).map(|bits| bits as i64),
            },
        };
        known.map_or(Interval::FULL, Interval::point)
    }
}

impl Footprint {
    /// Accesses through further pointers share the last region.
    pub const MAX_REGIONS: usize = 32;

    /// One touch for each region.
    pub fn touches(&self, launch: LaunchValues) -> SmallVec<[Touch; 8]> {
        launch.with_bounds(&self.formulas, |bounds| {
            let touch =
                |region: &Region| Touch { bytes: addresses(bounds[region.bytes as usize]), written: region.written };
            self.regions.iter().map(touch).collect()
        })
    }

    /// All that its formulas read of a launch.
    pub fn inputs(&self) -> impl Iterator<Item = Input> {
        self.formulas.iter().filter_map(|formula| if let Formula::Input(input) = *formula { Some(input) } else { None })
    }

    /// The arguments besides its pointers on which it depends, such as lengths and strides.
    pub fn sizes(&self) -> impl Iterator<Item = Argument> {
        self.inputs().filter_map(|input| match input {
            Input::Argument { offset, ty } => {
                self.regions.iter().all(|region| region.pointer != Some(input)).then_some(Argument { offset, ty })
            }
            _ => None,
        })
    }
}

/// The addresses within a bound. Those of Intel's GPUs are negative under Level Zero.
pub(crate) fn addresses(bound: Interval) -> Range<u64> {
    match bound {
        _ if bound.is_empty() => 0..0,
        _ if bound.low < 0 && bound.high >= 0 => 0..u64::MAX,
        _ => bound.low as u64..(bound.high as u64).saturating_add(1),
    }
}

/// A bit for each touch that overlaps no other, or only where both just read.
pub fn isolated_regions(touches: &[Touch]) -> u32 {
    let conflict = |a: &Touch, b: &Touch| {
        (a.written || b.written) && a.bytes.start.max(b.bytes.start) < a.bytes.end.min(b.bytes.end)
    };
    let is_isolated =
        |this: usize| (0..touches.len()).all(|other| other == this || !conflict(&touches[this], &touches[other]));
    (0..touches.len()).filter(|&region| is_isolated(region)).map(|region| 1 << region).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bound_that_crosses_zero_has_all_addresses() {
        assert_eq!(addresses(Interval::new(16, 31)), 16..32);
        assert_eq!(addresses(Interval::new(-4096, -4081)), 0xffff_ffff_ffff_f000..0xffff_ffff_ffff_f010);
        assert_eq!(addresses(Interval::new(-1, 0)), 0..u64::MAX);
    }
}
