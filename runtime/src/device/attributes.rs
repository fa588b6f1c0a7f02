//! What a device reports about itself.

use cuvee_ir::{Features, limits};
use cuvee_loader::Library;

use super::Device;
use crate::engine::DeviceKind;
use crate::settings;

macro_rules! attributes {
    ($device:ident, $description:ident; $($name:ident = $id:literal => $value:expr,)*) => {
        /// The device attributes that can be other than 0, with CUDA's numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
        #[repr(u32)]
        #[allow(missing_docs, reason = "mirrors CUDA's enumeration, which gives the meanings")]
        pub enum Attribute {
            $($name = $id,)*
        }

        impl Device {
            /// What a program is told. It needs no context.
            pub fn attribute(&self, attribute: Attribute) -> u32 {
                let $device = self;
                let $description = self.description();
                match attribute {
                    $(Attribute::$name => $value,)*
                }
            }
        }
    };
}

attributes! {
    device, description;
    MaxThreadsPerBlock = 1 => limits::BLOCK_THREADS,
    MaxBlockX = 2 => limits::BLOCK[0],
    MaxBlockY = 3 => limits::BLOCK[1],
    MaxBlockZ = 4 => limits::BLOCK[2],
    MaxGridX = 5 => limits::GRID[0],
    MaxGridY = 6 => limits::GRID[1],
    MaxGridZ = 7 => limits::GRID[2],
    SharedBytesPerBlock = 8 => limits::SHARED_BYTES,
    ConstantBytes = 9 => 64 << 10,
    WarpSize = 10 => limits::WARP,
    MaxPitch = 11 => i32::MAX as u32,
    RegistersPerBlock = 12 => limits::REGISTERS,
    // Programs divide by these, so they are never 0. Those of the memory and the cache are nominal.
    ClockKilohertz = 13 => description.clock_megahertz.max(1) * 1000,
    MemoryClockKilohertz = 36 => 1_000_000,
    MemoryBusBits = 37 => 256,
    L2CacheBytes = 38 => 4 << 20,
    TextureAlignment = 14 => 256,
    OverlapsCopies = 15 => (description.limits.copy_queues != 0).into(),
    Multiprocessors = 16 => description.compute_units,
    KernelTimeout = 17 => description.limits.watchdog.into(),
    Integrated = 18 => (description.kind != DeviceKind::Discrete).into(),
    MapsHostMemory = 19 => 1,
    Texture1dWidth = 21 => 131072,
    Texture2dWidth = 22 => 131072,
    Texture2dHeight = 23 => 65536,
    Texture3dWidth = 24 => 16384,
    Texture3dHeight = 25 => 16384,
    Texture3dDepth = 26 => 16384,
    Texture2dLayeredWidth = 27 => 32768,
    Texture2dLayeredHeight = 28 => 32768,
    Texture2dLayers = 29 => 2048,
    SurfaceAlignment = 30 => 256,
    ConcurrentKernels = 31 => (description.limits.kernel_queues > 1).into(),
    PciBus = 33 => description.pci.bus,
    PciDevice = 34 => description.pci.device,
    ThreadsPerMultiprocessor = 39 => device.threads_per_unit(),
    CopyEngines = 40 => description.limits.copy_queues as u32,
    UnifiedAddressing = 41 => 1,
    Texture1dLayeredWidth = 42 => 32768,
    Texture1dLayers = 43 => 2048,
    TextureGather = 44 => 1,
    Texture2dGatherWidth = 45 => 32768,
    Texture2dGatherHeight = 46 => 32768,
    PciDomain = 50 => description.pci.domain,
    TexturePitchAlignment = 51 => 32,
    TextureCubeWidth = 52 => 16384,
    TextureCubeLayeredWidth = 53 => 16384,
    TextureCubeLayers = 54 => 2046,
    Surface1dWidth = 55 => 32768,
    Surface2dWidth = 56 => 131072,
    Surface2dHeight = 57 => 65536,
    Surface3dWidth = 58 => 16384,
    Surface3dHeight = 59 => 16384,
    Surface3dDepth = 60 => 16384,
    Surface1dLayeredWidth = 61 => 32768,
    Surface1dLayers = 62 => 2048,
    Surface2dLayeredWidth = 63 => 32768,
    Surface2dLayeredHeight = 64 => 32768,
    Surface2dLayers = 65 => 2048,
    SurfaceCubeWidth = 66 => 16384,
    SurfaceCubeLayeredWidth = 67 => 16384,
    SurfaceCubeLayers = 68 => 2046,
    Texture1dLinearWidth = 69 => 1 << 28,
    Texture2dLinearWidth = 70 => 131072,
    Texture2dLinearHeight = 71 => 65000,
    Texture2dLinearPitch = 72 => 2097120,
    Texture2dMipmapWidth = 73 => 32768,
    Texture2dMipmapHeight = 74 => 32768,
    ComputeCapabilityMajor = 75 => settings().compute_capability.0,
    ComputeCapabilityMinor = 76 => settings().compute_capability.1,
    Texture1dMipmapWidth = 77 => 32768,
    StreamPriorities = 78 => 1,
    CachesGlobalInL1 = 79 => 1,
    CachesLocalInL1 = 80 => 1,
    SharedBytesPerMultiprocessor = 81 => device.shared_bytes_per_unit().max(demanded_shared_bytes() + limits::RESERVED_SHARED_BYTES),
    RegistersPerMultiprocessor = 82 => limits::REGISTERS,
    ManagedMemory = 83 => 1,
    SingleToDoubleSpeedRatio = 87 => if description.capabilities.has(Features::FP64) { 16 } else { 64 },
    ConcurrentManagedAccess = 89 => description.limits.concurrent_host_access.into(),
    CooperativeLaunch = 95 => 1,
    OptInSharedBytesPerBlock = 97 => device.shared_bytes_per_block().max(demanded_shared_bytes()),
    HostRegister = 99 => description.limits.imports_host_memory.into(),
    VirtualMemory = 102 => description.limits.maps_memory.into(),
    ExportsFiles = 103 => description.limits.shares_physical.into(),
    BlocksPerMultiprocessor = 106 => limits::BLOCKS_PER_UNIT,
    ReservedSharedBytesPerBlock = 111 => limits::RESERVED_SHARED_BYTES,
    TimelineSemaphores = 114 => description.limits.shares_timelines.into(),
    MemoryPools = 115 => 1,
    // A set, in which files are the first bit.
    PoolHandleTypes = 119 => description.limits.shares_blocks.into(),
    StreamMemoryOperations64 = 122 => 1,
    StreamWaitNor = 123 => 1,
    SharedEvents = 125 => cuvee_runtime_hal::os::check_sharing().is_ok().into(),
    MemorySyncDomains = 126 => 1,
    NumaNode = 131 => u32::MAX,
    PciIdentity = 139 => description.pci.device_id << 16 | description.pci.vendor_id,
}

/// The shared memory for a block without which the program would fail, although larger blocks run than are reported.
///
/// PyTorch's attention has no kernels for less than the smallest device of compute capability 8 has.
fn demanded_shared_bytes() -> u32 {
    const PYTORCH: &str = if cfg!(windows) { "c10_cuda.dll" } else { "libc10_cuda.so" };
    const SMALLEST_AMPERE: u32 = 99 << 10;
    if settings().shared_bytes.is_none() && Library::already_loaded(PYTORCH).is_some() { SMALLEST_AMPERE } else { 0 }
}

impl Device {
    /// What fits on the chip, so that programs choose tiles which do. A processor's is ordinary memory in any case.
    fn shared_bytes_per_block(&self) -> u32 {
        let description = self.description();
        let own = match description.kind {
            DeviceKind::Software => limits::MOST_SHARED_BYTES,
            _ => description.capabilities.max_shared_bytes,
        };
        settings().shared_bytes.unwrap_or(own).clamp(limits::SHARED_BYTES, limits::MOST_SHARED_BYTES)
    }

    /// Programs divide this by what a block takes, so it is never below the most that they are offered.
    pub(crate) fn shared_bytes_per_unit(&self) -> u32 {
        self.description().shared_bytes_per_unit.max(self.shared_bytes_per_block() + limits::RESERVED_SHARED_BYTES)
    }

    /// Programs divide this by their block size, so it is never below the largest block.
    pub(crate) fn threads_per_unit(&self) -> u32 {
        self.description().threads_per_unit.max(limits::BLOCK_THREADS)
    }
}
