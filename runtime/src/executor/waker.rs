//! Suspending at a user's awaiter. A waker is a task and a generation, and is checked against the state word.

use std::cell::Cell;

use super::schedule::Place;
use super::state::Bits;
use super::task::TaskRef;
use super::worker::Worker;

/// After this many transfers in a row, one goes to the back of the queue.
const LONGEST_STREAK: u32 = 64;

/// Counts symmetric transfers in a row. The prelude's own switches are noticed by the budget that they use.
#[derive(Default)]
pub(super) struct Transfers {
    streak: Cell<u32>,
    is_under_way: Cell<bool>,
    /// The budget just after the last switch, if that was a transfer.
    budget_after: Cell<Option<i64>>,
}

impl Transfers {
    pub(super) fn note_switch(&self, budget: i64) {
        self.budget_after.set(self.is_under_way.take().then_some(budget));
    }

    fn place_for_another(&self, budget: i64) -> Place {
        let streak = if self.budget_after.get() == Some(budget) { self.streak.get() } else { 0 };
        if streak == LONGEST_STREAK {
            return Place::Last;
        }
        self.streak.set(streak + 1);
        self.is_under_way.set(true);
        Place::Next
    }
}

/// Gives the generation of the running task's new waker.
#[unsafe(no_mangle)]
extern "C" fn fm_suspend_begin(worker: &Worker) -> u64 {
    worker.block_budget();
    worker.task.get().state.arm()
}

#[unsafe(no_mangle)]
extern "C" fn fm_suspend_veto(worker: &Worker) {
    worker.task.get().state.clear(Bits::ARMED | Bits::WAITING);
}

/// Whether the waker of the task that is being destroyed was used.
#[unsafe(no_mangle)]
extern "C" fn fm_suspend_was_woken(worker: &Worker) -> bool {
    worker.task.get().state.get().has(Bits::WAKER_USED)
}

#[unsafe(no_mangle)]
extern "C" fn fm_waker_wake(worker: &Worker, task: Option<TaskRef>, generation: u64) -> bool {
    let Some((task, had_parked)) = spend(task, generation) else { return false };
    worker.queue_woken(task, had_parked, Place::Anywhere);
    true
}

/// Has the waker's task run as soon as the running one has suspended.
#[unsafe(no_mangle)]
extern "C" fn fm_waker_transfer(worker: &Worker, task: Option<TaskRef>, generation: u64) {
    let Some((task, had_parked)) = spend(task, generation) else { return };
    let place = worker.transfers.place_for_another(worker.switches_left());
    if task.is(worker.task.get()) {
        worker.own_place.set(place);
    } else {
        worker.queue_woken(task, had_parked, place);
    }
}

fn spend(task: Option<TaskRef>, generation: u64) -> Option<(TaskRef, bool)> {
    task.and_then(|task| Some((task, task.state.use_waker(generation)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_streak_is_queued() {
        let transfers = Transfers::default();
        let is_direct = |budget: i64| {
            let place = transfers.place_for_another(budget);
            transfers.note_switch(budget - 1);
            place == Place::Next
        };
        assert!((960..1000).rev().all(is_direct));
        // The prelude has switched once meanwhile, which ends the streak.
        assert!((895..959).rev().all(is_direct));
        assert!(!is_direct(894));
        assert!(is_direct(893));
    }
}
