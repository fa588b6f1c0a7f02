//! Cooperative matrices, filled and read element by element in the order that the probe found.

use crate::emitter::Emitter;
use crate::writer::{Id, Shape};
use cuvee_ir::{Element, InstData, MatrixLanes, MatrixUnit, Type, Value};
use spirv::{Capability, CooperativeMatrixOperands, CooperativeMatrixUse as Use, FPEncoding, Op as Spv, Scope};

/// The types of one element, of a register's elements, and of the whole matrix.
#[derive(Clone, Copy)]
struct Types {
    element: Id,
    register: Id,
    matrix: Id,
    per_register: u32,
}

impl Emitter<'_> {
    pub fn multiply(&mut self, unit: MatrixUnit, inst: &InstData) -> Option<()> {
        self.out.require(Capability::CooperativeMatrixKHR);
        self.out.require_extension("SPV_KHR_cooperative_matrix");
        let (shape, sum_element) = (unit.own_shape(), unit.own_sum());
        let (m, n, k) = (shape.m.into(), shape.n.into(), shape.k.into());
        let [a, b, sum] = [
            self.matrix_types(unit.factor, [m, k], Use::MatrixAKHR)?,
            self.matrix_types(unit.factor, [k, n], Use::MatrixBKHR)?,
            self.matrix_types(sum_element, [m, n], Use::MatrixAccumulatorKHR)?,
        ];
        let addend_count = if unit.lanes == MatrixLanes::Quads { inst.results.len() } else { 0 };
        let (factors, addends) = inst.args.split_at(inst.args.len() - addend_count);
        let (left, right) = factors.split_at(factors.len() * m as usize / (m + n) as usize);
        let mut operands =
            Vec::from([(a, left), (b, right), (sum, addends)].map(|(types, registers)| self.filled(types, registers)));
        if unit.sum == Element::S32 {
            operands.push(
                (CooperativeMatrixOperands::all() - CooperativeMatrixOperands::SATURATING_ACCUMULATION_KHR).bits(),
            );
        }
        let product = self.out.typed(Spv::CooperativeMatrixMulAddKHR, sum.matrix, &operands);
        for (result, first) in inst.results.iter().zip((0..).step_by(sum.per_register as usize)) {
            let extract = |index| self.out.typed(Spv::CompositeExtract, sum.element, &[product, index]);
            match (first..first + sum.per_register).map(extract).collect::<Vec<_>>()[..] {
                [only] if sum_element == Element::F32 => self.define(result, only, Shape::float(32)),
                [only] => {
                    let bits = self.out.op(Spv::Bitcast, Shape::U32, &[only]);
                    self.define(result, bits, Shape::U32);
                }
                ref pair => {
                    let pair = self.out.typed(Spv::CompositeConstruct, sum.register, pair);
                    self.define(result, pair, Shape::float(16).times(2));
                }
            }
        }
        Some(())
    }

    fn matrix_types(&mut self, element: Element, size: [u32; 2], role: Use) -> Option<Types> {
        let scalar = match element {
            Element::F32 | Element::F16 => self.out.ty(Shape::float(element.bits())),
            Element::S8 | Element::S32 => {
                // For the capability that the width needs.
                self.out.ty(Shape::int(Type::from_bits(element.bits())?));
                self.out.declare_type(Spv::TypeInt, &[element.bits(), 1])
            }
            Element::Bf16 => {
                self.out.require(Capability::BFloat16TypeKHR);
                self.out.require(Capability::BFloat16CooperativeMatrixKHR);
                self.out.require_extension("SPV_KHR_bfloat16");
                self.out.declare_type(Spv::TypeFloat, &[16, FPEncoding::BFloat16KHR as u32])
            }
            _ => return None,
        };
        let register = match element.per_register() {
            1 => scalar,
            _ if element == Element::F16 => self.out.ty(Shape::float(16).times(2)),
            count => self.out.declare_type(Spv::TypeVector, &[scalar, count]),
        };
        let operands = [
            scalar,
            self.scope(Scope::Subgroup),
            self.out.u32(size[0]),
            self.out.u32(size[1]),
            self.out.u32(role as u32),
        ];
        let matrix = self.out.declare_type(Spv::TypeCooperativeMatrixKHR, &operands);
        Some(Types { element: scalar, register, matrix, per_register: element.per_register() })
    }

    /// Without registers, it is all zeros.
    fn filled(&mut self, types: Types, registers: &[Value]) -> Id {
        let mut matrix = None;
        for (&register, first) in registers.iter().zip((0..).step_by(types.per_register as usize)) {
            let shape = self.shape(register);
            let mut elements = self.value(register, shape);
            if self.out.ty(shape) != types.register {
                elements = self.out.typed(Spv::Bitcast, types.register, &[elements]);
            }
            for index in 0..types.per_register {
                let element = match types.per_register {
                    1 => elements,
                    _ => self.out.typed(Spv::CompositeExtract, types.element, &[elements, index]),
                };
                matrix = Some(match matrix {
                    None => self.out.typed(Spv::CompositeConstruct, types.matrix, &[element]),
                    Some(matrix) => {
                        self.out.typed(Spv::CompositeInsert, types.matrix, &[element, matrix, first + index])
                    }
                });
            }
        }
        matrix.unwrap_or_else(|| {
            let zero = self.out.u32(0);
            let zero = self.out.typed(Spv::Bitcast, types.element, &[zero]);
            self.out.typed(Spv::CompositeConstruct, types.matrix, &[zero])
        })
    }
}
