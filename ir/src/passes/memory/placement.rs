//! Gives the remaining slots their addresses, and moves shared or local memory that exceeds the device's limit
//! to the launch's scratch memory.

use super::overflow::Overflow;
use super::words::regroup;
use crate::passes::optimise::number_values;
use crate::passes::ssa::prepend;
use crate::{
    Access, Axis, Builder, Error, Implicit, InstData, Kernel, Op, Order, Result, Scope, Space, Special, Table, Type,
    Value, Values, replaced_by,
};

/// CUDA's own limits.
pub const MAX_LOCAL_BYTES: u32 = 512 << 10;
/// For the static shared memory of one kernel.
pub const MAX_SHARED_BYTES: u32 = 227 << 10;

/// Moved local memory is dealt to the threads in pieces of this size.
const WORD: u32 = 4;

/// Returns the bytes of local memory that each thread keeps in a private array.
pub fn place(kernel: &mut Kernel) -> Result<u32> {
    let local_bytes = lay_out_slots(kernel)?;
    let body = &mut kernel.body;
    let threads = kernel.interface.workgroup_size;
    let sizes @ [all_shared, limit] =
        [kernel.shared_bytes.next_multiple_of(Access::MAX_BYTES), kernel.capabilities.max_shared_bytes];
    let mut overflow = (all_shared > limit).then(|| Overflow::plan(body, threads, sizes));
    kernel.shared_bytes = overflow.as_ref().map_or(all_shared, |overflow| overflow.kept);
    let shared = overflow.as_ref().map_or(0, |overflow| u64::from(all_shared - overflow.first_moved));
    let local = if local_bytes > kernel.capabilities.max_private_bytes { u64::from(local_bytes) } else { 0 };
    let reserved = kernel.interface.scratch_bytes_per_block;
    if shared + local + reserved == 0 {
        return Ok(local_bytes);
    }
    let per_block = (shared + local * u64::from(threads) + reserved).next_multiple_of(256);
    kernel.interface.scratch_bytes_per_block = per_block;
    if local != 0 {
        // Adds constant offsets to the slots' addresses.
        number_values(body);
    }
    let scratch = prepend(body, body.entry, |b| block_scratch(b, per_block));
    let first_row = |b: &Builder| b.add(scratch, b.add(interleaved(b, b.u32(0), threads), shared));
    body.rewrite(|b, inst| match inst.op.access().map(|access| access.space) {
        Some(Space::Shared) => overflow.as_mut()?.access(b, inst, scratch),
        Some(Space::Local) if local != 0 => {
            // All constant addresses share one base, so that each costs one addition.
            let address = match b.as_const(inst.args[0]) {
                Some(address) => b.add(first_row(b), distance_from_first_row(address, threads)),
                None => b.add(scratch, b.add(interleaved(b, inst.args[0], threads), shared)),
            };
            Some(in_rows(b, inst, address, threads))
        }
        _ if inst.op == Op::Special(Special::BlockScratch) => replaced_by(b.add(scratch, per_block - reserved)),
        _ => (shared != 0).then(|| order_global(b, inst)).flatten(),
    });
    if shared != 0 {
        kernel.note_emulation("shared memory in global memory");
    }
    if local == 0 {
        return Ok(local_bytes);
    }
    kernel.note_emulation("local memory in global memory");
    Ok(0)
}

pub(super) fn in_global(b: &Builder, inst: &InstData, address: Value) -> Values {
    let mut op = inst.op;
    let mut args = inst.args.clone();
    if let Some(access) = op.access_mut() {
        *access = Access { space: Space::Global, scope: Scope::Block, ..*access };
    }
    args[0] = address;
    b.emit_like(inst, op, &args)
}

fn lay_out_slots(kernel: &mut Kernel) -> Result<u32> {
    let slots = kernel.body.slots.clone();
    let mut addresses: Table<_, Option<u64>> = slots.side(None);
    let mut end = 0u64;
    kernel.body.rewrite(|b, inst| match inst.op {
        Op::SlotAddress(slot) => replaced_by(b.constant(
            Type::B32,
            *addresses[slot].get_or_insert_with(|| {
                let address = end.next_multiple_of(slots[slot].align.max(1).into());
                end = address + u64::from(slots[slot].bytes);
                address
            }),
        )),
        // No other thread can see local memory, so volatile means nothing there.
        Op::Load(access) | Op::Store(access) if access.space == Space::Local && access.order != Order::Plain => {
            let mut op = inst.op;
            op.access_mut()?.order = Order::Plain;
            Some(b.emit_like(inst, op, &inst.args))
        }
        _ => None,
    });
    if end > MAX_LOCAL_BYTES.into() {
        return Err(Error::limit(format!("{end} bytes of local memory; the limit is {MAX_LOCAL_BYTES}")));
    }
    Ok((end as u32).next_multiple_of(Access::MAX_BYTES))
}

fn block_scratch(b: &Builder, per_block: u64) -> Value {
    let flat = [Axis::Z, Axis::Y, Axis::X].into_iter().fold(b.u32(0), |outer, axis| {
        b.add(b.mul(outer, b.special(Special::WorkgroupCount(axis))), b.special(Special::WorkgroupId(axis)))
    });
    b.add(b.implicit(Implicit::Scratch), b.mul(b.resize_u(flat, Type::B64), per_block))
}

/// Threads' words alternate, so that lanes which use the same local address touch neighbouring memory.
fn interleaved(b: &Builder, address: Value, threads: u32) -> Value {
    if threads == 1 {
        return b.resize_u(address, Type::B64);
    }
    let word = b.add(b.mul(b.div_u(address, WORD), threads), b.special(Special::FlatThreadId));
    b.resize_u(b.add(b.mul(word, WORD), b.rem_u(address, WORD)), Type::B64)
}

/// How far [`interleaved`] puts a constant address from address 0.
fn distance_from_first_row(address: u64, threads: u32) -> u64 {
    let word = u64::from(WORD);
    address / word * word * u64::from(threads) + address % word
}

/// A load or store of moved local memory, whose first byte is at `address`. Each further word is in the next row.
fn in_rows(b: &Builder, inst: &InstData, address: Value, threads: u32) -> Values {
    let values = b.function().accessed(inst);
    let ty = b.ty(values[0]);
    let words = ty.bytes() * values.len() as u32 / WORD;
    if words <= 1 || threads == 1 {
        return in_global(b, inst, address);
    }
    let access = Access { scope: Scope::Block, ..Access::plain(Space::Global) };
    let places = (0..words).map(|word| b.add(address, word * WORD * threads));
    if matches!(inst.op, Op::Load(_)) {
        return regroup(b, &places.map(|place| b.load(access, Type::B32, place)).collect::<Values>(), ty);
    }
    places.zip(regroup(b, &values, Type::B32)).for_each(|(place, word)| b.store(access, place, word));
    Values::new()
}

fn order_global(b: &Builder, inst: &InstData) -> Option<Values> {
    let Op::Sync(sync) = inst.op else { return None };
    Some(b.emit_like(inst, Op::Sync(sync.ordering_global()), &inst.args))
}
