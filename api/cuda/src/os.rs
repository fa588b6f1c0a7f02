//! What depends on the operating system.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Has `handler` run in the child of every `fork`.
pub fn after_fork(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// The calling thread, as the CUDA runtime names it in its handshake.
pub fn thread_number() -> u32 {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as u32 }
}

pub fn path(name: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(name.to_bytes()))
}
