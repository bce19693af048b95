//! To be written.

use crate::diagnostic::Diagnostic;
use crate::hir::{Program, Types};
use crate::source::Sources;

pub struct Checked {
    pub sources: Sources,
    pub types: Types,
    /// `None` if there are errors.
    pub program: Option<Program>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Reads, parses and checks the file at `path` with the modules that it uses. `read` does the I/O.
pub fn check_file(path: &std::path::Path, read: &dyn Fn(&std::path::Path) -> std::io::Result<Vec<u8>>) -> Checked {
    todo!()
}
