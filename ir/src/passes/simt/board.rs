//! The shared memory through which the threads of a block vote and exchange values.
//!
//! Every invocation must reach each operation here. Each costs one barrier: uses alternate between two buffers, and
//! no thread can write a buffer again before all have passed the barrier that follows their reading it.

use super::graph::{counter, new_entry};
use crate::{
    Access, Atomic, Builder, Function, Kernel, Op, Order, Scope, Space, Special, Synchronize, Type, Value, Values, Var,
};
use std::cell::{Cell, OnceCell, RefCell};

/// Marks an access as the board's own, with an address that counts from its start, until [`Board::place`].
const UNPLACED: i32 = 1;
pub const PLAIN: Access = Access { offset: UNPLACED, ..Access::plain(Space::Shared) };
pub const ATOMIC: Access = Access { offset: UNPLACED, ..Access::ordered(Space::Shared, Order::Relaxed, Scope::Block) };

pub fn barrier(b: &Builder, orders_global: bool) {
    b.emit(Op::Sync(Synchronize::WorkgroupBarrier { orders_global }), &[], &[]);
}

/// Code that the first thread of a block runs before any other goes on.
pub type Preparation = Box<dyn FnOnce(&Builder)>;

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
        let turn = b.add(read(b, self.uses), 1);
        b.set(self.uses, turn);
        (turn, b.add(b.mul(b.and(turn, 1), self.bytes), self.address))
    }
}

/// `Builder::get` would take the value from an earlier use in this block, and a later pass may put one between.
fn read(b: &Builder, counter: Var) -> Value {
    b.emit(Op::Get(counter), &[], &[Type::B32]).first()
}

pub struct Board {
    /// The shared bytes that the program leaves free.
    room: u32,
    end: Cell<u32>,
    /// Threads, rounded up to whole warps.
    lanes: u32,
    zeroed_words: RefCell<Vec<u32>>,
    flags: OnceCell<Buffers>,
    /// With the total that each counter had when it was last read, the next one's first.
    counters: OnceCell<(Buffers, [Var; 2])>,
    exchange: OnceCell<Buffers>,
    planes: RefCell<Vec<u32>>,
    /// The word that says that a thread of the block has failed.
    failure: OnceCell<u32>,
}

impl Board {
    pub fn new(kernel: &Kernel) -> Self {
        Self {
            room: kernel.capabilities.max_shared_bytes.saturating_sub(kernel.shared_bytes.next_multiple_of(16)),
            end: 0.into(),
            lanes: kernel.interface.workgroup_size.next_multiple_of(32),
            zeroed_words: RefCell::default(),
            flags: OnceCell::new(),
            counters: OnceCell::new(),
            exchange: OnceCell::new(),
            planes: RefCell::default(),
            failure: OnceCell::new(),
        }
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

    /// Tells the block that this thread has failed. Unlike the rest, this needs no other thread.
    pub fn fail(&self, b: &Builder) {
        let word = *self.failure.get_or_init(|| self.reserve_zeroed(1));
        b.store(ATOMIC, b.u32(word), b.u32(1));
    }

    /// Whether a thread has been seen to [fail](Self::fail). Every failure must be built before this.
    pub fn has_failed(&self, b: &Builder) -> Value {
        self.failure.get().map_or(b.bool(false), |&word| b.ne(b.load(ATOMIC, Type::B32, b.u32(word)), 0))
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
        let before = read(b, this);
        let total = b.load(PLAIN, Type::B32, word);
        b.set(this, read(b, other));
        b.set(other, total);
        b.sub(total, before)
    }

    /// How many values [`Self::post`] should take at once.
    pub fn planes(&self) -> usize {
        (self.room.min(16 << 10) / (8 * self.lanes)).clamp(1, 8) as usize
    }

    /// Publishes `b8` or `b32` values from each thread. Gives the address of each one's array of this warp's 32.
    pub fn post(&self, b: &Builder, values: &[Value]) -> Values {
        let mut planes = self.planes.borrow_mut();
        while planes.len() < values.len() {
            planes.push(self.reserve(2 * self.lanes));
        }
        let create = || Buffers { address: 0, bytes: 4 * self.lanes, uses: counter(b) };
        let thread = b.special(Special::FlatThreadId);
        let (_, buffer) = self.exchange.get_or_init(create).next(b);
        let publish = |(&value, &plane): (&Value, &u32)| {
            let place = |index| b.add(b.add(buffer, b.mul(index, b.ty(value).bytes())), plane);
            b.store(PLAIN, place(thread), value);
            place(b.and(thread, !31))
        };
        let arrays = values.iter().zip(planes.iter()).map(publish).collect();
        barrier(b, false);
        arrays
    }

    /// Puts the board in shared memory, or in global memory if the program's own would then no longer fit.
    pub fn place(&self, kernel: &mut Kernel) {
        let bytes = self.end.get();
        if bytes == 0 {
            return;
        }
        let crowds_out = bytes > self.room && kernel.shared_bytes <= kernel.capabilities.max_shared_bytes;
        let start = if crowds_out { None } else { Some(kernel.reserve_shared(bytes)) };
        if crowds_out {
            kernel.interface.scratch_bytes_per_block = bytes.into();
        }
        kernel.body.rewrite(|b, inst| {
            let mut op = inst.op;
            let mut args = inst.args.clone();
            if let (Op::Sync(sync), None) = (op, start) {
                return Some(b.emit_like(inst, Op::Sync(sync.ordering_global()), &args));
            }
            let access = op.access_mut().filter(|access| access.offset == UNPLACED)?;
            let (space, address) = match start {
                Some(start) => (Space::Shared, b.add(args[0], start)),
                None => (Space::Global, b.add(b.special(Special::BlockScratch), b.resize_u(args[0], Type::B64))),
            };
            (*access, args[0]) = (Access { space, offset: 0, ..*access }, address);
            Some(b.emit_like(inst, op, &args))
        });
    }

    /// Starts the kernel by clearing what needs it, and with the preparations.
    pub fn open(&self, function: &mut Function, preparations: Vec<Preparation>) {
        let body = function.entry;
        let entry = new_entry(function);
        let b = Builder::at(function, entry);
        let words = self.zeroed_words.borrow();
        if !preparations.is_empty() || !words.is_empty() {
            b.if_then(b.eq(b.special(Special::FlatThreadId), 0), || {
                words.iter().for_each(|&word| b.store(PLAIN, b.u32(word), b.u32(0)));
                preparations.into_iter().for_each(|prepare| prepare(&b));
            });
            barrier(&b, false);
        }
        b.jump(body);
    }
}
