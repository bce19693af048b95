//! The IR as text.

use super::{Func, Module};
use crate::diagnostic::Diagnostic;

/// The whole module, in a form that [`parse`] reads back.
pub fn print(_module: &Module) -> String {
    todo!()
}

/// One function, for reading. Its sites are shown as lines and columns.
pub fn print_function(_module: &Module, _func: Func) -> String {
    todo!()
}

/// Reads a module, without verifying it. The spans of an error take `text` for the first file of the sources.
pub fn parse(_text: &str) -> Result<Module, Diagnostic> {
    todo!()
}
