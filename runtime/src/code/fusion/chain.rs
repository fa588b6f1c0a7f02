//! Forms that can share a dispatch, and their pipeline.

use std::sync::{Arc, OnceLock};

use cuvee_ir::analysis::Input;
use cuvee_ir::fusion::{self, IMPLICIT_BYTES, Link, Outline, Party};

use super::buffers::Binding;
use super::form::Form;
use super::member::Member;
use super::origin::Source;
use crate::code::library::WeakKernel;
use crate::code::{compile, refusal};
use crate::engine::{self, Pipeline};
use crate::{Kernel, Result};

/// Past this, little is left to gain.
pub const MOST_LINKS: usize = 16;
/// Keeps the driver's compiler quick, and the code within the device's cache.
const MOST_INSTRUCTIONS: usize = 4000;
/// A launch whose threads may run more instructions takes far longer than a barrier. Nor could a watchdog cut its chain.
const MOST_WORK: u64 = 20_000;
/// A launch with more threads gains only if its time goes to memory, and has to keep the device as full as it would alone.
const MOST_SMALL_THREADS: u64 = 1 << 19;
const MOST_LARGE_WORK: u64 = 2000;
/// A longer launch that need not wait for the last had better run beside it.
const MOST_INDEPENDENT_WORK: u64 = 400;

struct Step {
    form: Arc<Form>,
    link: Link,
}

impl Step {
    fn outline(&self) -> &Outline {
        self.form.outline().expect("only forms with an outline join")
    }

    fn party(&self) -> Party<'_> {
        self.outline().on(&self.link.buffers)
    }

    fn is(&self, form: &Form, binding: &Binding) -> bool {
        self.form.number == form.number && *self.link.buffers == *binding.buffers
    }
}

#[derive(Default)]
pub struct Chain {
    steps: Vec<Arc<Step>>,
    /// Each buffer whose pointer is among the arguments, with its offset.
    pointers: Vec<(u8, u32)>,
    parameter_bytes: u32,
    /// Empty until it is loaded or compiled, and `None` if that fails.
    pipeline: OnceLock<Option<Pipeline>>,
}

impl Chain {
    /// This chain and one more launch, if that is right and likely to be faster.
    pub fn and(&self, form: &Arc<Form>, binding: &Binding, member: &Member) -> Option<Self> {
        let outline = form.outline()?;
        let next = outline.on(&binding.buffers);
        let may_follow = self.has_room_for(form, outline) && self.can_precede(next, outline);
        if !may_follow || self.has_done(form, binding, next) || self.crosses_blocks(form, binding, next) {
            return None;
        }
        let mut longer =
            Self { steps: self.steps.clone(), pointers: self.pointers.clone(), pipeline: OnceLock::new(), ..*self };
        let regions = member.regions()?;
        let place = |&input: &Input| {
            let region = regions.iter().position(|&(pointer, _)| pointer == input);
            (input, longer.place(input, region.map(|region| binding.buffers[region])))
        };
        let link = Link {
            variant: form.variant.clone(),
            dynamic_shared_bytes: form.dynamic_shared_bytes,
            buffers: binding.buffers.to_vec(),
            aligned: binding.aligned,
            is_tangled: binding.is_tangled,
            inputs: outline.inputs.iter().map(place).collect(),
        };
        longer.steps.push(Arc::new(Step { form: form.clone(), link }));
        // Arguments that do not travel with the dispatch would cost each launch a slow load.
        let room = member.origin.device.capabilities().max_inline_argument_bytes;
        (longer.parameter_bytes + IMPLICIT_BYTES <= room && longer.can_order_its_buffers()).then_some(longer)
    }

    /// Claims say nothing of tangled buffers, but barriers order all that a single block does.
    fn can_order_its_buffers(&self) -> bool {
        self.steps.iter().all(|step| !step.link.is_tangled) || self.steps.iter().all(|step| step.outline().blocks == 1)
    }

    fn has_room_for(&self, form: &Form, outline: &Outline) -> bool {
        let instructions: usize = self.steps.iter().map(|step| step.outline().instructions).sum();
        let is_short = match form.threads {
            ..=MOST_SMALL_THREADS => outline.work <= MOST_WORK,
            _ => outline.work <= MOST_LARGE_WORK && !outline.threads_meet,
        };
        is_short && self.steps.len() < MOST_LINKS && instructions + outline.instructions <= MOST_INSTRUCTIONS
    }

    fn can_precede(&self, next: Party, outline: &Outline) -> bool {
        let Some(last) = self.steps.last() else { return true };
        let mode = self.steps.iter().find_map(|step| step.outline().flush_denormals32);
        mode.zip(outline.flush_denormals32).is_none_or(|(own, next)| own == next)
            && (outline.work <= MOST_INDEPENDENT_WORK || next.reads_from(last.party()))
    }

    /// Comparing claims is slow, and a loop's chain repeats its launches. What has been found of one holds for the next.
    fn crosses_blocks(&self, form: &Form, binding: &Binding, next: Party) -> bool {
        let mut same = self.steps.iter().filter(|step| step.is(form, binding));
        match (same.next(), same.next()) {
            (None, _) => self.steps.iter().any(|step| next.crosses_blocks(step.party())),
            (Some(only), None) => next.crosses_blocks(only.party()),
            (Some(_), Some(_)) => false,
        }
    }

    /// Whether a launch only does again what one of the chain did. The optimiser would drop the first, but a program
    /// repeats work only to time it.
    fn has_done(&self, form: &Form, binding: &Binding, next: Party) -> bool {
        let mut since_its_input = self.steps.iter().rev().take_while(|step| !next.reads_from(step.party()));
        // Nothing is dropped among tangled buffers.
        !binding.is_tangled && since_its_input.any(|step| step.is(form, binding))
    }

    /// The offset of an input among the arguments. Launches share the pointer of a buffer, so that the compiler sees
    /// which addresses are equal.
    fn place(&mut self, input: Input, buffer: Option<u8>) -> u32 {
        if let Some(&(_, offset)) = self.pointers.iter().find(|&&(known, _)| Some(known) == buffer) {
            return offset;
        }
        let offset = self.parameter_bytes.next_multiple_of(bytes_of(input));
        self.parameter_bytes = offset + bytes_of(input);
        self.pointers.extend(buffer.map(|buffer| (buffer, offset)));
        offset
    }

    /// Its arguments for these launches.
    pub fn parameters<'a>(&self, members: impl Iterator<Item = &'a Member<'a>>) -> Option<Vec<u8>> {
        let mut parameters = vec![0; self.parameter_bytes as usize];
        for (step, member) in self.steps.iter().zip(members) {
            for &(input, offset) in &step.link.inputs {
                let bytes = &member.read(input)?.to_le_bytes()[..bytes_of(input) as usize];
                parameters[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        Some(parameters)
    }

    pub fn pipeline(&self) -> Option<&Pipeline> {
        self.pipeline.get()?.as_ref()
    }

    /// Whether it has its pipeline, or will never have one.
    pub fn is_settled(&self) -> bool {
        self.pipeline.get().is_some()
    }

    /// Gets its pipeline from the cache, or else from the compiler if it `may_compile`.
    pub fn obtain(&self, sources: &[Source<WeakKernel>], device: &'static engine::Device, may_compile: bool) {
        let Some(kernels) = sources.iter().map(Source::upgrade).collect::<Option<Vec<_>>>() else { return };
        let links = || kernels.iter().zip(self.steps.iter().map(|step| &step.link));
        let names: Vec<_> = links().map(|(kernel, link)| kernel.cache_key("link", link).to_string()).collect();
        let fused = compile::Fused::new(device, &names);
        let lower = || {
            let translated = |(kernel, link): (&Source<Kernel>, &Link)| Ok((kernel.translate()?, link.clone()));
            let parts = links().map(translated).collect::<Result<_>>()?;
            fusion::lower(parts, self.parameter_bytes, device.capabilities())
                .map_err(|error| refusal("a chain", &error))
        };
        // The parts' local memory adds up, and may no longer fit the device.
        let usable = |built: Result<Pipeline>| {
            built.inspect_err(|error| log::info!("not fused: {error}")).ok().filter(Pipeline::needs_only_arguments)
        };
        if may_compile {
            self.pipeline.get_or_init(|| usable(fused.load().unwrap_or_else(|| fused.make(lower))));
        } else if let Some(loaded) = fused.load() {
            _ = self.pipeline.set(usable(loaded));
        }
    }
}

fn bytes_of(input: Input) -> u32 {
    match input {
        Input::Argument { ty, .. } => ty.bytes(),
        _ => size_of::<u64>() as u32,
    }
}
