//! Tickets, made of one event at the end of each batch.
//!
//! Resetting an event that something still waits for would make it wait for ever. So each waiter, be it a thread or
//! a batch of another queue, holds the event, and the last holder resets it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use cuvee_runtime_hal::{Result, Ticket};
use level_zero_sys::{self as ze, Status};
use parking_lot::Mutex;

use crate::device::Context;
use crate::{check, output};

const EVENTS_PER_POOL: u32 = 64;

/// The events of one queue.
struct Stock {
    context: Arc<Context>,
    state: Mutex<StockState>,
}

#[derive(Default)]
struct StockState {
    pools: Vec<ze::EventPool>,
    made: Vec<ze::Event>,
    idle: Vec<ze::Event>,
}

impl Stock {
    fn take(&self) -> Result<ze::Event> {
        let (Context { adapter, raw }, mut state) = (&*self.context, self.state.lock());
        if let Some(event) = state.idle.pop() {
            return Ok(event);
        }
        let (pool, index) = (state.made.len() / EVENTS_PER_POOL as usize, state.made.len() as u32 % EVENTS_PER_POOL);
        if pool == state.pools.len() {
            let description =
                ze::EventPoolDesc { flags: ze::EVENT_POOL_HOST_VISIBLE, count: EVENTS_PER_POOL, ..Default::default() };
            // SAFETY: the description is complete, and the device is the context's.
            state.pools.push(output(|pool| unsafe {
                call!(adapter.api, zeEventPoolCreate(*raw, &description, 1, &adapter.device, pool))
            })?);
        }
        let scope = ze::EVENT_SCOPE_HOST;
        let description = ze::EventDesc { index, signal: scope, wait: scope, ..Default::default() };
        // SAFETY: no event has this index of the pool.
        let event =
            output(|event| unsafe { call!(adapter.api, zeEventCreate(state.pools[pool], &description, event)) })?;
        state.made.push(event);
        Ok(event)
    }
}

impl Drop for Stock {
    fn drop(&mut self) {
        let (api, state) = (self.context.api(), self.state.get_mut());
        // SAFETY: every event in use held this.
        unsafe {
            state.made.iter().for_each(|&event| _ = (api.zeEventDestroy)(event));
            state.pools.iter().for_each(|&pool| _ = (api.zeEventPoolDestroy)(pool));
        }
    }
}

pub struct Event {
    stock: Arc<Stock>,
    pub raw: ze::Event,
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event was seen to be signalled, or was never appended, and nothing waits for it.
        if unsafe { (self.stock.context.api().zeEventHostReset)(self.raw) } == Status::SUCCESS {
            self.stock.state.lock().idle.push(self.raw);
        }
    }
}

pub struct Timeline {
    stock: Arc<Stock>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    finished: Ticket,
    /// For each later ticket, its own event and those that its batch waits for.
    running: VecDeque<(Arc<Event>, Vec<Arc<Event>>)>,
}

fn is_signalled(status: Status, function: &str) -> Result<bool> {
    if status == Status::NOT_READY { Ok(false) } else { check(status, function).map(|()| true) }
}

impl Timeline {
    pub fn new(context: &Arc<Context>) -> Self {
        Self { stock: Arc::new(Stock { context: context.clone(), state: Mutex::default() }), state: Mutex::default() }
    }

    pub fn new_event(&self) -> Result<Event> {
        Ok(Event { raw: self.stock.take()?, stock: self.stock.clone() })
    }

    /// Gives the next ticket to a batch that signals `end`.
    pub fn push(&self, end: Event, awaited: Vec<Arc<Event>>) -> Ticket {
        let mut state = self.state.lock();
        state.running.push_back((Arc::new(end), awaited));
        state.finished + state.running.len() as Ticket
    }

    /// The event of a submitted ticket, unless it was seen to have finished.
    pub fn event(&self, ticket: Ticket) -> Option<Arc<Event>> {
        let state = self.state.lock();
        state.running.get(ticket.checked_sub(state.finished + 1)? as usize).map(|(end, _)| end.clone())
    }

    pub fn finished(&self) -> Result<Ticket> {
        let (api, mut state) = (self.stock.context.api(), self.state.lock());
        while let Some((end, _)) = state.running.front()
            // SAFETY: the event is held.
            && is_signalled(unsafe { (api.zeEventQueryStatus)(end.raw) }, "zeEventQueryStatus")?
        {
            state.running.pop_front();
            state.finished += 1;
        }
        Ok(state.finished)
    }

    pub fn wait(&self, ticket: Ticket, timeout: Duration) -> Result<bool> {
        let Some(event) = self.event(ticket) else { return Ok(true) };
        let nanoseconds = timeout.as_nanos().try_into().unwrap_or(u64::MAX);
        // SAFETY: the event is held.
        let status = unsafe { (self.stock.context.api().zeEventHostSynchronize)(event.raw, nanoseconds) };
        Ok(is_signalled(status, "zeEventHostSynchronize")? && self.finished()? >= ticket)
    }

    /// Waits for every batch, or until the device is lost.
    pub fn drain(&self) {
        let state = self.state.lock();
        let last = state.finished + state.running.len() as Ticket;
        drop(state);
        _ = self.wait(last, Duration::MAX);
    }
}
