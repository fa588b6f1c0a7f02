//! The functions that answer the exports.

pub mod context;
pub mod modules;
pub mod pipelines;
pub mod program_groups;
pub mod relocation;
pub mod structures;

use cuvee_abi::{Face, Items};
use cuvee_maths::{Address, Border, Error, Queue, Result, is_allocated};

use crate::abi::{Out, Status};

/// An array of the program's.
pub fn take<'a, T: Copy>(items: Items<T>, count: usize) -> Result<&'a [T]> {
    items.take(count).map_err(Border::refuse)
}

/// Runs a call that also explains its failure in a text of the program's, whose size goes in and comes out.
fn explained<T>(text: Option<Out<u8>>, size: Option<Out<usize>>, call: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = call();
    let reason = match &outcome {
        Err(Error::Invalid(reason)) => reason,
        Err(Error::Status(_, reason) | Error::Unsupported(reason)) => reason.as_str(),
        _ => "",
    };
    if let Some(size) = size {
        if let (Some(text), capacity @ 1..) = (text, size.get()) {
            text.set_text(reason, capacity)?;
        }
        size.set(reason.len() + 1)?;
    }
    outcome
}

/// Memory that a graph allocates may not be there yet while its work is captured.
fn check_memory(queue: &Queue, name: &str, addresses: impl IntoIterator<Item = Address>) -> Result {
    if addresses.into_iter().all(is_allocated) || queue.is_capturing()? {
        return Ok(());
    }
    Err(Status::InvalidValue.because(format!("{name} has been freed, or is not within CUDA's memory")))
}
