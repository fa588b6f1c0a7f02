//! AMD's and Intel's real Vulkan drivers, on devices that execute nothing.

use std::process::{self, Command};
use std::{env, slice};

use anyhow::{Context, Result, ensure};
use cuvee_runtime_hal::{Options, Placement};
use cuvee_tests::process::Run;
use cuvee_tests::rigs::{self, STAND_INS};
use libtest_mimic::Trial;

use crate::compile::compilable_programs;
use crate::lab::{LIMIT, tools};
use crate::trial;

/// Makes this executable allocate, since a stand-in must be loaded when a process starts.
const ALLOCATE: &str = "CUVEE_TEST_ALLOCATE";

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for (rig, chip) in STAND_INS {
        for program in compilable_programs()? {
            trials.push(trial(format!("stand_in::{rig}::{}", program.name), move || {
                let mut command = tools()?.cuvee.command();
                command.args(["inspect", "--jobs", "1", "--target", rig]).arg(tools()?.nvcc.build(&program)?);
                succeeds_in(rig, &mut command)
            }));
        }
        if chip.has_memory() {
            trials.push(trial(format!("stand_in::{rig}::allocations"), move || {
                succeeds_in(rig, Command::new(env::current_exe()?).env(ALLOCATE, "1"))
            }));
        }
    }
    let absent = !rigs::on_debian_12();
    Ok(trials.into_iter().map(|trial| trial.with_ignored_flag(absent)).collect())
}

fn succeeds_in(rig: &str, command: &mut Command) -> Result<()> {
    command.envs(rigs::stand_in(rig)?).finish_within(LIMIT)?.succeeded().map(drop)
}

pub fn allocate_if_asked() -> Result<()> {
    if env::var_os(ALLOCATE).is_some() {
        allocate()?;
        process::exit(0);
    }
    Ok(())
}

/// Pointers must be ones that the host could have too, whatever the device's own addresses are.
fn allocate() -> Result<()> {
    let device = cuvee_runtime_vulkan::adapters(Options::default())?.pop().context("no device")??.open()?;
    let mut blocks = Vec::new();
    for placement in [Placement::Device, Placement::Host] {
        for bytes in [4096, 3 << 20, 64 << 20] {
            let block = device.allocate(placement, bytes).with_context(|| format!("{bytes} bytes of {placement:?}"))?;
            let range = block.pointer()..block.pointer() + bytes;
            ensure!(range.start != 0 && range.start % 4096 == 0 && range.end <= 1 << 47, "{range:x?}");
            if placement == Placement::Host {
                // SAFETY: the host can reach this placement at its pointers, and the block is live.
                unsafe { slice::from_raw_parts_mut(range.start as *mut u8, bytes as usize) }.fill(1);
            }
            blocks.push((range, block));
        }
    }
    blocks.sort_by_key(|(range, _)| range.start);
    ensure!(blocks.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start), "blocks overlap");
    Ok(())
}
