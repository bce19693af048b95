//! TCP listeners and streams.
//!
//! Sockets are edge-triggered. A signal is raised by an event and lowered by a call that finds nothing more to do, both
//! under the socket's lock, so no edge is missed.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::sync::Once;

use mio::event::Event;
use mio::net::{TcpListener, TcpStream};

use super::signal::Signal;
use super::{Wake, reactor};
use crate::report;
use crate::values::{Array, Guarded, Heap, Outcome, Str};

/// The most that one `read` gives.
const LARGEST_READ: usize = 64 << 10;

/// Sockets are reused and never freed, because an event may be on its way to one that another thread has just closed.
/// To the next user such an event is only a reason to try again.
static SPARE_SOCKETS: Guarded<Vec<&'static Socket>> = Guarded::new(Vec::new());

thread_local! {
    /// A read comes here first, so that its array is no larger than what arrived.
    static READ_BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub(super) struct Socket {
    endpoint: Guarded<Endpoint>,
    readable: Signal,
    writable: Signal,
}

enum Endpoint {
    Closed,
    Listener(TcpListener),
    /// Once the peer `has_hung_up`, no further event will come.
    Stream {
        stream: TcpStream,
        has_hung_up: bool,
    },
}

/// The counted object behind a `TcpListener` or a `TcpStream`.
#[repr(C)]
struct Handle {
    count: isize,
    socket: &'static Socket,
    /// A listener's port, which outlasts `close`.
    port: u16,
}

impl Socket {
    /// Gives the new handle.
    fn open(heap: &Heap, mut endpoint: Endpoint, port: u16) -> io::Result<Outcome> {
        // SAFETY: the closure only pops.
        let socket = unsafe { SPARE_SOCKETS.with(Vec::pop) }.unwrap_or_else(|| {
            let endpoint = Guarded::new(Endpoint::Closed);
            Box::leak(Box::new(Socket { endpoint, readable: Signal::new(), writable: Signal::new() }))
        });
        socket.readable.raise_quietly();
        socket.writable.raise_quietly();
        socket
            .with(|place| {
                match &mut endpoint {
                    Endpoint::Listener(listener) => reactor::register(listener, socket)?,
                    Endpoint::Stream { stream, .. } => reactor::register(stream, socket)?,
                    Endpoint::Closed => {}
                }
                *place = endpoint;
                io::Result::Ok(())
            })
            .inspect_err(|_| socket.recycle())?;
        let handle = heap.allocate(size_of::<Handle>());
        // SAFETY: the block is new and has that size.
        unsafe { (handle as *mut Handle).write(Handle { count: heap.new_count, socket, port }) };
        Ok(Outcome::object(handle))
    }

    fn open_stream(heap: &Heap, stream: TcpStream) -> io::Result<Outcome> {
        stream.set_nodelay(true)?;
        Socket::open(heap, Endpoint::Stream { stream, has_hung_up: false }, 0)
    }

    fn recycle(&'static self) {
        // SAFETY: the closure only pushes.
        unsafe { SPARE_SOCKETS.with(|spare| spare.push(self)) };
    }

    fn with<R>(&self, work: impl FnOnce(&mut Endpoint) -> R) -> R {
        // SAFETY: the work in this file makes system calls, uses signals and wakes, but never uses an endpoint.
        unsafe { self.endpoint.with(work) }
    }

    pub(super) fn notify(&self, event: &Event, wake: Wake) {
        self.with(|endpoint| {
            let has_ended = event.is_read_closed() || event.is_error();
            if let Endpoint::Stream { has_hung_up, .. } = endpoint {
                *has_hung_up |= has_ended;
            }
            if event.is_readable() || has_ended {
                self.readable.raise(wake);
            }
            if event.is_writable() || event.is_write_closed() || event.is_error() {
                self.writable.raise(wake);
            }
        });
    }

    /// Runs a call that does not block. `None` means that it would have, and that `signal` says when to try again.
    fn attempt<R>(
        &self,
        signal: &Signal,
        mut call: impl FnMut(&mut Endpoint) -> io::Result<R>,
    ) -> io::Result<Option<R>> {
        self.with(|endpoint| {
            loop {
                match call(endpoint) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {
                        signal.lower();
                        return Ok(None);
                    }
                    result => return result.map(Some),
                }
            }
        })
    }
}

fn closed() -> io::Error {
    io::Error::other("the socket is closed")
}

#[inline]
fn outcome(heap: &Heap, result: io::Result<Option<Outcome>>, action: std::fmt::Arguments) -> Outcome {
    match result {
        Ok(answer) => answer.unwrap_or(Outcome::NOTHING),
        Err(error) => Outcome::error(heap, &format!("cannot {action}: {error}")),
    }
}

/// The usual soft limit of 1,024 is there for `select(2)`, which we do not use.
fn allow_many_descriptors() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the calls read and write `limit` only.
        unsafe {
            if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
                limit.rlim_cur = limit.rlim_max;
                libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
            }
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn fm_tcp_bind(heap: &Heap, address: Str) -> Outcome {
    allow_many_descriptors();
    let listen = |address: SocketAddr| {
        let listener = TcpListener::bind(address)?;
        // SAFETY: on a socket that listens, this only lengthens the queue, up to the system's limit.
        unsafe { libc::listen(listener.as_raw_fd(), i32::MAX) };
        let port = listener.local_addr()?.port();
        Socket::open(heap, Endpoint::Listener(listener), port)
    };
    let result = address.text().to_socket_addrs().and_then(|addresses| {
        let none = Err(io::Error::other("the name has no address"));
        addresses.fold(none, |earlier, address| earlier.or_else(|_| listen(address)))
    });
    outcome(heap, result.map(Some), format_args!("listen on {}", address.text()))
}

#[unsafe(no_mangle)]
extern "C" fn fm_tcp_port(handle: &Handle) -> i64 {
    handle.port.into()
}

#[unsafe(no_mangle)]
extern "C" fn fm_tcp_accept(heap: &Heap, handle: &Handle) -> Outcome {
    let accepted = handle.socket.attempt(&handle.socket.readable, |endpoint| match endpoint {
        // A client that gave up while it was in the queue is no failure of the listener.
        Endpoint::Listener(listener) => listener.accept().map_err(|error| match error.kind() {
            ErrorKind::ConnectionAborted => ErrorKind::Interrupted.into(),
            _ => error,
        }),
        _ => Err(closed()),
    });
    let opened =
        accepted.and_then(|accepted| accepted.map(|(stream, _)| Socket::open_stream(heap, stream)).transpose());
    outcome(heap, opened, format_args!("accept a connection"))
}

#[unsafe(no_mangle)]
extern "C" fn fm_is_numeric_address(address: Str) -> bool {
    address.text().parse::<SocketAddr>().is_ok()
}

/// Starts to connect to a numeric `address`, which the program called `name`.
#[unsafe(no_mangle)]
extern "C" fn fm_tcp_connect(heap: &Heap, address: Str, name: Str) -> Outcome {
    allow_many_descriptors();
    let stream = address.text().parse().map_err(io::Error::other).and_then(TcpStream::connect);
    let opened = stream.and_then(|stream| Socket::open_stream(heap, stream));
    outcome(heap, opened.map(Some), format_args!("connect to {}", name.text()))
}

#[unsafe(no_mangle)]
extern "C" fn fm_tcp_is_connected(heap: &Heap, handle: &Handle, name: Str) -> Outcome {
    let result = handle.socket.attempt(&handle.socket.writable, |endpoint| {
        let Endpoint::Stream { stream, .. } = endpoint else { return Err(closed()) };
        if let Some(error) = stream.take_error()? {
            return Err(error);
        }
        match stream.peer_addr() {
            Err(error) if error.kind() == ErrorKind::NotConnected => Err(ErrorKind::WouldBlock.into()),
            result => result.map(|_| Outcome::number(1)),
        }
    });
    outcome(heap, result, format_args!("connect to {}", name.text()))
}

/// Unless it `must_know` (a `select` does), it believes a lowered signal and saves the system call.
#[unsafe(no_mangle)]
extern "C" fn fm_tcp_read(heap: &Heap, handle: &Handle, max: i64, must_know: bool) -> Outcome {
    let Ok(max) = usize::try_from(max) else {
        report::panic(&format!("`read` needs a length that is not negative, but got {max}"))
    };
    let (socket, size) = (handle.socket, max.min(LARGEST_READ));
    if !must_know && size != 0 && !socket.readable.is_raised() {
        return Outcome::NOTHING;
    }
    let result = READ_BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(size.max(buffer.len()), 0);
        socket.attempt(&socket.readable, |endpoint| {
            let Endpoint::Stream { stream, has_hung_up } = endpoint else { return Err(closed()) };
            let length = if size == 0 { 0 } else { stream.read(&mut buffer[..size])? };
            // A short read has drained the socket, so the next would only be told to wait.
            if 0 < length && length < size && !*has_hung_up {
                socket.readable.lower();
            }
            Ok(Outcome::object(Array::from_slice(heap, &buffer[..length]).address()))
        })
    });
    outcome(heap, result, format_args!("read from a socket"))
}

/// Writes as much from `start` on as fits, and gives the index that it reached.
#[unsafe(no_mangle)]
extern "C" fn fm_tcp_write(heap: &Heap, handle: &Handle, bytes: Array, mut start: usize) -> Outcome {
    // SAFETY: the prelude passes a `[byte]`.
    let bytes: &[u8] = unsafe { bytes.items() };
    let result = handle.socket.attempt(&handle.socket.writable, |endpoint| {
        let Endpoint::Stream { stream, .. } = endpoint else { return Err(closed()) };
        while start < bytes.len() {
            start += stream.write(&bytes[start..])?;
        }
        Ok(())
    });
    outcome(heap, result.map(|_| Some(Outcome::number(start))), format_args!("write to a socket"))
}

#[unsafe(no_mangle)]
extern "C" fn fm_tcp_readable(handle: &Handle) -> &Signal {
    &handle.socket.readable
}

#[unsafe(no_mangle)]
extern "C" fn fm_tcp_writable(handle: &Handle) -> &Signal {
    &handle.socket.writable
}

/// Calls that wait are woken, try again, and find it closed.
#[unsafe(no_mangle)]
extern "C" fn fm_tcp_close(handle: &Handle) {
    let socket = handle.socket;
    socket.with(|endpoint| *endpoint = Endpoint::Closed);
    for signal in [&socket.readable, &socket.writable] {
        if signal.raise_quietly() {
            reactor::post(move |wake| signal.raise(wake));
        }
    }
}

/// # Safety
/// The last reference to the handle is gone.
#[unsafe(no_mangle)]
unsafe extern "C" fn fm_tcp_drop(heap: &Heap, handle: *mut Handle) {
    // SAFETY: the handle is ours.
    unsafe {
        fm_tcp_close(&*handle);
        (*handle).socket.recycle();
        heap.free(handle as usize, size_of::<Handle>());
    }
}
