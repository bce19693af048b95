//! Memory for tasks: slabs of equal blocks, and a free list for each size on each worker.
//!
//! A block keeps its size and its header for good. So wakers and queue entries need no count, and a shutdown or a
//! report finds every task by walking the slabs, which saves each task two links.

use std::cell::Cell;

use super::state::Bits;
use super::sync::is_threaded;
use super::task::{Task, TaskRef};
use super::worker::Worker;
use crate::report;
use crate::values::{self, HUGE_PAGE, map, map_huge};

/// Small blocks come in multiples of this, and that multiple is their class.
pub(crate) const GRAIN: usize = 16;
pub(crate) const LARGEST_SMALL_TASK: usize = 1024;
const SMALL_CLASSES: usize = LARGEST_SMALL_TASK / GRAIN;
/// Larger blocks come in this many sizes for each doubling.
const STEPS: usize = 4;
const CLASSES: usize = SMALL_CLASSES + 1 + STEPS * 37;

const SLAB_SIZE: usize = 16 << 10;
/// On several threads, a worker that has freed twice this many blocks more than it took gives this many away.
const BATCH: isize = 256;
const POISON: u8 = 0xdd;

fn class_of(size: usize) -> usize {
    if size <= LARGEST_SMALL_TASK {
        return size.div_ceil(GRAIN);
    }
    let doublings = ((size - 1) / LARGEST_SMALL_TASK).ilog2() as usize;
    let base = LARGEST_SMALL_TASK << doublings;
    SMALL_CLASSES + doublings * STEPS + (size - base).div_ceil(base / STEPS)
}

fn size_of_class(class: usize) -> usize {
    let Some(large) = class.checked_sub(SMALL_CLASSES) else { return class * GRAIN };
    let base = LARGEST_SMALL_TASK << (large / STEPS);
    base + base / STEPS * (large % STEPS)
}

#[repr(C)]
pub(crate) struct FreeLists {
    first: [Cell<Option<TaskRef>>; CLASSES],
    /// On several threads, the length of each list.
    lengths: [Cell<isize>; CLASSES],
}

impl FreeLists {
    pub(super) fn new() -> FreeLists {
        FreeLists { first: [const { Cell::new(None) }; CLASSES], lengths: [const { Cell::new(0) }; CLASSES] }
    }

    fn push(&self, class: usize, block: TaskRef) {
        block.next.set(self.first[class].replace(Some(block)));
        self.lengths[class].update(|length| length + 1);
    }

    fn pop(&self, class: usize) -> Option<TaskRef> {
        let block = self.first[class].get()?;
        self.first[class].set(block.next.get());
        self.lengths[class].update(|length| length - 1);
        Some(block)
    }
}

#[derive(Clone, Copy)]
struct Slab {
    start: usize,
    block_size: usize,
    blocks: usize,
}

impl Slab {
    fn addresses(self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.blocks).map(move |index| self.start + index * self.block_size)
    }
}

#[derive(Default)]
pub(super) struct Slabs {
    all: Vec<Slab>,
    /// What is left of the newest region.
    unused: std::ops::Range<usize>,
    /// Blocks that workers have given away, by class.
    surplus: Vec<Vec<TaskRef>>,
}

impl Slabs {
    fn refill(&mut self, class: usize, lists: &FreeLists) {
        if let Some(surplus) = self.surplus.get_mut(class).filter(|surplus| !surplus.is_empty()) {
            let kept = surplus.len().saturating_sub(BATCH as usize);
            return surplus.drain(kept..).for_each(|block| lists.push(class, block));
        }
        let block_size = size_of_class(class);
        let blocks = (SLAB_SIZE / block_size).max(1);
        let slab = Slab { start: self.carve(blocks * block_size), block_size, blocks };
        for address in slab.addresses().rev() {
            // SAFETY: the memory is new, aligned, and never unmapped.
            lists.push(class, unsafe {
                (address as *mut Task).write(Task::vacant(class));
                Task::at(address)
            });
        }
        self.all.push(slab);
    }

    fn carve(&mut self, size: usize) -> usize {
        if size > HUGE_PAGE / 8 {
            return map(size);
        }
        if self.unused.len() < size {
            // Huge pages save a program with many tasks most of its page faults. One with few stays small.
            let start = if self.unused.end == 0 { map(HUGE_PAGE) } else { map_huge(HUGE_PAGE) };
            self.unused = start..start + HUGE_PAGE;
        }
        self.unused.start += size;
        self.unused.start - size
    }

    fn accept(&mut self, class: usize, blocks: impl Iterator<Item = TaskRef>) {
        self.surplus.resize_with(CLASSES, Vec::new);
        self.surplus[class].extend(blocks);
    }
}

/// Takes a vacant block of at least `size` bytes, the header included.
#[unsafe(no_mangle)]
extern "C" fn fm_task_allocate(worker: &Worker, size: usize) -> TaskRef {
    let class = class_of(size);
    if class >= CLASSES {
        report::panic("out of memory");
    }
    if worker.is_auditing {
        worker.heap.count_allocation();
    }
    loop {
        match worker.free_tasks.pop(class) {
            Some(block) => return block,
            None => worker.shared.slabs.lock().refill(class, &worker.free_tasks),
        }
    }
}

impl Worker {
    pub(super) fn free_task(&self, block: TaskRef, class: usize) {
        if self.is_auditing {
            self.heap.count_free();
            if values::is_checking() {
                // SAFETY: this is the rest of the block, which nobody may use any more.
                unsafe { (block.root() as *mut u8).write_bytes(POISON, size_of_class(class) - size_of::<Task>()) };
            }
        }
        let lists = &self.free_tasks;
        lists.push(class, block);
        if is_threaded() && lists.lengths[class].get() >= 2 * BATCH {
            self.shared.slabs.lock().accept(class, (0..BATCH).map_while(|_| lists.pop(class)));
        }
    }

    pub(super) fn live_tasks(&self) -> Vec<TaskRef> {
        let slabs = self.shared.slabs.lock();
        // SAFETY: each block of a slab starts with a header.
        let blocks = slabs.all.iter().flat_map(|slab| slab.addresses()).map(|address| unsafe { Task::at(address) });
        blocks.filter(|block| block.state.get().has(Bits::LIVE)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_gets_the_smallest_class_that_holds_it() {
        for size in (72..20_000).step_by(8).chain([1 << 20, (1 << 20) + 8, 1 << 40]) {
            let class = class_of(size);
            assert!(size_of_class(class - 1) < size && size <= size_of_class(class), "{size}");
            assert!(class < CLASSES && CLASSES <= 256);
        }
    }
}
