//! Turns coroutines into ordinary functions. The modules are listed in the order in which they act.

// From regions to blocks.
pub(crate) mod throws;
pub(crate) mod flatten;

// Making coroutines disappear.
pub(crate) mod plain;
pub(crate) mod fuse;
pub(crate) mod invert;
pub(crate) mod elide;

// Building the frames of those that remain.
pub mod abi;
pub(crate) mod nest;
mod crossing;
pub(crate) mod remat;
pub(crate) mod layout;
mod spill;
mod table;

// From one coroutine to several functions.
pub(crate) mod split;
pub(crate) mod speculate;

mod graph;
mod support;

pub use abi::Abis;
