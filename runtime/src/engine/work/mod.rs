//! Turns launches, copies and fills into commands, for a stream or for a [`Recording`].

pub(super) mod crew;
pub(super) mod kernels;
mod launch;
mod recording;
mod slices;
mod staging;
mod stopwatch;
mod transfer;
pub(super) mod watchdog;

pub use launch::{Launch, ModuleAddresses, Pipeline};
pub use recording::{Recorder, Recording};
pub use staging::Wait;
pub use transfer::{Fill, Pattern, Pitched, Transfer, is_pageable};

pub(super) use kernels::{Kernels, OWN_BLOCK, own_pipeline};
pub(super) use launch::{Dispatcher, OwnedLaunch, dispatch, dispatch_fused};
pub(super) use stopwatch::Stopwatch;
pub(super) use transfer::{append_copy, time_to_move};
pub(super) use watchdog::Load;
