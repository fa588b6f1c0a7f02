//! Address spaces, and the ways to access them.

use super::Format;
use crate::Type;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    /// A global address, or a shared or local one under its [`Space::window`].
    Generic,
    /// Includes constant memory, which is global memory accessed as [`Access::read_only`].
    Global,
    Shared,
    Local,
    /// The kernel's argument block. It is never written.
    Param,
}

impl Space {
    pub fn address_type(self) -> Type {
        match self {
            Space::Generic | Space::Global => Type::B64,
            Space::Shared | Space::Local | Space::Param => Type::B32,
        }
    }

    /// The upper word of generic addresses in this space. No host or device pointer can have it.
    pub fn window(self) -> Option<u64> {
        match self {
            Space::Shared => Some(0x7e5a_0000),
            Space::Local => Some(0x7e5b_0000),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Order {
    /// Not atomic, and seen by other threads only after synchronisation.
    #[default]
    Plain,
    /// Also stands for volatile: no pass merges or removes an access that is not plain.
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
}

impl Order {
    pub fn acquires(self) -> bool {
        matches!(self, Order::Acquire | Order::AcquireRelease)
    }

    pub fn releases(self) -> bool {
        matches!(self, Order::Release | Order::AcquireRelease)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scope {
    Block,
    #[default]
    Device,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    pub space: Space,
    /// Added to the address. Zero until addresses are lowered, the last step before structuring.
    #[serde(default, skip_serializing_if = "is_default")]
    pub offset: i32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub order: Order,
    /// Which threads an access that is not plain synchronises with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scope: Scope,
    /// Nothing writes these bytes while the kernel runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// Only the first byte need lie in the program's memory. The rest may be padding, which is not used.
    #[serde(default, skip_serializing_if = "is_default")]
    pub padded: bool,
    /// The lane's part of an access that its whole warp makes at once. Cleared when that has been arranged.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_warp: bool,
    /// Global accesses in different regions never overlap. Those without a region form one more.
    #[serde(default, skip_serializing_if = "is_default")]
    pub region: Option<u8>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Access {
    /// Every access is aligned to its whole size, of at most 16 bytes.
    pub const MAX_BYTES: u32 = 16;

    pub const fn plain(space: Space) -> Self {
        Self::ordered(space, Order::Plain, Scope::Device)
    }

    pub const fn ordered(space: Space, order: Order, scope: Scope) -> Self {
        Self { space, offset: 0, order, scope, read_only: false, padded: false, by_warp: false, region: None }
    }

    pub const fn read_only(space: Space) -> Self {
        Self { read_only: true, ..Self::plain(space) }
    }
}

/// Read-modify-write operations on 8 to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Atomic {
    Add,
    MinU,
    MinS,
    MaxU,
    MaxS,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
    /// `old >= operand ? 0 : old + 1`.
    Increment,
    /// `old == 0 || old > operand ? operand : old - 1`.
    Decrement,
    /// Rounds to nearest. In global memory f32 flushes denormals, as on NVIDIA's hardware; nothing else does.
    AddFloat(Format),
    MinFloat(Format),
    MaxFloat(Format),
}
