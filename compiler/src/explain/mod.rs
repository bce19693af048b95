//! The explorer.

use crate::diagnostic::Diagnostic;
use crate::ir::{Func, Module};
use crate::pipeline::Options;
use crate::source::Sources;

/// A finished run of a program that was built with [`Options::trace`].
pub struct Run {
    /// The module that it was built from, after `split`.
    pub module: Module,
    /// What it wrote to the file that `FERMATA_TRACE` names.
    pub recording: Vec<u8>,
    pub ending: Ending,
    /// The end of its standard error.
    pub stderr: String,
    pub has_virtual_clock: bool,
}

pub enum Ending {
    Exited(i32),
    Signalled(i32),
    /// It was stopped after this long.
    TimedOut(std::time::Duration),
}

/// How to build the program whose run the page shows, given the user's flags.
pub fn run_options(_options: &Options) -> Options {
    todo!()
}

/// What a traced program needs in its environment, beside `FERMATA_TRACE`, to record its frames for the page.
pub fn run_environment(_module: &Module) -> Vec<(&'static str, String)> {
    todo!()
}

/// The page. `lower` gives a freshly lowered module each time it is called.
pub fn page(
    _sources: &Sources,
    _options: &Options,
    _lower: &mut dyn FnMut(&Options) -> Result<Module, Diagnostic>,
    _run: Option<&Run>,
) -> Result<String, Diagnostic> {
    todo!()
}

/// The control-flow graphs of flat functions, in Graphviz's language.
pub fn dot(_module: &Module, _functions: &[Func]) -> String {
    todo!()
}

/// A recording as Chrome trace events.
pub fn chrome_trace(_module: &Module, _recording: &[u8]) -> String {
    todo!()
}
