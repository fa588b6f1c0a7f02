//! Gives the remaining slots their addresses, and moves shared or local memory that exceeds the device's limit
//! to the launch's scratch memory.

use crate::{
    Access, Axis, Builder, Error, Implicit, Kernel, Op, Order, Result, Scope, Space, Special, Table, Type, Value,
    Values, replaced_by,
};

/// CUDA's own limits.
pub const MAX_LOCAL_BYTES: u32 = 512 << 10;
pub const MAX_SHARED_BYTES: u32 = 227 << 10;

/// Returns the bytes of local memory that each thread keeps in a private array.
pub fn place(kernel: &mut Kernel) -> Result<u32> {
    let local_bytes = lay_out_slots(kernel)?;
    kernel.shared_bytes = kernel.shared_bytes.next_multiple_of(Access::MAX_BYTES);
    let spilled = |bytes: u32, limit| if bytes > limit { u64::from(bytes) } else { 0 };
    let shared = spilled(kernel.shared_bytes, kernel.capabilities.max_shared_bytes);
    let local = spilled(local_bytes, kernel.capabilities.max_private_bytes);
    let reserved = kernel.interface.scratch_bytes_per_block;
    if shared + local + reserved == 0 {
        return Ok(local_bytes);
    }
    let threads = u64::from(kernel.interface.workgroup_size);
    let per_block = (shared + local * threads + reserved).next_multiple_of(256);
    kernel.interface.scratch_bytes_per_block = per_block;
    kernel.body.rewrite(|b, inst| {
        let (mut op, mut args) = (inst.op, inst.args.clone());
        if op == Op::Special(Special::BlockScratch) {
            return replaced_by(b.add(block_scratch(b, per_block), per_block - reserved));
        }
        let in_block = match op.access().map(|access| access.space) {
            Some(Space::Shared) if shared != 0 => b.resize_u(args[0], Type::B64),
            Some(Space::Local) if local != 0 => b.add(interleaved(b, args[0], threads), shared),
            _ => return (shared != 0).then(|| order_global(b, inst)).flatten(),
        };
        let access = op.access_mut()?;
        *access = Access { space: Space::Global, scope: Scope::Block, ..*access };
        args[0] = b.add(block_scratch(b, per_block), in_block);
        Some(b.emit_like(inst, op, &args))
    });
    if shared != 0 {
        kernel.shared_bytes = 0;
        kernel.note_emulation("shared memory in global memory");
    }
    if local == 0 {
        return Ok(local_bytes);
    }
    kernel.note_emulation("local memory in global memory");
    Ok(0)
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

/// Threads' rows of 16 bytes alternate, so that lanes which use the same local address touch neighbouring memory.
fn interleaved(b: &Builder, address: Value, threads: u64) -> Value {
    let row = b.add(b.mul(b.div_u(address, Access::MAX_BYTES), threads), b.special(Special::FlatThreadId));
    b.resize_u(b.add(b.mul(row, Access::MAX_BYTES), b.rem_u(address, Access::MAX_BYTES)), Type::B64)
}

fn order_global(b: &Builder, inst: &crate::InstData) -> Option<Values> {
    let Op::Sync(sync) = inst.op else { return None };
    Some(b.emit_like(inst, Op::Sync(sync.ordering_global()), &inst.args))
}
