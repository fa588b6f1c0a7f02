//! A call through a pointer becomes a search among the functions of that signature whose address is taken.

use std::collections::BTreeMap;

use super::tables;
use crate::{
    Builder, Edge, Fault, Function, FunctionId, InstData, Op, Result, Service, Synchronize, Table, Terminator, Type,
    Value, Values, Variant,
};

/// A function that sleeps is waiting for another thread, and each copy of that wait needs a pause of its own. If the copies
/// of a search would add more sleeps than this, they cost a driver far more time than a subroutine costs the kernel.
const MAX_ADDED_SLEEPS: usize = 32;
/// The same for instructions of any kind. Copies gain little here, as the callee is seldom known.
const MAX_ADDED_INSTRUCTIONS: usize = 20_000;

/// Parameters and results.
type Signature = (Vec<Type>, Vec<Type>);

struct Candidate {
    function: FunctionId,
    address: u64,
    signature: Signature,
}

/// Gives the functions that it has added, each a search that should exist only once.
pub fn make_direct(functions: &mut Table<FunctionId, Function>, variant: &Variant) -> Result<Vec<FunctionId>> {
    let candidate = |(id, function): (FunctionId, &Function)| {
        let signature = (function.types(function.params().iter().copied()).to_vec(), function.results.clone());
        Some(Candidate { function: id, address: function.address?, signature })
    };
    let mut candidates: Vec<_> = functions.iter().filter_map(candidate).collect();
    candidates.sort_by_key(|candidate| candidate.address);
    for function in functions.values_mut().filter(|function| calls_pointers(function)) {
        search_known_targets(function, &candidates, variant);
    }
    let shared = add_shared_searches(functions, &candidates);
    let mut added = 0;
    for function in functions.values_mut().filter(|function| calls_pointers(function)) {
        function.try_rewrite(|b, inst| {
            if inst.op != Op::CallIndirect {
                return Ok(None);
            }
            let before = b.function().operations();
            let signature = signature_of(&b.function(), inst);
            let results = match shared.get(&signature) {
                Some(&search) => b.emit_like(inst, Op::Call(search), &inst.args),
                None => dispatch(b, &inst.args, &signature, &candidates),
            };
            added += b.function().operations() - before;
            crate::passes::size::check_operations(added).map(|()| Some(results))
        })?;
    }
    Ok(shared.into_values().collect())
}

fn calls_pointers(function: &Function) -> bool {
    function.insts.values().any(|inst| inst.op == Op::CallIndirect)
}

/// Gives each call whose targets are known a search among those alone.
fn search_known_targets(function: &mut Function, candidates: &[Candidate], variant: &Variant) {
    let targets = tables::known_targets(function, variant);
    function.rewrite(|b, inst| {
        let addresses = inst.args.first().filter(|_| inst.op == Op::CallIndirect).and_then(|at| targets.get(at))?;
        let known = candidates.iter().filter(|candidate| addresses.contains(&candidate.address));
        let signature = signature_of(&b.function(), inst);
        Some(dispatch(b, &inst.args, &signature, known))
    });
}

fn signature_of(caller: &Function, call: &InstData) -> Signature {
    (caller.types(call.args[1..].iter().copied()).to_vec(), caller.types(call.results.iter()).to_vec())
}

/// Makes a function of each search that would cost too much at all its sites. It takes the pointer, then the arguments.
fn add_shared_searches(
    functions: &mut Table<FunctionId, Function>,
    candidates: &[Candidate],
) -> BTreeMap<Signature, FunctionId> {
    let mut sites = BTreeMap::<Signature, usize>::new();
    for function in functions.values() {
        for call in function.live_insts().filter(|inst| inst.op == Op::CallIndirect) {
            *sites.entry(signature_of(function, call)).or_default() += 1;
        }
    }
    sites.retain(|signature, sites| {
        let suitable = candidates.iter().filter(|candidate| candidate.signature == *signature);
        let insts: Vec<_> = suitable.flat_map(|candidate| functions[candidate.function].live_insts()).collect();
        let sleeps = insts.iter().filter(|inst| inst.op == Op::Sync(Synchronize::Sleep)).count();
        let copies = *sites - 1;
        sleeps * copies > MAX_ADDED_SLEEPS || insts.len() * copies > MAX_ADDED_INSTRUCTIONS
    });
    let add_search = |signature: Signature| {
        let mut search = Function::new("search", &[&[Type::B64], &signature.0[..]].concat(), &signature.1);
        let operands = search.params().to_vec();
        let b = Builder::new(&mut search);
        b.terminate(Terminator::Return(dispatch(&b, &operands, &signature, candidates)));
        (signature, functions.push(search))
    };
    sites.into_keys().map(add_search).collect()
}

/// `operands` are the pointer and the arguments.
fn dispatch<'a>(
    b: &Builder,
    operands: &[Value],
    signature: &Signature,
    candidates: impl IntoIterator<Item = &'a Candidate>,
) -> Values {
    let pointer = operands[0];
    let (_, results) = signature;
    let call = |callee| Values::from_iter(b.emit(Op::Call(callee), &operands[1..], results).iter());
    let candidates: Vec<_> = candidates.into_iter().filter(|candidate| candidate.signature == *signature).collect();
    let stray = b.new_block();
    let after = b.function_mut().add_block(results);
    let is_known =
        candidates.iter().fold(b.bool(false), |known, candidate| b.or(known, b.eq(pointer, candidate.address)));
    let search = b.new_block();
    b.branch(is_known, search, stray);

    let mut ranges = vec![(search, &candidates[..])];
    while let Some((block, range)) = ranges.pop() {
        b.switch_to(block);
        match range.split_at(range.len() / 2) {
            ([], []) => b.jump(stray),
            ([], [only]) => b.jump(Edge::new(after, &call(only.function))),
            (lower, upper) => {
                let below = b.new_block();
                let above = b.new_block();
                b.branch(b.lt_u(pointer, upper[0].address), below, above);
                ranges.extend([(below, lower), (above, upper)]);
            }
        }
    }
    b.switch_to(stray);
    b.emit(Op::Service(Service::Trap(Fault::BadCall)), &[], &[]);
    b.terminate(Terminator::Exit);
    b.switch_to(after);
    b.function().blocks[after].params[..].into()
}
