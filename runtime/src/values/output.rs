//! Standard output, which is buffered, and standard error, which is not.
//!
//! One lock covers both, so nothing that is printed is ever interleaved, and the two come out in the order written.

use std::cell::{Cell, UnsafeCell};
use std::io::{self, ErrorKind, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Str, finish, is_threaded};
use crate::trace;

const BUFFER_SIZE: usize = 32 << 10;

struct Buffer {
    bytes: [u8; BUFFER_SIZE],
    length: usize,
    /// Both false until the first print, which keeps the whole buffer out of the executable's data.
    knows_device: bool,
    is_terminal: bool,
}

struct Output {
    lock: Mutex<()>,
    buffer: UnsafeCell<Buffer>,
}

// SAFETY: the buffer is reached only through `with_output`.
unsafe impl Sync for Output {}

static OUTPUT: Output = Output {
    lock: Mutex::new(()),
    buffer: UnsafeCell::new(Buffer { bytes: [0; BUFFER_SIZE], length: 0, knows_device: false, is_terminal: false }),
};

thread_local! {
    /// The stack can overflow in the middle of a print, and the panic must not then wait for its own lock.
    static HOLDS_LOCK: Cell<bool> = const { Cell::new(false) };
}

fn lock() -> Option<MutexGuard<'static, ()>> {
    let held = ((is_threaded() || cfg!(test)) && !HOLDS_LOCK.get()).then(|| OUTPUT.lock.lock())?;
    HOLDS_LOCK.set(true);
    Some(held.unwrap_or_else(PoisonError::into_inner))
}

fn with_output<R>(work: impl FnOnce(&mut Buffer) -> R) -> R {
    let held = lock();
    // SAFETY: this thread has the lock or is the only worker. It gets here twice only in a panic, and then the first
    // call never goes on.
    let result = work(unsafe { &mut *OUTPUT.buffer.get() });
    if held.is_some() {
        HOLDS_LOCK.set(false);
    }
    result
}

impl Buffer {
    fn print(&mut self, text: &[u8], end: &[u8]) -> io::Result<()> {
        if !self.knows_device {
            (self.knows_device, self.is_terminal) = (true, io::stdout().is_terminal());
        }
        self.push(text)?;
        self.push(end)?;
        if self.is_terminal && (!end.is_empty() || text.contains(&b'\n')) { self.flush() } else { Ok(()) }
    }

    #[inline]
    fn push(&mut self, text: &[u8]) -> io::Result<()> {
        if text.len() > BUFFER_SIZE - self.length {
            self.flush()?;
            if text.len() > BUFFER_SIZE {
                return write_all(libc::STDOUT_FILENO, text);
            }
        }
        self.bytes[self.length..][..text.len()].copy_from_slice(text);
        self.length += text.len();
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        write_all(libc::STDOUT_FILENO, &self.bytes[..std::mem::take(&mut self.length)])
    }
}

fn write_all(descriptor: i32, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        // SAFETY: the range is that of the slice.
        let written = unsafe { libc::write(descriptor, bytes.as_ptr().cast(), bytes.len()) };
        match usize::try_from(written).map_err(|_| io::Error::last_os_error()) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => bytes = &bytes[written..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            // Whoever shares the descriptor has made it non-blocking.
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                // SAFETY: the call gets one entry, and is told so.
                unsafe { libc::poll(&mut libc::pollfd { fd: descriptor, events: libc::POLLOUT, revents: 0 }, 1, -1) };
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Says why output was lost, and whether that is a failure. A reader that has gone, as `head` does, has all it wanted.
#[cold]
fn report_loss(error: &io::Error) -> bool {
    let is_failure = error.kind() != ErrorKind::BrokenPipe;
    if is_failure {
        write_error(&format!("error: cannot write to standard output: {error}\n"));
    }
    is_failure
}

fn end_if_lost(result: io::Result<()>) {
    if let Err(error) = result {
        finish(report_loss(&error).into());
    }
}

pub(crate) fn flush_output() {
    end_if_lost(with_output(Buffer::flush));
}

/// Flushes, and keeps every other thread from printing for good. False if output was lost.
pub(crate) fn seize_output() -> bool {
    std::mem::forget(lock());
    !with_output(Buffer::flush).is_err_and(|error| report_loss(&error))
}

/// Writes to standard error, after all that has been printed so far.
pub(crate) fn write_error(text: &str) {
    end_if_lost(with_output(|buffer| {
        let flushed = buffer.flush();
        // There is nowhere to report that this failed.
        _ = write_all(libc::STDERR_FILENO, text.as_bytes());
        flushed
    }));
}

#[unsafe(no_mangle)]
extern "C" fn fm_print(string: Str, ends_line: bool) {
    let (text, end) = (string.text().as_bytes(), if ends_line { &b"\n"[..] } else { &[] });
    if trace::is_on() {
        trace::output(false, &[text, end].concat());
    }
    end_if_lost(with_output(|buffer| buffer.print(text, end)));
}

#[unsafe(no_mangle)]
extern "C" fn fm_eprintln(string: Str) {
    let line = [string.text(), "\n"].concat();
    if trace::is_on() {
        trace::output(true, line.as_bytes());
    }
    write_error(&line);
}
