//! The one word that says what a task is doing. Every race between waking, cancelling, resuming and finishing a
//! task is settled by one compare-and-swap here.
//!
//! ```text
//!             take                     park                        wake
//!   ready ----------> running ---------------------> waiting ---------------> ready
//!   PARKED              |                         PARKED + WAITING
//!      |                | park after a cancel            |
//!      | seize          v                                | seize
//!      +----------> DESTROYING <-------------------------+       running or DESTROYING --finish--> an OUTCOME
//! ```
//!
//! Only the thread that moved a task to running or `DESTROYING` touches its frames. A task sets `WAITING` before it
//! tells anyone how to wake it, and `PARKED` after its last spill, so an early wake just clears the first, and the
//! task parks as ready.
//!
//! The ring (see `ring.rs`) does not keep `PARKED`: there, a task's links say whether it is ready.

use super::sync::{AtomicU64, Backoff, Ordering, is_threaded};

/// A value of the word: sixteen flags, the block's size class, and a generation that counts the block's wakers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bits(u64);

impl Bits {
    /// The block holds a task, and is not on a free list.
    pub(crate) const LIVE: u64 = 1 << 0;
    /// The prelude must leave this task to the runtime.
    pub(crate) const GENERAL: u64 = 1 << 1;
    pub(crate) const RETURNED: u64 = 1 << 2;
    pub(crate) const THREW: u64 = 2 << 2;
    pub(crate) const CANCELLED: u64 = 3 << 2;
    /// One of the three above once the task is done, and zero until then.
    pub(crate) const OUTCOME: u64 = 3 << 2;
    /// No thread is using its frames.
    pub(crate) const PARKED: u64 = 1 << 4;
    /// It must not be resumed until it is woken.
    pub(crate) const WAITING: u64 = 1 << 5;
    /// It is linked into a timer's bucket.
    pub(crate) const SLEEPING: u64 = 1 << 6;
    /// It was cancelled while it ran.
    pub(crate) const DOOMED: u64 = 1 << 7;
    pub(crate) const DESTROYING: u64 = 1 << 8;
    /// A thread is using its list of waiters, or reading its frames for a report. All but a wake wait.
    pub(crate) const LOCKED: u64 = 1 << 9;
    /// The waker of this generation is not yet spent.
    pub(crate) const ARMED: u64 = 1 << 10;
    /// That waker was spent by a wake or a transfer.
    pub(crate) const WAKER_USED: u64 = 1 << 11;
    pub(crate) const DETACHED: u64 = 1 << 12;
    /// Its last handle is gone, so whoever finishes it frees it.
    pub(crate) const ORPHAN: u64 = 1 << 13;
    /// Its error has been thrown again by an `await`.
    pub(crate) const OBSERVED: u64 = 1 << 14;
    pub(crate) const MAIN: u64 = 1 << 15;

    pub(crate) const FLAGS: u64 = 0xffff;
    pub(crate) const CLASS_SHIFT: u32 = 16;
    const GENERATION_SHIFT: u32 = 24;

    /// Whether any of `flags` is set.
    pub(super) fn has(self, flags: u64) -> bool {
        self.0 & flags != 0
    }

    pub(super) fn outcome(self) -> u64 {
        self.0 & Bits::OUTCOME
    }

    pub(super) fn is_done(self) -> bool {
        self.has(Bits::OUTCOME)
    }

    pub(super) fn has_unreported_error(self) -> bool {
        self.outcome() == Bits::THREW && !self.has(Bits::OBSERVED)
    }

    pub(super) fn is_ready(self) -> bool {
        self.0 & (Bits::PARKED | Bits::WAITING) == Bits::PARKED
    }

    pub(super) fn class(self) -> usize {
        (self.0 >> Bits::CLASS_SHIFT) as u8 as usize
    }

    fn generation(self) -> u64 {
        self.0 >> Bits::GENERATION_SHIFT
    }

    fn with(self, flags: u64) -> Bits {
        Bits(self.0 | flags)
    }

    fn without(self, flags: u64) -> Bits {
        Bits(self.0 & !flags)
    }

    fn seized(self) -> Bits {
        self.without(Bits::PARKED | Bits::ARMED).with(Bits::DESTROYING)
    }
}

/// What becomes of a task that has suspended.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Parked {
    Waiting,
    /// The caller must queue it.
    Ready,
    /// The caller must destroy it.
    Seized,
}

#[repr(C)]
pub(crate) struct State(AtomicU64);

impl State {
    pub(super) fn vacant(class: usize) -> State {
        State(AtomicU64::new((class as u64) << Bits::CLASS_SHIFT))
    }

    pub(super) fn get(&self) -> Bits {
        Bits(self.0.load(Ordering::Acquire))
    }

    /// Applies `change` atomically, once the word is not locked, and gives the value before.
    fn update(&self, change: impl Fn(Bits) -> Bits) -> Bits {
        if !is_threaded() {
            let old = Bits(self.0.load(Ordering::Relaxed));
            self.0.store(change(old).0, Ordering::Relaxed);
            return old;
        }
        let mut backoff = Backoff::default();
        loop {
            let old = self.get();
            let new = change(old);
            if old.has(Bits::LOCKED) {
                backoff.wait();
            } else if new == old || self.replace(old, new) {
                return old;
            }
        }
    }

    fn replace(&self, old: Bits, new: Bits) -> bool {
        self.0.compare_exchange(old.0, new.0, Ordering::AcqRel, Ordering::Relaxed).is_ok()
    }

    pub(super) fn set(&self, flags: u64) -> Bits {
        self.update(|bits| bits.with(flags))
    }

    pub(super) fn clear(&self, flags: u64) -> Bits {
        self.update(|bits| bits.without(flags))
    }

    /// Gives a vacant block its first flags. Nothing else changes a vacant word, so a store is enough.
    pub(super) fn occupy(&self, flags: u64) {
        self.0.store(self.get().with(Bits::LIVE | flags).0, Ordering::Release);
    }

    /// Publishes a task that has suspended.
    pub(super) fn park(&self) -> Parked {
        let old = self.update(|bits| if bits.has(Bits::DOOMED) { bits.seized() } else { bits.with(Bits::PARKED) });
        match old {
            _ if old.has(Bits::DOOMED) => Parked::Seized,
            _ if old.has(Bits::WAITING) => Parked::Waiting,
            _ => Parked::Ready,
        }
    }

    /// Ends the wait. True if the task had parked, so that the caller must queue it.
    ///
    /// This alone does not wait for `LOCKED`, so it is safe under any other lock.
    pub(super) fn wake(&self) -> bool {
        self.clear_at_once(Bits::WAITING | Bits::SLEEPING).has(Bits::PARKED)
    }

    fn clear_at_once(&self, flags: u64) -> Bits {
        if is_threaded() { Bits(self.0.fetch_and(!flags, Ordering::AcqRel)) } else { self.clear(flags) }
    }

    /// Takes a ready task to run it. False if the queue's entry was stale.
    pub(super) fn take(&self) -> bool {
        self.update(|bits| if bits.is_ready() { bits.without(Bits::PARKED) } else { bits }).is_ready()
    }

    /// Cancels. True if the caller must now destroy the task. A task that is running is doomed instead.
    pub(super) fn seize(&self, is_running: impl Fn(Bits) -> bool) -> bool {
        let is_over = |bits: Bits| bits.has(Bits::OUTCOME | Bits::DESTROYING);
        let old = self.update(|bits| match bits {
            _ if is_over(bits) => bits,
            _ if is_running(bits) => bits.with(Bits::DOOMED),
            _ => bits.seized(),
        });
        !is_over(old) && !is_running(old)
    }

    /// Begins a suspension at a user's awaiter, and gives the generation that its waker carries.
    pub(super) fn arm(&self) -> u64 {
        let next = |bits: Bits| Bits(bits.0.wrapping_add(1 << Bits::GENERATION_SHIFT));
        next(self.update(|bits| next(bits).with(Bits::ARMED | Bits::WAITING).without(Bits::WAKER_USED))).generation()
    }

    /// Spends a waker, with the result of [`State::wake`]. `None` if it was spent already.
    pub(super) fn use_waker(&self, generation: u64) -> Option<bool> {
        let is_current = |bits: Bits| bits.has(Bits::ARMED) && bits.generation() == generation;
        let used = |bits: Bits| bits.without(Bits::ARMED | Bits::WAITING).with(Bits::WAKER_USED);
        let old = self.update(|bits| if is_current(bits) { used(bits) } else { bits });
        is_current(old).then_some(old.has(Bits::PARKED))
    }

    /// Locks the word, and sets `flags` in the same step.
    pub(super) fn lock(&self, flags: u64) -> Bits {
        self.set(Bits::LOCKED | flags)
    }

    /// Locks a live task that nobody else has locked.
    pub(super) fn try_lock(&self) -> Option<Bits> {
        let old = self.get();
        (old.has(Bits::LIVE) && !old.has(Bits::LOCKED) && self.replace(old, old.with(Bits::LOCKED))).then_some(old)
    }

    pub(super) fn unlock(&self) {
        self.clear_at_once(Bits::LOCKED);
    }

    /// Notes that the last handle is gone. A task that is done becomes vacant, and is the caller's to free.
    pub(super) fn abandon(&self) -> Bits {
        self.update(|bits| if bits.is_done() { bits.without(Bits::FLAGS) } else { bits.with(Bits::ORPHAN) })
    }
}
