//! Streams. Work given to one either runs in order or, during a capture, becomes a node of a graph.

use std::cell::RefCell;
use std::sync::Arc;

use crate::code::Configuration;
use crate::engine::{self, MemoryKind, Wait};
use crate::graph::capture::{self, Mark};
use crate::graph::{KernelCall, Operation};
use crate::{Allocation, Code, Context, Event, Fill, Function, Id, Result, Transfer, WordOperation, devices, settings};

/// The least and the greatest priority. Priorities are kept, and change nothing.
pub const STREAM_PRIORITIES: (i32, i32) = (0, -5);

/// Work that a stream still has when its last clone is dropped runs to its end.
#[derive(Clone)]
pub struct Stream {
    context: Context,
    queue: Arc<Queue>,
}

/// How a stream is ordered against the others of its context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamKind {
    /// The default stream, which waits for the blocking ones as they do for it.
    Legacy,
    /// Ordered against the legacy stream.
    Blocking,
    /// Ordered only by events.
    NonBlocking,
}

/// The part of a stream that does not refer to its context, so that the context can own it.
pub(crate) struct Queue {
    id: Id,
    kind: StreamKind,
    priority: i32,
    commands: engine::Stream,
}

impl Queue {
    pub fn legacy(commands: engine::Stream) -> Self {
        Self { id: Id::unique(), kind: StreamKind::Legacy, priority: 0, commands }
    }
}

impl Context {
    /// `priority` is brought within [`STREAM_PRIORITIES`].
    pub fn create_stream(&self, blocking: bool, priority: i32) -> Result<Stream> {
        self.check()?;
        let queue = Queue {
            id: Id::unique(),
            kind: if blocking { StreamKind::Blocking } else { StreamKind::NonBlocking },
            priority: priority.clamp(STREAM_PRIORITIES.1, STREAM_PRIORITIES.0),
            commands: self.streams().create(blocking),
        };
        Ok(Stream::from_parts(self.clone(), Arc::new(queue)))
    }

    /// A stream of the runtime's own.
    pub(crate) fn stream_over(&self, commands: engine::Stream) -> Stream {
        let queue = Queue { id: Id::unique(), kind: StreamKind::NonBlocking, priority: 0, commands };
        Stream::from_parts(self.clone(), Arc::new(queue))
    }

    /// The calling thread's own blocking stream.
    pub fn per_thread_stream(&self) -> Result<Stream> {
        thread_local!(static STREAMS: RefCell<Vec<Stream>> = const { RefCell::new(Vec::new()) });
        let find = |streams: &RefCell<Vec<Stream>>| {
            let mut streams = streams.borrow_mut();
            if let Some(stream) = streams.iter().find(|stream| stream.context == *self) {
                return Ok(stream.clone());
            }
            streams.retain(|stream| Context::find(stream.context.id()).is_some());
            self.create_stream(true, 0).inspect(|stream| streams.push(stream.clone()))
        };
        // A thread that is ending has lost its stream, but the legacy one runs after all that it held.
        STREAMS.try_with(find).unwrap_or_else(|_| Ok(self.legacy_stream()))
    }
}

impl Stream {
    pub(crate) fn from_parts(context: Context, queue: Arc<Queue>) -> Self {
        Self { context, queue }
    }

    /// Unique within the process, and the same for every handle to it.
    pub fn id(&self) -> Id {
        self.queue.id
    }

    /// The context that made it.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Whether it waits for the legacy stream.
    pub fn kind(&self) -> StreamKind {
        self.queue.kind
    }

    /// Kept for queries. It does not change when work runs.
    pub fn priority(&self) -> i32 {
        self.queue.priority
    }

    pub(crate) fn commands(&self) -> &engine::Stream {
        &self.queue.commands
    }

    /// The engine's stream, for work that a graph cannot hold.
    pub(crate) fn uncaptured(&self) -> Result<&engine::Stream> {
        self.context.check()?;
        capture::forbid_in_stream(self)?;
        Ok(self.commands())
    }

    /// The engine's stream, unless a capture has taken `operation` as a node.
    #[inline]
    pub(crate) fn unless_captured(&self, operation: impl FnOnce() -> Operation) -> Result<Option<&engine::Stream>> {
        self.context.check()?;
        Ok((!capture::add(self, operation)?).then(|| self.commands()))
    }

    /// Waits for all work so far. Fails while the stream is being captured.
    pub fn synchronize(&self) -> Result<()> {
        let commands = self.uncaptured()?;
        capture::forbid_unsafe_call()?;
        self.context.after_wait(commands.synchronize())
    }

    /// Whether all work so far has finished. It does not wait.
    pub fn is_idle(&self) -> Result<bool> {
        self.context.after_wait(self.uncaptured()?.is_idle())
    }

    /// Moves an event of the same context to the present end of this stream, or of its capture.
    pub fn record(&self, event: &Event) -> Result<()> {
        self.context.check()?;
        Code::InvalidHandle.unless(*event.context() == self.context)?;
        if !capture::record(self, event)? {
            self.record_now(event)?;
        }
        Ok(())
    }

    pub(crate) fn record_now(&self, event: &Event) -> Result<()> {
        *event.mark().lock() = Mark::Recorded;
        event.record_in(self.commands())
    }

    /// Later work waits for what `event` stands for now.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.context.check()?;
        if !capture::wait(self, event)? {
            event.precede(self.commands())?;
        }
        Ok(())
    }

    /// Runs `function` on another thread, between the work before and after it. It is skipped if earlier work failed.
    pub fn call(&self, function: Arc<dyn HostFunction>) -> Result<()> {
        match self.unless_captured(|| Operation::Host(function.clone()))? {
            Some(_) => self.call_now(function),
            None => Ok(()),
        }
    }

    pub(crate) fn call_now(&self, function: Arc<dyn HostFunction>) -> Result<()> {
        if function.waits() {
            return self.commands().after_earlier_work(move || {
                function.call();
                Ok(())
            });
        }
        self.enqueue_callback(move |status| {
            if status.is_ok() {
                function.call();
            }
        })
    }

    /// Like [`Stream::call`], but told how earlier work ended. A graph cannot hold this.
    pub fn notify(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.uncaptured()?;
        self.enqueue_callback(callback)
    }

    fn enqueue_callback(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        let context = self.context.clone();
        self.commands().callback(Box::new(move |status| callback(context.after_wait(status))))
    }

    /// `parameters` holds the kernel's parameters at their offsets.
    ///
    /// # Safety
    /// What the kernel does with the pointers that it is given must be sound.
    pub unsafe fn launch(&self, function: &Function, configuration: &Configuration, parameters: &[u8]) -> Result<()> {
        Code::InvalidHandle.unless(*function.context() == self.context)?;
        // A graph without this launch must not pass for whole.
        function.check_launch(configuration, parameters).inspect_err(|_| _ = capture::forbid_in_stream(self))?;
        let call =
            || KernelCall { function: function.clone(), configuration: *configuration, parameters: parameters.into() };
        let Some(commands) = self.unless_captured(|| Operation::Kernel(call()))? else { return Ok(()) };
        // SAFETY: the caller's.
        unsafe { function.launch(commands, configuration, parameters) }?;
        if settings().launch_blocking { self.context.after_wait(commands.synchronize()) } else { Ok(()) }
    }

    /// Returns when CUDA's copy would: with [`Wait::Asynchronous`], as soon as pageable memory is no longer needed.
    ///
    /// # Safety
    /// Pageable host memory that `transfer` names is valid, and not otherwise in use, until the copy is done with it.
    pub unsafe fn copy(&self, transfer: &Transfer, wait: Wait) -> Result<()> {
        let Some(resolved) = transfer.resolve()? else { return self.context.check() };
        let commands = match wait {
            Wait::Synchronous => Some(self.uncaptured()?),
            Wait::Asynchronous => self.unless_captured(|| Operation::Copy(transfer.clone()))?,
        };
        let Some(commands) = commands else { return Ok(()) };
        // A copy in the legacy stream also takes its turn in those of the other devices whose memory it touches.
        let owners = [resolved.to.pointer, resolved.from.pointer].map(|pointer| self.other_legacy_stream(pointer));
        owners.iter().flatten().try_for_each(|owner| self.follow(owner))?;
        // SAFETY: the caller's.
        self.context.after_wait(unsafe { transfer.run(&resolved, commands, wait) })?;
        owners.iter().flatten().try_for_each(|owner| owner.follow(self))
    }

    /// If this is a legacy stream, and `pointer` is in the memory of another device, that of its context.
    fn other_legacy_stream(&self, pointer: u64) -> Option<Stream> {
        let may_differ = self.kind() == StreamKind::Legacy && devices().is_ok_and(|all| all.len() > 1);
        let found = may_differ.then(|| Allocation::containing(pointer)).flatten()?;
        let owner = found.context().filter(|owner| owner.device() != self.context.device())?;
        (found.kind == MemoryKind::Device).then(|| owner.legacy_stream())
    }

    /// Orders later work after all that `other` has now.
    pub(crate) fn follow(&self, other: &Stream) -> Result<()> {
        let event = engine::Event::new(false);
        other.commands().record(&event)?;
        self.commands().wait(&event)
    }

    /// Copies `bytes` to memory that the device knows. They may be changed as soon as this returns.
    pub fn write(&self, to: u64, bytes: &[u8]) -> Result<()> {
        self.uncaptured()?.write(to, bytes)
    }

    /// Waits for earlier work, and copies from memory that the device knows.
    pub fn read(&self, from: u64, bytes: &mut [u8]) -> Result<()> {
        self.context.after_wait(self.uncaptured()?.read(from, bytes))
    }

    /// With [`Wait::Synchronous`], a fill of memory that the host can see has finished on return.
    pub fn fill(&self, fill: &Fill, wait: Wait) -> Result<()> {
        let Some(resolved) = fill.resolve()? else { return self.context.check() };
        let Some(commands) = self.unless_captured(|| Operation::Fill(*fill))? else { return Ok(()) };
        commands.fill(&resolved)?;
        match wait {
            Wait::Synchronous if fill.is_visible_to_host() => self.context.after_wait(commands.synchronize()),
            _ => Ok(()),
        }
    }

    /// Like [`engine::Stream::build_twin`]. A graph holds no such build, so a captured one leaves the mesh without a twin.
    ///
    /// # Safety
    /// As there.
    pub unsafe fn build_twin(&self, structure: u64, bytes: u64, mesh: engine::Mesh, is_update: bool) -> Result<()> {
        self.context.check()?;
        match self.capture()? {
            Some(_) => engine::forget_twins(structure, bytes),
            // SAFETY: the caller's.
            None => unsafe { self.commands().build_twin(structure, bytes, mesh, is_update) },
        }
        Ok(())
    }

    /// Writes and waits for words of memory, in order.
    pub fn operate_on_words(&self, operations: &[WordOperation]) -> Result<()> {
        operations.iter().try_for_each(WordOperation::check)?;
        match self.unless_captured(|| Operation::Words(operations.into()))? {
            Some(_) => operations.iter().try_for_each(|operation| operation.enqueue(self)),
            None => Ok(()),
        }
    }
}

/// Host code that a stream or a graph runs.
pub trait HostFunction: std::any::Any + Send + Sync {
    /// Runs on a worker thread, while the stream waits.
    fn call(&self);

    /// Whether it waits for streams of its own, which CUDA forbids to a program's functions.
    fn waits(&self) -> bool {
        false
    }
}

impl<F: Fn() + Send + Sync + 'static> HostFunction for F {
    fn call(&self) {
        self();
    }
}
