//! Who calls whom, and which functions are copied to their call sites.

use crate::analysis::Cfg;
use crate::{Block, Entity, Function, FunctionId, Op, Service, Synchronize, Table};

/// Instructions that copies of functions may add to a kernel.
const MAX_GROWTH: u64 = 300_000;
/// The same where callees sleep, as waits do, or the kernel recurses and they have barriers or warp operations. Its
/// threads then have to pause nearly anywhere, and every instruction costs several.
const MAX_PAUSING_GROWTH: u64 = 30_000;
/// Past that, no function is copied that is larger than this with its own calls inlined.
const LARGEST_COPIED: u64 = 512;
/// A function this small costs no more than the jumps to and from a subroutine.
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
        let mut group_of = functions.side(usize::MAX);
        let mut groups = Vec::new();
        for &root in &graph.order {
            let mut members = Vec::new();
            let mut work = vec![root];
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

    /// The group that each call out of a group enters.
    fn exits(&self, group: usize) -> impl Iterator<Item = usize> {
        let callees = self.groups[group].iter().flat_map(|&member| &self.callees[member]);
        callees.map(|&callee| self.group_of[callee]).filter(move |&entered| entered != group)
    }

    /// Inlines everything if the budget allows. Otherwise the largest functions get one copy, and so do their callers,
    /// which keeps the places that each returns to as few as in the source. The `single` functions get one in any case.
    pub fn sharing(
        &self,
        functions: &Table<FunctionId, Function>,
        single: &[FunctionId],
    ) -> Table<FunctionId, Sharing> {
        let size = |&member: &FunctionId| {
            let function = &functions[member];
            function.live_insts().map(|inst| lowered_size(inst.op)).sum::<u64>() + function.blocks.len() as u64
        };
        let sizes: Vec<u64> = self.groups.iter().map(|members| members.iter().map(size).sum()).collect();
        let mut sites = vec![0; self.groups.len()];
        (0..self.groups.len()).flat_map(|group| self.exits(group)).for_each(|entered| sites[entered] += 1);
        let in_callees = || self.order[1..].iter().flat_map(|&callee| functions[callee].live_insts());
        let recurses = self.order.iter().any(|&function| self.recurses(function));
        let pauses =
            in_callees().any(|inst| matches!(inst.op, Op::Sync(sync) if recurses || sync == Synchronize::Sleep));
        let budget = sizes.iter().sum::<u64>() + if pauses { MAX_PAUSING_GROWTH } else { MAX_GROWTH };
        let mut largest_copied = u64::MAX;
        loop {
            let mut sharing = vec![Sharing::Copied; sizes.len()];
            let mut inlined = sizes.clone();
            let mut total = 0u64;
            for group in (0..self.groups.len()).rev() {
                let size = self.exits(group).fold(sizes[group], |size, entered| size.saturating_add(inlined[entered]));
                let leads_to_single = self.exits(group).any(|entered| sharing[entered] != Sharing::Copied);
                let is_large = size > largest_copied || single.iter().any(|&function| self.group_of[function] == group);
                (sharing[group], inlined[group]) = if sites[group] > 1 && (leads_to_single || is_large) {
                    total = total.saturating_add(size);
                    (Sharing::Single, 0)
                } else {
                    (if leads_to_single { Sharing::LeadsToSingle } else { Sharing::Copied }, size)
                };
            }
            if total.saturating_add(inlined[0]) <= budget || largest_copied <= TINY {
                return self
                    .group_of
                    .values()
                    .map(|&group| sharing.get(group).copied().unwrap_or(Sharing::Copied))
                    .collect();
            }
            largest_copied = LARGEST_COPIED.min(largest_copied / 2);
        }
    }

    /// The greatest sum of `bytes` along a chain of calls, counting each recursion once.
    pub fn deepest(&self, bytes: &Table<FunctionId, u32>) -> u32 {
        let mut deepest = vec![0u32; self.groups.len()];
        for (group, members) in self.groups.iter().enumerate().rev() {
            let below = self.exits(group).map(|entered| deepest[entered]).max().unwrap_or(0);
            deepest[group] = members.iter().fold(below, |sum, &member| sum.saturating_add(bytes[member]));
        }
        deepest[0]
    }
}

/// About how many instructions an operation becomes.
fn lowered_size(op: Op) -> u64 {
    match op {
        Op::Service(Service::Printf) => 600,
        Op::Service(Service::PrintfLiteral | Service::Malloc) => 150,
        Op::Service(Service::Free) => 50,
        _ => 1,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Each call site gets a copy of the function, and of everything that it calls.
    Copied,
    /// It has one call site, and reaches a function that is single.
    LeadsToSingle,
    /// All its callers use one copy.
    Single,
}
