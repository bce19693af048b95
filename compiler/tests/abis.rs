//! ABIs from the outside: a user's own, wrong IR, and the no-op coroutine.

mod support;

use std::fs;
use std::path::Path;

use support::{Finish, command, fermata};

#[test]
fn a_registered_abi_counts_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let program = "
        #[abi(counting)]
        async fn nap(times: int) -> int { for _ in 0..times { await sleep(1); } times }
        async fn main() { println(\"{await nap(3) + await nap(0) + await nap(5)}\"); }";
    let report = "#include <stdio.h>\nvoid report_resumes(long n) { fprintf(stderr, \"%ld resumes\\n\", n); }";
    fs::write(folder.path().join("nap.fm"), program).unwrap();
    fs::write(folder.path().join("report.c"), report).unwrap();
    assert_eq!(command("cc").args(["-c", "report.c"]).current_dir(&folder).outcome().status, 0);

    // Cargo builds the examples together with the tests, unless it is asked for one test alone.
    let example = Path::new(env!("CARGO_BIN_EXE_fermata")).with_file_name("examples/counting_abi");
    assert!(example.exists(), "run `cargo build --examples` first");
    let outcome = command(example).args(["run", "nap.fm", "report.o"]).current_dir(&folder).outcome();
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("8\n", "3 resumes\n5 resumes\n"));

    let without = fermata().args(["run", "nap.fm"]).current_dir(&folder).outcome();
    assert_eq!(without.status, 1);
    assert!(
        without.stderr.contains("nap.fm:3:") && without.stderr.contains("unknown ABI `counting`"),
        "{}",
        without.stderr
    );
}

#[test]
fn a_yield_that_does_not_match_its_continuation_is_named() {
    let folder = tempfile::tempdir().unwrap();
    for (yielded, received) in [("%n, %n", "%v"), ("%x", "%v"), ("%n", "%v: f64"), ("%n", "%v, %w")] {
        let text = format!(
            "gen fn @wrong(%n, %x: f64) yields(i64) receives(i64) abi(retcon) {{
               entry:
                 suspend yield({yielded}) -> resume again, destroy gone
               again({received}):
                 return
               gone:
                 destroyed
             }}"
        );
        fs::write(folder.path().join("wrong.fir"), text).unwrap();
        let outcome =
            fermata().args(["opt", "wrong.fir", "--passes", "abi,layout,split"]).current_dir(&folder).outcome();
        assert_eq!(outcome.status, 1);
        assert!(outcome.stderr.contains("wrong") && outcome.stderr.contains("suspend"), "{}", outcome.stderr);
    }
}

#[test]
fn the_noop_coroutine_is_emitted_only_if_used() {
    let folder = tempfile::tempdir().unwrap();
    for (program, frames) in [("fn twice(n: int) -> int { 2 * n }", 0), ("async fn main() { await sleep(1); }", 1)] {
        fs::write(folder.path().join("noop.fm"), program).unwrap();
        let outcome = fermata().args(["emit", "split", "noop.fm"]).current_dir(&folder).outcome();
        assert_eq!(outcome.stdout.matches("fn @noop.resume").count(), frames, "{}", outcome.stderr);
    }
}
