//! `CUVEE_FAULT`: makes chosen calls into a back end fail, to test what a program then sees.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use cuvee_ir::{Capabilities, Interface, Lowered};
use cuvee_runtime_hal::{self as hal, Batch, Block, Placement, Result, Ticket};
use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Call {
    Open,
    Allocate,
    Import,
    Physical,
    Reserve,
    Map,
    Pipeline,
    Record,
    Elapsed,
    Submit,
    Finished,
    Wait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    loses_device: bool,
    call: Call,
    /// The first and the last of those calls to fail, counted from 1.
    numbers: [u64; 2],
}

impl Fault {
    /// Reads `device_lost:submit:3` or `out_of_memory:allocate:2-9`.
    pub fn parse(text: &str) -> Option<Self> {
        let [kind, call, numbers] = text.split(':').collect::<Vec<_>>()[..] else { return None };
        let (first, last) = numbers.split_once('-').unwrap_or((numbers, numbers));
        let loses_device = ["out_of_memory", "device_lost"].iter().position(|&known| known == kind)? == 1;
        Some(Self { loses_device, call: call.parse().ok()?, numbers: [first.parse().ok()?, last.parse().ok()?] })
    }

    pub fn open(self, adapter: &dyn hal::Adapter) -> Result<Box<dyn hal::Device>> {
        let injector: &'static _ =
            Box::leak(Box::new(Injector { fault: self, lost: false.into(), tails: Mutex::default() }));
        injector.before(Call::Open)?;
        let real: &'static dyn hal::Device = Box::leak(adapter.open()?);
        let queue = |(index, queue): (_, &'static Box<_>)| Box::new(Queue { injector, real: &**queue, index }) as _;
        *injector.tails.lock() = real.queues().iter().map(|queue| (&**queue, 0)).collect();
        Ok(Box::new(Device { injector, real, queues: real.queues().iter().enumerate().map(queue).collect() }))
    }
}

struct Injector {
    fault: Fault,
    lost: AtomicBool,
    /// Each real queue, and its last ticket.
    tails: Mutex<Vec<(&'static dyn hal::Queue, Ticket)>>,
}

impl Injector {
    fn before(&self, call: Call) -> Result<()> {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let Fault { loses_device, numbers: [first, last], .. } = self.fault;
        if call == self.fault.call && (first..=last).contains(&(CALLS.fetch_add(1, Ordering::Relaxed) + 1)) {
            log::error!("CUVEE_FAULT fails a call of {call}");
            if !loses_device {
                return Err(hal::Error::OutOfMemory);
            }
            self.lost.store(true, Ordering::SeqCst);
        }
        if !self.lost.load(Ordering::SeqCst) {
            return Ok(());
        }
        // A device that is really lost runs nothing any more.
        self.tails.lock().iter().for_each(|&(queue, ticket)| _ = queue.wait(ticket, Duration::from_secs(60)));
        Err(hal::Error::DeviceLost)
    }
}

struct Device {
    injector: &'static Injector,
    real: &'static dyn hal::Device,
    queues: Vec<Box<dyn hal::Queue>>,
}

impl Device {
    fn real(&self, call: Call) -> Result<&dyn hal::Device> {
        self.injector.before(call).map(|()| self.real)
    }
}

impl hal::Device for Device {
    fn addresses(&self) -> hal::Addresses {
        self.real.addresses()
    }

    fn allocate(&self, placement: Placement, bytes: u64) -> Result<Box<dyn Block>> {
        self.real(Call::Allocate)?.allocate(placement, bytes)
    }

    unsafe fn import(&self, host: u64, bytes: u64) -> Result<Box<dyn Block>> {
        // SAFETY: the caller's.
        unsafe { self.real(Call::Import)?.import(host, bytes) }
    }

    fn import_granule(&self) -> u64 {
        self.real.import_granule()
    }

    fn physical(&self, bytes: u64) -> Result<Box<dyn hal::Physical>> {
        self.real(Call::Physical)?.physical(bytes)
    }

    fn reserve(&self, hint: u64, bytes: u64) -> Result<Box<dyn Block>> {
        self.real(Call::Reserve)?.reserve(hint, bytes)
    }

    unsafe fn map(&self, physical: &dyn hal::Physical, pointer: u64, bytes: u64) -> Result<Box<dyn Block>> {
        // SAFETY: the caller's.
        unsafe { self.real(Call::Map)?.map(physical, pointer, bytes) }
    }

    fn reach(&self, peer: u32) -> Result<()> {
        self.real.reach(peer)
    }

    fn ray_queries(&self) -> Option<&dyn hal::RayQueries> {
        self.real.ray_queries()
    }

    fn sharing(&self) -> Option<&dyn hal::Sharing> {
        self.real.sharing()
    }

    fn available_memory(&self) -> Option<u64> {
        self.real.available_memory()
    }

    fn compile(&self, kernel: &Lowered, capabilities: &Capabilities) -> cuvee_ir::Result<Vec<u8>> {
        self.real.compile(kernel, capabilities)
    }

    fn pipeline(&self, code: &[u8], interface: &Interface, cache: &[u8]) -> Result<Arc<dyn hal::Pipeline>> {
        self.real(Call::Pipeline)?.pipeline(code, interface, cache)
    }

    fn queues(&self) -> &[Box<dyn hal::Queue>] {
        &self.queues
    }

    unsafe fn record(&self, batch: &Batch) -> Result<Arc<dyn hal::Recording>> {
        // SAFETY: the caller's.
        unsafe { self.real(Call::Record)?.record(batch) }
    }

    fn elapsed_nanoseconds(&self, start_slot: u32, end_slot: u32) -> Result<f64> {
        self.real(Call::Elapsed)?.elapsed_nanoseconds(start_slot, end_slot)
    }
}

struct Queue {
    injector: &'static Injector,
    real: &'static dyn hal::Queue,
    index: usize,
}

impl hal::Queue for Queue {
    fn copies_only(&self) -> bool {
        self.real.copies_only()
    }

    fn is_spare(&self) -> bool {
        self.real.is_spare()
    }

    unsafe fn submit(&self, batch: &Batch) -> Result<Ticket> {
        self.injector.before(Call::Submit)?;
        let mut tails = self.injector.tails.lock();
        if self.injector.lost.load(Ordering::SeqCst) {
            return Err(hal::Error::DeviceLost);
        }
        // SAFETY: the caller's.
        unsafe { self.real.submit(batch) }.inspect(|&ticket| tails[self.index].1 = ticket)
    }

    fn finished(&self) -> Result<Ticket> {
        self.injector.before(Call::Finished).and_then(|()| self.real.finished())
    }

    fn wait(&self, ticket: Ticket, timeout: Duration) -> Result<bool> {
        self.injector.before(Call::Wait).and_then(|()| self.real.wait(ticket, timeout))
    }
}
