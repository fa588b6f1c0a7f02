//! One thread's progress through a function, for the two machines to schedule.

use cuvee_ir::{
    Atomic, Block, Def, Entity, Function, Implicit, Inst, InstData, Lowered, Op, Space, Special, Terminator, Value,
    eval, mailbox,
};
use smallvec::SmallVec;

/// What memory holds before it is written.
const GARBAGE: u8 = 1;
pub const OUTPUT_BYTES: usize = 1024;

/// What the runtime gives a kernel. The mailbox's ring has no room.
const STOP: u64 = OUTPUT_BYTES as u64;
const LAUNCH_COUNTER: u64 = STOP + 8;
pub const MAILBOX: u64 = LAUNCH_COUNTER + 16;

/// Global addresses start at 0, and every argument of the program's own is 0.
pub struct Memory {
    pub global: Vec<u8>,
    /// The implicit ones, by their offsets.
    arguments: Vec<(u64, u64)>,
    shared: Vec<u8>,
}

impl Memory {
    pub fn new(shared_bytes: u32) -> Self {
        Self { global: vec![0; OUTPUT_BYTES], arguments: Vec::new(), shared: vec![GARBAGE; shared_bytes as usize] }
    }

    pub fn for_lowered(kernel: &Lowered) -> Self {
        let mut memory = Self::new(kernel.shared_bytes);
        for &(implicit, offset) in &kernel.interface.implicit {
            let address = match implicit {
                Implicit::Stop => STOP,
                Implicit::LaunchCounter => LAUNCH_COUNTER,
                Implicit::Mailbox => MAILBOX,
                _ => continue,
            };
            memory.arguments.push((offset.into(), address));
            memory.global.resize((MAILBOX + mailbox::RING) as usize, 0);
        }
        memory
    }

    fn argument(&self, offset: u64) -> u64 {
        self.arguments.iter().find(|&&(at, _)| at == offset).map_or(0, |&(_, value)| value)
    }

    fn bytes(&mut self, space: Space, address: u64, count: u32) -> &mut [u8] {
        let all = if space == Space::Shared { &mut self.shared } else { &mut self.global };
        &mut all[address as usize..][..count as usize]
    }

    pub fn read(&mut self, space: Space, address: u64, count: u32) -> u64 {
        self.bytes(space, address, count).iter().rev().fold(0, |above, &byte| above << 8 | u64::from(byte))
    }

    fn write(&mut self, space: Space, address: u64, count: u32, bits: u64) {
        self.bytes(space, address, count).copy_from_slice(&bits.to_le_bytes()[..count as usize]);
    }
}

#[derive(Clone)]
pub struct Thread<'a> {
    function: &'a Function,
    pub id: usize,
    values: Vec<u64>,
    /// `None` once the thread has exited.
    pub block: Option<Block>,
    next: usize,
}

impl<'a> Thread<'a> {
    pub fn start(function: &'a Function, count: u32) -> Vec<Self> {
        let initial = |def, mask: u64| if let Def::Const(bits) = def { bits } else { 0xa5a5_a5a5_a5a5_a5a5 & mask };
        let values = function.values.values().map(|value| initial(value.def, value.ty.mask())).collect();
        let first = Self { function, id: 0, values, block: Some(function.entry), next: 0 };
        (0..count as usize).map(|id| Self { id, ..first.clone() }).collect()
    }

    pub fn at(&self) -> Option<Inst> {
        self.function.blocks[self.block?].insts.get(self.next).copied()
    }

    pub fn inst(&self) -> Option<&'a InstData> {
        self.at().map(|inst| &self.function.insts[inst])
    }

    fn value(&self, value: Value) -> u64 {
        self.values[value.index()]
    }

    /// An operand of the next instruction; 0 past its last.
    pub fn arg(&self, index: usize) -> u64 {
        self.inst().and_then(|inst| inst.args.get(index)).map_or(0, |&arg| self.value(arg))
    }

    /// Completes the next instruction with these results.
    pub fn finish(&mut self, results: &[u64]) {
        for (result, &bits) in self.inst().into_iter().flat_map(|inst| inst.results.iter()).zip(results) {
            self.values[result.index()] = bits & self.function.ty(result).mask();
        }
        self.next += 1;
    }

    /// Runs the next instruction or terminator, which is none in which threads meet.
    pub fn step(&mut self, memory: &mut Memory) {
        let Some(inst) = self.inst() else { return self.leave_block() };
        let args: SmallVec<[u64; 5]> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        let size = |value| self.function.ty(value).bytes();
        let address = inst.op.access().map_or(0, |access| args[0].wrapping_add_signed(access.offset.into()));
        let address = if inst.op.access().is_some_and(|access| access.space == Space::Shared) {
            address as u32 as u64
        } else {
            address
        };
        let mut results = SmallVec::<[u64; 4]>::new();
        match inst.op {
            Op::Special(Special::FlatThreadId) => results.push(self.id as u64),
            Op::Special(_) => results.push(0),
            Op::Fence(..) => {}
            Op::Load(access) if access.space == Space::Param => {
                let offsets = (address..).step_by(size(inst.results.first()) as usize);
                results.extend(offsets.take(inst.results.len()).map(|offset| memory.argument(offset)));
            }
            Op::Load(access) => {
                let read = |(result, index)| {
                    memory.read(access.space, address + index * u64::from(size(result)), size(result))
                };
                results.extend(inst.results.iter().zip(0..).map(read));
            }
            Op::Store(access) => {
                for (&value, index) in inst.args[1..].iter().zip(0..) {
                    memory.write(
                        access.space,
                        address + index * u64::from(size(value)),
                        size(value),
                        self.value(value),
                    );
                }
            }
            Op::Atomic(op, access) => {
                let old = memory.read(access.space, address, 4);
                let new = match op {
                    Atomic::Add => old + args[1],
                    Atomic::And => old & args[1],
                    Atomic::Or => old | args[1],
                    Atomic::CompareExchange if old == args[1] => args[2],
                    Atomic::CompareExchange => old,
                    _ => panic!("{op:?} is not modelled"),
                };
                memory.write(access.space, address, 4, new);
                results.push(old);
            }
            op => {
                let operand = self.function.ty(inst.args[0]);
                let result = self.function.ty(inst.results.first());
                results.push(eval::fold(op, &args, operand, result).unwrap_or_else(|| panic!("{op:?} of {args:?}")));
            }
        }
        self.finish(&results);
    }

    fn leave_block(&mut self) {
        let function = self.function;
        let edge = self.block.and_then(|block| match &function.blocks[block].terminator {
            Terminator::Jump(edge) => Some(edge),
            Terminator::Branch { condition, edges, .. } => Some(&edges[usize::from(self.value(*condition) == 0)]),
            Terminator::Exit => None,
            other => panic!("thread {} came to {other:?}", self.id),
        });
        if let Some(edge) = edge {
            let args: SmallVec<[u64; 16]> = edge.args.iter().map(|&arg| self.value(arg)).collect();
            function.blocks[edge.target]
                .params
                .iter()
                .zip(args)
                .for_each(|(param, bits)| self.values[param.index()] = bits);
        }
        (self.block, self.next) = (edge.map(|edge| edge.target), 0);
    }
}

pub fn mask_of(lanes: impl Iterator<Item = usize>, size: usize) -> u64 {
    lanes.fold(0, |mask, id| mask | 1 << (id % size))
}

pub fn reduce(op: cuvee_ir::Binary, values: impl Iterator<Item = u64>) -> u64 {
    let word = cuvee_ir::Type::B32;
    values.reduce(|total, value| eval::fold(Op::Binary(op), &[total, value], word, word).unwrap()).unwrap()
}
