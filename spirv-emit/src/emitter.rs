//! Maps IR values to SPIR-V ids, and hands each instruction to the module that spells it.

use crate::image::ImageTable;
use crate::memory::Arrays;
use crate::opencl;
use crate::ray_query::RayQuery;
use crate::shape::Shape;
use crate::writer::{Id, Writer};
use cuvee_ir::{
    Axis, Capabilities, Def, Dialect, Error, Function, FunctionId, InstData, Lowered, Op, Result, Special, Table, Type,
    Value,
};
use rspirv::dr::Module;
use rspirv::spirv::{self, BuiltIn, Capability, Decoration, ExecutionMode, MemorySemantics, StorageClass};
use std::collections::HashMap;

const MAX_ID_BOUND: u32 = 0x3f_ffff;

pub struct Emitter<'a> {
    pub kernel: &'a Lowered,
    pub function: &'a Function,
    pub capabilities: &'a Capabilities,
    pub out: Writer,
    pub arrays: Arrays,
    pub image_tables: Vec<ImageTable>,
    pub ray_query: Option<RayQuery>,
    pub variables: opencl::Variables,
    /// IR values have only a width, so each is kept in the type that made it, and cast where another is needed.
    defined: Table<Value, (Id, Shape)>,
    /// The latest cast of each value, and the label of the block that holds it.
    casts: Table<Value, (Id, Shape, Id)>,
    /// Each factor that was loaded whole, under its first register.
    pub factors: HashMap<Value, Id>,
    routines: Table<FunctionId, Id>,
    pub label: Id,
    built_ins: Vec<(BuiltIn, Id)>,
}

impl<'a> Emitter<'a> {
    pub fn new(kernel: &'a Lowered, capabilities: &'a Capabilities) -> Self {
        let function = &kernel.body;
        Self {
            kernel,
            function,
            capabilities,
            out: Writer::new(capabilities.dialect.contains(Dialect::KERNEL)),
            variables: opencl::Variables::default(),
            arrays: Arrays::new(function),
            image_tables: Vec::new(),
            ray_query: None,
            defined: Table::default(),
            casts: Table::default(),
            routines: Table::default(),
            factors: HashMap::new(),
            label: 0,
            built_ins: Vec::new(),
        }
    }

    /// Turns to another function, whose values have no ids yet.
    fn enter(&mut self, function: &'a Function) {
        self.function = function;
        self.defined = function.values.values().map(|value| (0, Shape::int(value.ty))).collect();
        self.casts = function.values.side((0, Shape::BOOL, 0));
    }

    fn routine(&mut self, routine: &'a Function) -> Result<Id> {
        self.enter(routine);
        let mut parameters = Vec::new();
        for &param in routine.params() {
            let id = self.out.id();
            self.define(param, id, self.int_shape(param));
            parameters.push((self.out.ty(self.int_shape(param)), id));
        }
        self.blocks()?;
        let result = self.out.ty(Shape::int(routine.results[0]));
        Ok(self.out.end_routine(result, &parameters))
    }

    pub fn finish(mut self) -> Result<Module> {
        let kernel = self.kernel;
        self.routines = kernel.routines.values().map(|routine| self.routine(routine)).collect::<Result<_>>()?;
        self.ray_query = kernel.body.live_insts().any(|inst| inst.op == Op::StartRay).then(|| self.declare_ray_query());
        self.enter(&kernel.body);
        if self.out.is_kernel {
            self.start_kernel();
        }
        self.blocks()?;
        self.out.execution_mode(ExecutionMode::LocalSize, &[self.kernel.interface.workgroup_size, 1, 1]);
        if self.capabilities.dialect.contains(Dialect::MAXIMAL_RECONVERGENCE) {
            self.out.require_extension("SPV_KHR_maximal_reconvergence");
            self.out.execution_mode(ExecutionMode::MaximallyReconvergesKHR, &[]);
        }
        if !self.out.is_kernel {
            self.float_modes();
        }
        self.arrays.declare_aliasing(&mut self.out);
        let module = self.out.finish();
        if module.header.as_ref().is_some_and(|header| header.bound > MAX_ID_BOUND) {
            return Err(Error::limit(format!("the kernel grows past SPIR-V's limit of {MAX_ID_BOUND} ids")));
        }
        Ok(module)
    }

    pub fn define(&mut self, value: Value, id: Id, shape: Shape) {
        self.defined[value] = (id, shape);
    }

    /// Defines the one result of `inst` as the result of `op`.
    pub fn compute(&mut self, inst: &InstData, op: spirv::Op, shape: Shape, operands: &[Id]) -> Id {
        let id = self.out.op(op, shape, operands);
        self.define(inst.results.first(), id, shape);
        id
    }

    /// Defines the one result of `inst` as one part of `composite`.
    pub fn compute_part(&mut self, inst: &InstData, shape: Shape, composite: Id, index: u32) {
        let id = self.out.extract(shape, composite, index);
        self.define(inst.results.first(), id, shape);
    }

    /// The type in which a value was made; an integer, for constants.
    pub fn shape(&self, value: Value) -> Shape {
        self.defined[value].1
    }

    /// The bits of `value` in the type `shape`.
    pub fn value(&mut self, value: Value, shape: Shape) -> Id {
        match (self.function.values[value].def, self.defined[value], self.casts[value]) {
            (Def::Const(bits), ..) => self.out.constant(shape, bits),
            // A program may pack an unset register beside a set one, and drivers spread `OpUndef` over both.
            (Def::Undefined, ..) => self.out.constant(shape, 0),
            (_, (id, made), _) if made == shape => id,
            (_, _, (id, cast, label)) if cast == shape && label == self.label => id,
            (_, (id, made), _) => {
                let cast = self.bitcast(id, made, shape);
                self.casts[value] = (cast, shape, self.label);
                cast
            }
        }
    }

    pub fn int_shape(&self, value: Value) -> Shape {
        Shape::int(self.function.ty(value))
    }

    /// `value` as an integer or boolean.
    pub fn int(&mut self, value: Value) -> Id {
        self.value(value, self.int_shape(value))
    }

    pub fn instruction(&mut self, inst: &InstData) -> Result<()> {
        match inst.op {
            Op::Float(op) => self.float(op, inst),
            Op::Sync(op) => self.sync(op, inst),
            Op::Matrix(cuvee_ir::Matrix::Native(unit) | cuvee_ir::Matrix::Rearranged(unit)) => {
                self.multiply(unit, inst)
            }
            Op::Matrix(cuvee_ir::Matrix::Load(factor)) => self.load_factor(factor, inst),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Fence(..) => self.memory(inst),
            Op::Sample(kind) => self.sample(kind, inst),
            Op::StartRay => self.start_ray(inst),
            Op::NextBox => self.next_box(inst),
            Op::Special(special) => self.special(special, inst),
            Op::Call(routine) => {
                let mut operands = vec![self.routines[routine]];
                operands.extend(inst.args.iter().map(|&arg| self.int(arg)));
                self.compute(inst, spirv::Op::FunctionCall, self.int_shape(inst.results.first()), &operands);
                Some(())
            }
            Op::Clock { device_wide } => {
                self.out.require(Capability::ShaderClockKHR);
                self.out.require_extension("SPV_KHR_shader_clock");
                let scope = self.scope(if device_wide { spirv::Scope::Device } else { spirv::Scope::Subgroup });
                self.compute(inst, spirv::Op::ReadClockKHR, Shape::int(Type::B64), &[scope]);
                Some(())
            }
            _ => self.integer(inst),
        }
        .ok_or_else(|| Error::internal(format!("{:?} was not lowered", inst.op)).at(inst.line))
    }

    pub fn scope(&mut self, scope: spirv::Scope) -> Id {
        self.out.u32(scope as u32)
    }

    /// The operand for semantics, which are given in Vulkan's terms.
    pub fn semantics(&mut self, semantics: MemorySemantics) -> Id {
        self.out.u32(if self.out.is_kernel { opencl::semantics(semantics) } else { semantics }.bits())
    }

    fn special(&mut self, special: Special, inst: &InstData) -> Option<()> {
        let (built_in, axis) = match special {
            Special::FlatThreadId if self.out.is_kernel => (BuiltIn::LocalInvocationId, Some(Axis::X)),
            Special::FlatThreadId => (BuiltIn::LocalInvocationIndex, None),
            Special::WorkgroupId(axis) => (BuiltIn::WorkgroupId, Some(axis)),
            Special::WorkgroupCount(axis) => (BuiltIn::NumWorkgroups, Some(axis)),
            Special::SubgroupId => (BuiltIn::SubgroupId, None),
            Special::SubgroupLane => (BuiltIn::SubgroupLocalInvocationId, None),
            _ => return None,
        };
        if matches!(special, Special::SubgroupId | Special::SubgroupLane) {
            self.out.require(Capability::GroupNonUniform);
        }
        if let Some(axis) = axis.filter(|_| self.out.is_kernel) {
            self.kernel_coordinate(built_in, axis as u32, inst);
            return Some(());
        }
        let shape = Shape::U32.times(if axis.is_some() { 3 } else { 1 });
        let variable = self.built_in(built_in, shape);
        let loaded = self.compute(inst, spirv::Op::Load, shape, &[variable]);
        if let Some(axis) = axis {
            self.compute_part(inst, Shape::U32, loaded, axis as u32);
        }
        Some(())
    }

    pub fn built_in(&mut self, built_in: BuiltIn, shape: Shape) -> Id {
        if let Some(&(_, variable)) = self.built_ins.iter().find(|(known, _)| *known == built_in) {
            return variable;
        }
        let ty = self.out.ty(shape);
        let variable = self.out.variable(StorageClass::Input, ty);
        self.out.decorate(variable, Decoration::BuiltIn, [built_in.into()]);
        self.built_ins.push((built_in, variable));
        variable
    }
}
