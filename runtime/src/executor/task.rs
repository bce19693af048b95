//! A task's header. The root frame follows it in the same block.

use std::cell::Cell;

use super::state::State;

/// A block that has held a task never holds anything else (see `slabs.rs`), so a header can always be read. That is
/// why neither a waker nor a queue entry needs to keep its task alive: the state word tells it that it is stale.
pub(super) type TaskRef = &'static Task;

/// Ages rise in these steps, which leaves their low byte for [`Task::keeps_place`].
pub(crate) const AGE_STEP: u64 = 256;

#[repr(C)]
pub(crate) struct Task {
    /// The number of handles. Once that is zero, the compiled function that releases the result.
    pub(super) count: Cell<usize>,
    pub(crate) state: State,
    pub(crate) frame: Cell<usize>,
    pub(crate) stack_limit: Cell<usize>,
    /// Its neighbours in the ring or in a timer's bucket. `previous` is `None` if it is in neither. In a vacant
    /// block, `next` continues the free list.
    pub(crate) next: Cell<Option<TaskRef>>,
    pub(crate) previous: Cell<Option<TaskRef>>,
    /// Who waits for it to finish; see `join.rs`.
    pub(crate) waiters: Cell<usize>,
    /// Higher in a task that was spawned later.
    pub(crate) age: Cell<u64>,
}

// SAFETY: the state word gives each cell to one thread at a time: `waiters` goes with `LOCKED`, the links with the
// timers' lock or the free list, and the rest to whoever runs, destroys or frees the task.
unsafe impl Sync for Task {}

impl Task {
    pub(super) fn vacant(class: usize) -> Task {
        Task {
            count: Cell::new(0),
            state: State::vacant(class),
            frame: Cell::new(0),
            stack_limit: Cell::new(0),
            next: Cell::new(None),
            previous: Cell::new(None),
            waiters: Cell::new(0),
            age: Cell::new(0),
        }
    }

    /// A header with no task behind it, alone in a circle. It stands for the worker's loop, or heads a bucket.
    pub(super) fn placeholder() -> TaskRef {
        let task = Box::leak(Box::new(Task::vacant(0)));
        task.frame.set(task.root());
        task.link_to_itself();
        task
    }

    /// # Safety
    /// `address` must come from [`Task::address`].
    pub(super) unsafe fn at(address: usize) -> TaskRef {
        // SAFETY: headers are never freed.
        unsafe { &*(address as *const Task) }
    }

    pub(super) fn address(&self) -> usize {
        self as *const Task as usize
    }

    pub(super) fn is(&self, other: &Task) -> bool {
        std::ptr::eq(self, other)
    }

    /// The root frame, which the result or the error replaces.
    pub(super) fn root(&self) -> usize {
        self.address() + size_of::<Task>()
    }

    /// Whether it has ever yielded or slept. Both promise an order, so such a task never jumps the queue.
    pub(super) fn keeps_place(&self) -> bool {
        self.age.get() & 1 != 0
    }

    pub(super) fn keep_place(&self) {
        self.age.set(self.age.get() | 1);
    }
}
