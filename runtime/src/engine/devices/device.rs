//! An open device: its lanes and heaps.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use cuvee_ir::{Capabilities, Lowered};
use cuvee_runtime_hal::{self as hal, Description, DeviceKind, Placement};
use parking_lot::{Mutex, RwLock};

use super::abilities::Room;
use super::failure::Failure;
use crate::code::fusion;
use crate::code::preload::Preload;
use crate::engine::images::Images;
use crate::engine::managed::Mirrors;
use crate::engine::memory::{Bounds, Guests, Heap, Lease, Pool, Shares, Transients, Watched};
use crate::engine::process::DEVICE_PATIENCE;
use crate::engine::queues::{Flusher, HostClock, Lane};
use crate::engine::streams::{Mark, Slots, Timeline};
use crate::engine::twins::Twins;
use crate::engine::work::{Kernels, Stopwatch, crew};
use crate::engine::{Abilities, Access, guarded, may_wait};
use crate::{Code, Error, Result, os, profile};

/// With fewer cores, a spinning thread would take one from the program.
const CORES_TO_SPIN: usize = 4;
/// A sleep in the driver costs tens of microseconds, which is little only beside a wait this long.
const DISCRETE_SPIN: Duration = Duration::from_millis(20);
/// An integrated GPU shares its power with the core that spins.
const INTEGRATED_SPIN: Duration = Duration::from_micros(50);

/// An open GPU, which lasts as long as the process.
pub struct Device {
    description: Description,
    /// Set when the self-test ends.
    tested: OnceLock<(Capabilities, Room)>,
    pub(in crate::engine) hal: &'static dyn hal::Device,
    pub(in crate::engine) lanes: Vec<Lane>,
    streams_made: AtomicUsize,
    pub(in crate::engine) flusher: Flusher,
    /// Set once a kernel needs it.
    pub(in crate::engine) host_clock: OnceLock<HostClock>,
    /// How long a thread may spin before it sleeps.
    pub(in crate::engine) spin: Duration,
    /// How long a submission may take, where that matters.
    pub(in crate::engine) watchdog: Option<Duration>,
    /// The streams that a worker is running.
    pub(in crate::engine) held: Mutex<Vec<Arc<Timeline>>>,
    pub(in crate::engine) failure: &'static Failure,
    /// The failure of work whose call had already returned.
    late_error: Mutex<Option<Error>>,
    pub(in crate::engine) slots: Mutex<Slots>,
    pub(in crate::engine) kernels: Kernels,
    pub(crate) chains: Mutex<fusion::Tree>,
    pub(crate) preload: Preload,
    /// Set only while a profile is being taken.
    pub(in crate::engine) stopwatch: OnceLock<Stopwatch>,

    /// The program's memory.
    pub(in crate::engine) memory: Heap,
    pub(in crate::engine) host_memory: Heap,
    pub(in crate::engine) managed_memory: Heap,
    pub(in crate::engine) mirrors: Mirrors,
    pub(in crate::engine) images: Images,
    pub(in crate::engine) twins: Twins,
    pub(in crate::engine) uncached_memory: Heap,
    pub(in crate::engine) has_used_uncached_memory: AtomicBool,
    pub(in crate::engine) pool: Pool,
    pub(in crate::engine) transients: Transients,
    pub(in crate::engine) physical_bytes: AtomicU64,
    /// Mappings of physical memory that had one already.
    pub(in crate::engine) aliases: AtomicUsize,
    /// Each launch takes this lock, so it shares no cache line with what the flusher reads.
    pub(in crate::engine) watched: CachePadded<RwLock<Watched>>,
    pub(in crate::engine) shares: Shares,
    pub(in crate::engine) guests: Guests,
    pub(in crate::engine) bounds: Bounds,
    /// The engine's own memory, kept apart so that its short leases do not fragment the program's.
    pub(in crate::engine) workspace: Heap,
    pub(in crate::engine) staging: Heap,
    pub(in crate::engine) uploads: Heap,
}

impl Device {
    pub(in crate::engine) fn new(
        hal: Box<dyn hal::Device>,
        mut description: Description,
        watchdog: Option<Duration>,
    ) -> &'static Self {
        let hal: &'static dyn hal::Device = Box::leak(hal);
        description.capabilities.address_bias = hal.addresses().bias;
        let spin = match description.kind {
            DeviceKind::Discrete if crew::cores() >= CORES_TO_SPIN => DISCRETE_SPIN,
            DeviceKind::Integrated if crew::cores() >= CORES_TO_SPIN => INTEGRATED_SPIN,
            _ => Duration::ZERO,
        };
        let capacity = description.memory_bytes;
        let is_discrete = description.kind == DeviceKind::Discrete;
        let host_capacity = if description.kind == DeviceKind::Software { capacity } else { 1 << 46 };
        let retained = (capacity / 8).min(if is_discrete { 4 << 30 } else { 512 << 20 });
        let failure: &'static Failure = Box::leak(Box::default());
        Box::leak(Box::new(Self {
            description,
            tested: OnceLock::new(),
            hal,
            lanes: hal
                .queues()
                .iter()
                .enumerate()
                .map(|(index, queue)| Lane::new(&**queue, index, spin, failure))
                .collect(),
            streams_made: 0.into(),
            flusher: Flusher::default(),
            host_clock: OnceLock::new(),
            spin,
            watchdog,
            held: Mutex::default(),
            failure,
            late_error: Mutex::default(),
            slots: Mutex::default(),
            kernels: Kernels::default(),
            chains: Mutex::default(),
            preload: Preload::default(),
            stopwatch: OnceLock::new(),
            memory: Heap::new(hal, Placement::Device, capacity, retained),
            host_memory: Heap::new(hal, Placement::Host, host_capacity, 512 << 20),
            managed_memory: Heap::new(hal, Placement::Host, host_capacity, 512 << 20),
            mirrors: Mirrors::default(),
            images: Images::default(),
            twins: Twins::new(hal, capacity, retained.min(512 << 20)),
            uncached_memory: Heap::new(hal, Placement::Uncached, host_capacity, 96 << 20),
            has_used_uncached_memory: false.into(),
            pool: Pool::default(),
            transients: Transients::default(),
            physical_bytes: 0.into(),
            aliases: 0.into(),
            watched: CachePadded::default(),
            shares: Shares::default(),
            guests: Guests::default(),
            bounds: Bounds::default(),
            workspace: Heap::new(hal, Placement::Device, capacity, retained.min(512 << 20)),
            staging: Heap::new(hal, Placement::Host, host_capacity, 96 << 20),
            uploads: Heap::new(hal, Placement::Upload, host_capacity, 16 << 20),
        }))
    }

    /// What the back end says of it.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// What kernels are lowered for: the driver's claims after the self-test and `CUVEE_DISABLE`.
    pub fn capabilities(&self) -> &Capabilities {
        self.tested.get().map_or(&self.description.capabilities, |(capabilities, _)| capabilities)
    }

    pub(in crate::engine) fn room(&self) -> Room {
        self.tested.get().map_or(Room::all(), |&(_, room)| room)
    }

    /// Ends the self-test.
    pub(in crate::engine) fn make_ready(
        &'static self,
        mut capabilities: Capabilities,
        disabled: Abilities,
    ) -> Result<()> {
        disabled.take_from(&mut capabilities);
        self.tested.get_or_init(|| (capabilities, !disabled.room));
        if profile::is_on() {
            _ = self.stopwatch.set(Stopwatch::start(self)?);
        }
        self.start_heartbeat();
        Ok(())
    }

    /// The code for [`Self::pipeline`].
    pub fn compile(&self, kernel: &Lowered) -> cuvee_ir::Result<Vec<u8>> {
        self.hal.compile(kernel, self.capabilities())
    }

    /// The bytes that could still be allocated, counting memory that is only cached.
    pub fn available_memory(&self) -> u64 {
        self.pool.sweep();
        let ours = self.unused_memory();
        let drivers = guarded(|| Ok::<_, Error>(self.hal.available_memory())).ok().flatten();
        let is_integrated = self.description.kind == DeviceKind::Integrated;
        let drivers = drivers.or_else(|| is_integrated.then(os::available_memory).flatten());
        let reclaimable = self.memory.spare() + self.workspace.spare() + self.image_bytes() + self.twins.bytes();
        drivers.map_or(ours, |free| ours.min(free + reclaimable))
    }

    pub(in crate::engine) fn unused_memory(&self) -> u64 {
        let used = self.memory.used() + self.workspace.used() + self.physical_bytes.load(Ordering::Relaxed);
        self.description.memory_bytes.saturating_sub(used)
    }

    /// Drops something whose end waits for the device, on another thread if there is work to wait for.
    pub fn drop_without_waiting(&self, value: impl Send + 'static) {
        let is_at_work = |lane: &Lane| lane.poll().is_ok() && lane.is_busy();
        let must_wait = !self.held.lock().is_empty() || self.lanes.iter().any(is_at_work);
        if must_wait {
            // Not a stream's worker, which may not wait for the whole device. Without a thread, it is dropped here.
            _ = std::thread::Builder::new().name("cuvee-free".into()).spawn(move || drop(value));
        }
    }

    /// Waits for the work of every context.
    pub fn synchronize(&self) -> Result<()> {
        self.synchronize_streams(|_| true)
    }

    pub(in crate::engine) fn synchronize_streams(&self, is_wanted: impl Fn(&Timeline) -> bool) -> Result<()> {
        may_wait()?;
        for mark in self.ends_of_held_streams(is_wanted) {
            mark.resolve();
        }
        let flushed = self.lanes[1..].iter().filter(|lane| lane.pending() != 0).try_for_each(Lane::flush);
        flushed
            .and_then(|()| self.lanes.iter().try_for_each(Lane::synchronize))
            .inspect_err(|_| self.drain_if_failed())?;
        self.pool.sweep();
        self.take_late_error()
    }

    pub(in crate::engine) fn ends_of_held_streams(&self, is_wanted: impl Fn(&Timeline) -> bool) -> Vec<Mark> {
        let held: Vec<_> = self.held.lock().iter().filter(|timeline| is_wanted(timeline)).cloned().collect();
        held.iter().map(|timeline| timeline.lock().mark()).collect()
    }

    /// Whether all work that has reached a lane was seen to have finished.
    pub fn is_idle(&self) -> bool {
        !self.lanes.iter().any(Lane::is_busy)
    }

    /// Work that was submitted before a failure may still use the memory that the program frees after it.
    fn drain_if_failed(&self) {
        let deadline = Instant::now() + DEVICE_PATIENCE;
        if self.check().is_err() {
            _ = guarded(|| {
                self.lanes.iter().for_each(|lane| lane.drain(deadline));
                Ok::<_, Error>(())
            });
        }
    }

    pub(in crate::engine) fn report_later(&self, error: Error) {
        if error.code == Code::OutOfMemory {
            self.failure.set(error);
            return;
        }
        self.late_error.lock().get_or_insert(error);
    }

    pub(in crate::engine) fn take_late_error(&self) -> Result<()> {
        self.late_error.lock().take().map_or(Ok(()), Err)
    }

    /// The lane in which a new stream starts. Legacy streams start in the first.
    pub(in crate::engine) fn next_lane(&self) -> &Lane {
        &self.lanes[(self.streams_made.fetch_add(1, Ordering::Relaxed) + 1) % self.kernel_lanes().len()]
    }

    /// Counts all that were ever made, besides legacy streams.
    pub(in crate::engine) fn has_more_streams_than_lanes(&self) -> bool {
        self.streams_made.load(Ordering::Relaxed) > self.kernel_lanes().len()
    }

    pub(in crate::engine) fn kernel_lanes(&self) -> &[Lane] {
        &self.lanes[..self.lanes.partition_point(|lane| !lane.copies_only())]
    }

    /// A lane apart from the stream's `home` and from copies in the other direction. `None` if there is none, or no
    /// second stream whose work a copy could overlap.
    pub(in crate::engine) fn copy_lane(&self, to_host: bool, home: &Lane) -> Option<&Lane> {
        let (kernels, copies) = self.lanes.split_at(self.kernel_lanes().len());
        let lane = copies[..self.description.limits.copy_queues]
            .get(usize::from(to_host))
            .or_else(|| kernels.iter().find(|lane| to_host && lane.index != home.index));
        lane.filter(|_| self.streams_made.load(Ordering::Relaxed) != 0)
    }

    pub(in crate::engine) fn owns(&self, lane: &Lane) -> bool {
        self.lanes.as_ptr_range().contains(&std::ptr::from_ref(lane))
    }

    /// A write that a polling host could see, or that has a second address, may overlap nothing.
    pub(crate) fn effective<'a>(&self, access: &'a Access) -> &'a Access {
        static EVERYTHING: Access = Access::EVERYTHING;
        if self.is_watched(access.writes()) { &EVERYTHING } else { access }
    }

    pub(in crate::engine) fn is_watched(&self, ranges: &[Range<u64>]) -> bool {
        !ranges.is_empty() && {
            let watched = self.watched.read();
            ranges.iter().any(|range| watched.overlaps(range))
        }
    }

    /// Whether a command touches only memory that nothing else can see.
    pub(in crate::engine) fn is_private(&self, access: &Access) -> bool {
        !self.is_watched(access.possible_writes()) && !self.is_watched(access.reads())
    }

    /// Takes from one of this device's heaps. Before it fails, it frees what is cached or held for running work.
    pub(in crate::engine) fn lease(&self, heap: &'static Heap, bytes: u64) -> Result<Lease> {
        Code::OutOfMemory.unless(heap.could_hold(bytes))?;
        self.reclaiming(|| self.failure.note(heap.take(bytes)))
    }

    pub(in crate::engine) fn reclaiming<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        for waits in [false, true] {
            match allocate() {
                Err(error) if error.code == Code::OutOfMemory => {}
                outcome => return outcome,
            }
            if waits {
                self.twins.give_up("memory has run out");
                self.wait_for_mirrors();
                self.lanes.iter().try_for_each(Lane::settle)?;
            }
            self.trim();
        }
        match allocate() {
            Err(error) if error.code == Code::OutOfMemory && self.image_bytes() != 0 => {
                self.give_up_images("memory has run out");
                self.lanes.iter().try_for_each(Lane::settle)?;
                allocate()
            }
            outcome => outcome,
        }
    }

    /// Gives the driver back all memory that is only cached.
    pub fn trim(&self) {
        self.pool.sweep_all();
        self.trim_transients();
        self.twins.memory.trim();
        self.program_heaps().into_iter().chain([&self.workspace, &self.staging, &self.uploads]).for_each(Heap::trim);
    }

    pub(in crate::engine) fn program_heaps(&self) -> [&Heap; 4] {
        [&self.memory, &self.host_memory, &self.managed_memory, &self.uncached_memory]
    }
}
