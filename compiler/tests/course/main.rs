//! The examples and the course say what the compiler does today.
//!
//! In `docs/lowering/`, a `console` block is a command and its output, and an `sh` block must merely succeed.
//! `FERMATA_BLESS=1 cargo test --test course --test stages` rewrites the outputs.

#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::{env, fs};

use support::{Finish, Scratch, assert_is_current, command, fermata, files_under, repository};

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let files = files_under(folder, &[extension]);
    assert!(!files.is_empty());
    files
}

#[test]
fn every_example_is_listed_and_prints_what_is_expected() {
    let index = fs::read_to_string(repository("examples/README.md")).unwrap();
    for example in files("examples", "fm") {
        let name = example.file_stem().unwrap().to_str().unwrap();
        assert!(index.contains(&format!("({name}.fm)")), "examples/README.md does not list {name}");
        let outcome = fermata().arg("run").arg(&example).env("FERMATA_CLOCK", "virtual").outcome();
        let expected = fs::read_to_string(repository(format!("examples/expected/{name}.out"))).unwrap();
        assert_eq!((outcome.status, outcome.stdout), (0, expected), "{name}: {}", outcome.stderr);
        assert!(!outcome.stderr.contains("warning"), "{name}: {}", outcome.stderr);
    }
}

/// Runs a script as a reader would, with the compiler under test on the `PATH`.
fn shell(script: &str, folder: &Path) -> String {
    let compiler = Path::new(env!("CARGO_BIN_EXE_fermata")).parent().unwrap().to_owned();
    let path = env::join_paths(std::iter::once(compiler).chain(env::split_paths(&env::var_os("PATH").unwrap())));
    let script = format!("exec 2>&1\n{script}");
    let outcome = command("sh").args(["-ec", &script]).env("PATH", path.unwrap()).current_dir(folder).outcome();
    assert_eq!(outcome.status, 0, "{script}\n{}", outcome.stdout);
    outcome.stdout
}

/// What a fenced block should hold. `block` is the text between its fences, which starts with its language.
fn regenerate(block: &str, folder: &Path) -> String {
    match block.split_once('\n').unwrap() {
        ("console", session) => {
            let run = |line: &str| {
                let output = shell(line, folder);
                assert!(!output.is_empty(), "`{line}` prints nothing");
                format!("$ {line}\n{output}")
            };
            "console\n".to_owned()
                + &session.lines().filter_map(|line| line.strip_prefix("$ ")).map(run).collect::<String>()
        }
        ("sh", script) => {
            shell(script, folder);
            block.into()
        }
        _ => block.into(),
    }
}

#[test]
fn every_listing_of_the_course_is_current() {
    let scratch = Scratch::new();
    for program in files("docs/lowering", "fm") {
        fs::copy(&program, scratch.folder().join(program.file_name().unwrap())).unwrap();
    }
    for chapter in files("docs/lowering", "md") {
        let text = fs::read_to_string(&chapter).unwrap();
        let part = |(index, part): (usize, &str)| {
            if index % 2 == 1 { regenerate(part, scratch.folder()) } else { part.into() }
        };
        let current = text.split("```").enumerate().map(part).collect::<Vec<_>>().join("```");
        assert_is_current(&chapter, &current);
    }
}

#[test]
fn every_link_of_the_course_leads_somewhere() {
    for page in files("docs/lowering", "md").into_iter().chain(["docs/ir.md", "docs/explorer.md"].map(repository)) {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(page.with_file_name(link).exists(), "{} links to {link}", page.display());
        }
    }
}

#[test]
fn every_listing_of_the_ir_reference_verifies() {
    let (scratch, text) = (Scratch::new(), fs::read_to_string(repository("docs/ir.md")).unwrap());
    let listings: Vec<&str> = text.split("```").filter_map(|block| block.strip_prefix("fir\n")).collect();
    assert!(!listings.is_empty());
    for listing in listings {
        scratch.write("listing.fir", listing);
        scratch.fermata(&["opt", "listing.fir", "--passes", "verify"]).succeeds();
    }
}
