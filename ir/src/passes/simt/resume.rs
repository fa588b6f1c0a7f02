//! Turns a region into one loop of rounds, in each of which a thread runs from one pause to the next.
//!
//! The values that are live at a pause wait in slots, which pauses share. So the loop needs the registers of the
//! pause that has the most, not the sum.

use super::graph::{carry_in_variables, common_end, copy_blocks, counter, forwarder, redirect, visit_live};
use super::plan::Resumable;
use super::polling::Poll;
use super::rounds::{Group, Reason, Rounds};
use super::site::{self, Site};
use crate::analysis::{Cfg, Dominators};
use crate::{Block, Builder, Edge, Function, Synchronize, Table, Terminator, Type, Value, Var};
use rustc_hash::{FxHashMap, FxHashSet};

/// An empty block at which a thread stops, and the block at which it goes on.
struct Pause {
    block: Block,
    next: Block,
    reason: Reason,
    /// The region's values that are live here.
    live: Vec<Value>,
}

struct Region {
    blocks: Vec<Block>,
    pauses: Vec<Pause>,
    /// Each block outside that leads here, with its target.
    entries: Vec<(Block, Block)>,
    /// Whether to run a copy in lockstep first, which lanes leave for the rounds only when they must.
    hopeful: bool,
}

/// Leaves dominance broken.
pub fn build(function: &mut Function, plan: Resumable, group: Group) {
    if plan.regions.is_empty() {
        return;
    }
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let sites: FxHashSet<Block> = plan.sites.into_iter().collect();
    let polls: FxHashMap<Block, Poll> = plan.polls.into_iter().map(|poll| (poll.header, poll)).collect();
    let mut regions = Vec::new();
    for blocks in plan.regions {
        let hopeful = !group.whole_workgroup && blocks.iter().any(|block| sites.contains(block));
        let mut region = Region { blocks: blocks.clone(), pauses: Vec::new(), entries: Vec::new(), hopeful };
        for &block in &blocks {
            if let Some(site) = Site::in_block(function, block).filter(|_| sites.contains(&block)) {
                let door = region.pause_before(function, block, Reason::Site(site));
                cfg.predecessors[block].iter().for_each(|&before| redirect(function, before, block, door));
            } else if let Some(poll) = polls.get(&block) {
                let door = region.pause_poll(function, poll);
                let latches = cfg.predecessors[block].iter().filter(|&&before| dominators.dominates(block, before));
                latches.for_each(|&latch| redirect(function, latch, block, door));
            }
        }
        regions.push(region);
    }
    regions.iter_mut().for_each(|region| region.pause_at_exits(function));
    let cfg = Cfg::new(function);
    regions.iter_mut().for_each(|region| region.pause_at_entries(function, &cfg));

    let carriers = carry_live_values(function, &mut regions);
    regions.iter().for_each(|region| region.connect(function, &carriers, group));
}

/// Finds what is live at each pause, and gives each such value a variable. A copy of a region needs one for every
/// value that the rest of the function may use.
fn carry_live_values(function: &mut Function, regions: &mut [Region]) -> FxHashMap<Value, Var> {
    let cfg = Cfg::new(function);
    let (mut owners, mut pauses) = (function.blocks.side(None), function.blocks.side(None));
    for (index, region) in regions.iter().enumerate() {
        region.blocks.iter().for_each(|&block| owners[block] = Some(index));
        region.pauses.iter().enumerate().for_each(|(number, pause)| pauses[pause.block] = Some((index, number)));
    }
    let homes = crate::analysis::defining_blocks(function, &cfg);
    let mut carried = Vec::new();
    visit_live(
        function,
        &cfg,
        |_, home| owners[home].is_some(),
        |value, block| {
            if let Some((index, number)) =
                pauses[block].filter(|&(index, _)| homes[value].and_then(|home| owners[home]) == Some(index))
            {
                regions[index].pauses[number].live.push(value);
                carried.push(value);
            }
        },
    );
    carried.dedup();
    let carriers = carried.into_iter().map(|value| (value, function.vars.push(function.ty(value)))).collect();
    carry_in_variables(function, &cfg, &carriers);
    carriers
}

impl Region {
    /// Gives a block that leads to `target` by way of a new pause.
    fn pause_before(&mut self, function: &mut Function, target: Block, reason: Reason) -> Block {
        let door = forwarder(function, target);
        let (next, block) = (function.split_block(door, 0), function.add_block(&[]));
        function.blocks[door].terminator = Terminator::Jump(block.into());
        function.blocks[block].terminator = Terminator::Jump(next.into());
        self.blocks.extend([door, block]);
        self.blocks.extend((!matches!(reason, Reason::Exit)).then_some(next));
        self.pauses.push(Pause { block, next, reason, live: Vec::new() });
        door
    }

    /// Gives the block that takes over the loop's back edges.
    fn pause_poll(&mut self, function: &mut Function, poll: &Poll) -> Block {
        /// Most loops end by then, with their lanes still together.
        const PATIENCE: u32 = 32;
        let pause = self.pause_before(function, poll.header, Reason::Poll);
        if poll.stationary && (poll.contends || !self.hopeful) {
            return pause;
        }
        let door = forwarder(function, poll.header);
        let again = function.blocks[door].terminator.edges()[0].clone();
        let b = Builder::at(function, door);
        let tries = counter(&b);
        b.set(tries, b.add(b.get(tries), 1));
        b.branch(b.eq(b.rem_u(b.get(tries), PATIENCE), 0), Edge::new(pause, &again.args), again);
        self.blocks.push(door);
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
                self.entries.push((source, door));
            }
        }
    }

    /// Gives each live value the first slot of its type that is free at all of its pauses.
    fn assign_slots(&self, b: &Builder) -> (Vec<Var>, FxHashMap<Value, usize>) {
        let mut uses: Vec<(Value, usize)> = Vec::new();
        self.pauses
            .iter()
            .enumerate()
            .for_each(|(number, pause)| uses.extend(pause.live.iter().map(|&value| (value, number))));
        uses.sort_unstable();
        let mut values: Vec<&[(Value, usize)]> = uses.chunk_by(|one, other| one.0 == other.0).collect();
        values.sort_by_key(|uses| uses[0].1);
        let (mut slots, mut chosen) = (Vec::<(Type, Vec<bool>)>::new(), FxHashMap::default());
        for uses in values {
            let (value, ty) = (uses[0].0, b.ty(uses[0].0));
            let free =
                slots.iter().position(|(holds, taken)| *holds == ty && uses.iter().all(|&(_, number)| !taken[number]));
            let slot = free.unwrap_or_else(|| {
                slots.push((ty, vec![false; self.pauses.len()]));
                slots.len() - 1
            });
            uses.iter().for_each(|&(_, number)| slots[slot].1[number] = true);
            chosen.insert(value, slot);
        }
        (slots.into_iter().map(|(ty, _)| b.variable(ty)).collect(), chosen)
    }

    fn connect(&self, function: &mut Function, carriers: &FxHashMap<Value, Var>, group: Group) {
        let copies = self.hopeful.then(|| copy_blocks(function, &self.blocks));
        let checked = self.sites_to_check(function);
        let b = Builder::new(function);
        let rounds = Rounds::new(&b, group, self.pauses.iter().map(|pause| &pause.reason));
        let (slots, chosen) = self.assign_slots(&b);
        let read = |value: Value| carriers.get(&value).map_or(value, |&var| b.get(var));
        let [enter, head, run, settle, leave] = [(); 5].map(|()| b.new_block());
        let stop = |pause: &Pause, number: usize, then: Block| {
            let mut held = vec![None; slots.len()];
            pause.live.iter().for_each(|value| held[chosen[value]] = Some(read(*value)));
            for (&slot, value) in slots.iter().zip(held) {
                let ty = b.function().vars[slot];
                b.set(slot, value.unwrap_or_else(|| b.undefined(ty)));
            }
            rounds.request(&b, &pause.reason, number as u32, read);
            b.jump(then);
        };

        let (mut resumes, mut exits) = (Vec::<Edge>::new(), Vec::<Edge>::new());
        let entered = b.variable(Type::B32);
        for pause in &self.pauses {
            let targets = if matches!(pause.reason, Reason::Exit) { &mut exits } else { &mut resumes };
            if let Some(copies) = &copies {
                b.switch_to(copies[&pause.block]);
                match &pause.reason {
                    Reason::Entry => b.set(entered, group.lanes.ballot(&b, b.bool(true))),
                    Reason::Poll => stop(pause, targets.len(), enter),
                    Reason::Site(site) if checked.contains(&pause.block) => {
                        let absent = b.and(b.get(entered), b.not(group.lanes.ballot(&b, b.bool(true))));
                        let give_up = b.new_block();
                        let edges = [give_up.into(), copies[&pause.next].into()];
                        b.terminate(Terminator::Branch {
                            condition: b.ne(b.and(absent, read(site.args[0])), 0),
                            edges,
                            keep: true,
                        });
                        b.switch_to(give_up);
                        stop(pause, targets.len(), enter);
                    }
                    Reason::Site(_) | Reason::Exit => {}
                }
                if matches!(pause.reason, Reason::Entry) {
                    continue;
                }
            }
            b.switch_to(pause.block);
            stop(pause, targets.len(), if matches!(pause.reason, Reason::Entry) { enter } else { settle });
            b.switch_to(b.new_block());
            targets.push(b.current_block().into());
            pause.live.iter().for_each(|value| b.set(carriers[value], b.get(slots[chosen[value]])));
            if let Reason::Site(site) = &pause.reason {
                answer(&b, pause.next, rounds.reply(&b, site));
            }
            b.jump(pause.next);
        }
        for &(source, door) in &self.entries {
            copies.iter().for_each(|copies| redirect(&mut b.function_mut(), source, door, copies[&door]));
        }

        b.switch_to(enter);
        b.jump(head);
        b.switch_to(head);
        b.branch(rounds.may_run(&b), run, settle);
        b.switch_to(run);
        b.jump_indexed(rounds.state(&b), &resumes);
        b.switch_to(settle);
        b.branch(rounds.settle(&b), head, leave);
        b.function_mut().blocks[head].rolled = true;
        b.switch_to(leave);
        if exits.is_empty() { b.terminate(Terminator::Exit) } else { b.jump_indexed(rounds.state(&b), &exits) }
    }

    /// The pauses of warp operations, except those that come straight after another with the same mask.
    fn sites_to_check(&self, function: &Function) -> FxHashSet<Block> {
        let mask = |pause: &Pause| match &pause.reason {
            Reason::Site(Site { op: Synchronize::Warp(_), args, .. }) => Some((pause.block, args[0])),
            _ => None,
        };
        let masks: FxHashMap<Block, Value> = self.pauses.iter().filter_map(mask).collect();
        let mut ways_in: Table<Block, u32> = function.blocks.side(0);
        self.blocks
            .iter()
            .flat_map(|&block| function.blocks[block].terminator.successors())
            .for_each(|to| ways_in[to] += 1);
        let mut checked: FxHashSet<Block> = masks.keys().copied().collect();
        for (&pause, mask) in &masks {
            let straight = |&block: &Block| match &function.blocks[block].terminator {
                Terminator::Jump(edge) if ways_in[edge.target] == 1 => Some(edge.target),
                _ => None,
            };
            let next = std::iter::successors(straight(&pause), straight).find(|block| masks.contains_key(block));
            next.filter(|next| masks[next] == *mask).inspect(|next| _ = checked.remove(next));
        }
        checked
    }
}

/// Removes the site that follows `before`, and makes its result the `reply` that the round has given.
fn answer(b: &Builder, before: Block, reply: Option<Value>) {
    let mut function = b.function_mut();
    let block = function.blocks[before].terminator.edges()[0].target;
    let Some(inst) = site::instruction(&function, block) else { return };
    function.blocks[block].insts.retain(|&other| other != inst);
    if let Some(reply) = reply {
        let result = function.insts[inst].results.first();
        function.replace(result, reply);
    }
}
