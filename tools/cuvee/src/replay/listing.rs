//! The events of a trace, as text.

use std::fmt::{self, Display};
use std::io::Write;

use anyhow::Result;
use cuvee_runtime::{Code, profile};
use cuvee_trace::{Buffer, BufferId, Call, Change, Event, Kind, Origin, Outcome, Shape};

use super::recording::Recording;

/// Text from a trace, which must not steer the terminal.
pub struct Plain<'a>(pub &'a str);

impl Display for Plain<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.replace(char::is_control, "\u{fffd}"))
    }
}

pub fn title(number: u64, kernel: &str) -> String {
    format!("launch {number}, {}", Plain(&profile::readable(kernel)))
}

pub fn origin(origin: &Origin) -> String {
    let Origin { cuvee_version, program, device, driver_version, .. } = origin;
    let driver =
        if origin.is_cuvee_driver { "cuvee's driver".into() } else { format!("a driver for CUDA {driver_version}") };
    format!("{} on {} with {driver}, by cuvee {}", Plain(program), Plain(device), Plain(cuvee_version))
}

pub fn cut(recording: &Recording) -> String {
    format!(
        "the trace is cut at offset {}: its process did not exit normally, or the file is incomplete",
        recording.offset()
    )
}

pub fn status(code: u32) -> String {
    Code::from_repr(code).map_or_else(|| format!("error {code}"), |code| code.to_string())
}

pub fn buffer(id: BufferId, Buffer { address, bytes, kind }: &Buffer) -> String {
    let kind = match kind {
        Kind::Device => "device memory",
        Kind::Pinned => "pinned memory",
        Kind::Managed => "managed memory",
        Kind::Registered => "registered memory",
        Kind::Mapped => "mapped memory",
        Kind::Other => "other memory",
        Kind::Variable { name, .. } => &format!("the variable {}", Plain(&profile::readable(name))),
        Kind::Array(array) => return format!("buffer {id} ({bytes} bytes of an array of {:?})", array.size),
    };
    format!("buffer {id} ({bytes} bytes of {kind} at {address:#x})")
}

pub fn print(recording: &mut Recording, out: &mut impl Write) -> Result<()> {
    writeln!(out, "Recorded: {}", origin(&recording.origin))?;
    while let Some(event) = recording.next()? {
        let list = |verb: &str, changes: &[Change]| {
            changes
                .iter()
                .map(|change| format!("  {verb} {}\n", buffer(change.buffer, recording.buffer(change.buffer))))
                .collect::<String>()
        };
        match event {
            Event::Calls(calls) => {
                for Call { name, status: code, times } in calls {
                    let times = if times == 1 { String::new() } else { format!(" x{times}") };
                    let failure = if code == 0 { String::new() } else { format!(": {}", status(code)) };
                    writeln!(out, "{}{times}{failure}", Plain(&name))?;
                }
            }
            Event::Launch(launch) => {
                let Shape { grid, block, dynamic_shared_bytes, .. } = launch.shape;
                writeln!(
                    out,
                    "{} <<<{grid:?}, {block:?}, {dynamic_shared_bytes}>>>",
                    title(launch.number, &launch.kernel)
                )?;
                write!(out, "{}", list("reaches", &launch.memory))?;
            }
            Event::Outcome(Outcome::Finished(changes)) => write!(out, "{}", list("changes", &changes))?,
            Event::Outcome(Outcome::Failed(code)) => writeln!(out, "  fails with {}", status(code))?,
            Event::Outcome(Outcome::Unknown(reason)) => writeln!(out, "  has no result: {}", Plain(&reason))?,
            Event::Gap(gap) => writeln!(out, "{}: not recorded: {}", title(gap.number, &gap.name), Plain(&gap.reason))?,
            Event::Note(note) => writeln!(out, "Note: {}", Plain(&note))?,
            Event::End => return Ok(out.flush()?),
            Event::Start(_) | Event::Module(_) | Event::Buffer(_) | Event::Release(_) => {}
        }
    }
    writeln!(out, "Note: {}", cut(recording))?;
    Ok(out.flush()?)
}
