//! The contract between a compiled kernel and the runtime that launches it.

use crate::{Argument, Assumptions, Footprint, Traffic};
use serde::{Deserialize, Serialize};

/// A dimension of a block or a grid. Its number is its index in a shape.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[strum(serialize_all = "snake_case")]
pub enum Axis {
    /// Varies fastest in a flat index.
    X,
    /// The second.
    Y,
    /// Varies slowest.
    Z,
}

impl Axis {
    /// In the order of a shape's sizes.
    pub const ALL: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
}

/// What is fixed when a kernel is compiled. Each distinct value is a pipeline of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    /// Threads along each axis.
    pub block: [u32; 3],
    /// At least the launch's dynamic shared bytes; rounded up so that near sizes share a pipeline.
    pub dynamic_shared_capacity: u32,
    /// Bytes of call stack for each thread. Only recursive kernels depend on it.
    pub stack_bytes: u32,
    /// Every access is checked against the [`crate::bounds`].
    pub check_memory: bool,
    /// A pointer may lead to memory that has only the atomics of PCIe.
    pub bus_atomics: bool,
    /// The device has given up its images, so every texture is sampled in software.
    pub without_images: bool,
    /// Another kernel may fail before this one starts, or while it waits. It must then do no more.
    pub stoppable: bool,
    /// Accesses go to the copies of managed memory that [`Implicit::Mirrors`] lists, unless the host may be watching.
    pub mirrored: bool,
    /// As many as the device reports.
    pub multiprocessors: u32,
    /// The rate that the device reports. With one, a missing clock is made from the other, or from [`Implicit::HostClock`].
    pub clock_megahertz: Option<u32>,
    /// What a specialised variant knows of its launches.
    pub assumptions: Assumptions,
}

impl Variant {
    /// The general variant for blocks of this shape, with no dynamic shared memory and no checks.
    pub fn new(block: [u32; 3]) -> Self {
        Self {
            block,
            dynamic_shared_capacity: 0,
            stack_bytes: 1024,
            check_memory: false,
            bus_atomics: false,
            without_images: false,
            stoppable: false,
            mirrored: false,
            multiprocessors: 1,
            clock_megahertz: None,
            assumptions: Assumptions::default(),
        }
    }

    /// The threads of one block.
    pub fn threads(&self) -> u32 {
        self.block.iter().product()
    }
}

/// A value that the runtime appends to the program's own arguments. Addresses are the program's
/// pointers, without the device's bias.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[strum(serialize_all = "snake_case")]
pub enum Implicit {
    /// Blocks in the whole grid, however it is split into dispatches.
    GridX,
    /// The same along y.
    GridY,
    /// The same along z.
    GridZ,
    /// The block at which this dispatch starts.
    BaseBlockX,
    /// The same along y.
    BaseBlockY,
    /// The same along z.
    BaseBlockZ,
    /// The base-2 logarithm of the size of the pages in [`Self::Mirrors`], at least 16.
    MirrorPageBits,
    /// The low 32 bits of the number of its first page.
    FirstMirrorPage,
    /// How many pages it has.
    MirrorPages,
    /// As the launch asks, which may be less than [`Variant::dynamic_shared_capacity`].
    DynamicSharedBytes,
    /// Address of the module's `.global` and `.const` variables.
    Variables,
    /// Address of the module's managed variables.
    ManagedVariables,
    /// Address of the host-visible memory in which kernels leave traps, failed assertions and `printf` output.
    Mailbox,
    /// Address of the heap behind device `malloc`.
    Heap,
    /// Address of [`Interface::scratch_bytes_per_block`] for each block of this dispatch, in flat order.
    Scratch,
    /// Address of 16 bytes that are zero when the launch starts, and shared by all its dispatches.
    LaunchCounter,
    /// Address of the table of [`crate::bounds`].
    Bounds,
    /// Address of a table with 64 bits for each page, which are added to its addresses, and then a 0 for all others.
    Mirrors,
    /// Address of a 32-bit word of the device's memory, which is 0 until a thread of the context has failed.
    Stop,
    /// Address of the memory in which kernels leave the work that they ask for, as [`crate::requests`] describes.
    Requests,
    /// Tells this launch's requests from those of others.
    Requester,
    /// Address of 64 bits in which the host counts nanoseconds while the kernel runs.
    HostClock,
    /// Address of the table of [`crate::twins`], or 0.
    Twins,
}

impl Implicit {
    /// By [`Axis`].
    pub const GRID: [Implicit; 3] = [Implicit::GridX, Implicit::GridY, Implicit::GridZ];
    /// By [`Axis`].
    pub const BASE_BLOCK: [Implicit; 3] = [Implicit::BaseBlockX, Implicit::BaseBlockY, Implicit::BaseBlockZ];

    /// The axis along which this is the grid's size.
    pub fn grid_axis(self) -> Option<usize> {
        Self::GRID.iter().position(|&size| size == self)
    }

    /// Its size in the argument block: 8 for an address or the requester, and otherwise 4.
    pub fn bytes(self) -> u32 {
        if self <= Implicit::DynamicSharedBytes { 4 } else { 8 }
    }
}

/// What may keep a launch from ending.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Waiting {
    /// Nothing: it has no loop that watches global memory or a clock.
    #[default]
    Never,
    /// It watches global memory, but probably only for what its own blocks write.
    OnItself,
    /// It may stand still until a time has passed.
    OnTime,
    /// It may stand still until the host or another kernel has written memory.
    OnOthers,
    /// Either of those, and it has ordered writes to global memory, for which another kernel may be waiting in turn.
    WithOthers,
}

/// How a compiled kernel is launched.
///
/// The argument block holds the program's parameters at their own offsets from byte 0, then the implicit values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// Invocations in the one-dimensional workgroup: the block's threads, and any padding.
    pub workgroup_size: u32,
    /// When set, the pipeline must run with full subgroups of this size.
    pub subgroup_size: Option<u32>,
    /// The device's f32 arithmetic must flush denormals, instead of keeping them.
    pub flush_denormals32: bool,
    /// Size of the argument block, a multiple of 4.
    pub argument_bytes: u32,
    /// Each implicit value that the kernel reads, with its offset in the argument block.
    pub implicit: Vec<(Implicit, u32)>,
    /// The block lies in device-readable memory, aligned to 256, and the 8-byte inline argument is a pointer to it.
    /// Otherwise the block itself is the inline argument.
    pub arguments_in_memory: bool,
    /// Global memory that stands in for shared and local memory past the device's limits.
    pub scratch_bytes_per_block: u64,
    /// Dispatched in place of the assumed grid, when each workgroup does the work of several blocks.
    pub merged_grid: Option<[u32; 3]>,
    /// The global memory that a launch can touch, besides its scratch memory and counter. It is the same for all
    /// [`Variant::assumptions`]. Without one, a launch may touch anything, and must run in order.
    pub footprint: Option<Footprint>,
    /// Only a kernel that reads [`Implicit::Mirrors`] for each of its accesses has this.
    pub traffic: Option<Traffic>,
    /// The arguments about which [`Assumptions`] would give better code.
    pub useful_arguments: Vec<Argument>,
    /// Slow emulations that this kernel needed, by name, for profiles and reports.
    pub emulations: Vec<String>,
    /// It has [`crate::Op::Sample`], and so needs the device's table of images.
    pub samples_images: bool,
    /// A thread may trap, fail an assertion or the like.
    pub can_fail: bool,
    /// What may keep it from ending.
    pub waiting: Waiting,
    /// Without any, a thread's time is bounded by the size of the code.
    pub has_loops: bool,
    /// About the most instructions that a thread runs. It is huge if that is not known.
    pub work: u64,
    /// The size of the lowered code, which tells how long a driver will take to compile it.
    pub instructions: usize,
}

impl Interface {
    /// Whether a launch has to supply this value.
    pub fn reads(&self, wanted: Implicit) -> bool {
        self.implicit.iter().any(|&(implicit, _)| implicit == wanted)
    }
}
