//! Turns a module into one function without calls.
//!
//! Most calls are inlined. A function that recurses, or whose copies would outgrow the budget, is instead a
//! *subroutine*: its blocks exist once, callers jump to them, and its return dispatches on the caller's number.

mod graph;
mod indirect;
mod inline;
mod stack;

use crate::{Entity, Function, FunctionId, Module, Op, Result, Variant};
use graph::CallGraph;

/// The functions arrive in SSA form. The result may use variables.
pub fn flatten(module: Module, variant: &Variant) -> Result<Function> {
    let mut functions = module.functions;
    let kernel = FunctionId::new(0);
    let mut flat = if functions[kernel].insts.values().any(|inst| matches!(inst.op, Op::Call(_) | Op::CallIndirect)) {
        indirect::make_direct(&mut functions);
        let graph = CallGraph::new(&functions);
        for &function in &graph.order[1..] {
            stack::give_frame(&mut functions[function], graph.recurses(function), |callee| {
                graph.are_mutual(function, callee)
            });
        }
        inline::merge(&functions, &graph)?
    } else {
        std::mem::replace(&mut functions[kernel], Function::new("", &[], &[]))
    };
    stack::lower(&mut flat, variant.stack_bytes);
    Ok(flat)
}
