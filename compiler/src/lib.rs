//! The Fermata compiler. [`pipeline`] is the place to start reading.

#![forbid(unsafe_code)]

// In the order that a program passes through them.
mod source;
mod diagnostic;
mod prelude;
mod syntax;
mod check;
mod hir;
mod lower;
pub mod ir;
pub mod pipeline;
mod opt;
pub mod coro;
mod backend;

mod report;
mod explain;
pub mod cli;
#[cfg(fuzzing)]
pub mod fuzzing;
