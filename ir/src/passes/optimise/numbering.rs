//! Simplifies each instruction, and replaces it by an equal one that dominates it.

use crate::analysis::{Cfg, Dominators};
use crate::{Block, Builder, Effect, Function, Inst, Op, Type, Values};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// The operation, its operands, and the type and number of its results.
type Key = (Op, Values, Type, usize);

pub fn number_values(function: &mut Function) {
    let dominators = Dominators::new(&Cfg::new(function));
    let mut seen: FxHashMap<Key, (Block, Inst)> = FxHashMap::default();
    seen.reserve(function.blocks.values().map(|block| block.insts.len()).sum());
    let b = Builder::new(function);
    let mut built = Vec::new();
    for block in dominators.preorder() {
        b.switch_to(block);
        let mut insts = std::mem::take(&mut b.function_mut().blocks[block].insts);
        let mut kept = Vec::with_capacity(insts.len());
        for inst in insts.drain(..) {
            if !simplify(&b, inst) {
                b.keep(inst);
            }
            let function = &mut *b.function_mut();
            std::mem::swap(&mut built, &mut function.blocks[block].insts);
            for inst in built.drain(..) {
                function.resolve_inst(inst);
                match key(function, inst).map(|key| seen.entry(key)) {
                    Some(Entry::Occupied(earlier)) if dominators.dominates(earlier.get().0, block) => {
                        let pairs =
                            function.insts[inst].results.iter().zip(function.insts[earlier.get().1].results.iter());
                        pairs.for_each(|(old, new)| function.replace(old, new));
                        continue;
                    }
                    // In preorder, an entry that does not dominate this block dominates no later one either.
                    Some(entry) => _ = entry.insert_entry((block, inst)),
                    None => {}
                }
                kept.push(inst);
            }
        }
        b.function_mut().blocks[block].insts = kept;
    }
    function.resolve_aliases();
}

/// Whether the instruction was replaced.
fn simplify(b: &Builder, inst: Inst) -> bool {
    b.function_mut().resolve_inst(inst);
    let data = b.function().insts[inst].clone();
    if data.results.len() != 1 {
        return false;
    }
    b.set_line(data.line);
    let result = data.results.first();
    let simpler = b.simplified(data.op, &data.args, b.ty(result));
    simpler.inspect(|&simpler| b.function_mut().replace(result, simpler)).is_some()
}

fn key(function: &Function, inst: Inst) -> Option<Key> {
    let data = &function.insts[inst];
    if data.op.effect() > Effect::ReadsConstant {
        return None;
    }
    let mut args = data.args.clone();
    if matches!(data.op, Op::Binary(op) if op.is_commutative()) {
        args.sort_unstable();
    }
    Some((data.op, args, function.ty(data.results.first()), data.results.len()))
}
