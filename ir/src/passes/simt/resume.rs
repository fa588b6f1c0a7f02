//! Turns a region into one loop of rounds, in each of which a thread runs from one pause to the next.
//!
//! The values that are live at a pause wait in slots, which pauses share. So the loop needs the registers of the
//! pause that has the most, not the sum.

use super::graph::{copy_blocks, forwarder, redirect};
use super::pauses::{self, Carriers, Pause, Region};
use super::plan::Resumable;
use super::rounds::{Group, Reason, Rounds};
use super::site::{self, Site};
use super::spill;
use crate::{Block, Builder, Edge, Function, Synchronize, Table, Terminator, Type, Value, Var};
use rustc_hash::{FxHashMap, FxHashSet};

/// Each pause fills every slot, and each join on the way passes them on. Past this many, values wait in local memory.
const MAX_SLOT_MOVES: usize = 4096;

/// Leaves dominance broken. Gives whether each region was entered at one block, so that the flow around is as it was.
pub fn build(function: &mut Function, plan: Resumable, group: Group) -> bool {
    if plan.regions.is_empty() {
        return true;
    }
    let (mut regions, carriers) = pauses::insert(function, plan, !group.whole_workgroup);
    let spilled: Vec<_> = regions.iter_mut().flat_map(Region::spill).map(|value| carriers[&value]).collect();
    regions.iter().for_each(|region| region.connect(function, &carriers, group));
    if !spilled.is_empty() {
        spill::to_memory(function, spilled);
    }
    regions.iter().all(|region| region.pauses.iter().filter(|pause| matches!(pause.reason, Reason::Entry)).count() == 1)
}

impl Region {
    /// If slots would cost too much, takes the values that are live at pauses away from them.
    fn spill(&mut self) -> Vec<Value> {
        let most_live = self.pauses.iter().map(|pause| pause.live.len()).max().unwrap_or(0);
        if self.pauses.len() * most_live <= MAX_SLOT_MOVES {
            return Vec::new();
        }
        let mut values: Vec<Value> = self.pauses.iter_mut().flat_map(|pause| std::mem::take(&mut pause.live)).collect();
        values.sort_unstable();
        values.dedup();
        values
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
        let mut slots = Vec::<(Type, Vec<bool>)>::new();
        let mut chosen = FxHashMap::default();
        for uses in values {
            let value = uses[0].0;
            let ty = b.ty(uses[0].0);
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

    /// The region gets one way in and one way out, so that the lanes which enter together also leave together.
    fn connect(&self, function: &mut Function, carriers: &Carriers, group: Group) {
        let copies = self.hopeful.then(|| copy_blocks(function, &self.blocks));
        let checked = if self.hopeful { self.sites_to_check(function) } else { FxHashSet::default() };
        let b = Builder::new(function);
        let rounds = Rounds::new(&b, group, self.pauses.iter().map(|pause| &pause.reason));
        let (slots, chosen) = self.assign_slots(&b);
        let read = |value: Value| carriers.get(&value).map_or(value, |carrier| b.get(carrier.variable));
        let [start, regroup, enter, head, run, settle, leave] = [(); 7].map(|()| b.new_block());
        let entered = b.variable(Type::B32);
        let resuming = b.variable(Type::Pred);
        let gave_up = b.variable(Type::Pred);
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
        let leave_copy = |pause: &Pause, number: usize| {
            b.set(gave_up, !matches!(pause.reason, Reason::Exit));
            stop(pause, number, regroup);
        };

        let mut carried: Vec<Var> = chosen.keys().map(|value| carriers[value].variable).collect();
        // Lanes that keep meeting can hold back others, until a poll pauses. So their tries must add up across meetings.
        let is_meeting = |pause: &Pause| matches!(&pause.reason, Reason::Site(site) if !site.is_barrier());
        if !self.pauses.iter().any(is_meeting) {
            carried.extend(self.tries.values());
        }
        carried.sort_unstable();
        let mut starts = Vec::new();
        let mut resumes = Vec::new();
        let mut exits = Vec::new();
        for pause in &self.pauses {
            let (targets, then, next) = match (&pause.reason, &copies) {
                (Reason::Entry, Some(copies)) => (&mut starts, start, copies[&pause.next]),
                (Reason::Entry, None) => (&mut resumes, enter, pause.next),
                (Reason::Exit, _) => (&mut exits, settle, pause.next),
                _ => (&mut resumes, settle, pause.next),
            };
            if let Some(copies) = &copies {
                b.switch_to(copies[&pause.block]);
                match &pause.reason {
                    Reason::Exit | Reason::Poll => leave_copy(pause, targets.len()),
                    Reason::Site(site) if checked.contains(&pause.block) => {
                        let absent = b.and(b.get(entered), b.not(group.lanes.ballot(&b, b.bool(true))));
                        let condition = b.ne(b.and(absent, read(site.args[0])), 0);
                        let give_up = b.new_block();
                        let edges = [give_up, copies[&pause.next]].map(Edge::from);
                        b.terminate(Terminator::Branch { condition, edges, keep: true });
                        b.switch_to(give_up);
                        leave_copy(pause, targets.len());
                    }
                    Reason::Site(_) | Reason::Entry => {}
                }
            }
            b.switch_to(pause.block);
            stop(pause, targets.len(), then);
            b.switch_to(b.new_block());
            targets.push((b.current_block(), &pause.loops[..]));
            pause.live.iter().for_each(|value| b.set(carriers[value].variable, b.get(slots[chosen[value]])));
            if !is_meeting(pause) {
                self.tries.values().for_each(|&tries| b.set(tries, 0));
            }
            if let Reason::Site(site) = &pause.reason {
                answer(&b, pause.next, rounds.reply(&b, site));
            }
            // Only the way here needs these, and they must not stay live round the loops that it passes through.
            b.set(resuming, false);
            slots.iter().chain(&rounds.variables()).for_each(|&var| b.forget(var));
            b.jump(next);
        }

        b.switch_to(enter);
        b.jump(head);
        b.switch_to(head);
        b.function_mut().blocks[head].rolled = true;
        b.branch(rounds.may_run(&b), run, settle);
        b.switch_to(settle);
        b.branch(rounds.settle(&b), head, leave);
        if self.hopeful {
            b.switch_to(start);
            b.set(entered, group.lanes.ballot(&b, b.bool(true)));
            // Lanes in the rounds may wait for what the others have yet to do in the copy, so those finish it first.
            b.switch_to(regroup);
            b.branch(b.get(gave_up), enter, leave);
        }
        for (from, targets) in [(start, starts), (run, resumes), (leave, exits)] {
            b.switch_to(from);
            b.set(resuming, true);
            self.dispatch(&b, &rounds, resuming, &carried, &targets);
        }
    }

    /// Jumps to the target that the thread's state names. The way into a loop is through a new header, so that
    /// iterations, and with them the places where lanes meet, stay as they were.
    fn dispatch(&self, b: &Builder, rounds: &Rounds, resuming: Var, carried: &[Var], targets: &[(Block, &[Block])]) {
        let mut work = vec![(b.current_block(), 0..targets.len(), 0)];
        while let Some((block, range, depth)) = work.pop() {
            let mut edges: Vec<Edge> = Vec::new();
            let same_loop = |one: &(Block, &[Block]), other: &(Block, &[Block])| {
                one.1.get(depth).is_some_and(|header| other.1.get(depth) == Some(header))
            };
            for run in targets[range.clone()].chunk_by(same_loop) {
                let edge = run[0].1.get(depth).map_or(run[0].0.into(), |&header| {
                    let first = range.start + edges.len();
                    let inside = b.new_block();
                    work.push((inside, first..first + run.len(), depth + 1));
                    self.gate(b, header, resuming, inside)
                });
                edges.extend(std::iter::repeat_n(edge, run.len()));
            }
            b.switch_to(block);
            // A gate seems to lead past the code that takes these from their slots, which would keep them all alive.
            carried.iter().for_each(|&var| b.forget(var));
            if edges.is_empty() {
                b.terminate(Terminator::Exit);
            } else {
                b.jump_indexed(b.sub(rounds.state(b), range.start as u32), &edges);
            }
        }
    }

    /// Gives a loop a new header, from which `resuming` threads go `inside`. Returns the edge by which they come.
    fn gate(&self, b: &Builder, header: Block, resuming: Var, inside: Block) -> Edge {
        let gate = forwarder(&mut b.function_mut(), header);
        self.blocks.iter().for_each(|&block| redirect(&mut b.function_mut(), block, header, gate));
        let onwards = b.function().blocks[gate].terminator.edges()[0].clone();
        let rolled = b.function().blocks[header].rolled;
        b.function_mut().blocks[gate].rolled = rolled;
        b.switch_to(gate);
        let args = onwards.args.iter().map(|&arg| b.undefined(b.ty(arg))).collect();
        b.branch(b.get(resuming), inside, onwards);
        Edge { target: gate, args }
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
