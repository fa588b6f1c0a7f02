//! The C types of cuFFT, and their checks.

mod groups;

use cuvee_abi::Argument;
pub use cuvee_abi::{Items, Text};
pub use cuvee_maths::{Address, Int, Pointer};
use cuvee_maths::{Border, DataType, Error, Result, enumerations};
pub use groups::*;

use crate::problem::{Kind, Transform};

/// Where a result goes. It refuses null.
pub type Out<T> = cuvee_abi::Out<T, Border>;

enumerations! {
    WorkAreaPolicy { Minimal, User, Performance } else "there is no such policy"
    CallbackType {
        LoadComplex, LoadDoubleComplex, LoadReal, LoadDoubleReal,
        StoreComplex, StoreDoubleComplex, StoreReal, StoreDoubleReal
    } else "there is no such type of callback"
}

pub const C2C: Transform = Transform { kind: Kind::Complex, precision: DataType::F32 };
pub const R2C: Transform = Transform { kind: Kind::FromReal, precision: DataType::F32 };
pub const C2R: Transform = Transform { kind: Kind::ToReal, precision: DataType::F32 };
pub const Z2Z: Transform = Transform { kind: Kind::Complex, precision: DataType::F64 };
pub const D2Z: Transform = Transform { kind: Kind::FromReal, precision: DataType::F64 };
pub const Z2D: Transform = Transform { kind: Kind::ToReal, precision: DataType::F64 };

/// From a `cufftType`.
impl Argument<Border> for Transform {
    type Raw = u32;

    unsafe fn from_raw(raw: u32) -> Result<Self> {
        match raw {
            0x29 => Ok(C2C),
            0x2a => Ok(R2C),
            0x2c => Ok(C2R),
            0x69 => Ok(Z2Z),
            0x6a => Ok(D2Z),
            0x6c => Ok(Z2D),
            _ => Err(Status::InvalidType.because("there is no such type of transform")),
        }
    }
}

/// A `cudaDataType` that can be transformed.
#[derive(Clone, Copy)]
pub struct Number {
    precision: DataType,
    is_complex: bool,
}

impl Argument<Border> for Number {
    type Raw = u32;

    unsafe fn from_raw(raw: u32) -> Result<Self> {
        const COMPLEX_BF16: u32 = 15;
        match DataType::from_repr(raw).filter(|ty| ty.format().is_some()) {
            Some(ty) => Ok(Self { precision: ty.real(), is_complex: ty.is_complex() }),
            None if raw == COMPLEX_BF16 => Ok(Self { precision: DataType::Bf16, is_complex: true }),
            None => Err(Status::InvalidType.because("a data type is not f16, bf16, f32 or f64")),
        }
    }
}

/// What the three data types of an `Xt` call ask for.
pub fn transform_between(input: Number, output: Number, execution: Number) -> Result<Transform> {
    let precision = execution.precision;
    let is_one_precision = input.precision == precision && output.precision == precision;
    Status::InvalidType.unless(is_one_precision, "the data types differ in precision")?;
    let kind = match (input.is_complex, output.is_complex) {
        (true, true) => Kind::Complex,
        (false, true) => Kind::FromReal,
        (true, false) => Kind::ToReal,
        (false, false) => return Err(Status::InvalidType.because("both the input and the output are real")),
    };
    Ok(Transform { kind, precision })
}

/// A `cufftResult` other than success.
#[derive(Clone, Copy, strum::FromRepr)]
#[repr(u32)]
pub enum Status {
    InvalidPlan = 1,
    AllocFailed = 2,
    InvalidType = 3,
    InvalidValue = 4,
    InternalError = 5,
    ExecFailed = 6,
    SetupFailed = 7,
    InvalidSize = 8,
    NoWorkspace = 13,
    NotSupported = 16,
    MissingDependency = 17,
    NvrtcFailure = 18,
    NvJitLinkFailure = 19,
}

impl Status {
    pub fn because(self, reason: &'static str) -> Error {
        Error::Status(self as u32, reason.into())
    }

    /// Fails with this status unless `condition` holds.
    pub fn unless(self, condition: bool, otherwise: &'static str) -> Result {
        if condition { Ok(()) } else { Err(self.because(otherwise)) }
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        match error {
            Error::NotInitialized => Self::SetupFailed,
            Error::Invalid(_) => Self::InvalidValue,
            Error::Status(status, _) => Self::from_repr(status).unwrap_or(Self::InternalError),
            Error::Unsupported(_) => Self::NotSupported,
            Error::OutOfMemory => Self::AllocFailed,
            Error::Driver(_) => Self::ExecFailed,
            Error::Panicked => Self::InternalError,
        }
    }
}
