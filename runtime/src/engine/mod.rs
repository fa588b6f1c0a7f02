//! Everything that moves bytes or orders work, over any back end.
//!
//! A [`Stream`] appends commands to the open batch of a *lane*, one of the device's queues, with a barrier only where
//! a command's [`Access`] conflicts with an earlier one. A batch is submitted when somebody waits for it, or soon after
//! by the flusher thread. A stream that waits for the host is *held*: its work queues up for a worker thread, so no
//! lane ever stalls. Devices are never torn down, because calls still arrive while the process exits.
//!
//! Start at `streams`, which asks `work` for commands and gives them to `queues`. A [`Device`] and a [`Stream`] have
//! methods in several groups, each beside the code that does the job.

mod devices;
mod images;
mod managed;
mod memory;
mod process;
mod queues;
mod spin;
mod streams;
#[cfg(test)]
mod tests;
mod twins;
mod work;

use cuvee_runtime_hal as hal;

pub use devices::{Abilities, Adapter, Device, adapters};
pub use hal::{Channel, Description, DeviceKind, ImageShape, MAPPING_GRANULE, Mesh, SemaphoreKind};
pub use images::Image;
pub use managed::{Demand, MirrorTable};
pub use memory::{
    Advice, Allocation, Foreign, Location, MemoryKind, Physical, PoolName, RangeAdvice, Span, Tag, free, free_owned,
    lookup, unmap, unregister, unreserve,
};
pub use process::offers::Voucher;
pub(crate) use process::{guarded, offers};
pub use queues::Access;
pub use streams::{Alarm, Event, Semaphore, Stream, StreamGroup, may_wait};
pub use twins::{forget_twins, share_twin};
pub use work::{
    Fill, Launch, ModuleAddresses, Pattern, Pipeline, Pitched, Recorder, Recording, Transfer, Wait, is_pageable,
};

use crate::{Code, Error};

impl From<hal::Error> for Error {
    fn from(error: hal::Error) -> Self {
        match error {
            hal::Error::OutOfMemory => Code::OutOfMemory.into(),
            hal::Error::DeviceLost => Code::IllegalAddress.because(format_args!(
                "the device was lost: a kernel made an illegal memory access, or one of its blocks ran for longer \
                 than the system's GPU watchdog allows ({})",
                hal::os::WATCHDOG_SETTINGS
            )),
            hal::Error::Unsupported(reason) => Code::NotSupported.because(reason),
            hal::Error::Foreign => Code::InvalidValue.into(),
            hal::Error::Compile(reason) => Code::InvalidPtx.because(reason),
            hal::Error::Driver(reason) => Code::Unknown.because(reason),
        }
    }
}
