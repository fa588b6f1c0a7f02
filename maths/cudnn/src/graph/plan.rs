//! A graph that is served. Unless it needs [`stages`], it becomes one set of assignments, so all that follows a
//! convolution is fused.

use std::collections::BTreeMap;
use std::sync::Arc;

use cuvee_maths::{Context, DataType, Error, Result, require};

use super::descriptor::Record;
use super::operations::{Action, Operation, Storage, Variable, decline_unless};
use super::stages;
use crate::formula::{Formula, Unary};
use crate::job::Job;
use crate::tensor::Tensor;

/// Within these, a kernel has room for its arguments.
pub const MOST_OPERATIONS: usize = 16;
const MOST_TENSORS: usize = 10;
/// The gradient of attention has about 30. Checking a graph takes time that grows with the square of this.
const MOST_STAGED_OPERATIONS: usize = 128;

/// Where the variables that are not virtual lie.
pub trait Bindings {
    fn tensor(&self, variable: &Variable) -> Result<Tensor>;
    fn number(&self, variable: &Variable) -> Result<f64>;
}

struct Rehearsal;

impl Bindings for Rehearsal {
    fn tensor(&self, variable: &Variable) -> Result<Tensor> {
        Ok(variable.shape.clone())
    }

    fn number(&self, _: &Variable) -> Result<f64> {
        Ok(0.0)
    }
}

#[derive(Clone)]
pub struct Plan {
    /// Each comes after those that it needs.
    operations: Arc<[Operation]>,
    context: Context,
    allows_tf32: bool,
    pub workspace_bytes: u64,
}

fn in_order(mut waiting: Vec<Operation>) -> Result<Vec<Operation>> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_given = |input: &Variable| waiting.iter().all(|operation| operation.output.id != input.id);
        let ready = waiting.iter().position(|operation| operation.inputs.iter().all(is_given));
        ordered.push(waiting.remove(ready.ok_or(Error::Invalid("the operations depend on each other in a circle"))?));
    }
    Ok(ordered)
}

impl Plan {
    pub fn new(context: Context, records: &[Arc<Record>]) -> Result<Self> {
        require(!records.is_empty(), "the graph has no operations")?;
        decline_unless(records.len() <= MOST_STAGED_OPERATIONS, "a graph of more than 128 operations")?;
        let operations = records.iter().map(|record| Operation::new(record)).collect::<Result<_>>()?;
        let plan = Self { operations: in_order(operations)?.into(), context, allows_tf32: false, workspace_bytes: 0 };
        plan.check()?;
        plan.with_workspace()
    }

    fn with_workspace(self) -> Result<Self> {
        Ok(Self { workspace_bytes: Job::rehearse(self.context, |job| self.run(job, &Rehearsal))?, ..self })
    }

    /// Whether it has a convolution that would run on other units if its operands might be rounded to tf32.
    pub fn gains_by_tf32(&self) -> bool {
        self.operations.iter().any(|operation| {
            let Action::Convolve(convolution, _) = &operation.action else { return false };
            let engine = |allows_tf32| cuvee_tiles::engine(self.context.target, convolution.tensors[0].ty, allows_tf32);
            engine(true) != engine(false)
        })
    }

    pub fn with_tf32(self) -> Result<Self> {
        Self { allows_tf32: true, ..self }.with_workspace()
    }

    pub fn without_workspace(self) -> Self {
        Self { workspace_bytes: 0, ..self }
    }

    fn has_stages(&self) -> bool {
        !self.operations.iter().all(|operation| matches!(operation.action, Action::Convolve(..) | Action::Apply(..)))
    }

    fn check(&self) -> Result {
        let outputs = || self.operations.iter().map(|operation| &operation.output);
        let all = || self.operations.iter().flat_map(|operation| &operation.inputs).chain(outputs());
        let writers = |variable: &Variable| outputs().filter(|output| output.id == variable.id).count();
        require(outputs().all(|output| writers(output) == 1), "two operations have one result")?;
        require(outputs().all(|output| output.storage != Storage::Host), "a result is passed by value")?;
        let agree = |x: &Variable| all().all(|y| x.id != y.id || x.shape.sizes() == y.shape.sizes());
        require(all().all(agree), "tensors of different sizes have one id")?;
        let stored = Vec::from_iter(outputs().filter(|output| output.storage == Storage::Device));
        let sizes = stored.first().ok_or(Error::Invalid("all the graph's results are virtual"))?.shape.sizes();
        let repeats = |output: &&Variable| output.shape.axes.iter().any(|axis| axis.size > 1 && axis.stride == 0);
        require(!stored.iter().any(repeats), "a result has a stride of zero")?;
        if self.has_stages() {
            let has_rank = |x: &Variable| x.storage == Storage::Host || x.shape.rank() == sizes.len();
            decline_unless(all().all(has_rank), "tensors with different numbers of dimensions")?;
        } else {
            decline_unless(self.operations.len() <= MOST_OPERATIONS, "more than 16 operations in a row")?;
            decline_unless(stored.iter().all(|output| output.shape.sizes() == sizes), "results of different sizes")?;
            decline_unless(all().filter(|x| x.storage == Storage::Device).count() <= MOST_TENSORS, "so many tensors")?;
        }

        let mut convolutions = 0;
        for Operation { action, inputs, output } in self.operations.iter() {
            let is_fed = |input: &Variable| input.storage != Storage::Virtual || writers(input) == 1;
            require(inputs.iter().all(is_fed), "no operation gives a virtual tensor")?;
            match action {
                Action::Convolve(_, blend) => {
                    convolutions += 1;
                    decline_unless(!self.has_stages(), "a convolution beside other operations than pointwise ones")?;
                    let are_given = inputs.iter().all(|input| input.storage == Storage::Device && writers(input) == 0);
                    decline_unless(are_given, "operations before a convolution")?;
                    decline_unless(output.shape.sizes() == sizes, "results of different sizes")?;
                    require(blend.beta == 0.0 || output.storage == Storage::Device, "a virtual result has a beta")?;
                }
                Action::Apply(function, _) => {
                    decline_unless(!function.needs_erf() || output.shape.ty != DataType::F64, "erf in f64")?;
                }
                Action::Index(_) | Action::Multiply | Action::Reduce(_) | Action::Transpose => {}
            }
        }
        decline_unless(convolutions <= 1, "several convolutions in one graph")
    }

    pub fn run(&self, job: &mut Job, bindings: &dyn Bindings) -> Result {
        if self.has_stages() {
            return stages::run(job, &self.operations, bindings);
        }
        let mut values = BTreeMap::<i64, Formula>::new();
        let mut assignments = Vec::new();
        let mut convolution = None;
        for Operation { action, inputs, output } in self.operations.iter() {
            let value = |input: &Variable| match values.get(&input.id) {
                Some(value) => Ok(value.clone()),
                None if input.storage == Storage::Host => bindings.number(input).map(Formula::from),
                None => bindings.tensor(input).map(|tensor| tensor.read()),
            };
            let result = match action {
                Action::Convolve(described, blend) => {
                    let bound = convolution.insert(described.clone());
                    bound.allows_tf32 = self.allows_tf32;
                    let roles = (0..3).filter(|&role| role != described.direction.result());
                    for (role, input) in roles.zip(inputs) {
                        bound.tensors[role] = bindings.tensor(input)?;
                    }
                    let prior = if blend.beta == 0.0 { output.shape.clone() } else { bindings.tensor(output)? };
                    blend.of(&Formula::awaited(), &prior)
                }
                Action::Apply(function, factors) => function.applied(*factors, |number| value(&inputs[number]))?,
                _ => unreachable!("it has no stages"),
            };
            if output.storage == Storage::Device {
                assignments.push((bindings.tensor(output)?, result.clone()));
            }
            values.insert(output.id, result.unary(Unary::Round(output.shape.ty)));
        }
        match convolution {
            Some(convolution) => convolution.run(job, &assignments),
            None => job.store_all(&assignments),
        }
    }
}
