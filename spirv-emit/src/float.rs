//! Native floating-point operations, and the modes that they run under.

use crate::emitter::Emitter;
use crate::writer::{Id, Scalar, Shape};
use cuvee_ir::{Float, FloatCompare, Format, InstData, NativeFloat};
use smallvec::SmallVec;
use spirv::{Capability, Decoration, ExecutionMode, GlslStd450Op as Glsl, Op as Spv};

/// The SPIR-V type of a format that has one.
pub fn float_shape(format: Format) -> Option<Shape> {
    match format {
        Format::F16 => Some(Shape::float(16)),
        Format::F16x2 => Some(Shape::float(16).times(2)),
        Format::F32 => Some(Shape::float(32)),
        Format::F64 => Some(Shape::float(64)),
        _ => None,
    }
}

impl Emitter<'_> {
    /// `None` for an operation that has no spelling.
    pub fn float(&mut self, op: Float, inst: &InstData) -> Option<()> {
        let Float::Native(op, format) = op else { return None };
        let shape = float_shape(format)?;
        let args: SmallVec<[Id; 3]> = inst.args.iter().map(|&arg| self.value(arg, shape)).collect();
        let id = match op {
            NativeFloat::Add => self.out.op(Spv::FAdd, shape, &args),
            NativeFloat::Sub => self.out.op(Spv::FSub, shape, &args),
            NativeFloat::Mul => self.out.op(Spv::FMul, shape, &args),
            NativeFloat::Div => self.out.op(Spv::FDiv, shape, &args),
            NativeFloat::Fma => self.out.glsl(Glsl::Fma, shape, &args),
            NativeFloat::Sqrt => self.out.glsl(Glsl::Sqrt, shape, &args),
            NativeFloat::Compare(compare) => {
                let op = match compare {
                    FloatCompare::Eq => Spv::FOrdEqual,
                    FloatCompare::Ne => Spv::FOrdNotEqual,
                    FloatCompare::Lt => Spv::FOrdLessThan,
                    FloatCompare::Le => Spv::FOrdLessThanEqual,
                    FloatCompare::Ordered => return None,
                };
                self.compute(inst, op, Shape::BOOL, &args);
                return Some(());
            }
        };
        self.out.decorate(id, Decoration::NoContraction, &[]);
        self.define(inst.results.first(), id, shape);
        Some(())
    }

    /// Runs after the body is spelled.
    pub fn float_modes(&mut self) {
        for bits in [16, 32, 64] {
            if self.out.uses(Scalar::Float(bits)) {
                self.out.require(Capability::SignedZeroInfNanPreserve);
                self.out.execution_mode(ExecutionMode::SignedZeroInfNanPreserve, &[bits]);
            }
        }
    }
}
