//! To be written.

use std::time::Duration;

use crate::diagnostic::Diagnostic;
use crate::ir::Module;

#[derive(Clone, Default)]
pub struct Options {
    /// `-O2` rather than `-O0`.
    pub optimize: bool,
    /// The family of ABIs to use wherever it fits; `None` is `auto`.
    pub abi: Option<String>,
    /// Optional passes to leave out.
    pub disabled: Vec<String>,
    pub debug_info: bool,
    /// Record the run for `explain` and `--trace`.
    pub trace: bool,
    /// Keep every coroutine of the source apart, as if it were `#[noinline]`.
    pub keep_coroutines: bool,
    /// Verify the IR after every pass.
    pub verify: bool,
    pub abis: crate::coro::Abis,
}

impl Options {
    pub fn enables(&self, pass: &str) -> bool {
        self.optimize && !self.disabled.iter().any(|name| name == pass)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Structured,
    Flat,
    Opt,
    Frame,
    Split,
}

pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    /// Left out at `-O0` and by `--disable`.
    pub is_optional: bool,
    pub run: fn(&mut Module, &Options) -> Result<(), Diagnostic>,
}

/// Every pass, once.
pub const PASSES: &[Pass] = &[];

/// Takes a freshly lowered module up to the end of `last`, and shows it to `observe` after each pass.
pub fn run(
    module: &mut Module,
    options: &Options,
    last: Stage,
    observe: &mut dyn FnMut(Stage, &Pass, &Module, Duration),
) -> Result<(), Diagnostic> {
    todo!()
}

/// Runs the named passes on IR that was read from text.
pub fn run_named(module: &mut Module, options: &Options, names: &[String]) -> Result<(), Diagnostic> {
    todo!()
}

pub fn activity() -> Option<String> {
    None
}
