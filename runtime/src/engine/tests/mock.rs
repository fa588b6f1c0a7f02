//! A back end in host memory that logs what it is given. It runs copies and fills, and only times dispatches.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use cuvee_ir::{Capabilities, Dialect, Features, Implicit, Interface, Lowered};
use cuvee_runtime_hal::{self as hal, Batch, Command, Description, DeviceKind, Limits, Pci, Placement, Ticket};
use parking_lot::Mutex;

use crate::engine::{Device, Pipeline};

pub const MEMORY_BYTES: u64 = 64 << 20;
/// Two run kernels and two copy.
pub const QUEUES: usize = 4;
pub const MAX_GROUPS: u32 = 1000;

#[derive(Default)]
pub struct State {
    /// While set, nothing finishes.
    pub paused: bool,
    pub lost: bool,
    pub refuses_imports: bool,
    /// The placement of each.
    pub blocks_made: Vec<Placement>,
    pub time_per_block: Duration,
    /// Everything that was submitted, by queue.
    pub log: [Vec<Batch>; QUEUES],
    unfinished: [VecDeque<Batch>; QUEUES],
    finished: [Ticket; QUEUES],
    clock: Duration,
    timestamps: Vec<Duration>,
}

#[derive(Clone, Default)]
pub struct Mock(pub Arc<Mutex<State>>);

pub fn description(kind: DeviceKind) -> Description {
    Description {
        name: format!("{kind:?}"),
        backend: "mock",
        driver: String::new(),
        driver_identity: b"mock".into(),
        uuid: [0; 16],
        luid: None,
        kind,
        pci: Pci::default(),
        memory_bytes: MEMORY_BYTES,
        compute_units: 2,
        threads_per_unit: 1024,
        shared_bytes_per_unit: 64 << 10,
        clock_megahertz: 1000,
        limits: Limits {
            max_groups: [MAX_GROUPS; 3],
            max_workgroup_size: 1024,
            kernel_queues: 1,
            copy_queues: 0,
            unmaps_at_exit: false,
            watchdog: false,
            longest_dispatch: None,
            separate_copy_engine: false,
            dozes: false,
            imports_host_memory: true,
            maps_memory: false,
            reserves_addresses: false,
            shares_blocks: false,
            shares_physical: false,
            shares_timelines: false,
            peers: None,
            concurrent_host_access: true,
            has_uncached_memory: true,
            caches_windows: kind != DeviceKind::Discrete,
        },
        capabilities: Capabilities {
            features: Features::all() - Features::ORDERED_WORKGROUPS,
            dialect: Dialect::all(),
            subgroup_size: 32,
            max_shared_bytes: 48 << 10,
            max_private_bytes: 4096,
            max_inline_argument_bytes: 128,
            address_bias: 0,
            matrix_units: Vec::new(),
        },
    }
}

pub fn open(watchdog: Option<Duration>) -> (Mock, &'static Device) {
    open_with(QUEUES, watchdog)
}

pub fn open_with(queues: usize, watchdog: Option<Duration>) -> (Mock, &'static Device) {
    open_as(DeviceKind::Discrete, queues, watchdog)
}

/// Only a discrete device lacks windows.
pub fn open_as(kind: DeviceKind, queues: usize, watchdog: Option<Duration>) -> (Mock, &'static Device) {
    open_described(description(kind), queues, watchdog)
}

pub fn open_described(
    mut description: Description,
    queues: usize,
    watchdog: Option<Duration>,
) -> (Mock, &'static Device) {
    let mock = Mock::default();
    description.limits.copy_queues = queues.saturating_sub(2);
    let queues = (0..queues).map(|index| Box::new(Queue(mock.clone(), index)) as _).collect();
    let hal = Hal { mock: mock.clone(), queues, has_windows: description.kind != DeviceKind::Discrete };
    (mock, Device::new(Box::new(hal), description, watchdog))
}

/// A pipeline without parameters whose implicit values each take 8 bytes.
pub fn pipeline(device: &Device, implicit: &[Implicit], scratch_bytes_per_block: u64) -> Pipeline {
    let interface = Interface {
        argument_bytes: 8 * implicit.len() as u32,
        implicit: implicit.iter().copied().zip((0..).step_by(8)).collect(),
        scratch_bytes_per_block,
        footprint: Some(cuvee_ir::Footprint { formulas: Vec::new(), regions: Vec::new() }),
        ..Interface::default()
    };
    device.pipeline(&[], &interface, &[]).unwrap()
}

impl Mock {
    pub fn pause(&self, paused: bool) {
        self.0.lock().paused = paused;
    }

    /// A letter for each command that a queue was given: Dispatch, Copy, Fill, Timestamp, Replay, and `|` for a barrier.
    pub fn letters(&self, queue: usize) -> String {
        self.0.lock().log[queue].iter().flat_map(|batch| &batch.commands).map(letter).collect()
    }

    /// The groups and the arguments of each dispatch, by batch of the first queue.
    pub fn dispatches(&self) -> Vec<Vec<([u32; 3], Vec<u64>)>> {
        let of = |batch: &Batch| {
            let words = |span| batch.bytes(span).as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
            let dispatch = |command: &Command| match *command {
                Command::Dispatch { groups, arguments, .. } => Some((groups, words(arguments))),
                _ => None,
            };
            batch.commands.iter().filter_map(dispatch).collect()
        };
        self.0.lock().log[0].iter().map(of).collect()
    }
}

fn letter(command: &Command) -> char {
    match command {
        Command::Dispatch { .. } => 'D',
        Command::Copy { .. } => 'C',
        Command::Fill { .. } => 'F',
        Command::Refresh(_) | Command::Build(_) => 'I',
        Command::Barrier => '|',
        Command::Timestamp { .. } => 'T',
        Command::Replay(_) => 'R',
    }
}

impl State {
    fn advance(&mut self) {
        for queue in (0..QUEUES).filter(|_| !self.paused).collect::<Vec<_>>() {
            let finished = self.finished;
            let is_ready = |batch: &mut Batch| batch.after.iter().all(|&(other, ticket)| finished[other] >= ticket);
            while let Some(batch) = self.unfinished[queue].pop_front_if(is_ready) {
                batch.commands.iter().for_each(|command| self.run(command));
                self.finished[queue] += 1;
            }
        }
    }

    fn run(&mut self, command: &Command) {
        match *command {
            // SAFETY: the contract of `submit`.
            Command::Copy { to, from, bytes } => unsafe { std::ptr::copy(from as *const u8, to as _, bytes as usize) },
            Command::Fill { to, bytes, word } => {
                // SAFETY: the contract of `submit`.
                unsafe { std::slice::from_raw_parts_mut(to as *mut u32, bytes as usize / 4) }.fill(word);
            }
            Command::Dispatch { groups, .. } => {
                let time = self.time_per_block * groups.iter().product();
                std::thread::sleep(time);
                self.clock += time;
            }
            Command::Timestamp { slot } => {
                self.timestamps.resize(self.timestamps.len().max(slot as usize + 1), Duration::ZERO);
                self.timestamps[slot as usize] = self.clock;
            }
            Command::Replay(ref recording) => {
                let Recording(batch) = (&**recording as &dyn std::any::Any).downcast_ref().unwrap();
                batch.commands.iter().for_each(|command| self.run(command));
            }
            Command::Refresh(_) | Command::Build(_) | Command::Barrier => {}
        }
    }
}

struct Queue(Mock, usize);

impl hal::Queue for Queue {
    fn copies_only(&self) -> bool {
        self.1 >= 2
    }

    fn is_spare(&self) -> bool {
        self.1 + 1 == QUEUES
    }

    unsafe fn submit(&self, batch: &Batch) -> hal::Result<Ticket> {
        let mut state = self.0.0.lock();
        assert!(batch.after.iter().all(|&(other, ticket)| ticket <= state.log[other].len() as Ticket));
        state.log[self.1].push(batch.clone());
        state.unfinished[self.1].push_back(batch.clone());
        Ok(state.log[self.1].len() as Ticket)
    }

    fn finished(&self) -> hal::Result<Ticket> {
        let mut state = self.0.0.lock();
        state.advance();
        if state.lost { Err(hal::Error::DeviceLost) } else { Ok(state.finished[self.1]) }
    }

    fn wait(&self, ticket: Ticket, _: Duration) -> hal::Result<bool> {
        std::thread::sleep(Duration::from_micros(100));
        Ok(self.finished()? >= ticket)
    }
}

struct Block {
    pointer: u64,
    has_window: bool,
    _bytes: Vec<u8>,
}

impl hal::Block for Block {
    fn pointer(&self) -> u64 {
        self.pointer
    }

    fn window(&self) -> Option<u64> {
        self.has_window.then_some(self.pointer)
    }
}

struct Kernel;

impl hal::Pipeline for Kernel {
    fn cache(&self) -> hal::Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn statistics(&self) -> hal::Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }
}

struct Recording(Batch);

impl hal::Recording for Recording {}

struct Hal {
    mock: Mock,
    queues: Vec<Box<dyn hal::Queue>>,
    has_windows: bool,
}

impl hal::Device for Hal {
    fn allocate(&self, placement: Placement, bytes: u64) -> hal::Result<Box<dyn hal::Block>> {
        self.mock.0.lock().blocks_made.push(placement);
        let mut bytes = vec![0; bytes as usize + 512];
        let pointer = (bytes.as_mut_ptr() as u64).next_multiple_of(512);
        Ok(Box::new(Block { pointer, has_window: self.has_windows, _bytes: bytes }))
    }

    unsafe fn import(&self, host: u64, _: u64) -> hal::Result<Box<dyn hal::Block>> {
        if self.mock.0.lock().refuses_imports {
            return Err(hal::Error::Unsupported("these pages are a file's".into()));
        }
        Ok(Box::new(Block { pointer: host, has_window: false, _bytes: Vec::new() }))
    }

    fn physical(&self, _: u64) -> hal::Result<Box<dyn hal::Physical>> {
        unreachable!("the mock says that it maps no memory")
    }

    unsafe fn map(&self, _: &dyn hal::Physical, _: u64, _: u64) -> hal::Result<Box<dyn hal::Block>> {
        unreachable!("the mock says that it maps no memory")
    }

    fn available_memory(&self) -> Option<u64> {
        None
    }

    fn compile(&self, _: &Lowered, _: &Capabilities) -> cuvee_ir::Result<Vec<u8>> {
        Err(cuvee_ir::Error::unsupported("the mock runs no kernels"))
    }

    fn pipeline(&self, _: &[u8], _: &Interface, _: &[u8]) -> hal::Result<Arc<dyn hal::Pipeline>> {
        Ok(Arc::new(Kernel))
    }

    fn queues(&self) -> &[Box<dyn hal::Queue>] {
        &self.queues
    }

    unsafe fn record(&self, batch: &Batch) -> hal::Result<Arc<dyn hal::Recording>> {
        Ok(Arc::new(Recording(batch.clone())))
    }

    fn elapsed_nanoseconds(&self, start: u32, end: u32) -> hal::Result<f64> {
        let [start, end] = [start, end].map(|slot| self.mock.0.lock().timestamps[slot as usize].as_nanos() as f64);
        Ok(end - start)
    }
}

pub struct Adapter(pub Description);

impl hal::Adapter for Adapter {
    fn description(&self) -> &Description {
        &self.0
    }

    fn open(&self) -> hal::Result<Box<dyn hal::Device>> {
        Err(hal::Error::Unsupported("it is only listed".into()))
    }
}
