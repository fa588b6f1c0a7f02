//! Setting a plan's callbacks.

use cuvee_abi::{Face, os};
use cuvee_maths::{Border, Error, Result, require};

use super::handle::Handle;
use crate::abi::{CallbackType, Items, Status, Text};
use crate::callbacks::{Callback, Function, SHARED_BYTES};

/// It is linked when the plan is made. There is one `caller_info` for each of the plan's GPUs.
pub fn set(
    handle: Handle,
    name: Text,
    code: Items<u8>,
    size: usize,
    ty: CallbackType,
    caller_info: Items<u64>,
) -> Result {
    let mut state = handle.0.lock();
    Status::InvalidPlan.unless(state.plan().is_err(), "a callback must be set before the plan is made")?;
    require(size > 0, "the callback has no code")?;
    let code = code.take(size).map_err(Border::refuse)?.to_vec();
    let name = name.get().ok().filter(|name| !name.is_empty()).map(|name| name.to_string_lossy().into_owned());
    // The name is written into source code.
    let is_identifier = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    require(name.as_deref().is_none_or(is_identifier), "the callback's name is not an identifier")?;
    let caller_info = caller_info.first().unwrap_or_default();
    state.callbacks[ty.side()] = Some(Callback { function: Function { ty, name, code }, caller_info });
    Ok(())
}

/// Before CUDA 13 this export had other parameters, and headers from 12.8 on lead to another.
pub fn set_in_cuda_13(
    handle: Handle,
    name: Text,
    code: Items<u8>,
    size: usize,
    ty: CallbackType,
    caller_info: Items<u64>,
) -> Result {
    if os::asked_version() == Some(11) {
        return Err(Error::unsupported("programs that were built with CUDA 12.6"));
    }
    set(handle, name, code, size, ty, caller_info)
}

/// A callback that uses shared memory always gets the most that it may ask for.
pub fn set_shared_size(handle: Handle, ty: CallbackType, bytes: u64) -> Result {
    let is_set = handle.0.lock().callbacks[ty.side()].as_ref().is_some_and(|callback| callback.function.ty == ty);
    Status::InvalidPlan.unless(is_set, "the plan has no callback of this type")?;
    Status::AllocFailed.unless(bytes <= SHARED_BYTES, "a callback may have 16 KiB of shared memory")
}
