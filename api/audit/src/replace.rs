//! Makes a program load cuvee's cuBLAS where it names NVIDIA's by a path, or finds it by an RPATH, which the loader
//! searches before `LD_LIBRARY_PATH`.

use std::ffi::{CStr, c_char, c_uint};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

/// The families of libraries that one file of ours replaces, and its name for each version.
const FAMILIES: [&[u8]; 2] = [b"libcublas", b"libcublasLt"];
const VERSIONS: [(&[u8], &[u8]); 3] =
    [(b".so.12", b"libcublas.so.12"), (b".so.13", b"libcublas.so.13"), (b".so", b"libcublas.so.13")];

type Path = [u8; libc::PATH_MAX as usize];
static OURS: OnceLock<[Path; VERSIONS.len()]> = OnceLock::new();

/// They lie beside this library. They are of no use when `cuvee trace` records on another driver.
pub fn find_libraries() {
    let mut found = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: nothing changes the environment this early. A call that succeeds fills the record, with a name.
    let own = unsafe {
        if !libc::getenv(c"CUVEE_FOREIGN_DRIVER".as_ptr()).is_null()
            || libc::dladdr(find_libraries as *const _, found.as_mut_ptr()) == 0
        {
            return;
        }
        CStr::from_ptr(found.assume_init().dli_fname).to_bytes()
    };
    let folder = &own[..own.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)];
    _ = OURS.set(VERSIONS.map(|(_, name)| {
        let mut path: Path = [0; _];
        path.iter_mut().take(size_of::<Path>() - 1).zip(folder.iter().chain(name)).for_each(|(to, from)| *to = *from);
        path
    }));
}

/// Which of [`VERSIONS`] a file is. Its name may go on with minor versions, and `auditwheel` puts a hash in it.
fn version_of(file: &[u8]) -> Option<usize> {
    let (stem, extension) = file.split_at(file.iter().position(|&byte| byte == b'.')?);
    FAMILIES.contains(&stem.split(|&byte| byte == b'-').next()?).then_some(())?;
    VERSIONS.iter().position(|&(version, _)| match extension.strip_prefix(version) {
        Some([b'.', ..]) => version != b".so",
        rest => rest == Some(b""),
    })
}

/// Called with the name that was asked for, and then with each path that the search tries. A bare name must stay,
/// since the loader finds a symbol's version by it.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(name: *const c_char, _cookie: usize, _stage: c_uint) -> *const c_char {
    // SAFETY: the loader passes a name.
    let path = unsafe { CStr::from_ptr(name) }.to_bytes();
    let version = path.iter().rposition(|&byte| byte == b'/').and_then(|slash| version_of(&path[slash + 1..]));
    version.zip(OURS.get()).map_or(name, |(version, ours)| ours[version].as_ptr().cast())
}
