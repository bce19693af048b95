//! Errors and warnings: plain data, and its two printed forms.

use std::ops::Range;

use ariadne::{Color, Config, Label, Report, ReportKind, Source};
use serde_json::json;

use crate::source::{FileId, Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub title: String,
    /// The places involved, the main one first. Empty if the problem has no place, like a missing file.
    pub labels: Vec<(Span, String)>,
    /// The fix, where there is one.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(title: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Error, title: title.into(), labels: Vec::new(), help: None }
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.labels.push((span, text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.help = Some(text.into());
        self
    }

    pub fn warning(title: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(title) }
    }

    /// The text for a terminal, with the source lines that it is about. It ends with a line end.
    pub fn render(&self, sources: &Sources, color: bool) -> String {
        let (word, tint) = match self.severity {
            Severity::Error => ("error", Color::Red),
            Severity::Warning => ("warning", Color::Yellow),
        };
        let heading = if color { format!("\x1b[1m{}\x1b[0m", ariadne::Fmt::fg(word, tint)) } else { word.to_owned() };
        let mut text = format!("{heading}: {}\n", printable(&self.title));
        if !self.labels.is_empty() {
            text += &self.render_labels(sources, color, tint);
        }
        if let Some(help) = &self.help {
            text += &format!("help: {}\n", printable(help));
        }
        text
    }

    fn render_labels(&self, sources: &Sources, color: bool, tint: Color) -> String {
        let excerpts: Vec<Excerpt> = self.labels.iter().map(|&(span, _)| Excerpt::new(sources, span)).collect();
        let config = Config::default().with_color(color);
        let mut report = Report::build(ReportKind::Error, (0, excerpts[0].marked.clone())).with_config(config);
        for (index, (excerpt, (_, text))) in excerpts.iter().zip(&self.labels).enumerate() {
            let shared = excerpts.iter().position(|other| other.is_same_line(excerpt)).unwrap_or(index);
            let label = Label::new((shared, excerpt.marked.clone())).with_message(printable(text));
            report.add_label(label.with_order(index as i32).with_color(if index == 0 { tint } else { Color::Blue }));
        }
        let mut bytes = Vec::new();
        report.finish().write(Excerpts(&excerpts), &mut bytes).expect("writing to memory cannot fail");

        with_true_places(&String::from_utf8_lossy(&bytes), &excerpts)
    }

    /// One line of JSON, for `--message-format json`. The first label's place is repeated at the top.
    pub fn to_json(&self, sources: &Sources) -> String {
        let label = |(span, text): &(Span, String)| {
            let (line, column) = sources.line_and_column(*span);
            let (end_line, end_column) = sources.line_and_column(Span { start: span.end, ..*span });
            json!({
                "file": sources.files[span.file].name, "line": line, "column": column,
                "end_line": end_line, "end_column": end_column, "message": text,
            })
        };
        let labels: Vec<_> = self.labels.iter().map(label).collect();
        let first = labels.first().cloned().unwrap_or_default();
        let object = json!({
            "severity": if self.severity == Severity::Error { "error" } else { "warning" },
            "message": self.title, "file": first["file"], "line": first["line"], "column": first["column"],
            "labels": labels, "help": self.help, "rendered": self.render(sources, false),
        });
        object.to_string()
    }
}

/// Drops ariadne's heading, and replaces the lines and columns that it counted in the excerpts by those of the files.
fn with_true_places(drawing: &str, excerpts: &[Excerpt]) -> String {
    let width = excerpts.iter().map(|excerpt| excerpt.line.to_string().len()).max().unwrap_or(1);
    let mut text = String::new();
    let mut unnumbered = None;
    for line in drawing.lines().skip(1) {
        let heading = line.split_once(PLACE_MARK).and_then(|(before, rest)| {
            let (index, rest) = rest.split_once(':')?;
            Some((before, excerpts.get(index.parse::<usize>().ok()?)?, rest.split_once(' ')?.1))
        });
        let margin = " ".repeat(width - 1);
        let line = match (heading, unnumbered.take_if(|_| line.contains("1 │"))) {
            (Some((before, excerpt, after)), _) => {
                unnumbered = Some(excerpt.line);
                format!("{margin}{before}{} {after}", excerpt.place)
            }
            (None, Some(number)) => line.replacen("1 │", &format!("{number:>width$} │"), 1),
            (None, None) => margin + line,
        };
        text += line.trim_end();
        text.push('\n');
    }
    text
}

/// Stands for a file's name in ariadne's output. [`printable`] keeps it out of all other text.
const PLACE_MARK: char = '\u{1}';

/// How many characters of a long line are shown, and how many of them come before the marked place.
const LINE_WIDTH: usize = 160;
const LEAD_WIDTH: usize = 60;

/// Replaces the characters that would move a terminal's cursor or reorder its text.
fn visible(character: char) -> char {
    let reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if reorders || (character.is_control() && character != '\t') { char::REPLACEMENT_CHARACTER } else { character }
}

/// A message, cut short if a huge name has found its way into it.
fn printable(text: &str) -> String {
    const LONGEST: usize = 2000;
    let mut characters = text.chars().map(|character| if character == '\n' { character } else { visible(character) });
    let mut text: String = characters.by_ref().take(LONGEST).collect();
    text.extend(characters.next().map(|_| '…'));
    text
}

/// The line on which a span starts, or the part of it around the span.
struct Excerpt {
    /// `FILE:LINE:COLUMN`.
    place: String,
    file: FileId,
    line: u32,
    source: Source,
    /// In characters of the excerpt.
    marked: Range<usize>,
}

impl Excerpt {
    fn new(sources: &Sources, span: Span) -> Excerpt {
        let (line, column) = sources.line_and_column(span);
        let (end_line, end_column) = sources.line_and_column(Span { start: span.end, ..span });
        let whole = sources.line_text(span.file, line);
        let length = whole.chars().count();
        let (start, end) = (column as usize - 1, if end_line == line { end_column as usize - 1 } else { length });

        let skipped = if length > LINE_WIDTH { start.saturating_sub(LEAD_WIDTH) } else { 0 };
        let mut shown: Vec<char> = whole.chars().skip(skipped).take(LINE_WIDTH).map(visible).collect();
        let marked = start - skipped..(end - skipped).min(shown.len()).max(start - skipped + 1);
        if skipped > 0 {
            shown[0] = '…';
        }
        // The space gives a span at the end of the line something to point at.
        shown.push(if skipped + LINE_WIDTH < length { '…' } else { ' ' });
        Excerpt {
            place: format!("{}:{line}:{column}", sources.files[span.file].name),
            file: span.file,
            line,
            source: Source::from(String::from_iter(shown)),
            marked,
        }
    }

    fn is_same_line(&self, other: &Excerpt) -> bool {
        (self.file, self.line) == (other.file, other.line) && self.source == other.source
    }
}

/// Shows each excerpt to ariadne as a file of its own.
struct Excerpts<'a>(&'a [Excerpt]);

impl ariadne::Cache<usize> for Excerpts<'_> {
    type Storage = String;

    fn fetch(&mut self, index: &usize) -> Result<&Source, impl std::fmt::Debug> {
        self.0.get(*index).map(|excerpt| &excerpt.source).ok_or("no such excerpt")
    }

    fn display<'a>(&self, index: &'a usize) -> Option<impl std::fmt::Display + 'a> {
        Some(format!("{PLACE_MARK}{index}"))
    }
}
