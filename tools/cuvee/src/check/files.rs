//! The files that a program, a folder or a Python environment loads, and what each imports.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cuvee_frontend_ptx::PE_FATBIN_SECTIONS;
use cuvee_libraries::{replacement_of, standing_of, windows};
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, FileHeader64, SHT_DYNSYM};
use object::read::elf::{Dyn, FileHeader, Sym};
use object::read::pe::PeFile64;
use object::{LittleEndian as Le, Object, ObjectSection, ReadCache};

/// Where the loader looks last.
const SYSTEM_FOLDERS: [&str; 5] =
    ["/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"];

/// What the headers of an executable or a library say. Any other file has the default.
#[derive(Default)]
pub struct Linkage {
    pub has_kernels: bool,
    /// The sonames of libraries.
    pub needed: Vec<String>,
    pub imports: Vec<String>,
    search_paths: Vec<String>,
    is_for_windows: bool,
}

pub struct Loaded {
    pub path: PathBuf,
    pub linkage: Linkage,
}

impl Loaded {
    /// Without its folder.
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Where the loader would find a library that it needs.
    fn find(&self, soname: &str) -> Option<PathBuf> {
        let real = self.path.canonicalize().ok()?;
        if self.linkage.is_for_windows {
            let setting = env::var_os("PATH").unwrap_or_default();
            let folders = [real.parent()?.to_owned()].into_iter().chain(env::split_paths(&setting));
            return folders.map(|folder| folder.join(soname)).find(|path| path.is_file());
        }
        let origin = real.parent()?.to_string_lossy();
        let own = self.linkage.search_paths.iter().flat_map(|list| list.split(':'));
        let own = own.map(|folder| folder.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin).into());
        let setting = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders = own.chain(env::split_paths(&setting)).chain(SYSTEM_FOLDERS.map(PathBuf::from));
        folders.map(|folder: PathBuf| folder.join(soname)).find(|path| path.is_file())
    }
}

/// The file, or those of the folder, and then the libraries that they need. NVIDIA's own libraries are left out,
/// unless one is the file.
pub fn loaded_by(path: &Path) -> Result<Vec<Loaded>> {
    let root = python_environment(path).unwrap_or(path);
    let mut paths = if root.is_dir() { files_in(root)? } else { vec![root.to_owned()] };
    let mut seen: BTreeSet<_> = paths.iter().map(|path| identity(path)).collect();
    let mut loaded = Vec::new();
    while let Some(path) = paths.get(loaded.len()) {
        let file = Loaded { path: path.clone(), linkage: linkage(path).unwrap_or_default() };
        let needed = file.linkage.needed.iter().filter(|soname| !is_nvidias(soname.as_ref()));
        paths.extend(needed.filter_map(|soname| file.find(soname)).filter(|path| seen.insert(identity(path))));
        loaded.push(file);
    }
    Ok(loaded)
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or(path.to_owned())
}

/// Some package managers make an environment of links, so those that lead out of the folder are followed, once each.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut roots = vec![identity(folder)];
    let mut pending = vec![folder.to_owned()];
    let mut files = Vec::new();
    while let Some(root) = pending.pop() {
        for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
            let entry = entry?;
            if entry.depth() > 0 && entry.path_is_symlink() {
                let Ok(target) = entry.path().canonicalize() else { continue };
                if !roots.iter().any(|root| target.starts_with(root)) && !roots[0].starts_with(&target) {
                    roots.push(target);
                    pending.push(entry.into_path());
                }
            } else if entry.path().is_file() && !is_nvidias(entry.file_name()) {
                files.push(entry.into_path());
            }
        }
    }
    Ok(files)
}

fn is_nvidias(file: &OsStr) -> bool {
    let file = file.to_string_lossy();
    is_replaced(&file) || standing_of(&file).is_some()
}

/// Whether cuvee has a library for a file of NVIDIA's, on the system that the file is for.
pub fn is_replaced(file: &str) -> bool {
    replacement_of(file.as_bytes()).or_else(|| windows::replacement_of(file)).is_some()
}

/// The virtual or conda environment whose interpreter this is.
fn python_environment(path: &Path) -> Option<&Path> {
    let is_environment = |prefix: &&Path| ["pyvenv.cfg", "conda-meta"].iter().any(|mark| prefix.join(mark).exists());
    // On Windows, conda's interpreter lies in the environment's own folder.
    let prefix = path.ancestors().skip(1).take(2).find(is_environment)?;
    let prefix = if prefix == "" { Path::new(".") } else { prefix };
    path.file_name()?.to_str()?.starts_with("python").then_some(prefix)
}

/// Reads only the headers and the dynamic tables, as a folder may hold gigabytes.
fn linkage(path: &Path) -> Option<Linkage> {
    // A pipe can be read only once.
    let file = &ReadCache::new(File::open(Some(path).filter(|path| path.is_file())?).ok()?);
    elf_linkage(file).or_else(|| pe_linkage(file))
}

fn pe_linkage(file: &ReadCache<File>) -> Option<Linkage> {
    let file = PeFile64::parse(file).ok()?;
    let holds_fatbins = |name: &str| PE_FATBIN_SECTIONS.iter().any(|start| name.starts_with(start));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let imports = file.imports().ok()?;
    let needed = BTreeSet::from_iter(imports.iter().map(|import| import.library()));
    Some(Linkage {
        has_kernels: file.sections().any(|section| section.name().is_ok_and(holds_fatbins)),
        needed: needed.into_iter().map(text).collect(),
        imports: imports.iter().map(|import| text(import.name())).collect(),
        search_paths: Vec::new(),
        is_for_windows: true,
    })
}

fn elf_linkage(file: &ReadCache<File>) -> Option<Linkage> {
    let sections = FileHeader64::<Le>::parse(file).ok()?.sections(Le, file).ok()?;
    let has_kernels =
        [".nv_fatbin", "__nv_relfatbin"].iter().any(|name| sections.section_by_name(Le, name.as_bytes()).is_some());
    let Some((entries, names)) = sections.dynamic(Le, file).ok()? else {
        return Some(Linkage { has_kernels, ..Linkage::default() });
    };
    let names = sections.strings(Le, file, names).ok()?;
    let text = |bytes: Option<&[u8]>| Some(String::from_utf8_lossy(bytes?).into_owned());
    let tagged = |tags: &[u32]| {
        let fitting = entries.iter().filter(|entry| entry.tag32(Le).is_some_and(|tag| tags.contains(&tag)));
        fitting.filter_map(|entry| text(names.get(entry.val32(Le)?).ok())).collect()
    };
    let symbols = sections.symbols(Le, file, SHT_DYNSYM).ok()?;
    let undefined = symbols.iter().filter(|symbol| symbol.is_undefined(Le) && !symbol.is_weak());
    Some(Linkage {
        has_kernels,
        needed: tagged(&[DT_NEEDED]),
        imports: undefined.filter_map(|symbol| text(symbols.symbol_name(Le, symbol).ok())).collect(),
        search_paths: tagged(&[DT_RPATH, DT_RUNPATH]),
        is_for_windows: false,
    })
}
