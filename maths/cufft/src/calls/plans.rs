//! The many ways to describe a transform, for a plan or for the size of its work area.

use cuvee_maths::{Context, Result};

use super::handle::Handle;
use crate::abi::{Int, Items, Layout64, Many, Many64, Number, Out, Pointer, transform_between};
use crate::callbacks::staged_bytes;
use crate::planning::Schedules;
use crate::problem::{Problem, Transform};

/// What a call that takes a handle does with the problem.
#[derive(Clone, Copy)]
pub enum Action {
    MakePlan,
    GetSize,
}

fn plan(out: Out<i32>, problem: Problem) -> Result {
    let handle = Handle::default();
    handle.make_plan(&problem)?;
    handle.publish(out)
}

/// This is exact.
fn estimate(problem: Problem, work_bytes: Pointer) -> Result {
    act(Action::GetSize, Handle::default(), problem, work_bytes)
}

fn act(action: Action, handle: Handle, problem: Problem, work_bytes: Pointer) -> Result {
    match action {
        Action::GetSize => {
            let schedules = Schedules::new(&problem, Context::current()?.target)?;
            work_bytes.write(schedules.work_bytes() + staged_bytes(&handle.0.lock().callbacks, &problem))
        }
        Action::MakePlan if work_bytes.is_null() => handle.make_plan(&problem).map(drop),
        Action::MakePlan => work_bytes.write(handle.make_plan(&problem)?),
    }
}

pub fn plan_1d(out: Out<i32>, x: Int, transform: Transform, batch: Int) -> Result {
    plan(out, Problem::new(transform, &[x], batch, None)?)
}

pub fn plan_2d(out: Out<i32>, x: Int, y: Int, transform: Transform) -> Result {
    plan(out, Problem::new(transform, &[x, y], 1, None)?)
}

pub fn plan_3d(out: Out<i32>, x: Int, y: Int, z: Int, transform: Transform) -> Result {
    plan(out, Problem::new(transform, &[x, y, z], 1, None)?)
}

pub fn plan_many(out: Out<i32>, many: Many) -> Result {
    plan(out, many.problem()?)
}

pub fn estimate_1d(x: Int, transform: Transform, batch: Int, work_bytes: Pointer) -> Result {
    estimate(Problem::new(transform, &[x], batch, None)?, work_bytes)
}

pub fn estimate_2d(x: Int, y: Int, transform: Transform, work_bytes: Pointer) -> Result {
    estimate(Problem::new(transform, &[x, y], 1, None)?, work_bytes)
}

pub fn estimate_3d(x: Int, y: Int, z: Int, transform: Transform, work_bytes: Pointer) -> Result {
    estimate(Problem::new(transform, &[x, y, z], 1, None)?, work_bytes)
}

pub fn estimate_many(many: Many, work_bytes: Pointer) -> Result {
    estimate(many.problem()?, work_bytes)
}

pub fn with_1d(
    action: Action,
    handle: Handle,
    x: Int,
    transform: Transform,
    batch: Int,
    work_bytes: Pointer,
) -> Result {
    act(action, handle, Problem::new(transform, &[x], batch, None)?, work_bytes)
}

pub fn with_2d(action: Action, handle: Handle, x: Int, y: Int, transform: Transform, work_bytes: Pointer) -> Result {
    act(action, handle, Problem::new(transform, &[x, y], 1, None)?, work_bytes)
}

pub fn with_3d(
    action: Action,
    handle: Handle,
    x: Int,
    y: Int,
    z: Int,
    transform: Transform,
    work_bytes: Pointer,
) -> Result {
    act(action, handle, Problem::new(transform, &[x, y, z], 1, None)?, work_bytes)
}

pub fn with_many(action: Action, handle: Handle, many: Many, work_bytes: Pointer) -> Result {
    act(action, handle, many.problem()?, work_bytes)
}

pub fn with_many_64(action: Action, handle: Handle, many: Many64, work_bytes: Pointer) -> Result {
    act(action, handle, many.problem()?, work_bytes)
}

pub fn with_data_types(
    action: Action,
    handle: Handle,
    rank: i32,
    lengths: Items<i64>,
    input: Layout64,
    input_type: Number,
    output: Layout64,
    output_type: Number,
    batch: i64,
    work_bytes: Pointer,
    execution_type: Number,
) -> Result {
    let transform = transform_between(input_type, output_type, execution_type)?;
    with_many_64(action, handle, Many64 { rank, lengths, input, output, transform, batch }, work_bytes)
}
