//! The address scheme. No command runs, so this also holds on drivers that only pretend to have a GPU.

use std::sync::atomic::{AtomicU8, Ordering};

use cuvee_runtime_hal::os::Reservation;
use cuvee_runtime_hal::{Description, Device, Options, Placement};

fn on_each(test: impl Fn(&Description, &dyn Device)) {
    for address_bias in [None, Some((-1i64 << 44) as u64)] {
        let adapters = cuvee_runtime_vulkan::adapters(Options { address_bias, ..Options::default() }).unwrap();
        let adapter = adapters.into_iter().find_map(Result::ok).expect("a usable device");
        test(adapter.description(), &*adapter.open().unwrap());
    }
}

#[test]
fn every_pointer_is_reserved_on_the_host_and_host_memory_is_mapped_there() {
    on_each(|_, device| {
        for placement in [Placement::Device, Placement::Host, Placement::Upload] {
            let block = device.allocate(placement, 3 << 20).unwrap();
            let last_page = block.pointer() + (3 << 20) - 4096;
            assert!(block.pointer().is_multiple_of(512) && last_page < 1 << 47, "{:#x}", block.pointer());
            assert!(Reservation::at(last_page, 4096).is_none());
            if placement != Placement::Device {
                // SAFETY: the block is mapped.
                let byte = unsafe { AtomicU8::from_ptr(last_page as *mut u8) };
                byte.store(7, Ordering::SeqCst);
                assert_eq!(byte.load(Ordering::SeqCst), 7);
            }
        }
    });
}

#[test]
fn two_imports_may_share_a_page() {
    on_each(|description, device| {
        let pages = Reservation::anywhere(3 * 4096, 4096).unwrap();
        pages.back(None).unwrap();
        // SAFETY: the pages outlive the blocks.
        let blocks = [0, 4096].map(|offset| unsafe { device.import(pages.start() + offset, 2 * 4096) });
        assert_eq!(blocks.iter().all(Result::is_ok), description.limits.imports_host_memory);
    });
}
