//! Assertions change nothing while they hold. One that fails is reported, and its block ends whatever it waits for.

use cuvee_ir::{Function, Type, mailbox};

use crate::device::{self, Quirks};
use crate::kernels::{self, GLOBAL, Kernel, SHARED_BYTES};
use crate::thread::MAILBOX;
use crate::{assert_gives, devices, lower, reference, seeds};

/// A word that a thread sets before it fails.
const FAILED: u64 = 1012;

/// A random kernel with an assertion before every other statement, of which a few fail if `fails`.
fn with_assertions(seed: u64, fails: bool) -> (Function, u32) {
    kernels::random(seed, |k: &Kernel, number| {
        let b = k.b;
        if number.is_multiple_of(2) {
            let victim = if fails && number.is_multiple_of(3) { number % 97 } else { u32::MAX };
            let is_victim = b.eq(b.add(k.thread, b.argument(Type::B32, 0)), victim);
            k.fail_if(is_victim, || b.store(GLOBAL, b.u64(FAILED), b.u32(1)));
        }
    })
}

#[test]
fn random_kernels_report_their_failures_and_end() {
    let mut reports = 0;
    for seed in seeds(300..360) {
        let (sound, threads) = with_assertions(seed, false);
        let Some(expected) = reference::outcome(&sound, threads, SHARED_BYTES) else { continue };
        assert_gives(&sound, threads, &expected, &format!("seed {seed}"));

        let (failing, _) = with_assertions(seed, true);
        for (index, capabilities) in devices().iter().enumerate() {
            let lowered = lower(&failing, threads, capabilities);
            let memory = device::run(&lowered, capabilities, Quirks::default())
                .unwrap_or_else(|fault| panic!("{failing}\n{}\nseed {seed}, device {index}: {fault}", lowered.body));
            let is_set = |address: u64| memory.get(address as usize).is_some_and(|&byte| byte != 0);
            assert_eq!(is_set(MAILBOX + mailbox::FAULT), is_set(FAILED), "seed {seed}, device {index}");
            reports += usize::from(is_set(FAILED));
        }
    }
    assert!(reports >= 20, "only {reports} runs failed");
}
