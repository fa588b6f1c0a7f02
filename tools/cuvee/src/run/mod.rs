//! `cuvee run`, and all that depends on the operating system.

mod libraries;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::{env, io};

use anyhow::Result;

const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

#[derive(clap::Args)]
pub struct Options {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_names = ["PROGRAM", "ARGS"])]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// Becomes the program, so that its status, signals and terminal need no forwarding. Returns only if it cannot start.
pub fn run(options: &Options) -> Result<ExitCode> {
    let mut search_path = libraries::unpacked()?.into_os_string();
    // An empty entry would mean the current folder.
    if let Some(inherited) = env::var_os(SEARCH_PATH).filter(|inherited| !inherited.is_empty()) {
        search_path.push(":");
        search_path.push(inherited);
    }
    let program = &options.command[0];
    let error = Command::new(program).args(&options.command[1..]).env(SEARCH_PATH, search_path).exec();
    eprintln!("cuvee: cannot run {}: {error}", program.display());
    // The statuses that shells give.
    Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }))
}
