//! Barriers in shared memory. The first word holds the phase's parity in its top bit and the pending arrivals below;
//! the second holds the arrivals that each phase expects. A state token is the first word as an arrival found it.

use cuvee_ir::{Access, Atomic, Builder, Error, Order, Result, Scope, Space, Type, Value};

use super::memory::{ORDERS, SCOPES, locate, state_space};
use crate::syntax::{Operand, Scalar};
use crate::translate::site::Site;

const PARITY: u32 = 1 << 31;
const EXPECTED_OFFSET: u32 = 4;

const fn ordered(order: Order) -> Access {
    Access::ordered(Space::Shared, order, Scope::Block)
}

fn address(s: &Site, operand: &Operand) -> Result<Value> {
    Ok(s.b.within(Space::Shared, locate(s, operand, state_space(s), Order::Plain, Scope::Block)?.1))
}

/// Gives the state token. The last arrival of a phase starts the next.
fn arrive(b: &Builder, barrier: Value, count: Value) -> Value {
    let before = b.atomic(Atomic::Add, ordered(Order::AcquireRelease), barrier, b.neg(count));
    b.if_then(b.eq(b.and(before, !PARITY), count), || {
        let expected = b.load(ordered(Order::Relaxed), Type::B32, b.add(barrier, EXPECTED_OFFSET));
        b.atomic(Atomic::Add, ordered(Order::Release), barrier, b.or(expected, PARITY));
    });
    b.resize_u(before, Type::B64)
}

pub fn operate(s: &Site) -> Result<()> {
    if s.one_of(&["expect_tx", "complete_tx"]).is_some() {
        return Err(Error::unsupported("the tensor memory accelerator's transaction counts are not supported"));
    }
    let (b, t) = (s.b, s.t);
    let operation =
        s.required_name(&["init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait", "pending_count"])?;
    s.ty(&[Scalar::B64])?;
    // The strongest order serves for all, and only this block can reach the barrier.
    s.option(&ORDERS[..3]);
    s.option(&SCOPES[..2]);
    match (operation, s.operands) {
        ("init", [barrier, count]) => {
            b.store_vector(Access::plain(Space::Shared), address(s, barrier)?, &[t.read(count, Scalar::U32)?; 2]);
            Ok(())
        }
        ("inval", [barrier]) => address(s, barrier).map(drop),
        ("arrive" | "arrive_drop", [_, barrier, count @ ..]) if count.len() <= 1 => {
            s.flag("noComplete");
            let (barrier, count) = (address(s, barrier)?, t.read_all(count, Scalar::U32)?.pop().unwrap_or(b.u32(1)));
            if operation == "arrive_drop" {
                b.atomic(Atomic::Add, ordered(Order::Relaxed), b.add(barrier, EXPECTED_OFFSET), b.neg(count));
            }
            s.result(arrive(b, barrier, count))
        }
        ("test_wait", [_, barrier, phase]) | ("try_wait", [_, barrier, phase] | [_, barrier, phase, _]) => {
            let awaited = if s.flag("parity") {
                b.shl(t.read(phase, Scalar::U32)?, 31)
            } else {
                b.low(t.read(phase, Scalar::B64)?)
            };
            let current = b.load(ordered(Order::Acquire), Type::B32, address(s, barrier)?);
            s.result(b.ge_u(b.xor(current, awaited), PARITY))
        }
        ("pending_count", [_, state]) => s.result(b.and(b.low(t.read(state, Scalar::B64)?), !PARITY)),
        _ => Err(Error::invalid("wrong number of operands")),
    }
}

/// `cp.async.mbarrier.arrive`. The copies are done already, so without `.noinc` the arrival cancels its own increment.
pub(super) fn arrive_after_copies(s: &Site) -> Result<()> {
    s.required_name(&["arrive"]).and(s.ty(&[Scalar::B64]))?;
    let barrier = address(s, &s.operands::<1>()?[0])?;
    if s.flag("noinc") {
        arrive(s.b, barrier, s.b.u32(1));
    } else {
        s.b.fence(Order::Release, Scope::Block);
    }
    Ok(())
}
