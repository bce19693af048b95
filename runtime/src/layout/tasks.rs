//! Workers and tasks.

constants! {
    /// The running task. Never null.
    WORKER_TASK = 0;
    /// Six words through which a frame that ends, or a stream that yields, hands values to the frame that it resumes.
    WORKER_RESULTS = 8;

    /// The task's innermost frame.
    TASK_FRAME = 16;
    /// The end of the newest segment of the task's stack.
    TASK_STACK_LIMIT = 24;
    /// The root frame, which follows the header.
    TASK_ROOT = 64;
}
