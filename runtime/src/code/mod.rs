//! Device code, from images to launches.
//!
//! A [`Library`] and its [`Kernel`]s belong to no context. Loading one into a context gives a [`Module`], which has
//! that context's copy of the variables, and its [`Function`]s.

pub(crate) mod ahead;
mod background;
mod claim;
mod compile;
mod family;
mod function;
pub(crate) mod fusion;
mod library;
mod linker;
mod module;
mod notice;
mod occupancy;
mod pipelines;
pub(crate) mod preload;
mod shapes;
mod tally;
mod touches;
mod variants;

pub use function::{Configuration, Function, FunctionAttribute};
pub use library::{Kernel, Library};
pub use linker::Linker;
pub(crate) use module::Instance;
pub use module::Module;
pub use occupancy::BlockAdvice;
pub use shapes::{Hints, Shape};
pub(crate) use tally::VariantWatch;

use cuvee_frontend_ptx::LoadError;
use cuvee_ir::ErrorKind;

use crate::{Code, Error, profile};

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::NoPtx(_) => Code::NoBinaryForGpu.because(error),
            LoadError::BadImage(_) => Code::InvalidImage.because(error),
            LoadError::Ptx(error) => refusal("a module", &error),
        }
    }
}

/// The line that tells a user why `subject` cannot run, and what to do.
pub fn refusal(subject: &str, error: &cuvee_ir::Error) -> Error {
    let (code, remedy) = match error.kind {
        ErrorKind::Invalid => (Code::InvalidPtx, "correct the PTX, or the tool that wrote it"),
        ErrorKind::InvalidIr => (Code::InvalidImage, "correct the IR, or the tool that wrote it"),
        ErrorKind::Unsupported => (Code::NotSupported, "avoid this feature"),
        ErrorKind::Limit => (Code::LaunchOutOfResources, "make the kernel smaller"),
        ErrorKind::Internal => (Code::Unknown, "this is a fault in cuvee: please report it with the PTX"),
    };
    let language = if error.kind == ErrorKind::InvalidIr { "IR" } else { "PTX" };
    let line = error.line.map(|line| format!(", {language} line {line}")).unwrap_or_default();
    code.because(format_args!("{subject}{line}: {}; {remedy}", error.message))
}

/// A [`refusal`] that names the kernel as its source does.
pub fn kernel_refusal(kernel: &cuvee_frontend_ptx::Kernel, error: &cuvee_ir::Error) -> Error {
    /// Libraries keep the features of later GPUs out of code for this one.
    const COVERED_TARGET: u32 = 80;
    let plain = refusal(&format!("kernel {}", profile::readable(&kernel.name)), error);
    if error.kind == ErrorKind::Unsupported && kernel.target > COVERED_TARGET {
        return plain.code.because(format_args!("{plain}, or build for compute_{COVERED_TARGET}"));
    }
    plain
}
