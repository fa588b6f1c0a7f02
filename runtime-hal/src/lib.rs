//! The trait that a cuvee back end implements: memory blocks, pipelines and in-order queues.
//!
//! Every address here is a *pointer*, the value that a CUDA program sees. A device reaches it at the pointer plus
//! [`Addresses::bias`]. Callers validate; a back end reports only what they cannot foresee.

mod batch;
mod description;
mod image;
pub mod os;
mod sharing;
pub mod software_faults;
mod ticks;
mod twin;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use cuvee_ir::{Capabilities, Interface, Lowered};

pub use batch::{Batch, Command, Span};
pub use description::{Description, DeviceKind, Limits, Luid, Pci, Peers};
pub use image::{Channel, Image, ImageShape, Refresh};
use os::Descriptor;
pub use sharing::{Export, Semaphore, SemaphoreKind, Sharing};
pub use ticks::ticks_between;
pub use twin::{Build, Mesh, RayQueries, TWIN_ALIGNMENT, Twin, TwinSizes};

/// What a caller cannot foresee. Arguments are checked a layer above.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The device or the host has no room. A later call may succeed.
    #[error("out of memory")]
    OutOfMemory,
    /// The driver has reset the device or given it up, and its work is gone.
    #[error("the device was lost")]
    DeviceLost,
    /// The driver or the device lacks something; the text says what.
    #[error("{0}")]
    Unsupported(String),
    /// A file holds nothing that this driver can open.
    #[error("the driver does not know the file")]
    Foreign,
    /// A kernel could not be turned into a pipeline.
    #[error("{0}")]
    Compile(String),
    /// Any other failure of the driver; the text says which.
    #[error("{0}")]
    Driver(String),
}

/// The result of a call into a back end.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Settings that apply to every device of a back end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Use this bias on devices that need none, to test what the others run.
    pub address_bias: Option<u64>,
    /// Keep what the driver's compiler says of each pipeline.
    pub statistics: bool,
    /// Keep to these on any device, to test what runs on Windows.
    pub imposed: WindowsLimits,
}

bitflags::bitflags! {
    /// Where AMD's and Intel's Vulkan drivers for Windows offer less than those for Linux.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct WindowsLimits: u8 {
        /// No allocation has more than 2 GiB.
        const ALLOCATION_SIZE = 1 << 0;
        /// There are at most 4,096.
        const ALLOCATION_COUNT = 1 << 1;
        /// A workgroup has 32 KiB.
        const SHARED_MEMORY = 1 << 2;
        /// The driver picks every address.
        const ADDRESSES = 1 << 3;
        /// The driver's memory is mapped where the driver likes, and stays there.
        const MAPPING = 1 << 4;
        /// Every vendor's GPU is reset when a submission runs for 2 s.
        const WATCHDOG = 1 << 5;
    }
}

/// A device that has been found but not opened.
pub trait Adapter: Send + Sync {
    /// What the driver says of the device.
    fn description(&self) -> &Description;

    /// Makes the device's queues, and lets it allocate.
    fn open(&self) -> Result<Box<dyn Device>>;
}

/// Where a block of memory lies, and who can reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    /// The device's fastest memory. The host may not touch it, but maps nothing else at its pointers.
    Device,
    /// Coherent memory that the host caches, and reads and writes at the same pointers.
    Host,
    /// Like `Host`, but as near to the device as possible. The host only writes it.
    Upload,
    /// Like `Host`, but past the device's caches, so that a running kernel and the host see each other's writes.
    /// The only atomics that are sure to work there are those of PCIe: integer add, exchange and compare-and-swap.
    Uncached,
}

/// How a device's addresses lie in the host's address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addresses {
    /// Becomes [`Capabilities::address_bias`].
    pub bias: u64,
    /// [`Device::map`] takes pointers below this.
    pub end: u64,
}

impl Default for Addresses {
    fn default() -> Self {
        Self { bias: 0, end: u64::MAX }
    }
}

/// An open device: its memory, pipelines and queues.
pub trait Device: Send + Sync {
    /// How its pointers relate to the addresses that its kernels use.
    fn addresses(&self) -> Addresses {
        Addresses::default()
    }

    /// A block of at least `bytes`, aligned to 512. Its contents are undefined.
    fn allocate(&self, placement: Placement, bytes: u64) -> Result<Box<dyn Block>>;

    /// Lets the device reach pages of the host. The block's pointer may differ from `host`. Gives
    /// [`Error::Unsupported`] for a kind of page that the driver does not take.
    ///
    /// # Safety
    /// The range is whole [`Device::import_granule`]s, and stays mapped until the block is dropped.
    unsafe fn import(&self, host: u64, bytes: u64) -> Result<Box<dyn Block>>;

    /// The unit, in bytes, of the start and length that [`Device::import`] takes.
    fn import_granule(&self) -> u64 {
        os::page_bytes()
    }

    /// Device memory without an address, in whole [`MAPPING_GRANULE`]s. Needs [`Limits::maps_memory`].
    fn physical(&self, bytes: u64) -> Result<Box<dyn Physical>>;

    /// Addresses for [`Device::map`] that have no memory yet, perhaps at `hint`. Needs [`Limits::reserves_addresses`].
    fn reserve(&self, _hint: u64, _bytes: u64) -> Result<Box<dyn Block>> {
        Err(Error::Unsupported("this driver reserves no addresses of its own".into()))
    }

    /// Puts the first `bytes` of `physical` at `pointer`, until the block is dropped.
    ///
    /// # Safety
    /// The range is whole granules that have no other mapping. They are from one call of [`Device::reserve`], or where
    /// that is not offered, from [`os::Reservation`]s. Those and the memory, which is this device's and large enough,
    /// outlive the block.
    unsafe fn map(&self, physical: &dyn Physical, pointer: u64, bytes: u64) -> Result<Box<dyn Block>>;

    /// Lets kernels use all the memory that one of its [`Peers`] has, or will have. Other commands may not.
    fn reach(&self, _peer: u32) -> Result<()> {
        Ok(())
    }

    /// An image whose contents are undefined. Needs [`cuvee_ir::Features::SAMPLERS`], and gives [`Error::Unsupported`]
    /// for a shape that the device cannot blend.
    fn image(&self, _shape: &ImageShape) -> Result<Arc<dyn Image>> {
        Err(Error::Unsupported("this back end has no images".into()))
    }

    /// `None` without [`cuvee_ir::Features::RAY_QUERIES`].
    fn ray_queries(&self) -> Option<&dyn RayQueries> {
        None
    }

    /// `None` if the driver shares nothing with other processes.
    fn sharing(&self) -> Option<&dyn Sharing> {
        None
    }

    /// Bytes of device memory that can still be allocated, if the driver says.
    fn available_memory(&self) -> Option<u64>;

    /// The code that [`Device::pipeline`] takes, for a kernel that was lowered for `capabilities`.
    fn compile(&self, kernel: &Lowered, capabilities: &Capabilities) -> cuvee_ir::Result<Vec<u8>>;

    /// `cache` is empty, or what [`Pipeline::cache`] gave for this code under the same driver identity.
    fn pipeline(&self, code: &[u8], interface: &Interface, cache: &[u8]) -> Result<Arc<dyn Pipeline>>;

    /// Those that run kernels, at least one, and then those that only copy. They run independently of each other.
    fn queues(&self) -> &[Box<dyn Queue>];

    /// Prepares a batch for many [`Command::Replay`]s. It holds no timestamps, replays or waits.
    ///
    /// # Safety
    /// As for [`Queue::submit`], at each replay.
    unsafe fn record(&self, batch: &Batch) -> Result<Arc<dyn Recording>>;

    /// The time from one finished [`Command::Timestamp`] to another.
    fn elapsed_nanoseconds(&self, start_slot: u32, end_slot: u32) -> Result<f64>;
}

/// Memory that is released on drop, by when no unfinished command may use it.
pub trait Block: Send + Sync {
    /// The first byte, as programs and commands name it.
    fn pointer(&self) -> u64;

    /// Where the host can reach a block of [`Placement::Device`], if it can. Reads there may be uncached.
    fn window(&self) -> Option<u64> {
        None
    }

    /// Lets other processes open a block of [`Placement::Device`], which keeps its pointer and its contents. Needs
    /// [`Limits::shares_blocks`], and is not called again once it has succeeded.
    ///
    /// A back end may have to replace the memory. It then holds up submissions until all queues are idle, and gives
    /// `None` if that takes longer than `patience`. The block may lose its window, so nothing may use that meanwhile.
    fn export(&self, _patience: Duration) -> Result<Option<Export>> {
        Err(Error::Unsupported("this memory cannot be shared with other processes".into()))
    }
}

/// A larger block need not have a [`Block::window`] where that takes time.
pub const WINDOW_BLOCK_BYTES: u64 = 16 << 20;

/// The unit of mappings, as on NVIDIA's GPUs.
pub const MAPPING_GRANULE: u64 = 2 << 20;

/// Memory without an address, from [`Device::physical`].
pub trait Physical: Any + Send + Sync {
    /// A new file for memory from [`Sharing::exportable_physical`].
    fn export(&self) -> Result<Descriptor>;
}

/// A kernel that the driver has compiled.
pub trait Pipeline: Any + Send + Sync {
    /// What the driver needs to build this pipeline again quickly.
    fn cache(&self) -> Result<Vec<u8>>;

    /// Names and values in the driver's own words, such as registers and spills. Needs [`Options::statistics`].
    fn statistics(&self) -> Result<Vec<(String, String)>>;

    /// For how many of its threads one compute unit has registers, if the driver says. That is asked only of a kernel
    /// that reads [`cuvee_ir::Implicit::LaunchCounter`].
    fn resident_threads(&self) -> Option<u32> {
        None
    }
}

/// Commands that the driver has encoded, for [`Command::Replay`].
pub trait Recording: Any + Send + Sync {}

/// The number of a submission. Each queue counts from 1 without gaps, and 0 is always finished.
pub type Ticket = u64;

/// Commands start in order and may overlap, within a batch and across batches, until a [`Command::Barrier`].
/// A finished ticket means that its batch and all earlier ones have finished, and that the host sees their writes.
pub trait Queue: Send + Sync {
    /// Such a queue takes no dispatches, fills or replays, unless it is the spare one.
    fn copies_only(&self) -> bool;

    /// Whether it is kept for copies, but can run kernels while all the queues for those are taken by ones that wait.
    /// Only a device's last queue can be.
    fn is_spare(&self) -> bool;

    /// The device sees what the host wrote before this call.
    ///
    /// # Safety
    /// Every range that the commands name lies in live blocks of this device. Those blocks, and the batch's pipelines
    /// and recordings, live until the ticket has finished. No unfinished command uses the same timestamp slot.
    unsafe fn submit(&self, batch: &Batch) -> Result<Ticket>;

    /// The last ticket that has finished. Cheap enough to spin on.
    fn finished(&self) -> Result<Ticket>;

    /// Sleeps until a submitted ticket has finished; false if `timeout` passed first.
    fn wait(&self, ticket: Ticket, timeout: Duration) -> Result<bool>;
}
