//! The passes. [`crate::lower()`] lists them in order.

pub mod calls;
pub mod float;
pub mod footprint;
pub mod geometry;
pub mod integer;
pub mod lockstep;
pub mod matrix;
pub mod memory;
pub mod optimise;
pub mod ray_queries;
pub mod reducible;
pub mod services;
pub mod simt;
pub(crate) mod size;
pub mod small_integers;
pub mod specialise;
pub mod ssa;
pub mod structure;
