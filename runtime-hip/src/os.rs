//! Where Linux keeps ROCm's libraries, and what its kernel says of AMD's GPUs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use cuvee_runtime_hal::{Error, Pci, Result};

/// A library of ROCm, which stays open: none survives being unloaded.
pub struct Library {
    raw: &'static libloading::Library,
    path: PathBuf,
}

impl Library {
    /// Opens `libSTEM.so` with the first of `suffixes` that exists, in the first folder that has one.
    pub fn open(stem: &str, suffixes: &[&str]) -> Result<Self> {
        let folders = match env::var_os("ROCM_PATH").filter(|root| !root.is_empty()) {
            Some(root) => [Path::new(&root).join("lib"), PathBuf::new()],
            None => [PathBuf::new(), "/opt/rocm/lib".into()],
        };
        let names = || suffixes.iter().map(|suffix| format!("lib{stem}.so{suffix}"));
        for path in folders.iter().flat_map(|folder| names().map(|name| folder.join(name))) {
            // SAFETY: the system's ROCm is trusted.
            match unsafe { libloading::Library::new(&path) } {
                Ok(raw) => return Ok(Self { raw: Box::leak(raw.into()), path }),
                Err(error) if error.to_string().starts_with(&format!("{}: cannot open", path.display())) => {}
                Err(error) => return Err(Error::Unsupported(format!("ROCm's lib{stem} does not load ({error})"))),
            }
        }
        Err(Error::Unsupported(format!("ROCm's lib{stem} was not found (ROCM_PATH can name ROCm's folder)")))
    }

    /// # Safety
    /// `T` is the function's type.
    pub unsafe fn function<T: Copy>(&self, name: &str) -> Result<T> {
        // SAFETY: the caller's promise.
        let symbol = unsafe { self.raw.get(name.as_bytes()) };
        symbol.map(|symbol| *symbol).map_err(|_| Error::Unsupported(format!("{} lacks {name}", self.path.display())))
    }
}

/// HIP hides the devices that `CUDA_VISIBLE_DEVICES` leaves out, unless it has a list of its own. The runtime applies
/// that variable to all back ends, so HIP is given a full list while `start` runs.
pub fn with_all_devices<T>(start: impl FnOnce() -> T) -> T {
    const OWN_LIST: &str = "HIP_VISIBLE_DEVICES";
    let is_set = |name| env::var_os(name).is_some_and(|list| !list.is_empty());
    if is_set(OWN_LIST) || !is_set("CUDA_VISIBLE_DEVICES") {
        return start();
    }
    // SAFETY: glibc frees no string that it has given out. This happens once, as the program starts to use CUDA.
    unsafe { env::set_var(OWN_LIST, (0..128).map(|index| index.to_string()).collect::<Vec<_>>().join(",")) };
    let started = start();
    // SAFETY: as above.
    unsafe { env::remove_var(OWN_LIST) };
    started
}

/// How many GPUs the amdgpu driver has, whether or not this process may use them.
pub fn amd_gpus() -> usize {
    let entries = fs::read_dir("/sys/bus/pci/drivers/amdgpu").into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().as_encoded_bytes().contains(&b':')).count()
}

/// The model of the device at this address, which HIP does not tell.
pub fn device_id(Pci { domain, bus, device, function, .. }: Pci) -> Option<u32> {
    let text =
        fs::read_to_string(format!("/sys/bus/pci/devices/{domain:04x}:{bus:02x}:{device:02x}.{function}/device"));
    u32::from_str_radix(text.ok()?.trim().strip_prefix("0x")?, 16).ok()
}
