//! What `build` may write, and what it leaves behind.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{FileTypeExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::support::{Finish, Scratch, command};
use crate::{HELLO, WORKER};

#[test]
fn a_build_is_silent_and_named_after_its_source() {
    let (scratch, temporary) = (Scratch::new(), Scratch::new());
    scratch.write("-two words.fm", HELLO);
    let outcome = scratch.fermata(&["build", "--", "-two words.fm"]).env("TMPDIR", temporary.folder()).outcome();
    assert_eq!((outcome.status, outcome.stdout + &outcome.stderr), (0, String::new()));
    assert_eq!(command(scratch.path("-two words")).succeeds(), "hello\n");
    assert_eq!(scratch.names(), ["-two words", "-two words.fm"]);
    assert_eq!(temporary.names(), [""; 0]);
}

#[test]
fn no_output_replaces_a_source_file() {
    let scratch = Scratch::with_main("use helper;\nfn main() { helper::greet(); }\n");
    let helper = "pub fn greet() { println(\"hello\"); }\n";
    scratch.write("helper.fm", helper);
    scratch.write("other.fm", HELLO);
    scratch.write("script", HELLO);
    symlink("other.fm", scratch.path("soft")).unwrap();
    fs::hard_link(scratch.path("helper.fm"), scratch.path("hard")).unwrap();
    for args in [
        "build main.fm -o main.fm",
        "build main.fm -c -o ./helper.fm",
        "build main.fm -o other.fm",
        "build main.fm -o soft",
        "build main.fm -o hard",
        "build script",
        "explain main.fm -o other.fm",
        "run main.fm --trace helper.fm",
    ] {
        let stderr = scratch.fermata(&[]).args(args.split(' ')).fails_with(1);
        assert!(stderr.contains("cannot write"), "{args}\n{stderr}");
    }
    for (name, text) in [("helper.fm", helper), ("hard", helper), ("other.fm", HELLO), ("script", HELLO)] {
        assert_eq!(fs::read_to_string(scratch.path(name)).unwrap(), text);
    }
}

#[test]
fn a_place_that_cannot_be_written_is_named() {
    let scratch = Scratch::with_main(HELLO);
    assert!(scratch.fermata(&["build", "main.fm", "-o", "."]).fails_with(1).contains("it is a folder"));
    assert!(scratch.fermata(&["build", "main.fm", "-o", "no/out"]).fails_with(1).contains("no folder `no`"));
    assert!(scratch.fermata(&["build", "main.fm"]).env("TMPDIR", scratch.path("no")).fails_with(1).contains("TMPDIR"));
}

#[test]
fn a_pipe_is_written_to_and_not_replaced() {
    let scratch = Scratch::with_main(HELLO);
    let pipe = scratch.path("pipe");
    command("mkfifo").arg(&pipe).succeeds();
    let reader = std::thread::spawn(|| fs::read(pipe).unwrap());
    scratch.fermata(&["build", "-c", "main.fm", "-o", "pipe"]).succeeds();
    assert!(fs::metadata(scratch.path("pipe")).unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap().starts_with(b"\x7fELF"));
}

#[test]
fn a_library_replaces_its_own_header_but_not_the_users() {
    let scratch = Scratch::with_main("export fn one() -> int { 1 }\n");
    for _ in 0..2 {
        scratch.fermata(&["build", "--lib", "main.fm"]).succeeds();
    }
    assert!(fs::read_to_string(scratch.path("main.h")).unwrap().contains("one("));
    scratch.write("mine.h", "int mine;\n");
    assert!(scratch.fermata(&["build", "--lib", "main.fm", "-o", "libmine.a"]).fails_with(1).contains("`mine.h`"));
    assert_eq!(fs::read_to_string(scratch.path("mine.h")).unwrap(), "int mine;\n");
    assert_eq!(scratch.names(), ["libmain.a", "main.fm", "main.h", "mine.h"]);
}

#[test]
fn a_failed_link_leaves_the_old_output_and_nothing_else() {
    let scratch = Scratch::with_main("extern fn not_in_any_library();\nfn main() { not_in_any_library(); }\n");
    let temporary = Scratch::new();
    scratch.write("main", "old");
    let stderr = scratch.fermata(&["build", "main.fm"]).env("TMPDIR", temporary.folder()).fails_with(1);
    assert!(stderr.contains("not_in_any_library"), "{stderr}");
    assert_eq!(fs::read_to_string(scratch.path("main")).unwrap(), "old");
    assert_eq!(scratch.names(), ["main", "main.fm"]);
    assert_eq!(temporary.names(), [""; 0]);
}

#[test]
fn an_interrupted_build_leaves_the_old_output_and_nothing_else() {
    let (scratch, temporary, tools) = (Scratch::with_main(HELLO), Scratch::new(), Scratch::new());
    scratch.write("main", "old");
    // This linker interrupts the compiler, and waits until that has gone. A shell writes it: had this process held it
    // open for writing, a child that another test forks meanwhile could keep it from being run.
    let script = "#!/bin/sh\nkill -TERM $PPID\nwhile kill -0 $PPID 2>/dev/null; do sleep 0.01; done\n";
    command("sh").current_dir(tools.folder()).args(["-c", "cat >linker && chmod +x linker"]).outcome_with_input(script);
    let mut build = scratch.fermata(&["build", "main.fm", "--linker"]);
    build.arg(tools.path("linker")).env("TMPDIR", temporary.folder()).fails_with(128 + 15);
    assert_eq!(fs::read_to_string(scratch.path("main")).unwrap(), "old");
    assert_eq!(scratch.names(), ["main", "main.fm"]);
    assert_eq!(temporary.names(), [""; 0]);
}

#[test]
fn a_run_that_is_killed_leaves_nothing() {
    let scratch = Scratch::with_main("async fn main() { eprintln(\"up\"); await read_line(); }\n");
    let temporary = Scratch::new();
    let mut run = scratch.fermata(&["run", "main.fm"]);
    let mut child = run.env("TMPDIR", temporary.folder()).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first_line = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    child.kill().unwrap();
    assert_eq!((first_line.as_str(), child.wait().unwrap().signal()), ("up", Some(9)));
    assert_eq!(temporary.names(), [""; 0]);
}

#[test]
fn builds_that_run_at_once_do_not_collide() {
    let scratch = Scratch::with_main(WORKER);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| scratch.build(&[]));
        }
    });
    assert_eq!(command(scratch.path("main")).succeeds(), "1\n8\n");
    assert_eq!(scratch.names(), ["main", "main.fm"]);
}
