//! Compiles a new program's kernels from its first context on, for the blocks that they will probably be launched with.
//!
//! CUDA's runtime hands over a module only at its first launch, which is too late. So the kernels are read from the
//! executable, and meet their launches in the disk cache.

use std::fs;
use std::sync::Once;

use cuvee_frontend_ptx::programs_in;
use cuvee_runtime_hal::DeviceKind;

use super::{background, compile, pipelines, preload};
use crate::cache::{Cache, Key};
use crate::settings::Specialise;
use crate::{Kernel, Library, Result, engine, settings};

/// A larger program, or one with more kernels, launches few of them.
const MOST_FILE_BYTES: u64 = 32 << 20;
const MOST_KERNELS: usize = 64;
/// Bounds the work that may be for nothing.
const GUESSES_PER_THREAD: usize = 4;

/// Only the first call does anything.
pub fn start(device: &'static engine::Device) {
    static STARTED: Once = Once::new();
    // A software device needs the cores for its kernels.
    let is_wanted = device.description().kind != DeviceKind::Software
        && settings().specialise == Specialise::Background
        && settings().dump_dir.is_none()
        && Cache::global().is_usable();
    if is_wanted {
        STARTED.call_once(|| background::run(move || queue_guesses(device)));
    }
}

fn queue_guesses(device: &'static engine::Device) {
    let mut kernels = kernels_of_new_program(device).unwrap_or_default();
    kernels.truncate(GUESSES_PER_THREAD * background::most_threads());
    // The newest job is taken first.
    for kernel in kernels.into_iter().rev() {
        // A launch meets the same refusal, and reports it.
        background::run(move || _ = compile_likeliest(&kernel, device));
    }
}

/// `None` unless the executable is small, and runs here for the first time.
fn kernels_of_new_program(device: &engine::Device) -> Option<Vec<Kernel>> {
    let path = std::env::current_exe().ok()?;
    let file = fs::metadata(&path).ok().filter(|file| file.len() <= MOST_FILE_BYTES)?;
    let identity = (path.as_os_str(), file.len(), file.modified().ok()?, compile::compiler_of(device));
    let seen = Key::new("has run", &identity);
    if Cache::global().get::<()>(seen).is_some() {
        return None;
    }
    preload::put_from_background(seen, &());
    let bytes = fs::read(path).ok()?;
    let mut kernels = Vec::new();
    for library in programs_in(&bytes).ok()?.iter().filter_map(|images| Library::load(images).ok()) {
        kernels.extend(library.kernels());
        if kernels.len() > MOST_KERNELS {
            return None;
        }
    }
    Some(kernels)
}

fn compile_likeliest(kernel: &Kernel, device: &'static engine::Device) -> Result<()> {
    let mut shape = kernel.remembered_shapes().first().copied();
    if shape.is_none() {
        let hints = kernel.hints()?;
        shape = hints.blocks.first().map(|&block| hints.shape(block, None));
    }
    let Some(shape) = shape else { return Ok(()) };
    compile::ahead(kernel, device, &pipelines::general_variant(kernel, device, shape)?)
}
