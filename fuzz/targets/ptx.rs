//! PTX, through to validated SPIR-V.
#![no_main]

use cuvee_properties::mutate;
use fastrand::Rng;
use libfuzzer_sys::{fuzz_crossover, fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|text: &[u8]| {
    cuvee_properties::ptx(text);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    // The lexer and the parser need damaged bytes, and the rest of the compiler needs PTX that gets past them.
    if seed % 8 == 0 {
        return fuzzer_mutate(data, size, max_size);
    }
    let text = data[..size].to_vec();
    edit(&text, &text, &mut data[..max_size], seed)
});

fuzz_crossover!(|text: &[u8], donor: &[u8], out: &mut [u8], seed: u32| { edit(text, donor, out, seed) });

fn edit(text: &[u8], donor: &[u8], out: &mut [u8], seed: u32) -> usize {
    let [text, donor] = [text, donor].map(String::from_utf8_lossy);
    let edited = mutate::edit(&text, &donor, &mut Rng::with_seed(seed.into()));
    let size = edited.len().min(out.len());
    out[..size].copy_from_slice(&edited.as_bytes()[..size]);
    size
}
