//! Structures that the program has copied. Only an instance holds an address, which is that of its child.

use cuvee_abi::{In, Items};
use cuvee_frontend_optix::shapes::Shape;
use cuvee_frontend_optix::structure::{Tag, UNIT_BYTES, header};
use cuvee_maths::{Address, Mesh, Queue, Result, require};

use super::structures::{Header, check_buffer, renew_twin};
use super::take;
use crate::abi::{Out, RelocateInput, Status, input_type};
use crate::builder;
use crate::objects::Context;

/// The `OptixRelocationInfo` of every structure, since all devices have one format.
const FORMAT: [u64; 4] = [header::SIGNATURE as u64, 0, 0, 0];

pub fn get_info(_context: Context, structure: Address, out: Out<[u64; 4]>) -> Result {
    require(structure != 0, "the handle is null")?;
    out.set(FORMAT)
}

pub fn check_compatibility(_context: Context, info: In<[u64; 4]>, out: Out<i32>) -> Result {
    out.set((info.0 == FORMAT).into())
}

pub fn relocate(
    context: Context,
    stream: usize,
    info: In<[u64; 4]>,
    inputs: Items<RelocateInput>,
    count: usize,
    structure: Address,
    bytes: u64,
    out: Out<Address>,
) -> Result {
    let is_of_instances =
        |input: &&RelocateInput| [input_type::INSTANCES, input_type::INSTANCE_POINTERS].contains(&input.ty);
    let instances = take(inputs, count)?.iter().find(is_of_instances);
    let (handles, count) = instances.map_or((0, 0), |input| (input.handles, input.count.into()));
    relocate_with_handles(context, stream, info, handles, count, structure, bytes, out)
}

pub fn relocate_with_handles(
    context: Context,
    stream: usize,
    info: In<[u64; 4]>,
    handles: Address,
    count: u64,
    structure: Address,
    bytes: u64,
    out: Out<Address>,
) -> Result {
    if info.0 != FORMAT {
        return Err(Status::NotCompatible.because("the structure was not built by this version of cuvee"));
    }
    let queue = context.device.queue(stream);
    queue.context.within(|| {
        let found = Header::read(&queue, structure)?;
        check_buffer("structure", structure, bytes, found.compact_bytes())?;
        context.device.outlines.lock().insert(structure, found.outline());
        if context.device.has_twins {
            let mesh =
                Mesh { triangles: triangles_in(&queue, structure, &found)?, is_updatable: false, is_update: false };
            renew_twin(&queue, structure, found.compact_bytes(), mesh)?;
        }
        if count == 0 {
            return Ok(());
        }
        let has_instances = found.word(header::LEAF_UNITS) == Shape::Instance.leaf_units();
        let fits = has_instances && count == u64::from(found.word(header::COUNT)) && handles != 0;
        require(fits, "there is not one handle for each instance")?;
        builder::replace_children(&queue, structure, found.word(header::LEAVES), handles, count as u32)
    })?;
    out.set(structure)
}

/// Only its leaves tell a structure's shape. One whose first leaf can never be hit counts as having no triangles.
fn triangles_in(queue: &Queue, structure: Address, found: &Header) -> Result<u32> {
    let first_leaf = structure + u64::from(found.word(header::LEAVES)) * u64::from(UNIT_BYTES);
    let mut tag = 0u32;
    // SAFETY: the tag has that many bytes. Even a structure without leaves has some room there.
    unsafe { queue.copy_now(&raw mut tag as u64, first_leaf, size_of::<u32>() as u64) }?;
    Ok(if Tag::has_shape(tag, Shape::Triangle) { found.word(header::COUNT) } else { 0 })
}
