//! Entries of the disk cache. A damaged one is never believed, and any bytes under a right checksum decode or do not.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use cuvee_ir::{Capabilities, Interface};
use cuvee_runtime::cache::{Cache, Key};
use serde::ser::{Serialize, SerializeTuple, Serializer};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
static CACHE: LazyLock<Cache> = LazyLock::new(|| Cache::open(Some(FOLDER.path().into()), 1 << 30));

/// Is stored as just these bytes.
struct Raw<'a>(&'a [u8]);

impl Serialize for Raw<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tuple = serializer.serialize_tuple(self.0.len())?;
        self.0.iter().try_for_each(|byte| tuple.serialize_element(byte))?;
        tuple.end()
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let key = Key::new("fuzz", &());
    CACHE.put(key, &Raw(bytes));
    assert_eq!(CACHE.get::<u8>(key), bytes.first().copied());
    _ = CACHE.get::<(Interface, Vec<u8>, Vec<u8>)>(key);
    _ = CACHE.get::<Result<Capabilities, String>>(key);

    let path = FOLDER.path().join(key.to_string());
    let whole = fs::read(&path).unwrap();
    let damaged: Vec<u8> = whole.iter().zip(bytes).map(|(byte, noise)| byte ^ noise).collect();
    fs::write(&path, &damaged).unwrap();
    assert_eq!(CACHE.get::<()>(key), None);
});
