//! Spells a batch as Vulkan commands.

use std::sync::Arc;

use ash::vk::{self, AccessFlags2 as Access, PipelineStageFlags2 as Stage};
use cuvee_runtime_hal::{self as hal, Batch, Command, Result};
use parking_lot::Mutex;

use crate::device::Shared;
use crate::image::encode_refresh;
use crate::pipeline::Pipeline;
use crate::quiet::Generation;
use crate::support::Role;
use crate::twin::encode_build;
use crate::{Context, ours};

/// One side of a barrier. Accesses are named one by one: NVIDIA's driver takes 2.5 µs more for `MEMORY_WRITE`.
#[derive(Clone, Copy)]
pub struct Scope {
    stages: Stage,
    reads: Access,
    writes: Access,
}

impl Scope {
    pub const HOST: Scope = Scope { stages: Stage::HOST, reads: Access::HOST_READ, writes: Access::NONE };

    /// With the building of twins, and the reading of them.
    pub fn with_twins(self) -> Self {
        Self {
            stages: self.stages | Stage::ACCELERATION_STRUCTURE_BUILD_KHR,
            reads: self.reads | Access::ACCELERATION_STRUCTURE_READ_KHR,
            writes: self.writes | Access::ACCELERATION_STRUCTURE_WRITE_KHR,
        }
    }

    /// Everything that a queue's commands do, but for that.
    pub fn of(role: Role) -> Self {
        let copies = Self { stages: Stage::ALL_TRANSFER, reads: Access::TRANSFER_READ, writes: Access::TRANSFER_WRITE };
        match role {
            Role::Kernels => Self {
                stages: copies.stages | Stage::COMPUTE_SHADER,
                reads: copies.reads | Access::SHADER_READ,
                writes: copies.writes | Access::SHADER_WRITE,
            },
            _ => copies,
        }
    }
}

/// # Safety
/// `commands` is being recorded.
pub unsafe fn barrier(device: &ash::Device, commands: vk::CommandBuffer, before: Scope, after: Scope) {
    let barrier = vk::MemoryBarrier2 {
        src_stage_mask: before.stages,
        src_access_mask: before.writes,
        dst_stage_mask: after.stages,
        dst_access_mask: after.reads | after.writes,
        ..Default::default()
    };
    // SAFETY: the caller's promise.
    unsafe { device.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().memory_barriers(&[barrier])) }
}

/// # Safety
/// `commands` is being recorded, the batch keeps the contract of `Queue::submit`, and the caller holds the gate.
pub unsafe fn encode(
    shared: &Arc<Shared>,
    commands: vk::CommandBuffer,
    batch: &Batch,
    role: Role,
    generation: Generation,
) -> Result<()> {
    let device = &shared.raw;
    let mut bound = vk::Pipeline::null();
    for command in &batch.commands {
        // SAFETY: the caller's promises.
        unsafe {
            match *command {
                Command::Dispatch { ref pipeline, groups: [x, y, z], arguments } => {
                    let pipeline = ours::<Pipeline>(&**pipeline)?;
                    let table = pipeline.samples_images.then(|| shared.image_table()).transpose()?;
                    let layout = table.map_or(shared.layout, |table| table.layout);
                    let pipeline = pipeline.raw()?;
                    if std::mem::replace(&mut bound, pipeline) != pipeline {
                        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
                        if let Some(table) = table {
                            let sets = [table.set];
                            device.cmd_bind_descriptor_sets(
                                commands,
                                vk::PipelineBindPoint::COMPUTE,
                                layout,
                                0,
                                &sets,
                                &[],
                            );
                        }
                    }
                    if let arguments @ [_, ..] = batch.bytes(arguments) {
                        device.cmd_push_constants(commands, layout, vk::ShaderStageFlags::COMPUTE, 0, arguments);
                    }
                    device.cmd_dispatch(commands, x, y, z);
                }
                Command::Copy { to, from, bytes } => {
                    let buffers = shared.buffers.read();
                    let mut done = 0;
                    while done < bytes {
                        let to = buffers.find(to + done)?;
                        let from = buffers.find(from + done)?;
                        let size = (bytes - done).min(to.room).min(from.room);
                        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
                        device.cmd_copy_buffer(commands, from.buffer, to.buffer, &[region]);
                        done += size;
                    }
                }
                Command::Fill { to, bytes, word } => {
                    let buffers = shared.buffers.read();
                    let mut done = 0;
                    while done < bytes {
                        let to = buffers.find(to + done)?;
                        let size = (bytes - done).min(to.room);
                        device.cmd_fill_buffer(commands, to.buffer, to.offset, size, word);
                        done += size;
                    }
                }
                Command::Refresh(ref refresh) => encode_refresh(commands, refresh)?,
                Command::Build(ref build) => encode_build(commands, build)?,
                Command::Barrier => barrier(device, commands, Scope::of(role), Scope::of(role)),
                Command::Timestamp { slot } => {
                    let (pool, query) = shared.timestamps.query(device, slot)?;
                    device.reset_query_pool(pool, query, 1);
                    device.cmd_write_timestamp2(commands, Stage::ALL_COMMANDS, pool, query);
                }
                Command::Replay(ref recording) => {
                    let recorded = ours::<Recording>(&**recording)?.commands(shared, generation)?;
                    device.cmd_execute_commands(commands, &[recorded]);
                    bound = vk::Pipeline::null();
                }
            }
        }
    }
    Ok(())
}

/// Command buffers of one thread at a time.
pub struct CommandPool {
    shared: Arc<Shared>,
    raw: vk::CommandPool,
}

impl CommandPool {
    pub fn new(shared: &Arc<Shared>, family: u32) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        // SAFETY: the device has queues of this family.
        let raw = unsafe { shared.raw.create_command_pool(&info.queue_family_index(family), None) };
        Ok(Self { raw: raw.context("vkCreateCommandPool")?, shared: shared.clone() })
    }

    pub fn allocate(&mut self, level: vk::CommandBufferLevel) -> Result<vk::CommandBuffer> {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.raw).level(level).command_buffer_count(1);
        // SAFETY: the pool is borrowed exclusively.
        Ok(unsafe { self.shared.raw.allocate_command_buffers(&info) }.context("vkAllocateCommandBuffers")?[0])
    }
}

impl Drop for CommandPool {
    fn drop(&mut self) {
        // SAFETY: the owner has seen its command buffers finish.
        unsafe { self.shared.raw.destroy_command_pool(self.raw, None) }
    }
}

pub struct Recording {
    encoded: Mutex<Encoded>,
    /// Kept if it has copies or fills, whose buffers may be replaced.
    batch: Option<Batch>,
}

struct Encoded {
    _pool: CommandPool,
    commands: vk::CommandBuffer,
    generation: Generation,
}

impl hal::Recording for Recording {}

impl Recording {
    /// # Safety
    /// As for `Device::record`.
    pub unsafe fn new(shared: &Arc<Shared>, batch: &Batch) -> Result<Self> {
        let generation = shared.gate.enter();
        // SAFETY: the caller's promise.
        let encoded = Mutex::new(unsafe { Encoded::new(shared, batch, *generation) }?);
        let names_buffers = |command: &Command| matches!(command, Command::Copy { .. } | Command::Fill { .. });
        Ok(Self { encoded, batch: batch.commands.iter().any(names_buffers).then(|| batch.clone()) })
    }

    /// # Safety
    /// As for [`encode`].
    unsafe fn commands(&self, shared: &Arc<Shared>, generation: Generation) -> Result<vk::CommandBuffer> {
        let mut encoded = self.encoded.lock();
        if let Some(batch) = self.batch.as_ref().filter(|_| encoded.generation != generation) {
            // SAFETY: the caller's promise. Every replay of an earlier generation has finished.
            *encoded = unsafe { Encoded::new(shared, batch, generation) }?;
        }
        Ok(encoded.commands)
    }
}

impl Encoded {
    /// # Safety
    /// As for [`encode`].
    unsafe fn new(shared: &Arc<Shared>, batch: &Batch, generation: Generation) -> Result<Self> {
        let mut pool = CommandPool::new(shared, shared.families[0])?;
        let commands = pool.allocate(vk::CommandBufferLevel::SECONDARY)?;
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        // SAFETY: the caller's promise, and the command buffer is new.
        unsafe {
            let info = info.inheritance_info(&inheritance);
            shared.raw.begin_command_buffer(commands, &info).context("vkBeginCommandBuffer")?;
            encode(shared, commands, batch, Role::Kernels, generation)?;
            shared.raw.end_command_buffer(commands).context("vkEndCommandBuffer")?;
        }
        Ok(Self { _pool: pool, commands, generation })
    }
}
