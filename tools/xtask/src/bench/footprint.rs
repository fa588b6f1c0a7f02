//! The figures that are no ratio of times: peak memory, and the cost of opening a very large module.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use cuvee_tests::process::Run;
use cuvee_tests::programs::Program;

use super::Bench;
use super::overheads::ONE_KERNEL;

const MODULE_BYTES: usize = 70_000_000;
const ADDITIONS_PER_KERNEL: usize = 1000;

/// One sentence for each figure that is selected.
pub fn measure(bench: &Bench) -> Result<Vec<String>> {
    let selected = |name| bench.options.selection.includes(name);
    let memory = selected("peak_memory").then(|| peak_memory(bench));
    memory.into_iter().chain(selected("large_module").then(|| large_module(bench))).collect()
}

fn peak_memory(bench: &Bench) -> Result<String> {
    let program = bench.build(&Program::read(ONE_KERNEL)?)?;
    let native = first_number(bench, &mut Command::new(&program))? / 1024.0;
    let [cold, warm] = cold_and_warm(bench, bench.cuvee.run(&program))?.map(|kibibytes| kibibytes / 1024.0);
    Ok(format!(
        "peak_memory: {warm:.0} MiB through cuvee ({cold:.0} MiB with an empty cache), and {native:.0} MiB native."
    ))
}

/// NVIDIA's driver is left out: it would compile the whole module.
fn large_module(bench: &Bench) -> Result<String> {
    let program = bench.nvcc.build(&Program::read("bench/startup/large_module.cu")?)?;
    let additions = "\tadd.s32 \t%r1, %r1, 1;\n".repeat(ADDITIONS_PER_KERNEL);
    let kernels = MODULE_BYTES / additions.len();
    let mut ptx = String::from(".version 8.0\n.target sm_80\n.address_size 64\n");
    for index in (0..kernels).rev() {
        ptx += &format!(
            ".visible .entry k{index}(.param .u64 out)\n{{\n\t.reg .b32 %r1;\n\t.reg .b64 %rd1;\n\
             \tld.param.u64 %rd1, [out];\n\tld.u32 %r1, [%rd1];\n{additions}\tst.u32 [%rd1], %r1;\n\tret;\n}}\n"
        );
    }
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, ptx)?;
    let mut command = bench.cuvee.run(program);
    command.arg(file.path()).arg(ADDITIONS_PER_KERNEL.to_string());
    let [cold, warm] = cold_and_warm(bench, command)?;
    Ok(format!(
        "large_module: loading {} MB of PTX with {kernels} kernels and running one takes {warm:.0} ms through cuvee \
         ({cold:.0} ms with an empty cache).",
        MODULE_BYTES / 1_000_000
    ))
}

fn cold_and_warm(bench: &Bench, mut command: Command) -> Result<[f64; 2]> {
    let cache = tempfile::tempdir()?;
    command.env("CUVEE_CACHE_DIR", cache.path());
    Ok([first_number(bench, &mut command)?, first_number(bench, &mut command)?])
}

fn first_number(bench: &Bench, command: &mut Command) -> Result<f64> {
    let printed = command.finish_within(bench.options.subject.limit())?.succeeded()?.stdout;
    printed.split_whitespace().next().and_then(|word| word.parse().ok()).context(format!("no number in {printed:?}"))
}
