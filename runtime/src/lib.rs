//! The CUDA-like API that every face of cuvee calls.
//!
//! A [`Device`] has [`Context`]s. A context has [`Stream`]s, [`Event`]s, memory, and a [`Module`] for each [`Library`]
//! that it uses. Handles are cheap to clone and can be shared between threads. Nothing is current to a thread: that
//! is the business of a face. Pointers are `u64`s in the one address space that the host and all devices share.
//!
//! This layer holds CUDA's rules; [`engine`] below it moves the bytes and feeds the queues.

pub mod cache;
mod code;
mod context;
mod device;
pub mod engine;
mod error;
mod event;
mod graph;
mod graphics;
mod id;
mod memory;
mod os;
pub mod profile;
mod services;
mod settings;
mod sharing;
mod stream;
mod typed;

pub use code::{
    BlockAdvice, Configuration, Function, FunctionAttribute, Hints, Kernel, Library, Linker, Module, Shape,
    kernel_refusal, refusal,
};
pub use context::{Context, Limit};
pub use cuvee_frontend_ptx::{ImageKind, image_length};
pub use device::{Attribute, DRIVER_VERSION, Device, devices, uuid_text};
pub use engine::{Advice, Location, MemoryKind, Pattern, RangeAdvice, SemaphoreKind, Voucher, Wait, may_wait};
pub use error::{Code, Error, Result};
pub use event::{Event, EventFlags};
pub use graph::{
    Branching, CaptureInfo, CaptureMode, Condition, Conditional, Executable, Graph, GraphMemory, GraphUsage,
    KernelCall, Mismatch, Node, Operation, UpdateFailure, UserObject,
};
pub use graphics::{GraphicsResource, ResourceUse, check_opengl};
pub use id::Id;
pub use memory::{
    Allocation, Array, ArrayFlags, ArrayShape, Comparison, Edge, Fill, Format, MAPPED, Mapping, Memory, Mipmap,
    Physical, Place, Pool, PoolProperties, PoolUsage, Reference, Sampling, Texels, Texture, Transfer, View, Word,
    WordOperation, close_shared, free, free_pinned, unregister,
};
pub use os::private_folder;
pub use settings::{Mirroring, Settings, Specialise, Twinning, settings};
pub use sharing::{ExternalMemory, ExternalSemaphore};
pub use stream::{HostFunction, STREAM_PRIORITIES, Stream, StreamKind};
pub use typed::{Argument, Buffer};
