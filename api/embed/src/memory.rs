//! Allocations, copies and fills.

use std::ffi::c_void;

use cuvee_runtime::{
    self as runtime, Allocation, Code, Error, Fill, Memory, MemoryKind, Pattern, Result, Transfer, Wait,
};

use crate::border::{Status, answer, call};
use crate::handles::{self, Context, Stream};

/// Memory on the device, aligned to 256. The host reaches it only by copies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuvee_allocate(context: Context, bytes: usize, pointer: *mut *mut c_void) -> Status {
    // SAFETY: the caller's.
    unsafe { answer(pointer, || allocate(context, MemoryKind::Device, bytes)) }
}

/// Memory on the host that kernels reach by the same pointer, and that is the quickest to copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuvee_allocate_host(context: Context, bytes: usize, pointer: *mut *mut c_void) -> Status {
    // SAFETY: the caller's.
    unsafe { answer(pointer, || allocate(context, MemoryKind::Pinned, bytes)) }
}

fn allocate(context: Context, kind: MemoryKind, bytes: usize) -> Result<*mut c_void> {
    Ok(handles::get::<runtime::Context>(context.id)?.allocate(kind, bytes.max(1) as u64, 0)? as *mut c_void)
}

/// Waits for the device, and frees either kind of memory. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn cuvee_free(pointer: *mut c_void) -> Status {
    call(|| {
        let freed = match Allocation::containing(pointer as u64) {
            Some(allocation) if allocation.kind == MemoryKind::Pinned => runtime::free_pinned(pointer as u64),
            _ => runtime::free(pointer as u64),
        };
        freed.map_err(|error| because(error, "the pointer is not the start of an allocation"))
    })
}

/// Queues a copy between any two kinds of memory, the program's own among them. That may be used again on return,
/// so a copy into it has finished by then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuvee_copy(stream: Stream, to: *mut c_void, from: *const c_void, bytes: usize) -> Status {
    call(|| {
        let transfer = Transfer::linear(Memory::Unified(to as u64), Memory::Unified(from as u64), bytes as u64);
        // SAFETY: the caller's.
        let queued = unsafe { handles::get::<runtime::Stream>(stream.id)?.copy(&transfer, Wait::Asynchronous) };
        queued.map_err(|error| because(error, "a pointer is null, or the copy runs past the end of its allocation"))
    })
}

/// Queues the setting of each byte to `value`, in memory that cuvee allocated.
#[unsafe(no_mangle)]
pub extern "C" fn cuvee_fill(stream: Stream, to: *mut c_void, value: u8, bytes: usize) -> Status {
    call(|| {
        let fill = Fill::linear(to as u64, Pattern::U8(value), bytes as u64);
        let queued = handles::get::<runtime::Stream>(stream.id)?.fill(&fill, Wait::Asynchronous);
        queued.map_err(|error| because(error, "the bytes do not lie within one allocation"))
    })
}

fn because(error: Error, cause: &str) -> Error {
    if error == Code::InvalidValue.into() { error.code.because(cause) } else { error }
}
