//! What tasks wait for: "trying again may help now".

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::{Waiter, Wake};
use crate::values::{Guarded, is_threaded};

/// How many waiters all signals have.
static WAITERS: AtomicUsize = AtomicUsize::new(0);

/// Whether I/O may yet wake a task.
#[inline]
pub(crate) fn has_waiters() -> bool {
    WAITERS.load(Acquire) != 0
}

fn count_waiters(change: isize) {
    if is_threaded() {
        WAITERS.fetch_add(change as usize, AcqRel);
    } else {
        WAITERS.store(WAITERS.load(Acquire).wrapping_add_signed(change), Release);
    }
}

pub(super) struct Signal(Guarded<State>);

struct State {
    is_raised: bool,
    waiters: Vec<Waiter>,
}

impl Signal {
    pub(super) const fn new() -> Signal {
        Signal(Guarded::new(State { is_raised: false, waiters: Vec::new() }))
    }

    fn with<R>(&self, work: impl FnOnce(&mut State) -> R) -> R {
        // SAFETY: the only foreign code that this file runs in here is a `Wake`, which just queues a task.
        unsafe { self.0.with(work) }
    }

    pub(super) fn is_raised(&self) -> bool {
        self.with(|state| state.is_raised)
    }

    pub(super) fn lower(&self) {
        self.with(|state| state.is_raised = false);
    }

    /// Raises it where nobody can be woken, and says whether anybody still has to be.
    pub(super) fn raise_quietly(&self) -> bool {
        self.with(|state| {
            state.is_raised = true;
            !state.waiters.is_empty()
        })
    }

    /// Wakes under the lock, so a waiter that has left through `fm_signal_unwatch` is never touched.
    pub(super) fn raise(&self, wake: Wake) {
        self.with(|state| {
            state.is_raised = true;
            for waiter in state.waiters.drain(..) {
                wake(waiter);
                // Only now, or another worker could see neither a ready task nor a waiter, and call that a deadlock.
                count_waiters(-1);
            }
        });
    }
}

/// Adds a waiter. False if there is no need to wait.
#[unsafe(no_mangle)]
extern "C" fn fm_signal_watch(signal: &Signal, target: usize, arm: usize) -> bool {
    signal.with(|state| {
        if !state.is_raised {
            state.waiters.push(Waiter::new(target, arm));
            count_waiters(1);
        }
        !state.is_raised
    })
}

/// Removes a waiter, if it has not been woken.
#[unsafe(no_mangle)]
extern "C" fn fm_signal_unwatch(signal: &Signal, target: usize, arm: usize) {
    signal.with(|state| {
        if let Some(index) = state.waiters.iter().position(|&waiter| waiter == Waiter::new(target, arm)) {
            state.waiters.remove(index);
            count_waiters(-1);
        }
    });
}
