//! What libcuda tells NVML. The driver API will not do, as NVML also lists the devices that `CUDA_VISIBLE_DEVICES`
//! hides. Both libraries compile this file.

/// libcuda exports it as `cuveeDescribeDevice`. It returns a `CUresult`, which is an error past the last device.
pub type Describe = unsafe extern "C" fn(index: u32, record: *mut Record, with_free_bytes: bool) -> u32;

/// Texts end in NUL.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Record {
    pub name: [u8; 96],
    pub uuid: [u8; 48],
    /// Domain, bus, device and function.
    pub pci_address: [u32; 4],
    /// The device's number above its vendor's.
    pub pci_identity: u32,
    pub compute_capability: [u32; 2],
    pub driver_version: u32,
    pub total_bytes: u64,
    /// Only if it was asked for, as that opens the device.
    pub free_bytes: u64,
}
