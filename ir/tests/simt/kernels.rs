//! Kernels for the tests: a few words to write them with, and a generator that uses those at random.
//!
//! The generator takes no care that threads meet where they seem to. What deadlocks or races, the reference rejects.

use cuvee_ir::passes::ssa::promote_variables;
use cuvee_ir::{
    Access, Atomic, Barrier, Binary, Block, Builder, Function, Op, Order, Scope, Service, Space, Special, Synchronize,
    Type, Value, Var, Warp,
};
use fastrand::Rng;

pub const SHARED_BYTES: u32 = 1024;
pub const PLAIN: Access = Access::plain(Space::Shared);
pub const VOLATILE: Access = Access::ordered(Space::Shared, Order::Relaxed, Scope::Block);
pub const GLOBAL: Access = Access::plain(Space::Global);
const GLOBAL_ATOMIC: Access = Access::ordered(Space::Global, Order::AcquireRelease, Scope::Device);
/// Global words past the threads' results.
const LOCK: u64 = 1000;
const TOTAL: u64 = 1004;
const FLAG: u64 = 1008;

pub struct Kernel<'a, 'f> {
    pub b: &'a Builder<'f>,
    pub thread: Value,
    /// A hash of all that the thread has seen, and its result.
    hash: Var,
}

pub fn kernel(write: impl FnOnce(&Kernel)) -> Function {
    let mut function = Function::new("test", &[], &[]);
    let b = Builder::new(&mut function);
    let k = Kernel { b: &b, thread: b.special(Special::FlatThreadId), hash: b.variable(Type::B32) };
    b.set(k.hash, k.thread);
    k.see(b.u32(1));
    write(&k);
    k.finish();
    promote_variables(&mut function);
    function
}

impl Kernel<'_, '_> {
    pub fn hash(&self) -> Value {
        self.b.get(self.hash)
    }

    pub fn see(&self, value: Value) {
        let mixed = self.b.mul(self.b.add(self.hash(), self.b.resize_u(value, Type::B32)), 2_654_435_761u32);
        self.b.set(self.hash, self.b.xor(mixed, self.b.shr_u(mixed, 15)));
    }

    pub fn coin(&self) -> Value {
        self.b.lt_s(self.hash(), 0)
    }

    pub fn finish(&self) {
        self.b.store(GLOBAL, self.b.resize_u(self.slot(self.thread), Type::B64), self.hash());
        self.b.exit();
    }

    pub fn slot(&self, thread: Value) -> Value {
        self.b.mul(thread, 4)
    }

    pub fn sync(&self, op: Synchronize, args: &[Value], result: Option<Type>) {
        self.b.emit(Op::Sync(op), args, result.as_slice()).iter().for_each(|result| self.see(result));
    }

    pub fn barrier(&self, op: Barrier, id: u32, threads: u32) {
        let result = match op {
            Barrier::Wait | Barrier::Arrive => None,
            Barrier::Count => Some(Type::B32),
            Barrier::All | Barrier::Any => Some(Type::Pred),
        };
        let rare = self.b.eq(self.b.and(self.hash(), if op == Barrier::Count { 1 } else { 63 }), 0);
        let args = [self.b.u32(id), self.b.u32(threads), if op == Barrier::All { self.b.not(rare) } else { rare }];
        self.sync(Synchronize::Barrier(op), &args[..2 + usize::from(result.is_some())], result);
    }

    pub fn warp(&self, op: Warp, mask: Value) {
        let b = self.b;
        let (operands, result) = match op {
            Warp::Sync => (vec![], None),
            Warp::Shuffle => (vec![self.hash(), b.xor(b.lane(), 4)], Some(Type::B32)),
            Warp::Ballot => (vec![self.coin()], Some(Type::B32)),
            Warp::Any => (vec![b.eq(b.and(self.hash(), 15), 0)], Some(Type::Pred)),
            Warp::Match => (vec![b.pack(b.and(self.hash(), 1), b.and(self.hash(), 2))], Some(Type::B32)),
            Warp::Reduce(_) => (vec![self.hash()], Some(Type::B32)),
        };
        self.sync(Synchronize::Warp(op), &[vec![mask], operands].concat(), result);
    }

    /// Fails an assertion where `fails` holds, after running `first`.
    pub fn fail_if(&self, fails: Value, first: impl FnOnce()) {
        let b = self.b;
        b.if_then(fails, || {
            first();
            let no_text = b.u64(0);
            b.emit(Op::Service(Service::AssertFail), &[no_text, no_text, self.hash(), no_text], &[]);
            b.exit();
        });
    }

    pub fn spin_until(&self, done: impl FnOnce() -> Value) {
        self.b.do_while([], |_: [Value; 0]| (self.b.not(done()), []));
    }

    /// Gives `critical` the address of a global word that the lock guards.
    pub fn with_lock(&self, critical: impl FnOnce(Value)) {
        let b = self.b;
        self.spin_until(|| b.eq(b.compare_exchange(GLOBAL_ATOMIC, b.u64(LOCK), b.u32(0), 1), 0));
        critical(b.u64(TOTAL));
        b.atomic(Atomic::And, GLOBAL_ATOMIC, b.u64(LOCK), b.u32(0));
    }

    pub fn add_under_lock(&self) {
        self.with_lock(|total| {
            self.b.store(GLOBAL, total, self.b.add(self.b.load(GLOBAL, Type::B32, total), self.hash()))
        });
    }

    pub fn raise_flag(&self, bit: u32) {
        self.b.atomic(Atomic::Or, GLOBAL_ATOMIC, self.b.u64(FLAG), self.b.u32(1 << bit));
    }

    pub fn await_flag(&self, bit: u32) {
        let b = self.b;
        let access = Access { order: Order::Acquire, ..GLOBAL_ATOMIC };
        self.spin_until(|| b.ne(b.and(b.load(access, Type::B32, b.u64(FLAG)), 1 << bit), 0));
    }
}

#[derive(Clone, Copy)]
enum Statement {
    If,
    IfElse,
    Loop,
    Leave,
    Exit,
    Barrier,
    Warp,
    Exchange,
    Lock,
    HandOver,
    Pipeline,
}

struct Generator<'a, 'f> {
    k: &'a Kernel<'a, 'f>,
    between: &'a dyn Fn(&Kernel, u32),
    rng: Rng,
    threads: u32,
    statements: Vec<Statement>,
    warp_ops: Vec<Warp>,
    /// How far apart conditions may take threads.
    divergence: u32,
    /// The counter, latch and end of each loop around.
    loops: Vec<(Var, Block, Block)>,
    flags: u32,
}

/// A kernel, and its number of threads. `between` may add to it before each statement, and is given a random number.
pub fn random(seed: u64, between: impl Fn(&Kernel, u32)) -> (Function, u32) {
    use Statement::*;
    let mut rng = Rng::with_seed(seed);
    let threads = [24, 40, 64, 96][rng.usize(..4)];
    let extras =
        [Exit, Barrier, Barrier, self::Statement::Warp, self::Statement::Warp, Exchange, Lock, HandOver, Pipeline];
    let mut statements = vec![If, IfElse, Loop, Leave];
    (0..rng.usize(1..4)).for_each(|_| statements.extend([extras[rng.usize(..extras.len())]; 2]));
    use cuvee_ir::Warp as W;
    let all = [W::Sync, W::Shuffle, W::Ballot, W::Any, W::Match, W::Reduce(Binary::Add), W::Reduce(Binary::MinS)];
    let warp_ops = (0..rng.usize(1..3)).map(|_| all[rng.usize(..all.len())]).collect();
    let function = kernel(|k| {
        k.b.store(PLAIN, k.slot(k.thread), k.hash());
        k.barrier(cuvee_ir::Barrier::Wait, 0, 0);
        let divergence = rng.u32(2..7);
        Generator { k, between: &between, rng, threads, statements, warp_ops, divergence, loops: Vec::new(), flags: 0 }
            .body(3);
    });
    (function, threads)
}

impl Generator<'_, '_> {
    /// A number from 0 to 3.
    fn decision(&mut self) -> Value {
        let k = self.k;
        let b = self.k.b;
        let zero = b.argument(Type::B32, 0);
        let source = match self.rng.u32(..self.divergence) {
            0 => zero,
            1 => b.mul(k.thread, zero),
            2 => b.shr_u(k.thread, 5),
            3 => b.shr_u(k.thread, 3),
            4 => k.thread,
            _ => k.hash(),
        };
        let iteration = self.loops.last().map_or(zero, |&(counter, ..)| b.get(counter));
        b.and(b.add(b.add(source, iteration), self.rng.u32(..4)), 3)
    }

    fn condition(&mut self) -> Value {
        self.k.b.le_u(self.decision(), self.rng.u32(..3))
    }

    fn body(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(1..=depth + 1) {
            let number = self.rng.u32(..);
            self.k.see(self.k.b.u32(number));
            (self.between)(self.k, number);
            let choices = &self.statements[if depth == 0 { 3 } else { 0 }..];
            let statement = choices[self.rng.usize(..choices.len())];
            self.statement(statement, depth.saturating_sub(1));
        }
    }

    fn statement(&mut self, statement: Statement, depth: u32) {
        let k = self.k;
        let b = self.k.b;
        let before = k.hash();
        match statement {
            Statement::If => b.if_then(self.condition(), || self.body(depth)),
            Statement::IfElse => {
                let [one, other, join] = [(); 3].map(|()| b.new_block());
                b.branch(self.condition(), one, other);
                for arm in [one, other] {
                    b.switch_to(arm);
                    self.body(depth);
                    b.jump(join);
                }
                b.switch_to(join);
            }
            Statement::Loop => {
                let [header, latch, end] = [(); 3].map(|()| b.new_block());
                let counter = b.variable(Type::B32);
                let last = self.decision();
                b.set(counter, 0);
                b.jump(header);
                b.switch_to(header);
                self.loops.push((counter, latch, end));
                self.body(depth);
                self.loops.pop();
                b.jump(latch);
                b.switch_to(latch);
                b.set(counter, b.add(b.get(counter), 1));
                b.branch(b.lt_u(b.get(counter), last), header, end);
                b.switch_to(end);
                k.see(b.get(counter));
            }
            Statement::Leave if self.loops.is_empty() => {}
            Statement::Leave => {
                let (_, latch, end) = self.loops[self.rng.usize(..self.loops.len())];
                let stay = b.new_block();
                b.branch(self.condition(), if self.rng.bool() { latch } else { end }, stay);
                b.switch_to(stay);
            }
            Statement::Exit => b.if_then(b.eq(self.decision(), 0), || {
                if self.rng.bool() {
                    b.store(PLAIN, k.slot(k.thread), k.hash());
                    k.finish();
                }
                b.exit();
            }),
            Statement::Barrier => {
                k.barrier([Barrier::Wait, Barrier::Count, Barrier::All, Barrier::Any][self.rng.usize(..4)], 0, 0)
            }
            Statement::Warp => {
                let tile = b.shl(b.u32(0xff), b.and(k.thread, 24));
                k.warp(
                    self.warp_ops[self.rng.usize(..self.warp_ops.len())],
                    if self.rng.u8(..4) == 0 { tile } else { b.u32(u32::MAX) },
                );
            }
            Statement::Exchange => {
                let in_warp = self.rng.bool();
                let meet =
                    || if in_warp { k.warp(Warp::Sync, b.u32(u32::MAX)) } else { k.barrier(Barrier::Wait, 0, 0) };
                let other = if in_warp { b.xor(k.thread, 5) } else { b.sub(b.u32(self.threads - 1), k.thread) };
                b.store(PLAIN, k.slot(k.thread), k.hash());
                meet();
                k.see(b.load(PLAIN, Type::B32, k.slot(other)));
                meet();
            }
            Statement::Lock => b.if_then(b.eq(b.and(k.thread, 11), 0), || k.add_under_lock()),
            Statement::HandOver => {
                self.flags = (self.flags + 1) % 32;
                let giver = self.rng.u32(..self.threads);
                b.if_then(b.and(b.ne(k.thread, giver), self.condition()), || k.await_flag(self.flags));
                k.raise_flag(self.flags);
            }
            Statement::Pipeline if self.threads < 64 => {}
            Statement::Pipeline => {
                let warp = b.shr_u(k.thread, 5);
                b.if_then(b.eq(warp, 1), || {
                    b.store(PLAIN, k.slot(k.thread), k.hash());
                    k.barrier(Barrier::Arrive, 1, 64);
                    k.barrier(Barrier::Count, 2, 64);
                });
                b.if_then(b.eq(warp, 0), || {
                    k.barrier(Barrier::Wait, 1, 64);
                    k.see(b.load(PLAIN, Type::B32, k.slot(b.add(k.thread, 32))));
                    k.barrier(Barrier::Count, 2, 64);
                });
            }
        }
        k.see(before);
    }
}
