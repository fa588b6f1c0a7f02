//! The functions that answer the exports.

pub mod about;
pub mod callbacks;
pub mod execute;
pub mod handle;
pub mod plans;
