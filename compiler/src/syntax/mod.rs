//! From the bytes of a file to its syntax tree.
//!
//! ```text
//! bytes --decode--> text --lexer--> tokens --parser--> ast::File
//! ```
//!
//! Broken input is normal here: each step gives what it could make together with its errors.

pub mod limits;
mod decode;
mod token;
mod lexer;
mod literal;
pub mod ast;
mod parser;
mod printer;

pub use decode::decode;
pub use printer::print;

use crate::diagnostic::Diagnostic;
use crate::source::FileId;

/// Parses `text`. If that adds to `errors`, the tree lacks the parts that were broken.
pub fn parse(file: FileId, text: &str, errors: &mut Vec<Diagnostic>) -> ast::File {
    match lexer::tokenize(file, text, errors) {
        Some(tokens) => parser::parse_file(text, &tokens, errors),
        None => ast::File::default(),
    }
}
