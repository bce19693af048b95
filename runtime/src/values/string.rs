//! `str`: immutable UTF-8 in one block.
//!
//! A string has no capacity field. Its block's size follows from its length, rounded up in growing steps, and that
//! slack is what lets `s += t` extend a unique string in amortised constant time.

use std::{ptr, slice};

use super::count::is_unique;
use super::{Array, Heap, Outcome, pages, release_count};
use crate::layout::{IMPOSSIBLE_SIZE, STR_BYTES, STR_LENGTH};
use crate::report;

const HEADER_SIZE: usize = STR_BYTES as usize;
/// How many characters of a string an error quotes.
const QUOTED_CHARACTERS: usize = 60;

/// The address of a live string.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct Str(usize);

impl Str {
    pub(crate) fn new(heap: &Heap, text: &str) -> Str {
        Str::from_pieces(heap, text.len(), [text])
    }

    /// Joins pieces whose lengths add up to `length`.
    #[inline]
    fn from_pieces<'a>(heap: &Heap, length: usize, pieces: impl IntoIterator<Item = &'a str>) -> Str {
        if length == 0 {
            return Str(heap.empty);
        }
        let block = heap.allocate(block_size(length));
        let mut done = 0;
        for piece in pieces {
            assert!(piece.len() <= length - done);
            // SAFETY: the block is new, and the piece fits in it.
            unsafe { ptr::copy_nonoverlapping(piece.as_ptr(), (block + HEADER_SIZE + done) as *mut u8, piece.len()) };
            done += piece.len();
        }
        assert!(done == length);
        // SAFETY: the block starts with room for the count and the length.
        unsafe { (block as *mut [isize; 2]).write([heap.new_count, length as isize]) };
        Str(block)
    }

    pub(crate) fn address(self) -> usize {
        self.0
    }

    pub(crate) fn text(&self) -> &str {
        // SAFETY: the string is live, and is only ever made from whole `&str`s or by the compiler.
        unsafe {
            let length = *((self.0 + STR_LENGTH as usize) as *const usize);
            str::from_utf8_unchecked(slice::from_raw_parts((self.0 + HEADER_SIZE) as *const u8, length))
        }
    }

    /// # Safety
    /// The caller holds a reference, and gives it up.
    pub(super) unsafe fn release(self, heap: &Heap) {
        // SAFETY: the caller's promise.
        unsafe {
            if release_count(self.0) {
                fm_str_free(heap, self);
            }
        }
    }
}

/// Exact to 8 bytes for short strings; then four sizes between each power of two and the next.
fn block_size(length: usize) -> usize {
    if length >= IMPOSSIBLE_SIZE as usize {
        pages::out_of_memory();
    }
    let size = HEADER_SIZE + length;
    let step: usize = if size <= 128 { 8 } else { 1 << (size.ilog2() - 2) };
    (size + step - 1) & !(step - 1)
}

/// # Safety
/// The last reference to the string is gone.
#[unsafe(no_mangle)]
unsafe extern "C" fn fm_str_free(heap: &Heap, string: Str) {
    // SAFETY: this is the size that it was made with.
    unsafe { heap.free(string.0, block_size(string.text().len())) }
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_concat(heap: &Heap, left: Str, right: Str) -> Str {
    Str::from_pieces(heap, left.text().len() + right.text().len(), [left.text(), right.text()])
}

/// # Safety
/// The caller gives up a reference to `left`.
#[unsafe(no_mangle)]
unsafe extern "C" fn fm_str_append(heap: &Heap, left: Str, right: Str) -> Str {
    let (length, added) = (left.text().len(), right.text().len());
    // SAFETY: the reference to `left` is ours. If it is the only one, so is the block, which is grown to fit.
    unsafe {
        if !is_unique(left.0) || left.0 == right.0 {
            let joined = fm_str_concat(heap, left, right);
            left.release(heap);
            return joined;
        }
        let (size, new_size) = (block_size(length), block_size(length + added));
        let block = if size == new_size { left.0 } else { heap.grow(left.0, size, new_size) };
        ptr::copy_nonoverlapping(right.text().as_ptr(), (block + HEADER_SIZE + length) as *mut u8, added);
        *((block + STR_LENGTH as usize) as *mut usize) = length + added;
        Str(block)
    }
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_compare(left: Str, right: Str) -> i64 {
    left.text().cmp(right.text()) as i64
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_hash(string: Str, state: u64) -> u64 {
    // Both halves of the product, so that every bit of the word reaches every bit of the state.
    let mix = |state: u64, word: u64| {
        let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    let (words, rest) = string.text().as_bytes().as_chunks();
    let state = words.iter().fold(state, |state, &word| mix(state, u64::from_le_bytes(word)));
    mix(state, rest.iter().fold(1, |word, &byte| word << 8 | u64::from(byte)))
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_bytes(heap: &Heap, string: Str) -> Array {
    Array::from_slice(heap, string.text().as_bytes())
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_from_bytes(heap: &Heap, bytes: Array) -> Outcome {
    // SAFETY: the prelude passes a `[byte]`.
    match str::from_utf8(unsafe { bytes.items() }) {
        Ok(text) => Outcome::object(Str::new(heap, text).0),
        Err(error) => Outcome::error(heap, &format!("the bytes are not UTF-8 at index {}", error.valid_up_to())),
    }
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_slice(heap: &Heap, string: Str, start: i64, end: i64) -> Str {
    let text = string.text();
    match text.get(start as usize..end as usize) {
        Some(part) => Str::new(heap, part),
        None if 0 <= start && start <= end && end as usize <= text.len() => {
            report::panic(&format!("the slice {start}..{end} starts or ends inside a character"))
        }
        None => report::panic(&format!("the slice {start}..{end} is out of range: the length is {}", text.len())),
    }
}

/// The index of the first match, or -1.
#[unsafe(no_mangle)]
extern "C" fn fm_str_find(string: Str, pattern: Str) -> i64 {
    string.text().find(pattern.text()).map_or(-1, |index| index as i64)
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_starts_with(string: Str, pattern: Str) -> bool {
    string.text().starts_with(pattern.text())
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_ends_with(string: Str, pattern: Str) -> bool {
    string.text().ends_with(pattern.text())
}

fn array_of<'a>(heap: &Heap, parts: impl Iterator<Item = &'a str>) -> Array {
    let mut strings = Vec::new();
    for part in parts {
        strings.try_reserve(1).unwrap_or_else(|_| pages::out_of_memory());
        strings.push(Str::new(heap, part));
    }
    Array::from_slice(heap, &strings)
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_split(heap: &Heap, string: Str, separator: Str) -> Array {
    match separator.text().as_bytes() {
        [] => report::panic("`split` needs a separator that is not empty"),
        &[byte] => array_of(heap, string.text().split(char::from(byte))),
        _ => array_of(heap, string.text().split(separator.text())),
    }
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_lines(heap: &Heap, string: Str) -> Array {
    array_of(heap, string.text().lines())
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_trim(heap: &Heap, string: Str) -> Str {
    Str::new(heap, string.text().trim())
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_repeat(heap: &Heap, string: Str, times: i64) -> Str {
    let Ok(times) = usize::try_from(times) else {
        report::panic(&format!("`repeat` needs a count that is not negative, but got {times}"))
    };
    Str::from_pieces(heap, string.text().len().saturating_mul(times), std::iter::repeat_n(string.text(), times))
}

/// Puts `separator` between the parts.
fn joined<'a>(heap: &Heap, parts: impl Iterator<Item = &'a str> + Clone, separator: &'a str) -> Str {
    let pieces = parts.flat_map(|part| [separator, part]).skip(1);
    Str::from_pieces(heap, pieces.clone().map(str::len).fold(0, usize::saturating_add), pieces)
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_replace(heap: &Heap, string: Str, pattern: Str, replacement: Str) -> Str {
    if pattern.text().is_empty() {
        report::panic("`replace` needs a pattern that is not empty");
    }
    joined(heap, string.text().split(pattern.text()), replacement.text())
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_join(heap: &Heap, parts: Array, separator: Str) -> Str {
    // SAFETY: the prelude passes a `[str]`.
    joined(heap, unsafe { parts.items() }.iter().map(Str::text), separator.text())
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_to_lowercase(heap: &Heap, string: Str) -> Str {
    Str::new(heap, &string.text().to_lowercase())
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_to_uppercase(heap: &Heap, string: Str) -> Str {
    Str::new(heap, &string.text().to_uppercase())
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_parse_int(heap: &Heap, string: Str, result: &mut i64) -> Outcome {
    parse(heap, string.text(), "an int", result)
}

#[unsafe(no_mangle)]
extern "C" fn fm_str_parse_float(heap: &Heap, string: Str, result: &mut f64) -> Outcome {
    parse(heap, string.text(), "a float", result)
}

fn parse<T: std::str::FromStr<Err: std::fmt::Display>>(heap: &Heap, text: &str, ty: &str, result: &mut T) -> Outcome {
    match text.parse() {
        Ok(value) => {
            *result = value;
            Outcome::NOTHING
        }
        Err(cause) => {
            let start: String = text.chars().take(QUOTED_CHARACTERS).collect();
            let more = if start.len() < text.len() { "..." } else { "" };
            Outcome::error(heap, &format!("cannot read {start:?}{more} as {ty}: {cause}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn appending_seldom_changes_the_block() {
        let sizes: Vec<usize> = (0..1_000_000).map(block_size).collect();
        assert!(
            sizes.iter().enumerate().all(|(length, size)| HEADER_SIZE + length <= *size && *size <= 24 + length * 2)
        );
        assert!(sizes.is_sorted() && sizes.chunk_by(usize::eq).count() < 80);
    }

    #[test]
    fn append_leaves_a_shared_string_alone() {
        let heap = Heap::new();
        let (shared, tail) = (Str::new(&heap, "ab"), Str::new(&heap, "é"));
        // SAFETY: each call gets a reference that we hold.
        let (copy, doubled) = unsafe {
            crate::values::fm_retain(shared.0);
            let copy = fm_str_append(&heap, shared, tail);
            assert_eq!(shared.text(), "ab");
            (fm_str_append(&heap, copy, tail), fm_str_append(&heap, shared, shared))
        };
        assert_eq!((copy.text(), doubled.text()), ("abéé", "abab"));
    }
}
