//! `cuvee compile` on what nvcc produces. Tests that need no nvcc are in the command's own package.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use cuvee_tests::files_in;
use cuvee_tests::process::{Finished, Run};
use cuvee_tests::programs::Program;
use libtest_mimic::Trial;

use crate::lab::{LIMIT, build, tools, validate};
use crate::trial;

const FORMATS: [(&str, &[&str]); 6] = [
    ("ptx", &["-ptx"]),
    ("fatbin", &["-fatbin"]),
    ("cubin_with_line_info", &["-cubin", "-arch=sm_80", "-lineinfo"]),
    ("object", &["-c"]),
    ("executable", &[]),
    ("shared_library", &["-shared", "-Xcompiler=-fPIC"]),
];

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    // A program that expects a message holds something that cuvee refuses.
    for program in Program::required()?.into_iter().filter(|program| program.messages.is_empty()) {
        trials.push(trial(format!("targets::{}", program.name), move || valid_for_every_target(&program)));
    }
    for (name, flags) in FORMATS {
        trials.push(trial(format!("compile::{name}"), || finds_the_kernel(flags)));
    }
    trials.push(trial("compile::no_ptx", || refuses("refuse_no_ptx", "0 compiled, 1 refused\n", "PTX")));
    trials.push(trial("compile::unsupported", || refuses("refuse_instruction", "1 compiled, 1 refused\n", "cluster")));
    Ok(trials)
}

/// With no Vulkan driver in reach.
fn compile(file: &Path, target: &str, output: &Path) -> Result<Finished> {
    let mut command = tools()?.cuvee.command();
    command.arg("compile").arg(file).args(["--jobs", "1", "--target", target, "-o"]).arg(output);
    command.env("VK_DRIVER_FILES", "/nonexistent").finish_within(LIMIT)
}

/// The command lists its targets when it is given an unknown one.
fn targets() -> Result<Vec<String>> {
    let complaint = compile("file".as_ref(), "unknown", "folder".as_ref())?.stderr;
    let list = complaint.split_once("[possible values: ").and_then(|(_, rest)| rest.split_once(']'));
    Ok(list.context("no targets are listed")?.0.split(", ").map(String::from).collect())
}

fn valid_for_every_target(program: &Program) -> Result<()> {
    let executable = tools()?.nvcc.build(program)?;
    for target in targets()? {
        let output = tempfile::tempdir()?;
        let run = compile(&executable, &target, output.path())?.succeeded().context(target.clone())?;
        let files = files_in(output.path(), "spv")?.len();
        ensure!(run.stdout == format!("{files} compiled, 0 refused\n"), "{files} files, but {}", run.stdout);
        validate(output.path()).context(target)?;
    }
    Ok(())
}

fn finds_the_kernel(flags: &[&str]) -> Result<()> {
    let file = tools()?.nvcc.build(&Program::read("programs/demo.cu")?.with_flags(flags))?;
    let output = tempfile::tempdir()?;
    compile(&file, "amd-rdna3", output.path())?.succeeded()?;
    let files = files_in(output.path(), "spv")?;
    ensure!(files == [output.path().join("_Z10mandelbrotPi.spv")], "{files:?}");
    validate(output.path())
}

fn refuses(program: &str, summary: &str, cause: &str) -> Result<()> {
    let output = tempfile::tempdir()?;
    let run = compile(&build(&format!("programs/{program}.cu"))?, "lavapipe", output.path())?;
    ensure!(run.code() == Some(1) && run.stdout == summary && run.stderr.contains(cause), run.describe());
    Ok(())
}
