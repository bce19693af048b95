//! What a crash of the compiler says, and what it leaves behind.
//!
//! To get one, this test binary doubles as a `fermata` command with one more ABI, which has a bug.

mod support;

use std::process::ExitCode;
use std::{env, fs};

use fermata::abi::{Abi, Abis, CoroutineKind, HeaderField, Shape, Split, Switch};
use libtest_mimic::{Arguments, Trial};
use support::{Finish, Scratch, command};

/// Makes this binary the compiler, and names the method of [`Buggy`] that panics.
const BUG_VARIABLE: &str = "BUGGY_METHOD";

/// `countdown` is the only generator, and not the only coroutine.
const PROGRAM: &str = "
#[noinline] gen fn countdown(n: int) yields int { for i in 0..n { yield n - i; } }
#[noinline] async fn nap(ms: int) { await sleep(ms); }
async fn main() { for ms in countdown(black_box(2)) { await nap(ms); } }
";

fn main() -> ExitCode {
    if let Ok(method) = env::var(BUG_VARIABLE) {
        let mut abis = Abis::default();
        abis.register(Buggy { method });
        return fermata::cli::main(abis);
    }
    let mut trials = Vec::new();
    for (method, pass) in [("verify", "abi"), ("header", "layout"), ("split", "split")] {
        // `explain` gets to the bug when it compares the ABIs. By then it has linked a program in a temporary folder.
        for (args, temporary_folders) in [(&["build", "--abi", "buggy"][..], 0), (&["explain"], 1)] {
            trials.push(Trial::test(format!("{}_crashes_in_{pass}", args[0]), move || {
                check(args, method, pass, temporary_folders);
                Ok(())
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check(args: &[&str], method: &str, pass: &str, temporary_folders: usize) {
    let (scratch, temporary) = (Scratch::with_main(PROGRAM), Scratch::new());
    scratch.write("out", "old");
    let mut compiler = command(env::current_exe().unwrap());
    compiler.env(BUG_VARIABLE, method).env("TMPDIR", temporary.folder()).current_dir(scratch.folder());
    let stderr = compiler.args(args).args(["main.fm", "-o", "out"]).fails_with(101);

    let opening = format!(
        "error: the compiler crashed in the pass `{pass}` on `countdown`\n  \
         `{method}` has a bug (temporary folders: {temporary_folders})\n  at {}:",
        file!()
    );
    assert!(stderr.starts_with(&opening) && stderr.contains("This is a bug in Fermata."), "{stderr}");
    assert_eq!(fs::read_to_string(scratch.path("out")).unwrap(), "old");
    assert_eq!(scratch.names(), ["main.fm", "out"]);
    assert_eq!(temporary.names(), [""; 0]);
}

/// The switch ABI for generators, except that one method panics.
struct Buggy {
    method: String,
}

impl Buggy {
    fn enter(&self, method: &str) {
        let folders = fs::read_dir(env::temp_dir()).unwrap().count();
        assert!(method != self.method, "`{method}` has a bug (temporary folders: {folders})");
    }
}

impl Abi for Buggy {
    fn name(&self) -> &str {
        "buggy"
    }

    fn fits(&self, kind: CoroutineKind) -> bool {
        kind == CoroutineKind::Generator
    }

    fn verify(&self, shape: Shape) -> Result<(), String> {
        self.enter("verify");
        Switch.verify(shape)
    }

    fn header(&self, shape: Shape) -> Vec<HeaderField> {
        self.enter("header");
        Switch.header(shape)
    }

    fn split(&self, split: &mut Split) {
        self.enter("split");
        Switch.split(split);
    }
}
