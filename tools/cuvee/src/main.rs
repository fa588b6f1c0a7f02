//! The `cuvee` command.

mod compile;
mod kernels;
mod run;
mod targets;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

/// The status of cuvee's own failures, as opposed to refused kernels (1). `clap` uses it too.
const TROUBLE: u8 = 2;

/// Runs unmodified CUDA programs on any GPU.
#[derive(Parser)]
#[command(name = "cuvee", version)]
enum Command {
    /// Run a CUDA program, and the processes that it starts, on cuvee's driver
    Run(run::Options),
    /// Translate every kernel in a file to SPIR-V; needs no GPU
    Compile(compile::Options),
    /// Print a script that completes cuvee's arguments in a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(options) => run::run(&options),
        Command::Compile(options) => compile::run(&options),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        // A reader that has seen enough, such as `head`, needs no message.
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            eprintln!("cuvee: {error:#}");
        }
        ExitCode::from(TROUBLE)
    })
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "cuvee", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

fn status(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
