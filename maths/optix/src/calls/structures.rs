//! Building and compacting acceleration structures.

use cuvee_abi::{In, Items};
use cuvee_frontend_optix::structure::{ROOT, UNIT_BYTES, UNIT_WORDS, header};
use cuvee_maths::{Address, Error, Mesh, Queue, Result, is_allocated, require, share_twin};

use super::{check_memory, take};
use crate::abi::{BuildInput, BuildOptions, Emission, Out, Status, build_flag};
use crate::builder::{Input, Outline, Plan};
use crate::objects::Context;

/// `OptixBuildOperation`
const BUILD: u32 = 0x2161;
const UPDATE: u32 = 0x2162;
/// `OptixAccelPropertyType`
const COMPACTED_SIZE: u32 = 0x2181;
const BOUNDS: u32 = 0x2182;

fn plan(context: &Context, options: &BuildOptions, inputs: Items<BuildInput>, count: u32) -> Result<Plan> {
    if options.motion_keys > 1 {
        return Err(Error::unsupported("motion blur"));
    }
    let inputs = take(inputs, count as usize)?.iter().map(|input| Input::new(input, context.device.abi));
    Plan::new(inputs.collect::<Result<_>>()?, options.flags)
}

pub fn compute_memory_usage(
    context: Context,
    options: In<BuildOptions>,
    inputs: Items<BuildInput>,
    count: u32,
    out: Out<[u64; 3]>,
) -> Result {
    let plan = plan(&context, &options.0, inputs, count)?;
    out.set([plan.output_bytes(), plan.build_bytes(), plan.update_bytes()])
}

pub(super) fn check_buffer(name: &str, address: Address, bytes: u64, needed: u64) -> Result {
    if bytes < needed {
        return Err(Status::InvalidValue.because(format!("the {name} has {bytes} bytes, and needs {needed}")));
    }
    if address == 0 || !address.is_multiple_of(UNIT_BYTES.into()) {
        return Err(Status::InvalidValue.because(format!("the {name} is null or misaligned")));
    }
    Ok(())
}

pub fn build(
    context: Context,
    stream: usize,
    options: In<BuildOptions>,
    inputs: Items<BuildInput>,
    count: u32,
    scratch: Address,
    scratch_bytes: u64,
    output: Address,
    output_bytes: u64,
    out: Out<Address>,
    emissions: Items<Emission>,
    emission_count: u32,
) -> Result {
    let options = options.0;
    let is_update = options.operation == UPDATE;
    require(is_update || options.operation == BUILD, "there is no such operation")?;
    let is_updatable = options.flags & build_flag::ALLOW_UPDATE != 0;
    require(!is_update || is_updatable, "an update needs the flag that allows it")?;
    let plan = plan(&context, &options, inputs, count)?;
    let arrays = plan.check_arrays()?;
    let needed = if is_update { plan.update_bytes() } else { plan.build_bytes() };
    check_buffer("temporary buffer", scratch, scratch_bytes, needed)?;
    let needed = if is_update { plan.least_output_bytes() } else { plan.output_bytes() };
    check_buffer("output buffer", output, output_bytes, needed)?;
    let emissions = take(emissions, emission_count as usize)?;
    for emission in emissions {
        place_of(emission)?;
        let is_allowed = emission.property != COMPACTED_SIZE || options.flags & build_flag::ALLOW_COMPACTION != 0;
        require(is_allowed, "the compacted size needs the flag that allows compaction")?;
    }
    let queue = context.device.queue(stream);
    queue.context.within(|| {
        check_memory(&queue, "an array of the input", arrays)?;
        check_memory(&queue, "the temporary buffer", [scratch])?;
        check_memory(&queue, "the output buffer", [output, output.wrapping_add(needed - 1)])?;
        if is_update {
            check_update(&context, &queue, output, plan.outline())?;
        }
        plan.run(&queue, is_update, scratch, output)?;
        context.device.outlines.lock().insert(output, plan.outline());
        if context.device.has_twins {
            renew_twin(&queue, output, needed, Mesh { triangles: plan.triangles(), is_updatable, is_update })?;
        }
        emissions.iter().try_for_each(|emission| emit(&queue, output, emission))
    })?;
    out.set(output)
}

/// The kernels of an update would follow any other structure's offsets into the wild.
fn check_update(context: &Context, queue: &Queue, structure: Address, outline: Outline) -> Result {
    let is_known = context.device.outlines.lock().get(&structure) == Some(&outline);
    let fits = is_known || queue.is_capturing()? || Header::read(queue, structure)?.outline() == outline;
    require(fits, "an update needs the same shape and numbers of primitives and records as the build")
}

/// Whatever stamp a new or changed structure has is not that of its twin. The driver may give it one that is.
pub(super) fn renew_twin(queue: &Queue, structure: Address, bytes: u64, mesh: Mesh) -> Result {
    let stamp = structure + u64::from(header::STAMP) * size_of::<u32>() as u64;
    queue.fill_bytes(stamp, 0, size_of::<u64>() as u64)?;
    // SAFETY: the callers have built or read that structure in this stream.
    unsafe { queue.build_twin(structure, bytes, mesh) }
}

/// The first word of a property in the header, and its words.
fn place_of(emission: &Emission) -> Result<[u32; 2]> {
    require(emission.result != 0, "the place for a property is null")?;
    match emission.property {
        COMPACTED_SIZE => Ok([header::COMPACT_BYTES, 2]),
        BOUNDS => Ok([header::BOUNDS, 6]),
        _ => Err(Error::Invalid("there is no such property")),
    }
}

fn emit(queue: &Queue, structure: Address, emission: &Emission) -> Result {
    let [offset, bytes] = place_of(emission)?.map(|words| u64::from(words) * size_of::<u32>() as u64);
    // SAFETY: the program has room for the property.
    unsafe { queue.copy_bytes(emission.result, structure + offset, bytes) }
}

pub fn emit_property(context: Context, stream: usize, structure: Address, emission: In<Emission>) -> Result {
    let queue = context.device.queue(stream);
    queue.context.within(|| check_handle(structure).and_then(|()| emit(&queue, structure, &emission.0)))
}

/// A copy would take any other address for one of the host's, and follow it.
fn check_handle(structure: Address) -> Result {
    require(is_allocated(structure), "the handle is null, or its memory has been freed")
}

/// The header of a structure, once the stream's work is done.
pub(super) struct Header([u32; (ROOT * UNIT_WORDS) as usize]);

impl Header {
    pub fn read(queue: &Queue, structure: Address) -> Result<Self> {
        check_handle(structure)?;
        let mut header = Self([0; _]);
        // SAFETY: the header has that many bytes.
        unsafe { queue.copy_now(header.0.as_mut_ptr() as u64, structure, size_of::<Self>() as u64) }?;
        require(header.word(header::MARK) == header::SIGNATURE, "the handle is not that of a structure")?;
        Ok(header)
    }

    pub fn word(&self, index: u32) -> u32 {
        self.0[index as usize]
    }

    pub fn outline(&self) -> Outline {
        Outline {
            count: self.word(header::COUNT),
            leaf_units: self.word(header::LEAF_UNITS),
            positions: self.word(header::POSITIONS).wrapping_sub(self.word(header::LEAVES)),
        }
    }

    pub fn compact_bytes(&self) -> u64 {
        u64::from(self.word(header::COMPACT_BYTES)) | u64::from(self.word(header::COMPACT_BYTES + 1)) << u32::BITS
    }
}

pub fn compact(
    context: Context,
    stream: usize,
    structure: Address,
    output: Address,
    output_bytes: u64,
    out: Out<Address>,
) -> Result {
    let queue = context.device.queue(stream);
    queue.context.within(|| {
        let found = Header::read(&queue, structure)?;
        let bytes = found.compact_bytes();
        check_buffer("output buffer", output, output_bytes, bytes)?;
        check_memory(&queue, "the output buffer", [output])?;
        context.device.outlines.lock().insert(output, found.outline());
        // SAFETY: both sides are on the device.
        unsafe { queue.copy_bytes(output, structure, bytes) }?;
        if context.device.has_twins { share_twin(structure, output, bytes) } else { Ok(()) }
    })?;
    out.set(output)
}
