//! `cuvee devices`

use std::fmt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use cuvee_runtime::engine::{self, Adapter};
use serde::{Deserialize, Serialize};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    style: crate::Style,
}

#[derive(Serialize)]
struct Listings(Vec<Listing>);

#[derive(Serialize, Deserialize)]
pub struct Listing {
    index: usize,
    name: String,
    backend: String,
    driver: String,
    /// The vendor's and the device's number, as `lspci -n` prints them.
    pci_id: String,
    memory_bytes: u64,
    #[serde(flatten)]
    verdict: Verdict,
}

/// What the self-test found.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Verdict {
    Usable { subgroup_size: u32, shared_bytes: u32, native: Vec<String>, emulated: Vec<String> },
    Refused { refused: String },
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let adapters = engine::adapters()?.iter().enumerate();
    let listings = Listings(adapters.map(|(index, adapter)| Listing::new(index, adapter)).collect());
    options.style.print(&listings)?;
    Ok(crate::status(listings.0.iter().any(Listing::is_usable)))
}

/// The device that a program gets unless it chooses another.
pub fn first() -> Result<&'static engine::Device> {
    let device = cuvee_runtime::devices()?.first().context("no device is visible")?;
    Ok(device.open()?)
}

impl Listing {
    /// Opens the device.
    pub fn new(index: usize, adapter: &'static Adapter) -> Self {
        match adapter.open() {
            Ok(device) => Self::with(index, adapter, Verdict::usable(device)),
            Err(error) => Self::refused(index, adapter, error.to_string()),
        }
    }

    pub fn refused(index: usize, adapter: &Adapter, reason: String) -> Self {
        Self::with(index, adapter, Verdict::Refused { refused: reason })
    }

    fn with(index: usize, adapter: &Adapter, verdict: Verdict) -> Self {
        let description = adapter.description();
        Self {
            index,
            name: description.name.clone(),
            backend: description.backend.into(),
            driver: description.driver.clone(),
            pci_id: format!("{:04x}:{:04x}", description.pci.vendor_id, description.pci.device_id),
            memory_bytes: description.memory_bytes,
            verdict,
        }
    }

    pub fn is_usable(&self) -> bool {
        matches!(self.verdict, Verdict::Usable { .. })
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
        writeln!(out, "{}: {} [{}]", self.index, self.name, self.pci_id)?;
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
