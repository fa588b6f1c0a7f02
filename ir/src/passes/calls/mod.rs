//! Turns a module into one function without calls.

use crate::{Error, Function, Module, Result, Variant};

/// The functions arrive in SSA form. The result may use variables.
pub fn flatten(module: Module, _variant: &Variant) -> Result<Function> {
    let mut functions = module.functions.into_iter();
    match (functions.next(), functions.next()) {
        (Some(kernel), None) => Ok(kernel),
        _ => Err(Error::unsupported("calls are not supported")),
    }
}
