//! Spells lowered IR as SPIR-V.

use cuvee_ir::{Capabilities, Error, Lowered, Result};

pub fn emit(_kernel: &Lowered, _capabilities: &Capabilities) -> Result<Vec<u32>> {
    Err(Error::unsupported("no kernel can be emitted"))
}
