//! Drivers from Debian 12's Mesa: an old lavapipe, and AMD's and Intel's on stand-in devices.
//!
//! A stand-in is Mesa's imitation of a kernel driver. The real Vulkan driver compiles pipelines and hands out memory
//! on it, and nothing executes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};

use super::install::{Source, installed};
use super::{Environment, loader, prepended};
use crate::process::Run;

#[derive(Clone, Copy)]
pub enum Chip {
    Amd(&'static str),
    /// RDNA3's stand-in, under another name.
    Rdna4,
    Intel(&'static str),
}

/// Each has the name of the `cuvee compile` target that describes it.
pub const STAND_INS: [(&str, Chip); 7] = [
    ("amd-vega", Chip::Amd("vega10")),
    ("amd-rdna2", Chip::Amd("navi21")),
    ("amd-rdna3", Chip::Amd("navi31")),
    ("amd-rdna4", Chip::Rdna4),
    ("intel-tiger-lake", Chip::Intel("tgl")),
    ("intel-dg2", Chip::Intel("dg2")),
    ("intel-battlemage", Chip::Intel("bmg")),
];

/// Mesa 22's lavapipe, which cuts long loops short.
pub fn old_lavapipe() -> Result<Environment> {
    driver(&mesa("mesa-22", "bookworm", &["mesa-vulkan-drivers"])?, "lvp")
}

pub fn stand_in(name: &str) -> Result<Environment> {
    let (_, chip) =
        STAND_INS.into_iter().find(|(known, _)| *known == name).context(format!("no rig is called {name}"))?;
    let libraries = mesa("mesa-25", "bookworm-backports", &["mesa-vulkan-drivers", "mesa-drm-shim"])?;
    let mut preloaded = vec![helper("placed-mmap", include_str!("placed_mmap.c"))?];
    let amd_shim = libraries.join("libamdgpu_noop_drm_shim.so");
    let (vendor, shim, choice) = match chip {
        Chip::Amd(chip) => ("radeon", amd_shim, ("AMDGPU_GPU_ID", chip.into())),
        Chip::Rdna4 => {
            preloaded.push(helper("rdna4", include_str!("rdna4.c"))?);
            ("radeon", amd_shim, ("AMDGPU_GPU_ID", "navi31".into()))
        }
        Chip::Intel(chip) => ("intel", intel_shim()?, ("INTEL_STUB_GPU_PLATFORM", chip.into())),
    };
    preloaded.push(shim);
    Ok([driver(&libraries, vendor)?, vec![("LD_PRELOAD", env::join_paths(preloaded)?), choice]].concat())
}

fn helper(name: &str, source: &str) -> Result<PathBuf> {
    Ok(installed(name, Source::C(source), |_| Ok(()))?.join("library.so"))
}

/// Returns the folder of the libraries, each driver's with a manifest beside it.
fn mesa(name: &str, suite: &str, packages: &[&str]) -> Result<PathBuf> {
    let libraries = format!("usr/lib/{}-linux-gnu", env::consts::ARCH);
    let prefix = installed(name, Source::Debian { suite, packages }, |prefix| {
        ["lvp", "radeon", "intel"].into_iter().try_for_each(|driver| {
            let manifest = serde_json::json!({
                "file_format_version": "1.0.0",
                "ICD": { "library_path": format!("./libvulkan_{driver}.so"), "api_version": "1.3.0" },
            });
            Ok(fs::write(prefix.join(&libraries).join(format!("{driver}.json")), manifest.to_string())?)
        })
    })?;
    Ok(prefix.join(libraries))
}

fn driver(libraries: &Path, name: &str) -> Result<Environment> {
    loader(&libraries.join(format!("{name}.json")), Some(libraries.to_owned()))
}

/// Debian builds every stand-in but Intel's, so this one library comes from the source package.
fn intel_shim() -> Result<PathBuf> {
    const LIBRARY: &str = "src/intel/tools/libintel_noop_drm_shim.so";
    let source = Source::DebianUpstream { package: "mesa/bookworm-backports", archive: "mesa_25.0.7.orig.tar.xz" };
    let prefix = installed("intel-shim", source, |prefix| {
        let packages = [
            "meson=1.12",
            "ninja",
            "flex",
            "bison",
            "mako",
            "pyyaml",
            "packaging",
            "pkg-config",
            "libdrm",
            "zlib",
            "expat",
        ];
        let tools = installed("mesa-build-tools", Source::CondaForge(&packages), |_| Ok(()))?.join("bin");
        let run = |tool: &str, arguments: &str| {
            let mut command = Command::new(tools.join(tool));
            command
                .args(arguments.split_whitespace())
                .current_dir(prefix)
                .envs([prepended("PATH", std::slice::from_ref(&tools))?]);
            command.finish_within(Duration::from_secs(1800))?.succeeded().map(drop)
        };
        run(
            "meson",
            "setup build -Dbuildtype=plain -Dtools=drm-shim,intel -Dvulkan-drivers= -Dgallium-drivers= -Dplatforms=
             -Dglx=disabled -Degl=disabled -Dgbm=disabled -Dopengl=false -Dgles1=disabled -Dgles2=disabled
             -Dllvm=disabled -Dzstd=disabled",
        )?;
        run("ninja", &format!("-C build {LIBRARY}"))
    })?;
    Ok(prefix.join("build").join(LIBRARY))
}
