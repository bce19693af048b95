//! Threads for the calls that `epoll` cannot wait for. They are started as they are needed, and end when long idle.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{Wake, reactor};

const MOST_HELPERS: usize = 64;
const IDLE_TIME: Duration = Duration::from_secs(10);

struct Pool {
    queue: VecDeque<Box<dyn FnOnce() + Send>>,
    helpers: usize,
    idle: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { queue: VecDeque::new(), helpers: 0, idle: 0 });
static HAS_WORK: Condvar = Condvar::new();
/// The calls that the virtual clock waits for.
static BRIEF_CALLS: AtomicUsize = AtomicUsize::new(0);

/// How long a call may take.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Length {
    /// It ends by itself, so virtual time stands still for it.
    Brief,
    /// It ends when somebody types.
    Unbounded,
}

/// Whether a file operation or a name look-up is under way.
pub(crate) fn is_busy() -> bool {
    BRIEF_CALLS.load(SeqCst) != 0
}

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `call` on a helper, and then gives its result to `deliver` on a worker.
pub(super) fn run<R: Send + 'static>(
    length: Length,
    call: impl FnOnce() -> R + Send + 'static,
    deliver: impl FnOnce(R, Wake) + Send + 'static,
) -> io::Result<()> {
    let mut pool = pool();
    if pool.queue.len() >= pool.idle && pool.helpers < MOST_HELPERS {
        match std::thread::Builder::new().name("fermata-io".to_owned()).spawn(help) {
            Ok(_) => pool.helpers += 1,
            Err(error) if pool.helpers == 0 => return Err(error),
            // The call waits for a helper that exists.
            Err(_) => {}
        }
    }
    let brief = usize::from(length == Length::Brief);
    BRIEF_CALLS.fetch_add(brief, SeqCst);
    pool.queue.push_back(Box::new(move || {
        let result = call();
        reactor::post(move |wake| {
            deliver(result, wake);
            BRIEF_CALLS.fetch_sub(brief, SeqCst);
        });
    }));
    HAS_WORK.notify_one();
    Ok(())
}

fn help() {
    let mut state = pool();
    loop {
        state.idle += 1;
        let waited = HAS_WORK.wait_timeout_while(state, IDLE_TIME, |pool| pool.queue.is_empty());
        state = waited.unwrap_or_else(PoisonError::into_inner).0;
        state.idle -= 1;
        let Some(call) = state.queue.pop_front() else { break };
        drop(state);
        call();
        state = pool();
    }
    state.helpers -= 1;
}
