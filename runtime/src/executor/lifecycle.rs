//! A task from its spawn to the moment that its block is free again.
//!
//! A block is freed by whichever comes last, the end of the task or the release of its last handle.

use super::cell;
use super::schedule::Place;
use super::state::Bits;
use super::task::{Task, TaskRef};
use super::worker::Worker;
use crate::layout::SIGNAL_DESTROY;
use crate::trace::TaskEvent;
use crate::{report, values};

impl Task {
    /// The error of a task that threw.
    pub(super) fn error(&self) -> usize {
        // SAFETY: every block has at least a word after its header, and it is constant once the task is done.
        unsafe { *(self.root() as *const usize) }
    }
}

/// Queues a task whose root frame has been filled.
#[unsafe(no_mangle)]
extern "C" fn fm_task_start(worker: &Worker, task: TaskRef) {
    task.count.set(if values::is_threaded() { -1_isize } else { 1 }.cast_unsigned());
    task.age.set(worker.next_age());
    task.previous.set(None);
    task.state.occupy(Bits::GENERAL | worker.ready_flags());
    worker.queue(task, Place::Spawned);
    worker.trace(TaskEvent::Spawn, task);
}

#[unsafe(no_mangle)]
extern "C" fn fm_task_cancel(worker: &Worker, task: TaskRef) {
    worker.cancel(task);
}

#[unsafe(no_mangle)]
extern "C" fn fm_task_detach(task: TaskRef) {
    task.state.set(Bits::DETACHED);
}

#[unsafe(no_mangle)]
extern "C" fn fm_task_outcome(task: TaskRef) -> u64 {
    task.state.get().outcome()
}

/// Lends the error of a task that threw to an `await`, which is now responsible for it.
#[unsafe(no_mangle)]
extern "C" fn fm_task_observe_error(task: TaskRef) -> usize {
    task.state.set(Bits::OBSERVED);
    task.error()
}

#[unsafe(no_mangle)]
extern "C" fn fm_task_release(worker: &Worker, task: TaskRef, release_result: usize) {
    worker.release(task, release_result);
}

impl Worker {
    pub(super) fn cancel(&self, task: TaskRef) {
        if !task.state.seize(|bits| self.is_running(task, bits)) {
            // It may have been the running task.
            self.block_budget();
        } else if self.cell_mode.get() & cell::UPDATING != 0 {
            self.postpone_destruction(task);
        } else {
            self.destroy(task);
        }
    }

    /// Runs the cleanup of a task that this thread has seized.
    pub(super) fn destroy(&self, task: TaskRef) {
        if task.state.get().has(Bits::SLEEPING) {
            self.cancel_sleep(task);
        }
        self.run_seized(task, || {
            self.trace(TaskEvent::Destroy, task);
            values::with_room(|| self.signal(task, SIGNAL_DESTROY));
        });
        self.finish(task, Bits::CANCELLED);
    }

    pub(super) fn fail(&self, task: TaskRef, error: usize) {
        // SAFETY: the root frame has ended, and it was at least a word long.
        unsafe { *(task.root() as *mut usize) = error };
        self.finish(task, Bits::THREW);
    }

    /// Records how a task has ended, and wakes its waiters.
    pub(super) fn finish(&self, task: TaskRef, outcome: u64) {
        task.unlink();
        if outcome != Bits::THREW {
            self.retired.set(self.retired.get() + 1);
        }
        // Before its waiters can run on another thread.
        if task.state.get().has(Bits::MAIN) {
            self.stop();
        }
        self.trace(TaskEvent::Finish, task);
        // A canceller goes on running, so nobody can be handed the thread.
        let place = if outcome != Bits::CANCELLED && self.may_jump() { Place::Soon } else { Place::Anywhere };
        if self.announce(task, outcome, place).has(Bits::ORPHAN) {
            self.dispose(task, task.state.abandon());
        }
    }

    /// Follows the release of a task's last handle.
    pub(super) fn release(&self, task: TaskRef, release_result: usize) {
        task.count.set(release_result);
        if !task.state.get().has(Bits::OUTCOME | Bits::DETACHED) {
            self.cancel(task);
        }
        let bits = task.state.abandon();
        if bits.is_done() {
            self.dispose(task, bits);
        }
    }

    /// Releases the result or the error, and frees the block.
    fn dispose(&self, task: TaskRef, bits: Bits) {
        match (bits.outcome(), task.count.get()) {
            (Bits::THREW, _) => {
                if bits.has_unreported_error() {
                    // SAFETY: the task still holds its error.
                    unsafe { report::unawaited_error(task.error()) };
                }
                // SAFETY: this is the task's own count, and nobody can reach the task any more.
                unsafe { values::release_error(&self.heap, task.error()) };
                self.retired.set(self.retired.get() + 1);
            }
            (Bits::RETURNED, release_result @ 1..) => {
                // SAFETY: the last handle gave us this function, for the result that has replaced the root frame.
                values::with_room(|| unsafe { values::call_compiled(self.address(), release_result, task.root(), 0) });
            }
            _ => {}
        }
        self.free_task(task, bits.class());
    }

    /// Cancels every task, oldest first, and reports the errors that cycles keep from being released. No other
    /// worker may be running.
    pub(super) fn cancel_all(&self) {
        // Cleanup may free tasks and spawn others in their blocks. The age tells those apart, for the next round.
        loop {
            let mut tasks: Vec<_> = self.live_tasks().into_iter().map(|task| (task.age.get(), task)).collect();
            tasks.sort_unstable_by_key(|&(age, _)| age);
            if tasks.iter().all(|(_, task)| task.state.get().is_done()) {
                for (_, task) in tasks.into_iter().filter(|(_, task)| task.state.get().has_unreported_error()) {
                    // SAFETY: the task still holds its error.
                    unsafe { report::unawaited_error(task.error()) };
                }
                return;
            }
            for (age, task) in tasks {
                if task.state.get().has(Bits::LIVE) && task.age.get() == age {
                    self.cancel(task);
                }
            }
        }
    }
}
