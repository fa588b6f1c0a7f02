//! The passes. [`crate::lower`] lists them in order.

pub mod calls;
pub mod float;
pub mod services;
pub mod simt;
pub mod ssa;
