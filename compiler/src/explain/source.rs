//! The user's files as the page shows them. One number, counted through all the files from 1, names a line.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::ir::{Module, Site, SiteData};
use crate::source::Sources;

/// A line of the page's source, or 0 for none.
pub type SourceLine = u32;

#[derive(Serialize)]
pub struct File {
    pub name: String,
    lines: Vec<String>,
}

pub struct Places {
    pub files: Vec<File>,
    /// How many lines come before each file, by its name.
    lines_before: FxHashMap<String, u32>,
}

impl Places {
    pub fn new(sources: &Sources) -> Places {
        let mut places = Places { files: Vec::new(), lines_before: FxHashMap::default() };
        let mut count = 0;
        for file in sources.files.values().filter(|file| !file.is_library) {
            let lines: Vec<String> =
                file.text.replace("\r\n", "\n").replace('\r', "\n").lines().map(Into::into).collect();
            places.lines_before.insert(file.name.clone(), count);
            count += lines.len() as u32;
            places.files.push(File { name: file.name.clone(), lines });
        }
        places
    }

    /// The innermost line of the user's that a site comes from. The root of a task counts as its `spawn`.
    pub fn line(&self, module: &Module, site: Option<Site>) -> SourceLine {
        let site = module.user_site(site).or_else(|| module.site_chain(site).last());
        site.map_or(0, |site| self.line_of(module, site))
    }

    pub fn line_of(&self, module: &Module, site: &SiteData) -> SourceLine {
        self.lines_before.get(&module.files[site.file as usize]).map_or(0, |before| before + site.line)
    }

    /// The number that a line has in its own file.
    pub fn number(&self, line: SourceLine) -> u32 {
        line - self.lines_before.values().filter(|&&before| before < line).max().unwrap_or(&0)
    }

    pub fn text(&self, line: SourceLine) -> &str {
        let mut lines = self.files.iter().flat_map(|file| &file.lines);
        (line as usize).checked_sub(1).and_then(|index| lines.nth(index)).map_or("", |text| text.trim())
    }
}

/// " on line 4" for a sentence of the page, or nothing if there is no line.
pub fn on_line(line: SourceLine) -> String {
    if line == 0 { String::new() } else { format!(" on ⟦{line}⟧") }
}

/// `text`, cut to at most `length` characters.
pub fn shorten(text: &str, length: usize) -> String {
    if text.chars().nth(length).is_none() {
        text.into()
    } else {
        text.chars().take(length - 1).chain(['…']).collect()
    }
}
