//! Workers, tasks and what tasks wait for. The fields are explained where `crate::executor` defines them.

use std::mem::offset_of;

use crate::executor::shapes::{self, Bits, CellHeader, Channel, Messages, Segment, Task, WaitList, WaitNode, Worker};

const MESSAGES: usize = offset_of!(Channel, messages);

constants! {
    /// The running task. Never null.
    WORKER_TASK = offset_of!(Worker, task);
    /// Six words through which a frame that ends, or a stream that yields, hands values to the frame that it resumes.
    WORKER_RESULTS = offset_of!(Worker, results);
    WORKER_BUDGET = offset_of!(Worker, budget);
    WORKER_GENERAL = offset_of!(Worker, general);
    WORKER_ENDING = offset_of!(Worker, ending);
    WORKER_SLEEP = offset_of!(Worker, sleep);
    WORKER_LAST_RECEIVER = offset_of!(Worker, last_receiver);
    WORKER_CELL_MODE = offset_of!(Worker, cell_mode);
    WORKER_LAST_AGE = offset_of!(Worker, last_age);
    WORKER_RETIRED = offset_of!(Worker, retired);
    WORKER_STACK_FLOOR = offset_of!(Worker, stack_floor);
    WORKER_SPARE_SEGMENT = offset_of!(Worker, spare_segment);
    WORKER_FREE_TASKS = offset_of!(Worker, free_tasks);
    WORKER_HEAP = offset_of!(Worker, heap);
    BUDGET_BLOCKED = i64::MIN;

    TASK_STATE = offset_of!(Task, state);
    /// The task's innermost frame.
    TASK_FRAME = offset_of!(Task, frame);
    /// The end of the newest segment of the task's stack.
    TASK_STACK_LIMIT = offset_of!(Task, stack_limit);
    TASK_NEXT = offset_of!(Task, next);
    TASK_PREVIOUS = offset_of!(Task, previous);
    TASK_WAITERS = offset_of!(Task, waiters);
    TASK_AGE = offset_of!(Task, age);
    /// The low byte of the age.
    TASK_KEEPS_PLACE = offset_of!(Task, age);
    /// The root frame, which follows the header.
    TASK_ROOT = size_of::<Task>();
    TASK_AGE_STEP = shapes::AGE_STEP;
    TASK_CROWD_TAG = shapes::CROWD_TAG;
    TASK_GRAIN = shapes::GRAIN;
    TASK_LARGEST_SMALL = shapes::LARGEST_SMALL_TASK;

    TASK_IS_LIVE = Bits::LIVE;
    TASK_IS_GENERAL = Bits::GENERAL;
    TASK_IS_ORPHAN = Bits::ORPHAN;
    TASK_IS_MAIN = Bits::MAIN;
    TASK_OUTCOME = Bits::OUTCOME;
    TASK_RETURNED = Bits::RETURNED;
    TASK_THREW = Bits::THREW;
    TASK_CANCELLED = Bits::CANCELLED;
    TASK_FLAGS = Bits::FLAGS;
    TASK_CLASS_SHIFT = Bits::CLASS_SHIFT;

    SEGMENT_SIZE = offset_of!(Segment, size);
    SEGMENT_PREVIOUS = offset_of!(Segment, previous);

    NODE_NEXT = offset_of!(WaitNode, next);
    NODE_PREVIOUS = offset_of!(WaitNode, previous);
    NODE_TARGET = offset_of!(WaitNode, waiter);
    NODE_STATUS = offset_of!(WaitNode, status);
    NODE_MESSAGE = offset_of!(WaitNode, message);
    NODE_MESSAGE_SIZE = WaitNode::MESSAGE_SIZE;
    NODE_LISTED = WaitNode::LISTED;
    NODE_IDLE = WaitNode::IDLE;
    NODE_DONE = WaitNode::DONE;
    NODE_CLOSED = WaitNode::CLOSED;
    LIST_LAST = offset_of!(WaitList, last);
    SELECT_NO_WINNER = shapes::NO_WINNER;

    SIDE_SEND = shapes::Side::Send;
    SIDE_RECEIVE = shapes::Side::Receive;
    CHAN_GENERAL = MESSAGES + offset_of!(Messages, general);
    CHAN_HEAD = MESSAGES + offset_of!(Messages, head);
    CHAN_TAIL = MESSAGES + offset_of!(Messages, tail);
    CHAN_ROOM = MESSAGES + offset_of!(Messages, room);
    CHAN_MASK = MESSAGES + offset_of!(Messages, mask);
    CHAN_SLOTS = MESSAGES + offset_of!(Messages, slots);
    CHAN_CAPACITY = MESSAGES + offset_of!(Messages, capacity);
    CHAN_SENDERS = MESSAGES + offset_of!(Messages, senders);
    CHAN_RECEIVERS = MESSAGES + offset_of!(Messages, receivers);
    CHAN_SET_ASIDE = MESSAGES + offset_of!(Messages, set_aside);
    CHAN_COLLECTED = MESSAGES + offset_of!(Messages, collected);

    CELL_LOCK = offset_of!(CellHeader, lock);
    CELL_VALUE = size_of::<CellHeader>();
    CELL_UPDATING = shapes::UPDATING;

    GROUP_NONE_FINISHED = shapes::NONE_FINISHED;
}
