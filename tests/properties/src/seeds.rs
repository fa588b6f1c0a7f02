//! Real inputs, small enough to mutate quickly.

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use cuvee_frontend_ptx::programs_in;
use cuvee_known_answers::random;
use cuvee_tests::nvcc::Nvcc;
use cuvee_tests::process::Run;
use cuvee_tests::programs::Program;
use cuvee_tests::{files_in, rigs};

const MAX_PTX_BYTES: usize = 12_000;
/// How `ptx_instructions.cu` begins each form of a case, and how many forms of each are kept.
const FORM_START: &str = "  mov.b64 a64, x;";
const FORMS: usize = 6;

pub const FATBINS: [&[&str]; 4] = [
    &["-fatbin", "--compress-mode=none"],
    &["-fatbin", "--compress-mode=speed"],
    &["-fatbin", "--compress-mode=size", "-arch=sm_75"],
    &["-fatbin", "--compress-mode=none", "-gencode=arch=compute_80,code=sm_80", "-lineinfo"],
];
/// Cubins, and the host files that are read with the same code.
pub const CUBINS: [&[&str]; 4] =
    [&["-cubin", "-arch=sm_80", "-lineinfo"], &["-cubin", "-arch=sm_120"], &["-c"], &["-lib", "-rdc=true"]];

/// What nvcc makes of one small kernel with each list of flags.
pub fn images(builds: &[&[&str]]) -> Result<Vec<Vec<u8>>> {
    let (nvcc, program) = (Nvcc::from_rig()?, Program::read("properties/seed.cu")?);
    builds.iter().map(|flags| Ok(fs::read(nvcc.build(&program.clone().with_flags(flags))?)?)).collect()
}

/// The front end's sample, and random kernels. The first line of each is free for [`crate::ptx`] to read.
pub fn written_ptx() -> Vec<String> {
    let random = (0..24).map(|seed| format!("// {seed}\n{}", random::ptx(seed, 4)));
    random.chain([include_str!("../../../frontend-ptx/tests/frontend/sample.ptx").into()]).collect()
}

/// Each small kernel of these programs, in a module of its own.
pub fn compiled_ptx(programs: &[Program]) -> Result<Vec<String>> {
    let (nvcc, mut seeds) = (Nvcc::from_rig()?, Vec::new());
    for program in programs.iter().filter(|program| program.flags.is_empty()) {
        let executable = fs::read(nvcc.build(program)?)?;
        for images in programs_in(&executable)? {
            let image = cuvee_frontend_ptx::Program::load(&images, 80)?.to_image();
            seeds.extend(kernels(String::from_utf8(image)?.trim_end_matches('\0')));
        }
    }
    Ok(numbered(seeds))
}

fn kernels(module: &str) -> Vec<String> {
    let (mut others, mut kernels) = (String::new(), Vec::new());
    for item in module.split_inclusive("\n}\n") {
        let start = item.find(".entry").and_then(|entry| item[..entry].rfind('\n')).unwrap_or(item.len());
        others += &item[..start];
        kernels.extend(Some(&item[start..]).filter(|kernel| !kernel.is_empty()));
    }
    kernels.into_iter().map(|kernel| others.clone() + kernel).collect()
}

/// Some forms of each case of `ptx_instructions.cu`, with a statement on each line.
pub fn instruction_ptx() -> Result<Vec<String>> {
    let (folder, mut seeds) = (tempfile::tempdir_in(rigs::folder())?, Vec::new());
    let program = Nvcc::from_rig()?.build(&Program::read("programs/ptx_instructions.cu")?)?;
    // It writes the cases before it looks for a device, and finds none.
    Command::new(program).arg(folder.path()).env("CUDA_VISIBLE_DEVICES", "").finish_within(Duration::from_secs(60))?;
    for file in files_in(folder.path(), "ptx")? {
        let text = fs::read_to_string(file)?;
        let pieces: Vec<_> = text.trim_end().trim_end_matches('}').split(FORM_START).collect();
        let forms = pieces[1..].iter().step_by(pieces.len().div_ceil(FORMS));
        seeds.extend(forms.map(|form| format!("{}{FORM_START}{form}}}\n", pieces[0]).replace("; ", ";\n")));
    }
    Ok(numbered(seeds))
}

fn numbered(seeds: Vec<String>) -> Vec<String> {
    let small = seeds.into_iter().filter(|seed| seed.len() <= MAX_PTX_BYTES);
    small.enumerate().map(|(number, seed)| format!("// {number}\n{seed}")).collect()
}
