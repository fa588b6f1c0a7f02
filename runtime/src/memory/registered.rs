//! Host pointers to registered memory, among a kernel's parameters.
//!
//! Some devices reach registered memory at another address. CUDA has programs ask for it, but NVIDIA's devices never
//! need that, so many programs pass the host's pointer. In a parameter it can be put right; one in memory cannot.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Allocation;

/// Spares every launch the search until some memory has been registered at another address.
static ANY_MOVED: AtomicBool = AtomicBool::new(false);

pub(super) fn note(allocation: &Allocation) {
    ANY_MOVED.fetch_or(allocation.device_base != allocation.host_base, Ordering::Relaxed);
}

#[inline]
pub(crate) fn with_device_pointers(parameters: &[u8]) -> Cow<'_, [u8]> {
    if !ANY_MOVED.load(Ordering::Relaxed) {
        return parameters.into();
    }
    let mut parameters = parameters.to_vec();
    for word in parameters.as_chunks_mut().0 {
        let pointer = u64::from_le_bytes(*word);
        // A pointer just past the end belongs to its range too.
        if let Some(found) = Allocation::containing(pointer).or_else(|| Allocation::containing(pointer.wrapping_sub(1)))
        {
            *word = found.device_pointer(pointer).to_le_bytes();
        }
    }
    parameters.into()
}
