//! Source files and positions in them.

use cranelift_entity::{PrimaryMap, entity_impl};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);
entity_impl!(FileId, "file");

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

pub struct SourceFile {
    /// The path as the user wrote it.
    pub name: String,
    pub text: String,
    /// Whether the file belongs to the prelude.
    pub is_library: bool,
    line_starts: Vec<u32>,
}

/// Every file of one compilation.
#[derive(Default)]
pub struct Sources {
    pub files: PrimaryMap<FileId, SourceFile>,
}

impl Sources {
    pub fn add(&mut self, name: String, text: String, is_library: bool) -> FileId {
        let line_ends = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(line_ends).collect();
        self.files.push(SourceFile { name, text, is_library, line_starts })
    }

    /// The line and the column, both counted from 1, at which `span` starts. Columns count characters.
    pub fn line_and_column(&self, span: Span) -> (u32, u32) {
        let file = &self.files[span.file];
        let line = file.line_starts.partition_point(|&start| start <= span.start);
        let before = &file.text[file.line_starts[line - 1] as usize..span.start as usize];
        (line as u32, before.chars().count() as u32 + 1)
    }
}
