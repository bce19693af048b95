//! Usage, diagnostics and exit statuses.

use std::fs::File;

use serde_json::Value;

use crate::HELLO;
use crate::support::{Finish, HOST, Scratch, fermata};

const MISTYPED: &str = "fn main() {\n    let n: int = true;\n    println(\"{n}\");\n}\n";

#[test]
fn the_version_lists_this_machine() {
    let text = fermata().arg("--version").succeeds();
    assert!(text.starts_with(concat!("fermata ", env!("CARGO_PKG_VERSION"), "\nlinks for: ")), "{text}");
    assert!(text.contains(HOST), "{text}");
}

#[test]
fn wrong_usage_exits_with_2_and_names_the_cause() {
    let scratch = Scratch::with_main(HELLO);
    for (args, cause) in [
        ("", "Usage"),
        ("run", "<FILE>"),
        ("run main.fm -O1", "possible values: 0, 2"),
        ("run main.fm --abi fibers", "retcon"),
        ("run main.fm --target riscv64", "aarch64"),
        ("run main.fm --threads 0", "positive number"),
        ("run main.fm --threads 2 --seed 1", "--seed"),
        ("run main.fm --disable inlnie", "did you mean `inline`?"),
        ("run main.fm --disable flatten", "cannot be disabled"),
        ("run main.fm 100", "after `--`"),
        ("build main.fm -c -lm", "-l"),
        ("emit tokens main.fm", "structured"),
        ("emit asm main.fm --dot", "`--dot` needs"),
        ("opt main.fir --passes nothing", "no pass named `nothing`"),
    ] {
        let stderr = scratch.fermata(&[]).args(args.split_whitespace()).fails_with(2);
        assert!(stderr.contains(cause), "fermata {args}\n{stderr}");
    }
}

#[test]
fn every_command_reports_a_compile_error_with_its_place() {
    let scratch = Scratch::with_main(MISTYPED);
    for command in ["check", "run", "build", "emit flat", "frames", "explain", "bench"] {
        let stderr = scratch.fermata(&[]).args(command.split(' ')).arg("main.fm").fails_with(1);
        assert!(stderr.contains("main.fm:2:18"), "{command}\n{stderr}");
    }
}

#[test]
fn only_a_program_needs_main() {
    let scratch = Scratch::with_main("export fn one() -> int { 1 }\n");
    assert_eq!(scratch.fermata(&["check", "main.fm"]).succeeds(), "");
    scratch.fermata(&["build", "-c", "main.fm"]).succeeds();
    assert!(scratch.path("main.o").is_file());
    assert!(scratch.fermata(&["run", "main.fm"]).fails_with(1).contains("`main.fm` has no `main` function"));
}

#[test]
fn messages_as_json_and_on_one_line() {
    let scratch = Scratch::with_main(MISTYPED);
    let outcome = scratch.fermata(&["check", "main.fm", "--message-format", "json"]).outcome();
    assert_eq!((outcome.status, outcome.stderr.as_str()), (1, ""));
    let message: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!((&message["severity"], &message["line"], &message["column"]), (&"error".into(), &2.into(), &18.into()));

    let from_run = scratch.fermata(&["run", "main.fm", "--message-format", "json"]).fails_with(1);
    assert_eq!(from_run, outcome.stdout);

    let short = scratch.fermata(&["check", "main.fm", "--message-format", "short"]).fails_with(1);
    assert_eq!(short, format!("main.fm:2:18: error: {}\n", message["message"].as_str().unwrap()));
}

#[test]
fn the_color_flag_wins_over_no_color() {
    let scratch = Scratch::with_main(MISTYPED);
    let has_color = |args: &[&str]| scratch.fermata(args).outcome().stderr.contains('\x1b');
    assert!(!has_color(&["check", "main.fm"]));
    assert!(has_color(&["check", "main.fm", "--color", "always"]));
    assert!(has_color(&["check", "--color=always"]));
}

#[test]
fn completions_know_the_commands_and_the_abis() {
    for shell in ["bash", "zsh", "fish"] {
        let script = fermata().args(["completions", shell]).succeeds();
        assert!(script.contains("frames") && script.contains("retcon"), "{shell}");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_an_error() {
    let list = || {
        let mut command = fermata();
        command.args(["opt", "--list-passes"]);
        command
    };
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = list().stdout(writer).output().unwrap();
    assert_eq!((closed.status.code(), closed.stderr.len()), (Some(0), 0));

    let full = list().stdout(File::options().write(true).open("/dev/full").unwrap()).output().unwrap();
    assert_eq!(full.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&full.stderr).contains("no space left"));
}
