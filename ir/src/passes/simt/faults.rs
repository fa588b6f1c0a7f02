//! Ends the threads that wait for one that has failed.
//!
//! No API can stop a running dispatch, so a thread that traps only reports its fault and exits. In a kernel where that
//! can happen, each waiting loop looks for such a report now and then.

use super::graph;
use super::polling::Poll;
use crate::analysis::Cfg;
use crate::passes::ssa::promote_variables;
use crate::{
    Access, Block, Builder, Effect, Function, Implicit, InstData, Op, Order, Scope, Space, Type, Value, mailbox,
};

/// The report lies in the host's memory, which is slow to read.
const POLLS_BETWEEN_LOOKS: u32 = 1024;
const REPORT: Access = Access::ordered(Space::Global, Order::Relaxed, Scope::System);

pub fn stop_waiting(function: &mut Function, polls: &[Poll]) {
    if !polls.iter().any(|poll| poll.stationary) || !can_fail(function) {
        return;
    }
    let b = Builder::at(function, function.entry);
    let count = graph::counter(&b);
    for &Poll { header, .. } in polls.iter().filter(|poll| poll.stationary) {
        let rest = b.function_mut().split_block(header, 0);
        b.switch_to(header);
        let polled = b.add(b.get(count), 1);
        b.set(count, polled);
        b.if_then(b.eq(b.and(polled, POLLS_BETWEEN_LOOKS - 1), 0), || {
            let fault = b.load(REPORT, Type::B32, b.add(b.implicit(Implicit::Mailbox), mailbox::FAULT));
            b.if_then(b.ne(fault, 0), || b.exit());
        });
        b.jump(rest);
    }
    promote_variables(function);
}

fn can_fail(function: &Function) -> bool {
    const { assert!(mailbox::FAULT == 0) };
    let reports = |inst: &InstData| {
        inst.op == Op::Store(REPORT) && function.producer(inst.args[0]).is_some_and(|at| is(at, Implicit::Mailbox))
    };
    let cfg = Cfg::new(function);
    let is_possible = |block: Block| match cfg.predecessors[block][..] {
        [] => true,
        ref sources => sources.iter().any(|&source| match function.blocks[source].terminator.operands() {
            &[condition] => !tests_only_launch_counter(function, condition),
            _ => true,
        }),
    };
    cfg.order.iter().any(|&block| function.insts_of(block).any(reports) && is_possible(block))
}

pub fn is(inst: &InstData, implicit: Implicit) -> bool {
    inst.op == Op::Special(crate::Special::Implicit(implicit))
}

/// Every grid barrier traps if its workspace is null, which it never is.
fn tests_only_launch_counter(function: &Function, condition: Value) -> bool {
    const MAX_STEPS: usize = 16;
    let mut work = vec![condition];
    for _ in 0..MAX_STEPS {
        let Some(value) = work.pop() else { return true };
        match function.producer(value) {
            _ if function.as_const(value).is_some() => {}
            Some(inst) if is(inst, Implicit::LaunchCounter) => {}
            Some(inst) if inst.op.effect() == Effect::Pure && !inst.args.is_empty() => work.extend(&inst.args),
            _ => return false,
        }
    }
    false
}
