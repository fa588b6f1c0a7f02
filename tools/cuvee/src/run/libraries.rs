//! The shared libraries inside this executable, and the folder into which they are unpacked.

use std::env;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::process::geteuid;
use tempfile::NamedTempFile;

struct Library {
    soname: &'static str,
    link_name: &'static str,
    bytes: &'static [u8],
}

const LIBRARIES: &[Library] = include!(concat!(env!("OUT_DIR"), "/libraries.rs"));
const CONTENT_HASH: &str = env!("CUVEE_LIBRARIES_HASH");

/// Others may read, so that a child which changes its user still finds the driver.
const MODE: u32 = 0o755;
/// Libraries of other versions are removed once nothing has loaded them for this long.
const UNUSED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// The folder that holds this version's libraries: in the user's cache, or else among the temporary files.
pub fn unpacked() -> Result<PathBuf> {
    let mut reasons = String::new();
    for base in dirs::cache_dir().into_iter().chain([env::temp_dir()]) {
        let home = path::absolute(base.join(format!("cuvee-libraries-{}", geteuid().as_raw())))?;
        match unpack_in(&home) {
            Ok(folder) => return Ok(folder),
            Err(error) => reasons += &format!("{}: {error:#}; ", home.display()),
        }
    }
    bail!("there is no place for libcuda.so.1: {reasons}set XDG_CACHE_HOME to a folder of your own")
}

fn unpack_in(home: &Path) -> Result<PathBuf> {
    let special = home.as_os_str().as_encoded_bytes().iter().any(|byte| b":;$".contains(byte));
    ensure!(!special, "the dynamic loader cannot search a path with `:`, `;` or `$`");
    let folder = home.join(CONTENT_HASH);
    for folder in [home, &folder] {
        DirBuilder::new().recursive(true).mode(MODE).create(folder)?;
        let metadata = folder.symlink_metadata()?;
        ensure!(metadata.uid() == geteuid().as_raw() && metadata.mode() & 0o022 == 0, "other users can write there");
    }
    ensure!(!statvfs(home)?.f_flag.contains(StatVfsMountFlags::NOEXEC), "it is mounted noexec");
    for library in LIBRARIES {
        let path = folder.join(library.soname);
        if !path.metadata().is_ok_and(|metadata| metadata.len() == library.bytes.len() as u64) {
            write_atomically(&folder, &path, library.bytes)?;
            remove_unused(home, library.soname);
        }
        match symlink(library.soname, folder.join(library.link_name)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
    }
    Ok(folder)
}

/// Concurrent runs write the same bytes, and a process that has mapped the file keeps its own copy.
fn write_atomically(folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(Permissions::from_mode(MODE))?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}

/// Tidying is optional, so failures are ignored.
fn remove_unused(home: &Path, soname: &str) {
    for version in home.read_dir().into_iter().flatten().flatten() {
        let last_loaded = version.path().join(soname).metadata().and_then(|metadata| metadata.accessed());
        if last_loaded.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > UNUSED_FOR)) {
            let _ = fs::remove_dir_all(version.path());
        }
    }
}
