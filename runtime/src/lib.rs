//! The runtime that every Fermata program is linked against.
//!
//! Compiled code calls the `fm_*` C functions, mostly from the prelude. The Rust items are for the compiler alone
//! and are not a stable interface.

#![deny(clippy::undocumented_unsafe_blocks)]

#[doc(hidden)]
pub mod layout;
#[doc(hidden)]
pub mod table;
#[doc(hidden)]
pub mod trace;

mod executor;
mod io;
mod report;
mod values;
