//! Keeps two threads from compiling the same pipeline at once.

use parking_lot::{Condvar, Mutex};

use crate::cache::Key;

static CLAIMED: Mutex<Vec<Key>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

/// The right to make an entry of the cache.
pub(super) struct Claim(Key);

impl Claim {
    /// Waits for any other thread that has it. The entry may then be there.
    pub fn new(key: Key) -> Self {
        let mut claimed = CLAIMED.lock();
        RELEASED.wait_while(&mut claimed, |claimed| claimed.contains(&key));
        claimed.push(key);
        Self(key)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.lock().retain(|&key| key != self.0);
        RELEASED.notify_all();
    }
}
