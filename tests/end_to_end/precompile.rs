//! `cuvee precompile`, and the notice about first compiles.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cuvee_tests::package::{copy, write};
use cuvee_tests::process::Run;
use cuvee_tests::programs::Program;
use cuvee_tests::rigs;
use libtest_mimic::Trial;

use crate::lab::{LIMIT, Lab, build, tools};
use crate::trial;

const DEMO: &str = "programs/demo.cu";

pub fn trials() -> Vec<Trial> {
    vec![
        trial("precompile::usual_shapes", usual_shapes_are_guessed),
        trial("precompile::first_run", a_first_run_guesses_by_itself),
        trial("precompile::given_blocks", blocks_can_be_given),
        trial("precompile::earlier_runs", shapes_outlast_a_new_build),
        trial("precompile::bad_input", bad_input_is_explained),
        trial("precompile::terminal", only_a_terminal_is_told_of_progress),
    ]
}

/// A dump would bypass the cache.
fn lab() -> Result<Lab> {
    let mut lab = Lab::new(8)?;
    lab.environment.retain(|(name, _)| *name != "CUVEE_DUMP");
    lab.environment.push(("CUVEE_SPECIALISE", "off".into()));
    Ok(lab)
}

fn command(lab: &Lab, path: &Path) -> Result<Command> {
    let mut command = tools()?.cuvee.command();
    command.arg("precompile").arg(path).envs(lab.environment.clone());
    Ok(command)
}

fn precompile(lab: &Lab, path: &Path, options: &[&str]) -> Result<serde_json::Value> {
    let run = lab.run(command(lab, path)?.arg("--json").args(options))?;
    serde_json::from_str(&run.stdout).context(run.describe())
}

/// How many kernels a run has to compile, and how many it loads from the cache.
fn compiled_and_loaded(lab: &Lab, program: &Path) -> Result<(usize, usize)> {
    let log = lab.run(lab.command(program)?.env("CUVEE_LOG", "info"))?.stderr;
    Ok((log.matches("] compiled ").count(), log.matches(" from the cache").count()))
}

fn usual_shapes_are_guessed() -> Result<()> {
    let lab = lab()?;
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("a café/it's");
    copy(&build("programs/usual_shapes.cu")?, &program)?;
    write(&folder.path().join("notes.txt"), "not PTX")?;
    write(&folder.path().join("foreign"), b"\x7fELF for another machine")?;
    let first = precompile(&lab, folder.path(), &[])?;
    ensure!(compiled_and_loaded(&lab, &program)? == (0, 6), "{first}");
    let second = precompile(&lab, folder.path(), &[])?;
    ensure!(second["compiled"] == 0 && second["cached"] == 6 && second["remembered"] == 6, "{second}");
    Ok(())
}

/// A software device does not guess, so this takes a stand-in.
fn a_first_run_guesses_by_itself() -> Result<()> {
    let mut lab = Lab::with(rigs::stand_in("amd-rdna3")?)?;
    lab.environment.retain(|(name, _)| *name != "CUVEE_DUMP");
    let program = build("end_to_end/late_launch.cu")?;
    let folder = tempfile::tempdir()?;
    let log = folder.path().join("log");
    lab.run(lab.command(&program)?.arg(&log).env("CUVEE_LOG", "info"))?;
    let log = std::fs::read_to_string(log)?;
    let has = |text| log.contains(text);
    ensure!(has("guessed blocks of [256, 1, 1]") && has("[256, 1, 1] from the cache") && !has("] compiled "), "{log}");
    let again = lab.run(lab.command(&program)?.env("CUVEE_LOG", "info"))?.stderr;
    ensure!(!again.contains("guessed"), "{again}");
    Ok(())
}

/// The program's units are linked at run time, and the command must link them alike.
fn blocks_can_be_given() -> Result<()> {
    let lab = lab()?;
    let program = build("programs/lang_linking.cu")?;
    let report = precompile(&lab, &program, &["--block=40", "--block=1"])?;
    ensure!(compiled_and_loaded(&lab, &program)? == (0, 2), "{report}");
    Ok(())
}

/// Nobody would guess the demo's blocks of 72.
fn shapes_outlast_a_new_build() -> Result<()> {
    let lab = lab()?;
    ensure!(compiled_and_loaded(&lab, &build(DEMO)?)? == (1, 0));
    let rebuilt = tools()?.nvcc.build(&Program::read(DEMO)?.with_flags(&["-arch=sm_75"]))?;
    let report = precompile(&lab, &rebuilt, &[])?;
    ensure!(report["compiled"] == 1 && compiled_and_loaded(&lab, &rebuilt)? == (0, 1), "{report}");
    Ok(())
}

fn bad_input_is_explained() -> Result<()> {
    let lab = lab()?;
    for (path, size, status, message) in [
        ("absent".into(), "1GB", 2, "absent"),
        ("/dev/zero".into(), "1GB", 2, "a device"),
        (build("programs/refuse_no_ptx.cu")?, "1GB", 1, "no PTX"),
        (build("programs/refuse_instruction.cu")?, "1GB", 1, "wgmma"),
        (build(DEMO)?, "0", 2, "no cache"),
    ] {
        let run = command(&lab, &path)?.env("CUVEE_CACHE_SIZE", size).finish_within(LIMIT)?;
        ensure!(run.code() == Some(status) && run.describe().contains(message), run.describe());
    }
    Ok(())
}

fn only_a_terminal_is_told_of_progress() -> Result<()> {
    const NOTICE: &str = "compiling kernels for this GPU";
    let mut lab = lab()?;
    let program = build("programs/usual_shapes.cu")?;
    lab.environment.extend([("CUVEE_NOTICE_SECONDS", "0".into()), ("TERM", "xterm".into())]);
    let on_a_terminal = |command: &Command| -> Result<String> {
        let mut python = Command::new("python3");
        python.args(["-c", "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)"]).envs(lab.environment.clone());
        Ok(lab.run(python.arg(command.get_program()).args(command.get_args()))?.stdout)
    };
    for notices in [1, 0] {
        let shown = on_a_terminal(&lab.command(&program)?)?;
        ensure!(shown.matches(NOTICE).count() == notices, shown);
    }
    let shown = on_a_terminal(&command(&lab, &program)?)?;
    ensure!(shown.contains("Reading") && shown.contains("/6"), shown);
    for mut piped in [lab.command(&build(DEMO)?)?, command(&lab, &program)?] {
        let errors = lab.run(&mut piped)?.stderr;
        ensure!(!errors.contains(NOTICE) && !errors.contains("Reading"), errors);
    }
    Ok(())
}
