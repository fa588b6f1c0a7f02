//! Random kernels against the reference evaluator.

use std::fs;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use cuvee_known_answers::random::{STATEMENTS, check};
use cuvee_tests::cuvee::target_folder;
use cuvee_tests::driver;
use libtest_mimic::Trial;

use crate::lab::{LIMIT, Lab, SUBGROUP_SIZES, tools, validate};
use crate::trial;

const KERNELS: u64 = 300;
const KERNELS_PER_TRIAL: u64 = 25;
const SHRINK_LIMIT: Duration = Duration::from_secs(20);

pub fn trials() -> Vec<Trial> {
    let firsts = (0..KERNELS).step_by(KERNELS_PER_TRIAL as usize);
    let trials = firsts.zip(SUBGROUP_SIZES.into_iter().cycle()).map(|(first, size)| {
        trial(format!("random::from_{first}::subgroup_{size}"), move || agree(first..first + KERNELS_PER_TRIAL, size))
    });
    trials.collect()
}

fn agree(seeds: Range<u64>, subgroup_size: u32) -> Result<()> {
    let lab = Lab::new(subgroup_size)?;
    let library = tools()?.cuvee.library_folder()?.join("libcuda.so.1");
    let mut worker = driver::worker(library.as_os_str(), lab.environment.clone(), LIMIT)?;
    for seed in seeds {
        if let Some(mut failure) = check(seed, STATEMENTS, &mut worker)? {
            failure.shrink(&mut worker, Instant::now() + SHRINK_LIMIT)?;
            let path = target_folder().join(format!("random-{seed}.ptx"));
            fs::write(&path, failure.report())?;
            bail!("{failure}\nThe shrunk kernel is {}", path.display());
        }
    }
    validate(&lab.dump())
}
