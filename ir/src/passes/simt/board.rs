//! The shared memory through which the threads of a block vote and exchange values.
//!
//! Every invocation must reach each operation here. Each costs one barrier: uses alternate between two buffers, and
//! no thread can write a buffer again before all have passed the barrier that follows their reading it.

use super::graph::{counter, new_entry};
use crate::{Access, Atomic, Builder, Function, Op, Order, Scope, Space, Special, Synchronize, Type, Value, Var};
use std::cell::{Cell, OnceCell, RefCell};

pub const PLAIN: Access = Access::plain(Space::Shared);
pub const ATOMIC: Access = Access::ordered(Space::Shared, Order::Relaxed, Scope::Block);

pub fn barrier(b: &Builder, orders_global: bool) {
    b.emit(Op::Sync(Synchronize::WorkgroupBarrier { orders_global }), &[], &[]);
}

/// Two buffers, and the number of times that they have been used.
#[derive(Clone, Copy)]
struct Buffers {
    address: u32,
    bytes: u32,
    uses: Var,
}

impl Buffers {
    /// The number of this use, from 1, and its buffer.
    fn next(self, b: &Builder) -> (Value, Value) {
        let turn = b.add(b.get(self.uses), 1);
        b.set(self.uses, turn);
        (turn, b.add(b.mul(b.and(turn, 1), self.bytes), self.address))
    }
}

pub struct Board {
    start: u32,
    end: Cell<u32>,
    /// Threads, rounded up to whole warps.
    lanes: u32,
    zeroed_words: RefCell<Vec<u32>>,
    flags: OnceCell<Buffers>,
    /// With the total that each counter had when it was last read, the next one's first.
    counters: OnceCell<(Buffers, [Var; 2])>,
    exchange: OnceCell<Buffers>,
}

impl Board {
    /// Uses the addresses from `start` up.
    pub fn new(start: u32, threads: u32) -> Self {
        Self {
            start,
            end: start.into(),
            lanes: threads.next_multiple_of(32),
            zeroed_words: RefCell::default(),
            flags: OnceCell::new(),
            counters: OnceCell::new(),
            exchange: OnceCell::new(),
        }
    }

    pub fn bytes(&self) -> u32 {
        self.end.get() - self.start
    }

    pub fn reserve(&self, words: u32) -> u32 {
        self.end.replace(self.end.get() + 4 * words.next_multiple_of(4))
    }

    pub fn reserve_zeroed(&self, words: u32) -> u32 {
        let address = self.reserve(words);
        self.zeroed_words.borrow_mut().extend((0..words).map(|word| address + 4 * word));
        address
    }

    fn buffers(&self, b: &Builder, words: u32, reserve: fn(&Self, u32) -> u32) -> Buffers {
        Buffers { address: reserve(self, 2 * words), bytes: 4 * words, uses: counter(b) }
    }

    /// Whether each of one or two predicates holds in any thread.
    pub fn any<const N: usize>(&self, b: &Builder, predicates: [Value; N], orders_global: bool) -> [Value; N] {
        let (turn, buffer) = self.flags.get_or_init(|| self.buffers(b, 2, Self::reserve_zeroed)).next(b);
        let words: [Value; N] = std::array::from_fn(|index| b.add(buffer, 4 * index as u32));
        for (predicate, word) in predicates.into_iter().zip(words) {
            b.if_then(predicate, || b.store(ATOMIC, word, turn));
        }
        barrier(b, orders_global);
        words.map(|word| b.eq(b.load(PLAIN, Type::B32, word), turn))
    }

    /// In how many threads a predicate holds.
    pub fn count(&self, b: &Builder, predicate: Value, orders_global: bool) -> Value {
        let create = || (self.buffers(b, 1, Self::reserve_zeroed), [counter(b), counter(b)]);
        let &(buffers, [this, other]) = self.counters.get_or_init(create);
        let (_, word) = buffers.next(b);
        b.if_then(predicate, || _ = b.atomic(Atomic::Add, ATOMIC, word, b.u32(1)));
        barrier(b, orders_global);
        let (before, total) = (b.get(this), b.load(PLAIN, Type::B32, word));
        b.set(this, b.get(other));
        b.set(other, total);
        b.sub(total, before)
    }

    /// Publishes a `b8` or `b32` value from each thread. Gives the address of the array of this warp's 32 values.
    pub fn post(&self, b: &Builder, value: Value) -> Value {
        let (_, buffer) = self.exchange.get_or_init(|| self.buffers(b, self.lanes, Self::reserve)).next(b);
        let (thread, bytes) = (b.special(Special::FlatThreadId), b.ty(value).bytes());
        b.store(PLAIN, b.add(buffer, b.mul(thread, bytes)), value);
        barrier(b, false);
        b.add(buffer, b.mul(b.and(thread, !31), bytes))
    }

    /// Starts the kernel by clearing what needs it. The first thread also runs `prepare`, before any other goes on.
    pub fn open(&self, function: &mut Function, prepare: Option<impl FnOnce(&Builder)>) {
        let (body, entry) = (function.entry, new_entry(function));
        let b = Builder::at(function, entry);
        let words = self.zeroed_words.borrow();
        if prepare.is_some() || !words.is_empty() {
            b.if_then(b.eq(b.special(Special::FlatThreadId), 0), || {
                words.iter().for_each(|&word| b.store(PLAIN, b.u32(word), b.u32(0)));
                prepare.into_iter().for_each(|prepare| prepare(&b));
            });
            barrier(&b, false);
        }
        b.jump(body);
    }
}
