//! `cargo xtask test`: everything that CI checks.

use std::time::Instant;

use anyhow::{Result, ensure};
use cuvee_tests::cuvee::{cargo, target_folder};
use cuvee_tests::process::Run;
use cuvee_tests::rigs;

const STEPS: [&[&str]; 3] = [
    &["fmt", "--all", "--check"],
    &["clippy", "--workspace", "--all-targets", "--keep-going", "--", "-D", "warnings"],
    &["test", "--workspace", "--no-fail-fast"],
];

pub fn run() -> Result<()> {
    let environment = rigs::environment("lavapipe")?;
    let mut failures = Vec::new();
    for step in STEPS {
        let start = Instant::now();
        // `cargo test --workspace` builds the command, so the end-to-end tests need not.
        let cuvee = target_folder().join("debug/cuvee");
        let outcome = cargo().args(step).envs(environment.clone()).env("CUVEE", cuvee).foreground();
        eprintln!("cargo {} took {} s", step[0], start.elapsed().as_secs());
        failures.extend(outcome.err().map(|error| error.to_string()));
    }
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}
