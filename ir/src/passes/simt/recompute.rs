//! Computes cheap values again where they are used, so that fewer have to be carried across a pause or a stage.
//!
//! Compilers hoist `base + 4`, `base + 8` and so on out of loops. Carried separately, each would take a register and
//! could no longer become the offset of an access.

use super::site;
use crate::analysis::{Cfg, defining_blocks};
use crate::{Binary, Block, Builder, Function, InstData, Op, Space, Table, Value};
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_DEPTH: u32 = 4;

/// For the values that are defined in `blocks`.
pub fn at_uses<'a>(function: &mut Function, blocks: impl Iterator<Item = &'a Block>) {
    let blocks: FxHashSet<Block> = blocks.copied().collect();
    if blocks.is_empty() {
        return;
    }
    let cfg = Cfg::new(function);
    let homes =
        defining_blocks(function, &cfg).into_iter().map(|home| home.filter(|home| blocks.contains(home))).collect();
    for &block in &cfg.order {
        let is_site = site::instruction(function, block).is_some();
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        // A site's operands are needed before its block is entered.
        let at = if is_site { cfg.predecessors[block][0] } else { block };
        let b = Builder::at(function, at);
        let mut copier = Copier { b: &b, homes: &homes, at, copies: FxHashMap::default() };
        for inst in insts {
            let args = b.function().insts[inst].args.clone();
            let args = args.into_iter().map(|arg| copier.copy(arg, MAX_DEPTH)).collect();
            let mut function = b.function_mut();
            function.insts[inst].args = args;
            function.blocks[block].insts.push(inst);
        }
        terminator.map_uses(|value| copier.copy(value, MAX_DEPTH));
        function.blocks[block].terminator = terminator;
    }
}

struct Copier<'a, 'f> {
    b: &'a Builder<'f>,
    homes: &'a Table<Value, Option<Block>>,
    at: Block,
    copies: FxHashMap<Value, Value>,
}

impl Copier<'_, '_> {
    fn copy(&mut self, value: Value, depth: u32) -> Value {
        if depth == 0 || self.homes.get(value).copied().flatten().is_none_or(|home| home == self.at) {
            return value;
        }
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let cheap = self.b.function().producer(value).filter(|inst| is_cheap(&self.b.function(), inst)).cloned();
        let Some(inst) = cheap else { return value };
        let args: Vec<Value> = inst.args.iter().map(|&arg| self.copy(arg, depth - 1)).collect();
        let copy = self.b.emit_like(&inst, inst.op, &args)[0];
        self.copies.insert(value, copy);
        copy
    }
}

/// Whether it takes one instruction, and at most one operand that would have to be carried instead.
fn is_cheap(function: &Function, inst: &InstData) -> bool {
    use Binary::*;
    let constant = |index: usize| function.as_const(inst.args[index]).is_some();
    match inst.op {
        Op::Special(_) | Op::SlotAddress(_) | Op::ZeroExtend | Op::SignExtend => true,
        Op::Binary(Add | And | Or | Xor | Shl | ShrU) => constant(1),
        Op::Load(access) => access.space == Space::Param && inst.results.len() == 1 && constant(0),
        _ => false,
    }
}
