//! What the descriptors of tensors and operations mean.

use cuvee_maths::{DataType, Error, Result, require};

use super::descriptor::Record;
use super::names::*;
use super::pointwise::Function;
use crate::abi::{Element, checked, require_floats};
use crate::formula::{Binary, Blend};
use crate::layers::convolution::{Convolution, Direction, Geometry};
use crate::layers::sliding::Sliding;
use crate::tensor::Tensor;

pub fn decline_unless(condition: bool, what: &str) -> Result {
    if condition { Ok(()) } else { Err(Error::unsupported(what)) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Device,
    /// One number, which a pointer to the host gives.
    Host,
    /// It only passes from one operation to the next.
    Virtual,
}

#[derive(Clone)]
pub struct Variable {
    pub id: i64,
    pub shape: Tensor,
    pub storage: Storage,
    is_integer: bool,
}

impl Variable {
    fn at(operation: &Record, name: u32) -> Result<Self> {
        Self::new(operation.child(name, Kind::Tensor)?)
    }

    pub fn new(record: &Record) -> Result<Self> {
        const INT32: u32 = 4;
        const BOOLEAN: u32 = 11;
        let sizes = record.integers(TENSOR_SIZES)?;
        let strides = record.integers(TENSOR_STRIDES)?;
        require(sizes.len() == strides.len(), "a tensor does not have as many strides as dimensions")?;
        let shape = checked(Tensor::new(DataType::I8, &sizes, &strides))?;
        let storage = match [TENSOR_IS_VIRTUAL, TENSOR_IS_BY_VALUE].map(|name| record.integer_or(name, 0)) {
            [Ok(0), Ok(0)] => Storage::Device,
            [Ok(0), _] => Storage::Host,
            _ => Storage::Virtual,
        };
        require(
            storage != Storage::Host || shape.count() == 1,
            "a tensor that is passed by value has several elements",
        )?;
        let id = record.integer(TENSOR_ID)?;
        let type_number = record.integer(TENSOR_TYPE)? as u32;
        let ty = match type_number {
            // Only an index may be an integer, and f32 holds that exactly.
            BOOLEAN | INT32 if storage == Storage::Virtual => DataType::F32,
            number => Element::from_number(number)?.0,
        };
        require_floats(ty)?;
        let is_plain = record.integer_or(TENSOR_VECTOR_COUNT, 1)? == 1 && record.integer_or(TENSOR_REORDERING, 0)? == 0;
        if !is_plain || record.has(TENSOR_RAGGED_OFFSETS) || record.has(TENSOR_CONSTANT) {
            return Err(Error::unsupported("tensors that are in vectors, reordered, ragged or constant"));
        }
        Ok(Self { id, shape: Tensor { ty, ..shape }, storage, is_integer: type_number == INT32 })
    }
}

pub fn geometry(record: &Record) -> Result<Geometry> {
    let before = record.integers(CONVOLUTION_PADDINGS_BEFORE)?;
    let after = record.integers(CONVOLUTION_PADDINGS_AFTER)?;
    let strides = record.integers(CONVOLUTION_STRIDES)?;
    let dilations = record.integers(CONVOLUTION_DILATIONS)?;
    let agree = [&after, &strides, &dilations].iter().all(|list| list.len() == before.len());
    require(agree, "a convolution's paddings, strides and dilations differ in number")?;
    let slidings =
        (0..before.len()).map(|axis| Sliding::new([before[axis], after[axis]], strides[axis], dilations[axis]));
    Ok(Geometry { slidings: slidings.collect::<Result<_>>()?, is_flipped: record.integer(CONVOLUTION_MODE)? == 0 })
}

pub enum Action {
    /// Its inputs are the two of `x`, `w` and `y` that are not its result, in that order.
    Convolve(Box<Convolution>, Blend),
    /// With the factors of the first two inputs.
    Apply(Function, [f64; 2]),
    /// Each element's index along this axis.
    Index(usize),
    /// Matrices are the last two axes.
    Multiply,
    /// Over the axes that are smaller in the result.
    Reduce(Binary),
    /// Swaps the last two axes.
    Transpose,
}

pub struct Operation {
    pub action: Action,
    pub inputs: Vec<Variable>,
    pub output: Variable,
}

impl Operation {
    pub fn new(record: &Record) -> Result<Self> {
        let operation = match record.kind() {
            Some(Kind::ConvolutionForward) => Self::convolution(record, Direction::Forward, FORWARD_ALPHA),
            Some(Kind::ConvolutionBackwardData) => {
                Self::convolution(record, Direction::BackwardData, BACKWARD_DATA_ALPHA)
            }
            Some(Kind::ConvolutionBackwardFilter) => {
                Self::convolution(record, Direction::BackwardFilter, BACKWARD_FILTER_ALPHA)
            }
            Some(Kind::PointwiseOperation) => Self::pointwise(record),
            Some(Kind::ProductOperation) => Self::product(record),
            Some(Kind::ReductionOperation) => Self::reduction(record),
            Some(Kind::ReshapeOperation) => Self::reshape(record),
            Some(_) => Err(Error::Invalid("a descriptor among the operations is none")),
            None => Err(Error::unsupported(format_args!("operations with descriptor type {}", record.kind_number))),
        }?;
        let is_index = matches!(operation.action, Action::Index(_));
        decline_unless(is_index || !operation.output.is_integer, "arithmetic on integers").map(|()| operation)
    }

    fn convolution(record: &Record, direction: Direction, alpha: u32) -> Result<Self> {
        let [beta, shape, w, x, y] = [1, 2, 3, 4, 5].map(|next| alpha + next);
        let variable = |name| Variable::at(record, name);
        let variables = [variable(x)?, variable(w)?, variable(y)?];
        let geometry = geometry(record.child(shape, Kind::Convolution)?)?;
        if variables[0].shape.rank() == geometry.slidings.len() + 3 {
            return Err(Error::unsupported("tensors with a dimension for the groups"));
        }
        let convolution = Convolution::new(direction, &geometry, variables.clone().map(|variable| variable.shape))?;
        let blend = Blend { alpha: record.real_or(alpha, 1.0)?, beta: record.real_or(beta, 0.0)? };
        let mut inputs = variables.to_vec();
        let output = inputs.remove(direction.result());
        Ok(Self { action: Action::Convolve(Box::new(convolution), blend), inputs, output })
    }

    fn pointwise(record: &Record) -> Result<Self> {
        const INDEX_MODE: i64 = 501;
        let described = record.child(OPERATION_POINTWISE, Kind::Pointwise)?;
        if described.integer(POINTWISE_MODE)? == INDEX_MODE {
            return Self::index(record, described.integer(POINTWISE_AXIS)?);
        }
        let function = Function::new(described)?;
        let variable = |&name: &u32| Variable::at(record, name);
        let names = &[OPERATION_X, OPERATION_B, OPERATION_T][..function.operands()];
        let inputs: Vec<_> = names.iter().map(variable).collect::<Result<_>>()?;
        let output = variable(&OPERATION_Y)?;
        let fit =
            inputs.iter().all(|input| input.storage == Storage::Host || input.shape.repeats_to(&output.shape.sizes()));
        require(fit, "an operand's size is neither 1 nor the result's")?;
        let factors = [record.real_or(OPERATION_X_ALPHA, 1.0)?, record.real_or(OPERATION_B_ALPHA, 1.0)?];
        Ok(Self { action: Action::Apply(function, factors), inputs, output })
    }

    fn index(record: &Record, axis: i64) -> Result<Self> {
        let output = Variable::at(record, OPERATION_Y)?;
        let axis = usize::try_from(axis).ok().filter(|&axis| axis < output.shape.rank());
        let axis = axis.ok_or(Error::Invalid("there is no such axis"))?;
        let is_exact = output.shape.ty == DataType::F32 && output.shape.size(axis) <= 1 << f32::MANTISSA_DIGITS;
        decline_unless(is_exact, "indices that f32 does not hold")?;
        Ok(Self { action: Action::Index(axis), inputs: Vec::new(), output })
    }

    fn product(record: &Record) -> Result<Self> {
        let inputs = vec![Variable::at(record, PRODUCT_A)?, Variable::at(record, PRODUCT_B)?];
        let output = Variable::at(record, PRODUCT_C)?;
        let [a, b, c] = [&inputs[0], &inputs[1], &output].map(|variable| variable.shape.sizes());
        require(c.len() >= 2 && a.len() == c.len() && b.len() == c.len(), "a product's tensors differ in rank")?;
        let rows = c.len() - 2;
        let columns = rows + 1;
        let agree = a[rows] == c[rows] && b[columns] == c[columns] && a[columns] == b[rows];
        require(agree, "a product's sizes do not agree")?;
        let is_shared = |axis: usize| {
            let fewer = a[axis].min(b[axis]);
            a[axis].max(b[axis]) == c[axis] && c[axis] % fewer == 0
        };
        require((0..rows).all(is_shared), "a product's batches do not agree")?;
        decline_unless(!PRODUCT_OVERRIDES.iter().any(|&name| record.has(name)), "products of several sizes")?;
        Ok(Self { action: Action::Multiply, inputs, output })
    }

    fn reduction(record: &Record) -> Result<Self> {
        const OPERATORS: [Binary; 4] = [Binary::Add, Binary::Mul, Binary::Min, Binary::Max];
        let number = record.child(OPERATION_REDUCTION, Kind::Reduction)?.integer(REDUCTION_OPERATOR)?;
        let op =
            OPERATORS.get(number as usize).ok_or_else(|| Error::unsupported(format_args!("reduction {number}")))?;
        let input = Variable::at(record, REDUCTION_X)?;
        let output = Variable::at(record, REDUCTION_Y)?;
        let divide = input.shape.axes.iter().zip(&output.shape.axes).all(|(all, kept)| all.size % kept.size == 0);
        require(divide && input.shape.rank() == output.shape.rank(), "a reduction's sizes do not agree")?;
        Ok(Self { action: Action::Reduce(*op), inputs: vec![input], output })
    }

    /// A reshape describes the same memory with other sizes and strides.
    fn reshape(record: &Record) -> Result<Self> {
        let input = Variable::at(record, RESHAPE_X)?;
        let output = Variable::at(record, RESHAPE_Y)?;
        let rank = input.shape.rank();
        // The stride of an axis with one element means nothing.
        let steps = |shape: &Tensor| Vec::from_iter(shape.axes.iter().map(|axis| axis.scaled(axis.size, 1)));
        let is_transposition = rank >= 2 && steps(&input.shape.swapped(rank - 2, rank - 1)) == steps(&output.shape);
        decline_unless(is_transposition, "a reshape that does not swap the last two dimensions")?;
        Ok(Self { action: Action::Transpose, inputs: vec![input], output })
    }
}
