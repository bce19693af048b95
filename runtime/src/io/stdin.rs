//! Standard input, by lines.
//!
//! A helper reads a chunk whenever a task wants a line that is not there. Lines stay in the buffer until a running task
//! takes one, so a cancelled read consumes nothing.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};

use super::helpers::{self, Length};
use super::signal::Signal;
use crate::values::{Guarded, Heap, Outcome, Str, flush_output};

const CHUNK_SIZE: usize = 64 << 10;

static INPUT: Guarded<Input> = Guarded::new(Input { bytes: VecDeque::new(), searched: 0, source: Source::Idle });
static HAS_NEWS: Signal = Signal::new();

struct Input {
    bytes: VecDeque<u8>,
    /// How many of them are known not to end a line.
    searched: usize,
    source: Source,
}

enum Source {
    Idle,
    Reading,
    Ended,
    Failed(io::Error),
}

fn with_input<R>(work: impl FnOnce(&mut Input) -> R) -> R {
    // SAFETY: neither caller's work comes back here; a chunk is delivered later, by the reactor.
    unsafe { INPUT.with(work) }
}

impl Input {
    /// The next line without its end. The last one needs none.
    fn take_line(&mut self) -> Option<Vec<u8>> {
        let Some(end) = self.bytes.range(self.searched..).position(|&byte| byte == b'\n') else {
            let is_last = matches!(self.source, Source::Ended) && !self.bytes.is_empty();
            let line = is_last.then(|| std::mem::take(&mut self.bytes).into());
            self.searched = self.bytes.len();
            return line;
        };
        let mut line: Vec<u8> = self.bytes.drain(..=std::mem::take(&mut self.searched) + end).collect();
        line.pop();
        line.pop_if(|last| *last == b'\r');
        Some(line)
    }

    fn request_chunk(&mut self) -> io::Result<()> {
        let length = if is_readable(0) { Length::Brief } else { Length::Unbounded };
        helpers::run(length, read_chunk, |chunk, wake| {
            with_input(|input| {
                input.accept(chunk);
                HAS_NEWS.raise(wake);
            });
        })?;
        self.source = Source::Reading;
        HAS_NEWS.lower();
        Ok(())
    }

    fn accept(&mut self, chunk: io::Result<Vec<u8>>) {
        self.source = match chunk {
            Ok(chunk) if chunk.is_empty() => Source::Ended,
            Ok(chunk) if self.bytes.try_reserve(chunk.len()).is_err() => Source::Failed(ErrorKind::OutOfMemory.into()),
            Ok(chunk) => {
                self.bytes.extend(chunk);
                Source::Idle
            }
            Err(error) => Source::Failed(error),
        };
    }
}

fn is_readable(timeout_ms: i32) -> bool {
    let mut entry = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLIN, revents: 0 };
    // SAFETY: the call gets one entry, and is told so.
    unsafe { libc::poll(&mut entry, 1, timeout_ms) > 0 }
}

fn read_chunk() -> io::Result<Vec<u8>> {
    let mut chunk = vec![0; CHUNK_SIZE];
    loop {
        match io::Read::read(&mut io::stdin(), &mut chunk) {
            Ok(length) => {
                chunk.truncate(length);
                return Ok(chunk);
            }
            // Whoever shares the descriptor may have made it non-blocking.
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => _ = is_readable(-1),
            Err(error) => return Err(error),
        }
    }
}

/// A `str`, or the number 1 at the end of the input.
#[unsafe(no_mangle)]
extern "C" fn fm_read_line(heap: &Heap) -> Outcome {
    let result = with_input(|input| {
        if let Some(line) = input.take_line() {
            let line = str::from_utf8(&line).map_err(|_| io::Error::other("a line is not UTF-8"))?;
            return Ok(Some(Outcome::object(Str::new(heap, line).address())));
        }
        match std::mem::replace(&mut input.source, Source::Idle) {
            Source::Idle => input.request_chunk()?,
            Source::Failed(error) => return Err(error),
            unchanged => input.source = unchanged,
        }
        Ok(matches!(input.source, Source::Ended).then_some(Outcome::number(1)))
    });
    match result {
        Ok(Some(outcome)) => outcome,
        Ok(None) => {
            // A prompt has to show even if other tasks keep every worker busy.
            flush_output();
            Outcome::NOTHING
        }
        Err(error) => Outcome::error(heap, &format!("cannot read standard input: {error}")),
    }
}

#[unsafe(no_mangle)]
extern "C" fn fm_stdin_has_news() -> &'static Signal {
    &HAS_NEWS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_do_not_depend_on_where_chunks_end() {
        let text = b"one\r\n\ntwo\rthree\nlast";
        for size in 1..=text.len() {
            let mut input = Input { bytes: VecDeque::new(), searched: 0, source: Source::Idle };
            let mut lines = Vec::new();
            for chunk in text.chunks(size).chain([&[][..]]) {
                input.accept(Ok(chunk.to_vec()));
                lines.extend(std::iter::from_fn(|| input.take_line()));
            }
            assert_eq!(lines, [&b"one"[..], b"", b"two\rthree", b"last"]);
        }
    }
}
