//! The pipeline of passes.

use crate::{Capabilities, Error, Lowered, Module, Result, Variant};

pub fn lower(_module: Module, _variant: &Variant, _capabilities: &Capabilities) -> Result<Lowered> {
    Err(Error::unsupported("no kernel can be lowered"))
}
