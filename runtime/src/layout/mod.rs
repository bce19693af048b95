//! What compiled code and the runtime both know about memory. The compiler reads these constants and shows them to
//! the prelude, so nothing repeats them.

/// Defines constants, and lists them by name as `ALL`.
macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: i64 = $value as i64;)*
        pub(super) const ALL: &[(&str, i64)] = &[$((stringify!($name), $name)),*];
    };
}

mod frames;
mod tasks;
mod values;

pub use frames::*;
pub use tasks::*;
pub use values::*;

/// Every constant with its name.
pub fn constants() -> impl Iterator<Item = (&'static str, i64)> {
    [frames::ALL, tasks::ALL, values::ALL].into_iter().flatten().copied()
}
