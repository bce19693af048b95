//! What a worker does between tasks: it looks at timers, I/O and signals now and then, and waits for them when it
//! has nothing to run. If nothing can come, that is a deadlock.

use std::cell::Cell;
use std::time::Duration;

use super::schedule::Ready;
use super::state::Bits;
use super::sync::is_threaded;
use super::task::TaskRef;
use super::worker::Worker;
use crate::layout::BUDGET_BLOCKED;
use crate::report::{self, TaskState, TaskView};
use crate::{io, values};

const LARGEST_BUDGET: i64 = 8192;
/// The nanoseconds that should pass between two looks at the timers and I/O.
const LOOK_INTERVAL: i64 = 500_000;
/// The reactor cannot wait for less than this.
const MILLISECOND: i64 = 1_000_000;

/// Fits the budget to the tasks, so that a timer is about as punctual among slow tasks as among quick ones.
pub(super) struct Pace {
    budget: Cell<i64>,
    last_look: Cell<i64>,
}

impl Pace {
    pub(super) fn new() -> Pace {
        Pace { budget: Cell::new(1), last_look: Cell::new(0) }
    }

    fn adapt(&self, now: i64) {
        let elapsed = now - self.last_look.replace(now);
        let fitting = self.budget.get() * LOOK_INTERVAL / elapsed.max(1);
        self.budget.set(fitting.clamp(1, (2 * self.budget.get()).min(LARGEST_BUDGET)));
    }
}

impl Worker {
    /// Whether real time matters. If not, the budget is constant, and so the order of tasks is the same in every run.
    fn watches_the_clock(&self) -> bool {
        !self.shared.clock.is_virtual() && (io::has_waiters() || self.earliest_deadline().is_some())
    }

    pub(super) fn refill_budget(&self) {
        self.set_switches_left(if self.watches_the_clock() { self.pace.budget.get() } else { LARGEST_BUDGET });
    }

    /// Shortens a budget that was given out when there was no timer or I/O to wait for.
    pub(super) fn hasten_next_look(&self) {
        if !self.shared.clock.is_virtual() {
            let switches = self.switches_left().min(self.pace.budget.get());
            self.budget.set(self.budget.get() & BUDGET_BLOCKED | switches);
        }
    }

    /// Gives timers, I/O and the tasks that have waited longest their turn.
    pub(super) fn end_budget(&self) {
        if self.watches_the_clock() {
            let now = self.shared.clock.now();
            self.pace.adapt(now);
            self.fire_timers(now);
        }
        let poll = || _ = io::has_waiters() && self.wait_for_io(Some(Duration::ZERO));
        match &self.ready {
            Ready::Pool(queues) => {
                queues.be_fair();
                queues.pool.try_polling(poll);
            }
            _ => poll(),
        }
        self.answer_quit_request();
        self.refill_budget();
    }

    /// Waits until there may be something to run.
    pub(super) fn be_idle(&self) {
        let clock = &self.shared.clock;
        match &self.ready {
            Ready::Pool(queues) => {
                let is_stuck_otherwise = || clock.is_virtual() || !self.watches_the_clock();
                queues.pool.sleep(|all_are_idle| self.wait_for_events(all_are_idle), is_stuck_otherwise);
            }
            _ => self.wait_for_events(true),
        }
        self.pace.last_look.set(clock.now());
        self.answer_quit_request();
        self.refill_budget();
    }

    fn wait_for_events(&self, all_are_idle: bool) {
        let clock = &self.shared.clock;
        let may_jump = all_are_idle && !io::is_busy();
        match self.earliest_deadline() {
            Some(deadline) if !clock.is_virtual() => {
                self.wait_for_nanoseconds(deadline - clock.now());
                self.fire_timers(clock.now());
            }
            Some(deadline) if may_jump => {
                if !(io::has_waiters() && self.wait_for_io(Some(Duration::ZERO))) {
                    clock.jump_to(deadline);
                    self.fire_timers(deadline);
                }
            }
            // SAFETY: every task is frozen, and stays so.
            None if may_jump && !io::has_waiters() => self.with_tasks(|tasks| unsafe { report::deadlock(tasks) }),
            _ => {
                values::flush_output();
                self.wait_for_io(None);
            }
        }
    }

    /// Waits for I/O, but no longer than this.
    fn wait_for_nanoseconds(&self, nanoseconds: i64) {
        let duration = |nanoseconds: i64| Duration::from_nanos(nanoseconds.max(0).cast_unsigned());
        if nanoseconds > 0 {
            values::flush_output();
        }
        if nanoseconds >= MILLISECOND {
            // The reactor would round up. It is better to come back for the rest.
            self.wait_for_io(Some(duration(nanoseconds - nanoseconds % MILLISECOND)));
        } else if is_threaded() || io::has_waiters() {
            self.wait_for_io(Some(duration(nanoseconds)));
        } else {
            std::thread::sleep(duration(nanoseconds));
        }
    }

    fn wait_for_io(&self, timeout: Option<Duration>) -> bool {
        io::wait(timeout, &mut |waiter| _ = waiter.wake(self))
    }

    fn answer_quit_request(&self) {
        if report::take_quit_request() {
            // SAFETY: the frames of all but the running tasks are frozen.
            self.with_tasks(|tasks| unsafe { report::list_tasks(tasks) });
        }
    }

    /// Shows `report` the tasks that are unfinished or hold an unreported error, oldest first. Other threads go on,
    /// but each task that is not running is locked meanwhile, so that none of them can resume or free it.
    fn with_tasks(&self, report: impl FnOnce(&[TaskView])) {
        // Waiting for a lock while holding others could hang, so a task that is changing this instant is left out.
        let lock = |task: TaskRef| Some((task, task.state.try_lock()?));
        let mut tasks: Vec<_> = self.live_tasks().into_iter().filter_map(lock).collect();
        tasks.sort_by_key(|(task, _)| task.age.get());
        let view = |&(task, bits): &(TaskRef, Bits)| {
            let state = match bits {
                _ if bits.has_unreported_error() => TaskState::Failed(task.error()),
                _ if bits.is_done() => return None,
                _ if bits.has(Bits::DESTROYING) || self.is_running(task, bits) => TaskState::Running,
                _ if self.is_ready(task, bits) => TaskState::Ready,
                _ => TaskState::Waiting,
            };
            Some(TaskView { address: task.address(), state })
        };
        report(&tasks.iter().filter_map(view).collect::<Vec<_>>());
        tasks.iter().for_each(|(task, _)| task.state.unlock());
    }
}
