//! Level Zero without a GPU: the real loader over our strict test driver, and Intel's GPU compiler on its own.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};

use super::install::{Source, installed};
use super::{Environment, link_into, prepended};
use crate::cuvee::{cargo, target_folder};
use crate::process::Run;

/// Optimisations that Intel's CPU runtime must do without.
const LLVM_OPTIONS: [&str; 5] = [
    // Threaded jumps make loops irreducible, and the runtime then runs subgroups one lane at a time.
    "-jump-threading-threshold=0",
    "-distant-jump-threading=0",
    "-jump-thread-loop-header=0",
    "-simplifycfg-max-small-block-size=0",
    // This one crashes on some of Thrust's kernels.
    "-sycl-barrier-copy-instruction-threshold=0",
];

/// The folder of the test driver, and of the program that misuses it.
pub fn built_driver() -> Result<PathBuf> {
    static BUILT: LazyLock<Result<()>> =
        LazyLock::new(|| cargo().args(["build", "--quiet", "--package=cuvee-l0-driver"]).foreground());
    BUILT.as_ref().map(|()| target_folder().join("debug")).map_err(|error| anyhow!("{error:#}"))
}

/// The test driver under the loader's validation layer. cuvee uses no other back end.
pub fn strict_driver() -> Result<Environment> {
    let packages = ["intel-opencl-rt=2026.2.0", "level-zero=1.33.1"];
    let prefix = installed("level-zero", Source::CondaForge(&packages), |prefix| {
        let libraries = ["libze_loader.so.1", "libze_validation_layer.so.1", "libOpenCL.so.1", "libstdc++.so.6"];
        link_into(&prefix.join("loader"), "../lib", &libraries)
    })?;
    Ok(vec![
        ("CUVEE_BACKEND", "l0".into()),
        ("ZE_ENABLE_ALT_DRIVERS", built_driver()?.join("libcuvee_l0_driver.so").into()),
        ("ZE_ENABLE_VALIDATION_LAYER", "1".into()),
        ("ZE_ENABLE_PARAMETER_VALIDATION", "1".into()),
        ("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors").into()),
        ("CL_CONFIG_LLVM_OPTIONS", LLVM_OPTIONS.join(" ").into()),
        prepended("LD_LIBRARY_PATH", &[prefix.join("loader")])?,
    ])
}

/// A library that has only the loader's first function.
pub fn old_loader() -> Result<Environment> {
    let prefix = installed("old-level-zero", Source::C("int zeInit(int flags) { return 0; }"), |prefix| {
        Ok(std::fs::rename(prefix.join("library.so"), prefix.join("libze_loader.so.1"))?)
    })?;
    Ok(vec![prepended("LD_LIBRARY_PATH", &[prefix])?])
}

/// Intel's offline compiler, as of 2022.
pub fn ocloc() -> Result<Command> {
    let prefix = installed("ocloc", Source::Debian { suite: "bookworm", packages: &["intel-opencl-icd"] }, |_| Ok(()))?;
    let mut command = Command::new(prefix.join("usr/bin/ocloc"));
    command.env("LD_LIBRARY_PATH", prefix.join("usr/lib/x86_64-linux-gnu"));
    Ok(command)
}
