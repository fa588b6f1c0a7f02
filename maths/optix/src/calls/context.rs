//! Device contexts.

use cuvee_abi::{Handle, Items};
use cuvee_frontend_optix::MOST_DEPTH;
use cuvee_frontend_optix::structure::Tag;
use cuvee_maths::{Address, Error, Result, require};

use crate::abi::{Abi, Log, LogCallback, Out};
use crate::builder::MOST_PRIMITIVES;
use crate::objects::{Context, Device, Root};

/// Of an instance's id, and of its offset among the records.
const MOST_INSTANCE_FIELD: u32 = (1 << 28) - 1;

pub fn create(abi: Abi, cuda: usize, options: Items<Log>, out: Out<Handle>) -> Result {
    let context = cuvee_maths::Context::of_handle(cuda)?;
    let has_twins = context.target.has_twins()?;
    let log = options.first().unwrap_or_default().into();
    let device = Device { context, abi, has_twins, log, outlines: Default::default() };
    out.set(Context::add(None, device.enrol(), Root))
}

pub fn destroy(context: Context) -> Result {
    context.destroy()
}

pub fn get_property(_context: Context, property: u32, out: Out<u32>, bytes: usize) -> Result {
    require(bytes == size_of::<u32>(), "a property has four bytes")?;
    out.set(match property {
        // The depth of traces, and of a graph.
        0x2001 | 0x2002 => MOST_DEPTH,
        // The primitives of a structure, and the instances.
        0x2003 | 0x2004 => MOST_PRIMITIVES,
        // The greatest id, and offset.
        0x2006 | 0x2009 => MOST_INSTANCE_FIELD,
        // The bits of a mask.
        0x2007 => u8::BITS,
        // The records of a structure.
        0x2008 => Tag::RECORDS,
        // Units for rays, reordering, cooperative vectors, and clusters with their limits.
        0x2005 | 0x200a | 0x200b | 0x2020..=0x2023 => 0,
        _ => return Err(Error::Invalid("there is no such property")),
    })
}

pub fn set_log_callback(context: Context, callback: Address, data: Address, level: u32) -> Result {
    const MOST_LEVEL: u32 = 4;
    require(level <= MOST_LEVEL, "the level is past 4")?;
    // SAFETY: the program gave null, or a function of this type.
    let callback = unsafe { std::mem::transmute::<Address, Option<LogCallback>>(callback) };
    *context.device.log.lock() = Log { callback, data, level };
    Ok(())
}

/// OptiX's own cache is never used, as pipelines are in cuvee's, and no module is ever still being created.
pub fn accept_hint(_context: Context) -> Result {
    Ok(())
}

pub fn get_cache_enabled(_context: Context, out: Out<i32>) -> Result {
    out.set(0)
}

pub fn get_cache_location(_context: Context, out: Out<u8>, capacity: usize) -> Result {
    out.set_text("", capacity).map(drop)
}

pub fn get_cache_sizes(_context: Context, low: Out<usize>, high: Out<usize>) -> Result {
    low.set(0).and(high.set(0))
}
