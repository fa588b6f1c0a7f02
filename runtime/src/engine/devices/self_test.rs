//! Checks what a driver claims by running small kernels, once for each driver. Nothing here can hang a device.

use cuvee_ir::{
    self as ir, Builder, Capabilities, Features, Function, Module, Op, Space, Special, Synchronize, Type, Value, Warp,
};

use crate::cache::{Cache, Key};
use crate::engine::work::kernels;
use crate::engine::{Access, Description, Device, DeviceKind, Launch};
use crate::{Code, Error, Result};

/// Well past the 65,535 at which old versions of lavapipe leave a loop.
const ITERATIONS: u32 = 100_000;
/// Two warps, or one subgroup of 64.
const THREADS: u32 = 64;

/// The device's true capabilities, or why its driver is refused.
pub fn capabilities(device: &'static Device) -> Result<Capabilities> {
    let description = device.description();
    let key = Key::new("self-test", &(&description.driver_identity, &description.capabilities));
    // A refusal is not kept, so that one bad moment does not bar the device for good.
    Cache::global().get_or_make(key, || examine(device)?.map_err(|fault| refusal(description, &fault)))
}

fn refusal(description: &Description, fault: &str) -> Error {
    let Description { name, driver, .. } = description;
    let remedy = match description.kind {
        DeviceKind::Software => "update the driver (lavapipe works from Mesa 26)",
        _ => {
            "update the driver, or install its maker's other one (ROCm, Level Zero or Vulkan), and report the output of `cuvee doctor`"
        }
    };
    Code::NoDevice.because(format_args!("{name} ({driver}) {fault}; {remedy}"))
}

fn examine(device: &'static Device) -> Result<Result<Capabilities, String>> {
    let mut capabilities = device.description().capabilities.clone();
    let step = |state: u32| state.wrapping_mul(state | 3).wrapping_add(1);
    let mut words = [ITERATIONS, 1];
    run(device, long_loop(), &capabilities, 1, &mut words)?;
    if words != [ITERATIONS, (0..ITERATIONS).fold(1, |state, _| step(state))] {
        return Ok(Err(format!(
            "ends a loop of {ITERATIONS} iterations after {}, so results would be wrong",
            words[0]
        )));
    }

    if capabilities.has(Features::SUBGROUP32) {
        let mut words = [0; THREADS as usize];
        run(device, mirror_warps(), &capabilities, THREADS, &mut words)?;
        if !words.into_iter().eq((0..THREADS).map(|thread| thread ^ 31)) {
            log::warn!("the driver's subgroups are narrower than it says");
            capabilities.features -= Features::SUBGROUP32;
        }
    }
    let mut run = |probe, capabilities: &_, threads, words: &mut _| run(device, probe, capabilities, threads, words);
    if let Some(fault) = ir::passes::float::probe(&mut capabilities, &mut run)? {
        return Ok(Err(fault));
    }
    // A driver's matrices may not work, but a want of memory says nothing of that, and must not go into the cache.
    let mut had_memory = true;
    ir::passes::matrix::probe(&mut capabilities, &mut |probe, capabilities: &_, threads, words: &mut _| {
        run(probe, capabilities, threads, words).inspect_err(|error| had_memory &= error.code != Code::OutOfMemory)
    });
    Code::OutOfMemory.unless(had_memory).and(device.check()).map(|()| Ok(capabilities))
}

/// A kernel whose one parameter points to words.
fn probe(body: impl FnOnce(&Builder, Value)) -> Module {
    let mut function = Function::new("probe", &[], &[]);
    let b = Builder::new(&mut function);
    body(&b, b.argument(Type::B64, 0));
    b.terminate(ir::Terminator::Exit);
    Module::new(function, 8)
}

/// Steps word 1 as often as word 0 says, in a way that no compiler can shorten, and notes how often it did.
fn long_loop() -> Module {
    probe(|b, words| {
        let global = ir::Access::plain(Space::Global);
        let given = b.load_vector(global, Type::B32, 2, words);
        let state = b.while_loop(
            [b.u32(0), given[1]],
            |[count, _]| b.lt_u(count, given[0]),
            |[count, state]| [b.add(count, 1), b.add(b.mul(state, b.or(state, 3)), 1)],
        );
        b.store_vector(global, words, &state);
    })
}

/// Each thread stores the index of the thread at the other end of its warp.
fn mirror_warps() -> Module {
    probe(|b, words| {
        let thread = b.special(Special::FlatThreadId);
        let shuffle = Op::Sync(Synchronize::Warp(Warp::Shuffle));
        let other = b.op(shuffle, &[b.u32(u32::MAX), thread, b.xor(b.lane(), 31)], Type::B32);
        b.store(ir::Access::plain(Space::Global), b.add(words, b.resize_u(b.mul(thread, 4), Type::B64)), other);
    })
}

/// Runs one block of a probe on a copy of `words`, and copies them back.
fn run(
    device: &'static Device,
    probe: Module,
    capabilities: &Capabilities,
    threads: u32,
    words: &mut [u32],
) -> Result<()> {
    let (_, pipeline) = kernels::build(device, probe, threads, capabilities)?;
    let memory = device.lease(&device.staging, size_of_val(words) as u64)?;
    let parameters = memory.pointer.to_le_bytes();
    let access = Access::EVERYTHING;
    let launch = Launch::of_one_block(&pipeline, &parameters, &access);
    // SAFETY: the lease is mapped and large enough, and the probe touches only it, between the two copies.
    unsafe {
        std::ptr::copy_nonoverlapping(words.as_ptr(), memory.pointer as *mut u32, words.len());
        device.perform(|stream| stream.launch(&launch))?;
        std::ptr::copy_nonoverlapping(memory.pointer as *const u32, words.as_mut_ptr(), words.len());
    }
    Ok(())
}
