//! Lowers barriers and warp operations to what workgroups and subgroups offer.

use crate::{Kernel, Result};

pub fn lower(_kernel: &mut Kernel) -> Result<()> {
    Ok(())
}
