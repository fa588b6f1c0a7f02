//! Small questions about a function's graph, and small changes to it.

use crate::analysis::{Cfg, block_order, defining_blocks};
use crate::passes::ssa::prepend;
use crate::{Block, Builder, Edge, Function, InstData, Op, Table, Terminator, Type, Value, Values, Var};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub type Blocks = Table<Block, bool>;

pub fn blocks_where(function: &Function, cfg: &Cfg, mut holds: impl FnMut(Block) -> bool) -> Blocks {
    function.blocks.keys().map(|block| cfg.is_reachable(block) && holds(block)).collect()
}

pub fn members(blocks: &Blocks) -> impl Iterator<Item = Block> {
    blocks.keys().filter(|&block| blocks[block])
}

/// Adds to `blocks` everything that `next` leads to from them.
pub fn flood<I: IntoIterator<Item = Block>>(mut blocks: Blocks, next: impl Fn(Block) -> I) -> Blocks {
    let mut work: Vec<Block> = members(&blocks).collect();
    while let Some(block) = work.pop() {
        work.extend(next(block).into_iter().filter(|&next| !std::mem::replace(&mut blocks[next], true)));
    }
    blocks
}

/// `goals`, and the blocks that lead to one without entering a block that `stops`.
pub fn leading_to(cfg: &Cfg, goals: Blocks, stops: impl Fn(Block) -> bool) -> Blocks {
    flood(goals, |block| cfg.predecessors[block].iter().copied().filter(|&before| !stops(before)))
}

/// `starts`, and the blocks that follow from one without entering a block that `stops`.
pub fn following(function: &Function, starts: Blocks, stops: impl Fn(Block) -> bool) -> Blocks {
    flood(starts, |block| function.blocks[block].terminator.successors().filter(|&next| !stops(next)))
}

/// `first` and all that follows from it without entering a block that `stops`, in time that depends on their number only.
pub fn reachable(function: &Function, first: Block, stops: impl Fn(Block) -> bool) -> Vec<Block> {
    let mut blocks = Vec::from_iter((!stops(first)).then_some(first));
    let mut seen = FxHashSet::from_iter([first]);
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        let targets = function.blocks[block].terminator.successors();
        blocks.extend(targets.filter(|&target| !stops(target) && seen.insert(target)));
        next += 1;
    }
    blocks
}

/// The connected parts of `blocks`, each in the graph's order.
pub fn components(function: &Function, cfg: &Cfg, blocks: &Blocks) -> Vec<Vec<Block>> {
    let mut unseen = blocks.clone();
    let mut parts = Vec::new();
    for &first in &cfg.order {
        let mut part = Vec::new();
        let mut work = SmallVec::<[Block; 8]>::from_elem(first, 1);
        while let Some(block) = work.pop() {
            if std::mem::take(&mut unseen[block]) {
                part.push(block);
                work.extend(
                    function.blocks[block].terminator.successors().chain(cfg.predecessors[block].iter().copied()),
                );
            }
        }
        if !part.is_empty() {
            part.sort_unstable_by_key(|&block| cfg.position[block]);
            parts.push(part);
        }
    }
    parts
}

/// Calls `visit` with each `chosen` value, and each block on entry to which it is live.
pub fn visit_live(
    function: &Function,
    cfg: &Cfg,
    chosen: impl Fn(Value, Block) -> bool,
    mut visit: impl FnMut(Value, Block),
) {
    let homes = defining_blocks(function, cfg);
    let mut uses = Vec::new();
    for &block in &cfg.order {
        let operands = function.insts_of(block).flat_map(|inst| inst.args.iter().copied());
        let used = operands.chain(function.blocks[block].terminator.uses());
        let foreign = used.filter(|&value| homes[value].is_some_and(|home| home != block && chosen(value, home)));
        uses.extend(foreign.map(|value| (value, block)));
    }
    uses.sort_unstable();
    let mut seen = function.blocks.side(None);
    let mut work = Vec::new();
    for (value, block) in uses {
        work.push(block);
        while let Some(block) = work.pop() {
            if homes[value] != Some(block) && seen[block].replace(value) != Some(value) {
                visit(value, block);
                work.extend_from_slice(&cfg.predecessors[block]);
            }
        }
    }
}

/// A new block that takes what `target` takes, and passes it on.
pub fn forwarder(function: &mut Function, target: Block) -> Block {
    let types = function.types(function.blocks[target].params.iter().copied());
    let block = function.add_block(&types);
    let args: Values = function.blocks[block].params[..].into();
    function.blocks[block].terminator = Terminator::Jump(Edge { target, args });
    block
}

/// Makes the edges from `block` to `old` lead to `new`.
pub fn redirect(function: &mut Function, block: Block, old: Block, new: Block) {
    let edges = function.blocks[block].terminator.edges_mut().iter_mut();
    edges.filter(|edge| edge.target == old).for_each(|edge| edge.target = new);
}

/// Gives the function a new entry, which jumps to the old one.
pub fn new_entry(function: &mut Function) -> Block {
    function.entry = forwarder(function, function.entry);
    function.entry
}

/// Makes the threads that end in one of `blocks` jump to a new block, and end there.
pub fn common_end(function: &mut Function, blocks: &[Block]) {
    let end = function.add_block(&[]);
    function.blocks[end].terminator = Terminator::Exit;
    for &block in blocks {
        if function.blocks[block].terminator.edges().is_empty() {
            function.blocks[block].terminator = Terminator::Jump(end.into());
        }
    }
}

/// Makes other blocks read each value that has a variable in `carriers` from that variable.
pub fn carry_in_variables(function: &mut Function, cfg: &Cfg, carriers: &FxHashMap<Value, Var>) {
    let homes = defining_blocks(function, cfg);
    for &block in &cfg.order {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        let mut defined = function.blocks[block].params.clone();
        let b = Builder::at(function, block);
        // A variable may end up in memory, so each is read once.
        let mut already_read = FxHashMap::default();
        let mut read = |value: Value| match carriers.get(&value) {
            Some(&var) if homes[value] != Some(block) => {
                *already_read.entry(var).or_insert_with(|| b.emit(Op::Get(var), &[], &[b.ty(value)]).first())
            }
            _ => value,
        };
        for inst in insts {
            let data = b.function().insts[inst].clone();
            let args = data.args.iter().map(|&arg| read(arg)).collect();
            b.function_mut().insts[inst].args = args;
            b.function_mut().blocks[block].insts.push(inst);
            defined.extend(data.results.iter());
        }
        terminator.map_uses(read);
        for value in defined {
            carriers.get(&value).into_iter().for_each(|&var| _ = b.emit(Op::Set(var), &[value], &[]));
        }
        b.terminate(terminator);
    }
}

/// Copies `blocks`, and gives the copy of each. The copies lead to each other, and use each other's values.
pub fn copy_blocks(function: &mut Function, blocks: &[Block]) -> FxHashMap<Block, Block> {
    let mut copies = FxHashMap::default();
    let mut values = FxHashMap::default();
    for &block in blocks {
        let mut data = function.blocks[block].clone();
        let copy = function.add_block(&function.types(data.params.iter().copied()));
        let params = std::mem::replace(&mut data.params, function.blocks[copy].params.clone());
        values.extend(params.into_iter().zip(data.params.iter().copied()));
        for inst in &mut data.insts {
            let old = function.insts[*inst].clone();
            *inst = function.add_inst(old.op, &old.args, &function.types(old.results.iter()), old.line);
            values.extend(old.results.iter().zip(function.insts[*inst].results.iter()));
        }
        function.blocks[copy] = data;
        copies.insert(block, copy);
    }
    let copied = |value: Value| values.get(&value).copied().unwrap_or(value);
    for &copy in copies.values() {
        let data = &mut function.blocks[copy];
        data.insts.iter().for_each(|&inst| function.insts[inst].args.iter_mut().for_each(|arg| *arg = copied(*arg)));
        data.terminator.map_uses(copied);
        for edge in data.terminator.edges_mut() {
            edge.target = copies.get(&edge.target).copied().unwrap_or(edge.target);
        }
    }
    copies
}

/// A `b32` variable that is zero when the kernel starts.
pub fn counter(b: &Builder) -> Var {
    let var = b.variable(Type::B32);
    let entry = b.function().entry;
    prepend(&mut b.function_mut(), entry, |b| b.set(var, 0));
    var
}

/// Gives each `chosen` instruction a block of its own that ends in a jump, and each branch an empty one.
pub fn split_around(function: &mut Function, chosen: impl Fn(&InstData) -> bool) {
    for block in block_order(function) {
        let insts = &function.blocks[block].insts;
        let places = (0..insts.len()).filter(|&at| chosen(&function.insts[insts[at]]));
        let mut cuts: Vec<usize> = places.flat_map(|at| [at, at + 1]).collect();
        cuts.extend(matches!(function.blocks[block].terminator, Terminator::Branch { .. }).then_some(insts.len()));
        for at in cuts.into_iter().rev() {
            let rest = function.split_block(block, at);
            function.blocks[block].terminator = Terminator::Jump(rest.into());
        }
    }
}
