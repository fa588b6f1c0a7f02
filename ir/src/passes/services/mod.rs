//! Lowers what a kernel asks of its runtime to memory operations.

use crate::{Kernel, Result};

pub fn lower(_kernel: &mut Kernel) -> Result<()> {
    Ok(())
}
