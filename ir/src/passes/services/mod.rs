//! Lowers what a kernel asks of its runtime to memory operations on the [`crate::mailbox`] and the heap.

pub mod bounds;
pub mod clock;
mod heap;
mod printf;
mod record;

use crate::lang::{Global, Scalar, U32, U64, implicit};
use crate::mailbox::{self, Stream};
use crate::passes::ssa::prepend;
use crate::{
    Block, Builder, Edge, Fault, Features, Implicit, Kernel, Op, Order, Result, Scope, Service, Terminator, Type,
    Values, replaced_by,
};
use heap::Counting;
use record::{Item, Ring};

/// Replaces every [`Service`] but those of the stack, and makes clocks rise. The result may use variables, and
/// [`Service::Failing`].
pub fn lower(kernel: &mut Kernel) -> Result<()> {
    clock::lower(kernel);
    if !kernel.body.insts.values().any(|inst| matches!(inst.op, Op::Service(_))) {
        return Ok(());
    }
    let ring = Ring::of(kernel);
    let has_wide_atomics = kernel.capabilities.has(Features::GLOBAL_ATOMICS64);
    let counting = if has_wide_atomics { Counting::Wide } else { Counting::Narrow };
    let last_error = kernel.body.vars.push(Type::B32);
    let entry = kernel.body.entry;
    prepend(&mut kernel.body, entry, |b| b.set(last_error, 0));
    let mut failed_assertion = None;
    kernel.body.rewrite(|b, inst| match (inst.op, &inst.args[..]) {
        (Op::Service(Service::Printf), &[format, arguments]) => {
            replaced_by(b.typed(|| printf::any_format(ring, U64::of(format), U64::of(arguments))).value())
        }
        (Op::Service(Service::PrintfLiteral), [arguments, words @ ..]) => {
            let bytes = words.iter().filter_map(|&word| b.as_const(word)).flat_map(u64::to_le_bytes);
            let format: Vec<_> = bytes.take_while(|&byte| byte != 0).collect();
            replaced_by(b.typed(|| printf::known_format(ring, &format, U64::of(*arguments))).value())
        }
        (Op::Service(Service::AssertFail), &[message, file, line, function]) => {
            // Since no thread comes back, one copy of the report serves every assertion.
            let report = *failed_assertion.get_or_insert_with(|| assertion_report(b, ring));
            // The texts are among the module's variables, so their offsets are constants and cost an assertion nothing.
            let [message, file, function] =
                [message, file, function].map(|text| b.sub(text, b.implicit(Implicit::Variables)));
            b.jump(Edge::new(report, &[message, file, line, function]));
            b.switch_to(b.new_block());
            Some(Values::new())
        }
        (Op::Service(Service::Trap(fault)), _) => {
            b.typed(|| report_fault(fault));
            Some(Values::new())
        }
        (Op::Service(Service::Malloc), &[bytes]) => {
            replaced_by(b.typed(|| heap::allocate(counting, U64::of(bytes))).value())
        }
        (Op::Service(Service::Free), &[pointer]) => {
            b.typed(|| heap::free(counting, U64::of(pointer)));
            Some(Values::new())
        }
        (Op::Service(Service::LastError), _) => replaced_by(b.get(last_error)),
        (Op::Service(Service::SetLastError), &[code]) => {
            b.set(last_error, code);
            Some(Values::new())
        }
        _ => None,
    });
    Ok(())
}

/// A word in the mailbox's header.
fn header<T: Scalar>(offset: u64) -> Global<T> {
    Global::at(implicit::<U64>(Implicit::Mailbox) + offset)
}

fn report_fault(fault: Fault) {
    header::<U32>(mailbox::FAULT).ordered(Order::Relaxed, Scope::System).store(fault as u32);
}

/// A block that takes the operands of [`Service::AssertFail`], with offsets for pointers, prints CUDA's message and exits.
fn assertion_report(b: &Builder, ring: Ring) -> Block {
    const FORMAT: &[u8] = b"%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n";
    let resumed = b.current_block();
    let report = b.new_block();
    let types = [Type::B64, Type::B64, Type::B32, Type::B64];
    let [message, file, line, function] = types.map(|ty| b.function_mut().add_param(report, ty));
    b.switch_to(report);
    b.emit(Op::Service(Service::Failing), &[], &[]);
    b.typed(|| {
        let text = |offset| Item::String(implicit::<U64>(Implicit::Variables) + U64::of(offset));
        let [message, file, function] = [message, file, function].map(text);
        let mut items = vec![Item::Literal(FORMAT), file, Item::Word(U32::of(line).wide()), function];
        items.extend(record::position().chain([message]));
        record::send_items(ring, Stream::Error, &items);
        report_fault(Fault::Assertion);
    });
    b.terminate(Terminator::Exit);
    b.switch_to(resumed);
    report
}
