//! What handles stand for, and the log of the context that a call belongs to.

use std::any::Any;
use std::cell::Cell;
use std::ffi::CString;
use std::sync::Arc;

use cuvee_abi::{Argument, Handle, Table};
use cuvee_maths::{Border, Error, Queue, Result};
use parking_lot::Mutex;

use crate::abi::{Abi, Log, Status};

static OBJECTS: Table = Table::new();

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
}

impl Device {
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

/// Ends a call. Its context's callback hears of a failure.
pub fn tell_log(failure: Option<impl FnOnce() -> String>) {
    const ERROR_LEVEL: u32 = 2;
    if let Some(Log { callback: Some(callback), data, level: ERROR_LEVEL.. }) = LOG.take()
        && let Some(Ok(message)) = failure.map(|describe| CString::new(describe()))
    {
        // SAFETY: the program gave this function for this data.
        unsafe { callback(ERROR_LEVEL, c"ERROR".as_ptr(), message.as_ptr(), data) };
    }
}
