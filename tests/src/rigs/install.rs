//! Installs packages into a folder of their own, with each registry's ordinary client.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::folder;
use crate::files_in;
use crate::process::Run;

#[derive(Debug)]
pub enum Source<'a> {
    Wheels(&'a [&'a str]),
    CondaForge(&'a [&'a str]),
    /// Unpacked, together with whatever they need that the system lacks.
    Debian(&'a [&'a str]),
}

/// Returns the prefix called `name`, first installing `source` there and calling `finish` if it holds anything else.
pub fn installed(name: &str, source: Source, finish: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let prefix = folder().join(name);
    fs::create_dir_all(folder())?;
    let lock = File::create(folder().join(format!("{name}.lock")))?;
    lock.lock()?;
    // Conda packages have their prefix written into them, so a moved checkout installs again.
    let (receipt, wanted) = (prefix.join("receipt"), format!("{source:?} in {prefix:?}"));
    if fs::read_to_string(&receipt).ok().as_ref() != Some(&wanted) {
        eprintln!("Installing {}", prefix.display());
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        match source {
            Source::Wheels(wheels) => pip(&prefix, wheels),
            Source::CondaForge(packages) => conda(&prefix, packages),
            Source::Debian(packages) => apt(&prefix, packages),
        }
        .and_then(|()| finish(&prefix))
        .with_context(|| format!("cannot install {name}"))?;
        fs::write(receipt, wanted)?;
    }
    Ok(prefix)
}

fn pip(prefix: &Path, wheels: &[&str]) -> Result<()> {
    Command::new("python3")
        .args(["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", "--target"])
        .arg(prefix)
        .args(wheels)
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .stdout(io::stderr())
        .foreground()
        .context("this needs Python 3 with pip")
}

fn conda(prefix: &Path, packages: &[&str]) -> Result<()> {
    let downloads = tempfile::tempdir_in(folder())?;
    let mut command;
    if let Ok(micromamba) = which::which("micromamba") {
        command = Command::new(micromamba);
        command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
        command.arg("--root-prefix").arg(downloads.path()).arg("--prefix");
    } else {
        let rattler = installed("rattler", Source::Wheels(&["py-rattler==0.28.0"]), |_| Ok(()))?;
        command = Command::new("python3");
        command.env("PYTHONPATH", rattler).args(["-c", include_str!("conda_install.py")]).arg(downloads.path());
    }
    command.arg(prefix).args(packages).stdout(io::stderr()).foreground()
}

fn apt(prefix: &Path, packages: &[&str]) -> Result<()> {
    // With package lists and an archive folder of our own, apt needs no root and changes nothing on the system.
    let state = tempfile::tempdir_in(folder())?;
    let (lists, archives) = (state.path().join("lists"), state.path().join("archives"));
    fs::create_dir_all(lists.join("partial"))?;
    fs::create_dir_all(archives.join("partial"))?;
    let apt_get = |arguments: &[&str]| {
        let mut command = Command::new("apt-get");
        command.args(["-qq", "-oDebug::NoLocking=true", "-oAPT::Sandbox::User=root"]);
        command.arg(format!("-oDir::State::Lists={}", lists.display()));
        command.arg(format!("-oDir::Cache={}", state.path().display()));
        command.args(arguments).stdout(io::stderr()).foreground()
    };
    apt_get(&["update"])?;
    apt_get(&[&["install", "--download-only", "--reinstall", "--no-install-recommends"], packages].concat())?;
    for archive in files_in(&archives, "deb")? {
        Command::new("dpkg-deb").arg("--extract").arg(archive).arg(prefix).foreground()?;
    }
    Ok(())
}
