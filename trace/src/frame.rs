//! The header of each record.
//!
//! It has a checksum of its own, which tells a damaged length from a file that was cut.

pub const HEADER_BYTES: usize = 16;
pub const MAX_PAYLOAD_BYTES: u32 = 1 << 30;

/// A chunk's length in 32 bits, and then its bytes as a zstd frame.
pub const CHUNK: u32 = 1;
pub const EVENT: u32 = 2;
/// A reader skips the kinds from here on, so they can be added without a new version.
pub const FIRST_OPTIONAL: u32 = 1 << 31;

pub struct Header {
    pub kind: u32,
    pub payload_bytes: u32,
    checksum: u32,
}

/// A fuzzer could never get past a checksum.
#[allow(unexpected_cfgs)]
fn has_checksum(bytes: &[u8], checksum: u32) -> bool {
    cfg!(fuzzing) || crc32fast::hash(bytes) == checksum
}

impl Header {
    pub fn encode(kind: u32, payload: &[u8]) -> [[u8; 4]; 4] {
        let mut words = [kind, payload.len() as u32, crc32fast::hash(payload), 0].map(u32::to_le_bytes);
        words[3] = crc32fast::hash(words[..3].as_flattened()).to_le_bytes();
        words
    }

    pub fn decode(words: [[u8; 4]; 4]) -> Option<Self> {
        let [kind, payload_bytes, checksum, own_checksum] = words.map(u32::from_le_bytes);
        let is_sound = has_checksum(words[..3].as_flattened(), own_checksum) && payload_bytes <= MAX_PAYLOAD_BYTES;
        is_sound.then_some(Self { kind, payload_bytes, checksum })
    }

    pub fn matches(&self, payload: &[u8]) -> bool {
        has_checksum(payload, self.checksum)
    }
}
