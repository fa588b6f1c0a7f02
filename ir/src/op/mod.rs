//! The operations, and what each means.
//!
//! A front end emits operations with exact, device-independent meanings. Passes replace those that a device cannot
//! spell, so an emitter sees only the ones for which [`Op::is_native`] holds.

mod float;
mod matrix;
mod memory;
mod service;
mod signature;
mod sync;

pub use float::*;
pub use matrix::*;
pub use memory::*;
pub use service::*;
pub(crate) use signature::Signature;
pub use sync::*;

use crate::texture::ImageKind;
use crate::{Axis, FunctionId, Implicit, Slot, Type, Var};
use serde::{Deserialize, Serialize};

/// Two operands and a result of one type, except that a shift's amount is always `b32`.
/// `And`, `Or` and `Xor` also take predicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binary {
    /// Wraps.
    Add,
    /// Wraps.
    Sub,
    /// The lower half of the full product.
    Mul,
    /// The upper half of the full product.
    MulHighU,
    /// The same, of signed operands.
    MulHighS,
    /// Division truncates. A zero divisor, or a signed overflow, gives an unspecified value.
    DivU,
    /// The same, of signed operands.
    DivS,
    /// What `DivU` leaves.
    RemU,
    /// Has the sign of the dividend.
    RemS,
    /// The lesser, read as unsigned.
    MinU,
    /// The lesser, read as signed.
    MinS,
    /// The greater, read as unsigned.
    MaxU,
    /// The greater, read as signed.
    MaxS,
    /// The bits that are set in both.
    And,
    /// The bits that are set in either.
    Or,
    /// The bits that are set in just one.
    Xor,
    /// A shift by the width or more gives an unspecified value.
    Shl,
    /// Shifts zeros in from the top.
    ShrU,
    /// Shifts copies of the sign in from the top.
    ShrS,
}

impl Binary {
    /// Whether its operands may be swapped.
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | MulHighU | MulHighS | MinU | MinS | MaxU | MaxS | And | Or | Xor)
    }

    /// Whether its second operand is a `b32` amount.
    pub fn is_shift(self) -> bool {
        matches!(self, Binary::Shl | Binary::ShrU | Binary::ShrS)
    }

    /// Whether it divides, for a quotient or a remainder.
    pub fn is_division(self) -> bool {
        matches!(self, Binary::DivU | Binary::DivS | Binary::RemU | Binary::RemS)
    }
}

/// An operand and a result of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unary {
    /// Also takes a predicate.
    Not,
    /// This and the rest take `b32` only; the builder composes the 64-bit forms.
    PopCount,
    /// 32 for zero.
    LeadingZeros,
    /// Bit 0 trades places with bit 31, and so on.
    ReverseBits,
}

/// Comparisons of integers. Swapping the operands gives the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Compare {
    /// The same bits.
    Eq,
    /// Different bits.
    Ne,
    /// Less, read as unsigned.
    LtU,
    /// Less or equal, read as unsigned.
    LeU,
    /// Less, read as signed.
    LtS,
    /// Less or equal, read as signed.
    LeS,
}

impl Compare {
    /// The comparison that gives the opposite answer when the operands are swapped.
    pub fn negated_when_swapped(self) -> Compare {
        match self {
            Compare::Eq => Compare::Ne,
            Compare::Ne => Compare::Eq,
            Compare::LtU => Compare::LeU,
            Compare::LeU => Compare::LtU,
            Compare::LtS => Compare::LeS,
            Compare::LeS => Compare::LtS,
        }
    }
}

/// A value that is fixed for the life of a thread. All are `b32`, except addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Special {
    /// The thread's place in its block.
    ThreadId(Axis),
    /// The size of the block.
    BlockDim(Axis),
    /// The block's place in the whole grid.
    BlockId(Axis),
    /// A value that the runtime appends to the arguments.
    Implicit(Implicit),
    /// [`crate::Variant::multiprocessors`].
    Multiprocessors,
    /// 1 if the kernel is compiled with [`crate::Features::SAMPLERS`], and else 0.
    HasSamplers,
    /// Where dynamic shared memory starts in [`Space::Shared`].
    DynamicSharedBase,
    /// The value of [`Space::window`]. It stays symbolic until spaces are resolved, so that folding cannot hide it.
    Window(Space),
    /// The generic address of byte 0 of [`Space::Param`].
    ParamAddress,
    /// The address of the block's [`crate::Interface::scratch_bytes_per_block`], as that stands before placement.
    BlockScratch,
    /// The thread's index in its block, with x varying fastest. Its lane is the low five bits and its warp the rest.
    FlatThreadId,
    /// The block's position within one dispatch of a split grid.
    WorkgroupId(Axis),
    /// The size of that dispatch.
    WorkgroupCount(Axis),
    /// Which of the workgroup's subgroups the invocation is in.
    SubgroupId,
    /// The invocation's place in the device's own subgroup.
    SubgroupLane,
}

impl Special {
    /// The type of the value.
    pub fn ty(self) -> Type {
        match self {
            Special::ParamAddress | Special::BlockScratch => Type::B64,
            Special::Implicit(implicit) if implicit.bytes() == 8 => Type::B64,
            _ => Type::B32,
        }
    }

    fn is_made_by_lowering(self) -> bool {
        use Implicit::*;
        use Special::{BlockScratch, SubgroupId, SubgroupLane, WorkgroupCount, WorkgroupId};
        match self {
            Special::Implicit(implicit) => {
                matches!(implicit, BaseBlockX | BaseBlockY | BaseBlockZ | Heap | Scratch | Bounds | Stop)
            }
            _ => matches!(self, BlockScratch | WorkgroupId(_) | WorkgroupCount(_) | SubgroupId | SubgroupLane),
        }
    }
}

/// What an instruction does. `op/signature.rs` has the types that each takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Op {
    /// Integer arithmetic and logic.
    Binary(Binary),
    /// A function of one integer's bits.
    Unary(Unary),
    /// Two integers to a predicate.
    Compare(Compare),
    /// `condition, if_true, if_false`.
    Select,
    /// To a wider integer, with zeros above.
    ZeroExtend,
    /// To a wider integer, with copies of the sign above.
    SignExtend,
    /// To a narrower integer, keeping the low bits.
    Truncate,
    /// The upper half of a value.
    High,
    /// `low, high` to a value twice as wide.
    Pack,
    /// The sum of the products of the four bytes of two `b32` values.
    Dot4 {
        /// The first operand's bytes have signs.
        left_signed: bool,
        /// The second operand's bytes have signs.
        right_signed: bool,
    },

    /// Floating-point arithmetic, comparison or conversion.
    Float(Float),
    /// Threads meet, or exchange values.
    Sync(Synchronize),
    /// A warp multiplies small matrices.
    Matrix(Matrix),
    /// The kernel asks something of its runtime.
    Service(Service),
    /// Reads a value that describes the launch or the thread.
    Special(Special),
    /// A `b64` counter that only rises: the subgroup's cycles, or the device's own time.
    Clock {
        /// Reads the device's time, which all threads share.
        device_wide: bool,
    },

    /// `address` to 1, 2 or 4 consecutive values of one type.
    Load(Access),
    /// `address`, then 1, 2 or 4 values of one type.
    Store(Access),
    /// `address, operand` to the old value; compare-exchange takes `address, expected, replacement`.
    Atomic(Atomic, Access),
    /// Orders this thread's accesses, as the threads of the scope see them.
    Fence(Order, Scope),
    /// The `b32` address of a slot in [`Space::Local`].
    SlotAddress(Slot),
    /// The slot of an image and three f32 coordinates, as [`ImageKind`] has them, to four blended f32 channels.
    /// Those are 0 without [`Special::HasSamplers`].
    Sample(ImageKind),
    /// Takes the `b64` address of a twin and eight f32s, as [`crate::twins::start`] does.
    StartRay,
    /// A predicate and an f32 to a `b32`, as in [`crate::twins::next_box`].
    NextBox,

    /// What a variable holds now.
    Get(Var),
    /// Gives a variable the value of the one operand.
    Set(Var),
    /// The arguments to the results of another function of the module, or after lowering, of a routine.
    Call(FunctionId),
    /// A `b64` that equals some function's [`crate::Function::address`], then the arguments.
    CallIndirect,
}

/// What an instruction does besides computing results from operands, in rising order of constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// May be merged with its like, moved, and run where it did not run before.
    Pure,
    /// Reads memory that no thread writes while the kernel runs. May be merged, but the address could be bad elsewhere.
    ReadsConstant,
    /// Depends on where it stands, and may be removed when its results are unused.
    Reads,
    /// Stays where it is.
    Acts,
}

impl Op {
    /// How freely passes may move, merge and remove it.
    pub fn effect(self) -> Effect {
        match self {
            Op::Load(access) if access.order != Order::Plain => Effect::Acts,
            Op::Load(access) if access.read_only || access.space == Space::Param => Effect::ReadsConstant,
            Op::Sample(_) => Effect::ReadsConstant,
            Op::Load(_) | Op::Get(_) | Op::Matrix(_) | Op::Clock { .. } => Effect::Reads,
            Op::Sync(sync) => sync.effect(),
            Op::Store(_)
            | Op::Atomic(..)
            | Op::Fence(..)
            | Op::StartRay
            | Op::NextBox
            | Op::Set(_)
            | Op::Call(_)
            | Op::CallIndirect
            | Op::Service(_) => Effect::Acts,
            _ => Effect::Pure,
        }
    }

    /// How the operation touches memory at the address in its first operand.
    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    /// [`Self::access`], to change it.
    pub fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    /// Whether only passes may emit the operation. They take for granted where it stands and what it is given, so it
    /// cannot be in the module that [`crate::lower()`] starts from.
    pub fn is_made_by_lowering(self) -> bool {
        match self {
            Op::Sync(sync) => sync.is_native() || matches!(sync, Synchronize::Lockstep | Synchronize::GlobalLockstep),
            Op::Matrix(matrix) => !matches!(matrix, Matrix::Multiply(_)),
            Op::Special(special) => special.is_made_by_lowering(),
            Op::Service(service) => service == Service::Failing,
            _ => self.access().is_some_and(|access| access.offset != 0 || access.region.is_some()),
        }
    }

    /// Whether the operation may remain in a lowered kernel.
    pub fn is_native(self) -> bool {
        use Special::*;
        match self {
            Op::Float(float) => float.is_native(),
            Op::Sync(sync) => sync.is_native(),
            Op::Matrix(matrix) => !matches!(matrix, Matrix::Multiply(_) | Matrix::WithMovedFactors(_)),
            Op::Special(special) => {
                matches!(special, FlatThreadId | WorkgroupId(_) | WorkgroupCount(_) | SubgroupId | SubgroupLane)
            }
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => access.space != Space::Generic,
            Op::Service(_) | Op::SlotAddress(_) | Op::Get(_) | Op::Set(_) | Op::CallIndirect => false,
            _ => true,
        }
    }
}
