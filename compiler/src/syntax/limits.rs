//! Bounds on a program's source, which keep the compiler's time, memory and stack in hand. See `docs/limits.md`.

pub const MAX_FILE_BYTES: usize = 8 << 20;
/// A program's files taken together.
pub const MAX_PROGRAM_BYTES: usize = 16 << 20;
/// Expressions, blocks, types, patterns, comments or insertions inside one another.
pub const MAX_NESTING: u32 = 1000;
/// Operators, calls, fields and `else if`s in a row. Each is a level of the tree, too.
pub const MAX_CHAIN: u32 = 10_000;
/// Each level doubles the cleanup code.
pub const MAX_DEFER_NESTING: u32 = 8;
/// The names and brackets of one type, written out in full.
pub const MAX_TYPE_PARTS: u32 = 4096;
pub const MAX_VALUE_BYTES: u64 = 256 << 20;
pub const MAX_CONSTANT_BYTES: usize = 1 << 20;
/// The copies made of generic functions, and likewise of generic types.
pub const MAX_INSTANCES: usize = 50_000;
/// The width and the number of decimals of an insertion.
pub const MAX_FORMAT_WIDTH: u32 = 65_535;
/// The work of proving the patterns of one program exhaustive, beyond a fixed amount for each.
pub const MAX_MATCH_STEPS: usize = 10_000_000;
pub const MAX_ERRORS: usize = 50;
