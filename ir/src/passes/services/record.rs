//! Writes records into the mailbox's ring.

use super::{header, seen_by_host};
use crate::mailbox::{self, Stream, WORD_BYTES};
use crate::{Access, Atomic, Builder, Order, Scope, Space, Type, Value};

pub const GENERIC: Access = Access::plain(Space::Generic);
const RECORD: Access = Access::plain(Space::Global);

#[derive(Clone, Copy)]
pub enum Item<'a> {
    /// A `b32` or `b64` value.
    Word(Value),
    /// A generic pointer to text that ends in NUL, or null.
    String(Value),
    Literal(&'a [u8]),
}

/// A record is gone through twice: to measure it, and then to write it.
#[derive(Clone, Copy)]
pub enum Sink {
    Measure,
    /// Another thread may lengthen a string between the two, so nothing is written past `length`.
    Write {
        record: Value,
        length: Value,
    },
}

impl Sink {
    /// Appends an item at the `b32` offset `end`, and gives the new end.
    pub fn put(self, b: &Builder, end: Value, item: Item) -> Value {
        let word = |end, value| {
            if let Sink::Write { record, length } = self {
                b.store(RECORD, inside(b, record, length, end, WORD_BYTES), b.resize_u(value, Type::B64));
            }
            b.add(end, WORD_BYTES)
        };
        match item {
            Item::Word(value) => word(end, value),
            Item::Literal(text) => {
                let chunks = text.chunks(WORD_BYTES as usize);
                let words = chunks.map(|chunk| chunk.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
                [text.len() as u64].into_iter().chain(words).fold(end, |end, bits| word(end, b.u64(bits)))
            }
            Item::String(pointer) => {
                let (is_text, start) = (b.ne(pointer, 0), b.add(end, WORD_BYTES));
                let [count] = b.if_else(is_text, || [self.copy_text(b, start, pointer)], || [b.u32(0)]);
                word(end, b.select(is_text, b.resize_u(count, Type::B64), mailbox::NULL_STRING));
                b.add(start, b.and(b.add(count, WORD_BYTES - 1), !(WORD_BYTES - 1)))
            }
        }
    }

    /// Gives the length of the text.
    fn copy_text(self, b: &Builder, start: Value, pointer: Value) -> Value {
        let [count] = b.do_while([b.u32(0)], |[count]| {
            let byte = b.load(GENERIC, Type::B8, b.add(pointer, b.resize_u(count, Type::B64)));
            let goes_on = b.and(b.ne(byte, 0), b.lt_u(count, mailbox::MAX_STRING_BYTES));
            if let Sink::Write { record, length } = self {
                b.if_then(goes_on, || b.store(RECORD, inside(b, record, length, b.add(start, count), 1), byte));
            }
            (goes_on, [b.add(count, b.resize_u(goes_on, Type::B32))])
        });
        count
    }
}

fn inside(b: &Builder, record: Value, length: Value, offset: Value, bytes: u32) -> Value {
    let offset = if b.as_const(offset).is_some() { offset } else { b.min_u(offset, b.sub(length, bytes)) };
    b.add(record, b.resize_u(offset, Type::B64))
}

/// Sends one record. `contents` puts its items from the offset given, and gives the offset after them.
pub fn send(b: &Builder, stream: Stream, contents: impl Fn(Sink, Value) -> Value) {
    let counter = Access::ordered(Space::Global, Order::Relaxed, Scope::Device);
    let start = b.u32(mailbox::RECORD_HEADER_BYTES);
    let length = contents(Sink::Measure, start);
    let position = b.atomic(Atomic::Add, counter, header(b, mailbox::CLAIMED), b.resize_u(length, Type::B64));
    let end = b.add(position, b.resize_u(length, Type::B64));
    let limit = b.load(seen_by_host(Order::Relaxed), Type::B64, header(b, mailbox::LIMIT));
    let write = || {
        let mask = b.load(RECORD, Type::B64, header(b, mailbox::RING_MASK));
        let record = b.add(header(b, mailbox::RING), b.and(position, mask));
        b.store(RECORD, b.add(record, WORD_BYTES), b.pack(length, stream as u32));
        contents(Sink::Write { record, length }, start);
        b.store(seen_by_host(Order::Release), record, b.add(position, 1));
        []
    };
    let drop = || {
        b.atomic(Atomic::MaxU, counter, header(b, mailbox::DROPPED), end);
        []
    };
    b.if_else(b.and(b.le_u(end, limit), b.le_u(length, mailbox::MAX_RECORD_BYTES)), write, drop);
}

pub fn send_items(b: &Builder, stream: Stream, items: &[Item]) {
    send(b, stream, |sink, start| items.iter().fold(start, |end, &item| sink.put(b, end, item)));
}
