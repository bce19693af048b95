//! From split IR to machine code, and from there to an executable or a library.

mod target;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;
use crate::hir;
use crate::ir::{Func, Module, Site};
use crate::pipeline::Options;
pub use target::Target;

/// An ELF object file.
pub struct Object {
    pub bytes: Vec<u8>,
    /// The bytes of machine code of each function that is in it, in the module's order.
    pub code_sizes: Vec<(Func, u32)>,
}

/// Compiles every function that the start function or an export can reach.
pub fn compile(module: &Module, options: &Options, target: Target) -> Result<Object, Diagnostic> {
    todo!()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Cranelift's input.
    Clif,
    /// Its output, disassembled.
    Assembly,
}

/// One function as text. The first line names it.
pub struct Listing {
    pub func: Func,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub text: String,
    pub site: Option<Site>,
}

/// Lists each function that has a body and that `is_wanted` accepts, reachable or not, in the module's order.
pub fn listings(
    module: &Module,
    options: &Options,
    target: Target,
    language: Language,
    is_wanted: &dyn Fn(Func) -> bool,
) -> Result<Vec<Listing>, Diagnostic> {
    todo!()
}

/// What the user adds to the linker's command line.
#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    /// A C compiler to link with, in place of the target's usual one.
    pub linker: Option<OsString>,
    /// `-l`.
    pub libraries: Vec<OsString>,
    /// `-L`.
    pub search_paths: Vec<PathBuf>,
    /// Object files and archives.
    pub objects: Vec<PathBuf>,
}

/// Links `object` with the runtime into the executable `output`.
pub fn link(object: &Object, target: Target, options: &LinkOptions, output: &Path) -> Result<(), Diagnostic> {
    todo!()
}

/// The bytes of a static library that holds `object`, the runtime and the object files `extra`.
pub fn static_library(object: &Object, target: Target, extra: &[PathBuf]) -> Result<Vec<u8>, Diagnostic> {
    todo!()
}

/// A C header for the exports of `program`. `name` is the library's, as in `libNAME.a` and `NAME.h`.
pub fn header(program: &hir::Program, name: &str) -> String {
    todo!()
}
