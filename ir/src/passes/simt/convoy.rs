//! Takes every invocation past the sites of a region in one order, for threads that have exited or branched away.
//!
//! The region is cut into stages at its sites, and at both ends of the loops around them. Each thread holds the
//! number of the block that it runs next, and skips the stages that do not have it. A loop goes round until no thread
//! is left in it.

use super::board::Board;
use super::graph::{carry_in_variables, common_end, copy_blocks, redirect};
use super::plan::Convoy;
use super::site;
use crate::analysis::uniformity::{Flow, Step};
use crate::analysis::{Cfg, defining_blocks};
use crate::{Block, Builder, Edge, Entity, Function, Loop, Op, Table, Terminator, Type, Value, Var};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq)]
enum Boundary {
    Site(Block),
    Enter(Loop),
    Repeat(Loop),
    /// Of the whole region.
    End,
}

/// Blocks between two boundaries.
struct Stage {
    blocks: Vec<Block>,
    /// The innermost loop with a site that they are in.
    within: Option<Loop>,
    ends_at: Boundary,
}

pub fn build(function: &mut Function, flow: &Flow, board: &Board, convoys: Vec<Convoy>) {
    if convoys.is_empty() {
        return;
    }
    let regions: Vec<Vec<Stage>> = convoys.into_iter().map(|convoy| stages(function, flow, convoy)).collect();
    let mut places = function.blocks.side(None);
    for (place, stage) in regions.iter().flatten().enumerate() {
        stage.blocks.iter().for_each(|&block| places[block] = Some(Place { stage: 2 * place, within: stage.within }));
        if let Boundary::Site(block) = stage.ends_at {
            places[block] = Some(Place { stage: 2 * place + 1, within: stage.within });
        }
    }
    let cfg = Cfg::new(function);
    let mut wiring = Wiring { flow, board, places, arrivals: FxHashMap::default(), scoped: FxHashMap::default() };
    wiring.carry_values(function, &cfg);
    regions.iter().for_each(|stages| wiring.connect(function, &cfg, stages));
}

fn stages(function: &mut Function, flow: &Flow, convoy: Convoy) -> Vec<Stage> {
    let Convoy { mut blocks, sites, departures } = convoy;
    let inside: FxHashSet<Block> = blocks.iter().copied().collect();
    let around = sites.iter().flat_map(|&site| flow.loops.around(site));
    let shared: FxHashSet<Loop> = around.filter(|&this| inside.contains(&flow.loops.all[this].header)).collect();
    let sites: FxHashSet<Block> = sites.into_iter().collect();
    let mut ways = FxHashMap::default();
    for (from, to, way) in departures {
        let copies = copy_blocks(function, &way);
        redirect(function, from, to, copies[&to]);
        ways.insert(from, way.iter().map(|block| copies[block]).collect::<Vec<_>>());
    }

    let mut stages = Vec::new();
    let (mut current, mut open) = (Vec::new(), Vec::new());
    for &step in &flow.steps[flow.position(blocks[0]) as usize..] {
        let mut close = |ends_at, open: &[Loop]| {
            stages.push(Stage { blocks: std::mem::take(&mut current), within: open.last().copied(), ends_at });
        };
        match step {
            Step::Latch(this) if shared.contains(&this) => {
                close(Boundary::Repeat(this), &open);
                open.pop();
            }
            Step::Block(block) if sites.contains(&block) => close(Boundary::Site(block), &open),
            Step::Block(block) if inside.contains(&block) => {
                if let Some(this) = flow.loops.headed_by(block).filter(|this| shared.contains(this)) {
                    close(Boundary::Enter(this), &open);
                    open.push(this);
                }
                current.push(block);
                current.extend(ways.get(&block).into_iter().flatten());
            }
            _ => {}
        }
    }
    stages.push(Stage { blocks: current, within: None, ends_at: Boundary::End });
    blocks.extend(ways.into_values().flatten());
    common_end(function, &blocks);
    stages
}

#[derive(Clone, Copy)]
struct Place {
    /// A site is a stage of its own.
    stage: usize,
    within: Option<Loop>,
}

struct Wiring<'a> {
    flow: &'a Flow,
    board: &'a Board,
    places: Table<Block, Option<Place>>,
    /// For each block that threads wait to enter, the variables that hold its arguments meanwhile.
    arrivals: FxHashMap<Block, Vec<Var>>,
    /// The variables that are dead between two iterations of each loop.
    scoped: FxHashMap<Loop, Vec<Var>>,
}

impl Wiring<'_> {
    fn place(&self, block: Block) -> Option<Place> {
        self.places.get(block).copied().flatten()
    }

    /// Puts each value that outlives its stage in a variable.
    fn carry_values(&mut self, function: &mut Function, cfg: &Cfg) {
        let (homes, loops) = (defining_blocks(function, cfg), &self.flow.loops);
        let outwards = |from: Option<Loop>| std::iter::successors(from, |&inner| loops.all[inner].parent);
        let mut scopes: Table<Value, Option<Option<Loop>>> = function.values.side(None);
        for &block in &cfg.order {
            let operands = function.insts_of(block).flat_map(|inst| inst.args.iter().copied());
            for value in operands.chain(function.blocks[block].terminator.uses()) {
                let (Some(home), user) = (homes[value].and_then(|home| self.place(home)), self.place(block)) else {
                    continue;
                };
                if user.is_none_or(|user| user.stage != home.stage) {
                    let around_user =
                        |this: &Loop| outwards(user.and_then(|user| user.within)).any(|outer| outer == *this);
                    scopes[value] = Some(outwards(scopes[value].unwrap_or(home.within)).find(around_user));
                }
            }
        }
        let mut carriers = FxHashMap::default();
        for (value, &scope) in scopes.iter() {
            let Some(scope) = scope else { continue };
            let var = function.vars.push(function.ty(value));
            carriers.insert(value, var);
            scope.into_iter().for_each(|this| self.scoped.entry(this).or_default().push(var));
        }
        carry_in_variables(function, cfg, &carriers);
    }

    /// Makes the threads that take an edge wait for its target's stage, and go on to `next` meanwhile.
    fn defer(&mut self, b: &Builder, state: Var, edge: &Edge, number: u32, next: Block) -> Edge {
        let target = edge.target;
        if !self.arrivals.contains_key(&target) {
            let vars: Vec<Var> = edge.args.iter().map(|&arg| b.variable(b.ty(arg))).collect();
            let loops = &self.flow.loops;
            let within = self.place(target).and_then(|place| place.within);
            let scope =
                within.and_then(|this| if loops.all[this].header == target { loops.all[this].parent } else { within });
            scope.into_iter().for_each(|this| self.scoped.entry(this).or_default().extend(&vars));
            self.arrivals.insert(target, vars);
        }
        let stub = b.new_block();
        b.switch_to(stub);
        self.arrivals[&target].iter().zip(&edge.args).for_each(|(&var, &arg)| b.set(var, arg));
        b.set(state, number);
        b.jump(next);
        stub.into()
    }

    fn admit(&self, b: &Builder, target: Block) {
        let args: Vec<Value> = self.arrivals[&target].iter().map(|&var| b.get(var)).collect();
        b.jump(Edge::new(target, &args));
    }

    fn connect(&mut self, function: &mut Function, cfg: &Cfg, stages: &[Stage]) {
        let b = Builder::new(function);
        let state = b.variable(Type::B32);
        let ends: Vec<Block> = stages.iter().map(|_| b.new_block()).collect();
        let sites =
            stages.iter().filter_map(|stage| if let Boundary::Site(site) = stage.ends_at { Some(site) } else { None });
        let inside: FxHashSet<Block> =
            stages.iter().flat_map(|stage| stage.blocks.iter().copied()).chain(sites).collect();
        let number = |block: Block| block.index() as u32;

        // Other regions may have changed the edges into this one, but not which block they lead to.
        let first = stages.iter().find_map(|stage| stage.blocks.first().copied()).unwrap_or(cfg.order[0]);
        let gate = b.new_block();
        let sources: Vec<Block> = b.function().blocks.keys().filter(|block| !inside.contains(block)).collect();
        let door = super::graph::forwarder(&mut b.function_mut(), first);
        sources.into_iter().for_each(|source| redirect(&mut b.function_mut(), source, first, door));
        self.arrivals.remove(&first);
        let entry = b.function().blocks[door].terminator.edges()[0].clone();
        let stub = self.defer(&b, state, &entry, number(first), gate);
        b.function_mut().blocks[door].terminator = Terminator::Jump(stub);

        let (mut entered, mut exits) = (FxHashSet::from_iter([first]), Vec::new());
        for (stage, &end) in stages.iter().zip(&ends) {
            for &block in &stage.blocks {
                let mut terminator = std::mem::take(&mut b.function_mut().blocks[block].terminator);
                for edge in terminator.edges_mut() {
                    let repeats = stage.within.is_some_and(|this| self.flow.loops.all[this].header == edge.target);
                    if repeats || self.place(edge.target).map(|to| to.stage) != self.place(block).map(|from| from.stage)
                    {
                        if entered.insert(edge.target) && !inside.contains(&edge.target) {
                            exits.push(edge.target);
                        }
                        *edge = self.defer(&b, state, edge, number(edge.target), end);
                    }
                }
                b.function_mut().blocks[block].terminator = terminator;
            }
        }

        b.switch_to(gate);
        let mut heads = Vec::new();
        let mut after_site: Option<(Value, Edge)> = None;
        for (stage, &end) in stages.iter().zip(&ends) {
            if let Some((active, edge)) = after_site.take() {
                let rest = b.new_block();
                b.branch(active, edge, rest);
                b.switch_to(rest);
            }
            for &block in stage.blocks.iter().filter(|block| entered.contains(block)) {
                self.admit_if_next(&b, state, block);
            }
            b.jump(end);
            b.switch_to(end);
            match stage.ends_at {
                Boundary::Site(block) => after_site = Some(pass_site(&b, block, b.eq(b.get(state), number(block)))),
                Boundary::Enter(this) => {
                    let head = b.new_block();
                    heads.push(head);
                    b.jump(head);
                    b.switch_to(head);
                    for &var in self.scoped.get(&this).into_iter().flatten() {
                        let ty = b.function().vars[var];
                        b.emit(Op::Set(var), &[b.undefined(ty)], &[]);
                    }
                }
                Boundary::Repeat(this) => {
                    let stays = b.eq(b.get(state), number(self.flow.loops.all[this].header));
                    let ([again], after) = (self.board.any(&b, [stays], false), b.new_block());
                    b.branch(again, heads.pop().unwrap_or(after), after);
                    b.switch_to(after);
                }
                Boundary::End => {
                    let last = exits.pop();
                    exits.iter().for_each(|&exit| self.admit_if_next(&b, state, exit));
                    last.map_or_else(|| b.terminate(Terminator::Exit), |last| self.admit(&b, last));
                }
            }
        }
    }

    fn admit_if_next(&self, b: &Builder, state: Var, block: Block) {
        let (admitted, rest) = (b.new_block(), b.new_block());
        b.branch(b.eq(b.get(state), block.index() as u32), admitted, rest);
        b.switch_to(admitted);
        self.admit(b, block);
        b.switch_to(rest);
    }
}

/// Takes all invocations through the site in `block`. Gives the edge on which those that are `active` go on.
fn pass_site(b: &Builder, block: Block, active: Value) -> (Value, Edge) {
    b.jump(block);
    b.switch_to(block);
    let mut function = b.function_mut();
    if let Some(last) = site::instruction(&function, block).and_then(|inst| function.insts[inst].args.last_mut()) {
        *last = active;
    }
    (active, function.blocks[block].terminator.edges()[0].clone())
}
