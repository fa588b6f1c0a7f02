//! What the back end makes of the traits that the test driver shares with Intel's.

use std::process::Command;

use anyhow::{Result, ensure};
use cuvee_tests::process::{Finished, Run};
use cuvee_tests::rigs::level_zero;
use libtest_mimic::Trial;

use super::COMPLAINT;
use crate::lab::{Lab, build};
use crate::trial;

/// A GPU's subgroups run side by side, but those of the processor behind the test driver do not.
const INTEGRATED: [(&str, &str); 2] = [("STRICT_DRIVER_IS", "integrated"), ("CUVEE_DISABLE", "subgroup_progress")];

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("l0::a_second_start_compiles_nothing", a_second_start_compiles_nothing),
        trial("l0::registers_for_copies_while_the_driver_caches", registers_for_copies_while_the_driver_caches),
        trial("l0::reports_its_true_size", reports_its_true_size),
        trial("l0::pytorch_gets_the_shared_memory_that_it_needs", pytorch_gets_the_shared_memory_that_it_needs),
        trial("l0::a_kernel_that_spills_gets_large_registers", a_kernel_that_spills_gets_large_registers),
        trial("l0::a_replay_is_one_submission", a_replay_is_one_submission),
    ];
    for program in ["accept/core_memcpy.cu", "programs/graph_replays.cu"] {
        trials.push(trial(format!("l0::integrated::{program}"), move || run(&lab()?, program, &INTEGRATED).map(drop)));
    }
    trials
}

fn lab() -> Result<Lab> {
    Lab::with(level_zero::strict_driver()?)
}

fn run(lab: &Lab, program: &str, settings: &[(&str, &str)]) -> Result<Finished> {
    let run = lab.run(lab.command(&build(program)?)?.envs(settings.iter().copied()))?;
    ensure!(run.stdout.ends_with("PASSED\n") && !run.stderr.contains(COMPLAINT), run.describe());
    Ok(run)
}

/// The driver's UUID is another each time.
fn a_second_start_compiles_nothing() -> Result<()> {
    let lab = lab()?;
    run(&lab, "programs/demo.cu", &[])?;
    let warm = run(&lab, "programs/demo.cu", &[("CUVEE_DUMP", ""), ("CUVEE_LOG", "debug")])?;
    let repeats_work = ["compiled ", "self-test"].iter().any(|work| warm.stderr.contains(work));
    ensure!(warm.stderr.contains("from its native binary") && !repeats_work, warm.describe());
    Ok(())
}

/// As in a program that embeds cuvee, which has no launcher to turn the cache off.
fn registers_for_copies_while_the_driver_caches() -> Result<()> {
    run(&lab()?, "programs/driver_registration.cu", &[("ExperimentalEnableHostAllocationCache", "2")]).map(drop)
}

/// The device has one core in a slice of four, and another program holds some of its memory.
fn reports_its_true_size() -> Result<()> {
    let run = run(&lab()?, "programs/device_limits.cu", &INTEGRATED)?;
    ensure!(run.stdout.starts_with("multiprocessors=1 shared_kib=64 concurrent=0 taken_gib=1\n"), run.describe());
    Ok(())
}

/// An empty library with the name of PyTorch's stands for it.
fn pytorch_gets_the_shared_memory_that_it_needs() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let library = folder.path().join("empty.so");
    Command::new("cc")
        .args(["-shared", "-Wl,-soname,libc10_cuda.so", "-xc", "/dev/null", "-o"])
        .arg(&library)
        .foreground()?;
    let run = run(&lab()?, "programs/device_limits.cu", &[INTEGRATED[0], ("LD_PRELOAD", &library.to_string_lossy())])?;
    ensure!(run.stdout.contains(" shared_kib=99 "), run.describe());
    Ok(())
}

fn a_kernel_that_spills_gets_large_registers() -> Result<()> {
    let is_rebuilt = |is| {
        let run = run(&lab()?, "programs/demo.cu", &[("STRICT_DRIVER_IS", is), ("CUVEE_LOG", "debug")])?;
        anyhow::Ok(run.stderr.contains("large registers replace"))
    };
    ensure!(is_rebuilt("spilling")? && !is_rebuilt("")?);
    Ok(())
}

/// The program replays 50 launches 20 times.
fn a_replay_is_one_submission() -> Result<()> {
    let run = run(&lab()?, "programs/graph_replays.cu", &[("STRICT_DRIVER_TELLS", "1")])?;
    let submissions = run.stderr.matches("a submission").count();
    ensure!((20..200).contains(&submissions), "{submissions} submissions");
    Ok(())
}
