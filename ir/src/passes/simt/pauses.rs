//! Puts empty blocks at the places where the threads of a resumable region stop, and finds what is live there.

use super::graph::{carry_in_variables, common_end, forwarder, redirect, visit_live};
use super::plan::Resumable;
use super::polling::Poll;
use super::rounds::Reason;
use super::site::Site;
use crate::analysis::uniformity::Flow;
use crate::analysis::{Cfg, defining_blocks};
use crate::{Block, Builder, Edge, Function, Loop, Op, Table, Terminator, Type, Value, Var};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

pub struct Pause {
    /// Jumps to `next`, where a thread goes on.
    pub block: Block,
    pub next: Block,
    pub reason: Reason,
    /// The region's values that are live here.
    pub live: Vec<Value>,
    /// The headers of the loops around, outermost first, that threads can still go round without a pause.
    pub loops: Vec<Block>,
}

pub struct Region {
    pub blocks: Vec<Block>,
    /// Those inside come first, in the order of the flow.
    pub pauses: Vec<Pause>,
    /// Whether to run a copy in lockstep first, which lanes leave for the rounds only when they must.
    pub hopeful: bool,
    /// For each depth of loops, the tries that a poll has made since it was entered or the thread last paused.
    pub tries: BTreeMap<usize, Var>,
}

/// The variable of a value that is live at a pause.
#[derive(Clone, Copy)]
pub struct Carrier {
    pub variable: Var,
    /// The positions of the first and the last block in which the value is live.
    pub first: u32,
    pub last: u32,
}

pub type Carriers = FxHashMap<Value, Carrier>;

pub fn insert(function: &mut Function, plan: Resumable, by_subgroup: bool) -> (Vec<Region>, Carriers) {
    let flow = Flow::new(function);
    let sites: FxHashSet<Block> = plan.sites.into_iter().collect();
    // The rounds of a subgroup may have taken a loop apart since it was found. No thread would reach its pause.
    let still_loops = plan.polls.into_iter().filter(|poll| flow.loops.headed_by(poll.header).is_some());
    let polls: FxHashMap<Block, Poll> = still_loops.map(|poll| (poll.header, poll)).collect();
    let open: FxHashSet<Block> =
        plan.regions.iter().flatten().copied().filter(|block| !sites.contains(block)).collect();
    let unbroken: FxHashSet<Loop> = flow.loops.all.keys().filter(|&this| can_go_round(&flow, this, &open)).collect();
    let mut regions = Vec::new();
    for mut blocks in plan.regions {
        blocks.sort_unstable_by_key(|&block| flow.position(block));
        let hopeful = by_subgroup && blocks.iter().any(|block| sites.contains(block));
        let mut region = Region { blocks: blocks.clone(), pauses: Vec::new(), hopeful, tries: BTreeMap::new() };
        for block in blocks {
            let (door, skipped) = match (Site::in_block(function, block), polls.get(&block)) {
                (Some(site), _) if sites.contains(&block) => {
                    let door = region.pause_before(function, block, Reason::Site(site));
                    read_operands_in(function, door, block);
                    (door, 0)
                }
                (_, Some(poll)) => (region.pause_poll(function, &flow, poll), 1),
                _ => continue,
            };
            let pauses = |&&before: &&Block| sites.contains(&block) || flow.cfg.is_retreating(before, block);
            flow.cfg.predecessors[block]
                .iter()
                .filter(pauses)
                .for_each(|&before| redirect(function, before, block, door));
            if let Some(pause) = region.pauses.last_mut() {
                let around = flow.loops.around(block).skip(skipped).filter(|this| unbroken.contains(this));
                pause.loops.extend(around.map(|this| flow.loops.all[this].header));
                pause.loops.reverse();
            }
        }
        region.pause_at_exits(function);
        regions.push(region);
    }
    let cfg = Cfg::new(function);
    regions.iter_mut().for_each(|region| region.pause_at_entries(function, &cfg));
    let carriers = carry_live_values(function, &mut regions);
    (regions, carriers)
}

/// A convoy leaves reads of its variables in a site's block, but a pause posts the operands before that is entered.
fn read_operands_in(function: &mut Function, door: Block, site: Block) {
    let insts = std::mem::take(&mut function.blocks[site].insts);
    let (reads, rest): (Vec<_>, Vec<_>) =
        insts.into_iter().partition(|&inst| matches!(function.insts[inst].op, Op::Get(_)));
    function.blocks[door].insts.extend(reads);
    function.blocks[site].insts.extend(rest);
}

/// Whether a thread can run a whole iteration in the `open` blocks.
fn can_go_round(flow: &Flow, this: Loop, open: &FxHashSet<Block>) -> bool {
    let data = &flow.loops.all[this];
    let mut reached = FxHashSet::default();
    for block in flow.body(this).filter(|block| open.contains(block)) {
        if block == data.header || flow.cfg.predecessors[block].iter().any(|before| reached.contains(before)) {
            reached.insert(block);
        }
    }
    data.latches.iter().any(|latch| reached.contains(latch))
}

/// Finds what is live at each pause, and gives each such value a variable.
fn carry_live_values(function: &mut Function, regions: &mut [Region]) -> Carriers {
    let cfg = Cfg::new(function);
    let mut owners = function.blocks.side(None);
    let mut pauses = function.blocks.side(None);
    for (index, region) in regions.iter().enumerate() {
        region.blocks.iter().for_each(|&block| owners[block] = Some(index));
        region.pauses.iter().enumerate().for_each(|(number, pause)| pauses[pause.block] = Some((index, number)));
    }
    let homes = defining_blocks(function, &cfg);
    let mut carried = Vec::new();
    let position = |home: &Option<Block>| home.map_or(0, |home| cfg.position[home]);
    let mut ends: Table<Value, u32> = homes.values().map(position).collect();
    visit_live(
        function,
        &cfg,
        |_, home| owners[home].is_some(),
        |value, block| {
            // A value's block dominates those in which it is live, and so comes before them.
            ends[value] = ends[value].max(cfg.position[block]);
            if let Some((index, number)) =
                pauses[block].filter(|&(index, _)| homes[value].and_then(|home| owners[home]) == Some(index))
            {
                regions[index].pauses[number].live.push(value);
                carried.push(value);
            }
        },
    );
    carried.dedup();
    let variables = carried.into_iter().map(|value| (value, function.vars.push(function.ty(value)))).collect();
    carry_in_variables(function, &cfg, &variables);
    let carrier = |(value, variable)| (value, Carrier { variable, first: position(&homes[value]), last: ends[value] });
    variables.into_iter().map(carrier).collect()
}

impl Region {
    /// Gives a block that leads to `target` by way of a new pause.
    fn pause_before(&mut self, function: &mut Function, target: Block, reason: Reason) -> Block {
        let door = forwarder(function, target);
        let next = function.split_block(door, 0);
        let block = function.add_block(&[]);
        function.blocks[door].terminator = Terminator::Jump(block.into());
        function.blocks[block].terminator = Terminator::Jump(next.into());
        self.blocks.extend([door, block]);
        self.blocks.extend((!matches!(reason, Reason::Exit)).then_some(next));
        self.pauses.push(Pause { block, next, reason, live: Vec::new(), loops: Vec::new() });
        door
    }

    /// Gives the block that takes over the loop's back edges.
    fn pause_poll(&mut self, function: &mut Function, flow: &Flow, poll: &Poll) -> Block {
        // Most loops end within this many tries, with their lanes still together.
        let patience = if poll.stationary { 256 } else { 32 };
        let pause = self.pause_before(function, poll.header, Reason::Poll);
        if poll.stationary && (poll.contends || !self.hopeful) {
            return pause;
        }
        let depth = flow.loops.around(poll.header).count();
        let tries = *self.tries.entry(depth).or_insert_with(|| function.vars.push(Type::B32));
        let way_in = forwarder(function, poll.header);
        Builder::at(function, way_in).set(tries, 0);
        let sources = flow.cfg.predecessors[poll.header].iter();
        let entering = sources.filter(|&&source| !flow.cfg.is_retreating(source, poll.header));
        entering.for_each(|&source| redirect(function, source, poll.header, way_in));

        let door = forwarder(function, poll.header);
        let again = function.blocks[door].terminator.edges()[0].clone();
        let b = Builder::at(function, door);
        b.set(tries, b.add(b.get(tries), 1));
        b.branch(b.ge_u(b.get(tries), patience), Edge::new(pause, &again.args), again);
        self.blocks.extend([way_in, door]);
        door
    }

    fn pause_at_exits(&mut self, function: &mut Function) {
        let blocks = self.blocks.clone();
        common_end(function, &blocks);
        let inside: FxHashSet<Block> = blocks.iter().copied().collect();
        let mut doors = FxHashMap::default();
        for block in blocks {
            let targets: Vec<Block> = function.blocks[block].terminator.successors().collect();
            for target in targets.into_iter().filter(|target| !inside.contains(target)) {
                let door = *doors.entry(target).or_insert_with(|| self.pause_before(function, target, Reason::Exit));
                redirect(function, block, target, door);
            }
        }
    }

    fn pause_at_entries(&mut self, function: &mut Function, cfg: &Cfg) {
        let inside: FxHashSet<Block> = self.blocks.iter().copied().collect();
        for block in self.blocks.clone() {
            let mut door = None;
            for &source in cfg.predecessors[block].iter().filter(|source| !inside.contains(source)) {
                let door = *door.get_or_insert_with(|| self.pause_before(function, block, Reason::Entry));
                redirect(function, source, block, door);
            }
        }
    }
}
