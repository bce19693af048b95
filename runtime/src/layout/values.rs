//! Counted values, and the heap that they come from.

use std::mem::offset_of;

use crate::values::Heap;

constants! {
    /// Every counted object starts with its count: positive if one thread owns it, negative if it is changed
    /// atomically, and zero if the object is a constant.
    COUNT = 0;

    /// A `str` is a count, a length in bytes and the bytes.
    STR_LENGTH = 8;
    STR_BYTES = 16;

    /// An array is a count, a length, a capacity and the elements.
    ARRAY_LENGTH = 8;
    ARRAY_CAPACITY = 16;
    ARRAY_ELEMENTS = 24;

    /// An error in flight is a count, a `str`, and where it was thrown.
    ERROR_MESSAGE = 8;

    /// Blocks between these sizes come from pools, one for each multiple of 8.
    SMALLEST_BLOCK = 16;
    LARGEST_POOLED = 1024;
    /// No block is this large.
    IMPOSSIBLE_SIZE = 1_i64 << 47;

    /// The count that a new object starts with.
    HEAP_NEW_COUNT = offset_of!(Heap, new_count);
    /// The address of a constant that is both the empty array and the empty map.
    HEAP_EMPTY = offset_of!(Heap, empty);
    /// Compiled code puts a freed block on its list itself only if it is at most this large.
    HEAP_FREE_LIMIT = offset_of!(Heap, free_limit);
    /// Add a block's size to find the head of its free list.
    HEAP_LISTS = offset_of!(Heap, lists);
}
