//! Builds acceleration structures on the device.
//!
//! Each primitive gets a key from its place in space (`keys`). The keys are sorted (`sort`), and their bits give a binary
//! tree (`branches`), some of whose branches become the nodes of the `tree`. Then the `leaves` are written, and `fit`
//! carries their boxes up to the root. An update is those last two steps alone.

mod branches;
mod fit;
mod input;
mod keys;
mod layout;
mod leaves;
mod read;
mod sort;
mod tree;

use cuvee_frontend_optix::shapes::Shape;
use cuvee_frontend_optix::structure::{MOST_LEVELS, Tag};
use cuvee_ir::lang::*;
use cuvee_maths::{Address, Error, Kernel, Queue, Result, Sequence, require};

pub use input::Input;
use layout::{Layout, Scratch, UpdateScratch};
pub use leaves::replace_children;

/// The offsets of a structure then have 31 bits, whatever its shape.
pub const MOST_PRIMITIVES: u32 = 1 << 27;
const THREADS: u32 = 256;

/// The index of a thread among all of a launch by [`launch_each`].
fn item() -> U32 {
    block_id(Axis::X) * THREADS + thread_id(Axis::X)
}

/// Gives each of `count` items a thread, and has some to spare.
fn launch_each(sequence: &mut Sequence, kernel: &impl Kernel, count: u32, arguments: Arguments) -> Result {
    if count == 0 { Ok(()) } else { sequence.add(kernel, count.div_ceil(THREADS).into(), arguments) }
}

/// Takes a step towards the root for as long as it gives true.
fn climb(step: impl FnOnce() -> Bool) {
    let goes_on = Var::<Bool>::new(true);
    // A loop that ended on an atomic's result would be compiled as one that may wait for another thread.
    repeat(0, MOST_LEVELS, 1, |_| {
        keep_rolled();
        when(goes_on.get(), || goes_on.set(step()));
    });
}

/// An input among the others.
struct Part<'a> {
    input: &'a Input,
    /// The number of its first primitive.
    first: u32,
    first_record: u32,
}

impl Part<'_> {
    fn has_mixed_flags(&self) -> bool {
        self.input.records.flags.windows(2).any(|pair| pair[0] != pair[1])
    }

    /// Where they lie among those of all records.
    fn flags_in(&self, all: Address) -> Address {
        all + u64::from(self.first_record) * size_of::<u32>() as u64
    }
}

/// One build.
pub struct Plan {
    inputs: Vec<Input>,
    layout: Layout,
}

/// What an update must leave as it is, in the terms of [`Layout`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Outline {
    pub count: u32,
    pub leaf_units: u32,
    pub positions: u32,
}

impl Plan {
    pub fn new(inputs: Vec<Input>, flags: u32) -> Result<Self> {
        let shape = inputs.first().ok_or(Error::Invalid("a build needs an input"))?.shape;
        require(inputs.iter().all(|input| input.shape == shape), "the inputs are of different types")?;
        require(shape != Shape::Instance || inputs.len() == 1, "instances come in one input")?;
        let count: u64 = inputs.iter().map(|input| u64::from(input.count)).sum();
        let records: u64 = inputs.iter().map(|input| u64::from(input.records.count)).sum();
        require(count <= MOST_PRIMITIVES.into(), "a structure has at most 2^27 primitives or instances")?;
        require(records <= Tag::RECORDS.into(), "a structure has at most 2^20 records")?;
        let layout = Layout::new(shape, count as u32, records as u32, flags);
        Ok(Self { inputs, layout })
    }

    /// Sizes can be asked for before there are any arrays. Gives their starts.
    pub fn check_arrays(&self) -> Result<Vec<Address>> {
        Ok(self.inputs.iter().map(Input::check_arrays).collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn outline(&self) -> Outline {
        let Layout { count, leaf_units, positions, .. } = self.layout;
        Outline { count, leaf_units, positions }
    }

    /// 0 if it is of another shape.
    pub fn triangles(&self) -> u32 {
        if self.inputs[0].shape == Shape::Triangle { self.layout.count } else { 0 }
    }

    /// With as many nodes as any primitives could need.
    pub fn output_bytes(&self) -> u64 {
        self.layout.bytes_with(self.layout.most_nodes)
    }

    /// Compaction may have left no more than this of a structure that can be updated.
    pub fn least_output_bytes(&self) -> u64 {
        self.layout.bytes_with(self.layout.least_nodes())
    }

    pub fn update_bytes(&self) -> u64 {
        UpdateScratch::new(0, &self.layout).end
    }

    pub fn build_bytes(&self) -> u64 {
        self.update_bytes().max(Scratch::new(0, &self.layout).end)
    }

    fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        self.inputs.iter().scan([0, 0], |next, input| {
            let [first, first_record] = *next;
            *next = [first + input.count, first_record + input.records.count];
            Some(Part { input, first, first_record })
        })
    }

    pub fn run(&self, queue: &Queue, is_update: bool, scratch: Address, output: Address) -> Result {
        let mut sequence = Sequence::new(*queue);
        if !is_update {
            let scratch = Scratch::new(scratch, &self.layout);
            scratch.clear(queue)?;
            self.arrange(&mut sequence, &scratch, output)?;
        }
        let scratch = UpdateScratch::new(scratch, &self.layout);
        for part in self.parts() {
            if part.has_mixed_flags() {
                let flags = &part.input.records.flags[..];
                // SAFETY: the flags have that many bytes, and outlive the wait.
                unsafe {
                    queue.copy_now(part.flags_in(scratch.flags), flags.as_ptr() as u64, size_of_val(flags) as u64)
                }?;
            }
            leaves::write(&mut sequence, &part, &self.layout, &scratch, output)?;
        }
        fit::fit(&mut sequence, &self.layout, &scratch, output)?;
        sequence.run()
    }

    /// Writes all of a structure but its leaves and boxes.
    fn arrange(&self, sequence: &mut Sequence, scratch: &Scratch, output: Address) -> Result {
        let count = self.layout.count;
        let bits = keys::Bits::new(count);
        keys::compute(sequence, self.parts(), scratch, count, bits)?;
        let sorted = keys::Sorted { address: sort::sort(sequence, scratch, count, bits)?, count, bits };
        branches::join(sequence, sorted, scratch, output)?;
        branches::choose(sequence, count, scratch)?;
        tree::link(sequence, sorted, scratch, &self.layout, output)
    }
}
