//! Matches the names that the user types, as in `--function`, and answers those that match nothing.

use super::Failure;
use crate::diagnostic::Diagnostic;

/// Whether the IR name `name` is `wanted`, a generic copy of it (`wanted<int>`) or a piece of it (`wanted.resume`).
pub fn is_part_of(name: &str, wanted: &str) -> bool {
    let rest = name.strip_prefix(&wanted.replace("::", "."));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '<']))
}

pub fn not_found<'a>(noun: &str, wanted: &str, names: impl Iterator<Item = &'a str>) -> Failure {
    let source_names = names.flat_map(|name| [name, name.split(['.', '<']).next().unwrap_or(name)]);
    let help = match nearest(wanted, source_names) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("a {noun} that is inlined or never used leaves nothing; `-O0` or `#[noinline]` keeps it apart"),
    };
    Diagnostic::error(format!("there is no {noun} named `{wanted}` here")).help(help).into()
}

/// The one of `names` that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distances = names.map(|other| (strsim::osa_distance(name, other), other));
    distances.min().filter(|&(distance, _)| distance <= name.len().div_ceil(3)).map(|(_, other)| other)
}
