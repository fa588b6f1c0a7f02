//! Finds the buffer behind a pointer, since Vulkan's copies and fills take no addresses.

use std::collections::BTreeMap;
use std::ops::Range;

use ash::vk::{self, Handle};
use cuvee_runtime_hal::{Error, Result};

/// Keyed by the end of the range. Imports of neighbouring host ranges can share a page, so ends can repeat.
#[derive(Default)]
pub struct Buffers(BTreeMap<(u64, u64), u64>);

pub struct Place {
    pub buffer: vk::Buffer,
    pub offset: u64,
    /// Bytes from here to the end of the buffer.
    pub room: u64,
}

impl Buffers {
    pub fn insert(&mut self, range: Range<u64>, buffer: vk::Buffer) {
        self.0.insert((range.end, buffer.as_raw()), range.start);
    }

    pub fn remove(&mut self, range: Range<u64>, buffer: vk::Buffer) {
        self.0.remove(&(range.end, buffer.as_raw()));
    }

    pub fn find(&self, pointer: u64) -> Result<Place> {
        let (&(end, buffer), start) = (self.0.range((pointer + 1, 0)..).find(|(_, start)| **start <= pointer))
            .ok_or_else(|| Error::Driver(format!("a command names {pointer:#x}, which is not allocated")))?;
        Ok(Place { buffer: vk::Buffer::from_raw(buffer), offset: pointer - start, room: end - pointer })
    }
}
