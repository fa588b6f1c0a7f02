//! Decides what each block is an arm or a follower of.

use crate::analysis::Nest;
use crate::{Block, Function, Loop, Table};

/// How much deeper than its loop's header a block may lie once the limit is reached.
const MIN_DEPTH_IN_LOOP: u32 = 3;

pub struct Nesting {
    pub is_arm: Table<Block, bool>,
    /// These lists are in the graph's order.
    pub block_followers: Table<Block, Vec<Block>>,
    pub loop_followers: Table<Loop, Vec<Block>>,
}

impl Nesting {
    /// A block that would lie deeper than `max_depth` starts a new stretch of its loop's body. From there on, blocks
    /// that belong to an earlier stretch follow the loop's header instead.
    pub fn new(function: &Function, nest: &Nest, max_depth: u32) -> Self {
        let Nest { cfg, dominators, loops, .. } = nest;
        let mut nesting = Self {
            is_arm: function.blocks.side(false),
            block_followers: function.blocks.side(Vec::new()),
            loop_followers: loops.all.side(Vec::new()),
        };
        let mut depth = function.blocks.side(0);
        // For the entry and each header, the position at which its latest stretch starts.
        let mut stretch = function.blocks.side(0);
        for &block in &cfg.order {
            let Some(above) = dominators.parent[block] else { continue };
            let left = loops.around(above).take_while(|&around| !loops.contains(around, block)).last();
            let parent = left.map_or(above, |left| loops.all[left].header);
            let mut headers = loops.around(block).map(|around| loops.all[around].header);
            let top = headers.find(|&header| header != block).unwrap_or(function.entry);
            if depth[parent] >= max_depth.max(depth[top] + MIN_DEPTH_IN_LOOP) {
                stretch[top] = cfg.position[block];
            }
            let is_cut_off = cfg.position[parent] < stretch[top];
            depth[block] = depth[if is_cut_off { top } else { parent }] + 1;
            let ways_in = cfg.predecessors[block].iter().filter(|&&from| !cfg.is_retreating(from, block)).count();
            match left {
                _ if is_cut_off => nesting.block_followers[top].push(block),
                Some(left) => nesting.loop_followers[left].push(block),
                None if ways_in == 1 && function.blocks[above].terminator.edges().len() == 2 => {
                    nesting.is_arm[block] = true
                }
                None => nesting.block_followers[above].push(block),
            }
        }
        nesting
    }
}
