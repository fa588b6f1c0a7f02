//! The host's address space, which every back end shares with its devices.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};

use crate::{Error, Result};

const UNBACKED: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

/// A range of the host's addresses, which nothing else can take until this is dropped.
pub struct Reservation {
    start: u64,
    bytes: u64,
}

/// # Safety
/// With `MAP_FIXED`, the range is the caller's to replace.
unsafe fn map(start: u64, bytes: u64, protection: i32, flags: i32, file: i32) -> Result<u64> {
    // SAFETY: the caller's promise.
    match unsafe { libc::mmap(start as _, bytes as usize, protection, flags, file, 0) } {
        libc::MAP_FAILED => Err(Error::OutOfMemory),
        start => Ok(start as u64),
    }
}

impl Reservation {
    fn near(hint: u64, bytes: u64) -> Result<Self> {
        // SAFETY: without `MAP_FIXED`, nothing is replaced.
        Ok(Self { start: unsafe { map(hint, bytes, libc::PROT_NONE, UNBACKED, -1) }?, bytes })
    }

    pub fn anywhere(bytes: u64, alignment: u64) -> Result<Self> {
        let padded = Self::near(0, bytes.checked_add(alignment).ok_or(Error::OutOfMemory)?)?;
        let (start, end) = (padded.start.next_multiple_of(alignment), padded.start + padded.bytes);
        drop([
            Self { start: padded.start, bytes: start - padded.start },
            Self { start: start + bytes, bytes: end - start - bytes },
        ]);
        std::mem::forget(padded);
        Ok(Self { start, bytes })
    }

    /// `None` if any part is taken, or is no address of this host.
    pub fn at(start: u64, bytes: u64) -> Option<Self> {
        Self::near(start, bytes).ok().filter(|reservation| reservation.start == start)
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    /// Fills the range with zeroed private pages, or with `shared`.
    pub fn back(&self, shared: Option<&SharedPages>) -> Result<()> {
        let (flags, file) = shared.map_or((UNBACKED, -1), |pages| (libc::MAP_SHARED, pages.0.as_raw_fd()));
        // SAFETY: the range is this reservation's.
        unsafe { map(self.start, self.bytes, libc::PROT_READ | libc::PROT_WRITE, flags | libc::MAP_FIXED, file) }
            .map(drop)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes != 0 {
            // SAFETY: the range is this reservation's.
            unsafe { libc::munmap(self.start as _, self.bytes as usize) };
        }
    }
}

/// Shared pages over a part of somebody's reservation, which is empty again once this is dropped.
pub struct Overlay {
    start: u64,
    bytes: u64,
}

impl Overlay {
    /// # Safety
    /// The range is reserved, and has no other use, for as long as the overlay lives.
    pub unsafe fn new(start: u64, bytes: u64, pages: &SharedPages) -> Result<Self> {
        ManuallyDrop::new(Reservation { start, bytes }).back(Some(pages)).map(|()| Self { start, bytes })
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        // SAFETY: the promise to `new`.
        _ = unsafe { map(self.start, self.bytes, libc::PROT_NONE, UNBACKED | libc::MAP_FIXED, -1) };
    }
}

/// Pages that can be mapped at several addresses.
pub struct SharedPages(File);

impl SharedPages {
    pub fn new(bytes: u64) -> Result<Self> {
        // SAFETY: the name is a C string, and a descriptor that is returned belongs to nobody else.
        let file = unsafe {
            match libc::memfd_create(c"cuvee".as_ptr(), libc::MFD_CLOEXEC) {
                ..0 => return Err(Error::OutOfMemory),
                descriptor => File::from_raw_fd(descriptor),
            }
        };
        file.set_len(bytes).map_err(|_| Error::OutOfMemory)?;
        Ok(Self(file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reservation_is_aligned_and_exclusive() {
        let reservation = Reservation::anywhere(1 << 16, 1 << 21).unwrap();
        assert_eq!(reservation.start() % (1 << 21), 0);
        assert!(Reservation::at(reservation.start() + 4096, 4096).is_none());
        assert!(Reservation::at(0xffff_8000_0000_0000, 4096).is_none());
    }
}
