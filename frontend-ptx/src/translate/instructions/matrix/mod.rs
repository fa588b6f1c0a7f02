//! Matrix instructions, by shuffles and scalar arithmetic.
//!
//! Every fragment is made of tiles of eight *lines*: rows of A, C and D, or columns of B. The four lanes of a *quad*
//! hold one line of each tile. In A and B, each of them has one register of consecutive elements along k; in C and D,
//! each has two consecutive columns.

mod product;
mod transfer;
mod wmma;

use cuvee_ir::{Builder, Error, Result, Type, Value, Warp};

use super::sync::warp;
use crate::translate::site::Site;

pub use product::multiply;
pub use transfer::{load_or_store, transpose};
pub use wmma::wmma;

const ALL_LANES: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Element {
    F64,
    F32,
    Tf32,
    F16,
    Bf16,
    E4m3,
    E5m2,
    S32,
    S8,
    U8,
    S4,
    U4,
    B1,
}

impl Element {
    fn take(s: &Site) -> Result<Self> {
        s.take(|name| name.parse().ok()).ok_or_else(|| Error::unsupported("expected a supported type of element"))
    }

    fn bits(self) -> u32 {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::Tf32 | Self::S32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::E4m3 | Self::E5m2 | Self::S8 | Self::U8 => 8,
            Self::S4 | Self::U4 => 4,
            Self::B1 => 1,
        }
    }

    fn register(self) -> crate::syntax::Scalar {
        if self == Self::F64 { crate::syntax::Scalar::B64 } else { crate::syntax::Scalar::B32 }
    }

    fn per_register(self) -> u32 {
        self.register().bits() / self.bits()
    }
}

/// A grid of tiles, in the order that a fragment's registers hold them.
#[derive(Clone, Copy)]
struct Tiles {
    lines: u32,
    /// Tiles along k, or across the columns of C.
    depth: u32,
    /// Two tiles of lines alternate, as the upper and lower halves of 16 rows.
    is_interleaved: bool,
}

impl Tiles {
    fn count(self) -> usize {
        (self.lines * self.depth) as usize
    }

    fn index(self, line: u32, depth: u32) -> usize {
        let group = if self.is_interleaved { self.lines.min(2) } else { 1 };
        ((line / group * self.depth + depth) * group + line % group) as usize
    }

    /// The line and depth of each tile, in register order.
    fn all(self) -> Vec<(u32, u32)> {
        let mut all: Vec<_> =
            (0..self.lines).flat_map(|line| (0..self.depth).map(move |depth| (line, depth))).collect();
        all.sort_by_key(|&(line, depth)| self.index(line, depth));
        all
    }
}

#[derive(Clone, Copy)]
struct Shape {
    m: u32,
    n: u32,
    k: u32,
}

impl Shape {
    fn take(s: &Site) -> Result<Self> {
        s.required_name(&["sync"])?;
        s.flag("aligned");
        let shape = s.take(|name| {
            let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
            let (n, k) = rest.split_once('k')?;
            let shape = Self { m: m.parse().ok()?, n: n.parse().ok()?, k: k.parse().ok()? };
            matches!((shape.m, shape.n), (8 | 16 | 32, 8) | (16, 16) | (8, 32)).then_some(shape)
        });
        shape.ok_or_else(|| Error::invalid("expected a shape, such as .m16n8k16"))
    }

    fn factor(self, lines: u32, element: Element, is_interleaved: bool) -> Result<Tiles> {
        match self.k / (4 * element.per_register()) {
            depth @ 1..=4 if self.k == depth * 4 * element.per_register() => {
                Ok(Tiles { lines: lines / 8, depth, is_interleaved })
            }
            _ => Err(Error::unsupported("this shape is not supported for this type")),
        }
    }

    fn a(self, element: Element) -> Result<Tiles> {
        self.factor(self.m, element, true)
    }

    fn b(self, element: Element) -> Result<Tiles> {
        self.factor(self.n, element, false)
    }

    fn c(self) -> Tiles {
        Tiles { lines: self.m / 8, depth: self.n / 8, is_interleaved: true }
    }
}

/// This lane's quad, and its place in the quad.
fn quad_and_member(b: &Builder) -> (Value, Value) {
    let lane = b.lane();
    (b.shr_u(lane, 2), b.and(lane, 3))
}

fn from_lane(b: &Builder, value: Value, lane: Value) -> Value {
    match b.ty(value) {
        Type::B64 => b.pack(from_lane(b, b.low(value), lane), from_lane(b, b.high(value), lane)),
        ty => warp(b, Warp::Shuffle, &[b.u32(ALL_LANES), value, lane], ty),
    }
}
