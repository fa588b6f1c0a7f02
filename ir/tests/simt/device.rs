//! A device that promises no more than Vulkan does: subgroups run in strict lockstep, a barrier must be reached by
//! every invocation, and without `SUBGROUP_PROGRESS` a subgroup gives way only there.

use crate::thread::{Memory, Thread, mask_of, reduce};
use cuvee_ir::analysis::uniformity::Flow;
use cuvee_ir::{Capabilities, Features, Lowered, Matrix, Op, Special, Subgroup, Synchronize};

#[derive(Clone, Copy, Default)]
pub struct Quirks {
    /// Subgroups take turns from the last to the first.
    pub backwards: bool,
    pub sums_in_f16: bool,
    /// A factor that is loaded whole has the members of each quad in reverse.
    pub reverses_members: bool,
    /// Subgroup operations are allowed in a kernel that asks for no size of subgroup.
    pub allows_any_size: bool,
}

/// The kernel's global memory at its end, or what it did wrong.
pub fn run(kernel: &Lowered, capabilities: &Capabilities, quirks: Quirks) -> Result<Vec<u8>, String> {
    const MAX_BLOCKS: usize = 2_000_000;
    let size = capabilities.subgroup_size as usize;
    let flow = Flow::new(&kernel.body);
    let mut memory = Memory::for_lowered(kernel);
    let mut threads = Thread::start(&kernel.body, kernel.interface.workgroup_size);
    let mut subgroups: Vec<_> =
        threads.chunks_mut(size).map(|lanes| Lockstep { places: vec![0; lanes.len()], lanes, quirks }).collect();
    if quirks.backwards {
        subgroups.reverse();
    }
    let slice = if capabilities.has(Features::SUBGROUP_PROGRESS) { 50 } else { MAX_BLOCKS };
    let mut blocks = 0;
    while blocks < MAX_BLOCKS {
        let before = blocks;
        for subgroup in &mut subgroups {
            blocks += (0..slice).take_while(|_| subgroup.run_block(&flow, &mut memory, kernel)).count();
        }
        if blocks > before {
            continue;
        }
        let barrier = subgroups[0].lanes[0].at();
        let mut all = subgroups.iter_mut().flat_map(|subgroup| subgroup.lanes.iter_mut());
        if let Some(missing) = all.find(|thread| thread.at() != barrier || barrier.is_none() && thread.block.is_some())
        {
            return Err(format!(
                "invocation {} is in {:?}, not at the barrier of the others",
                missing.id, missing.block
            ));
        }
        if barrier.is_none() {
            return Ok(memory.global);
        }
        subgroups.iter_mut().flat_map(|subgroup| subgroup.lanes.iter_mut()).for_each(|thread| thread.finish(&[]));
    }
    Err("it hangs".into())
}

struct Lockstep<'a, 'f> {
    lanes: &'a mut [Thread<'f>],
    /// Each lane's step in the function's flow. The lanes that are furthest back run.
    places: Vec<u32>,
    quirks: Quirks,
}

impl Lockstep<'_, '_> {
    /// Runs up to a workgroup barrier or through the end of a block. Gives whether anything ran.
    fn run_block(&mut self, flow: &Flow, memory: &mut Memory, kernel: &Lowered) -> bool {
        let alive = (0..self.lanes.len()).filter(|&lane| self.lanes[lane].block.is_some());
        let Some(place) = alive.clone().map(|lane| self.places[lane]).min() else { return false };
        let active: Vec<usize> = alive.filter(|&lane| self.places[lane] == place).collect();
        let block = self.lanes[active[0]].block.unwrap();
        active.iter().for_each(|&lane| self.places[lane] = flow.position(block));
        let mut ran = false;
        while let Some(inst) = self.lanes[active[0]].inst() {
            match inst.op {
                Op::Sync(Synchronize::WorkgroupBarrier { .. }) => return ran,
                Op::Sync(op) => {
                    let has_size = kernel.interface.subgroup_size == Some(self.lanes.len() as u32);
                    assert!(has_size || self.quirks.allows_any_size);
                    let results: Vec<u64> = active.iter().map(|&lane| self.result(op, &active, lane)).collect();
                    active.iter().zip(results).for_each(|(&lane, result)| self.lanes[lane].finish(&[result]));
                }
                Op::Matrix(Matrix::Rearranged(unit)) => {
                    assert_eq!(active.len(), self.lanes.len());
                    let sums = crate::matrices::multiply(unit, self.lanes, self.quirks);
                    self.lanes.iter_mut().zip(sums).for_each(|(lane, sums)| lane.finish(&sums));
                }
                Op::Matrix(op) => {
                    assert_eq!(active.len(), 32);
                    let results = crate::matrices::in_quads(op, self.lanes, memory, self.quirks);
                    self.lanes.iter_mut().zip(results).for_each(|(lane, results)| lane.finish(&results));
                }
                Op::Special(Special::SubgroupLane) => {
                    active.iter().for_each(|&lane| self.lanes[lane].finish(&[lane as u64]));
                }
                _ => active.iter().for_each(|&lane| self.lanes[lane].step(memory)),
            }
            ran = true;
        }
        for lane in active {
            self.lanes[lane].step(memory);
            self.places[lane] = self.lanes[lane].block.map_or(0, |next| flow.destination(block, next));
        }
        true
    }

    fn result(&self, op: Synchronize, active: &[usize], lane: usize) -> u64 {
        let value = |lane: usize| self.lanes[lane].arg(0);
        match op {
            Synchronize::SubgroupBarrier { .. } => 0,
            Synchronize::Subgroup(Subgroup::Ballot) => {
                mask_of(active.iter().copied().filter(|&lane| value(lane) != 0), 64)
            }
            Synchronize::Subgroup(Subgroup::Reduce(op)) => reduce(op, active.iter().map(|&lane| value(lane))),
            Synchronize::Subgroup(op) => {
                let own = if op == Subgroup::Butterfly { lane } else { 0 };
                Some(own ^ self.lanes[lane].arg(1) as usize)
                    .filter(|source| active.contains(source))
                    .map_or(0xdead, value)
            }
            _ => panic!("{op:?} was not lowered"),
        }
    }
}
