//! Runs one kernel through the driver API of any `libcuda`.

use std::ffi::{CString, OsStr, c_char, c_void};
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use libloading::Library;
use serde::{Deserialize, Serialize};

use super::print::KERNEL_NAME;

type Handle = *mut c_void;

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub ptx: String,
    pub blocks: u32,
    pub block: [u32; 2],
    /// The kernel's one argument points to a copy of this.
    pub memory: Vec<u32>,
}

/// Calls a function of the driver, with the type of each argument given, and fails unless it succeeds.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $type:ty),*)) => {
        let function = $library.get::<unsafe extern "C" fn($($type),*) -> u32>(stringify!($name).as_bytes())?;
        let code = function($($argument),*);
        ensure!(code == 0, "{} returned {code}", stringify!($name));
    };
}

pub struct Driver(Library);

impl Driver {
    /// Makes the first device's primary context current on this thread.
    pub fn open(path: &OsStr) -> Result<Self> {
        let mut context: Handle = null_mut();
        // SAFETY: the library is a CUDA driver, and these are the signatures of cuda.h.
        unsafe {
            let library = Library::new(path)?;
            call!(library, cuInit(0 => u32));
            call!(library, cuDevicePrimaryCtxRetain(&mut context => *mut Handle, 0 => i32));
            call!(library, cuCtxSetCurrent(context => Handle));
            Ok(Self(library))
        }
    }

    /// Returns the memory after the launch. After an error the process should end.
    pub fn run(&self, launch: Launch) -> Result<Vec<u32>> {
        let Launch { ptx, blocks, block: [x, y], mut memory } = launch;
        let (ptx, bytes) = (CString::new(ptx)?, size_of_val(&memory[..]));
        let (mut module, mut kernel, mut pointer): (Handle, Handle, u64) = (null_mut(), null_mut(), 0);
        // SAFETY: these are the signatures of cuda.h. Both copies cover exactly `memory`, as does the allocation.
        unsafe {
            call!(self.0, cuModuleLoadData(&mut module => *mut Handle, ptx.as_ptr() => *const c_char));
            call!(self.0, cuModuleGetFunction(
                &mut kernel => *mut Handle, module => Handle, KERNEL_NAME.as_ptr() => *const c_char
            ));
            call!(self.0, cuMemAlloc_v2(&mut pointer => *mut u64, bytes => usize));
            call!(self.0, cuMemcpyHtoD_v2(pointer => u64, memory.as_ptr() => *const u32, bytes => usize));
            let arguments = [&raw const pointer];
            call!(self.0, cuLaunchKernel(
                kernel => Handle, blocks => u32, 1 => u32, 1 => u32, x => u32, y => u32, 1 => u32, 0 => u32,
                null_mut() => Handle, arguments.as_ptr() => *const *const u64, null_mut() => *mut Handle
            ));
            call!(self.0, cuMemcpyDtoH_v2(memory.as_mut_ptr() => *mut u32, pointer => u64, bytes => usize));
            call!(self.0, cuMemFree_v2(pointer => u64));
            call!(self.0, cuModuleUnload(module => Handle));
        }
        Ok(memory)
    }
}
