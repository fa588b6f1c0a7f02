//! Builds the pipeline of one variant of a kernel, through the disk cache.

use std::fs;
use std::time::Instant;

use cuvee_ir::{Dialect, ImageHeader, Interface, Lowered, Variant};
use serde::{Deserialize, Serialize};

use super::claim::Claim;
use super::fusion::Origin;
use super::{notice, preload};
use crate::cache::{Cache, Key};
use crate::engine::{self, Pipeline};
use crate::{Code, Error, Kernel, Result, settings};

/// An exit waits for the driver's compiler, so it gets nothing longer on a guess.
const MOST_GUESSED_INSTRUCTIONS: usize = 5000;

#[derive(Serialize, Deserialize)]
struct Compiled {
    interface: Interface,
    #[serde(with = "serde_bytes")]
    code: Vec<u8>,
    #[serde(with = "serde_bytes")]
    driver_cache: Vec<u8>,
}

impl Compiled {
    /// The driver's part.
    fn build(&self, device: &engine::Device) -> Result<Pipeline> {
        device.pipeline(&self.code, &self.interface, &self.driver_cache)
    }

    fn store(self, key: Key, pipeline: &Pipeline) {
        Cache::global().put(key, &Self { driver_cache: pipeline.cache().unwrap_or_default(), ..self });
    }
}

fn key(kernel: &Kernel, device: &engine::Device, variant: &Variant) -> Key {
    kernel.cache_key("pipeline", &(variant, compiler_of(device)))
}

/// All about a device that its pipelines depend on.
pub(super) fn compiler_of(device: &engine::Device) -> impl Serialize {
    let description = device.description();
    (device.capabilities(), description.backend, &description.driver_identity)
}

/// The pipeline of a chain of launches.
pub(super) struct Fused {
    device: &'static engine::Device,
    key: Key,
}

impl Fused {
    /// `inputs` identify the chain.
    pub fn new(device: &'static engine::Device, inputs: &impl Serialize) -> Self {
        Self { device, key: Key::new("fused", &(inputs, compiler_of(device))) }
    }

    /// `None` if the cache does not have it.
    pub fn load(&self) -> Option<Result<Pipeline>> {
        from_cache(self.device, self.key)
    }

    /// Compiles it, and stores it in the cache.
    pub fn make(&self, lower: impl FnOnce() -> Result<Lowered>) -> Result<Pipeline> {
        let start = Instant::now();
        let stem = format!("fused-{:.8}", self.key.to_string());
        let compiled = emit(self.device, lower()?, &stem).map_err(|error| super::refusal("a chain", &error))?;
        let pipeline = compiled.build(self.device)?;
        log::info!("fused launches into {} instructions in {:.1?}", compiled.interface.instructions, start.elapsed());
        compiled.store(self.key, &pipeline);
        preload::remember(self.device, self.key);
        Ok(pipeline)
    }
}

/// `None` if the cache does not have it.
fn from_cache(device: &'static engine::Device, key: Key) -> Option<Result<Pipeline>> {
    let unexpected = || from_disk(device, key).inspect(|_| preload::remember(device, key));
    preload::take(device, key).map(Ok).or_else(unexpected)
}

pub(super) fn from_disk(device: &engine::Device, key: Key) -> Option<Result<Pipeline>> {
    cached(key).map(|compiled| compiled.build(device))
}

fn cached(key: Key) -> Option<Compiled> {
    settings().dump_dir.is_none().then(|| Cache::global().get(key)).flatten()
}

/// Whether [`pipeline`] would only have to load it.
pub(super) fn is_cached(kernel: &Kernel, device: &engine::Device, variant: &Variant) -> bool {
    cached(key(kernel, device, variant)).is_some()
}

/// The interface of what is in the cache, even when a dump makes launches pass that by.
pub(super) fn stored(kernel: &Kernel, device: &engine::Device, variant: &Variant) -> Option<Interface> {
    Cache::global().get::<Compiled>(key(kernel, device, variant)).map(|compiled| compiled.interface)
}

/// Like [`pipeline`], for a launch that waits.
pub(super) fn awaited(kernel: &Kernel, device: &'static engine::Device, variant: &Variant) -> Result<Pipeline> {
    kernel.check_capability()?;
    load(kernel, device, variant).unwrap_or_else(|| notice::while_waiting(|| make(kernel, device, variant)))
}

/// From the cache, or else compiled.
pub(super) fn pipeline(kernel: &Kernel, device: &'static engine::Device, variant: &Variant) -> Result<Pipeline> {
    load(kernel, device, variant).unwrap_or_else(|| make(kernel, device, variant))
}

/// `None` if the cache does not have it.
pub(super) fn load(kernel: &Kernel, device: &'static engine::Device, variant: &Variant) -> Option<Result<Pipeline>> {
    let start = Instant::now();
    let built = from_cache(device, key(kernel, device, variant))?;
    Some(label(built, kernel, device, variant).inspect(|_| {
        let time = start.elapsed();
        log::info!("loaded {:?} for blocks of {:?} from the cache in {time:.1?}", kernel.name(), variant.block);
    }))
}

/// Compiles the variant and stores it in the cache, unless another thread is doing so.
fn make(kernel: &Kernel, device: &'static engine::Device, variant: &Variant) -> Result<Pipeline> {
    let key = key(kernel, device, variant);
    let _claim = Claim::new(key);
    if let Some(loaded) = load(kernel, device, variant) {
        return loaded;
    }
    let _span = crate::profile::span("(compiling, within a call or in the background)");
    let start = Instant::now();
    let compiled = compile(kernel, device, variant)?;
    let translation = start.elapsed();
    let pipeline = label(compiled.build(device), kernel, device, variant)?;
    log::info!(
        "compiled {:?} for blocks of {:?} in {translation:.1?}, and the driver in {:.1?}; emulated: {:?}",
        kernel.name(),
        variant.block,
        start.elapsed() - translation,
        compiled.interface.emulations
    );
    compiled.store(key, &pipeline);
    preload::remember(device, key);
    Ok(pipeline)
}

/// Leaves in the cache a variant that no launch has asked for yet, if it is short.
pub(super) fn ahead(kernel: &Kernel, device: &'static engine::Device, variant: &Variant) -> Result<()> {
    let key = key(kernel, device, variant);
    let _claim = Claim::new(key);
    if cached(key).is_some() {
        return Ok(());
    }
    let compiled = compile(kernel, device, variant)?;
    if compiled.interface.instructions <= MOST_GUESSED_INSTRUCTIONS {
        let pipeline = compiled.build(device)?;
        compiled.store(key, &pipeline);
        log::info!("guessed blocks of {:?} for {:?}, and cached it", variant.block, kernel.name());
    }
    Ok(())
}

/// Ties a pipeline, or the driver's refusal, to its kernel.
fn label(
    built: Result<Pipeline>,
    kernel: &Kernel,
    device: &'static engine::Device,
    variant: &Variant,
) -> Result<Pipeline> {
    let pipeline = built.map_err(|error| naming(kernel, error))?;
    let origin = Origin::new(kernel, device, variant, pipeline.interface());
    Ok(pipeline.named(&kernel.declaration().name).made_from(origin))
}

fn compile(kernel: &Kernel, device: &'static engine::Device, variant: &Variant) -> Result<Compiled> {
    let stem = file_stem(kernel, variant);
    let module = kernel.translate()?;
    let threads = variant.threads();
    let parameter_bytes = module.parameter_bytes;
    let shared_bytes = module.shared_bytes;
    let header = || ImageHeader { name: kernel.declaration().name.clone(), threads, parameter_bytes, shared_bytes };
    dump(&stem, "ir", || header().write(&module).into());
    let lowered = cuvee_ir::lower(module, variant, device.capabilities());
    lowered.and_then(|lowered| emit(device, lowered, &stem)).map_err(|error| kernel.refusal(&error))
}

/// `stem` names the files of a dump.
fn emit(device: &'static engine::Device, lowered: Lowered, stem: &str) -> cuvee_ir::Result<Compiled> {
    dump(stem, "lowered.ir", || lowered.to_string().into());
    let code = device.compile(&lowered)?;
    dump(stem, if device.capabilities().dialect.contains(Dialect::LLVM) { "ll" } else { "spv" }, || code.clone());
    Ok(Compiled { interface: lowered.interface, code, driver_cache: Vec::new() })
}

fn naming(kernel: &Kernel, error: Error) -> Error {
    match error.code {
        Code::OutOfMemory | Code::Deinitialized => error,
        code => code.because(format_args!("kernel {}: {error}", crate::profile::readable(&kernel.declaration().name))),
    }
}

/// Mangled names outgrow what file systems allow, so a hash tells the shortened ones apart.
fn file_stem(kernel: &Kernel, variant: &Variant) -> String {
    let safe = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let name: String = kernel.declaration().name.chars().map(safe).take(120).collect();
    let [x, y, z] = variant.block;
    format!("{name}-{x}x{y}x{z}-{:.8}", kernel.cache_key("dump", variant).to_string())
}

fn dump(stem: &str, extension: &str, contents: impl FnOnce() -> Vec<u8>) {
    let Some(folder) = &settings().dump_dir else { return };
    let name = format!("{stem}.{extension}");
    if let Err(error) = fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(&name), contents())) {
        log::error!("CUVEE_DUMP: cannot write {name} in {}: {error}", folder.display());
    }
}
