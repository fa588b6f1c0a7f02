//! Builds CUDA programs with the real nvcc, and keeps the results by content.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::process::Run;
use crate::programs::Program;
use crate::{rigs, root};

pub(crate) const BUILD_LIMIT: Duration = Duration::from_secs(900);

/// One installation of nvcc. What it builds is kept with the rigs.
pub struct Nvcc {
    path: PathBuf,
    version: String,
    /// Searched by the linker after the folders that a program names.
    libraries: Vec<PathBuf>,
    prebuilt: Option<PathBuf>,
}

impl Nvcc {
    /// The pinned compiler, installed if need be.
    pub fn from_rig() -> Result<Self> {
        Self::at(rigs::toolkit()?.join("bin/nvcc"))
    }

    /// The pinned compiler of CUDA 12, installed if need be.
    pub fn version_12() -> Result<Self> {
        Self::at(rigs::toolkit_12()?.join("bin/nvcc"))
    }

    /// The compiler on `PATH`, or else the pinned one.
    pub fn find() -> Result<Self> {
        which::which("nvcc").map_or_else(|_| Self::from_rig(), Self::at)
    }

    fn at(path: PathBuf) -> Result<Self> {
        let version = Command::new(&path).arg("--version").finish_within(BUILD_LIMIT)?.succeeded()?.stdout;
        // The wheels keep their libraries in lib/, and nvcc looks only in lib64/.
        let libraries = vec![path.with_file_name("../lib")];
        Ok(Self { path, version, libraries, prebuilt: None })
    }

    /// Lets programs link with the libraries in `folder`.
    #[must_use]
    pub fn linking(mut self, folder: PathBuf) -> Self {
        self.libraries.push(folder);
        self
    }

    /// Takes a program from `folder` wherever that has a file of its name.
    #[must_use]
    pub fn preferring(mut self, folder: Option<PathBuf>) -> Self {
        self.prebuilt = folder;
        self
    }

    /// Links with the toolkit's shared runtime, and names its folder by RPATH, as wheels do.
    pub fn with_shared_runtime(&self, program: Program) -> Result<Program> {
        let folder = self.libraries[0].canonicalize()?;
        let soname = cuvee_libraries::NVIDIA_RUNTIMES.iter().find(|soname| folder.join(soname).exists());
        let library = format!("-l:{}", soname.context("the toolkit has no shared runtime")?);
        let run_path = format!("--disable-new-dtags,-rpath,{}", folder.display());
        Ok(program.with_flags(&["-cudart=none", &library, "-Xlinker", &run_path]))
    }

    /// Another program of the same toolkit, such as `ptxas`.
    pub fn tool(&self, name: &str) -> Command {
        Command::new(self.path.with_file_name(name))
    }

    /// Returns the path of nvcc's output: an executable, unless the program's flags ask for something else.
    pub fn build(&self, program: &Program) -> Result<PathBuf> {
        let prebuilt = self.prebuilt.as_ref().map(|folder| folder.join(&program.name));
        if let Some(path) = prebuilt.filter(|path| path.is_file()) {
            return Ok(std::path::absolute(path)?);
        }
        let flags = flags_for(program);
        let folder = rigs::folder().join("programs").join(key(&self.version, program, &flags)?);
        let output = folder.join(&program.name);
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        if !output.exists() {
            let partial = folder.join("partial");
            let mut command = Command::new(&self.path);
            command.current_dir(program.source.parent().context("a source has a folder")?);
            command.arg(&program.source).args(flags).arg("-I").arg(header_folder()).arg("-o").arg(&partial);
            for name in program.flags.iter().filter_map(|flag| flag.strip_prefix("-l")) {
                self.find_library(name, &mut command)?;
            }
            for libraries in &self.libraries {
                command.arg("-L").arg(libraries);
            }
            command
                .finish_within(BUILD_LIMIT)?
                .succeeded()
                .with_context(|| format!("nvcc refused {}", program.name))?;
            fs::rename(partial, &output)?;
        }
        Ok(output)
    }

    /// Links with NVIDIA's maths library and names its folder by RPATH, as wheels do, so that cuvee has to replace it.
    fn find_library(&self, name: &str, command: &mut Command) -> Result<()> {
        let install = match name {
            "cublas" => rigs::clients::cublas,
            "cudnn" => rigs::clients::cudnn,
            "cufft" => rigs::clients::cufft,
            "nccl" => rigs::clients::nccl,
            "nvrtc" => rigs::clients::nvrtc,
            _ => return Ok(()),
        };
        let own = self.path.canonicalize()?.with_file_name("..");
        let [headers, libraries] = match own.join(format!("lib64/lib{name}.so")).exists() {
            true => [own.join("include"), own.join("lib64")],
            false => install().map(|prefix| [prefix.join("include"), prefix.join("lib")])?,
        };
        command.arg("-I").arg(headers).arg("-L").arg(&libraries);
        command.args(["-Xlinker", "--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker"]).arg(libraries);
        Ok(())
    }
}

/// Hashes the compiler's version, the flags, the files that they name, and all that those include by quotes.
pub(crate) fn key(version: &str, program: &Program, flags: &[&str]) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(version.as_bytes()).update(flags.join("\0").as_bytes());
    let named = flags.iter().map(|flag| program.source.with_file_name(flag)).filter(|path| path.is_file());
    let mut pending: Vec<PathBuf> = named.chain([program.source.clone()]).collect();
    let mut seen = BTreeSet::new();
    while let Some(path) = pending.pop() {
        if seen.insert(path.canonicalize()?) {
            let bytes = fs::read(&path)?;
            hasher.update(blake3::hash(&bytes).as_bytes());
            pending.extend(String::from_utf8_lossy(&bytes).lines().filter_map(|line| included(&path, line)));
        }
    }
    Ok(hasher.finalize().to_hex()[..24].to_owned())
}

/// Holds `check.cuh`.
pub(crate) fn header_folder() -> PathBuf {
    root().join("tests/accept")
}

pub(crate) fn flags_for(program: &Program) -> Vec<&str> {
    let mut flags = vec!["-std=c++17", "-O2"];
    if !program.flags.iter().any(|flag| flag.starts_with("-arch") || flag.starts_with("-gencode")) {
        flags.push("-arch=compute_80");
    }
    flags.extend(program.flags.iter().map(String::as_str));
    flags
}

fn included(from: &Path, line: &str) -> Option<PathBuf> {
    let name = line.strip_prefix("#include \"")?.split('"').next()?;
    [from.with_file_name(name), header_folder().join(name)].into_iter().find(|path| path.is_file())
}
