//! Barriers and subgroup operations.

use crate::emitter::Emitter;
use cuvee_ir::{InstData, Synchronize};
use spirv::{MemorySemantics, Op as Spv, Scope};

impl Emitter<'_> {
    /// `None` for an operation that has no spelling.
    pub fn sync(&mut self, op: Synchronize, _inst: &InstData) -> Option<()> {
        let Synchronize::WorkgroupBarrier { orders_global } = op else { return None };
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::MAKE_AVAILABLE
            | MemorySemantics::MAKE_VISIBLE
            | MemorySemantics::WORKGROUP_MEMORY;
        semantics.set(MemorySemantics::UNIFORM_MEMORY, orders_global);
        let operands = [self.scope(Scope::Workgroup), self.scope(Scope::Workgroup), self.out.u32(semantics.bits())];
        self.out.code.push(Spv::ControlBarrier, &operands);
        Some(())
    }
}
