//! The children that a ray has still to visit.
//!
//! One entry stands for all those of a node, so a tree needs no more entries than it has levels. It is the node's offset
//! and an *order*: the bits of the distance to the nearest of them, with a code for each in the lowest few.
//! Orders compare as signed integers. Negative distances then come first, in the wrong order, which costs only time.

use std::array::from_fn;

use cuvee_ir::Type;
use cuvee_ir::lang::*;

use crate::node::{self, IS_LEAF, Meeting, NOTHING, WIDTH};
use crate::structure::{MOST_LEVELS, Record};
use crate::thread::LOCAL;

/// At the bottom of the stack.
pub const DONE: u32 = NOTHING - 1;
/// On the stack below the nodes of an instance.
pub const LEAVE_INSTANCE: u32 = NOTHING - 2;
/// Never on the stack. In place of a root, it sends the ray to the structure's twin.
pub const ASK_TWIN: u32 = NOTHING - 3;

/// A code is this bit and the child's place in its node.
const IS_CODE: u32 = WIDTH as u32;
const CODE_BITS: u32 = IS_CODE.ilog2() + 1;
const CODE: u32 = (1 << CODE_BITS) - 1;
const ALL_CODES: u32 = (1 << (CODE_BITS * (WIDTH as u32 - 1))) - 1;
/// Past every distance, and without a code.
const MISSED: u32 = i32::MAX as u32 & !CODE;
/// These exchanges sort any four.
const SORTING_NETWORK: [[usize; 2]; 5] = [[0, 1], [2, 3], [0, 2], [1, 3], [1, 2]];
const WORD_BYTES: u32 = size_of::<u32>() as u32;
const ENTRY_BYTES: u32 = 2 * WORD_BYTES;

pub struct Stack {
    /// The last entry, which stays in registers.
    top: Var<[U32; 2]>,
    /// The address past the others.
    end: Var<U32>,
}

impl Stack {
    pub fn new(trees: u32) -> Self {
        let start = raw(|b| b.new_slot(trees * (MOST_LEVELS + 1) * ENTRY_BYTES, ENTRY_BYTES));
        let stack = Self { top: Var::new([U32::from(0); 2]), end: Var::new(U32::of(start)) };
        stack.push_mark(DONE);
        stack
    }

    pub fn push_mark(&self, mark: u32) {
        self.push([mark.into(), IS_CODE.into()]);
    }

    fn push(&self, entry: [U32; 2]) {
        let end = self.end.get();
        for (address, word) in [end, end + WORD_BYTES].into_iter().zip(self.top.get()) {
            raw(|b| b.store(LOCAL, address.value(), word.value()));
        }
        self.end.set(end + ENTRY_BYTES);
        self.top.set(entry);
    }

    fn drop_top(&self) {
        self.end.update(|end| end - ENTRY_BYTES);
        let end = self.end.get();
        self.top.set([end, end + WORD_BYTES].map(|at| U32::of(raw(|b| b.load(LOCAL, Type::B32, at.value())))));
    }

    pub fn is_done(&self) -> Bool {
        self.top.get()[0].eq(DONE)
    }

    /// Gives the nearest child that the ray enters, or [`NOTHING`], and keeps the others.
    pub fn take_nearest(&self, node: U32, meetings: [Meeting; WIDTH]) -> U32 {
        let mut keys: [U32; WIDTH] = from_fn(|slot| {
            let Meeting { enters, distance, .. } = meetings[slot];
            enters.select(distance.to_bits() & !CODE | (IS_CODE | slot as u32), MISSED)
        });
        let unsorted = keys;
        for [first, second] in SORTING_NETWORK {
            let [a, b] = [keys[first], keys[second]].map(U32::to::<I32>);
            [keys[first], keys[second]] = [a.min(b), a.max(b)].map(I32::to);
        }
        when(keys[1].ne(MISSED), || {
            let later = (keys[2] & CODE) << CODE_BITS | (keys[3] & CODE) << (2 * CODE_BITS);
            self.push([node, keys[1] & (!ALL_CODES | CODE) | later]);
        });
        let choose = |other, slot: usize| unsorted[slot].eq(keys[0]).select(meetings[slot].child, other);
        keys[0].eq(MISSED).select(U32::from(NOTHING), (1..WIDTH).fold(meetings[0].child, choose))
    }

    /// Gives the next child or mark, past any that lie beyond a distance.
    pub fn pop(&self, structure: U64, distance: F32) -> U32 {
        let limit = distance.abs().to_bits() | ALL_CODES;
        while_loop(|| self.top.get()[1].to::<I32>().gt(limit.to::<I32>()), || self.drop_top());
        let [node, order] = self.top.get();
        let child = || Record::within(structure, node).word(order % IS_CODE + node::CHILDREN);
        let next = if_else(node.lt(IS_LEAF), child, || node);
        let later = (order & ALL_CODES) >> CODE_BITS;
        if_else(later.eq(0), || self.drop_top(), || self.top.set([node, order & !ALL_CODES | later]));
        next
    }
}
