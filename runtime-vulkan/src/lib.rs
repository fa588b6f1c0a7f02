//! The Vulkan back end. The loader is opened at run time, and each device needs Vulkan 1.3.

mod adapter;
mod addresses;
mod buffers;
mod describe;
mod device;
mod encode;
mod image;
mod image_table;
mod limits;
mod loss;
mod mapping;
mod matrices;
mod memory;
mod memory_types;
mod os;
mod piece;
mod pipeline;
mod queue;
mod quiet;
mod residency;
mod semaphore;
mod sharing;
mod support;
mod timestamps;
mod twin;

use std::any::Any;
use std::sync::Arc;

use ash::vk;
use cuvee_runtime_hal::{self as hal, Error, Result};

use crate::adapter::Adapter;

/// The name that `CUVEE_BACKEND` takes.
pub const NAME: &str = "vulkan";

/// Each device that the loader lists, or the reason why it cannot be used.
pub fn adapters(options: hal::Options) -> Result<Vec<Result<Box<dyn hal::Adapter>>>> {
    let instance = Arc::new(Instance::open()?);
    // SAFETY: the instance is live.
    let devices = unsafe { instance.raw.enumerate_physical_devices() }.context("vkEnumeratePhysicalDevices")?;
    let mut found = Vec::from_iter(devices.into_iter().map(|device| Adapter::new(instance.clone(), device, options)));
    found.sort_by_key(|adapter| !adapter.as_ref().is_ok_and(Adapter::is_preferred));
    Ok(found.into_iter().map(|adapter| Ok(Box::new(adapter?) as _)).collect())
}

struct Instance {
    raw: ash::Instance,
    entry: ash::Entry,
}

impl Instance {
    fn open() -> Result<Self> {
        // SAFETY: the system's Vulkan loader is trusted, and outlives the instance.
        let entry = unsafe { ash::Entry::load() }
            .map_err(|error| Error::Unsupported(format!("the Vulkan loader could not be opened ({error})")))?;
        let application = vk::ApplicationInfo::default().engine_name(c"cuvee").api_version(vk::API_VERSION_1_3);
        // SAFETY: the description is complete and asks for no layer or extension.
        match unsafe { entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None) }
        {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => Err(Error::Unsupported("no Vulkan driver was found".into())),
            raw => Ok(Self { raw: raw.context("vkCreateInstance")?, entry }),
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every device holds its instance, so none is left.
        unsafe { self.raw.destroy_instance(None) }
    }
}

fn ours<T: Any>(object: &dyn Any) -> Result<&T> {
    object.downcast_ref().ok_or_else(|| Error::Driver("an object of another back end was submitted".into()))
}

/// Turns a Vulkan failure into the back-end error.
trait Context<T> {
    fn context(self, call: &str) -> Result<T>;
}

impl<T> Context<T> for Result<T, vk::Result> {
    fn context(self, call: &str) -> Result<T> {
        self.map_err(|code| match code {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            | vk::Result::ERROR_TOO_MANY_OBJECTS => Error::OutOfMemory,
            vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost,
            // amdgpu imports only private pages that have no file.
            vk::Result::ERROR_INVALID_EXTERNAL_HANDLE => {
                Error::Unsupported("the driver does not take these pages, which may be shared or a file's".into())
            }
            _ => Error::Driver(format!("{call} failed with {code:?}")),
        })
    }
}
