//! `cuvee devices`

use std::fmt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use cuvee_runtime::engine::{self, Adapter};
use serde::Serialize;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    style: crate::Style,
}

#[derive(Serialize)]
struct Listings(Vec<Listing>);

#[derive(Serialize)]
struct Listing {
    index: usize,
    name: String,
    backend: &'static str,
    driver: String,
    memory_bytes: u64,
    #[serde(flatten)]
    verdict: Verdict,
}

/// What the self-test found.
#[derive(Serialize)]
#[serde(untagged)]
enum Verdict {
    Usable { subgroup_size: u32, shared_bytes: u32, native: Vec<String>, emulated: Vec<String> },
    Refused { refused: String },
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let listings = Listings(engine::adapters()?.iter().enumerate().map(Listing::new).collect());
    options.style.print(&listings)?;
    Ok(crate::status(listings.0.iter().any(|listing| matches!(listing.verdict, Verdict::Usable { .. }))))
}

/// The device that a program gets unless it chooses another.
pub fn first() -> Result<&'static engine::Device> {
    let device = cuvee_runtime::devices()?.first().context("no device is visible")?;
    Ok(device.open()?)
}

impl Listing {
    fn new((index, adapter): (usize, &'static Adapter)) -> Self {
        let description = adapter.description();
        let verdict = match adapter.open() {
            Ok(device) => Verdict::usable(device),
            Err(error) => Verdict::Refused { refused: error.to_string() },
        };
        Self {
            index,
            name: description.name.clone(),
            backend: description.backend,
            driver: description.driver.clone(),
            memory_bytes: description.memory_bytes,
            verdict,
        }
    }
}

impl Verdict {
    fn usable(device: &engine::Device) -> Self {
        let capabilities = device.capabilities();
        Self::Usable {
            subgroup_size: capabilities.subgroup_size,
            shared_bytes: capabilities.max_shared_bytes,
            native: device.abilities().names(),
            emulated: device.abilities().others().names(),
        }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}: {}", self.index, self.name)?;
        writeln!(out, "  driver:    {}, through {}", self.driver, self.backend)?;
        writeln!(out, "  memory:    {}", ByteSize(self.memory_bytes))?;
        match &self.verdict {
            Verdict::Usable { subgroup_size, shared_bytes, native, emulated } => {
                writeln!(out, "  shared:    {}", ByteSize((*shared_bytes).into()))?;
                writeln!(out, "  subgroups: {subgroup_size} lanes")?;
                writeln!(out, "  native:    {}", native.join(" "))?;
                writeln!(out, "  emulated:  {}", emulated.join(" "))
            }
            Verdict::Refused { refused } => writeln!(out, "  refused:   {refused}"),
        }
    }
}

impl fmt::Display for Listings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|listing| listing.fmt(out))
    }
}
