//! Turns the program's pointers into the device's addresses, and constant addends into offsets.

use crate::{Binary, Builder, Function, Op, Space, Value};

/// How many additions are searched for the pointer that an address starts from.
const MAX_DEPTH: u32 = 6;

/// The bias goes on the base of each address, where value numbering shares it between accesses.
pub fn add_bias(function: &mut Function, bias: u64) {
    if bias == 0 {
        return;
    }
    function.rewrite(|b, inst| {
        inst.op.access().filter(|access| access.space == Space::Global)?;
        let mut args = inst.args.clone();
        args[0] = biased(b, args[0], bias, MAX_DEPTH);
        Some(b.emit_like(inst, inst.op, &args))
    });
}

fn biased(b: &Builder, address: Value, bias: u64, depth: u32) -> Value {
    match b.operands_of(address, Op::Binary(Binary::Add)) {
        Some([base, index]) if depth > 0 => b.add(biased(b, base, bias, depth - 1), index),
        // Only the upper word changes under a real bias, and hiding the sum keeps it from joining later offsets.
        _ if bias as u32 == 0 => b.pack(b.low(address), b.add(b.high(address), bias >> 32)),
        _ => b.add(address, bias),
    }
}

/// Emitters index arrays, which would hide these addends from the driver's own addressing modes.
pub fn extract_offsets(function: &mut Function) {
    function.rewrite(|b, inst| {
        let (mut op, mut args) = (inst.op, inst.args.clone());
        let access = op.access_mut().filter(|access| matches!(access.space, Space::Shared | Space::Local))?;
        let [base, addend] = b.operands_of(args[0], Op::Binary(Binary::Add))?;
        let bytes = b.function().accessed_bytes(inst);
        access.offset = b.as_const(addend).filter(|offset| offset % u64::from(bytes) == 0)? as i32;
        args[0] = base;
        Some(b.emit_like(inst, op, &args))
    });
}
