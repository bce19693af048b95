//! Standard output and standard error: results, diagnostics and progress.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::{env, fs};

use clap::ColorChoice;

use super::args::{Cli, Command, MessageFormat};
use super::{Failure, Result};
use crate::diagnostic::{Diagnostic, Severity};
use crate::source::Sources;

pub struct Console {
    /// The files that diagnostics point into.
    pub sources: Sources,
    format: MessageFormat,
    has_color: bool,
    /// The command prints no result, so JSON messages can have standard output.
    is_stdout_free: bool,
}

impl Console {
    pub fn new(cli: &Cli) -> Console {
        let is_refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|name| name == "dumb");
        Console {
            sources: Sources::default(),
            format: cli.message_format,
            has_color: match cli.color {
                ColorChoice::Auto => !is_refused && io::stderr().is_terminal(),
                choice => choice == ColorChoice::Always,
            },
            is_stdout_free: matches!(cli.command, Command::Check(_) | Command::Build(_)),
        }
    }

    pub fn report(&self, diagnostic: &Diagnostic) {
        let text = match self.format {
            MessageFormat::Human => diagnostic.render(&self.sources, self.has_color),
            MessageFormat::Short => self.one_line(diagnostic),
            MessageFormat::Json => diagnostic.to_json(&self.sources),
        };
        let text = format!("{}\n", text.trim_end());
        if self.format != MessageFormat::Json || !self.is_stdout_free || print(&text).is_err() {
            note(&text);
        }
    }

    fn one_line(&self, diagnostic: &Diagnostic) -> String {
        let place = diagnostic.labels.first().map(|&(span, _)| {
            let (line, column) = self.sources.line_and_column(span);
            format!("{}:{line}:{column}: ", self.sources.files[span.file].name)
        });
        let severity = if diagnostic.severity == Severity::Error { "error" } else { "warning" };
        format!("{}{severity}: {}", place.unwrap_or_default(), diagnostic.title)
    }
}

/// Prints a command's result. A reader that has seen enough, as `head` does, ends the command quietly.
pub fn print(text: impl AsRef<[u8]>) -> Result {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::Exit(0),
        _ => Diagnostic::error(format!("cannot write to standard output: {}", cause(&error))).into(),
    })
}

pub fn print_json(value: &impl serde::Serialize) -> Result {
    print(serde_json::to_string_pretty(value).expect("every key is a string") + "\n")
}

/// Prints to standard error. If that fails, there is nowhere left to say so.
pub fn note(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// What a slow command is doing. On a terminal it is one line, which is rewritten and at last wiped.
pub struct Progress {
    is_terminal: bool,
}

const WIPE_LINE: &str = "\r\x1b[K";

impl Progress {
    pub fn new() -> Progress {
        Progress { is_terminal: io::stderr().is_terminal() }
    }

    pub fn step(&self, text: &str) {
        note(&if self.is_terminal { format!("{WIPE_LINE}{text}") } else { format!("{text}\n") });
    }

    /// A step that is too small for a line of a log.
    pub fn tick(&self, text: &str) {
        if self.is_terminal {
            self.step(text);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.tick("");
    }
}

/// An I/O error without its `(os error 2)`.
pub fn cause(error: &io::Error) -> String {
    let text = error.to_string();
    let words = text.split(" (os error").next().unwrap_or_default();
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    fs::read(path)
        .map_err(|error| Diagnostic::error(format!("cannot read `{}`: {}", path.display(), cause(&error))).into())
}
