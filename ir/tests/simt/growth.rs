//! Lowered code grows in step with the waits, barriers and assertions of a kernel.

use cuvee_ir::analysis::Cfg;
use cuvee_ir::{
    Access, Barrier, Builder, Function, Lowered, Module, Op, Order, Scope, Space, Synchronize, Terminator, Type, Value,
    Values, Variant,
};

use crate::devices;
use crate::kernels::{Kernel, kernel};

const THREADS: u32 = 64;
/// Steps of the smaller kernel. The larger has `SCALE` times as many.
const STEPS: u32 = 40;
const SCALE: u32 = 3;
/// Between the addresses of two functions.
const SPACING: u32 = 16;

/// Instructions, blocks, and the arguments of edges, each of which a driver has to compile.
fn size(function: &Function) -> usize {
    let of_block = |block| {
        let data = &function.blocks[block];
        1 + data.insts.len() + data.terminator.uses().count()
    };
    Cfg::new(function).order.into_iter().map(of_block).sum()
}

/// Checks that a step costs no more in a longer kernel, nor over `most` in either. Gives the longer for subgroups of 32.
fn grows_in_step(most: usize, module: impl Fn(u32) -> Module) -> Lowered {
    let lower = |steps, device| cuvee_ir::lower(module(steps), &Variant::new([THREADS, 1, 1]), device).unwrap();
    let [native, _, _, emulated] = &devices();
    let [longer, _] = [native, emulated].map(|device| {
        let shorter = size(&lower(STEPS, device).body) / STEPS as usize;
        let lowered = lower(SCALE * STEPS, device);
        let longer = size(&lowered.body) / (SCALE * STEPS) as usize;
        assert!(10 * longer <= 11 * shorter && shorter <= most, "a step costs {shorter}, and then {longer}");
        lowered
    });
    longer
}

fn repeated(steps: u32, step: impl Fn(&Kernel, u32)) -> Module {
    Module::new(kernel(|k| (0..steps).for_each(|number| step(k, number))), 8)
}

fn hand_over(k: &Kernel, number: u32) {
    k.b.if_then(k.b.ne(k.thread, number % THREADS), || k.await_flag(number % 32));
    k.raise_flag(number % 32);
}

#[test]
fn assertions_between_barriers_need_no_rounds() {
    let step = |k: &Kernel, _| {
        k.fail_if(k.b.eq(k.hash(), 0), || ());
        k.see(k.thread);
        k.barrier(Barrier::Wait, 0, 0);
    };
    let lowered = grows_in_step(80, |steps| repeated(steps, step));
    assert_eq!(lowered.interface.emulations, [""; 0]);
}

#[test]
fn waits_with_assertions_need_only_rounds_of_their_own() {
    let step = |k: &Kernel, number| {
        hand_over(k, number);
        k.fail_if(k.b.eq(k.hash(), 0), || ());
        k.see(k.thread);
        k.barrier(Barrier::Wait, 0, 0);
    };
    let lowered = grows_in_step(300, |steps| repeated(steps, step));
    assert_eq!(lowered.interface.emulations, ["independent lanes"]);
}

/// It sleeps until the word at its argument is set.
fn waiter(number: u32) -> Function {
    let mut function = Function::new("waiter", &[Type::B64], &[]);
    function.address = Some(((number + 1) * SPACING).into());
    let flag = function.params()[0];
    let b = Builder::new(&mut function);
    b.do_while([], |nothing: [Value; 0]| {
        b.emit(Op::Sync(Synchronize::Sleep), &[b.u32(number)], &[]);
        (b.eq(b.load(Access::ordered(Space::Global, Order::Acquire, Scope::Device), Type::B32, flag), number), nothing)
    });
    b.terminate(Terminator::Return(Values::new()));
    function
}

#[test]
fn waits_behind_pointers_need_one_kind_of_rounds() {
    let step = |k: &Kernel, number| {
        hand_over(k, number);
        k.b.emit(Op::CallIndirect, &[k.b.resize_u(k.hash(), Type::B64), k.b.u64(0)], &[]);
        k.see(k.thread);
        k.barrier(Barrier::Wait, 0, 0);
    };
    let module = |steps| {
        let mut module = repeated(steps, step);
        (0..steps).for_each(|number| _ = module.functions.push(waiter(number)));
        module
    };
    let lowered = grows_in_step(400, module);
    assert_eq!(lowered.interface.emulations, ["resumable threads"]);
    assert!(lowered.local_bytes <= 64, "{} bytes", lowered.local_bytes);
}
