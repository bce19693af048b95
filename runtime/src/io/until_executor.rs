//! Stands in for two items of the executor until that lands.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Waiter(usize, usize);

impl Waiter {
    pub(crate) fn new(target: usize, arm: usize) -> Waiter {
        Waiter(target, arm)
    }
}

pub(crate) fn running_task() -> Option<usize> {
    None
}
