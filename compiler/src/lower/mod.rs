//! To be written.

use crate::diagnostic::Diagnostic;
use crate::hir::{Program, Types};
use crate::ir::Module;
use crate::pipeline::Options;
use crate::source::Sources;

pub fn lower(program: &Program, types: &mut Types, sources: &Sources, options: &Options) -> Result<Module, Diagnostic> {
    todo!()
}
