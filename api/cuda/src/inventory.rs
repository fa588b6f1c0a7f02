//! The exports that are cuvee's own, for its NVML and its maths libraries.

#[path = "../../nvml/src/inventory.rs"]
mod shared;

use shared::{Describe, Record};

use crate::abi::*;
use crate::guard::{self, Call};

const _: Describe = cuveeDescribeDevice;

fn terminated<const N: usize>(text: &str) -> [u8; N] {
    std::array::from_fn(|index| text.as_bytes().get(index).copied().filter(|_| index + 1 < N).unwrap_or(0))
}

/// # Safety
/// `record` can be written.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuveeDescribeDevice(index: u32, record: *mut Record, with_free_bytes: bool) -> u32 {
    Call { name: "cuveeDescribeDevice", early: true, per_thread: false }.run(&mut || {
        guard::prepare_for_devices()?;
        let adapter = engine::adapters()?.get(index as usize).ok_or(Code::InvalidDevice)?;
        let (description, pci) = (adapter.description(), adapter.description().pci);
        let described = Record {
            name: terminated(&description.name),
            uuid: terminated(&uuid_text(description.uuid)),
            pci_address: [pci.domain, pci.bus, pci.device, pci.function],
            pci_identity: pci.device_id << 16 | pci.vendor_id,
            compute_capability: settings().compute_capability.into(),
            driver_version: DRIVER_VERSION,
            total_bytes: description.memory_bytes,
            free_bytes: if with_free_bytes { adapter.open()?.available_memory() } else { 0 },
        };
        // SAFETY: the caller's.
        unsafe { record.write(described) };
        Ok(())
    })
}

/// Writes, in postcard's encoding, the `Capabilities` of a device, its compute units and its vendor's number.
///
/// # Safety
/// `buffer` has room for `capacity` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuveeDescribeTarget(ordinal: i32, buffer: *mut u8, capacity: usize) -> u32 {
    Call::hidden("cuveeDescribeTarget").run(&mut || {
        let device = Device::get(ordinal)?.open()?;
        let target = (device.capabilities(), device.description().compute_units, device.description().pci.vendor_id);
        // SAFETY: the caller's.
        let buffer = unsafe { std::slice::from_raw_parts_mut(buffer, capacity) };
        require(postcard::to_slice(&target, buffer).is_ok())
    })
}
