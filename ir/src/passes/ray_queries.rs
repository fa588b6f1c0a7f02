//! Takes ray queries out of a kernel that cannot make them.

use crate::passes::optimise::clean_up;
use crate::{Dialect, Features, Implicit, Kernel, Op, Special, Values, replaced_by, twins};

/// Such a kernel finds no table of twins, and so traces its rays itself. This needs to know the size of its subgroups.
pub fn drop_if_unavailable(kernel: &mut Kernel) {
    const TABLE: Op = Op::Special(Special::Implicit(Implicit::Twins));
    let capabilities = kernel.capabilities;
    let is_too_wide =
        capabilities.dialect.contains(Dialect::NARROW_RAY_QUERIES) && kernel.interface.subgroup_size.is_some();
    let is_available = capabilities.has(Features::RAY_QUERIES) && !is_too_wide;
    if is_available || !kernel.body.live_insts().any(|inst| matches!(inst.op, TABLE | Op::StartRay | Op::NextBox)) {
        return;
    }
    kernel.body.rewrite(|b, inst| match inst.op {
        TABLE => replaced_by(b.u64(0)),
        Op::StartRay => Some(Values::new()),
        Op::NextBox => replaced_by(b.u32(twins::NO_BOX)),
        _ => None,
    });
    clean_up(&mut kernel.body);
    kernel.note_emulation("ray queries");
}
