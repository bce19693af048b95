//! The ready queues under `FERMATA_THREADS`, and how idle workers sleep.
//!
//! A worker runs its newest spawned task first, which walks a tree of tasks depth first, and a thief takes the
//! oldest, which is the largest piece of the tree. Woken tasks wait in a queue of their own, first in, first out.
//! Entries are never removed: one whose task was cancelled fails `State::take` and is dropped.
//!
//! Of the idle workers one, the driver, waits for timers and I/O. The others wait for a notification.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering, fence};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crossbeam_deque::{Steal, Stealer, Worker as Deque};

use super::schedule::Place;
use super::sync::OwnCacheLine;
use super::task::TaskRef;
use crate::io;

/// How often an idle worker tries every queue before it sleeps.
const SEARCHES: usize = 64;
/// How long a thief leaves a worker to get to its only woken task.
const PATIENCE: Duration = Duration::from_micros(20);

/// What the workers share.
pub(super) struct Pool {
    victims: Vec<Victim>,
    sleepers: Mutex<Sleepers>,
    notified: Condvar,
    /// How many workers sleep, the driver included, or are about to.
    idle: AtomicUsize,
    /// A worker is searching, or has been told to, so new work need not wake another.
    searching: AtomicBool,
    /// Held by the one thread that is in `io::wait`.
    reactor: Mutex<()>,
}

/// A worker, as thieves see it.
struct Victim {
    spawned: Stealer<TaskRef>,
    woken: Stealer<TaskRef>,
    /// How many woken tasks it has taken from its own queue.
    progress: OwnCacheLine<AtomicUsize>,
}

impl Victim {
    fn progress(&self) -> usize {
        self.progress.0.load(Ordering::Relaxed)
    }

    /// Steals anything but its only woken task.
    fn steal_surplus(&self) -> Option<TaskRef> {
        steal(&self.spawned).or_else(|| if self.woken.len() > 1 { steal(&self.woken) } else { None })
    }
}

#[derive(Default)]
struct Sleepers {
    waiting: usize,
    has_driver: bool,
    stopped: bool,
}

/// One worker's end of the pool.
pub(super) struct Queues {
    pub(super) pool: &'static Pool,
    index: usize,
    /// A task to run before all others. It is set only just before a switch, so it need not be stolen.
    next: Cell<Option<TaskRef>>,
    spawned: Deque<TaskRef>,
    woken: Deque<TaskRef>,
    /// The two queues take turns.
    prefers_woken: Cell<bool>,
    owes_oldest: Cell<bool>,
}

impl Pool {
    /// Makes a pool, and gives each worker's end of it.
    pub(super) fn for_workers(count: usize) -> Vec<Queues> {
        let deques: Vec<_> = (0..count).map(|_| (Deque::new_lifo(), Deque::new_fifo())).collect();
        let victim = |(spawned, woken): &(Deque<_>, Deque<_>)| Victim {
            spawned: spawned.stealer(),
            woken: woken.stealer(),
            progress: OwnCacheLine::default(),
        };
        let pool: &Pool = Box::leak(Box::new(Pool {
            victims: deques.iter().map(victim).collect(),
            sleepers: Mutex::default(),
            notified: Condvar::new(),
            idle: AtomicUsize::new(0),
            searching: AtomicBool::new(false),
            reactor: Mutex::new(()),
        }));
        let queues = |(index, (spawned, woken))| {
            let (next, prefers_woken, owes_oldest) = Default::default();
            Queues { pool, index, next, spawned, woken, prefers_woken, owes_oldest }
        };
        deques.into_iter().enumerate().map(queues).collect()
    }

    fn sleepers(&self) -> MutexGuard<'_, Sleepers> {
        self.sleepers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_work(&self) -> bool {
        self.victims.iter().any(|victim| !victim.spawned.is_empty() || !victim.woken.is_empty())
    }

    /// Sends an idle worker to look for work that has just been queued.
    pub(super) fn notify(&self) {
        // Either this sees that a worker is idle, or that worker's last look sees the work.
        fence(Ordering::SeqCst);
        if self.idle.load(Ordering::Relaxed) == 0 || self.searching.load(Ordering::Relaxed) {
            return;
        }
        let sleepers = self.sleepers();
        if sleepers.waiting > 0 {
            self.searching.store(true, Ordering::Relaxed);
            self.notified.notify_one();
        } else if sleepers.has_driver {
            self.searching.store(true, Ordering::Relaxed);
            io::interrupt();
        }
    }

    /// Makes the driver look at the timers again.
    pub(super) fn alert_driver(&self) {
        if self.sleepers().has_driver {
            io::interrupt();
        }
    }

    /// Sleeps until there may be work. The driver does so in `drive`, and is told whether every other worker sleeps.
    /// `driver_must_act` says whether that would be news to a driver that is already waiting.
    pub(super) fn sleep(&self, drive: impl FnOnce(bool), driver_must_act: impl FnOnce() -> bool) {
        let mut sleepers = self.sleepers();
        self.idle.fetch_add(1, Ordering::Relaxed);
        self.searching.store(false, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        if !sleepers.stopped && !self.has_work() {
            let is_last = sleepers.waiting + usize::from(sleepers.has_driver) + 1 == self.victims.len();
            if sleepers.has_driver {
                if is_last && driver_must_act() {
                    io::interrupt();
                }
                sleepers.waiting += 1;
                self.notified.wait(sleepers).unwrap_or_else(PoisonError::into_inner).waiting -= 1;
            } else {
                sleepers.has_driver = true;
                drop(sleepers);
                let reactor = self.reactor.lock();
                drive(is_last);
                drop(reactor);
                self.sleepers().has_driver = false;
            }
        }
        self.idle.fetch_sub(1, Ordering::Relaxed);
    }

    /// Calls `poll` unless another worker is watching the reactor.
    pub(super) fn try_polling(&self, poll: impl FnOnce()) {
        if let Ok(_reactor) = self.reactor.try_lock() {
            poll();
        }
    }

    /// Wakes every worker for good.
    pub(super) fn stop(&self) {
        self.sleepers().stopped = true;
        self.notified.notify_all();
        io::interrupt();
    }
}

impl Queues {
    /// Queues a task without telling anybody.
    pub(super) fn push(&self, task: TaskRef, place: Place) {
        match place {
            Place::Next | Place::Soon if self.next.get().is_none() => self.next.set(Some(task)),
            Place::Spawned => self.spawned.push(task),
            _ => self.woken.push(task),
        }
    }

    pub(super) fn has_work_to_steal(&self) -> bool {
        !self.spawned.is_empty() || !self.woken.is_empty()
    }

    /// Drops the entry of a task that is cancelled right after its spawn, so that such entries do not pile up.
    pub(super) fn forget(&self, task: TaskRef) {
        if let Some(newest) = self.spawned.pop().filter(|newest| !newest.is(task)) {
            self.spawned.push(newest);
            self.pool.notify();
        }
    }

    /// Has the oldest spawned task run soon, which newer ones would otherwise starve.
    pub(super) fn be_fair(&self) {
        self.owes_oldest.set(true);
    }

    pub(super) fn pop(&self) -> Option<TaskRef> {
        if let Some(task) = self.next.take() {
            return Some(task);
        }
        let own = &self.pool.victims[self.index];
        let woken = || self.woken.pop().inspect(|_| own.progress.0.store(own.progress() + 1, Ordering::Relaxed));
        let spawned = || {
            let oldest = self.owes_oldest.take().then(|| steal(&own.spawned));
            oldest.flatten().or_else(|| self.spawned.pop())
        };
        if self.prefers_woken.replace(!self.prefers_woken.get()) {
            woken().or_else(spawned)
        } else {
            spawned().or_else(woken)
        }
    }

    /// Looks in every queue for a while.
    pub(super) fn search(&self) -> Option<TaskRef> {
        let pool = self.pool;
        pool.searching.store(true, Ordering::Relaxed);
        let (before, after) = pool.victims.split_at(self.index);
        let victims = || after.iter().chain(before);
        let surplus = (0..SEARCHES).find_map(|_| {
            std::hint::spin_loop();
            victims().find_map(Victim::steal_surplus)
        });
        // A worker with one woken task is usually about to suspend and run it. Stealing that would make two tasks
        // that take turns change threads at every turn, so it is taken only from a worker that stays busy.
        let found = surplus.or_else(|| {
            let waiting = victims().filter(|victim| !victim.woken.is_empty());
            let waiting: Vec<_> = waiting.map(|victim| (victim, victim.progress())).collect();
            if !waiting.is_empty() {
                std::thread::sleep(PATIENCE);
            }
            waiting
                .iter()
                .filter(|(victim, seen)| victim.progress() == *seen)
                .find_map(|(victim, _)| steal(&victim.woken))
        });
        if found.is_some() {
            // There may be more, and if this worker was the driver, another must take over.
            pool.searching.store(false, Ordering::Relaxed);
            pool.notify();
        }
        found
    }
}

fn steal(stealer: &Stealer<TaskRef>) -> Option<TaskRef> {
    while !stealer.is_empty() {
        if let Steal::Success(task) = stealer.steal() {
            return Some(task);
        }
    }
    None
}
