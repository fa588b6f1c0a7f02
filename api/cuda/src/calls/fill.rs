//! Fills.

use crate::abi::*;

fn now(fill: Fill) -> Status {
    Handle::NULL.stream()?.fill(&fill, Wait::Synchronous)
}

pub fn cuMemsetD8_v2(pointer: u64, value: u8, count: u64) -> Status {
    now(Fill::linear(pointer, Pattern::U8(value), count))
}

pub fn cuMemsetD16_v2(pointer: u64, value: u16, count: u64) -> Status {
    now(Fill::linear(pointer, Pattern::U16(value), count))
}

pub fn cuMemsetD32_v2(pointer: u64, value: u32, count: u64) -> Status {
    now(Fill::linear(pointer, Pattern::U32(value), count))
}

pub fn cuMemsetD2D8_v2(pointer: u64, pitch: u64, value: u8, width: u64, rows: u64) -> Status {
    now(Fill { pointer, pattern: Pattern::U8(value), width, rows, pitch })
}

pub fn cuMemsetD2D16_v2(pointer: u64, pitch: u64, value: u16, width: u64, rows: u64) -> Status {
    now(Fill { pointer, pattern: Pattern::U16(value), width, rows, pitch })
}

pub fn cuMemsetD2D32_v2(pointer: u64, pitch: u64, value: u32, width: u64, rows: u64) -> Status {
    now(Fill { pointer, pattern: Pattern::U32(value), width, rows, pitch })
}

pub fn cuMemsetD8Async(pointer: u64, value: u8, count: u64, stream: Stream) -> Status {
    cuMemsetD2D8Async(pointer, 0, value, count, 1, stream)
}

pub fn cuMemsetD16Async(pointer: u64, value: u16, count: u64, stream: Stream) -> Status {
    cuMemsetD2D16Async(pointer, 0, value, count, 1, stream)
}

pub fn cuMemsetD32Async(pointer: u64, value: u32, count: u64, stream: Stream) -> Status {
    cuMemsetD2D32Async(pointer, 0, value, count, 1, stream)
}

pub fn cuMemsetD2D8Async(pointer: u64, pitch: u64, value: u8, width: u64, rows: u64, stream: Stream) -> Status {
    stream.fill(&Fill { pointer, pattern: Pattern::U8(value), width, rows, pitch }, Wait::Asynchronous)
}

pub fn cuMemsetD2D16Async(pointer: u64, pitch: u64, value: u16, width: u64, rows: u64, stream: Stream) -> Status {
    stream.fill(&Fill { pointer, pattern: Pattern::U16(value), width, rows, pitch }, Wait::Asynchronous)
}

pub fn cuMemsetD2D32Async(pointer: u64, pitch: u64, value: u32, width: u64, rows: u64, stream: Stream) -> Status {
    stream.fill(&Fill { pointer, pattern: Pattern::U32(value), width, rows, pitch }, Wait::Asynchronous)
}
