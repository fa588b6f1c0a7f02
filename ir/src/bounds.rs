//! The contract for kernels that check their accesses.
//!
//! Such a kernel searches a table in global memory: a 32-bit count, and from [`ENTRIES`] on that many pairs of 64-bit
//! words. Each is the start and the size of an allocation. They are sorted, and the first is two zeros.
//!
//! Its report is a record in the [`crate::mailbox`]: a [`WildAccess`], the address, the block's three ids, the thread's
//! three, and the kernel's name.

use crate::Space;

pub const ENTRIES: u64 = 16;
pub const ENTRY_BYTES: u64 = 16;

const SPACES: [Space; 4] = [Space::Global, Space::Shared, Space::Local, Space::Param];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Verb {
    Read,
    Write,
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WildAccess {
    pub line: u32,
    pub bytes: u8,
    pub verb: Verb,
    pub space: Space,
}

impl WildAccess {
    /// Never 0.
    pub fn to_word(self) -> u64 {
        let space = SPACES.iter().position(|&space| space == self.space).unwrap_or(0) as u8;
        u64::from(u32::from_le_bytes([self.bytes, self.verb as u8, space, 0])) << 32 | u64::from(self.line)
    }

    pub fn from_word(word: u64) -> Option<Self> {
        let [.., bytes, verb, space, _] = word.to_le_bytes();
        Some(Self { line: word as u32, bytes, verb: Verb::from_repr(verb)?, space: *SPACES.get(usize::from(space))? })
    }
}
