//! What AMD's instructions do, after its manuals of the instruction sets.

use std::ffi::CStr;
use std::sync::LazyLock;
use std::time::Instant;

use crate::waves::{Meeting, PLACE, Place, meet};
use crate::{abort, matrices};

macro_rules! intrinsics {
    ($($name:literal($($argument:tt: $type:ty),*) $(-> $result:ty)? $body:block)*) => {
        /// The name and address of each function that a kernel may call.
        pub fn all() -> Vec<(&'static CStr, *const ())> {
            vec![$({
                extern "C" fn function($($argument: $type),*) $(-> $result)? $body
                ($name, function as *const ())
            }),*]
        }
    };
}

// Only the lowest bit of an `i1` argument is defined.
intrinsics! {
    c"stand_in.site"(site: u32) { PLACE.set(Place { site, ..PLACE.get() }) }
    c"stand_in.pause"() { meet(Meeting::Pause); }
    c"stand_in.multiply"(registers: *mut matrices::Registers, factor: u32, k: u32) {
        meet(Meeting::Multiply(matrices::Operands { registers, factor, k }));
    }

    c"amdgcn.workitem.id.x"() -> u32 { PLACE.get().thread }
    c"amdgcn.workgroup.id.x"() -> u32 { PLACE.get().group[0] }
    c"amdgcn.workgroup.id.y"() -> u32 { PLACE.get().group[1] }
    c"amdgcn.workgroup.id.z"() -> u32 { PLACE.get().group[2] }
    c"amdgcn.s.memrealtime"() -> u64 { real_time() }
    c"amdgcn.s.sendmsg.rtn.i64"(_: u32) -> u64 { real_time() }

    c"amdgcn.s.barrier"() { meet(Meeting::Barrier); }
    c"amdgcn.wave.barrier"() { meet(Meeting::Pause); }
    c"amdgcn.ballot.i32"(vote: u32) -> u32 { meet(Meeting::Ballot(vote & 1 != 0)) as u32 }
    c"amdgcn.ballot.i64"(vote: u32) -> u64 { meet(Meeting::Ballot(vote & 1 != 0)) }
    c"amdgcn.ds.bpermute"(byte: u32, offered: u32) -> u32 { exchange(offered, |_| byte / 4) }
    c"amdgcn.ds.swizzle"(offered: u32, masks: u32) -> u32 {
        let [and, or, xor] = [0, 5, 10].map(|shift| masks >> shift & 31);
        exchange(offered, |lane| lane & 32 | (lane & and | or) ^ xor)
    }
    c"amdgcn.update.dpp.i32"(_: u32, offered: u32, control: u32, rows: u32, banks: u32, gives_zero: u32) -> u32 {
        exchange(offered, |lane| match (control, rows, banks, gives_zero & 1) {
            (0..=0xff, 15, 15, 1) => lane & !3 | control >> (lane % 4 * 2) & 3,
            (0x160..=0x16f, 15, 15, 1) => lane ^ control & 15,
            _ => abort("this kind of DPP is not imitated"),
        })
    }

    c"amdgcn.rcp.f32"(x: f32) -> f32 { approximate(x, f64::recip) }
    c"amdgcn.sqrt.f32"(x: f32) -> f32 { approximate(x, f64::sqrt) }
    c"amdgcn.rsq.f32"(x: f32) -> f32 { approximate(x, |x| x.sqrt().recip()) }
    c"amdgcn.exp2.f32"(x: f32) -> f32 { approximate(x, f64::exp2) }
    c"amdgcn.log.f32"(x: f32) -> f32 { approximate(x, f64::log2) }

    c"amdgcn.udot4"(a: u32, b: u32, sum: i32, _: u32) -> i32 { dot([(a, 0), (b, 0)], sum) }
    c"amdgcn.sdot4"(a: u32, b: u32, sum: i32, _: u32) -> i32 { dot([(a, 1), (b, 1)], sum) }
    c"amdgcn.sudot4"(a_signed: u32, a: u32, b_signed: u32, b: u32, sum: i32, _: u32) -> i32 {
        dot([(a, a_signed), (b, b_signed)], sum)
    }
}

/// At 100 MHz.
fn real_time() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 / 10 + 1
}

fn exchange(offered: u32, source: impl FnOnce(u32) -> u32) -> u32 {
    meet(Meeting::Exchange { offered, from: source(PLACE.get().thread % 64) }) as u32
}

/// These instructions flush denormals in every mode. Truncating makes them as inexact as they may be, by 1 ulp.
fn approximate(x: f32, function: fn(f64) -> f64) -> f32 {
    let flushed = |x: f32| if x.is_subnormal() { 0_f32.copysign(x) } else { x };
    let exact = function(flushed(x).into());
    let nearest = exact as f32;
    let is_beyond = nearest.is_finite() && f64::from(nearest).abs() > exact.abs();
    flushed(f32::from_bits(nearest.to_bits() - u32::from(is_beyond)))
}

fn dot(factors: [(u32, u32); 2], sum: i32) -> i32 {
    let widened = |(word, signed): (u32, u32)| {
        word.to_le_bytes().map(|byte| if signed & 1 != 0 { i32::from(byte as i8) } else { byte.into() })
    };
    let [left, right] = factors.map(widened);
    left.into_iter().zip(right).fold(sum, |sum, (a, b)| sum.wrapping_add(a * b))
}
