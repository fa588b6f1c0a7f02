//! The C side's types, and how an argument becomes a Rust value. Every module of `calls` imports all of this.
//!
//! The pointer wrappers here come only from a C caller, whose contract is that what they point to is valid. That is why
//! their methods are safe.

mod objects;
mod pointers;

pub use std::ffi::{CStr, c_char};

pub use cuvee_runtime::*;
pub use objects::{AnyFunction, Gpu};
pub use pointers::{In, Items, Out, Runs, Text};

pub use crate::handles::Handle;

pub type Status = Result<()>;

/// A parameter type of a driver function.
pub trait Argument: Sized {
    /// What C passes.
    type Raw: Copy;

    /// # Safety
    /// If `raw` is a pointer, it is null or valid as the driver API documents, for the length of the call.
    unsafe fn from_raw(raw: Self::Raw) -> Result<Self>;
}

/// A type that C and Rust lay out alike, and for which every bit pattern is a value.
pub trait Plain: Copy {}

impl<T: Plain> Argument for T {
    type Raw = T;

    unsafe fn from_raw(raw: T) -> Result<T> {
        Ok(raw)
    }
}

macro_rules! plain {
    ($($type:ty),*) => { $(impl Plain for $type {})* };
}

plain!(u8, u16, u32, u64, usize, i32, f32, Handle, Text, MemoryLocation);
plain!(Option<HostCallback>, Option<StreamCallback>, Option<SharedBytesCallback>);

pub type HostCallback = unsafe extern "C" fn(data: u64);
pub type StreamCallback = unsafe extern "C" fn(stream: Handle, status: u32, data: u64);
pub type SharedBytesCallback = unsafe extern "C" fn(block_threads: i32) -> u64;

/// Enumerations that the runtime numbers as CUDA does.
macro_rules! numbered {
    ($($type:ty),*) => {
        $(impl Argument for $type {
            type Raw = u32;

            unsafe fn from_raw(raw: u32) -> Result<Self> {
                Self::from_repr(raw).or_invalid()
            }
        })*
    };
}

numbered!(Limit, FunctionAttribute, CaptureMode, Format);

pub trait OrInvalid<T> {
    fn or_invalid(self) -> Result<T>;
}

impl<T> OrInvalid<T> for Option<T> {
    fn or_invalid(self) -> Result<T> {
        self.ok_or(Code::InvalidValue.into())
    }
}

/// Fails with `CUDA_ERROR_INVALID_VALUE` unless `condition` holds.
pub fn require(condition: bool) -> Status {
    Code::InvalidValue.unless(condition)
}

pub fn invalid<T>() -> Result<T> {
    Err(Code::InvalidValue.into())
}

/// For a form of a call that cuvee lacks, though it has the call.
pub fn lacking<T>(feature: &str) -> Result<T> {
    Err(Code::NotSupported.because(format_args!("{feature} are not implemented")))
}

/// `CUmemLocation`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct MemoryLocation {
    pub kind: u32,
    pub id: i32,
}

impl MemoryLocation {
    const DEVICE: u32 = 1;
    const HOST: u32 = 2;
    const HOST_NODE: u32 = 3;
    const NEAREST_HOST_NODE: u32 = 4;
    const HOST_ID: i32 = -1;
    const NO_ID: i32 = -2;

    /// Older calls name the host as device -1.
    pub fn of_ordinal(id: i32) -> Self {
        Self { kind: if id == Self::HOST_ID { Self::HOST } else { Self::DEVICE }, id }
    }

    pub fn get(self) -> Result<Location> {
        match self.kind {
            Self::DEVICE => Ok(Location::Device(Device::get(self.id)?.ordinal())),
            Self::HOST | Self::HOST_NODE | Self::NEAREST_HOST_NODE => Ok(Location::Host),
            _ => invalid(),
        }
    }

    pub fn of(location: impl Into<Option<Location>>) -> Self {
        match location.into() {
            Some(Location::Device(ordinal)) => Self::of_ordinal(ordinal as i32),
            Some(Location::Host) => Self::of_ordinal(Self::HOST_ID),
            None => Self { kind: 0, id: Self::NO_ID },
        }
    }
}

/// A C function and its argument, for a stream or a graph to call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HostCall {
    pub function: Option<HostCallback>,
    pub data: u64,
}

impl HostCall {
    pub fn get(self) -> Result<std::sync::Arc<dyn HostFunction>> {
        require(self.function.is_some())?;
        Ok(std::sync::Arc::new(self))
    }
}

impl HostFunction for HostCall {
    fn call(&self) {
        if let Some(function) = self.function {
            // SAFETY: the program gave this function to be called with this argument.
            unsafe { function(self.data) }
        }
    }
}
