//! HIP without a GPU: the real ROCm, which compiles and finds no device, and our stand-in, which runs kernels.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::install::{Source, installed};
use super::{Environment, link_into, prepended};
use crate::cuvee::{cargo, target_folder};
use crate::process::Run;

/// Cargo's name for the stand-in.
pub const LIBRARY: &str = "libcuvee_hip_driver.so";

fn rocm() -> Result<PathBuf> {
    let packages = ["hip-runtime-amd=6.3.3", "rocm-comgr=6.3.3", "libllvm19=19.1.7"];
    // They need a newer libstdc++ than a C++ program may bring.
    installed("rocm", Source::CondaForge(&packages), |prefix| {
        link_into(&prefix.join("loader"), "../lib", &["libstdc++.so.6"])
    })
}

/// ROCm 6.3's own HIP and comgr. cuvee uses no other back end.
pub fn real() -> Result<Environment> {
    let prefix = rocm()?;
    let libraries = prepended("LD_LIBRARY_PATH", &[prefix.join("loader")])?;
    Ok(vec![("CUVEE_BACKEND", "hip".into()), ("ROCM_PATH", prefix.into()), libraries])
}

/// The same with the stand-in at `library`, which is linked into `folder` under the names of both.
pub fn stand_in(library: &Path, folder: &Path) -> Result<Environment> {
    fs::create_dir_all(folder.join("lib"))?;
    for link in ["libamdhip64.so.6", "libamd_comgr.so.2"].map(|name| folder.join("lib").join(name)) {
        if !link.is_symlink() {
            symlink(library, link)?;
        }
    }
    Ok([real()?, vec![("ROCM_PATH", folder.into()), ("STAND_IN_ROCM", rocm()?.into())]].concat())
}

/// Builds the stand-in first.
pub fn built_stand_in() -> Result<Environment> {
    cargo().args(["build", "--quiet", "--package=cuvee-hip-driver"]).foreground()?;
    let built = target_folder().join("debug");
    stand_in(&built.join(LIBRARY), &built.join("hip-stand-in"))
}
