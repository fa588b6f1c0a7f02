//! Turns a module into one function without calls.
//!
//! Most calls are inlined. A function that recurses, or whose copies would outgrow the budget, is instead a
//! *subroutine*: its blocks exist once, callers jump to them, and its return dispatches on the caller's number,
//! which waits on the stack with the caller's values.

mod graph;
mod indirect;
mod inline;
mod stack;
mod statics;
mod tables;

use crate::{Entity, Function, FunctionId, Module, Op, Result, Variant};
use graph::{CallGraph, Sharing};

/// The functions arrive in SSA form. The result may use variables.
pub fn flatten(module: Module, variant: &Variant) -> Result<Function> {
    let mut functions = module.functions;
    let kernel = FunctionId::new(0);
    let is_unbounded = functions.values().any(stack::allocates);
    let mut needs = stack::Needs { fixed_bytes: 0, recursion_bytes: 0, is_unbounded };
    let mut flat = if functions[kernel].insts.values().any(|inst| matches!(inst.op, Op::Call(_) | Op::CallIndirect)) {
        let searches = indirect::make_direct(&mut functions, variant)?;
        let graph = CallGraph::new(&functions);
        let sharing = graph.sharing(&functions, &searches);
        let mut pushed = functions.side(0);
        let mut frames = functions.side(0);
        for &function in &graph.order {
            needs.is_unbounded |= graph.recurses(function);
            stack::give_frame(&mut functions[function], graph.recurses(function));
            // Values that crossed a subroutine as they are would be alive in it for every caller at once.
            let enters_subroutine = |callee| graph.are_mutual(function, callee) || sharing[callee] != Sharing::Copied;
            pushed[function] = stack::preserve_across_calls(&mut functions[function], enters_subroutine)?;
            if graph.recurses(function) {
                frames[function] = pushed[function].saturating_add(stack::slot_bytes(&functions[function]));
            }
        }
        needs.fixed_bytes = graph.deepest(&pushed);
        needs.recursion_bytes = graph.deepest(&frames).saturating_mul(module.recursions);
        inline::merge(&functions, &graph, &sharing)?
    } else {
        std::mem::replace(&mut functions[kernel], Function::new("", &[], &[]))
    };
    stack::lower(&mut flat, needs, variant.stack_bytes);
    statics::lower(&mut flat);
    Ok(flat)
}
