//! Where recorded memory lies in a replay.
//!
//! Buffers that were neighbours form a region, which is placed whole: at its recorded address where the device allows
//! that, and otherwise anywhere. Pointers into what has moved are then found by their values, and relocated.

use std::ops::{Range, RangeInclusive};

use anyhow::{Context as _, Result};
use cuvee_runtime::engine::{self, MAPPING_GRANULE};
use cuvee_runtime::{Context, Device, Mapping, MemoryKind, Physical};
use cuvee_trace::{Sieve, words};

/// What a region that has moved keeps of its alignment.
const ALIGNMENT: u64 = 4096;

/// Recorded addresses, the one past the end included, and what to add to them.
pub type Shift = (RangeInclusive<u64>, u64);

/// In order.
pub struct Regions(Vec<Shift>);

fn granules(range: &Range<u64>) -> Range<u64> {
    range.start / MAPPING_GRANULE * MAPPING_GRANULE..(range.end + 1).next_multiple_of(MAPPING_GRANULE)
}

fn map_in_place(device: &'static Device, range: Range<u64>) -> cuvee_runtime::Result<()> {
    const READ_WRITE: u32 = 3;
    let bytes = range.end - range.start;
    let physical = Physical::new(device, bytes)?;
    let reserved = device.open()?.reserve(bytes, 0, range.start)?;
    let mapped =
        cuvee_runtime::Code::OutOfMemory.unless(reserved == range.start).and_then(|()| physical.map(reserved, bytes));
    if mapped.is_err() {
        engine::unreserve(reserved, bytes)?;
    }
    mapped.and_then(|()| Mapping::grant(reserved, bytes, device, READ_WRITE))
}

impl Regions {
    /// The memory lasts as long as `owner`.
    pub fn new(owner: &Context, mut extents: Vec<Range<u64>>, relocate: bool) -> Result<Self> {
        extents.sort_unstable_by_key(|extent| extent.start);
        extents.dedup_by(|next, region| {
            let is_near = granules(next).start < granules(region).end;
            region.end = if is_near { region.end.max(next.end) } else { region.end };
            is_near
        });
        // These come first, so that no other allocation takes their place.
        let in_place: Vec<_> =
            extents.iter().map(|region| !relocate && map_in_place(owner.device(), granules(region)).is_ok()).collect();
        let place = |(region, is_in_place): (Range<u64>, bool)| {
            let bytes = region.end - region.start + ALIGNMENT;
            let moved = || {
                owner
                    .allocate(MemoryKind::Device, bytes, 0)
                    .map(|base| base.wrapping_sub(region.start).wrapping_add(ALIGNMENT - 1) & !(ALIGNMENT - 1))
            };
            let shift = if is_in_place { Ok(0) } else { moved() };
            Ok((
                region.start..=region.end,
                shift.with_context(|| format!("the trace needs {bytes} bytes at once, besides others"))?,
            ))
        };
        extents.into_iter().zip(in_place).map(place).collect::<Result<_>>().map(Self)
    }

    pub fn any_moved(&self) -> bool {
        self.0.iter().any(|&(_, shift)| shift != 0)
    }

    pub fn moved(&self, address: u64) -> Option<u64> {
        shifted(&self.0, address)
    }
}

fn shifted(shifts: &[Shift], address: u64) -> Option<u64> {
    let (range, shift) = shifts[..shifts.partition_point(|(range, _)| *range.start() <= address)].last()?;
    range.contains(&address).then(|| address.wrapping_add(*shift))
}

/// For one launch.
pub struct Relocation<'a> {
    regions: &'a Regions,
    /// Variables and handles, which have places of their own although they may lie within a region.
    own: Vec<Shift>,
    /// None if nothing has moved.
    sieve: Option<Sieve>,
}

impl<'a> Relocation<'a> {
    pub fn new(regions: &'a Regions, mut own: Vec<Shift>) -> Self {
        own.sort_unstable_by_key(|(range, _)| *range.start());
        let mut moved =
            regions.0.iter().chain(&own).filter(|(_, shift)| *shift != 0).map(|(range, _)| range.clone()).peekable();
        Self { regions, sieve: moved.peek().is_some().then(|| Sieve::new(moved)), own }
    }

    fn pointers<'b>(&'b self, bytes: &'b [u8], address: u64) -> impl Iterator<Item = (usize, [u8; 8])> {
        let likely =
            self.sieve.iter().flat_map(move |sieve| words(bytes, address).filter(|&(_, word)| sieve.may_hold(word)));
        likely.filter_map(|(offset, word)| {
            Some((offset, shifted(&self.own, word).or_else(|| self.regions.moved(word))?.to_le_bytes()))
        })
    }

    /// Relocates the pointers in bytes that lay at `address`.
    pub fn apply(&self, bytes: &mut [u8], address: u64) {
        for (offset, pointer) in Vec::from_iter(self.pointers(bytes, address)) {
            bytes[offset..][..8].copy_from_slice(&pointer);
        }
    }

    /// Gives back its recorded value to each pointer that has come out as the relocated one.
    pub fn undo(&self, replayed: &mut [u8], recorded: &[u8], address: u64) {
        for (offset, pointer) in self.pointers(recorded, address) {
            if replayed[offset..][..8] == pointer {
                replayed[offset..][..8].copy_from_slice(&recorded[offset..][..8]);
            }
        }
    }
}
