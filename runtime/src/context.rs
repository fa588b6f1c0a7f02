//! Contexts: the owners of streams, events, modules and memory on one device.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use crate::code::Instance;
use crate::graph::capture;
use crate::services::Services;
use crate::stream::Queue;
use crate::{Code, Device, Event, EventFlags, Id, Result, Stream, engine};

static LIVE: Mutex<Vec<Context>> = Mutex::new(Vec::new());

/// Lives until [`Context::destroy`], however many clones there are.
#[derive(Clone)]
pub struct Context(Arc<State>);

struct State {
    id: Id,
    device: &'static Device,
    opened: &'static engine::Device,
    is_primary: bool,
    flags: AtomicU32,
    /// 0, or the code with which all further work fails.
    failure: AtomicU32,
    streams: engine::StreamGroup,
    legacy: Arc<Queue>,
    services: Services,
    /// By the id of their library.
    modules: RwLock<FxHashMap<Id, Arc<Instance>>>,
    limits: [AtomicU64; Limit::DEFAULTS.len()],
}

/// Numbered as in CUDA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub enum Limit {
    /// Each thread's stack, for calls that are not inlined.
    StackBytes,
    /// The buffer for `printf` in kernels.
    PrintfBytes,
    /// The heap for `malloc` in kernels. It is fixed once a kernel has used it.
    HeapBytes,
    /// Kept for queries, and without effect.
    DeviceSyncDepth,
    /// How many launches from the device may wait at once.
    DevicePendingLaunches,
    /// Kept for queries, and without effect.
    L2FetchBytes,
    /// Always 0.
    PersistingL2Bytes,
}

impl Limit {
    const DEFAULTS: [u64; 7] = [1024, 8 << 20, 8 << 20, 2, 2048, 64, 0];
    const MAX_STACK_BYTES: u64 = 512 << 10;

    /// Its value in a new context.
    pub(crate) fn initial(self) -> u64 {
        Self::DEFAULTS[self as usize]
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Context {
    /// `flags` are CUDA's hints on scheduling. They are kept, and change nothing.
    pub fn new(device: &'static Device, flags: u32) -> Result<Self> {
        Self::create(device, flags, false)
    }

    pub(crate) fn create(device: &'static Device, flags: u32, is_primary: bool) -> Result<Self> {
        Self::check_flags(flags)?;
        let opened = device.open()?;
        opened.check()?;
        crate::code::ahead::start(opened);
        crate::code::preload::start(opened);
        let streams = engine::StreamGroup::new(opened);
        let context = Self(Arc::new(State {
            id: Id::unique(),
            device,
            opened,
            is_primary,
            flags: flags.into(),
            failure: 0.into(),
            legacy: Arc::new(Queue::legacy(streams.legacy().clone())),
            streams,
            services: Services::default(),
            modules: RwLock::default(),
            limits: Limit::DEFAULTS.map(AtomicU64::new),
        }));
        LIVE.lock().push(context.clone());
        Ok(context)
    }

    /// Every context that has not been destroyed.
    pub fn all() -> Vec<Context> {
        LIVE.lock().clone()
    }

    pub(crate) fn find(id: Id) -> Option<Context> {
        LIVE.lock().iter().find(|context| context.id() == id).cloned()
    }

    /// Lets its work finish, then frees its memory and modules.
    pub fn destroy(&self) {
        capture::abandon_context(self);
        if let Err(error) = self.finish_work() {
            log::debug!("the last work of a context failed: {error}");
        }
        self.0.failure.store(Code::ContextIsDestroyed as u32, Ordering::Relaxed);
        self.0.device.forget_primary_context(self);
        LIVE.lock().retain(|context| context != self);
        drop(std::mem::take(&mut *self.0.modules.write()));
        self.0.services.close();
        engine::free_owned(self.id().0);
    }

    /// Unique within the process, and the same for every handle to it.
    pub fn id(&self) -> Id {
        self.0.id
    }

    /// The device on which its kernels run.
    pub fn device(&self) -> &'static Device {
        self.0.device
    }

    /// Whether it is the one that a device's users share.
    pub fn is_primary(&self) -> bool {
        self.0.is_primary
    }

    pub(crate) fn opened(&self) -> &'static engine::Device {
        self.0.opened
    }

    pub(crate) fn streams(&self) -> &engine::StreamGroup {
        &self.0.streams
    }

    pub(crate) fn services(&self) -> &Services {
        &self.0.services
    }

    pub(crate) fn modules(&self) -> &RwLock<FxHashMap<Id, Arc<Instance>>> {
        &self.0.modules
    }

    /// The stream that is ordered against every blocking stream of this context.
    pub fn legacy_stream(&self) -> Stream {
        Stream::from_parts(self.clone(), self.0.legacy.clone())
    }

    /// Fails if the context is destroyed, or if one of its kernels or its device has failed.
    #[inline]
    pub fn check(&self) -> Result<()> {
        match self.0.failure.load(Ordering::Relaxed) {
            0 => self.0.opened.check(),
            code => Err(Code::from_repr(code).unwrap_or(Code::Unknown).into()),
        }
    }

    /// Follows every wait for the device, and takes in what kernels have reported since the last one.
    pub(crate) fn after_wait<T>(&self, waited: Result<T>) -> Result<T> {
        if let Err(fault) = self.0.services.drain()
            && self.0.failure.compare_exchange(0, fault.code as u32, Ordering::Relaxed, Ordering::Relaxed).is_ok()
        {
            return Err(fault);
        }
        let value = waited?;
        self.check()?;
        Ok(value)
    }

    /// Waits for the work of all its streams. A capture in this context forbids that.
    pub fn synchronize(&self) -> Result<()> {
        self.check()?;
        capture::forbid_in_context(self)?;
        self.finish_work()
    }

    /// Waits like [`Context::synchronize`], whatever state the context is in.
    pub fn finish_work(&self) -> Result<()> {
        self.after_wait(self.0.streams.synchronize())
    }

    /// Makes `event` stand for all the work that the context has so far.
    pub fn record(&self, event: &Event) -> Result<()> {
        self.check()?;
        capture::forbid_in_context(self)?;
        Code::InvalidHandle.unless(event.context() == self)?;
        self.stream_over(self.0.streams.gather()?).record_now(event)
    }

    /// Makes all later work of the context wait for `event`.
    pub fn wait(&self, event: &Event) -> Result<()> {
        capture::forbid_in_context(self)?;
        event.precede_all(&self.0.streams)
    }

    /// The event counts as finished until it is first recorded.
    pub fn create_event(&self, flags: EventFlags) -> Result<Event> {
        self.check()?;
        Event::new(self.clone(), flags)
    }

    pub(crate) fn check_flags(flags: u32) -> Result<()> {
        const SCHEDULING: u32 = 7;
        Code::InvalidValue.unless(flags <= 0xff && (flags & SCHEDULING).count_ones() <= 1)
    }

    /// In CUDA's numbers.
    pub fn flags(&self) -> u32 {
        self.0.flags.load(Ordering::Relaxed)
    }

    /// Fails for flags that CUDA does not allow.
    pub fn set_flags(&self, flags: u32) -> Result<()> {
        Self::check_flags(flags)?;
        self.0.flags.store(flags, Ordering::Relaxed);
        Ok(())
    }

    /// The value in force, which may be a rounded form of the one that was set.
    pub fn limit(&self, limit: Limit) -> u64 {
        self.0.limits[limit as usize].load(Ordering::Relaxed)
    }

    /// Rounds the value, or refuses one that is out of range.
    pub fn set_limit(&self, limit: Limit, value: u64) -> Result<()> {
        let value = match limit {
            Limit::StackBytes => {
                Code::InvalidValue.unless(value <= Limit::MAX_STACK_BYTES)?;
                value.next_multiple_of(16)
            }
            Limit::HeapBytes if value != self.limit(limit) && self.0.services.has_heap() => {
                return Err(Code::InvalidValue.because("the heap's size is fixed once a kernel that uses it has run"));
            }
            Limit::PrintfBytes | Limit::HeapBytes => {
                Code::OutOfMemory.unless(value <= self.device().description().memory_bytes)?;
                value
            }
            Limit::L2FetchBytes => Code::InvalidValue.unless(value <= 128).map(|()| value)?,
            Limit::PersistingL2Bytes => 0,
            Limit::DeviceSyncDepth | Limit::DevicePendingLaunches => value,
        };
        self.0.limits[limit as usize].store(value, Ordering::Relaxed);
        Ok(())
    }
}
