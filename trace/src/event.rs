//! The events of version 1.
//!
//! These types are the format: `postcard` writes fields and variants by their position. So none may be added, moved or
//! changed without a new version, whose reader converts the old types to the new.

use serde::{Deserialize, Serialize};

/// Chunks, modules and buffers are numbered in the order in which they appear: chunks from 1, the others from 0.
pub type ChunkId = u32;
pub type ModuleId = u32;
pub type BufferId = u32;

/// Stands for zeros, and is what a buffer holds until a change says otherwise.
pub const ZEROS: ChunkId = 0;
/// Buffers are cut into chunks of this size, and a shorter last one.
pub const CHUNK_BYTES: usize = 16 << 10;
/// The size of the largest chunk, which only text has.
pub const TEXT_CHUNK_BYTES: usize = 1 << 20;
pub const MAX_BUFFER_BYTES: u64 = 1 << 40;
pub const MAX_TEXT_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// The first event, and only that.
    Start(Origin),
    Calls(Vec<Call>),
    /// PTX, as one context holds it.
    Module(Vec<ChunkId>),
    Buffer(Buffer),
    /// No later event names this buffer.
    Release(BufferId),
    /// It is in the file before the kernel starts. The next launch comes after its outcome.
    Launch(Launch),
    Outcome(Outcome),
    /// Work that was selected and could not be recorded. Its effects are in the memory of later launches.
    Gap(Gap),
    Note(String),
    /// The last event of a whole trace.
    End,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub cuvee_version: String,
    /// The name of the executable, without its folder or arguments.
    pub program: String,
    pub is_cuvee_driver: bool,
    pub driver_version: u32,
    pub device: String,
    /// Such as 80.
    pub compute_capability: u32,
}

/// Calls in a row to one function of the driver, with one result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub status: u32,
    pub times: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    /// Where kernels reached it; 0 for an array.
    pub address: u64,
    pub bytes: u64,
    pub kind: Kind,
}

impl Buffer {
    pub fn chunk_count(&self) -> usize {
        self.bytes.div_ceil(CHUNK_BYTES as u64) as usize
    }

    /// `None` past the last chunk.
    pub fn chunk_bytes(&self, index: u32) -> Option<usize> {
        let rest = self.bytes.checked_sub(u64::from(index) * CHUNK_BYTES as u64).filter(|&rest| rest != 0)?;
        Some(rest.min(CHUNK_BYTES as u64) as usize)
    }

    pub fn end(&self) -> u64 {
        self.address + self.bytes
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Device,
    Pinned,
    Managed,
    Registered,
    /// Mappings of virtual memory that follow each other.
    Mapped,
    /// Memory that the driver knows, and whose allocation was not seen.
    Other,
    Variable {
        module: ModuleId,
        name: String,
    },
    /// Its contents are the rows of each level in turn, without padding.
    Array(Array),
}

/// Formats and flags, here and below, have the numbers of the driver API.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Array {
    pub size: [u64; 3],
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
    pub levels: u32,
}

impl Array {
    /// Bytes, rows and slices of each level. `None` for a format or size that a trace cannot hold.
    pub fn extents(&self) -> Option<Vec<[u64; 3]>> {
        const LAYERED_OR_CUBEMAP: u32 = 5;
        let channel_bytes = match self.format {
            0x01 | 0x08 => 1,
            0x02 | 0x09 | 0x10 => 2,
            0x03 | 0x0a | 0x20 => 4,
            _ => return None,
        };
        let is_small = self.size.iter().all(|&size| size < 1 << 19) && self.channels <= 4 && self.levels <= 20;
        let extent = |level: u32| {
            let [width, height, depth] = self.size.map(|size| (size >> level).max(1));
            let slices = if self.flags & LAYERED_OR_CUBEMAP == 0 { depth } else { self.size[2].max(1) };
            [width * channel_bytes * u64::from(self.channels), height, slices]
        };
        let extents: Vec<_> = is_small.then(|| (0..self.levels).map(extent).collect())?;
        extents.iter().all(|extent| extent.iter().product::<u64>() <= MAX_BUFFER_BYTES).then_some(extents)
    }

    pub fn bytes(&self) -> Option<u64> {
        Some(self.extents()?.iter().map(|extent| extent.iter().product::<u64>()).sum())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// Counts all the launches of the process from 1, selected or not.
    pub number: u64,
    pub module: ModuleId,
    pub kernel: String,
    pub shape: Shape,
    pub stack_bytes: u64,
    /// Each parameter at the offset that its alignment in the PTX gives it.
    pub arguments: Vec<u8>,
    /// Every buffer that the kernel can reach, with what has changed since the trace last had it.
    pub memory: Vec<Change>,
    pub textures: Vec<Texture>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Zeros if the launch names none.
    pub cluster: [u32; 3],
    pub dynamic_shared_bytes: u32,
    pub cooperative: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub buffer: BufferId,
    /// Positions in the buffer, counted in chunks, and what each holds now.
    pub chunks: Vec<(u32, ChunkId)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Finished(Vec<Change>),
    /// The `CUresult` of the launch, or of the wait after it.
    Failed(u32),
    /// Why the result is not in the trace.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub number: u64,
    /// A kernel's name, or the call that launched something else.
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Texture {
    pub handle: u64,
    pub texels: Texels,
    /// A surface has none.
    pub sampling: Option<Sampling>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Texels {
    /// Without a level, all of them.
    Array {
        buffer: BufferId,
        level: Option<u32>,
    },
    Linear {
        address: u64,
        format: u32,
        channels: u32,
        bytes: u64,
    },
    Pitched {
        address: u64,
        format: u32,
        channels: u32,
        size: [u64; 2],
        pitch: u64,
    },
}

/// The first 14 words of a `CUDA_TEXTURE_DESC`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[repr(C)]
pub struct Sampling {
    pub address_modes: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    pub anisotropy: u32,
    pub level_filter: u32,
    pub level_bias: f32,
    pub level_range: [f32; 2],
    pub border: [u32; 4],
}
