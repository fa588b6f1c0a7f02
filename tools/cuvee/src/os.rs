//! What the commands other than `run` need of the operating system.

use std::ffi::OsString;
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitCode, ExitStatus};

use cuvee_frontend_ptx::{ImageKind, limits};

pub fn text(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// Reads a file or a pipe. Devices such as /dev/zero never end.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    if path.metadata()?.file_type().is_char_device() {
        return Err(io::Error::other("it is a device"));
    }
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(4).read_to_end(&mut bytes)?;
    // Text is one image, so one byte past the limit is enough to have it refused.
    let most = if ImageKind::of(&bytes) == ImageKind::Text { limits::IMAGE_BYTES as u64 } else { u64::MAX };
    bytes.try_reserve_exact(file.metadata()?.len().min(most) as usize)?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A child's status, as a shell would pass it on.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) as u8)
}

/// Puts a symbolic link at `path` in one step, so that a build which is running always finds one.
pub fn replace_link(target: &Path, path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    Ok(tempfile::Builder::new().make_in(folder, |link| symlink(target, link))?.persist(path)?)
}

/// Puts an executable at `path` in one step. A process that is using the old one keeps it.
pub fn replace_executable(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(Permissions::from_mode(0o755))?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}
