//! Who calls whom, and which functions are copied to their call sites.

use crate::analysis::Cfg;
use crate::{Block, Entity, Function, FunctionId, Op, Table};

/// Instructions that the copies of one function may add, and that all copies may.
const GROWTH_OF_ONE: u64 = 60_000;
const GROWTH_OF_ALL: u64 = 300_000;
/// A function this small that calls nothing costs no more than the jumps to and from a subroutine.
const TINY: u64 = 16;

pub struct CallGraph {
    /// The functions that the kernel reaches, from the kernel on.
    pub order: Vec<FunctionId>,
    /// One entry for each call site.
    callees: Table<FunctionId, Vec<FunctionId>>,
    /// The index in `groups` of each function in `order`.
    group_of: Table<FunctionId, usize>,
    /// Functions that can all reach each other. Callers' groups come first.
    groups: Vec<Vec<FunctionId>>,
}

impl CallGraph {
    pub fn new(functions: &Table<FunctionId, Function>) -> Self {
        let called = |inst: &crate::InstData| if let Op::Call(callee) = inst.op { Some(callee) } else { None };
        let callees: Table<FunctionId, Vec<_>> =
            functions.values().map(|function| function.live_insts().filter_map(called).collect()).collect();
        // The analysis of blocks serves any graph.
        let id = |node: Block| FunctionId::new(node.index());
        let graph = Cfg::of_graph(functions.len(), Block::new(0), |node| {
            callees[id(node)].iter().map(|callee| Block::new(callee.index()))
        });

        // Kosaraju's algorithm: in reverse post-order, a function's group is what reaches it and has no group yet.
        let (mut group_of, mut groups) = (functions.side(usize::MAX), Vec::new());
        for &root in &graph.order {
            let (mut members, mut work) = (Vec::new(), vec![root]);
            while let Some(node) = work.pop() {
                if group_of[id(node)] == usize::MAX {
                    group_of[id(node)] = groups.len();
                    members.push(id(node));
                    work.extend(&graph.predecessors[node]);
                }
            }
            groups.extend((!members.is_empty()).then_some(members));
        }
        Self { order: graph.order.into_iter().map(id).collect(), callees, group_of, groups }
    }

    pub fn are_mutual(&self, caller: FunctionId, callee: FunctionId) -> bool {
        self.group_of[caller] == self.group_of[callee]
    }

    pub fn recurses(&self, function: FunctionId) -> bool {
        self.callees[function].iter().any(|&callee| self.are_mutual(function, callee))
    }

    /// Whether all the callers of each function must use one copy of it, to keep the kernel's growth bounded.
    pub fn single_copies(&self, functions: &Table<FunctionId, Function>) -> Table<FunctionId, bool> {
        let (mut is_single, mut copies, mut growth) = (functions.side(false), vec![0u64; self.groups.len()], 0);
        copies[0] = 1;
        for (group, members) in self.groups.iter().enumerate() {
            let size =
                |&member: &FunctionId| (functions[member].live_insts().count() + functions[member].blocks.len()) as u64;
            let size: u64 = members.iter().map(size).sum();
            let added = (copies[group] - 1).saturating_mul(size);
            let is_tiny = size <= TINY && self.callees[members[0]].is_empty();
            if added == 0 || is_tiny || (added <= GROWTH_OF_ONE && growth + added <= GROWTH_OF_ALL) {
                growth += if is_tiny { 0 } else { added };
            } else {
                members.iter().for_each(|&member| is_single[member] = true);
                copies[group] = 1;
            }
            let own = copies[group];
            for &callee in members.iter().flat_map(|&member| &self.callees[member]) {
                copies[self.group_of[callee]] += if self.group_of[callee] == group { 0 } else { own };
            }
        }
        is_single
    }
}
