//! All that depends on the operating system.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::fmt::Display;
use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::session::Recorder;

/// Never unloaded.
pub struct Library(usize);

impl Library {
    pub fn open(path: &OsStr) -> Result<Self, String> {
        let path = CString::new(path.as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: loading a driver has no preconditions, and a failure leaves a message.
        unsafe {
            match libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) as usize {
                0 => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()),
                handle => Ok(Self(handle)),
            }
        }
    }

    pub fn find(&self, symbol: &str) -> Option<usize> {
        let symbol = CString::new(symbol).ok()?;
        // SAFETY: the library is loaded.
        Some(unsafe { libc::dlsym(self.0 as *mut c_void, symbol.as_ptr()) } as usize).filter(|&address| address != 0)
    }
}

pub fn say(message: impl Display) {
    // There is nowhere to report that standard error is closed.
    _ = std::io::stderr().write_all(format!("cuvee: {message}\n").as_bytes());
}

pub fn path(text: &CStr) -> &Path {
    OsStr::from_bytes(text.to_bytes()).as_ref()
}

/// For writing a file that only the user can read.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}

extern "C" fn on_load() {
    extern "C" fn in_child() {
        Recorder::disown();
    }
    // SAFETY: the handler only stores an atomic, and the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// Later than `atexit` handlers and the program's destructors, from which the CUDA runtime still calls.
extern "C" fn on_exit() {
    Recorder::finish();
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;
