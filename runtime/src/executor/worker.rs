//! What each thread has to itself, what all share, and the loop that runs tasks.

use std::cell::{Cell, RefCell};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::cell;
use super::events::Pace;
use super::schedule::{Place, Ready};
use super::segments::{Segment, SpareSegments};
use super::slabs::{FreeLists, Slabs};
use super::state::Bits;
use super::sync::{Lock, OwnCacheLine, is_threaded};
use super::task::{AGE_STEP, Task, TaskRef};
use super::timers::{Clock, Timers};
use super::waker::Transfers;
use crate::layout::{BUDGET_BLOCKED, SIGNAL_RESUME};
use crate::trace::{self, TaskEvent};
use crate::values::{self, Heap};

/// How much native stack a chain of awaited calls may use before it goes on from the loop.
const NATIVE_STACK_SHARE: usize = 256 << 10;
/// Not a signal.
const NOT_ENDING: usize = usize::MAX;

pub(super) struct Shared {
    pub(super) clock: Clock,
    pub(super) timers: Lock<Timers>,
    pub(super) slabs: Lock<Slabs>,
    pub(super) main: OnceLock<TaskRef>,
    /// Stands in for [`Worker::last_age`] on several threads.
    last_age: OwnCacheLine<AtomicU64>,
    main_has_ended: OwnCacheLine<AtomicBool>,
}

impl Shared {
    pub(super) fn new(virtual_clock: bool) -> Shared {
        let (timers, slabs, main, last_age, main_has_ended) = Default::default();
        Shared { clock: Clock::new(virtual_clock), timers, slabs, main, last_age, main_has_ended }
    }
}

/// Compiled code keeps this in a register, and the prelude uses the fields down to `heap`.
#[repr(C, align(128))]
pub(crate) struct Worker {
    pub(crate) task: Cell<TaskRef>,
    pub(crate) results: [Cell<usize>; 6],
    /// How many more switches may pass before timers and I/O get a look. The prelude switches tasks by itself only
    /// while this is positive, so setting the sign bit, `BUDGET_BLOCKED`, brings the next switch to the loop.
    pub(crate) budget: Cell<i64>,
    /// One if threads, a seed, tracing or statistics need to see everything, so that the budget is always blocked.
    pub(crate) general: usize,
    /// The signal with which the running task has just ended, for the loop to finish it.
    pub(crate) ending: Cell<usize>,
    /// The milliseconds for which the running task is suspending, or zero.
    pub(crate) sleep: Cell<i64>,
    /// The receiver that was last handed a message.
    pub(crate) last_receiver: Cell<TaskRef>,
    pub(crate) cell_mode: Cell<usize>,
    pub(crate) last_age: Cell<u64>,
    /// How many tasks no longer matter to a shutdown: they are done, and hold no error that is still to be reported.
    pub(crate) retired: Cell<u64>,
    pub(crate) stack_floor: Cell<usize>,
    pub(crate) spare_segment: Cell<Option<&'static Segment>>,
    pub(crate) free_tasks: FreeLists,
    pub(crate) heap: Heap,

    pub(super) shared: &'static Shared,
    pub(super) ready: Ready,
    /// The running task while the loop itself is at work.
    pub(super) idle: TaskRef,
    /// While tasks are being destroyed, the running task that began it.
    pub(super) canceller: Cell<Option<TaskRef>>,
    /// Where the running task goes if it is ready when it suspends.
    pub(super) own_place: Cell<Place>,
    pub(super) pace: Pace,
    pub(super) transfers: Transfers,
    /// What the running `Cell.update` has cancelled.
    pub(super) postponed: RefCell<Vec<TaskRef>>,
    pub(super) spare_segments: SpareSegments,
    pub(super) is_tracing: bool,
    /// Blocks are counted, or poisoned when they are freed.
    pub(super) is_auditing: bool,
}

impl Worker {
    pub(super) fn new(shared: &'static Shared, ready: Ready) -> &'static Worker {
        let idle = Task::placeholder();
        let is_tracing = trace::is_on();
        let is_auditing = values::is_counting() || values::is_checking();
        let worker = Box::leak(Box::new(Worker {
            task: Cell::new(idle),
            results: Default::default(),
            budget: Cell::new(0),
            general: usize::from(is_tracing || is_auditing || !matches!(ready, Ready::Ring)),
            ending: Cell::new(NOT_ENDING),
            sleep: Cell::new(0),
            last_receiver: Cell::new(idle),
            cell_mode: Cell::new(if is_threaded() { cell::THREADED } else { 0 }),
            last_age: Cell::new(0),
            retired: Cell::new(0),
            stack_floor: Cell::new(usize::MAX),
            spare_segment: Cell::new(None),
            free_tasks: FreeLists::new(),
            heap: Heap::new(),
            shared,
            ready,
            idle,
            canceller: Cell::new(None),
            own_place: Cell::new(Place::Last),
            pace: Pace::new(),
            transfers: Transfers::default(),
            postponed: RefCell::default(),
            spare_segments: SpareSegments::default(),
            is_tracing,
            is_auditing,
        }));
        worker.refill_budget();
        worker
    }

    pub(super) fn address(&self) -> usize {
        self as *const Worker as usize
    }

    /// Runs tasks until `main` has ended.
    ///
    /// One call of `signal` may run many tasks, as they switch to each other. It returns when the last of them has
    /// suspended or ended in a way that the prelude leaves to us.
    pub(super) fn run(&self) {
        self.stack_floor.set((psm::stack_pointer() as usize).saturating_sub(NATIVE_STACK_SHARE));
        while let Some(task) = self.next_task() {
            self.enter(task);
            self.trace(TaskEvent::Resume, task);
            self.signal(task, SIGNAL_RESUME);
            let task = self.leave();
            match self.ending.replace(NOT_ENDING) {
                NOT_ENDING => self.park(task),
                signal if signal == SIGNAL_RESUME as usize => self.finish(task, Bits::RETURNED),
                error => self.fail(task, error),
            }
        }
    }

    /// Resumes or destroys `task`, which must be this worker's running task.
    pub(super) fn signal(&self, task: TaskRef, signal: i64) {
        let frame = task.frame.get();
        // SAFETY: this thread has taken the task, so `frame` is its innermost frame, whose first word continues it.
        unsafe { values::call_compiled(self.address(), *(frame as *const usize), frame, signal as usize) };
    }

    pub(super) fn switches_left(&self) -> i64 {
        self.budget.get() & !BUDGET_BLOCKED
    }

    /// Sets the budget. Only the loop may call this, as it forgets that the next switch was to come here.
    pub(super) fn set_switches_left(&self, switches: i64) {
        self.budget.set(if self.general == 0 { switches } else { switches | BUDGET_BLOCKED });
    }

    /// Brings the running task's next suspension, or its end, to the loop.
    pub(super) fn block_budget(&self) {
        self.budget.set(self.budget.get() | BUDGET_BLOCKED);
    }

    pub(super) fn next_age(&self) -> u64 {
        if is_threaded() {
            return self.shared.last_age.0.fetch_add(AGE_STEP, Ordering::Relaxed) + AGE_STEP;
        }
        self.last_age.set(self.last_age.get() + AGE_STEP);
        self.last_age.get()
    }

    /// How many tasks the program has spawned.
    pub(super) fn spawned(&self) -> u64 {
        (self.last_age.get() + self.shared.last_age.0.load(Ordering::Relaxed)) / AGE_STEP
    }

    pub(super) fn stop(&self) {
        self.shared.main_has_ended.0.store(true, Ordering::Release);
        if let Ready::Pool(queues) = &self.ready {
            queues.pool.stop();
        }
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.shared.main_has_ended.0.load(Ordering::Acquire)
    }

    pub(super) fn trace(&self, event: TaskEvent, task: TaskRef) {
        if self.is_tracing {
            trace::task_event(event, task.address(), || trace::Scheduler {
                now_ns: self.shared.clock.now(),
                ready: self.ready_tasks(trace::Scheduler::MOST_LISTED),
                timers: self.listed_timers(trace::Scheduler::MOST_LISTED),
            });
        }
    }
}
