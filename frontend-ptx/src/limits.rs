//! Bounds on input, far above real use. Input past them is refused, and the message names the limit.

/// Bytes of PTX, or of a cubin, in one image after decompression.
pub const IMAGE_BYTES: usize = 1 << 30;
/// Depth of nested blocks, initialiser lists and constant expressions.
pub const NESTING: usize = 128;
/// Registers declared in one kernel and the functions that it reaches.
pub const REGISTERS: u32 = 1 << 22;
/// Instructions in one kernel and the functions that it reaches.
pub const INSTRUCTIONS: usize = 2_000_000;
/// Words of parameters declared and passed, and targets of indexed branches, in the same.
pub const EXPANSION: usize = 1 << 22;
/// Bytes of one kernel's parameters, as in CUDA.
pub const KERNEL_PARAMETER_BYTES: u32 = 32764;
/// Bytes of one parameter or result of a device function.
pub const CALL_PARAMETER_BYTES: u64 = 1 << 16;
/// Bytes of local variables in one function, as in CUDA.
pub const LOCAL_BYTES: u64 = 512 << 10;
/// Bytes of static shared variables that one kernel reaches.
pub const SHARED_BYTES: u64 = 227 << 10;
/// Bytes of one variable.
pub const VARIABLE_BYTES: u64 = 1 << 40;
/// Bytes of one variable that its initialiser spans.
pub const INITIALIZED_BYTES: u64 = 1 << 30;
/// The largest `.align`.
pub const ALIGNMENT: u32 = 1 << 23;
