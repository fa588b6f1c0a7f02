//! The files of `cuvee trace`. The reader skips their checksums when it is built for fuzzing.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    _ = cuvee_trace::check(file);
});
