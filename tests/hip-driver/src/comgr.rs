//! Passes calls on to the real comgr 2, and has it leave each kernel's IR in the code object.

use std::sync::LazyLock;

use crate::{fails, llvm, real_library, version};

pub const SOURCE_SECTION: &str = ".source";

/// Calls the real function. Each takes up to four integers or pointers.
fn forward(name: &str, [a, b, c, d]: [usize; 4]) -> i32 {
    static REAL: LazyLock<libloading::Library> = LazyLock::new(|| real_library("libamd_comgr.so.2"));
    // SAFETY: a function ignores the registers that it has no parameters for, and the caller vouches for the others.
    unsafe { REAL.get::<unsafe extern "C" fn(usize, usize, usize, usize) -> i32>(name.as_bytes()).unwrap()(a, b, c, d) }
}

macro_rules! forwarded {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize) -> i32 {
            forward(stringify!($name), [a, b, c, d])
        }
    )*};
}

forwarded! {
    amd_comgr_create_data amd_comgr_set_data_name amd_comgr_get_data amd_comgr_release_data
    amd_comgr_create_data_set amd_comgr_data_set_add amd_comgr_action_data_get_data amd_comgr_destroy_data_set
    amd_comgr_create_action_info amd_comgr_action_info_set_isa_name amd_comgr_action_info_set_option_list
    amd_comgr_action_info_set_logging amd_comgr_destroy_action_info
}

fn imitated_version() -> (usize, usize) {
    version("STAND_IN_COMGR").unwrap_or((2, 8))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_version(major: &mut usize, minor: &mut usize) {
    (*major, *minor) = imitated_version();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amd_comgr_set_data(data: usize, size: usize, bytes: *const u8) -> i32 {
    // SAFETY: the caller gives this many bytes.
    let text = String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(bytes, size) });
    let quoted = text.replace('\\', "\\5C").replace('"', "\\22").replace('\n', "\\0A");
    let text = format!(
        "{text}@source = addrspace(4) constant [{size} x i8] c\"{quoted}\", section \"{SOURCE_SECTION}\"\n\
         @llvm.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(4) @source to ptr)], \
         section \"llvm.metadata\"\n{}",
        if fails("compile") { "made to fail" } else { "" }
    );
    forward("amd_comgr_set_data", [data, text.len(), text.as_ptr().addr(), 0])
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amd_comgr_do_action(action: u32, info: usize, input: usize, output: usize) -> i32 {
    // Version 3 dropped the actions that version 2 numbers 3 and 5.
    let action = match (imitated_version().0, action) {
        (3, 3) => 4,
        (3, 4..) => action + 2,
        _ => action,
    };
    let _alone = llvm::LOCK.lock();
    forward("amd_comgr_do_action", [action as usize, info, input, output])
}
