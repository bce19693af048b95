//! Moving tasks between running, ready and waiting, on each kind of ready queue.

use std::cell::RefCell;

use super::pool::Queues;
use super::shuffle::Shuffle;
use super::state::{Bits, Parked};
use super::task::{AGE_STEP, TaskRef};
use super::wait::Scheduler;
use super::worker::Worker;
use crate::report;
use crate::trace::TaskEvent;

pub(super) enum Ready {
    /// One thread. The queue is the circle that the running task is in.
    Ring,
    Shuffle(RefCell<Shuffle>),
    Pool(Queues),
    /// A call from C, in which no task can run.
    Nothing,
}

/// Where a task joins the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// It must run next: a symmetric transfer.
    Next,
    /// It had better run next: it was waiting for the task that has just ended.
    Soon,
    Anywhere,
    Spawned,
    /// It must run after every task that is ready now.
    Last,
}

impl Scheduler for Worker {
    fn prepare_to_wait(&self) {
        self.task.get().state.set(Bits::WAITING);
        self.block_budget();
    }

    fn wake(&self, task: TaskRef) {
        self.wake_at(task, Place::Anywhere);
    }

    fn note_receiver(&self, task: TaskRef) {
        self.last_receiver.set(task);
    }
}

impl Worker {
    fn has_ring(&self) -> bool {
        matches!(self.ready, Ready::Ring)
    }

    pub(super) fn wake_at(&self, task: TaskRef, place: Place) {
        self.queue_woken(task, task.state.wake(), place);
    }

    /// Follows a wake of the state word. A task that has not parked yet will queue itself.
    pub(super) fn queue_woken(&self, task: TaskRef, had_parked: bool, place: Place) {
        if if self.has_ring() { !task.is_linked() } else { had_parked } {
            self.queue(task, place);
        }
        self.trace(TaskEvent::Wake, task);
    }

    pub(super) fn queue(&self, task: TaskRef, place: Place) {
        self.queue_quietly(task, place);
        if let Ready::Pool(queues) = &self.ready
            && !matches!(place, Place::Next | Place::Soon)
        {
            queues.pool.notify();
        }
    }

    fn queue_quietly(&self, task: TaskRef, place: Place) {
        match &self.ready {
            Ready::Ring if matches!(place, Place::Next | Place::Soon) => task.link_after(self.task.get()),
            Ready::Ring => task.link_before(self.task.get()),
            Ready::Shuffle(shuffle) => shuffle.borrow_mut().push(task, place),
            Ready::Pool(queues) => queues.push(task, place),
            Ready::Nothing => report::panic("cannot spawn a task in a function that C has called"),
        }
    }

    /// Whether a task may jump the queue. The last switch of each budget goes to the front of the queue instead,
    /// so tasks that hand over to each other starve nobody.
    pub(super) fn may_jump(&self) -> bool {
        self.switches_left() > 0
    }

    /// Moves a task that the running one is about to wait for to the front, if it is ready and may go there.
    pub(super) fn hurry(&self, task: TaskRef) {
        let running = self.task.get();
        if self.has_ring() && self.may_jump() && task.is_linked() && !task.keeps_place() && !task.is(running) {
            task.unlink();
            task.link_after(running);
        }
    }

    /// When a task waits for a channel, the receiver that it has just woken runs next, or else the helper that it has
    /// just spawned. Messages then pass down a pipeline while they are in the cache, and its first stages do not run
    /// far ahead of the last. Tasks that were spawned in a row still start in order.
    pub(super) fn follow_partner(&self) {
        if self.has_ring() {
            let (back, newest) = (self.task.get().predecessor(), self.last_age.get());
            let is_lone_helper = back.age.get() == newest && back.predecessor().age.get() != newest - AGE_STEP;
            if back.is(self.last_receiver.get()) || is_lone_helper {
                self.hurry(back);
            }
        }
    }

    /// The flags with which a new task is ready.
    pub(super) fn ready_flags(&self) -> u64 {
        if self.has_ring() { 0 } else { Bits::PARKED }
    }

    pub(super) fn is_running(&self, task: TaskRef, bits: Bits) -> bool {
        if self.has_ring() { task.is(self.canceller.get().unwrap_or(self.task.get())) } else { !bits.has(Bits::PARKED) }
    }

    pub(super) fn is_ready(&self, task: TaskRef, bits: Bits) -> bool {
        if self.has_ring() { task.is_linked() && !bits.has(Bits::SLEEPING) } else { bits.is_ready() }
    }

    /// Takes the next task, and waits for one if it must. `None` once `main` has ended.
    pub(super) fn next_task(&self) -> Option<TaskRef> {
        if self.is_stopping() {
            return None;
        }
        match self.switches_left() {
            0 => self.end_budget(),
            switches => self.set_switches_left(switches - 1),
        }
        loop {
            if let Some(task) = self.take_ready() {
                self.transfers.note_switch(self.switches_left());
                return Some(task);
            }
            if self.is_stopping() {
                return None;
            }
            self.be_idle();
        }
    }

    fn take_ready(&self) -> Option<TaskRef> {
        match &self.ready {
            Ready::Ring => self.idle.others().next(),
            Ready::Shuffle(shuffle) => shuffle.borrow_mut().pop().filter(|task| task.state.take()),
            Ready::Pool(queues) => loop {
                let task = queues.pop().or_else(|| queues.search())?;
                if self.is_stopping() {
                    return None;
                }
                if task.state.take() {
                    return Some(task);
                }
            },
            Ready::Nothing => None,
        }
    }

    /// Makes the task from [`Worker::next_task`] the running one.
    pub(super) fn enter(&self, task: TaskRef) {
        if self.has_ring() {
            self.idle.unlink();
        }
        self.task.set(task);
    }

    /// Gives the running task, and puts the loop in its place. In the ring, that leaves the task at the back.
    pub(super) fn leave(&self) -> TaskRef {
        let task = self.task.replace(self.idle);
        if self.has_ring() {
            self.idle.link_after(task);
        }
        task
    }

    /// Puts away a task that has suspended.
    pub(super) fn park(&self, task: TaskRef) {
        let place = self.own_place.replace(Place::Last);
        if self.has_ring() {
            task.unlink();
        }
        match self.sleep.take() {
            0 => {}
            milliseconds => self.put_to_sleep(task, milliseconds),
        }
        if self.has_ring() { self.park_in_ring(task, place) } else { self.park_in_queue(task, place) }
    }

    fn park_in_ring(&self, task: TaskRef, place: Place) {
        // The prelude wakes a task by linking it, so the flag must not outlast this moment.
        let bits = task.state.clear(Bits::WAITING);
        if !bits.has(Bits::WAITING | Bits::DOOMED) {
            self.queue(task, place);
        }
        self.trace(TaskEvent::Suspend, task);
        if bits.has(Bits::DOOMED) {
            self.cancel(task);
        }
    }

    fn park_in_queue(&self, task: TaskRef, place: Place) {
        self.trace(TaskEvent::Suspend, task);
        match (task.state.park(), &self.ready) {
            (Parked::Waiting, _) => {}
            (Parked::Seized, _) => self.destroy(task),
            // This worker is about to take it back, so another would wake for nothing.
            (Parked::Ready, Ready::Pool(queues)) if !queues.has_work_to_steal() => self.queue_quietly(task, place),
            (Parked::Ready, _) => self.queue(task, place),
        }
    }

    /// Takes a task that has been seized out of the queue, and makes it the running one while `cleanup` runs.
    pub(super) fn run_seized(&self, task: TaskRef, cleanup: impl FnOnce()) {
        let running = self.task.get();
        match &self.ready {
            // What the cleanup wakes or spawns joins the ring just before the running task.
            Ready::Ring => {
                task.unlink();
                task.link_before(running);
            }
            Ready::Shuffle(shuffle) => shuffle.borrow_mut().remove(task),
            Ready::Pool(queues) => queues.forget(task),
            Ready::Nothing => {}
        }
        let outer = self.canceller.get();
        self.canceller.set(outer.or(Some(running)));
        self.task.set(task);
        cleanup();
        self.task.set(running);
        self.canceller.set(outer);
    }

    /// The first of the ready tasks, for a trace. The pool's queues cannot be read.
    pub(super) fn ready_tasks(&self, most: usize) -> Vec<u64> {
        let address = |task: TaskRef| task.address() as u64;
        match &self.ready {
            Ready::Ring => {
                let running = self.canceller.get().unwrap_or(self.task.get());
                let is_ready = |task: &TaskRef| !task.state.get().has(Bits::DESTROYING);
                running.others().filter(is_ready).map(address).take(most).collect()
            }
            Ready::Shuffle(shuffle) => shuffle.borrow().tasks().map(address).take(most).collect(),
            Ready::Pool(_) | Ready::Nothing => Vec::new(),
        }
    }
}
