//! `cargo xtask client`: real software, installed unmodified from its packages.
//!
//! A client is a folder of `tests/clients/` with pinned wheels in `requirements.txt`, and a `check.py` that fails if a
//! result is wrong.

use std::ffi::OsString;
use std::fs;

use anyhow::{Context, Result};
use cuvee_tests::process::Run;
use cuvee_tests::{rigs, root};

use crate::subject::Subject;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    subject: Subject,
    /// Use this machine's own Vulkan drivers, not lavapipe
    #[arg(long)]
    gpu: bool,
    /// A folder of tests/clients/
    name: String,
    /// Passed on to the client's check.py
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(Options { subject, gpu, name, arguments }: &Options) -> Result<()> {
    let folder = root().join("tests/clients").join(name);
    let wheels = fs::read_to_string(folder.join("requirements.txt"))
        .with_context(|| format!("no client `{name}` in tests/clients/"))?;
    let python = rigs::python(&format!("client-{name}"), &wheels.split_whitespace().collect::<Vec<_>>())?;
    let mut command = subject.cuvee()?.run(python);
    if !gpu {
        command.envs(rigs::environment("lavapipe")?);
    }
    command.arg(folder.join("check.py")).args(arguments).foreground()
}
