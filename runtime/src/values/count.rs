//! Reference counts. The sign says how one is changed, so a program on one thread runs no atomic instruction.
//!
//! | count    | object                                  |
//! |----------|-----------------------------------------|
//! | positive | belongs to one thread                   |
//! | zero     | a constant, perhaps in read-only memory |
//! | negative | may be shared between threads           |

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicIsize, fence};

use super::{call_compiled, with_room};

/// # Safety
/// `object` is a live counted object, here and in every function of this file.
#[inline]
unsafe fn count_of<'a>(object: usize) -> &'a AtomicIsize {
    // SAFETY: its first word is its count. A constant's is only ever loaded, and relaxed.
    unsafe { AtomicIsize::from_ptr(object as *mut isize) }
}

/// # Safety
/// The caller holds a reference to `object`.
#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn fm_retain(object: usize) {
    // SAFETY: the caller's promise.
    let count = unsafe { count_of(object) };
    match count.load(Relaxed) {
        0 => {}
        plain @ 1.. => count.store(plain + 1, Relaxed),
        _ => _ = count.fetch_sub(1, Relaxed),
    }
}

/// Gives up a reference. If it was the last, the caller must destroy the object, whose count is then left at 1 or -1.
///
/// # Safety
/// The caller holds a reference to `object`.
#[inline]
pub(crate) unsafe fn release_count(object: usize) -> bool {
    // SAFETY: the caller's promise.
    let count = unsafe { count_of(object) };
    match count.load(Relaxed) {
        1 => return true,
        0 => return false,
        plain @ 2.. => {
            count.store(plain - 1, Relaxed);
            return false;
        }
        // Nobody else has a reference to make another from.
        -1 => {}
        _ if count.fetch_add(1, Release) != -1 => return false,
        _ => count.store(-1, Relaxed),
    }
    fence(Acquire);
    true
}

/// Whether the caller's reference is the only one, so that it may change the object.
///
/// # Safety
/// The caller holds a reference to `object`.
pub(super) unsafe fn is_unique(object: usize) -> bool {
    // SAFETY: the caller's promise.
    let is_unique = matches!(unsafe { count_of(object) }.load(Relaxed), 1 | -1);
    fence(Acquire);
    is_unique
}

/// Gives up a reference, and calls the compiled `drop(object)` after the last. That releases what the object holds, so
/// it recurses as deep as the data is nested; [`with_room`] lets it.
///
/// # Safety
/// The caller holds a reference to `object`, `drop` fits its type, and `worker` is this thread's.
#[unsafe(no_mangle)]
unsafe extern "C" fn fm_release(worker: usize, object: usize, drop: usize) {
    // SAFETY: the caller's promises.
    unsafe {
        if release_count(object) {
            with_room(move || call_compiled(worker, drop, object, 0));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_release_says_so() {
        for first in [1, -1, 0] {
            let count = AtomicIsize::new(first);
            let object = count.as_ptr() as usize;
            // SAFETY: a count alone is an object, and we hold one reference and then two.
            unsafe {
                fm_retain(object);
                assert_eq!(count.load(Relaxed), 2 * first);
                assert!(!is_unique(object) && !release_count(object));
                assert_eq!((is_unique(object), release_count(object)), (first != 0, first != 0));
            }
        }
    }
}
