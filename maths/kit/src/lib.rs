//! What cuvee's replacements for NVIDIA's maths libraries share.
//!
//! A library is an ordinary client of `libcuda.so.1`, so streams, capture and profiles work on it as on the program.
//! It describes each [`Kernel`] by a small value. The first launch of that value builds its IR, and
//! the driver compiles it for whichever back end the device has.

mod accesses;
mod border;
mod code;
mod data_type;
mod driver;
mod error;
mod handle;
mod kernel;
mod matrix;
mod memory;
mod number;
mod peers;
mod queue;
mod race;
mod scalar;
mod sequence;
mod streams;
mod twins;
mod view;

pub use accesses::Accesses;
pub use border::{Address, Border, Int, Pointer, complain, guarded, last_complaint, not_negative, property};
pub use code::Code;
pub use data_type::DataType;
pub use driver::{Context, Target};
pub use error::{Error, Result, require};
pub use handle::Handle;
pub use kernel::Kernel;
pub use matrix::{Matrix, MatrixArgument, Patch};
pub use memory::{Memory, Pinned, is_allocated};
pub use number::{Math, Num};
pub use peers::{OpenMemory, Uuid};
pub use queue::{Queue, Rows, Workspace};
pub use race::Launch;
pub use scalar::{Scalar, ScalarArgument};
pub use sequence::Sequence;
pub use streams::{Event, OwnStream};
pub use twins::{Mesh, share_twin};
pub use view::{Batch, Layout, View};
