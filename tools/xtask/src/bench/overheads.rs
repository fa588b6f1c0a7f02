//! The rows that time whole commands: start-up, the first run, and the compiler.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cuvee_tests::process::Run;
use cuvee_tests::programs::Program;
use rayon::prelude::*;

use super::Bench;
use super::table::Comparison;

pub const ONE_KERNEL: &str = "bench/startup/one_kernel.cu";
const WARM_START: &str = "start_to_exit";
const COLD_START: &str = "start_with_empty_cache";

pub struct Inputs {
    one_kernel: Option<PathBuf>,
    /// The name of each compiler row, and its PTX.
    modules: Vec<(String, PathBuf)>,
}

impl Inputs {
    pub fn build(bench: &Bench, programs: &[Program]) -> Result<Self> {
        let wanted = |name: &str| bench.options.selection.includes(name);
        let modules = programs
            .par_iter()
            .map(|program| (format!("compile_{}", program.name), program))
            .filter(|(row, _)| wanted(row))
            .map(|(row, program)| {
                let ptx = Program { name: format!("{}.ptx", program.name), ..program.clone() }.with_flags(&["-ptx"]);
                Ok((row, bench.nvcc.build(&ptx)?))
            })
            .collect::<Result<_>>()?;
        let one_kernel =
            (wanted(WARM_START) || wanted(COLD_START)).then(|| bench.build(&Program::read(ONE_KERNEL)?)).transpose()?;
        Ok(Self { one_kernel, modules })
    }

    pub fn measure(&self, bench: &Bench) -> Result<Vec<Comparison>> {
        let mut comparisons = Vec::new();
        if let Some(program) = &self.one_kernel {
            comparisons.extend(start_up(bench, program)?);
        }
        for (name, ptx) in &self.modules {
            comparisons.push(compiler(bench, name, ptx)?);
        }
        Ok(comparisons)
    }
}

fn start_up(bench: &Bench, program: &Path) -> Result<[Comparison; 2]> {
    let native = median_ms(bench, 5, |_| Command::new(program)).context("the run on NVIDIA's driver failed")?;
    let warm = median_ms(bench, 5, |_| bench.through_cuvee(program));
    let cold = median_ms(bench, 3, |empty| {
        let mut command = bench.cuvee.run(program);
        // The Vulkan drivers keep caches of their own.
        for variable in ["CUVEE_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR"] {
            command.env(variable, empty);
        }
        command
    });
    let row = |name: &str, cuvee| Comparison { group: "start-up".into(), name: name.into(), native, cuvee };
    Ok([row(WARM_START, warm), row(COLD_START, cold)])
}

/// `ptxas` against `cuvee compile`, each on one core. The first ends at machine code, the second at SPIR-V.
fn compiler(bench: &Bench, name: &str, ptx: &Path) -> Result<Comparison> {
    let native = median_ms(bench, 1, |output| {
        let mut command = bench.nvcc.tool("ptxas");
        command.arg(format!("-arch=sm_{}", bench.options.sm)).arg(ptx).arg("-o").arg(output.join("cubin"));
        command
    })?;
    let cuvee = median_ms(bench, 1, |output| {
        let mut command = bench.cuvee.command();
        command.args(["compile", "--jobs", "1", "--target", "nvidia-hopper", "-o"]).arg(output).arg(ptx);
        command
    });
    Ok(Comparison { group: "compiler".into(), name: name.into(), native, cuvee })
}

/// Times the command that `prepare` makes, given an empty folder, from start to exit.
fn median_ms(bench: &Bench, runs: usize, prepare: impl Fn(&Path) -> Command) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..runs {
        let folder = tempfile::tempdir()?;
        times.push(prepare(folder.path()).finish_within(bench.options.subject.limit())?.succeeded()?.elapsed);
    }
    times.sort();
    Ok(times[runs / 2].as_secs_f64() * 1e3)
}
