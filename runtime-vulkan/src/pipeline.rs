//! Compute pipelines. All share one layout: push constants and no descriptors.

use std::io::Cursor;
use std::sync::Arc;

use ash::vk;
use cuvee_ir::Interface;
use cuvee_runtime_hal::{self as hal, Error, Result};

use crate::Context;
use crate::describe::chooses_subgroup_size;
use crate::device::Shared;

pub struct Pipeline {
    shared: Arc<Shared>,
    pub raw: vk::Pipeline,
    cache: vk::PipelineCache,
}

impl Pipeline {
    pub fn new(shared: &Arc<Shared>, code: &[u8], interface: &Interface, cache: &[u8]) -> Result<Self> {
        let words = ash::util::read_spv(&mut Cursor::new(code)).map_err(|error| Error::Compile(error.to_string()))?;
        let (device, support) = (&shared.raw, &shared.support);
        let mut this = Self { shared: shared.clone(), raw: vk::Pipeline::null(), cache: vk::PipelineCache::null() };

        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        let mut stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).name(c"main");
        // From SPIR-V 1.6, subgroups are full whenever their size divides the workgroup's.
        if let Some(lanes) = interface.subgroup_size.filter(|_| chooses_subgroup_size(support)) {
            size.required_subgroup_size = lanes;
            stage = stage.push_next(&mut size);
        }
        // SAFETY: the code is the emitter's for this device, and the cache is the driver's own.
        let built = unsafe {
            let cache = vk::PipelineCacheCreateInfo::default().initial_data(cache);
            this.cache = device.create_pipeline_cache(&cache, None).context("vkCreatePipelineCache")?;
            let module = vk::ShaderModuleCreateInfo::default().code(&words);
            stage.module = device.create_shader_module(&module, None).context("vkCreateShaderModule")?;
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(shared.layout);
            let built = device.create_compute_pipelines(this.cache, &[info], None);
            device.destroy_shader_module(stage.module, None);
            built
        };
        this.raw = match built.map_err(|(_, code)| code).context("vkCreateComputePipelines") {
            Err(Error::Driver(reason)) => return Err(Error::Compile(reason)),
            built => built?[0],
        };
        Ok(this)
    }
}

impl hal::Pipeline for Pipeline {
    fn cache(&self) -> Result<Vec<u8>> {
        // SAFETY: the cache is this device's.
        unsafe { self.shared.raw.get_pipeline_cache_data(self.cache) }.context("vkGetPipelineCacheData")
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: the contract of `Queue::submit` keeps a pipeline while it runs. Null handles are allowed.
        unsafe {
            self.shared.raw.destroy_pipeline(self.raw, None);
            self.shared.raw.destroy_pipeline_cache(self.cache, None);
        }
    }
}
