//! Ray queries. One variable serves them all, which is what drivers are quickest with.

use crate::emitter::Emitter;
use crate::shape::Shape;
use crate::writer::Id;
use cuvee_ir::{InstData, Type, twins};
use rspirv::spirv::{Capability, Op, RayFlags, RayQueryIntersection, SelectionControl, StorageClass};

const FLOAT: Shape = Shape::float(32);
const ALL_INSTANCES: u32 = 0xff;

/// What a kernel's queries share.
#[derive(Clone, Copy)]
pub struct RayQuery {
    variable: Id,
    /// The function that does [`cuvee_ir::Op::NextBox`]. That needs branches, for which a block of the IR has no room.
    next_box: Id,
}

impl Emitter<'_> {
    pub fn declare_ray_query(&mut self) -> RayQuery {
        self.out.require(Capability::RayQueryKHR);
        self.out.require_extension("SPV_KHR_ray_query");
        let query_type = self.out.declare_type(Op::TypeRayQueryKHR, &[]);
        let variable = self.out.variable(StorageClass::Private, query_type);
        RayQuery { variable, next_box: self.next_box_function(variable) }
    }

    pub fn start_ray(&mut self, inst: &InstData) -> Option<()> {
        let query = self.ray_query?.variable;
        let address = self.value(inst.args[0], Shape::int(Type::B64));
        let floats = Vec::from_iter(inst.args[1..].iter().map(|&operand| self.value(operand, FLOAT)));
        let [ref points @ .., least, most] = floats[..] else { return None };
        let twin_type = self.out.declare_type(Op::TypeAccelerationStructureKHR, &[]);
        let twin = self.out.typed(Op::ConvertUToAccelerationStructureKHR, twin_type, &[address]);
        let [origin, direction] =
            [&points[..3], &points[3..]].map(|parts| self.out.op(Op::CompositeConstruct, FLOAT.times(3), parts));
        let flags = self.out.u32(RayFlags::NONE_KHR.bits());
        let mask = self.out.u32(ALL_INSTANCES);
        self.out.effect(Op::RayQueryInitializeKHR, &[query, twin, flags, mask, origin, least, direction, most]);
        Some(())
    }

    pub fn next_box(&mut self, inst: &InstData) -> Option<()> {
        let has_hit = self.value(inst.args[0], Shape::BOOL);
        let distance = self.value(inst.args[1], FLOAT);
        self.compute(inst, Op::FunctionCall, Shape::U32, &[self.ray_query?.next_box, has_hit, distance]);
        Some(())
    }

    fn next_box_function(&mut self, query: Id) -> Id {
        let parameters = [Shape::BOOL, FLOAT].map(|shape| (self.out.ty(shape), self.out.id()));
        let [has_hit, distance] = parameters.map(|(_, id)| id);
        let start = self.out.id();
        self.out.begin_block(start);
        let proceed = self.begin_arm(has_hit);
        self.out.effect(Op::RayQueryGenerateIntersectionKHR, &[query, distance]);
        self.out.effect(Op::Branch, &[proceed]);

        self.out.begin_block(proceed);
        let has_box = self.out.op(Op::RayQueryProceedKHR, Shape::BOOL, &[query]);
        let without_box = self.begin_arm(has_box);
        let candidate = self.out.u32(RayQueryIntersection::RayQueryCandidateIntersectionKHR as u32);
        let number = self.out.op(Op::RayQueryGetIntersectionPrimitiveIndexKHR, Shape::U32, &[query, candidate]);
        self.out.effect(Op::ReturnValue, &[number]);

        self.out.begin_block(without_box);
        let none = self.out.u32(twins::NO_BOX);
        self.out.effect(Op::ReturnValue, &[none]);
        let result = self.out.ty(Shape::U32);
        self.out.end_routine(result, &parameters)
    }

    /// Begins a block that runs under a condition, and gives the label of what follows it.
    fn begin_arm(&mut self, condition: Id) -> Id {
        let [arm, after] = [(); 2].map(|()| self.out.id());
        // Without a box, Intel's driver would read its number through a wild pointer.
        self.out.effect_with(Op::SelectionMerge, &[after], [SelectionControl::DONT_FLATTEN.into()]);
        self.out.effect(Op::BranchConditional, &[condition, arm, after]);
        self.out.begin_block(arm);
        after
    }
}
