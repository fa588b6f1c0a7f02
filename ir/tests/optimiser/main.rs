//! Random kernels write the same bytes before and after lowering, with and without assumptions, and stay within
//! their footprints.

mod generate;
mod intervals;
mod machine;

use cuvee_ir::{
    Assumptions, Capabilities, Dialect, Features, LaunchValues, Lowered, Module, Touch, Variant, isolated_regions,
    lower,
};
use fastrand::Rng;
use generate::{PARAMETER_BYTES, random_kernel, random_launch};
use machine::{Launch, Memory, Thread};
use std::collections::BTreeMap;

fn capabilities(rng: &mut Rng) -> Capabilities {
    Capabilities {
        features: if rng.bool() { Features::all() } else { Features::all() - Features::SHARED_VIEWS },
        dialect: Dialect::empty(),
        subgroup_size: 32,
        max_shared_bytes: 1 << 15,
        max_private_bytes: 1 << 12,
        max_inline_argument_bytes: 128,
        matrix_units: Vec::new(),
        address_bias: if rng.bool() { 0 } else { 0xffff_8000_0000_0000 },
    }
}

/// The first, the last or any index.
fn sample(rng: &mut Rng, count: u32) -> u32 {
    [0, count - 1, rng.u32(..count)][rng.usize(..3)]
}

fn assert_within(touches: &[Touch], memory: &Memory, context: &str) {
    for &(address, writes) in &memory.touched {
        let covers = |touch: &Touch| touch.bytes.contains(&address) && touch.written >= writes;
        assert!(touches.iter().any(covers), "{address:#x} is outside {touches:x?}; {context}");
    }
}

/// Runs one invocation of `lowered`, and the threads of the original that it stands for.
fn compare(
    original: &Module,
    lowered: &Lowered,
    launch: &Launch,
    bias: u64,
    rng: &mut Rng,
    context: &str,
) -> Vec<Memory> {
    let grid = lowered.interface.merged_grid.unwrap_or(launch.grid);
    let block = grid.map(|size| sample(rng, size));
    let size = lowered.interface.workgroup_size;
    let invocation = Thread { block, flat: sample(rng, size) };
    let run_original = |thread| launch.run(original.functions.values().next().unwrap(), &[], thread, 0);
    let actual = launch.run(&lowered.body, &lowered.interface.implicit, invocation, bias).written;
    let mut outcomes = groupings(launch, grid, size, invocation)
        .into_iter()
        .map(|threads| threads.into_iter().map(run_original).collect::<Vec<_>>());
    let found = outcomes.find(|originals| agrees(originals, &actual));
    found.unwrap_or_else(|| panic!("{invocation:?} of {launch:x?}; {context}\n{original}\n{}", lowered.body))
}

/// The threads that an invocation may stand for. The interface does not say along which axis a block shrank.
fn groupings(launch: &Launch, grid: [u32; 3], size: u32, invocation: Thread) -> Vec<Vec<Thread>> {
    if let Some(axis) = (0..3).find(|&axis| grid[axis] != launch.grid[axis]) {
        let count = launch.grid[axis].div_ceil(grid[axis]);
        let ids = (0..count).map(|index| invocation.block[axis] * count + index).filter(|&id| id < launch.grid[axis]);
        let in_block = |id| Thread {
            block: std::array::from_fn(|i| if i == axis { id } else { invocation.block[i] }),
            ..invocation
        };
        return vec![ids.map(in_block).collect()];
    }
    let count = launch.block.iter().product::<u32>() / size;
    let along = |axis: usize| {
        let stride: u32 = launch.block[..axis].iter().product();
        let first = invocation.flat / stride * stride * count + invocation.flat % stride;
        (0..count).map(|index| Thread { flat: first + index * stride, ..invocation }).collect()
    };
    (0..3).filter(|&axis| launch.block[axis].is_multiple_of(count)).map(along).collect()
}

/// Threads that race may write anything.
fn agrees(originals: &[Memory], actual: &BTreeMap<u64, u8>) -> bool {
    let races = |(index, memory): (usize, &Memory)| {
        let others = originals.iter().enumerate().filter(|&(other, _)| other != index);
        others.flat_map(|(_, other)| &other.touched).any(|(address, _)| memory.written.contains_key(address))
    };
    originals.iter().enumerate().any(races)
        || *actual == originals.iter().flat_map(|memory| memory.written.clone()).collect()
}

#[test]
fn lowering_keeps_what_random_kernels_write() {
    let seeds = std::env::var("CUVEE_TEST_SEEDS").map_or(300, |count| count.parse().unwrap());
    let (mut bounded, mut isolated_any, mut merged) = (0, 0, 0);
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let (module, launch) = (Module::new(random_kernel(rng), PARAMETER_BYTES), random_launch(rng));
        let module = Module { shared_bytes: generate::SHARED_BYTES, ..module };
        let (capabilities, context) = (capabilities(rng), &format!("seed {seed}"));
        let compile = |variant: &Variant| {
            lower(module.clone(), variant, &capabilities).unwrap_or_else(|error| panic!("{context}: {error}\n{module}"))
        };
        let general = compile(&Variant::new(launch.block));
        let values = LaunchValues { arguments: &launch.arguments, grid: launch.grid, implicit: &|_| None };
        let touches = general.interface.footprint.as_ref().map(|footprint| footprint.touches(values));
        let isolated = touches.as_deref().map_or(0, isolated_regions);
        let assumptions = Assumptions::of_launch(&general.interface.useful_arguments, values, isolated);
        assert!(assumptions.admit(values, isolated));
        let special = compile(&Variant { assumptions, ..Variant::new(launch.block) });
        assert_eq!(special.interface.footprint, general.interface.footprint, "{context}");
        for lowered in [&general, &special].repeat(3) {
            for memory in compare(&module, lowered, &launch, capabilities.address_bias, rng, context) {
                touches.iter().for_each(|touches| assert_within(touches, &memory, &format!("{context}\n{module}")));
            }
        }
        bounded += u64::from(touches.is_some_and(|touches| touches.iter().all(|touch| touch.bytes.end != u64::MAX)));
        isolated_any += u64::from(isolated != 0);
        merged += u64::from(special.interface.merged_grid.is_some());
    }
    assert!(
        bounded > seeds / 4 && isolated_any > seeds / 8 && merged > seeds / 20,
        "{bounded} {isolated_any} {merged}"
    );
}
