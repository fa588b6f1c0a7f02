//! What each operation takes and gives, and which of its immediates go together.

use super::*;
use crate::Type::{B8, B16, B32, B64, Pred};
use crate::{Footprint, Function, Type, limits};
use smallvec::SmallVec;
use std::fmt::{self, Display, Formatter};

/// In each of these lists, the first is what a message suggests.
const ANY: [Type; 5] = [B32, B64, B16, B8, Pred];
const INTEGERS: [Type; 4] = [B32, B64, B16, B8];
const WITH_HALVES: [Type; 3] = [B64, B32, B16];
const HALVES: [Type; 3] = [B32, B16, B8];
const WORDS: [Type; 2] = [B32, B64];

type Types = SmallVec<[Type; 8]>;

/// The rule that an operation breaks, whatever it is given.
type Broken = &'static str;

/// The types of an instruction's operands and results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Signature {
    pub operands: Types,
    pub results: Types,
}

fn takes(operands: &[Type], results: &[Type]) -> Signature {
    Signature { operands: Types::from_slice(operands), results: Types::from_slice(results) }
}

fn require(holds: bool, rule: Broken) -> Result<(), Broken> {
    if holds { Ok(()) } else { Err(rule) }
}

/// `found` if that is allowed, and otherwise the first type that is.
fn among(allowed: impl IntoIterator<Item = Type>, found: Option<&Type>) -> Type {
    let nearest = allowed.into_iter().min_by_key(|ty| Some(ty) != found);
    nearest.expect("some type is allowed")
}

impl Signature {
    fn operand(&self, index: usize, allowed: impl IntoIterator<Item = Type>) -> Type {
        among(allowed, self.operands.get(index))
    }

    fn result(&self, allowed: impl IntoIterator<Item = Type>) -> Type {
        among(allowed, self.results.first())
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let list = |types: &[Type]| {
            let runs = types.chunk_by(Type::eq).map(|run| match run.len() {
                ..=4 => vec![run[0].to_string(); run.len()].join(", "),
                count => format!("{count} of {}", run[0]),
            });
            runs.collect::<Vec<_>>().join(", ")
        };
        write!(f, "({}) -> ({})", list(&self.operands), list(&self.results))
    }
}

impl Op {
    /// The operation's signature in `function`. Of the several that a generic one has, this is the nearest to `given`,
    /// so an instruction is well-typed if it gets its own back.
    ///
    /// Only the module knows what a call takes: see [`crate::Module::verify_calls`].
    pub(crate) fn signature(self, function: &Function, given: &Signature) -> Result<Signature, Broken> {
        let variable = |var| function.vars.get(var).copied().ok_or("there is no such variable");
        Ok(match self {
            Op::Binary(Binary::And | Binary::Or | Binary::Xor) => {
                let ty = given.result(ANY);
                takes(&[ty, ty], &[ty])
            }
            Op::Binary(op) => {
                let ty = given.result(INTEGERS);
                takes(&[ty, if op.is_shift() { B32 } else { ty }], &[ty])
            }
            Op::Unary(op) => {
                let ty = if op == Unary::Not { given.result(ANY) } else { B32 };
                takes(&[ty], &[ty])
            }
            Op::Compare(_) => takes(&[given.operand(0, INTEGERS); 2], &[Pred]),
            Op::Select => {
                let ty = given.result(ANY);
                takes(&[Pred, ty, ty], &[ty])
            }
            Op::ZeroExtend | Op::SignExtend => {
                let from = given.operand(0, HALVES);
                takes(&[from], &[given.result(INTEGERS.into_iter().filter(|&to| to > from))])
            }
            Op::Truncate => {
                let from = given.operand(0, WITH_HALVES);
                takes(&[from], &[given.result(INTEGERS.into_iter().filter(|&to| to < from))])
            }
            Op::High => {
                let whole = given.operand(0, WITH_HALVES);
                takes(&[whole], whole.half().as_slice())
            }
            Op::Pack => {
                let half = given.operand(0, HALVES);
                takes(&[half, half], half.double().as_slice())
            }
            Op::Dot4 { .. } => takes(&[B32, B32], &[B32]),

            Op::Float(op) => float(op, given)?,
            Op::Sync(op) => synchronize(op, given)?,
            Op::Matrix(op) => matrix(op)?,
            Op::Service(op) => service(op, given)?,
            Op::Special(special) => {
                let lacks_window = matches!(special, Special::Window(space) if space.window().is_none());
                require(!lacks_window, "only shared and local memory have a window")?;
                takes(&[], &[special.ty()])
            }
            Op::Clock { .. } => takes(&[], &[B64]),

            Op::Load(access) => {
                require(!access.order.releases(), "a load cannot release")?;
                takes(&[address(access)?], &vector(&given.results)?)
            }
            Op::Store(access) => {
                require(!access.order.acquires(), "a store cannot acquire")?;
                let mut operands = vector(given.operands.get(1..).unwrap_or_default())?;
                operands.insert(0, writable_address(access)?);
                takes(&operands, &[])
            }
            Op::Atomic(op, access) => atomic(op, access, given)?,
            Op::Fence(order, _) => {
                require(order.acquires() || order.releases(), "a fence acquires or releases")?;
                takes(&[], &[])
            }
            Op::SlotAddress(slot) => {
                require(function.slots.get(slot).is_some(), "there is no such slot")?;
                takes(&[], &[B32])
            }
            Op::Sample(_) => takes(&[B32; 4], &[B32; 4]),
            Op::StartRay => takes(&[&[B64][..], &[B32; 8]].concat(), &[]),
            Op::NextBox => takes(&[Pred, B32], &[B32]),

            Op::Get(var) => takes(&[], &[variable(var)?]),
            Op::Set(var) => takes(&[variable(var)?], &[]),
            Op::Call(_) => given.clone(),
            Op::CallIndirect => takes(&[&[B64], given.operands.get(1..).unwrap_or_default()].concat(), &given.results),
        })
    }

    /// The operands from this index on are constants.
    pub(crate) fn first_constant_operand(self) -> Option<usize> {
        let has_constants =
            matches!(self, Op::Service(Service::PrintfLiteral) | Op::Sync(Synchronize::Subgroup(Subgroup::Butterfly)));
        has_constants.then_some(1)
    }
}

fn address(access: Access) -> Result<Type, Broken> {
    let has_region = access.region.is_none_or(|region| usize::from(region) < Footprint::MAX_REGIONS);
    require(has_region, "there is no such region")?;
    Ok(access.space.address_type())
}

fn writable_address(access: Access) -> Result<Type, Broken> {
    require(!access.read_only && access.space != Space::Param, "this memory cannot be written")?;
    address(access)
}

/// The values of a load or a store.
fn vector(given: &[Type]) -> Result<Types, Broken> {
    let ty = among(INTEGERS, given.first());
    let fits = matches!(given.len(), 1 | 2 | 4) && given.len() as u32 * ty.bytes() <= Access::MAX_BYTES;
    require(fits, "an access moves 1, 2 or 4 values, of 16 bytes at most")?;
    Ok(Types::from_elem(ty, given.len()))
}

fn atomic(op: Atomic, access: Access, given: &Signature) -> Result<Signature, Broken> {
    require(access.order != Order::Plain || access.space == Space::Local, "an atomic needs an order, such as Relaxed")?;
    let ty = match op {
        Atomic::AddFloat(format) | Atomic::MinFloat(format) | Atomic::MaxFloat(format) => numbers(format)?,
        _ => given.result(INTEGERS),
    };
    let count = if op == Atomic::CompareExchange { 3 } else { 2 };
    Ok(takes(&[writable_address(access)?, ty, ty][..count], &[ty]))
}

/// The type of a format that has arithmetic.
fn numbers(format: Format) -> Result<Type, Broken> {
    require(!matches!(format, Format::Tf32 | Format::E4m3 | Format::E5m2), "this format is only for conversions")?;
    Ok(format.ty())
}

/// The type of a format that holds one number.
fn scalar(format: Format) -> Result<Type, Broken> {
    require(!format.is_packed(), "it takes no packed format")?;
    Ok(format.ty())
}

fn one_number(format: Format) -> Result<Type, Broken> {
    numbers(format).and(scalar(format))
}

fn float(op: Float, given: &Signature) -> Result<Signature, Broken> {
    Ok(match op {
        Float::Arithmetic(op, mode) => arithmetic(op, mode.format)?,
        Float::Compare(_, mode) => takes(&[one_number(mode.format)?; 2], &[Pred]),
        Float::Convert { from, to, .. } => takes(&[scalar(from)?], &[scalar(to.format)?]),
        Float::ToInt { from, .. } => takes(&[one_number(from.format)?], &[given.result(INTEGERS)]),
        Float::FromInt { to, .. } => takes(&[given.operand(0, INTEGERS)], &[one_number(to.format)?]),
        Float::Native(op, format) => native_float(op, format, given)?,
    })
}

fn arithmetic(op: Arithmetic, format: Format) -> Result<Signature, Broken> {
    use Arithmetic::*;
    let lacks_f64 =
        matches!(op, DivApprox | DivFull | SqrtApprox | Exp2Approx | Log2Approx | SinApprox | CosApprox | TanhApprox);
    require(!(lacks_f64 && format == Format::F64), "this approximation has no f64 form")?;
    let count = match op {
        Fma => 3,
        Add | Sub | Mul | Div | Min | Max | MinNan | MaxNan | DivApprox | DivFull => 2,
        Rcp | Sqrt | Neg | Abs | RoundToIntegral | Saturate | Relu => 1,
        RcpApprox | SqrtApprox | RsqrtApprox | Exp2Approx | Log2Approx | SinApprox | CosApprox | TanhApprox => 1,
    };
    let ty = numbers(format)?;
    Ok(takes(&[ty; 3][..count], &[ty]))
}

fn native_float(op: NativeFloat, format: Format, given: &Signature) -> Result<Signature, Broken> {
    use NativeFloat::*;
    const SCALARS: &[Format] = &[Format::F16, Format::F32, Format::F64];
    let formats = match op {
        Add | Sub | Mul | Fma | LooseFma | Neg | Abs | Min | Max => {
            &[Format::F16, Format::F16x2, Format::F32, Format::F64]
        }
        Div | Sqrt => &[Format::F32, Format::F64][..],
        InverseSqrt | Exp2 | Log2 | Sin | Cos => &[Format::F32],
        Floor | Ceil | Truncate | RoundEven | Compare(_) | Convert { .. } | ToInt { .. } | FromInt { .. } => SCALARS,
    };
    require(formats.contains(&format), "no device has it in this format")?;
    let ty = format.ty();
    Ok(match op {
        Fma | LooseFma => takes(&[ty; 3], &[ty]),
        Add | Sub | Mul | Div | Min | Max => takes(&[ty; 2], &[ty]),
        Sqrt | InverseSqrt | Exp2 | Log2 | Sin | Cos => takes(&[ty], &[ty]),
        Neg | Abs | Floor | Ceil | Truncate | RoundEven => takes(&[ty], &[ty]),
        Compare(_) => takes(&[ty; 2], &[Pred]),
        Convert { from } => {
            require(from != format && SCALARS.contains(&from), "no device has this conversion")?;
            takes(&[from.ty()], &[ty])
        }
        ToInt { .. } => takes(&[ty], &[given.result(WORDS)]),
        FromInt { .. } => takes(&[given.operand(0, WORDS)], &[ty]),
    })
}

fn reduction(op: Binary) -> Result<Type, Broken> {
    use Binary::*;
    require(matches!(op, Add | MinU | MinS | MaxU | MaxS | And | Or | Xor), "lanes cannot be reduced with this")?;
    Ok(B32)
}

fn synchronize(op: Synchronize, given: &Signature) -> Result<Signature, Broken> {
    Ok(match op {
        Synchronize::Barrier(Barrier::Wait | Barrier::Arrive) => takes(&[B32, B32], &[]),
        Synchronize::Barrier(Barrier::Count) => takes(&[B32, B32, Pred], &[B32]),
        Synchronize::Barrier(Barrier::All | Barrier::Any) => takes(&[B32, B32, Pred], &[Pred]),
        Synchronize::Warp(Warp::Sync) | Synchronize::Sleep => takes(&[B32], &[]),
        Synchronize::Warp(Warp::Shuffle) => takes(&[B32, B32, B32], &[B32]),
        Synchronize::Warp(Warp::Ballot) => takes(&[B32, Pred], &[B32]),
        Synchronize::Warp(Warp::Any) => takes(&[B32, Pred], &[Pred]),
        Synchronize::Warp(Warp::Match) => takes(&[B32, given.operand(1, WORDS)], &[B32]),
        Synchronize::Warp(Warp::Reduce(op)) => takes(&[B32, reduction(op)?], &[B32]),
        Synchronize::ActiveMask => takes(&[], &[B32]),
        Synchronize::Lockstep
        | Synchronize::GlobalLockstep
        | Synchronize::WorkgroupBarrier { .. }
        | Synchronize::SubgroupBarrier { .. } => takes(&[], &[]),
        Synchronize::Subgroup(Subgroup::Shuffle | Subgroup::Butterfly) => takes(&[B32, B32], &[B32]),
        Synchronize::Subgroup(Subgroup::Ballot) => takes(&[Pred], &[given.result(WORDS)]),
        Synchronize::Subgroup(Subgroup::Reduce(op)) => takes(&[reduction(op)?], &[B32]),
    })
}

fn service(op: Service, given: &Signature) -> Result<Signature, Broken> {
    Ok(match op {
        Service::Printf => takes(&[B64, B64], &[B32]),
        Service::PrintfLiteral => takes(&vec![B64; given.operands.len().max(1)], &[B32]),
        Service::AssertFail => takes(&[B64, B64, B32, B64], &[]),
        Service::Trap(_) | Service::Failing => takes(&[], &[]),
        Service::Malloc => takes(&[B64], &[B64]),
        Service::Free => takes(&[B64], &[]),
        Service::LastError | Service::StackSave | Service::StaticLocal { .. } => takes(&[], &[B32]),
        Service::SetLastError | Service::StackRestore => takes(&[B32], &[]),
        Service::StackAllocate { align } => {
            require(limits::is_alignment(align), "an alignment is a power of two, up to 2^23")?;
            takes(&[B32], &[B32])
        }
    })
}

fn matrix(op: Matrix) -> Result<Signature, Broken> {
    let words = |count: usize| Types::from_elem(B32, count);
    Ok(match op {
        Matrix::Multiply(product) => multiplication(product)?,
        Matrix::Native(unit) => multiplication(unit.product())?,
        Matrix::WithMovedFactors(unit) => {
            let results = multiplication(unit.product())?.results;
            let mut operands = moved_factors(unit, unit.shape.m)?;
            operands.extend_from_slice(&results);
            Signature { operands, results }
        }
        Matrix::Rearranged(unit) => {
            multiplication(unit.product())?;
            let MatrixShape { m, n, .. } = unit.own_shape();
            let results = words(usize::from(m) * usize::from(n) / subgroup_size(unit));
            let mut operands = moved_factors(unit, n)?;
            operands.extend_from_slice(&results);
            Signature { operands, results }
        }
        Matrix::Load(factor) => {
            multiplication(factor.unit.product())?;
            takes(&[B32], &words(factor.tiles().registers()))
        }
    })
}

/// A product in PTX's lanes.
fn multiplication(product: Product) -> Result<Signature, Broken> {
    let Product { shape, a, b, c, d, .. } = product;
    require(product.has_matching_types(), "its types and its way to accumulate do not go together")?;
    require(shape.is_known() && shape.has_whole_tiles(a), "there is no product of this shape and type")?;
    let registers = |tiles: Tiles, element: Element| std::iter::repeat_n(element.register(), tiles.registers());
    let fragments = product.tiles().into_iter().zip([a, b, c]);
    Ok(Signature {
        operands: fragments.flat_map(|(tiles, element)| registers(tiles, element)).collect(),
        results: registers(shape.sum(d), d).collect(),
    })
}

/// The lanes that share one product of a unit.
fn subgroup_size(unit: MatrixUnit) -> usize {
    let serves_two_warps = unit.lanes == MatrixLanes::Lines && unit.shape.n == 8;
    if serves_two_warps { 64 } else { 32 }
}

/// What a lane holds of the unit's own rows, and then of this many of its columns.
fn moved_factors(unit: MatrixUnit, columns: u8) -> Result<Types, Broken> {
    require(unit.lanes != MatrixLanes::Quads, "a unit in quads moves nothing")?;
    let copies = if unit.lanes == MatrixLanes::CopiedLines { 2 } else { 1 };
    let registers = |lines: u8, ty: Type| {
        let bits = usize::from(lines) * usize::from(unit.shape.k) * unit.factor.bits() as usize;
        std::iter::repeat_n(ty, copies * bits / subgroup_size(unit) / ty.bits() as usize)
    };
    let of_rows = if unit.lanes == MatrixLanes::Halves { B16 } else { B32 };
    Ok(registers(unit.own_shape().m, of_rows).chain(registers(columns, B32)).collect())
}
