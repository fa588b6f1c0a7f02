//! Copies instructions, for the passes that repeat code.

use crate::{Arithmetic, Builder, Float, Inst, Op, Value, Values};
use rustc_hash::FxHashMap;

/// What stands for each value in one copy of some code.
pub type Copies = FxHashMap<Value, Value>;

pub fn copied(copies: &Copies, values: &[Value]) -> Values {
    values.iter().map(|value| *copies.get(value).unwrap_or(value)).collect()
}

pub fn copy_insts(b: &Builder, insts: &[Inst], copies: &mut Copies) {
    for &inst in insts {
        let data = b.function().insts[inst].clone();
        b.set_line(data.line);
        let args = copied(copies, &data.args);
        let simpler =
            (data.results.len() == 1).then(|| b.simplified(data.op, &args, b.ty(data.results.first()))).flatten();
        let results = simpler.map_or_else(|| b.emit_like(&data, data.op, &args), |value| Values::from_elem(value, 1));
        copies.extend(data.results.iter().zip(results));
    }
}

/// Roughly how many instructions an operation becomes.
pub fn weight(op: Op) -> usize {
    use Arithmetic::{Div, Rcp, Sqrt};
    if matches!(op, Op::Float(Float::Arithmetic(Div | Rcp | Sqrt, _))) { 16 } else { 1 }
}
