//! The driver's functions, each under its exported name.

#![allow(non_snake_case, clippy::too_many_arguments)]

pub mod array;
pub mod capture;
pub mod context;
pub mod copy;
pub mod device;
pub mod driver;
pub mod event;
pub mod external;
pub mod fill;
pub mod function;
pub mod graph;
pub mod graph_exec;
pub mod graph_nodes;
pub mod graphics;
pub mod inventory;
pub mod launch;
pub mod link;
pub mod managed;
pub mod mapping;
pub mod memory;
pub mod module;
pub mod node_parameters;
pub mod peer;
pub mod pointer;
pub mod pool;
pub mod reference;
pub mod sharing;
pub mod stream;
pub mod texture;
pub mod twins;
pub mod words;
