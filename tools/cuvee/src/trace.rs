//! `cuvee trace`: runs a program with the recorder in place of its driver.

use std::fs::{self, File};
use std::io::Read;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use cuvee_libraries::OWN_DRIVER;
use cuvee_loader::Library;
use cuvee_trace::{DRIVER_VARIABLE, FILE_VARIABLE, MAGIC, SELECTION_VARIABLE, Selection};

use crate::os::{self, launch, unpacking};
use crate::run;

const LEAST_SIZE: ByteSize = ByteSize::kib(4);

#[derive(clap::Args)]
#[group(id = "recording")]
pub struct Options {
    /// Where the trace goes. Further processes that use CUDA put their id before its extension
    #[arg(short, long, value_name = "FILE", default_value = "cuvee.trace")]
    output: PathBuf,
    /// Record on NVIDIA's driver, as the system has it, instead of cuvee's
    #[arg(long)]
    native: bool,
    /// Record on the libcuda at this path
    #[arg(long, value_name = "PATH", conflicts_with = "native")]
    driver: Option<PathBuf>,
    /// Only kernels whose mangled names contain this; may be repeated
    #[arg(long, value_name = "TEXT")]
    kernel: Vec<String>,
    /// Start at this launch, counting from 1
    #[arg(long, value_name = "N", default_value_t = 1)]
    from: u64,
    /// Record at most this many launches
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// End the trace at this size. The program goes on
    #[arg(long, value_name = "SIZE", default_value = "4GiB")]
    max_size: ByteSize,
    /// Record every buffer at each launch, for kernels whose pointers are tagged or encoded
    #[arg(long)]
    all_memory: bool,
    /// Give up on recording a launch when the device has not finished after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    wait: u32,
    #[command(flatten)]
    program: run::Options,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    ensure!(options.max_size >= LEAST_SIZE, "--max-size must be at least {LEAST_SIZE}");
    let selection = Selection {
        kernels: options.kernel.clone(),
        from: options.from,
        count: options.count.unwrap_or(u64::MAX),
        max_bytes: options.max_size.as_u64(),
        all_memory: options.all_memory,
        wait_seconds: options.wait,
    };
    run::run_with(&options.program, |command, libraries| {
        let foreign = match &options.driver {
            Some(path) => {
                Some(path.canonicalize().with_context(|| format!("there is no driver at {}", path.display()))?)
            }
            None => options.native.then(system_driver).transpose()?,
        };
        // Beside another driver, cuvee's NVML and maths libraries would not work.
        command.envs(foreign.is_some().then_some(("CUVEE_FOREIGN_DRIVER", "1")));
        if foreign.is_none() {
            // A trace holds no twins, so its replay could give a ray at an edge to the other triangle.
            let disabled = std::env::var("CUVEE_DISABLE").unwrap_or_default();
            command.env("CUVEE_DISABLE", disabled + ",ray_queries");
        }
        let recorder = cuvee_runtime::private_folder(&libraries.join("recorder"), unpacking::mode())?;
        unpacking::link_recorder(&recorder)?;
        launch::search_in(command, [&*recorder].into_iter().chain(foreign.is_none().then_some(libraries)))?;
        empty_trace(&options.output).with_context(|| format!("cannot write {}", options.output.display()))?;
        command.env(DRIVER_VARIABLE, foreign.unwrap_or_else(|| libraries.join(OWN_DRIVER)));
        command.env(FILE_VARIABLE, path::absolute(&options.output)?);
        command.env(SELECTION_VARIABLE, serde_json::to_string(&selection)?);
        Ok(())
    })
}

/// The file that a program would get without cuvee. Only the dynamic loader knows, so this loads it.
fn system_driver() -> Result<PathBuf> {
    const MISSING: &str = "--native needs NVIDIA's driver";
    // SAFETY: loading a driver has no preconditions, and nothing in it is called.
    let function = unsafe {
        let library = Library::open(OWN_DRIVER).map_err(anyhow::Error::msg).context(MISSING)?;
        library.function::<*const ()>("cuInit").context(MISSING)?
    };
    Ok(cuvee_loader::os::file_at(function as u64).context(MISSING)?.canonicalize()?)
}

/// Replaces only an earlier trace: without its value, `--output` takes the program's name.
fn empty_trace(path: &Path) -> Result<()> {
    if path.exists() {
        let mut start = Vec::new();
        ensure!(path.is_file(), "it is not a plain file");
        File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
        ensure!(MAGIC.starts_with(&start), "it exists and is not a trace; give --output another name");
        fs::remove_file(path)?;
    }
    // It will hold the program's data.
    Ok(os::create_private(path).map(drop)?)
}
