//! `cuvee compile` and `cuvee check` on what nvcc produces. Tests that need no nvcc are in the command's own package.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cuvee_tests::files_in;
use cuvee_tests::process::{Finished, Run};
use cuvee_tests::programs::Program;
use libtest_mimic::Trial;

use crate::lab::{LIMIT, Lab, build, is_exhaustive, tools, validate};
use crate::trial;

const FORMATS: [(&str, &[&str]); 7] = [
    ("ptx", &["-ptx"]),
    ("fatbin", &["-fatbin"]),
    ("cubin_with_line_info", &["-cubin", "-arch=sm_80", "-lineinfo"]),
    ("object", &["-c"]),
    ("executable", &[]),
    ("default_flags", &["-arch=sm_75"]),
    ("shared_library", &["-shared", "-Xcompiler=-fPIC"]),
];

/// These differ from other targets only in features that the rest cover, so they get only the core programs.
const MINOR_TARGETS: [&str; 4] = ["amd-rdna2", "intel-tiger-lake", "intel-meteor-lake", "l0-meteor-lake"];

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for program in compilable_programs()? {
        trials.push(trial(format!("targets::{}", program.name), move || valid_for_every_target(&program)));
    }
    for (name, flags) in FORMATS {
        trials.push(trial(format!("compile::{name}"), || finds_the_kernel(flags)));
    }
    trials.push(trial("compile::no_ptx", || refuses("refuse_no_ptx", "0 compiled, 1 refused\n", "PTX")));
    trials.push(trial("compile::unsupported", || refuses("refuse_instruction", "1 compiled, 1 refused\n", "wgmma")));
    trials.push(trial("compile::whole_factors", only_regular_factors_are_loaded_whole));
    trials.push(trial("check::a_working_program", check_passes_a_working_program));
    trials.push(trial("check::printing_is_not_waiting", printing_is_not_waiting));
    trials.push(trial("check::each_obstacle", check_names_each_obstacle));
    Ok(trials)
}

/// A program that expects a message holds something that cuvee refuses.
pub fn compilable_programs() -> Result<Vec<Program>> {
    Ok(Program::for_driver()?.into_iter().filter(|program| program.messages.is_empty()).collect())
}

/// With no Vulkan driver in reach.
pub fn compile(file: &Path, target: &str, output: &Path) -> Result<Finished> {
    compile_with(file, &["--target", target], output)
}

pub fn compile_with(file: &Path, options: &[&str], output: &Path) -> Result<Finished> {
    let mut command = tools()?.cuvee.command();
    command.arg("compile").arg(file).args(options).args(["--jobs", "1", "-o"]).arg(output);
    command.env("VK_DRIVER_FILES", "/nonexistent").finish_within(LIMIT)
}

/// Those that take SPIR-V. The command lists its targets when it is given an unknown one.
fn targets() -> Result<Vec<String>> {
    let complaint = compile("file".as_ref(), "unknown", "folder".as_ref())?.stderr;
    let list = complaint.split_once("[possible values: ").and_then(|(_, rest)| rest.split_once(']'));
    let names = list.context("no targets are listed")?.0.split(", ");
    Ok(names.filter(|name| !name.starts_with("hip-")).map(String::from).collect())
}

fn valid_for_every_target(program: &Program) -> Result<()> {
    let executable = tools()?.nvcc.build(program)?;
    let takes_all = is_exhaustive() || program.name.starts_with("core_");
    for target in targets()?.into_iter().filter(|target| takes_all || !MINOR_TARGETS.contains(&target.as_str())) {
        let output = tempfile::tempdir()?;
        let run = compile(&executable, &target, output.path())?.succeeded().context(target.clone())?;
        let files = files_in(output.path(), "spv")?.len();
        ensure!(run.stdout == format!("{files} compiled, 0 refused\n"), "{files} files, but {}", run.stdout);
        validate(output.path()).context(target)?;
    }
    Ok(())
}

/// No rig has such units, so the program's results are checked only on a GPU.
fn only_regular_factors_are_loaded_whole() -> Result<()> {
    let output = tempfile::tempdir()?;
    let mut command = tools()?.cuvee.command();
    command.args(["compile", "--target", "nvidia-hopper", "--block", "96", "--emit", "ir", "-o"]).arg(output.path());
    command.arg(build("programs/matrix_tiles.cu")?).finish_within(LIMIT)?.succeeded()?;
    let count = |file| Ok(std::fs::read_to_string(file)?.matches("Matrix(Load").count());
    // By their names, the kernels are in the order of the program's layouts.
    let counts = files_in(output.path(), "ir")?.into_iter().map(count).collect::<Result<Vec<_>>>()?;
    ensure!(counts == [2, 2, 0, 0, 1, 2], "{counts:?}");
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

fn check_passes_a_working_program() -> Result<()> {
    let lab = Lab::new(8)?;
    let run =
        lab.run(tools()?.cuvee.command().arg("check").arg(build("programs/demo.cu")?).envs(lab.environment.clone()))?;
    ensure!(run.stdout.starts_with("1 compiled, 0 refused for llvmpipe"), run.describe());
    Ok(())
}

fn printing_is_not_waiting() -> Result<()> {
    let mut command = tools()?.cuvee.command();
    command.args(["check", "--target", "nvidia-hopper"]).arg(build("programs/lang_worklist.cu")?);
    let report = command.finish_within(LIMIT)?.succeeded()?.stdout;
    ensure!(report.contains("1 compiled") && !report.contains("emulates"), "{report}");
    Ok(())
}

fn check_names_each_obstacle() -> Result<()> {
    let report = |file: &Path| -> Result<(Option<i32>, serde_json::Value)> {
        let run = tools()?
            .cuvee
            .command()
            .args(["check", "--json", "--target", "intel-dg2"])
            .arg(file)
            .finish_within(LIMIT)?;
        Ok((run.code(), serde_json::from_str(&run.stdout).context(run.describe())?))
    };
    let (status, refused) = report(&build("programs/refuse_instruction.cu")?)?;
    ensure!(status == Some(1) && refused["refused"][0]["kernel"] == "_Z9warpgroupPj", "{refused}");

    let (status, emulated) = report(&build("accept/exact_rounding.cu")?)?;
    ensure!(status == Some(0) && emulated["emulated"]["fp64"].is_array(), "{emulated}");

    // An environment whose library is named as PyTorch's and has no PTX, beside one that stands for cuTENSOR.
    let environment = tempfile::tempdir()?;
    let root = environment.path();
    fs::create_dir(root.join("bin"))?;
    fs::write(root.join("pyvenv.cfg"), "")?;
    let compile = |name: &str, text: &str, flags: &str| {
        fs::write(root.join("source.c"), text)?;
        let mut command = Command::new("gcc");
        command.args(["source.c", "-shared", "-o", name, "-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN"]);
        command.args(flags.split_whitespace()).current_dir(root).finish_within(LIMIT)?.succeeded().map(drop)
    };
    compile("libcutensor.so", "void cutensorGetVersion() {}", "")?;
    compile("bin/python", "", "-lcutensor")?;
    let (status, unused) = report(&root.join("bin/python"))?;
    ensure!(status == Some(0), "{unused}");

    let imports = ["cutensorGetVersion", "cublasSgemm_v2", "cublasUint8gemmBias"];
    let text = format!("void {}();\nvoid* table[] = {{{}}};", imports.join("(), "), imports.join(", "));
    compile("libinner.so", &text, "-lcutensor")?;
    compile("libouter.so", "", "-linner")?;
    let (status, missing) = report(&root.join("libouter.so"))?;
    let functions = missing["missing_functions"].as_object().and_then(|files| files.values().next());
    ensure!(status == Some(1) && missing["missing_libraries"] == serde_json::json!(["libcutensor.so"]), "{missing}");
    ensure!(functions == Some(&serde_json::json!(["cublasUint8gemmBias"])), "{missing}");

    fs::copy(build("programs/refuse_no_ptx.cu")?, root.join("libtorch_cuda.so"))?;
    let (_, advice) = report(&root.join("bin/python"))?;
    ensure!(advice["refused"][0]["reason"].as_str().is_some_and(|reason| reason.contains("conda-forge")), "{advice}");
    // A folder of links says the same, though one leads back and another nowhere.
    let links = tempfile::tempdir()?;
    for (name, target) in [("packages", root), ("back", links.path()), ("nowhere", &root.join("absent"))] {
        symlink(target, links.path().join(name))?;
    }
    let (_, linked) = report(links.path())?;
    ensure!(linked["refused"][0]["reason"].as_str().is_some_and(|reason| reason.contains("conda-forge")), "{linked}");
    let launch = Lab::new(8)?.command(&root.join("libtorch_cuda.so"))?.finish_within(LIMIT)?;
    ensure!(launch.stderr.contains("conda-forge"), launch.describe());
    Ok(())
}
