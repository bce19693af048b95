//! A lock that a program on one thread does not pay for.

use std::cell::UnsafeCell;
use std::sync::{Mutex, PoisonError};

use super::is_threaded;

/// Data that the workers share. Helper threads and signal handlers must not use it.
pub(crate) struct Guarded<T> {
    lock: Mutex<()>,
    data: UnsafeCell<T>,
}

// SAFETY: several workers take the lock, and a single one has the data to itself.
unsafe impl<T: Send> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    pub(crate) const fn new(data: T) -> Guarded<T> {
        Guarded { lock: Mutex::new(()), data: UnsafeCell::new(data) }
    }

    /// # Safety
    /// `work` does not come back to this value. On several threads that would deadlock, and on one it would alias.
    #[inline]
    pub(crate) unsafe fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let _held = (is_threaded() || cfg!(test)).then(|| self.lock.lock().unwrap_or_else(PoisonError::into_inner));
        // SAFETY: no other worker is here, and by the caller's promise this one is here once.
        work(unsafe { &mut *self.data.get() })
    }
}
