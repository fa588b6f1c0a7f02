//! cuFFT. Each case compiles kernels of its own, so these are few, and each takes another path of the planner.

use anyhow::Result;
use cuvee_tests::rigs::{self, level_zero};
use libtest_mimic::Trial;

use super::libraries::{images, keeps_to_registers, passes_with};
use crate::lab::Lab;
use crate::trial;

/// A name, which starts with the rig if that is not lavapipe; settings; and the cases of `fft_transforms.cu`.
const RUNS: &[(&str, &str, &str)] = &[
    (
        "one_pass",
        "",
        "c2c,f32,1,5,basic c2c,f32,4096,2,basic,inverse c2c,f32,374,3,interleaved-to-padded,in-place c2c,f64,37,3,basic",
    ),
    ("several_passes", "", "c2c,f32,2100,3,interleaved,inverse r2c,f32,8198,2,basic,in-place c2r,f32,10125,1,basic"),
    (
        "real",
        "",
        "r2c,f32,6x5x8,2,basic,in-place c2r,f32,3x20,2,strided r2c,f64,15,3,padded c2r,f32,74,2,basic,in-place",
    ),
    ("halves", "", "r2c,f16,4x16,2,basic c2c,bf16,8,3,basic"),
    ("software_f64", "CUVEE_DISABLE=fp64 CUVEE_ADDRESS_BIAS=1", "r2c,f64,60,3,basic c2c,f64,600,1,basic,inverse"),
    ("l0", "", "r2c,f32,2x120,2,basic"),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![trial("cufft::api", || passes_with(&Lab::new(8)?, "", "libraries/fft_api.cu", &[]))];
    trials.push(trial("cufft::callbacks", || passes_with(&Lab::new(8)?, "", "libraries/nvrtc/fft_callbacks.cu", &[])));
    for &(name, settings, cases) in RUNS {
        trials.push(trial(format!("cufft::{name}"), move || {
            let lab = if name == "l0" { Lab::with(level_zero::strict_driver()?) } else { Lab::new(8) };
            transforms(&lab?, settings, cases)
        }));
    }
    trials.push(trial("cufft::registers", spills_nothing).with_ignored_flag(rigs::skips_debian_rigs()));
    trials
}

fn transforms(lab: &Lab, settings: &str, cases: &str) -> Result<()> {
    passes_with(lab, settings, "libraries/fft_transforms.cu", &Vec::from_iter(cases.split(' ')))
}

/// The largest radix stays in registers on AMD's and Intel's compilers.
fn spills_nothing() -> Result<()> {
    let lab = Lab::new(8)?;
    transforms(&lab, "", "c2c,f32,256,64,basic")?;
    ["amd-rdna3", "intel-dg2"].into_iter().try_for_each(|rig| keeps_to_registers(&images(&lab, "cufft_plain")?[0], rig))
}
