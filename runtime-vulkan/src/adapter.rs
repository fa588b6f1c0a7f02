//! A physical device that has everything cuvee needs.

use std::sync::Arc;

use ash::vk;
use cuvee_runtime_hal::{self as hal, Description, Error, Options, Result};

use crate::Instance;
use crate::describe::{describe, text};
use crate::device::Device;
use crate::support::Support;

pub struct Adapter {
    instance: Arc<Instance>,
    support: Support,
    description: Description,
}

impl Adapter {
    pub fn new(instance: Arc<Instance>, device: vk::PhysicalDevice, options: Options) -> Result<Self> {
        // SAFETY: the instance listed this device.
        let core = unsafe { instance.raw.get_physical_device_properties(device) };
        let lacks = |what| Error::Unsupported(format!("{} lacks {what}", text(core.device_name_as_c_str())));
        if core.api_version < vk::API_VERSION_1_3 {
            return Err(lacks("Vulkan 1.3"));
        }
        // SAFETY: the version was just checked.
        let support = unsafe { Support::query(&instance.entry, &instance.raw, device, options) }?;
        match support.missing() {
            Some(what) => Err(lacks(what)),
            None => Ok(Self { description: describe(&support, options), instance, support }),
        }
    }
}

impl hal::Adapter for Adapter {
    fn description(&self) -> &Description {
        &self.description
    }

    fn open(&self) -> Result<Box<dyn hal::Device>> {
        Ok(Box::new(Device::open(self.instance.clone(), self.support.clone(), &self.description)?))
    }
}
