//! Handles and their settings.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use cuvee_abi::{Argument, Items, Table};
use cuvee_maths::{Border, Error, Memory, Result, require};
use parking_lot::Mutex;

use crate::abi::{Address, Out, Status, WorkAreaPolicy};
use crate::callbacks::Callbacks;
use crate::plan::Plan;
use crate::problem::Problem;

static HANDLES: Table = Table::new();

/// A live `cufftHandle`.
#[derive(Clone, Default)]
pub struct Handle(pub Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    plan: Option<Plan>,
    pub stream: usize,
    pub callbacks: Callbacks,
    pub work_area: WorkArea,
    /// The program has turned off automatic allocation.
    allocates_itself: bool,
    /// Hints about how much effort planning may take, which are only kept to be read back.
    properties: [i64; 2],
}

/// Where a plan keeps what lies between its passes.
#[derive(Default)]
pub enum WorkArea {
    #[default]
    Missing,
    Own(Memory),
    Lent(Address),
}

impl WorkArea {
    pub fn address(&self) -> Option<Address> {
        match self {
            Self::Missing => None,
            Self::Own(memory) => Some(memory.address),
            Self::Lent(address) => Some(*address),
        }
    }
}

impl State {
    pub fn plan(&self) -> Result<&Plan> {
        self.plan.as_ref().ok_or(Status::InvalidPlan.because("no plan has been made with the handle"))
    }
}

impl Argument<Border> for Handle {
    type Raw = i32;

    unsafe fn from_raw(number: i32) -> Result<Self> {
        HANDLES.get(key(number)).ok_or(Status::InvalidPlan.because("there is no such plan"))
    }
}

fn key(number: i32) -> cuvee_abi::Handle {
    cuvee_abi::Handle(number.cast_unsigned().into())
}

impl Handle {
    /// Gives it a number, by which the program then knows it.
    pub fn publish(self, out: Out<i32>) -> Result {
        static NEXT: AtomicI32 = AtomicI32::new(1);
        let number = NEXT.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |number| number.checked_add(1));
        let number = number.map_err(|_| Error::OutOfMemory)?;
        HANDLES.insert(key(number), None, || self);
        out.set(number)
    }

    /// Gives the size of the plan's work area. A failure leaves the handle as it was.
    pub fn make_plan(&self, problem: &Problem) -> Result<u64> {
        let mut state = self.0.lock();
        Status::InvalidPlan.unless(state.plan.is_none(), "a plan has been made with the handle already")?;
        let plan = Plan::new(problem, &state.callbacks)?;
        let bytes = plan.work_bytes();
        if bytes > 0 && !state.allocates_itself && state.work_area.address().is_none() {
            state.work_area = WorkArea::Own(Memory::new(bytes)?);
        }
        state.plan = Some(plan);
        Ok(bytes)
    }
}

pub fn create(out: Out<i32>) -> Result {
    Handle::default().publish(out)
}

/// Work that it has queued still runs.
pub fn destroy(number: i32) -> Result {
    const NULL_PLAN: i32 = -1;
    let is_live = HANDLES.get::<Handle>(key(number)).is_some();
    HANDLES.retire(key(number));
    Status::InvalidPlan.unless(is_live || number == NULL_PLAN, "there is no such plan")
}

pub fn set_stream(handle: Handle, stream: usize) -> Result {
    handle.0.lock().stream = stream;
    Ok(())
}

pub fn set_auto_allocation(handle: Handle, is_automatic: i32) -> Result {
    handle.0.lock().allocates_itself = is_automatic == 0;
    Ok(())
}

/// Frees an area that was allocated automatically.
pub fn set_work_area(handle: Handle, address: Address) -> Result {
    handle.0.lock().work_area = if address == 0 { WorkArea::Missing } else { WorkArea::Lent(address) };
    Ok(())
}

/// There is one for each of the plan's GPUs.
pub fn set_work_areas(handle: Handle, addresses: Items<u64>) -> Result {
    set_work_area(handle, addresses.first().ok_or(Error::Invalid("the list of work areas is null"))?)
}

/// A problem has only one plan, which either meets the policy or does not.
pub fn set_work_area_policy(handle: Handle, policy: WorkAreaPolicy, limit: Items<u64>) -> Result {
    let needed = handle.0.lock().plan()?.work_bytes();
    let allowed = match policy {
        WorkAreaPolicy::Minimal => 0,
        WorkAreaPolicy::User => limit.first().ok_or(Error::Invalid("the pointer to the limit is null"))?,
        WorkAreaPolicy::Performance => needed,
    };
    Status::InvalidSize.unless(needed <= allowed, "this size needs a larger work area")
}

pub fn get_size(handle: Handle, work_bytes: Out<u64>) -> Result {
    work_bytes.set(handle.0.lock().plan()?.work_bytes())
}

fn with_property(handle: Handle, property: u32, work: impl FnOnce(&mut i64) -> Result) -> Result {
    let mut state = handle.0.lock();
    // They are numbered from 1.
    let value = state.properties.get_mut(property.wrapping_sub(1) as usize);
    work(value.ok_or(Status::NotSupported.because("there is no such property"))?)
}

pub fn set_property(handle: Handle, property: u32, value: i64) -> Result {
    require(value >= 0, "the value is negative")?;
    with_property(handle, property, |kept| {
        *kept = value;
        Ok(())
    })
}

pub fn get_property(handle: Handle, property: u32, out: Out<i64>) -> Result {
    with_property(handle, property, |kept| out.set(*kept))
}

pub fn reset_property(handle: Handle, property: u32) -> Result {
    set_property(handle, property, 0)
}
