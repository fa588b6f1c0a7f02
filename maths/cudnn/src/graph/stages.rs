//! Runs a graph with products, reductions or transpositions, such as attention, one of those at a time.
//!
//! The pointwise operations between them stay formulas, and are computed by whichever kernel needs them.

use std::collections::{BTreeMap, BTreeSet};

use cuvee_maths::{DataType, Result};

use super::operations::{Action, Operation, Storage, Variable};
use super::plan::{Bindings, MOST_OPERATIONS};
use crate::formula::{Formula, Unary};
use crate::job::Job;
use crate::tensor::Tensor;

/// A virtual tensor of this many elements for each multiprocessor fills the device, and a larger one only takes memory.
const ELEMENTS_PER_UNIT: i64 = 1 << 17;

/// Gives the part of a tensor that is being worked on.
type View<'a> = &'a dyn Fn(&Tensor) -> Tensor;

pub fn run(job: &mut Job, operations: &[Operation], bindings: &dyn Bindings) -> Result {
    run_in_parts(job, operations, bindings, &Tensor::clone)
}

/// Halves the batch or the heads until the results are small enough, or one of them needs all that is left.
fn run_in_parts(job: &mut Job, operations: &[Operation], bindings: &dyn Bindings, view: View) -> Result {
    let results = operations.iter().map(|operation| &operation.output.shape);
    let whole = results.max_by_key(|shape| shape.count()).expect("a graph has operations");
    let part = view(whole);
    let is_large = part.count() > ELEMENTS_PER_UNIT * i64::from(job.target().compute_units);
    let can_halve = |&axis: &usize| {
        part.size(axis) > 1 && operations.iter().all(|operation| is_batched(operation, axis, whole.size(axis)))
    };
    let Some(axis) = (0..whole.rank().saturating_sub(2)).find(can_halve).filter(|_| is_large) else {
        return job.scoped(|job| {
            let mut stages = Stages { job, bindings, view, values: BTreeMap::new() };
            operations.iter().try_for_each(|operation| stages.run(operation))
        });
    };
    let half = part.size(axis) / 2;
    [(0, half), (half, part.size(axis) - half)].into_iter().try_for_each(|(first, count)| {
        run_in_parts(job, operations, bindings, &|tensor| view(tensor).slice(axis, first, count, 1))
    })
}

/// Whether an operation does the same at each of the `size` indices of an axis, and mixes none of them.
fn is_batched(Operation { action, inputs, output }: &Operation, axis: usize, size: i64) -> bool {
    let fits = |input: &Variable| input.storage == Storage::Host || [1, size].contains(&input.shape.size(axis));
    let counts_it = matches!(action, Action::Index(counted) if *counted == axis);
    output.shape.size(axis) == size && inputs.iter().all(fits) && !counts_it
}

#[derive(Clone)]
struct Value {
    formula: Formula,
    /// Where it lies, if it has been computed.
    tensor: Option<Tensor>,
    /// The ids of the tensors and results in the formula, each of which takes some of a kernel's arguments.
    terms: BTreeSet<i64>,
    /// The formula has all the axes of its variable, so that a sum counts each element.
    has_all_axes: bool,
}

impl Value {
    fn stored(id: i64, tensor: Tensor) -> Self {
        Self { formula: tensor.read(), tensor: Some(tensor), terms: [id].into(), has_all_axes: true }
    }

    /// One that reads no memory.
    fn made(id: i64, formula: Formula) -> Self {
        Self { formula, tensor: None, terms: [id].into(), has_all_axes: false }
    }
}

struct Stages<'a> {
    job: &'a mut Job,
    bindings: &'a dyn Bindings,
    view: View<'a>,
    values: BTreeMap<i64, Value>,
}

impl Stages<'_> {
    fn run(&mut self, Operation { action, inputs, output }: &Operation) -> Result {
        let mut value = match action {
            Action::Apply(function, factors) => {
                let mut operands = self.values_of(inputs)?;
                let terms = |operands: &[Value]| -> BTreeSet<i64> {
                    operands.iter().flat_map(|operand| &operand.terms).chain([&output.id]).copied().collect()
                };
                if terms(&operands).len() > MOST_OPERATIONS {
                    for input in inputs.iter().filter(|input| input.storage == Storage::Virtual) {
                        self.in_memory(input, input.shape.ty)?;
                    }
                    operands = self.values_of(inputs)?;
                }
                let is_whole = |(input, operand): (&Variable, &Value)| {
                    operand.has_all_axes && input.shape.sizes() == output.shape.sizes()
                };
                let result = function.applied(*factors, |number| Ok(operands[number].formula.clone()))?;
                Value {
                    formula: result.unary(Unary::Round(output.shape.ty)),
                    tensor: None,
                    terms: terms(&operands),
                    has_all_axes: inputs.iter().zip(&operands).any(is_whole),
                }
            }
            Action::Index(axis) => {
                let mut sizes = vec![1; output.shape.rank()];
                sizes[*axis] = output.shape.size(*axis);
                Value::made(output.id, Formula::index(&sizes))
            }
            Action::Transpose => {
                let input = self.in_memory(&inputs[0], output.shape.ty)?;
                Value::stored(output.id, input.swapped(input.rank() - 2, input.rank() - 1))
            }
            Action::Multiply => return self.multiply(inputs, output),
            Action::Reduce(op) => {
                let input = &inputs[0];
                if !self.value_of(input)?.has_all_axes {
                    self.in_memory(input, input.shape.ty)?;
                }
                let result = self.destination(output)?;
                let groups = Groups::between(&[&(self.view)(&input.shape), &result], result.rank());
                let terms = self.value_of(input)?.formula.viewed(|tensor| groups.of(tensor));
                return self.job.store(&groups.of(&result), terms.fold(*op));
            }
            Action::Convolve(..) => unreachable!("the plan has declined it"),
        };
        if output.storage == Storage::Device {
            let destination = self.destination(output)?;
            self.job.store(&destination, value.formula)?;
            value = Value::stored(output.id, destination);
        }
        self.values.insert(output.id, value);
        Ok(())
    }

    fn multiply(&mut self, inputs: &[Variable], output: &Variable) -> Result {
        // Tiles take factors of one type, so a virtual one gets the other's.
        let given = inputs.iter().find(|input| input.storage == Storage::Device).unwrap_or(&inputs[0]);
        let left = self.in_memory(&inputs[0], given.shape.ty)?;
        let right = self.in_memory(&inputs[1], given.shape.ty)?;
        let result = self.destination(output)?;
        let rows = result.rank() - 2;
        let groups = Groups::between(&[&left, &right, &result], rows);
        // The last three axes become the rows, the columns and the depth.
        let left = groups.of(&left.widened(rows + 1, 1));
        let right = groups.of(&right.swapped(rows, rows + 1).widened(rows, 1));
        self.job.store(&groups.of(&result.widened(rows + 2, 1)), (left.read() * right.read()).sum())
    }

    fn values_of(&self, variables: &[Variable]) -> Result<Vec<Value>> {
        variables.iter().map(|variable| self.value_of(variable)).collect()
    }

    fn value_of(&self, variable: &Variable) -> Result<Value> {
        Ok(match self.values.get(&variable.id) {
            Some(value) => value.clone(),
            None if variable.storage == Storage::Host => {
                Value::made(variable.id, self.bindings.number(variable)?.into())
            }
            None => Value::stored(variable.id, (self.view)(&self.bindings.tensor(variable)?)),
        })
    }

    /// A tensor of this type with the variable's values.
    fn in_memory(&mut self, variable: &Variable, ty: DataType) -> Result<Tensor> {
        let value = self.value_of(variable)?;
        if let Some(tensor) = value.tensor.filter(|tensor| tensor.ty == ty) {
            return Ok(tensor);
        }
        let tensor = self.job.computed(Tensor::dense(ty, &(self.view)(&variable.shape).sizes()), value.formula)?;
        if ty == variable.shape.ty {
            self.values.insert(variable.id, Value::stored(variable.id, tensor.clone()));
        }
        Ok(tensor)
    }

    /// Where a result is to go, and later operations will find it.
    fn destination(&mut self, output: &Variable) -> Result<Tensor> {
        let tensor = match output.storage {
            Storage::Device => (self.view)(&self.bindings.tensor(output)?),
            _ => self.job.temporary(Tensor::dense(output.shape.ty, &(self.view)(&output.shape).sizes()))?,
        };
        self.values.insert(output.id, Value::stored(output.id, tensor.clone()));
        Ok(tensor)
    }
}

/// Several heads of the queries may share one of the keys. This is the number of such groups along each first axis.
struct Groups(Vec<i64>);

impl Groups {
    fn between(tensors: &[&Tensor], axes: usize) -> Self {
        let fewest = |axis| tensors.iter().map(|tensor| tensor.size(axis)).filter(|&size| size > 1).min().unwrap_or(1);
        Self((0..axes).map(fewest).collect())
    }

    /// With two axes for each of those, of which a shared tensor repeats along the second.
    fn of(&self, tensor: &Tensor) -> Tensor {
        self.0.iter().enumerate().rfold(tensor.clone(), |tensor, (axis, &groups)| tensor.grouped(axis, groups))
    }
}
