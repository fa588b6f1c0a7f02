//! Pipelines for every test kernel on AMD's and Intel's real Vulkan drivers, on devices that execute nothing.

use anyhow::Result;
use cuvee_tests::process::Run;
use cuvee_tests::programs::Program;
use cuvee_tests::rigs::{self, STAND_INS};
use libtest_mimic::Trial;

use crate::compile::compilable_programs;
use crate::lab::{LIMIT, tools};
use crate::trial;

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for (rig, _) in STAND_INS {
        for program in compilable_programs()? {
            let name = format!("stand_in::{rig}::{}", program.name);
            trials.push(trial(name, move || builds(rig, &program)).with_ignored_flag(!rigs::on_debian_12()));
        }
    }
    Ok(trials)
}

fn builds(rig: &str, program: &Program) -> Result<()> {
    let mut command = tools()?.cuvee.command();
    command.args(["inspect", "--jobs", "1", "--target", rig]).arg(tools()?.nvcc.build(program)?);
    command.envs(rigs::stand_in(rig)?).finish_within(LIMIT)?.succeeded().map(drop)
}
