//! Fatbins, with each compression.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    cuvee_properties::image(file);
});
