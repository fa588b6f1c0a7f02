//! NVIDIA's NVRTC and nvJitLink. Only they can read link-time IR, and NVIDIA's cuFFT needs them for it too.

use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::ptr;

use cuvee_abi::os;
use cuvee_loader::Library;
use cuvee_maths::{Error, Result};

use crate::abi::Status;

cuvee_loader::functions! {
    struct Compiler -> u32 {
        nvrtcCreateProgram(
            program: &mut usize, source: *const c_char, name: *const c_char, headers: i32, texts: usize, names: usize
        );
        nvrtcCompileProgram(program: usize, count: i32, options: *const *const c_char);
        nvrtcGetProgramLogSize(program: usize, size: &mut usize);
        nvrtcGetProgramLog(program: usize, log: *mut u8);
        nvrtcGetLTOIRSize(program: usize, size: &mut usize);
        nvrtcGetLTOIR(program: usize, code: *mut u8);
        nvrtcDestroyProgram(program: &mut usize);
    }
}

cuvee_loader::functions! {
    struct Linker -> u32 {
        nvJitLinkCreate(link: &mut usize, count: u32, options: *const *const c_char);
        nvJitLinkAddData(link: usize, kind: u32, data: *const u8, size: usize, name: *const c_char);
        nvJitLinkComplete(link: usize);
        nvJitLinkGetErrorLogSize(link: usize, size: &mut usize);
        nvJitLinkGetErrorLog(link: usize, log: *mut u8);
        nvJitLinkGetLinkedPtxSize(link: usize, size: &mut usize);
        nvJitLinkGetLinkedPtx(link: usize, ptx: *mut u8);
        nvJitLinkDestroy(link: &mut usize);
    }
}

/// Compiles CUDA C++ with macros such as `A=1`, and links it with a program's link-time IR. The result is PTX.
pub fn link(source: &str, macros: &[String], program_code: &[u8], compute_capability: u32) -> Result<String> {
    let (compiler, linker) = open()?;
    let architecture = format!("-arch=sm_{compute_capability}");
    let mut options = vec![architecture.as_str(), "-dlto", "-rdc=true"];
    options.extend(macros.iter().flat_map(|definition| ["-D", definition]));
    let own_code = compiler.compile(source, &options)?;
    linker.link([&own_code, program_code], &[&architecture, "-lto", "-ptx"])
}

/// Those of the CUDA version for which the program has asked, as link-time IR does not carry over to another.
fn open() -> Result<(Compiler, Linker)> {
    let major = if os::asked_version() == Some(11) { 12 } else { 13 };
    let (compiler_name, linker_name) = match cfg!(windows) {
        true => (format!("nvrtc64_{major}0_0.dll"), format!("nvJitLink_{major}0_0.dll")),
        false => (format!("libnvrtc.so.{major}"), format!("libnvJitLink.so.{major}")),
    };
    let missing = |name| Error::Status(Status::MissingDependency as u32, format!("callbacks need NVIDIA's {name}"));
    // SAFETY: they are the program's own toolkit.
    let open = |name: &Path| unsafe { Library::open(name) }.ok();
    let compiler = open(compiler_name.as_ref()).and_then(|library| Compiler::find(&library).ok());
    let compiler = compiler.ok_or_else(|| missing(&compiler_name))?;
    // A Python program has loaded NVRTC from a folder that the system does not search.
    let beside_compiler = || open(&os::file_at(compiler.nvrtcGetLTOIR as usize as u64)?.with_file_name(&linker_name));
    let linker = beside_compiler().or_else(|| open(linker_name.as_ref()));
    let linker = linker.and_then(|library| Linker::find(&library).ok()).ok_or_else(|| missing(&linker_name))?;
    Ok((compiler, linker))
}

impl Compiler {
    fn compile(&self, source: &str, options: &[&str]) -> Result<Vec<u8>> {
        let source = c_text(source);
        let mut program = 0;
        // SAFETY: each text ends in NUL, the count is that of the options, and the program is live until the last call.
        with_options(options, |count, options| unsafe {
            let is_compiled = (self.nvrtcCreateProgram)(&mut program, source.as_ptr(), ptr::null(), 0, 0, 0) == 0
                && (self.nvrtcCompileProgram)(program, count.into(), options) == 0;
            let outcome = match is_compiled {
                true => Ok(read(program, self.nvrtcGetLTOIRSize, self.nvrtcGetLTOIR)),
                false => Err(read(program, self.nvrtcGetProgramLogSize, self.nvrtcGetProgramLog)),
            };
            (self.nvrtcDestroyProgram)(&mut program);
            outcome.map_err(|log| failure(Status::NvrtcFailure, &log))
        })
    }
}

impl Linker {
    fn link(&self, inputs: [&[u8]; 2], options: &[&str]) -> Result<String> {
        const ANY_KIND: u32 = 10;
        let mut link = 0;
        // SAFETY: as above, and each input has its size.
        with_options(options, |count, options| unsafe {
            let add = |link, input: &[u8]| {
                (self.nvJitLinkAddData)(link, ANY_KIND, input.as_ptr(), input.len(), c"callback".as_ptr())
            };
            let is_linked = (self.nvJitLinkCreate)(&mut link, count.into(), options) == 0
                && inputs.iter().all(|input| add(link, input) == 0)
                && (self.nvJitLinkComplete)(link) == 0;
            let outcome = match is_linked {
                true => Ok(text(&read(link, self.nvJitLinkGetLinkedPtxSize, self.nvJitLinkGetLinkedPtx))),
                false => Err(read(link, self.nvJitLinkGetErrorLogSize, self.nvJitLinkGetErrorLog)),
            };
            (self.nvJitLinkDestroy)(&mut link);
            outcome.map_err(|log| failure(Status::NvJitLinkFailure, &log))
        })
    }
}

fn c_text(text: &str) -> CString {
    CString::new(text).expect("our own texts, and identifiers, have no NUL")
}

/// Gives `work` the options as C has them.
fn with_options<T>(options: &[&str], work: impl FnOnce(u16, *const *const c_char) -> T) -> T {
    let texts: Vec<CString> = options.iter().copied().map(c_text).collect();
    let pointers: Vec<_> = texts.iter().map(|text| text.as_ptr()).collect();
    work(pointers.len() as u16, pointers.as_ptr())
}

/// A result for which one function gives the size and another the bytes. A failure leaves it empty.
///
/// # Safety
/// The functions are such a pair, and the handle is null or one of theirs.
unsafe fn read(
    handle: usize,
    get_size: unsafe extern "C" fn(usize, &mut usize) -> u32,
    get_bytes: unsafe extern "C" fn(usize, *mut u8) -> u32,
) -> Vec<u8> {
    let mut size = 0;
    // SAFETY: the caller's.
    unsafe { get_size(handle, &mut size) };
    // Some sizes leave out a text's NUL.
    let mut bytes = vec![0; size + 1];
    // SAFETY: the caller's, and there is room.
    unsafe { get_bytes(handle, bytes.as_mut_ptr()) };
    bytes.truncate(size);
    bytes
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)).into_owned()
}

fn failure(status: Status, log: &[u8]) -> Error {
    let log = text(log);
    let reason = log.lines().next().unwrap_or("it is not link-time IR of this CUDA version");
    Error::Status(status as u32, format!("a callback could not be linked: {reason}"))
}
