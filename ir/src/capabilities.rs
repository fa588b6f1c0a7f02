//! What a device does natively. Passes lower everything else, so no back end repeats a fallback.
//!
//! Every device has 8-, 16- and 64-bit integers, 64-bit addresses, a memory model and the basic subgroup
//! operations; a back end refuses one that does not.

use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// Optional abilities. The names, in lower case, are the ones that `CUVEE_DISABLE` takes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Features: u64 {
        /// f16 add, multiply and conversion, correctly rounded and with denormals.
        const FP16 = 1 << 0;
        /// f64 add, multiply, fused multiply-add and conversion, correctly rounded.
        const FP64 = 1 << 1;
        /// The f32 multiply-add rounds once.
        const FMA32 = 1 << 2;
        /// f32 arithmetic keeps denormals when a kernel asks for that.
        const DENORMALS32 = 1 << 3;
        /// The f32 add, multiply and multiply-add flush denormal inputs and results when a kernel asks for that.
        const FLUSH32 = 1 << 4;
        /// f32 division and square root are correctly rounded.
        const EXACT_DIVIDE32 = 1 << 5;
        /// f64 division and square root are correctly rounded.
        const EXACT_DIVIDE64 = 1 << 6;
        /// Four-way 8-bit dot products.
        const DOT_PRODUCT = 1 << 7;
        /// Subgroups of [`Capabilities::subgroup_size`] lanes, 32 or 64, run warp operations directly.
        const SUBGROUP32 = 1 << 8;
        /// A subgroup that spins does not starve the others of its workgroup.
        const SUBGROUP_PROGRESS = 1 << 9;
        /// Shared memory can be viewed as several types at once.
        const SHARED_VIEWS = 1 << 10;
        /// Atomics on 64-bit integers in shared memory.
        const SHARED_ATOMICS64 = 1 << 11;
        /// An atomic f32 add in global memory. Each of these four is otherwise a loop of compare-exchanges.
        const GLOBAL_ATOMIC_ADD_F32 = 1 << 12;
        /// An atomic f64 add in global memory.
        const GLOBAL_ATOMIC_ADD_F64 = 1 << 13;
        /// An atomic f32 add in shared memory.
        const SHARED_ATOMIC_ADD_F32 = 1 << 14;
        /// An atomic f64 add in shared memory.
        const SHARED_ATOMIC_ADD_F64 = 1 << 15;
        /// A cycle counter for each subgroup.
        const CLOCK = 1 << 16;
        /// A clock that the whole device shares.
        const DEVICE_CLOCK = 1 << 17;
        /// f64 arithmetic keeps denormals.
        const DENORMALS64 = 1 << 18;
        /// Float minimum and maximum ignore NaN, put -0 below +0, and treat denormals as arithmetic does.
        const MIN_MAX = 1 << 19;
        /// Conversions to 32-bit integers saturate, and an f32 NaN gives 0.
        const SATURATING_TO_INT = 1 << 20;
        /// The f32 reciprocal, square root and inverse square root are as accurate as PTX's approximations.
        const ACCURATE_ROOTS = 1 << 21;
        /// So are the base-2 exponential and logarithm.
        const ACCURATE_EXP_LOG = 1 << 22;
        /// So are the sine and cosine.
        const ACCURATE_SIN_COS = 1 << 23;
        /// The f16 multiply-add rounds once.
        const FMA16 = 1 << 24;
        /// The f32 roots, exponential and logarithm flush denormals even in a kernel that keeps them, and the
        /// reciprocal flushes its result.
        const APPROXIMATIONS_FLUSH = 1 << 25;
        /// The driver does not drop a conversion to f16 together with one back to f32.
        const ROUND_TRIP16 = 1 << 26;
        /// Conversions from 64-bit integers to f32 round once.
        const FROM_INT64 = 1 << 27;
        /// A load that no lane reaches does not happen. lavapipe makes it anyway if its address is uniform.
        const MASKED_LOADS = 1 << 28;
        /// Matrix products run on [`Capabilities::matrix_units`].
        const MATRICES = 1 << 29;
        /// A subgroup sums, or otherwise reduces, a value of its active lanes in one operation.
        const SUBGROUP_REDUCE = 1 << 30;
        /// Atomic minimum, maximum, and, or and xor work in all global memory. PCIe does not carry them to the host's.
        const GLOBAL_ATOMIC_LOGIC = 1 << 31;
        /// Those matrix units that are in quads load factors from shared memory into the lanes where PTX has them.
        const MATRIX_LOADS = 1 << 32;
        /// Without these, few kernels with 64-bit atomics in global memory can run.
        const GLOBAL_ATOMICS64 = 1 << 33;
        /// Every device claims this. Without it and `FMA32`, a program's f32 multiply-add rounds twice, which is fast.
        const EXACT_FMA32 = 1 << 34;
        /// Subgroups of any size have ballots and shuffles, with which lanes combine the atomics that are loops.
        const BALLOTS = 1 << 35;
        /// The f32 roots and logarithm are as accurate on denormals, in a kernel that keeps them.
        const APPROXIMATIONS_KEEP = 1 << 36;
        /// The device's samplers blend the texels of arrays, for each kind of image that passes a test of its own.
        const SAMPLERS = 1 << 39;
        /// Workgroups start in the order of their ids.
        const ORDERED_WORKGROUPS = 1 << 40;
        /// Floats are rounded to whole numbers rightly. lavapipe's are not, in vectors wider than the processor's.
        const ROUND_TO_WHOLE = 1 << 41;
        /// The driver builds [twins](crate::twins) of meshes and takes rays through them, if that passes a trial of its own.
        const RAY_QUERIES = 1 << 42;
    }
}

bitflags::bitflags! {
    /// Optional ways to spell things, which change no result.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Dialect: u32 {
        /// `SPV_KHR_maximal_reconvergence`.
        const MAXIMAL_RECONVERGENCE = 1 << 0;
        /// `SPV_KHR_fma`, for every width that the device has.
        const FMA_INSTRUCTION = 1 << 1;
        /// The `DenormPreserve` mode may be declared for f16.
        const PRESERVE_DENORMALS16 = 1 << 2;
        /// The same for f32.
        const PRESERVE_DENORMALS32 = 1 << 3;
        /// The same for f64.
        const PRESERVE_DENORMALS64 = 1 << 4;
        /// The `DenormFlushToZero` mode may be declared for f32, whatever the other widths declare.
        const FLUSH_DENORMALS32 = 1 << 5;
        /// The `RoundingModeRTE` mode may be declared for every width that the device has.
        const ROUND_TO_NEAREST = 1 << 6;
        /// Where f32 denormals are kept, a multiply-add is spelled as a multiply and an add, which the driver fuses.
        /// NVIDIA's `Fma` flushes in every mode.
        const CONTRACTED_FMA = 1 << 7;
        /// The operand of a bit count is hidden. NVIDIA's driver counts a widened value as if its sign were extended.
        const HIDDEN_BIT_COUNT = 1 << 8;
        /// A slow path is never one operation. NVIDIA's driver takes that to be cheap, and runs it whatever the branch says.
        const FLATTENS_SHORT_ARMS = 1 << 9;
        /// The device's clock has 64 bits, and so never wraps.
        const WIDE_DEVICE_CLOCK = 1 << 10;
        /// Narrow values are joined with shifts, not bitcasts. With 16 lanes, Mesa 26's lavapipe overruns its stack
        /// when it compiles a pack.
        const SHIFTED_PACK = 1 << 12;
        /// Rotations, shared offsets, private arrays and f64 division take the forms that RADV compiles best.
        const RADV = 1 << 14;
        /// A lane of a subgroup of 32 has 64 registers or fewer, as on Intel's GPUs, so holding more values spills them.
        const FEW_REGISTERS = 1 << 15;
        /// OpenCL's flavour of SPIR-V, which Level Zero takes, instead of Vulkan's. It cannot ask to flush denormals.
        /// A build option does, for f16 as well as f32.
        const KERNEL = 1 << 16;
        /// LLVM IR, which ROCm's compiler takes, instead of SPIR-V.
        const LLVM = 1 << 17;
        /// A kernel that needs subgroups of 32 can make no ray query. Intel's units serve at most 16 lanes.
        const NARROW_RAY_QUERIES = 1 << 18;
    }
}

/// Everything about a device that changes the code compiled for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Capabilities {
    /// What it can do.
    pub features: Features,
    /// How its driver wants that spelled.
    pub dialect: Dialect,
    /// Lanes in a subgroup of a kernel that requires a size: 32 where that is offered.
    pub subgroup_size: u32,
    /// For one workgroup. A kernel that needs more gets the rest in global memory.
    pub max_shared_bytes: u32,
    /// The largest private array that the driver compiles, in bytes for each thread.
    pub max_private_bytes: u32,
    /// Argument bytes that travel with a dispatch; larger argument blocks are read from memory.
    pub max_inline_argument_bytes: u32,
    /// Added, wrapping, to a program's pointer to give the device's address.
    pub address_bias: u64,
    /// Tried in order, and only with [`Features::MATRICES`].
    pub matrix_units: Vec<crate::MatrixUnit>,
}

impl Capabilities {
    /// Whether it has all of these.
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }
}
