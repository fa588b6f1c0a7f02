//! What handles stand for, and the log of the context that a call belongs to.

use std::any::Any;
use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, Weak};

use cuvee_abi::{Argument, Handle, Table};
use cuvee_maths::{Address, Border, Error, Queue, Result};
use parking_lot::Mutex;

use crate::abi::{Abi, Log, Status};
use crate::builder::Outline;

static OBJECTS: Table = Table::new();
static DEVICES: Mutex<Vec<Weak<Device>>> = Mutex::new(Vec::new());

thread_local! {
    /// That of the last object which the running call has taken as an argument.
    static LOG: Cell<Option<Log>> = const { Cell::new(None) };
}

/// An `OptixDeviceContext`.
pub struct Device {
    pub context: cuvee_maths::Context,
    /// The program's, as far as it changes a structure or a result.
    pub abi: Abi,
    pub has_twins: bool,
    pub log: Mutex<Log>,
    /// What was last put at each address, so that a right update need not wait to read it.
    pub outlines: Mutex<HashMap<Address, Outline>>,
}

impl Device {
    /// From now on, its log also hears of failures that belong to no context.
    pub fn enrol(self) -> Arc<Self> {
        let device = Arc::new(self);
        let mut devices = DEVICES.lock();
        devices.retain(|other| other.strong_count() > 0);
        devices.push(Arc::downgrade(&device));
        device
    }

    pub fn queue(&self, stream: usize) -> Queue {
        Queue::new(self.context, stream)
    }
}

/// What a device context's own handle stands for.
pub struct Root;
pub type Context = Object<Root>;

/// A live object of a device context.
pub struct Object<T> {
    pub handle: Handle,
    pub device: Arc<Device>,
    pub contents: Arc<T>,
}

impl<T> Clone for Object<T> {
    fn clone(&self) -> Self {
        Self { handle: self.handle, device: self.device.clone(), contents: self.contents.clone() }
    }
}

impl<T: Any + Send + Sync> Object<T> {
    /// It ends with its `owner`.
    pub fn add(owner: Option<Handle>, device: Arc<Device>, contents: T) -> Handle {
        OBJECTS.add(owner, |handle| Self { handle, device, contents: Arc::new(contents) })
    }

    pub fn find(handle: Handle) -> Result<Self> {
        let object: Self = OBJECTS.get(handle).ok_or_else(|| match (&Root as &dyn Any).is::<T>() {
            true => Status::InvalidContext.because("the device context is not a live one"),
            false => Error::Invalid("a handle is not a live one of its kind"),
        })?;
        LOG.set(Some(*object.device.log.lock()));
        Ok(object)
    }

    /// What was made from it keeps working.
    pub fn destroy(self) -> Result {
        OBJECTS.retire(self.handle);
        Ok(())
    }
}

impl Context {
    pub fn own<T: Any + Send + Sync>(&self, contents: T) -> Handle {
        Object::add(Some(self.handle), self.device.clone(), contents)
    }
}

impl<T: Any + Send + Sync> Argument<Border> for Object<T> {
    type Raw = Handle;

    unsafe fn from_raw(handle: Handle) -> Result<Self> {
        Self::find(handle)
    }
}

/// Ends a call. Its context's callback hears of a failure, or every context's if it has named no live object.
pub fn tell_log(failure: Option<impl FnOnce() -> String>) {
    const ERROR_LEVEL: u32 = 2;
    let own = LOG.take();
    let Some(Ok(message)) = failure.map(|describe| CString::new(describe())) else { return };
    let all = || DEVICES.lock().iter().filter_map(Weak::upgrade).map(|device| *device.log.lock()).collect();
    for log in own.map_or_else(all, |log| vec![log]) {
        if let Log { callback: Some(callback), data, level: ERROR_LEVEL.. } = log {
            // SAFETY: the program gave this function for this data.
            unsafe { callback(ERROR_LEVEL, c"ERROR".as_ptr(), message.as_ptr(), data) };
        }
    }
}
