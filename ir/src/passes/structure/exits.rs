//! Loops with very many exits. Each exit may need values of its own, and all leave through one block, where every
//! edge would carry every value. So these values become parameters of the exits, which share their variables.

use crate::analysis::Nest;
use crate::{Block, Function, Loop, Table, Value};
use rustc_hash::FxHashMap;

/// With more exits than this, the square of their number matters.
const MANY: usize = 64;

/// Gives the blocks that now take the values of such a loop as parameters.
pub fn take_values_along(function: &mut Function, nest: &Nest) -> Table<Block, bool> {
    let Nest { cfg, dominators, loops, homes } = nest;
    let way_out = |block: Block| match cfg.predecessors[block][..] {
        [from] => loops.innermost[from].filter(|&left| !loops.contains(left, block)).map(|left| (from, left)),
        _ => None,
    };
    let mut exits = loops.all.side(0);
    cfg.order.iter().filter_map(|&block| way_out(block)).for_each(|(_, left)| exits[left] += 1);

    let mut takes_values = function.blocks.side(false);
    if exits.values().all(|&count| count <= MANY) {
        return takes_values;
    }
    // For each block, the nearest such exit above it, the block before that, and the loop.
    let mut below: Table<Block, Option<(Block, Block, Loop)>> = function.blocks.side(None);
    let mut params = FxHashMap::<(Block, Value), Value>::default();
    let mut arguments = Vec::new();
    for &block in &cfg.order {
        let own = way_out(block).filter(|&(_, left)| exits[left] > MANY).map(|(from, left)| (block, from, left));
        takes_values[block] = own.is_some();
        below[block] = own.or_else(|| below[dominators.parent[block]?]);
        let Some((exit, from, left)) = below[block] else { continue };
        function.map_uses_in(block, |function, value| {
            if !homes.get(value).copied().flatten().is_some_and(|home| loops.contains(left, home)) {
                return value;
            }
            *params.entry((exit, value)).or_insert_with(|| {
                arguments.push((from, exit, value));
                function.add_param(exit, function.ty(value))
            })
        });
    }
    for (from, exit, value) in arguments {
        let edges = function.blocks[from].terminator.edges_mut().iter_mut();
        edges.filter(|edge| edge.target == exit).for_each(|edge| edge.args.push(value));
    }
    takes_values
}
