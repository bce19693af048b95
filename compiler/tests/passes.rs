//! Runs the files in `tests/passes`. Each says in comments how to compile it, and what the output must show:
//!
//! ```text
//! // RUN: opt --passes promote,simplify     the arguments of `fermata`, before the file; or `emit STAGE` for a .fm file
//! // CHECK: add ... 3                       a later line has this text; `...` stands for anything
//! // CHECK-NOT: load                        no line has it, between the lines of the CHECKs on either side
//! // CHECK-COUNT-2: retain                  exactly that many lines have it, in the same stretch
//! ```
//!
//! Set `PASS_TEST` to a part of a file's name to run only that file.

mod support;

use std::path::Path;
use std::{env, fs};

use support::{Finish, fermata, files_under};

#[test]
fn passes_do_what_their_files_say() {
    let wanted = env::var("PASS_TEST").unwrap_or_default();
    let mut files = files_under("tests/passes", &["fir", "fm"]);
    files.retain(|file| file.to_string_lossy().contains(&wanted));
    assert!(!files.is_empty(), "no file matches `{wanted}`");
    let failures: Vec<String> =
        files.iter().filter_map(|file| Some(format!("{}: {}", file.display(), run(file).err()?))).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn checks_can_fail() {
    let output = "a = 1\nb = 2\nb = 3\n";
    assert!(check("// CHECK: a ... 1\n// CHECK-COUNT-2: b\n// CHECK-NOT: a", output).is_ok());
    for wrong in
        ["// CHECK: b\n// CHECK: a", "// CHECK-NOT: 2\n// CHECK: 3", "// CHECK-COUNT-1: b", "// CHECK: 1...a", ""]
    {
        assert!(check(wrong, output).is_err(), "{wrong}");
    }
}

/// The text of each `// NAME: text` line whose name starts with `prefix`, after the rest of that name.
fn directives<'a>(source: &'a str, prefix: &str) -> Vec<(&'a str, &'a str)> {
    let lines =
        source.lines().filter_map(|line| line.trim().strip_prefix("// ")?.strip_prefix(prefix)?.split_once(':'));
    lines.map(|(suffix, text)| (suffix, text.trim())).collect()
}

fn run(file: &Path) -> Result<(), String> {
    let source = fs::read_to_string(file).unwrap();
    let commands = directives(&source, "RUN");
    if commands.is_empty() {
        return Err("it has no RUN line".into());
    }
    for (_, arguments) in commands {
        let outcome = fermata().args(arguments.split_whitespace()).arg(file).outcome();
        if outcome.status != 0 {
            return Err(outcome.stderr);
        }
        check(&source, &outcome.stdout).map_err(|problem| format!("{problem} in:\n{}", outcome.stdout))?;
    }
    Ok(())
}

fn check(source: &str, output: &str) -> Result<(), String> {
    let checks = directives(source, "CHECK");
    if checks.is_empty() {
        return Err("nothing is checked".into());
    }
    let lines: Vec<&str> = output.lines().collect();
    let mut start = 0;
    for group in checks.split_inclusive(|(suffix, _)| suffix.is_empty()) {
        let (counts, end) = match group {
            [counts @ .., ("", pattern)] => {
                let found = (start..lines.len()).find(|&index| has(lines[index], pattern));
                (counts, found.ok_or_else(|| format!("`{pattern}` is missing after line {start}"))?)
            }
            counts => (counts, lines.len()),
        };
        for &(suffix, pattern) in counts {
            let expected =
                if suffix == "-NOT" { Some(0) } else { suffix.strip_prefix("-COUNT-").and_then(|n| n.parse().ok()) };
            let expected: usize = expected.ok_or_else(|| format!("`CHECK{suffix}` is unknown"))?;
            let found = lines[start..end].iter().filter(|line| has(line, pattern)).count();
            if found != expected {
                return Err(format!(
                    "`{pattern}` is there {found} times, not {expected}, in lines {} to {end}",
                    start + 1
                ));
            }
        }
        start = end + 1;
    }
    Ok(())
}

fn has(line: &str, pattern: &str) -> bool {
    pattern.split("...").try_fold(line, |rest, part| Some(rest.split_once(part.trim())?.1)).is_some()
}
