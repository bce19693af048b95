//! Memory from the system: for the pools, and for blocks that are too large for them.
//!
//! Blocks of middle size come from `malloc`. Very large ones are mapped as huge pages, which saves a page fault for
//! every 4 KiB and most misses of the TLB.

use std::ffi::c_void;
use std::ptr;

use crate::layout::{IMPOSSIBLE_SIZE, LARGEST_POOLED};
use crate::report;

pub(crate) const HUGE_PAGE: usize = 2 << 20;
/// The smallest block that is mapped.
const MAPPED: usize = HUGE_PAGE;

/// As a count this is never unique, and as an address it is never mapped.
const POISON: u8 = 0x5d;
const SEAL: usize = 0x6665_726d_6174_6121;

#[unsafe(export_name = "fm_out_of_memory")]
#[cold]
pub(super) extern "C" fn out_of_memory() -> ! {
    report::panic("out of memory")
}

fn or_panic(address: *mut c_void) -> usize {
    if address.is_null() || address == libc::MAP_FAILED { out_of_memory() } else { address as usize }
}

fn possible(size: usize) -> usize {
    if size < IMPOSSIBLE_SIZE as usize { size } else { out_of_memory() }
}

fn mapped_size(size: usize) -> usize {
    possible(size).next_multiple_of(HUGE_PAGE)
}

/// Zeroed pages.
pub(crate) fn map(size: usize) -> usize {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping changes no memory that exists.
    or_panic(unsafe { libc::mmap(ptr::null_mut(), size, access, kind, -1, 0) })
}

/// Zeroed pages that start at a multiple of [`HUGE_PAGE`], as `size` is.
pub(crate) fn map_huge(size: usize) -> usize {
    let mapped = map(size + HUGE_PAGE);
    let start = mapped.next_multiple_of(HUGE_PAGE);
    // SAFETY: all three ranges lie in the new mapping. If a call fails, we only lose address space or speed.
    unsafe {
        if start > mapped {
            libc::munmap(mapped as *mut c_void, start - mapped);
        }
        libc::munmap((start + size) as *mut c_void, mapped + HUGE_PAGE - start);
        libc::madvise(start as *mut c_void, size, libc::MADV_HUGEPAGE);
    }
    start
}

pub(super) fn allocate(size: usize) -> usize {
    // SAFETY: `malloc` takes any size.
    if size < MAPPED { or_panic(unsafe { libc::malloc(size) }) } else { map_huge(mapped_size(size)) }
}

pub(super) fn allocate_zeroed(size: usize) -> usize {
    // SAFETY: `calloc` takes any size.
    if size < MAPPED { or_panic(unsafe { libc::calloc(size, 1) }) } else { map_huge(mapped_size(size)) }
}

/// # Safety
/// The block came from [`allocate`], [`allocate_zeroed`] or [`grow`] with this size, and is not used again.
pub(super) unsafe fn free(address: usize, size: usize) {
    // SAFETY: the size says who gave the block.
    unsafe {
        if size < MAPPED {
            libc::free(address as *mut c_void);
        } else {
            libc::munmap(address as *mut c_void, mapped_size(size));
        }
    }
}

/// Whether blocks of both sizes come from the same source, so that [`grow`] applies.
pub(super) fn grows_in_place(size: usize, new_size: usize) -> bool {
    size > LARGEST_POOLED as usize && (size < MAPPED) == (new_size < MAPPED)
}

/// # Safety
/// As for [`free`], and [`grows_in_place`] holds.
pub(super) unsafe fn grow(address: usize, size: usize, new_size: usize) -> usize {
    let block = address as *mut c_void;
    // SAFETY: the size says who gave the block.
    or_panic(unsafe {
        if size < MAPPED {
            libc::realloc(block, new_size)
        } else {
            libc::mremap(block, mapped_size(size), mapped_size(new_size), libc::MREMAP_MAYMOVE)
        }
    })
}

/// A block for `FERMATA_CHECK`. It comes from `malloc`, where valgrind sees it, and the word after it seals its size.
pub(super) fn allocate_checked(size: usize) -> usize {
    // SAFETY: `malloc` takes any size.
    let address = or_panic(unsafe { libc::malloc(possible(size) + 8) });
    // SAFETY: that word was allocated too, and sizes are multiples of 8.
    unsafe { ((address + size) as *mut usize).write(size ^ SEAL) };
    address
}

/// # Safety
/// The block came from [`allocate_checked`] with this size. It catches most breaches of that promise.
pub(super) unsafe fn free_checked(address: usize, size: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if ((address + size) as *const usize).read() != size ^ SEAL {
            report::panic(&format!(
                "FERMATA_CHECK: a block freed as {size} bytes was overrun, free, or of another size"
            ));
        }
        ptr::write_bytes(address as *mut u8, POISON, size + 8);
        // Otherwise the optimiser drops the stores to a block that is about to be freed.
        libc::free(std::hint::black_box(address) as *mut c_void);
    }
}
