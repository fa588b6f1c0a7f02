//! Stream memory operations.

use crate::abi::*;

const WAIT_32: u32 = 1;
const WRITE_32: u32 = 2;
const WAIT_64: u32 = 4;
const WRITE_64: u32 = 5;
const BARRIER: u32 = 6;

/// `CUstreamBatchMemOpParams`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct WordDescription {
    kind: u32,
    pointer: u64,
    value: u64,
    flags: u32,
    reserved: [u64; 2],
}

impl WordDescription {
    pub fn get(self) -> Result<WordOperation> {
        let word = if self.kind < WAIT_64 { Word::U32(self.value as u32) } else { Word::U64(self.value) };
        match self.kind {
            WAIT_32 | WAIT_64 => {
                Ok(WordOperation::Wait(self.pointer, word, Comparison::from_repr(self.flags).or_invalid()?))
            }
            WRITE_32 | WRITE_64 if self.flags <= 1 => Ok(WordOperation::Write(self.pointer, word)),
            BARRIER => Ok(WordOperation::Barrier),
            _ => invalid(),
        }
    }

    pub fn of(operation: &WordOperation) -> Self {
        let (kinds, pointer, word, flags) = match *operation {
            WordOperation::Wait(pointer, word, comparison) => ([WAIT_32, WAIT_64], pointer, word, comparison as u32),
            WordOperation::Write(pointer, word) => ([WRITE_32, WRITE_64], pointer, word, 0),
            WordOperation::Barrier => return Self { kind: BARRIER, ..Self::default() },
        };
        let (value, bytes) = word.parts();
        Self { kind: kinds[bytes / 8], pointer, value, flags, reserved: [0; 2] }
    }
}

pub fn operations(descriptions: Items<WordDescription>, count: u32, flags: u32) -> Result<Vec<WordOperation>> {
    require(flags == 0)?;
    descriptions.take(count as usize)?.iter().map(|description| description.get()).collect()
}

pub fn cuStreamBatchMemOp_v2(stream: Stream, count: u32, descriptions: Items<WordDescription>, flags: u32) -> Status {
    stream.operate_on_words(&operations(descriptions, count, flags)?)
}

fn single(stream: Stream, kind: u32, pointer: u64, value: u64, flags: u32) -> Status {
    stream.operate_on_words(&[WordDescription { kind, pointer, value, flags, reserved: [0; 2] }.get()?])
}

pub fn cuStreamWaitValue32_v2(stream: Stream, pointer: u64, value: u32, flags: u32) -> Status {
    single(stream, WAIT_32, pointer, value.into(), flags)
}

pub fn cuStreamWaitValue64_v2(stream: Stream, pointer: u64, value: u64, flags: u32) -> Status {
    single(stream, WAIT_64, pointer, value, flags)
}

pub fn cuStreamWriteValue32_v2(stream: Stream, pointer: u64, value: u32, flags: u32) -> Status {
    single(stream, WRITE_32, pointer, value.into(), flags)
}

pub fn cuStreamWriteValue64_v2(stream: Stream, pointer: u64, value: u64, flags: u32) -> Status {
    single(stream, WRITE_64, pointer, value, flags)
}
