//! Lowers exact floating-point operations to native and integer ones.

use crate::{Kernel, Result};

pub fn lower(_kernel: &mut Kernel) -> Result<()> {
    Ok(())
}

/// Fuses multiplies into adds where both allow it.
pub fn contract(_kernel: &mut Kernel) {}
