//! Lowered barriers and warp operations keep CUDA's meaning on models of every kind of device.

mod assertions;
mod cases;
mod contention;
mod device;
mod growth;
mod indirect_calls;
mod kernels;
mod language;
mod matrices;
mod product_loops;
mod reference;
mod thread;
mod unrolled_products;

use std::ops::Range;

use cuvee_ir::{Capabilities, Dialect, Features, Function, Lowered, Module, Variant};
use device::Quirks;
use kernels::SHARED_BYTES;

fn device(subgroup_size: u32, missing: Features) -> Capabilities {
    Capabilities {
        features: Features::all() - Features::ORDERED_WORKGROUPS - missing,
        dialect: Dialect::empty(),
        subgroup_size,
        max_shared_bytes: 32 << 10,
        max_private_bytes: 4 << 10,
        max_inline_argument_bytes: 128,
        address_bias: 0,
        matrix_units: Vec::new(),
    }
}

fn devices() -> [Capabilities; 4] {
    let warps = Features::SUBGROUP32;
    let progress = Features::SUBGROUP_PROGRESS;
    [
        device(32, Features::empty()),
        device(64, Features::empty()),
        device(32, progress | Features::SUBGROUP_REDUCE),
        device(8, warps | progress),
    ]
}

fn lower(function: &Function, threads: u32, capabilities: &Capabilities) -> Lowered {
    let module = Module { shared_bytes: SHARED_BYTES, ..Module::new(function.clone(), 8) };
    cuvee_ir::lower(module, &Variant::new([threads, 1, 1]), capabilities)
        .unwrap_or_else(|error| panic!("{error}\n{function}"))
}

fn assert_gives(function: &Function, threads: u32, expected: &[u8], name: &str) {
    for (index, capabilities) in devices().iter().enumerate() {
        let lowered = lower(function, threads, capabilities);
        let quirks = Quirks { backwards: index % 2 == threads as usize / 8 % 2, ..Quirks::default() };
        let fault = match device::run(&lowered, capabilities, quirks) {
            Ok(memory) => {
                (0..expected.len()).find(|&at| memory[at] != expected[at]).map(|at| format!("word {} is wrong", at / 4))
            }
            Err(fault) => Some(fault),
        };
        if let Some(fault) = fault {
            panic!("{function}\n{}\n{name}, {threads} threads, device {index}: {fault}", lowered.body);
        }
    }
}

/// `CUVEE_SEEDS=FIRST..END` gives others.
fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(seeds) = std::env::var("CUVEE_SEEDS") else { return usual };
    let (first, end) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn random_kernels_agree_with_independent_threads() {
    let seeds = seeds(0..200);
    let mut defined = 0;
    for seed in seeds.clone() {
        let (function, threads) = kernels::random(seed, |_, _| ());
        if let Some(expected) = reference::outcome(&function, threads, SHARED_BYTES) {
            assert_gives(&function, threads, &expected, &format!("seed {seed}"));
            defined += 1;
        }
    }
    assert!(2 * defined >= seeds.count(), "only {defined} kernels have a defined result");
}
