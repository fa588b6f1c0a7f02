//! Keeps the driver in a child process, so that a kernel that crashes or hangs it is one more failure.
//!
//! The child is this same executable. It reads one launch and writes one result a line, as JSON.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::driver::{Driver, Launch};
use crate::rigs::Environment;

/// Names the library that a child loads.
const LIBRARY_VARIABLE: &str = "CUVEE_RANDOM_WORKER";

pub struct Worker {
    environment: Environment,
    limit: Duration,
    session: Option<Session>,
}

struct Session {
    child: Child,
    requests: ChildStdin,
    replies: Receiver<io::Result<String>>,
    stderr: NamedTempFile,
}

/// Call this first in `main`. It returns unless this process is a [`Worker`]'s child.
pub fn serve_if_asked() {
    if let Some(library) = env::var_os(LIBRARY_VARIABLE) {
        process::exit(serve(&library).map_err(|error| eprintln!("{error:#}")).is_err().into());
    }
}

fn serve(library: &OsStr) -> Result<()> {
    // Drivers do not expect to be unloaded.
    let driver = std::mem::ManuallyDrop::new(Driver::open(library)?);
    for line in io::stdin().lines() {
        println!("{}", serde_json::to_string(&driver.run(serde_json::from_str(&line?)?)?)?);
    }
    Ok(())
}

impl Worker {
    /// `library` is a path, or a name for the dynamic loader. `limit` applies to each kernel.
    pub fn new(library: &OsStr, mut environment: Environment, limit: Duration) -> Self {
        environment.push((LIBRARY_VARIABLE, library.into()));
        // No kernel comes twice.
        let no_caches = [("CUDA_CACHE_DISABLE", "1"), ("CUVEE_CACHE_SIZE", "0"), ("__GL_SHADER_DISK_CACHE", "0")];
        environment.extend(no_caches.map(|(name, value)| (name, value.into())));
        Self { environment, limit, session: None }
    }

    /// The memory after the launch, or how the child ended; `None` if the time ran out.
    pub(super) fn run(&mut self, launch: &Launch) -> Result<Option<Result<Vec<u32>, String>>> {
        let mut session = self.session.take().map_or_else(|| self.start(), Ok)?;
        // If the child has died, the missing reply says so.
        let _ = writeln!(session.requests, "{}", serde_json::to_string(launch)?);
        Ok(match session.replies.recv_timeout(self.limit) {
            Ok(line) => {
                let line = line?;
                self.session = Some(session);
                Some(Ok(serde_json::from_str(&line).with_context(|| format!("the driver printed `{line}`"))?))
            }
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => {
                let (status, printed) = (session.child.wait()?, fs::read(&session.stderr)?);
                Some(Err(format!("{status}\n{}", String::from_utf8_lossy(&printed))))
            }
        })
    }

    fn start(&self) -> Result<Session> {
        let stderr = NamedTempFile::new()?;
        let mut command = Command::new(env::current_exe()?);
        command.envs(self.environment.clone()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.reopen()?);
        let mut child = command.spawn()?;
        let (requests, output) = child.stdin.take().zip(child.stdout.take()).context("the child has no pipes")?;
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || BufReader::new(output).lines().try_for_each(|line| sender.send(line)));
        Ok(Session { child, requests, replies, stderr })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            let _ = self.child.wait();
        }
    }
}
