//! Pipelines and their launches.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use cuvee_abi::{Handle, In, Items};
use cuvee_frontend_optix::shapes::Shape;
use cuvee_frontend_optix::structure::header;
use cuvee_frontend_optix::{
    BindingTable, Description, Entry, KERNEL, Launch, MOST_ATTRIBUTES, MOST_DEPTH, MOST_PAYLOADS, Options,
    RECORD_HEADER_BYTES, Records, Role, THREADS,
};
use cuvee_ir::ErrorKind;
use cuvee_ir::lang::Arguments;
use cuvee_maths::{Address, Code, Error, Event, Queue, Result, require};
use parking_lot::Mutex;

use super::modules::Module;
use super::program_groups::{FRAME_BYTES, Group};
use super::{check_memory, explained, take};
use crate::abi::{Abi, Depths, Out, PipelineOptions, Status};
use crate::objects::{Context, Device, Object};

/// `OPTIX_TRAVERSABLE_GRAPH_FLAG_ALLOW_SINGLE_GAS`
const SINGLE_STRUCTURE: u32 = 1;
/// `OPTIX_EXCEPTION_FLAG_TRACE_DEPTH`
const CHECKS_TRACE_DEPTH: u32 = 1 << 1;
/// `OPTIX_EXCEPTION_FLAG_USER`
const THROWS: u32 = 1 << 2;
/// The points of a launch.
const MOST_POINTS: u128 = 1 << 30;
const RECORD_ALIGNMENT: u64 = 16;
/// Programs that guess the size of their stack guess far too much.
const MOST_FRAMES: u32 = 64;

pub struct Pipeline {
    /// The size of the variable that gets a launch's parameters, if a module has it.
    parameter_bytes: Option<u64>,
    state: Mutex<State>,
}

struct State {
    description: Description,
    /// From the first launch on, since the size of the stack is set after creation.
    loaded: Option<Loaded>,
}

struct Loaded {
    code: Code,
    /// The address of the variable for the parameters, or 0.
    variable: Address,
    /// The end of the last launch. The next one overwrites its parameters.
    last_launch: Event,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        _ = self.code.unload();
    }
}

fn options(whole: Items<PipelineOptions>, device: &Device, trace_depth: u32) -> Result<Options> {
    let abi = device.abi;
    let given = whole.first().ok_or(Error::Invalid("the options are null"))?;
    require(given.payloads <= MOST_PAYLOADS, "a payload has at most 32 values")?;
    require(given.attributes <= MOST_ATTRIBUTES, "a hit has at most 8 attributes")?;
    require(trace_depth <= MOST_DEPTH, "the depth of traces is past 31")?;
    let flags = match PipelineOptions::primitive_flags(whole, abi) {
        0 => Shape::Custom.flag() | Shape::Triangle.flag(),
        flags => flags,
    };
    Ok(Options {
        structures: header::SIGNATURE,
        parameters: given.parameters_name.get().unwrap_or_default().to_string_lossy().into(),
        payloads: given.payloads,
        attributes: given.attributes,
        shapes: Shape::primitives().filter(|shape| flags & shape.flag() != 0).collect(),
        has_hollow_spheres: abi < Abi::V9_0,
        has_motion: given.uses_motion_blur != 0,
        asks_twins: device.has_twins && flags & Shape::Triangle.flag() != 0,
        instance_levels: u32::from(given.graph_flags != SINGLE_STRUCTURE),
        trace_depth,
        checks_trace_depth: given.exception_flags & CHECKS_TRACE_DEPTH != 0,
        throws: given.exception_flags & THROWS != 0,
        frames: trace_depth + 1,
    })
}

fn describe(mut options: Options, groups: &[Arc<Group>]) -> Description {
    let mut modules = Vec::new();
    let mut positions = HashMap::new();
    // A module's place follows from the ids, so the order of the groups does not change the image.
    let members: BTreeMap<_, _> =
        groups.iter().flat_map(|group| &group.programs).map(|member| (member.id, member)).collect();
    let mut entries = Vec::new();
    for (id, member) in members {
        let Module::Ptx(source) = &*member.module else { continue };
        let module = *positions.entry(source.hash).or_insert_with(|| {
            modules.extend_from_slice(source.index.texts());
            modules.len() - 1
        });
        options.payloads = options.payloads.max(source.payloads);
        entries.push(Entry { role: member.role, module, name: member.name.clone(), id });
    }
    Description { options, entries, modules }
}

impl Pipeline {
    /// Translates it as the driver will, so that a fault in it is told now.
    fn new(description: Description) -> Result<Self> {
        let refuse = |error: cuvee_ir::Error| match error.kind {
            ErrorKind::Unsupported => Status::NotSupported.because(error),
            _ => Status::LinkError.because(error),
        };
        let linked = cuvee_frontend_optix::Pipeline::read(&description.write()).map_err(refuse)?;
        linked.translate().map_err(refuse)?;
        let parameter_bytes = linked.modules.variable(&description.options.parameters).map(|variable| variable.size);
        Ok(Self { parameter_bytes, state: State { description, loaded: None }.into() })
    }

    fn set_depths(&self, frames: u32, graph_depth: u32) -> Result {
        require(graph_depth <= MOST_DEPTH, "the depth of the graph is past 31")?;
        let State { description: Description { options, .. }, loaded } = &mut *self.state.lock();
        let before = (options.frames, options.instance_levels);
        options.frames = frames.min(MOST_FRAMES).max(options.trace_depth + 1);
        if options.instance_levels > 0 {
            options.instance_levels = graph_depth.saturating_sub(1).max(1);
        }
        if before != (options.frames, options.instance_levels) {
            *loaded = None;
        }
        Ok(())
    }

    fn load(&self, description: &Description) -> Result<Loaded> {
        let mut loaded =
            Loaded { last_launch: Event::new()?, variable: 0, code: Code::load(&description.write(), KERNEL)? };
        if self.parameter_bytes.is_some() {
            loaded.variable = loaded.code.variable(&description.options.parameters)?;
        }
        Ok(loaded)
    }

    fn launch(&self, queue: &Queue, parameters: Address, bytes: u64, table: &BindingTable, size: [u32; 3]) -> Result {
        let State { description, loaded } = &mut *self.state.lock();
        let Loaded { code, variable, last_launch } = match loaded {
            Some(loaded) => loaded,
            None => loaded.insert(self.load(description)?),
        };
        // A graph cannot wait for what lies outside it.
        let takes_turns = !queue.is_capturing()?;
        if takes_turns {
            last_launch.hold_back(queue)?;
        }
        if let Some(copied @ 1..) = self.parameter_bytes.map(|room| room.min(bytes)) {
            // SAFETY: the driver checks the variable's range, and the program gave that many bytes.
            unsafe { queue.copy_bytes(*variable, parameters, copied) }?;
        }
        let mut arguments = Arguments::default();
        let (_, blocks) = Launch::pass(&mut arguments, table, size);
        code.launch(queue, [blocks, 1], THREADS, &arguments)?;
        if takes_turns { last_launch.record(queue) } else { Ok(()) }
    }
}

pub fn create(
    context: Context,
    given: Items<PipelineOptions>,
    depths: Items<Depths>,
    groups: Items<Handle>,
    count: u32,
    log: Option<Out<u8>>,
    log_size: Option<Out<usize>>,
    out: Out<Handle>,
) -> Result {
    let pipeline = explained(log, log_size, || {
        let find = |&handle| Object::<Group>::find(handle).map(|group| group.contents);
        let groups: Vec<_> = take(groups, count as usize)?.iter().map(find).collect::<Result<_>>()?;
        let depths =
            Depths::read(depths, context.device.abi).ok_or(Error::Invalid("the options for linking are null"))?;
        let description = describe(options(given, &context.device, depths.traces)?, &groups);
        let starts = description.entries.iter().any(|entry| entry.role == Role::RayGeneration);
        require(starts, "a pipeline needs a ray generation program")?;
        let pipeline = Pipeline::new(description)?;
        pipeline.set_depths(depths.frames(), depths.graph).map(|()| pipeline)
    })?;
    out.set(context.own(pipeline))
}

pub fn destroy(pipeline: Object<Pipeline>) -> Result {
    pipeline.destroy()
}

pub fn set_stack_size(
    pipeline: Object<Pipeline>,
    direct_in_traversal: u32,
    direct: u32,
    continuation: u32,
    graph_depth: u32,
) -> Result {
    let bytes = direct_in_traversal.max(direct).saturating_add(continuation);
    pipeline.contents.set_depths(bytes.div_ceil(FRAME_BYTES), graph_depth)
}

pub fn set_call_depths(
    pipeline: Object<Pipeline>,
    traces: u32,
    continuation_calls: u32,
    direct_calls: u32,
    direct_calls_in_traversal: u32,
    graph: u32,
) -> Result {
    let depths = Depths { traces, continuation_calls, direct_calls, direct_calls_in_traversal, graph };
    pipeline.contents.set_depths(depths.frames(), graph)
}

fn check_table(table: &BindingTable) -> Result {
    require(table.ray_generation != 0, "the table has no ray generation record")?;
    let arrays = [table.misses, table.hit_groups, table.callables];
    for Records { base, stride, count } in arrays.into_iter().filter(|records| records.count > 0) {
        require(base != 0, "an array of records is null")?;
        require(count == 1 || stride >= RECORD_HEADER_BYTES, "a stride is less than a record's header")?;
        require(
            (base | u64::from(stride)).is_multiple_of(RECORD_ALIGNMENT),
            "an array of records is not aligned to 16",
        )?;
    }
    require((table.ray_generation | table.exception).is_multiple_of(RECORD_ALIGNMENT), "a record is not aligned to 16")
}

fn first_records(table: &BindingTable) -> impl Iterator<Item = Address> {
    let arrays = [table.misses, table.hit_groups, table.callables].into_iter().filter(|records| records.count > 0);
    arrays.map(|records| records.base).chain([table.ray_generation, table.exception]).filter(|&record| record != 0)
}

pub fn launch(
    pipeline: Object<Pipeline>,
    stream: usize,
    parameters: Address,
    bytes: u64,
    table: In<BindingTable>,
    width: u32,
    height: u32,
    depth: u32,
) -> Result {
    let size = [width, height, depth];
    let points: u128 = size.map(u128::from).iter().product();
    require(points <= MOST_POINTS, "a launch has at most 2^30 points")?;
    require(parameters != 0 || bytes == 0, "the parameters are null")?;
    check_table(&table.0)?;
    if points == 0 {
        return Ok(());
    }
    let queue = pipeline.device.queue(stream);
    let outcome = queue.context.within(|| {
        check_memory(&queue, "a record", first_records(&table.0))?;
        pipeline.contents.launch(&queue, parameters, bytes, &table.0, size)
    });
    outcome.map_err(|error| match error {
        Error::Driver(code) => Status::LaunchFailure.because(format!("the launch failed with CUDA error {code}")),
        other => other,
    })
}
