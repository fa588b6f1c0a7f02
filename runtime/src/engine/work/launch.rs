//! Turns a launch into dispatches: implicit arguments, scratch memory and split grids.

use std::sync::{Arc, OnceLock};

use cuvee_ir::{Implicit, Interface, Waiting};
use cuvee_runtime_hal::{self as hal, Batch, Command, Span};
use smallvec::SmallVec;

use super::slices::{Slice, Slices};
use super::watchdog;
use super::watchdog::Pace;
use crate::code::fusion::{Candidate, Fused, Launched, Origin, Row};
use crate::device::limits::BLOCKS_PER_UNIT;
use crate::engine::devices::{Room, SMALL_GRID};
use crate::engine::images::Album;
use crate::engine::managed::Gathered;
use crate::engine::memory::Lease;
use crate::engine::process::{Guarded, exit};
use crate::engine::queues::{Order, Sequence, Sink, Urgency};
use crate::engine::streams::Cursor;
use crate::engine::twins::Table;
use crate::engine::{Access, Demand, Device, MirrorTable, Stream, guarded};
use crate::{Code, Error, Result, profile};

/// A grid is split so that its scratch memory stays under this. To keep the device full, it may take up to this share of
/// its memory.
const SCRATCH_BYTES: u64 = 256 << 20;
const SCRATCH_DIVISOR: u64 = 16;
const COUNTER_BYTES: u64 = 16;

/// A compiled kernel, as one launch uses it.
#[derive(Clone)]
pub struct Pipeline {
    compiled: Arc<Compiled>,
    /// The table for a kernel that checks its accesses.
    bounds: Option<Arc<Lease>>,
    /// For a kernel that samples images.
    images: Option<Arc<Album>>,
    /// For a kernel that makes ray queries.
    twins: Option<Arc<Table>>,
    is_on_mirrors: bool,
}

struct Compiled {
    raw: Guarded<Arc<dyn hal::Pipeline>>,
    interface: Interface,
    has_counter: bool,
    reads_host_clock: bool,
    resident_threads: Option<u32>,
    /// By whether it runs on mirrors, which makes it many times faster.
    paces: [Pace; 2],
    name: OnceLock<Arc<str>>,
    is_self_contained: bool,
    origin: OnceLock<Origin>,
}

/// Whether a kernel does nothing but touch the memory that its launch names.
fn is_self_contained(interface: &Interface) -> bool {
    let is_plain = |implicit: Implicit| {
        Implicit::GRID.contains(&implicit)
            || Implicit::BASE_BLOCK.contains(&implicit)
            || matches!(implicit, Implicit::DynamicSharedBytes | Implicit::Variables | Implicit::Stop)
    };
    !interface.can_fail
        && !interface.samples_images
        && interface.waiting == Waiting::Never
        && interface.implicit.iter().all(|&(implicit, _)| is_plain(implicit))
}

impl Pipeline {
    /// What a launch must give the kernel, and what the kernel may do.
    pub fn interface(&self) -> &Interface {
        &self.compiled.interface
    }

    /// What lets [`Device::pipeline`] build this again quickly.
    pub fn cache(&self) -> Result<Vec<u8>> {
        guarded(|| self.compiled.raw.cache())
    }

    /// For a kernel that may synchronise its grid: for how many threads a compute unit has registers, if that is known.
    pub fn resident_threads(&self) -> Option<u32> {
        self.compiled.resident_threads
    }

    /// Gives it the kernel's symbol, for profiles.
    pub fn named(self, symbol: &str) -> Self {
        if profile::is_on() {
            _ = self.compiled.name.set(profile::readable(symbol));
        }
        self
    }

    /// Lets its launches join chains.
    pub(crate) fn made_from(self, origin: Option<Origin>) -> Self {
        if let Some(origin) = origin {
            _ = self.compiled.origin.set(origin);
        }
        self
    }

    pub(crate) fn origin(&self) -> Option<&Origin> {
        self.compiled.origin.get()
    }

    /// Whether a launch of it needs no memory of the engine's, and nothing of the host.
    pub(crate) fn needs_only_arguments(&self) -> bool {
        self.compiled.is_self_contained && !self.interface().arguments_in_memory
    }

    pub(in crate::engine) fn reading(self, bounds: Arc<Lease>) -> Self {
        Self { bounds: Some(bounds), ..self }
    }

    pub(in crate::engine) fn sampling(self, images: Arc<Album>) -> Self {
        Self { images: Some(images), ..self }
    }

    pub(in crate::engine) fn querying(self, twins: Option<Arc<Table>>) -> Self {
        Self { twins, ..self }
    }

    pub(in crate::engine) fn on_mirrors(self, is_on_mirrors: bool) -> Self {
        Self { is_on_mirrors, ..self }
    }

    pub(super) fn name(&self) -> &Arc<str> {
        self.compiled.name.get_or_init(|| "(unnamed)".into())
    }

    /// Its blocks number themselves in the order in which they start, because they wait for each other.
    pub(super) fn has_counter(&self) -> bool {
        self.compiled.has_counter
    }

    pub(in crate::engine) fn pace(&self) -> &Pace {
        &self.compiled.paces[usize::from(self.is_on_mirrors)]
    }
}

impl Device {
    /// `driver_cache` is empty, or from [`Pipeline::cache`].
    pub fn pipeline(&self, code: &[u8], interface: &Interface, driver_cache: &[u8]) -> Result<Pipeline> {
        Code::LaunchOutOfResources.unless(interface.workgroup_size <= self.description().limits.max_workgroup_size)?;
        let build = || self.make(|hal| hal.pipeline(code, interface, driver_cache)).inspect(|_| exit::renew_handler());
        let raw = exit::in_background(build)?;
        let has_counter = interface.reads(Implicit::LaunchCounter);
        let compiled = Compiled {
            resident_threads: guarded(|| Ok::<_, Error>(has_counter.then(|| raw.resident_threads()).flatten()))?,
            raw,
            interface: interface.clone(),
            has_counter,
            reads_host_clock: interface.reads(Implicit::HostClock),
            paces: Default::default(),
            name: OnceLock::new(),
            is_self_contained: is_self_contained(interface),
            origin: OnceLock::new(),
        };
        Ok(Pipeline { compiled: Arc::new(compiled), bounds: None, images: None, twins: None, is_on_mirrors: false })
    }
}

/// The pointers behind the `Implicit` values of the same names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ModuleAddresses {
    /// The module's `.global` and `.const` variables.
    pub variables: u64,
    /// The module's managed variables.
    pub managed_variables: u64,
    /// Where kernels leave failures and `printf` output.
    pub mailbox: u64,
    /// The heap behind `malloc` in kernels.
    pub heap: u64,
    /// The word that is 0 until a thread of the context has failed.
    pub stop: u64,
    /// Where kernels leave the work that they ask for.
    pub requests: u64,
    /// No pointer, but the number that tells this launch's requests from others.
    pub requester: u64,
    /// Where kernels find the mirrors of managed memory.
    pub mirrors: MirrorTable,
}

/// One run of a compiled kernel, before it is cut into dispatches.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The variant that was chosen for it.
    pub pipeline: &'a Pipeline,
    /// Blocks on each axis.
    pub grid: [u32; 3],
    /// The program's own arguments, from byte 0 of the argument block.
    pub parameters: &'a [u8],
    /// Shared memory for each block, beyond what the kernel declares.
    pub dynamic_shared_bytes: u32,
    /// For the kernel's implicit arguments.
    pub addresses: ModuleAddresses,
    /// What it may touch, and so which other commands it may overlap.
    pub access: &'a Access,
    /// The blocks wait for each other, so the grid is never split.
    pub cooperative: bool,
}

impl<'a> Launch<'a> {
    /// For one of the engine's own kernels.
    pub(in crate::engine) fn of_one_block(pipeline: &'a Pipeline, parameters: &'a [u8], access: &'a Access) -> Self {
        let addresses = ModuleAddresses::default();
        Self { pipeline, grid: [1; 3], parameters, dynamic_shared_bytes: 0, addresses, access, cooperative: false }
    }

    /// Whether the kernel calls the device's runtime, and so needs [`ModuleAddresses::requests`].
    #[inline]
    pub fn makes_requests(&self) -> bool {
        self.pipeline.interface().reads(Implicit::Requests)
    }

    pub(super) fn blocks(&self) -> u64 {
        self.grid.iter().fold(1, |blocks: u64, &size| blocks.saturating_mul(size.into()))
    }

    /// The most of its blocks that the device can run at once.
    pub(super) fn resident_blocks(&self, device: &Device) -> u64 {
        let description = device.description();
        let on_each_unit = description.threads_per_unit / self.pipeline.interface().workgroup_size.max(1);
        u64::from(description.compute_units) * u64::from(on_each_unit.clamp(1, BLOCKS_PER_UNIT))
    }
}

/// A launch that is issued later.
pub struct OwnedLaunch {
    pipeline: Pipeline,
    grid: [u32; 3],
    parameters: Vec<u8>,
    dynamic_shared_bytes: u32,
    addresses: ModuleAddresses,
    access: Access,
    cooperative: bool,
}

impl OwnedLaunch {
    pub fn new(launch: &Launch) -> Self {
        let Launch { pipeline, grid, parameters, dynamic_shared_bytes, addresses, access, cooperative } = *launch;
        let pipeline = pipeline.clone();
        let parameters = parameters.to_vec();
        let access = access.clone();
        Self { pipeline, grid, parameters, dynamic_shared_bytes, addresses, access, cooperative }
    }

    pub fn get(&self) -> Launch<'_> {
        let Self { ref pipeline, grid, ref parameters, dynamic_shared_bytes, addresses, ref access, cooperative } =
            *self;
        Launch { pipeline, grid, parameters, dynamic_shared_bytes, addresses, access, cooperative }
    }
}

impl Stream {
    /// # Safety
    /// The pipeline is this device's. The kernel touches only live memory, and no more than `launch.access` says.
    pub unsafe fn launch(&self, launch: &Launch) -> Result<()> {
        let device = self.device();
        let demand = device.may_mirror().then(|| Demand::of(device, launch)).flatten();
        self.enqueue(|tail| {
            if let Some(demand) = demand.filter(|demand| tail.wants_to_gather(demand)) {
                return tail.gather(Gathered { launch: OwnedLaunch::new(launch), demand });
            }
            if launch.pipeline.interface().waiting == Waiting::OnOthers {
                tail.give_way()?;
            }
            match tail.cursor() {
                Some(cursor) if !watchdog::must_slice(device, launch) && !device.is_adding_lone_run() => {
                    cursor.launch(launch, false)
                }
                _ => {
                    let launch = OwnedLaunch::new(launch);
                    tail.hold(Box::new(move |cursor| cursor.launch(&launch.get(), true)))
                }
            }
        })
    }
}

impl Cursor {
    /// Appends one of the program's launches. Only a worker `may_block`, as slicing does.
    pub fn launch(&mut self, launch: &Launch, may_block: bool) -> Result<()> {
        self.in_turn(|cursor| cursor.launch_now(launch, may_block))
    }

    /// The same, for a caller that has taken its turn.
    pub fn launch_now(&mut self, launch: &Launch, may_block: bool) -> Result<()> {
        let append = |cursor: &mut Self| {
            if may_block { watchdog::dispatch_safely(cursor, launch) } else { dispatch(cursor, launch) }
        };
        match self.device().stopwatch.get() {
            Some(stopwatch) => stopwatch.time(self, launch.pipeline, append),
            None => append(self),
        }
    }
}

/// Appends the whole launch.
pub fn dispatch(sink: &mut impl Sink, launch: &Launch) -> Result<()> {
    Dispatcher::new(sink, launch)?.finish(sink)
}

/// Adds the dispatches of a chain, whose pipeline [needs only its arguments](Pipeline::needs_only_arguments).
pub fn dispatch_fused(device: &Device, batch: &mut Batch, fused: &Fused) {
    let Fused { pipeline, parameters, stop, .. } = fused;
    let launch = Launch {
        pipeline,
        grid: pipeline.interface().merged_grid.expect("a chain knows its grid"),
        parameters,
        dynamic_shared_bytes: 0,
        addresses: ModuleAddresses { stop: *stop, ..ModuleAddresses::default() },
        access: &Access::EVERYTHING,
        cooperative: false,
    };
    let mut dispatcher = Dispatcher::plain(device, &launch);
    while let Some(slice) = dispatcher.slices.take(u64::MAX) {
        let arguments = batch.store(&dispatcher.arguments(slice));
        batch.commands.push(dispatcher.command(slice, arguments));
    }
}

fn max_groups(device: &Device, launch: &Launch) -> [u32; 3] {
    let is_whole = launch.cooperative || device.room().contains(Room::LARGE_GRIDS);
    if is_whole { device.description().limits.max_groups } else { [SMALL_GRID; 3] }
}

/// A launch that is partly appended.
pub struct Dispatcher<'a> {
    launch: &'a Launch<'a>,
    slices: Slices,
    order: Order,
    scratch: Option<Arc<Lease>>,
    counter: Option<Arc<Lease>>,
    host_clock: u64,
    data: Option<Arc<Lease>>,
    urgency: Urgency,
    /// What the launch amounts to, if it is a fill or a copy that may join a chain.
    row: Option<Row>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(sink: &mut impl Sink, launch: &'a Launch<'a>) -> Result<Self> {
        let max_groups = max_groups(sink.device(), launch);
        Code::CooperativeLaunchTooLarge
            .unless(!launch.cooperative || (0..3).all(|axis| launch.grid[axis] <= max_groups[axis]))?;
        Ok(Self {
            scratch: (launch.pipeline.interface().scratch_bytes_per_block != 0)
                .then(|| scratch(sink, launch))
                .transpose()?,
            counter: launch.pipeline.has_counter().then(|| counter(sink)).transpose()?,
            host_clock: if launch.pipeline.compiled.reads_host_clock { sink.device().start_host_clock()? } else { 0 },
            ..Self::plain(sink.device(), launch)
        })
    }

    /// With none of the engine's memory.
    fn plain(device: &Device, launch: &'a Launch<'a>) -> Self {
        Self {
            launch,
            slices: Slices::new(launch.grid.map(u64::from), max_groups(device, launch).map(u64::from)),
            order: Order::After,
            scratch: None,
            counter: None,
            host_clock: 0,
            data: None,
            urgency: Urgency::Launch,
            row: None,
        }
    }

    /// For a copy or a fill, which keeps `data` until it has run.
    pub fn transferring(self, data: Option<&Arc<Lease>>, row: Option<Row>) -> Self {
        Self { data: data.cloned(), row, urgency: Urgency::Transfer, ..self }
    }

    pub fn finish(mut self, sink: &mut impl Sink) -> Result<()> {
        while self.next(sink, u64::MAX, true)? != 0 {}
        Ok(())
    }

    /// Appends a dispatch of at most `blocks`, and says how many it has: none at the end.
    /// `is_load` counts it towards the time that its batch may take.
    pub fn next(&mut self, sink: &mut impl Sink, mut blocks: u64, is_load: bool) -> Result<u64> {
        let device = sink.device();
        let pipeline = self.launch.pipeline;
        if let Some(scratch) = &self.scratch {
            blocks = blocks.min(scratch.bytes / pipeline.interface().scratch_bytes_per_block);
        }
        let Some(slice) = self.slices.take(blocks) else { return Ok(0) };
        let mut arguments = self.arguments(slice);
        let mut block = None;
        if pipeline.interface().arguments_in_memory {
            let lease = block.insert(Arc::new(device.lease(&device.uploads, arguments.len() as u64)?));
            // SAFETY: the lease is mapped, large enough and unused.
            unsafe { std::ptr::copy_nonoverlapping(arguments.as_ptr(), lease.pointer as *mut u8, arguments.len()) };
            arguments = SmallVec::from_slice(&lease.pointer.to_le_bytes());
        }

        let uses_own_memory = self.scratch.is_some() || self.counter.is_some();
        let access = if uses_own_memory { &Access::EVERYTHING } else { self.launch.access };
        // Nothing measures the kernels that copy and fill, and a recording with an unknown pace is never replayed whole.
        let is_load = is_load && self.urgency == Urgency::Launch && watchdog::budget_of(device, self.launch).is_some();
        sink.expect_wait(pipeline.interface().waiting);
        sink.append(access, self.order, |sequence| {
            if is_load {
                sequence.load.add(device, pipeline, slice.volume());
            }
            let arguments = sequence.batch.store(&arguments);
            if slice.volume() == self.launch.blocks() {
                self.note(device, sequence);
            }
            sequence.urgency = sequence.urgency.max(self.urgency);
            sequence.push(self.command(slice, arguments));
            [&self.scratch, &self.counter, &self.data, &block, &pipeline.bounds]
                .into_iter()
                .flatten()
                .for_each(|lease| sequence.hold(lease));
            pipeline.images.iter().for_each(|images| sequence.hold(images));
            pipeline.twins.iter().for_each(|twins| sequence.hold(twins));
        });
        if self.scratch.is_none() {
            self.order = Order::Alongside;
        }
        Ok(slice.volume())
    }

    fn command(&self, slice: Slice, arguments: Span) -> Command {
        let groups = slice.size.map(|size| size as u32);
        Command::Dispatch { pipeline: self.launch.pipeline.compiled.raw.clone(), groups, arguments }
    }

    /// Lets the next command, which is the whole launch, be moved or fused.
    fn note(&self, device: &'static Device, sequence: &mut Sequence) {
        let Launch { pipeline, grid, parameters, dynamic_shared_bytes, addresses, access, cooperative } = *self.launch;
        if !pipeline.compiled.is_self_contained || cooperative || !sequence.notes.takes_next() {
            return;
        }
        let launched = pipeline.origin().map(|_| Launched {
            pipeline: pipeline.clone(),
            grid,
            dynamic_shared_bytes,
            parameters: sequence.batch.store(parameters),
            variables: addresses.variables,
            stop: addresses.stop,
        });
        let candidate = launched.map(Candidate::Launch).or(self.row.map(Candidate::Row));
        let threads = self.launch.blocks().saturating_mul(pipeline.interface().workgroup_size.into());
        sequence.notes.add(device, &sequence.batch, access, threads, candidate);
    }

    fn arguments(&self, slice: Slice) -> SmallVec<[u8; 256]> {
        let Launch { pipeline, grid, parameters, dynamic_shared_bytes, addresses, .. } = *self.launch;
        let interface = pipeline.interface();
        let mut block = SmallVec::from_slice(parameters);
        block.resize(interface.argument_bytes as usize, 0);
        let pointer = |lease: &Option<Arc<Lease>>| lease.as_ref().map_or(0, |lease| lease.pointer);
        for &(implicit, offset) in &interface.implicit {
            let value: u64 = match implicit {
                Implicit::GridX => grid[0].into(),
                Implicit::GridY => grid[1].into(),
                Implicit::GridZ => grid[2].into(),
                Implicit::BaseBlockX => slice.base[0],
                Implicit::BaseBlockY => slice.base[1],
                Implicit::BaseBlockZ => slice.base[2],
                Implicit::DynamicSharedBytes => dynamic_shared_bytes.into(),
                Implicit::Variables => addresses.variables,
                Implicit::ManagedVariables => addresses.managed_variables,
                Implicit::Mailbox => addresses.mailbox,
                Implicit::Heap => addresses.heap,
                Implicit::Stop => addresses.stop,
                Implicit::Requests => addresses.requests,
                Implicit::Requester => addresses.requester,
                Implicit::HostClock => self.host_clock,
                Implicit::Mirrors => addresses.mirrors.entries,
                Implicit::MirrorPageBits => addresses.mirrors.page_bits.into(),
                Implicit::FirstMirrorPage => addresses.mirrors.first_page.into(),
                Implicit::MirrorPages => addresses.mirrors.pages.into(),
                Implicit::Scratch => pointer(&self.scratch),
                Implicit::LaunchCounter => pointer(&self.counter),
                Implicit::Bounds => pointer(&pipeline.bounds),
                Implicit::Twins => pipeline.twins.as_ref().map_or(0, |twins| twins.pointer()),
            };
            let bytes = implicit.bytes() as usize;
            block[offset as usize..][..bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
        }
        block
    }
}

/// Scratch memory for as many blocks as is reasonable.
fn scratch(sink: &mut impl Sink, launch: &Launch) -> Result<Arc<Lease>> {
    let device = sink.device();
    let per_block = launch.pipeline.interface().scratch_bytes_per_block;
    let fewest = if launch.cooperative { launch.blocks() } else { 1 };
    let description = device.description();
    let affordable = description.memory_bytes / SCRATCH_DIVISOR / per_block;
    let filling = launch.resident_blocks(device).min(affordable).max(description.compute_units.into());
    let mut blocks = (SCRATCH_BYTES / per_block).max(filling).min(launch.blocks());
    loop {
        let bytes = blocks.max(fewest).saturating_mul(per_block);
        if let Some(lease) = sink.scratch().take().filter(|lease| lease.bytes >= bytes) {
            return Ok(sink.scratch().insert(lease).clone());
        }
        match device.lease(&device.workspace, bytes) {
            Err(error) if error.code == Code::OutOfMemory && blocks > fewest => blocks /= 2,
            lease => return Ok(sink.scratch().insert(Arc::new(lease?)).clone()),
        }
    }
}

fn counter(sink: &mut impl Sink) -> Result<Arc<Lease>> {
    let device = sink.device();
    let lease = Arc::new(device.lease(&device.workspace, COUNTER_BYTES)?);
    let mut access = Access::none();
    access.write(lease.pointer..lease.pointer + COUNTER_BYTES);
    sink.append(&access, Order::After, |sequence| {
        sequence.push(Command::Fill { to: lease.pointer, bytes: COUNTER_BYTES, word: 0 });
        sequence.hold(&lease);
    });
    Ok(lease)
}
