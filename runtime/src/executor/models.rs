//! Loom runs each of these races in every interleaving, on the real state word, lock, channel and selection.
//!
//! ```text
//! RUSTFLAGS="--cfg loom" cargo test -p fermata-runtime --release --lib --target-dir target/loom executor::models
//! ```

use loom::sync::atomic::AtomicUsize;
use loom::thread;

use super::channel::{Channel, Side};
use super::state::{Bits, Parked};
use super::sync::{AtomicI64, Ordering};
use super::task::{Task, TaskRef};
use super::wait::{NO_WINNER, Scheduler, Selection, WaitNode, Waiter};

/// Something that the threads of a model share. It is the protocol under test that keeps them apart.
struct Shared<T: 'static>(&'static T);

// SAFETY: loom runs one thread at a time.
unsafe impl<T> Send for Shared<T> {}

impl<T> Shared<T> {
    fn get(&self) -> &'static T {
        self.0
    }
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Runs `first` on another thread and `second` on this one.
fn race<T, A: 'static, B>(world: &'static T, first: fn(&'static T) -> A, second: fn(&'static T) -> B) -> (A, B) {
    let shared = Shared(world);
    let other = thread::spawn(move || first(shared.get()));
    let second = second(world);
    (other.join().unwrap(), second)
}

/// A running task. Its `count` stands for the queue: it says how often the task has been put there.
struct Model(TaskRef);

impl Model {
    fn new() -> Model {
        let task = leak(Task::vacant(0));
        task.state.occupy(0);
        Model(task)
    }

    fn node(&self, message: usize) -> WaitNode {
        let node = WaitNode::new(Waiter::new(self.0.address(), 0));
        node.message.set([message, 0]);
        node
    }

    fn select(&self) -> &'static Selection {
        self.prepare_to_wait();
        leak(Selection { task: self.0, winner: AtomicI64::new(NO_WINNER) })
    }

    fn park(&self) -> Parked {
        let parked = self.0.state.park();
        if parked == Parked::Ready {
            self.0.count.update(|queued| queued + 1);
        }
        parked
    }

    fn cancel(&self) -> bool {
        self.0.state.seize(|bits| !bits.has(Bits::PARKED))
    }

    fn times_queued(&self) -> usize {
        self.0.count.get()
    }
}

impl Scheduler for Model {
    fn prepare_to_wait(&self) {
        self.0.state.set(Bits::WAITING);
    }

    fn wake(&self, task: TaskRef) {
        if task.state.wake() {
            task.count.update(|queued| queued + 1);
        }
    }
}

fn arm(selection: &Selection, index: usize, message: usize) -> WaitNode {
    let node = WaitNode::new(Waiter::new(selection as *const Selection as usize, index + 1));
    node.message.set([message, 0]);
    node
}

fn channel(capacity: usize) -> Channel {
    Channel::new(capacity, size_of::<usize>(), true)
}

fn try_send(channel: &Channel, message: usize) -> bool {
    let sender = Model::new();
    channel.attempt(Side::Send, &sender.node(message), &sender)
}

fn try_receive(channel: &Channel) -> Option<usize> {
    let receiver = Model::new();
    let node = receiver.node(0);
    channel.attempt(Side::Receive, &node, &receiver);
    received(&node)
}

fn received(node: &WaitNode) -> Option<usize> {
    matches!(node.status.get(), WaitNode::DONE | 1..).then(|| node.message.get()[0])
}

fn wait(channel: &Channel, side: Side, node: &'static WaitNode, task: &Model) {
    // SAFETY: the node is never freed.
    if unsafe { channel.attempt_or_wait(side, node, task) } {
        task.park();
    }
}

fn watch(channel: &Channel, side: Side, node: &'static WaitNode, task: &Model) {
    // SAFETY: the node is never freed.
    unsafe { channel.watch(side, node, task) }
}

#[test]
fn a_wake_during_the_suspension_queues_the_task_once() {
    loom::model(|| {
        let task = leak(Model::new());
        task.prepare_to_wait();
        race(task, |task| task.wake(task.0), Model::park);
        assert_eq!(task.times_queued(), 1);
        assert!(task.0.state.take() && !task.0.state.take());
    });
}

#[test]
fn a_cancel_during_the_suspension_destroys_the_task_once() {
    loom::model(|| {
        let task = leak(Model::new());
        task.prepare_to_wait();
        let (by_canceller, parked) = race(task, Model::cancel, Model::park);
        assert_ne!(by_canceller, parked == Parked::Seized);
        assert!(!task.cancel() && !task.0.state.take());
    });
}

#[test]
fn whoever_takes_or_seizes_a_task_has_its_frames_alone_and_sees_the_spills() {
    loom::model(|| {
        let world = leak((Model::new(), loom::cell::Cell::new(0), AtomicUsize::new(0)));
        let generation = world.0.0.state.arm();
        let use_frames = |has_them: bool, (_, frame, users): &(Model, loom::cell::Cell<i32>, AtomicUsize)| {
            if has_them {
                assert_eq!(frame.replace(2), 1);
                users.fetch_add(1, Ordering::Relaxed);
            }
        };
        let (for_waker, for_canceller) = (Shared(world), Shared(world));
        let waker = thread::spawn(move || {
            let state = &for_waker.get().0.0.state;
            let used = state.use_waker(generation);
            use_frames(used == Some(true) && state.take(), for_waker.get());
            used.is_some()
        });
        let canceller = thread::spawn(move || use_frames(for_canceller.get().0.cancel(), for_canceller.get()));
        let state = &world.0.0.state;
        world.1.set(1);
        let parked = state.park();
        use_frames(parked == Parked::Seized || parked == Parked::Ready && state.take(), world);

        canceller.join().unwrap();
        assert_eq!(waker.join().unwrap(), state.get().has(Bits::WAKER_USED));
        assert_eq!(world.2.load(Ordering::Relaxed), 1);
    });
}

#[test]
fn a_waker_is_spent_once_and_never_wakes_a_later_suspension() {
    loom::model(|| {
        let task = leak(Model::new());
        assert_eq!(task.0.state.arm(), 1);
        let (other, own) =
            race(task, |task| task.0.state.use_waker(1), |task| (task.0.state.use_waker(1), task.0.state.arm()).0);
        assert_ne!(other.is_some(), own.is_some());
        assert_eq!(task.park(), Parked::Waiting);
    });
}

#[test]
fn the_end_of_a_task_or_its_last_handle_frees_it_but_not_both() {
    loom::model(|| {
        let finish = |task: &Model| {
            let before = task.0.state.lock(Bits::RETURNED);
            task.0.state.unlock();
            before.has(Bits::ORPHAN)
        };
        let (by_finisher, by_handle) = race(leak(Model::new()), finish, |task| task.0.state.abandon().is_done());
        assert_ne!(by_finisher, by_handle);
    });
}

#[test]
fn a_sender_and_a_receiver_meet() {
    for capacity in [0, 1] {
        loom::model(move || {
            let (sender, receiver) = (Model::new(), Model::new());
            let world = leak((channel(capacity), sender.node(7), receiver.node(0), sender, receiver));
            race(world, |w| wait(&w.0, Side::Send, &w.1, &w.3), |w| wait(&w.0, Side::Receive, &w.2, &w.4));
            assert_eq!((world.1.status.get(), received(&world.2), world.0.len()), (WaitNode::DONE, Some(7), 0));
            for task in [&world.3, &world.4] {
                let bits = task.0.state.get();
                assert!(!bits.has(Bits::WAITING));
                assert_eq!(task.times_queued(), usize::from(bits.has(Bits::PARKED)));
            }
        });
    }
}

#[test]
fn a_cancelled_receiver_loses_no_message() {
    loom::model(|| {
        let receiver = Model::new();
        let world = leak((channel(0), receiver.node(0), receiver));
        wait(&world.0, Side::Receive, &world.1, &world.2);
        let (was_sent, ()) = race(
            world,
            |(channel, ..)| (try_send(channel, 7), channel.close(&Model::new())).0,
            |(channel, node, receiver)| {
                assert!(receiver.cancel());
                channel.abandon(Side::Receive, node, receiver);
            },
        );
        assert_eq!(try_receive(&world.0), was_sent.then_some(7));
        assert_eq!(try_receive(&world.0), None);
    });
}

#[test]
fn exactly_one_arm_of_a_select_takes_effect() {
    loom::model(|| {
        let task = Model::new();
        let selection = task.select();
        let world = leak(([channel(0), channel(0)], [arm(selection, 0, 0), arm(selection, 1, 0)], task));
        (0..2).for_each(|index| watch(&world.0[index], Side::Receive, &world.1[index], &world.2));
        let sent = race(world, |w| try_send(&w.0[0], 7), |w| (w.2.park(), try_send(&w.0[1], 8)).1);
        assert_ne!(sent.0, sent.1);
        assert_eq!(selection.winner.load(Ordering::Acquire), i64::from(sent.1));
        assert_eq!(world.1.each_ref().map(received), [sent.0.then_some(7), sent.1.then_some(8)]);
        assert_eq!(world.2.times_queued(), 1);
    });
}

#[test]
fn two_selects_never_both_wait_for_each_other() {
    loom::model(|| {
        // Each offers to send and to receive. One that wins by itself goes on to poll that arm.
        let trade = |channel: &'static Channel| {
            let task = Model::new();
            let selection = task.select();
            watch(channel, Side::Send, leak(arm(selection, 0, 7)), &task);
            watch(channel, Side::Receive, leak(arm(selection, 1, 0)), &task);
            selection.winner.load(Ordering::Acquire) != NO_WINNER
        };
        let (first, second) = race(leak(channel(0)), trade, trade);
        assert!(first || second);
    });
}
