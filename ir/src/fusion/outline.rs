//! What has to be known of a launch to tell which others it can share a dispatch with.

use serde::{Deserialize, Serialize};

use super::claim::{Claim, Owner};
use super::part::Part;
use super::sums::Sums;
use crate::analysis::{Input, Nest, Ranges, most_work};
use crate::lower::usable;
use crate::{Block, Capabilities, Implicit, Module, Op, Space, Variant};

/// A region with more counts as touched anywhere, since each claim is compared with each of the chain's.
const MOST_CLAIMS: usize = 16;

/// A kernel, for launches with one grid and the same [sizes](crate::Footprint::sizes).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    /// The arguments that it still reads, and the address of its module's variables if it uses them.
    pub inputs: Vec<Input>,
    /// Before lowering.
    pub instructions: usize,
    /// See [`most_work`].
    pub work: u64,
    /// It has barriers, warp operations or shared memory.
    pub threads_meet: bool,
    /// All parts of a kernel have to agree on this. `None` if it has no floats.
    pub flush_denormals32: Option<bool>,
    /// Those of its grid.
    pub blocks: u64,
    /// By region.
    reads: Vec<Usage>,
    writes: Vec<Usage>,
}

/// The reads of one region, or its writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Usage {
    Claims(Vec<Claim>),
    /// Any thread may touch any of its bytes.
    Anywhere,
}

impl Outline {
    /// `None` if the kernel needs a dispatch of its own. The variant is that of a [`Link`](super::Link).
    pub fn new(module: Module, variant: &Variant, capabilities: &Capabilities) -> Option<Self> {
        Part::new(module, variant, &usable(capabilities, variant)).ok().as_ref().map(Self::of)
    }

    pub(super) fn of(part: &Part) -> Self {
        let mut body = part.body.clone();
        let nest = Nest::with_preheaders(&mut body);
        let ranges = Ranges::new(&body, &nest, part.extent);
        let sums = Sums::new(&body, &nest, &ranges, part);
        let mut outline = Self {
            inputs: Vec::new(),
            instructions: body.live_insts().count(),
            work: most_work(&body, &nest, &ranges),
            threads_meet: false,
            flush_denormals32: part.flush_denormals32,
            blocks: part.extent.blocks(),
            reads: vec![Usage::Claims(Vec::new()); part.pointers.len()],
            writes: vec![Usage::Claims(Vec::new()); part.pointers.len()],
        };
        let in_block = |&block: &Block| body.insts_of(block).map(move |inst| (block, inst));
        for (block, inst) in nest.cfg.order.iter().flat_map(in_block) {
            let access = inst.op.access();
            let is_new = |input: &Input| {
                *input != Input::Implicit(Implicit::DynamicSharedBytes) && !outline.inputs.contains(input)
            };
            outline.inputs.extend(Input::read_by(&body, inst).filter(is_new));
            outline.threads_meet |=
                matches!(inst.op, Op::Sync(_)) || access.is_some_and(|access| access.space == Space::Shared);
            if let Some(region) = access.and_then(|access| access.region).map(usize::from) {
                let claim = part.pointers[region].and_then(|pointer| sums.claim(&body, block, inst, pointer));
                if !matches!(inst.op, Op::Store(_)) {
                    outline.reads[region].add(claim.clone());
                }
                if !matches!(inst.op, Op::Load(_)) {
                    outline.writes[region].add(claim);
                }
            }
        }
        outline
    }

    /// A launch of it whose regions lie in these [buffers](super::Link::buffers).
    pub fn on<'a>(&'a self, buffers: &'a [u8]) -> Party<'a> {
        Party { outline: self, buffers }
    }
}

impl Usage {
    fn add(&mut self, claim: Option<Claim>) {
        match (&mut *self, claim) {
            (Self::Claims(claims), Some(claim)) if claims.contains(&claim) => {}
            (Self::Claims(claims), Some(claim)) if claims.len() < MOST_CLAIMS => claims.push(claim),
            _ => *self = Self::Anywhere,
        }
    }

    fn is_empty(&self) -> bool {
        matches!(self, Self::Claims(claims) if claims.is_empty())
    }

    /// Whether `test` may hold for a claim of each. Neither is empty.
    fn meets(&self, other: &Usage, test: impl Fn(&Claim, &Claim) -> bool) -> bool {
        let (Self::Claims(own), Self::Claims(theirs)) = (self, other) else { return true };
        own.iter().any(|own| theirs.iter().any(|theirs| test(own, theirs)))
    }
}

/// An outline, with the buffer of each region.
#[derive(Clone, Copy)]
pub struct Party<'a> {
    pub(super) outline: &'a Outline,
    buffers: &'a [u8],
}

impl<'a> Party<'a> {
    /// Whether a block of one may have to wait for another block of the other, which no workgroup can do.
    pub fn crosses_blocks(self, other: Party<'a>) -> bool {
        self.outline.blocks.max(other.outline.blocks) > 1 && self.crosses(other, Owner::Block)
    }

    /// Whether it may read what `earlier` has written.
    pub fn reads_from(self, earlier: Party<'a>) -> bool {
        in_one_buffer(self.reads(), earlier.writes()).any(|(own, theirs)| own.meets(theirs, Claim::overlaps))
    }

    pub(super) fn crosses(self, other: Party<'a>, owner: Owner) -> bool {
        in_one_buffer(self.reads().chain(self.writes()), other.writes())
            .chain(in_one_buffer(self.writes(), other.reads()))
            .any(|(own, theirs)| own.meets(theirs, |own, theirs| own.crosses(theirs, owner)))
    }

    /// A bit for each.
    pub(super) fn written_buffers(self) -> u32 {
        self.writes().fold(0, |all, (_, buffer)| all | 1 << buffer)
    }

    fn reads(self) -> impl Usages<'a> {
        self.with_buffers(&self.outline.reads)
    }

    fn writes(self) -> impl Usages<'a> {
        self.with_buffers(&self.outline.writes)
    }

    fn with_buffers(self, usages: &'a [Usage]) -> impl Usages<'a> {
        usages.iter().zip(self.buffers.iter().copied()).filter(|(usage, _)| !usage.is_empty())
    }
}

/// Each with its buffer.
trait Usages<'a>: Iterator<Item = (&'a Usage, u8)> + Clone {}

impl<'a, T: Iterator<Item = (&'a Usage, u8)> + Clone> Usages<'a> for T {}

fn in_one_buffer<'a>(first: impl Usages<'a>, second: impl Usages<'a>) -> impl Iterator<Item = (&'a Usage, &'a Usage)> {
    first.flat_map(move |(own, buffer)| {
        second.clone().filter(move |&(_, other)| other == buffer).map(move |(theirs, _)| (own, theirs))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Access, Assumptions, Axis, Builder, Function, Special, Target, Terminator, Type};

    #[test]
    fn an_index_keeps_its_form_through_the_top_of_a_long_word() {
        let mut function = Function::new("f", &[], &[]);
        let b = Builder::new(&mut function);
        let thread = b.add(b.mul(b.special(Special::BlockId(Axis::X)), 128), b.special(Special::ThreadId(Axis::X)));
        let offset = b.shr_s(b.shl(b.resize_u(thread, Type::B64), 34), 32);
        b.store(Access::plain(Space::Global), b.add(b.argument(Type::B64, 0), offset), thread);
        b.terminate(Terminator::Exit);
        let assumptions = Assumptions { grid: Some([4_000_000, 1, 1]), ..Assumptions::default() };
        let variant = Variant { assumptions, ..Variant::new([128, 1, 1]) };
        let outline = Outline::new(Module::new(function, 8), &variant, &Target::Lavapipe.capabilities()).unwrap();
        assert!(!outline.on(&[0]).crosses(outline.on(&[0]), Owner::Thread));
    }
}
