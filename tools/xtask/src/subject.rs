//! The options that the tasks for a real GPU share.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use cuvee_tests::cuvee::Cuvee;
use cuvee_tests::nvcc::Nvcc;

#[derive(clap::Args)]
pub struct Subject {
    /// The command to test [default: a release build under cargo, else the one beside xtask]
    #[arg(long, value_name = "PATH")]
    cuvee: Option<PathBuf>,
    /// Seconds after which one run counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    timeout: u64,
}

impl Subject {
    pub fn cuvee(&self) -> Result<Cuvee> {
        match &self.cuvee {
            Some(path) => Cuvee::at(path),
            None if env::var_os("CARGO").is_some() => Cuvee::build(true),
            None => Cuvee::at(&env::current_exe()?.with_file_name("cuvee")),
        }
    }

    pub fn limit(&self) -> Duration {
        Duration::from_secs(self.timeout)
    }
}

#[derive(clap::Args)]
pub struct Selection {
    /// Take programs from this folder, by name, and build only those that it lacks
    #[arg(long, value_name = "DIR")]
    programs: Option<PathBuf>,
    /// Keep only the names that contain one of these
    filters: Vec<String>,
}

impl Selection {
    pub fn nvcc(&self) -> Result<Nvcc> {
        Ok(Nvcc::find()?.preferring(self.programs.clone()))
    }

    /// Each filter; one that matches everything if none was given.
    pub fn filters(&self) -> Vec<&str> {
        if self.filters.is_empty() { vec![""] } else { self.filters.iter().map(String::as_str).collect() }
    }

    pub fn includes(&self, name: &str) -> bool {
        self.filters().iter().any(|filter| name.contains(filter))
    }
}
