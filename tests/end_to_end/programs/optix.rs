//! OptiX. Each program of `tests/optix/` takes the PTX of its modules as arguments.

use anyhow::{Result, ensure};
use cuvee_tests::rigs::{self, level_zero};
use libtest_mimic::Trial;

use super::libraries::passes_with;
use crate::lab::{Lab, build};
use crate::trial;

/// A name, which starts with the rig if that is not lavapipe; settings; a program; and its modules.
const RUNS: &[(&str, &str, &str, &[&str])] = &[
    ("hits", "", "hits", &["hit_programs"]),
    ("calls", "CUVEE_ADDRESS_BIAS=1", "calls", &["call_programs", "hit_programs"]),
    ("hits_by_ray_queries", "CUVEE_RAY_QUERIES=always", "hits", &["hit_programs"]),
    ("twins", "CUVEE_RAY_QUERIES=always CUVEE_ADDRESS_BIAS=1", "twins", &["twin_programs"]),
    ("l0_hits", "", "hits", &["hit_programs"]),
];
/// Stand-ins, and how many of the two pipelines of `twins.cu` can make no ray queries on each.
const COMPILERS: [(&str, usize); 2] = [("amd-rdna3", 0), ("intel-dg2", 1)];

pub fn trials() -> Vec<Trial> {
    let run = |&(name, settings, program, modules): &'static (&str, _, _, _)| {
        trial(format!("optix::{name}"), move || {
            let lab = if name.starts_with("l0") { Lab::with(level_zero::strict_driver()?) } else { Lab::new(8) };
            passes(&lab?, settings, program, modules)
        })
    };
    let compile = |(rig, without): (&'static str, _)| {
        trial(format!("stand_in::{rig}::ray_queries"), move || compiles_ray_queries(rig, without))
            .with_ignored_flag(rigs::skips_debian_rigs())
    };
    let wide = trial("optix::wide_lavapipe_builds_no_twins", wide_lavapipe_builds_no_twins);
    RUNS.iter().map(run).chain(COMPILERS.map(compile)).chain([wide]).collect()
}

fn compiles_ray_queries(rig: &str, without: usize) -> Result<()> {
    let log = log_of_calls(&Lab::with(rigs::stand_in(rig)?)?)?;
    ensure!(rigs::complaint(&log).is_none(), log);
    ensure!(log.matches("gets a twin").count() == 3, log);
    ensure!(log.matches("\"ray queries\"").count() == without, log);
    Ok(())
}

/// Its builder would crash.
fn wide_lavapipe_builds_no_twins() -> Result<()> {
    let log = log_of_calls(&Lab::new(16)?)?;
    ensure!(!log.contains("gets a twin"), log);
    Ok(())
}

/// That of `twins.cu`, when it looks at no result.
fn log_of_calls(lab: &Lab) -> Result<String> {
    let mut command = lab.command(&build("optix/twins.cu")?)?;
    command.arg(build("optix/twin_programs.cu")?).arg("only calls");
    Ok(lab.run(command.env("CUVEE_RAY_QUERIES", "always").env("CUVEE_LOG", "debug"))?.stderr)
}

fn passes(lab: &Lab, settings: &str, program: &str, modules: &[&str]) -> Result<()> {
    let ptx = |module| Ok(build(&format!("optix/{module}.cu"))?.to_string_lossy().into_owned());
    let paths: Vec<String> = modules.iter().map(ptx).collect::<Result<_>>()?;
    passes_with(lab, settings, &format!("optix/{program}.cu"), &Vec::from_iter(paths.iter().map(String::as_str)))
}
