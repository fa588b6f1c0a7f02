//! Loads in the background the pipelines that the last run of the same command used, so that first launches find them.

use std::env;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{background, compile};
use crate::Error;
use crate::cache::{Cache, Key};
use crate::engine::{self, Pipeline};

/// The most that a run loads for nothing, if it goes another way than the last.
const MOST_PIPELINES: usize = 256;

/// Empty until the background or a launch has tried to load it.
type Slot = Arc<OnceLock<Option<Pipeline>>>;

/// The state for one device, from its first context on.
#[derive(Default)]
pub struct Preload(OnceLock<Mutex<State>>);

struct State {
    /// Where the cache has the list.
    list: Key,
    /// Those of the last run that this one has not asked for yet.
    expected: FxHashMap<Key, Slot>,
    /// In the order of their first use.
    used: Vec<Key>,
    /// This run has used one that the last did not.
    differs: bool,
    /// A job is about to write the list.
    is_save_queued: bool,
}

/// Only the first call for a device does anything.
pub fn start(device: &'static engine::Device) {
    device.preload.0.get_or_init(|| {
        let command: Vec<_> = env::args_os().map(|argument| argument.into_encoded_bytes()).collect();
        let list = Key::new("pipelines of a command", &(command, compile::compiler_of(device)));
        let keys: Vec<Key> = Cache::global().get(list).unwrap_or_default();
        let slots: Vec<_> = keys.into_iter().map(|key| (key, Slot::default())).collect();
        let expected = slots.iter().cloned().collect();
        if !slots.is_empty() {
            background::run(move || slots.into_iter().for_each(|(key, slot)| _ = fill(&slot, device, key)));
        }
        Mutex::new(State { list, expected, used: Vec::new(), differs: false, is_save_queued: false })
    });
}

fn fill<'a>(slot: &'a Slot, device: &engine::Device, key: Key) -> Option<&'a Pipeline> {
    slot.get_or_init(|| compile::from_disk(device, key)?.ok()).as_ref()
}

/// The pipeline, if the last run used it too. That takes no longer than loading it would.
pub fn take(device: &'static engine::Device, key: Key) -> Option<Pipeline> {
    let state = device.preload.0.get()?;
    let slot = state.lock().expected.remove(&key)?;
    let pipeline = fill(&slot, device, key)?.clone();
    log::debug!("pipeline {key} was expected");
    add_to_list(state, key);
    Some(pipeline)
}

/// Tells of a pipeline that is in the cache now, and that [`take`] did not have.
pub fn remember(device: &'static engine::Device, key: Key) {
    if let Some(state) = device.preload.0.get().filter(|_| Cache::global().is_usable()) {
        state.lock().differs = true;
        add_to_list(state, key);
    }
}

fn add_to_list(state: &'static Mutex<State>, key: Key) {
    let mut locked = state.lock();
    if locked.used.len() == MOST_PIPELINES || locked.used.contains(&key) {
        return;
    }
    locked.used.push(key);
    if locked.differs && !std::mem::replace(&mut locked.is_save_queued, true) {
        background::run(|| save(state));
    }
}

fn save(state: &Mutex<State>) {
    /// Keeps an older list from being written over a newer one.
    static WRITING: Mutex<()> = Mutex::new(());
    let _writing = WRITING.lock();
    let mut locked = state.lock();
    locked.is_save_queued = false;
    let list = locked.list;
    let used = locked.used.clone();
    drop(locked);
    put_from_background(list, &used);
}

/// An exit waits for this, and so leaves no half of a file.
pub(super) fn put_from_background(key: Key, value: &impl serde::Serialize) {
    _ = engine::guarded(|| {
        Cache::global().put(key, value);
        Ok::<_, Error>(())
    });
}
