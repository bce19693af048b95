//! What the integration tests share: running `fermata` and the programs that it builds, and finding outside tools.

#![allow(dead_code, reason = "each test binary uses only a part of this module")]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, thread};

/// Only there to turn a hang into a failure.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// This machine's architecture, as `--target` spells it.
pub const HOST: &str = env::consts::ARCH;
/// The architecture that runs under qemu.
pub const OTHER: &str = if cfg!(target_arch = "x86_64") { "aarch64" } else { "x86_64" };

/// A path under the root of the repository.
pub fn repository(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// The files in a folder of the repository and in the folders below it that have one of `extensions`, in order.
pub fn files_under(folder: impl AsRef<Path>, extensions: &[&str]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(files_under(&path, extensions));
        } else if path.extension().is_some_and(|found| extensions.iter().any(|&wanted| found == wanted)) {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// Asserts that the file at `path` holds `current`. With `FERMATA_BLESS=1`, it writes that there instead.
#[track_caller]
pub fn assert_is_current(path: &Path, current: &str) {
    if env::var_os("FERMATA_BLESS").is_some() {
        return fs::write(path, current).unwrap();
    }
    let stored = fs::read_to_string(path).unwrap();
    let diff = similar::TextDiff::from_lines(stored.as_str(), current).unified_diff().to_string();
    assert!(diff.is_empty(), "{} is stale; FERMATA_BLESS=1 rewrites it\n{diff}", path.display());
}

/// A command that inherits no `FERMATA_*` variable and prints no colour.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"FERMATA_")) {
        command.env_remove(name);
    }
    command.env("NO_COLOR", "1");
    command
}

/// The compiler under test.
pub fn fermata() -> Command {
    command(env!("CARGO_BIN_EXE_fermata"))
}

/// Runs an executable that was built for `target`, under qemu unless that is this machine.
pub fn command_on(target: &str, program: &Path) -> Command {
    if target == HOST {
        return command(program);
    }
    let mut qemu = command(format!("qemu-{target}"));
    qemu.arg("-L").arg(format!("/usr/{target}-linux-gnu")).arg(program);
    qemu
}

/// How a command ended.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The exit status, or 128 plus the signal that killed it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command to its end.
pub trait Finish {
    fn outcome_with_input(&mut self, input: &str) -> Outcome;

    fn outcome(&mut self) -> Outcome {
        self.outcome_with_input("")
    }

    /// Asserts that it succeeds, and gives its standard output.
    #[track_caller]
    fn succeeds(&mut self) -> String {
        let outcome = self.outcome();
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        outcome.stdout
    }

    /// Asserts that it exits with `status`, and gives its standard error.
    #[track_caller]
    fn fails_with(&mut self, status: i32) -> String {
        let outcome = self.outcome();
        assert_eq!(outcome.status, status, "{}", outcome.stderr);
        outcome.stderr
    }
}

impl Finish for Command {
    fn outcome_with_input(&mut self, input: &str) -> Outcome {
        let [mut stdin, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile().unwrap());
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        self.stdin(stdin).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        let mut child = self.spawn().unwrap_or_else(|error| panic!("cannot start {self:?}: {error}"));
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait().unwrap() {
                break status;
            }
            if start.elapsed() > TIME_LIMIT {
                child.kill().unwrap();
                child.wait().unwrap();
                panic!("{self:?} did not end within {TIME_LIMIT:?}");
            }
            thread::sleep(Duration::from_millis(1));
        };
        let status = status.code().unwrap_or_else(|| 128 + status.signal().unwrap());
        Outcome { status, stdout: contents(stdout), stderr: contents(stderr) }
    }
}

fn contents(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().unwrap();
    file.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A folder that goes away with the test.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    /// A new folder that holds `source` as `main.fm`.
    pub fn with_main(source: &str) -> Scratch {
        let scratch = Scratch::new();
        scratch.write("main.fm", source);
        scratch
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// The names of what is in it, in order.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder()).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `fermata ARGS`, run in this folder, so that messages name files by their short names.
    pub fn fermata(&self, args: &[&str]) -> Command {
        let mut command = fermata();
        command.current_dir(self.folder()).args(args);
        command
    }

    /// Builds `main.fm` and gives the path of the executable.
    #[track_caller]
    pub fn build(&self, flags: &[&str]) -> PathBuf {
        self.fermata(&["build", "main.fm", "-o", "main"]).args(flags).succeeds();
        self.path("main")
    }
}

/// Says that `what` is left out for want of `missing`. With `FERMATA_REQUIRE_TOOLS=1` that is a failure.
pub fn skip(what: &str, missing: &str) {
    assert!(env::var_os("FERMATA_REQUIRE_TOOLS").is_none_or(|value| value != "1"), "{what} needs {missing}");
    // Unlike `eprintln!`, this is not swallowed when the test passes.
    io::stderr().write_all(format!("SKIPPED: {what} needs {missing}\n").as_bytes()).unwrap();
}

pub fn find_tool(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// Whether all of `tools` are on the `PATH`. If not, it calls [`skip`], and the test should return.
pub fn has_tools(what: &str, tools: &[&str]) -> bool {
    let missing = tools.iter().find(|tool| find_tool(tool).is_none());
    missing.inspect(|tool| skip(what, &format!("`{tool}`"))).is_none()
}

/// Whether programs for [`OTHER`] can be linked and run. If not, the first call says why, by [`skip`].
pub fn can_run_other() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        let what = format!("running {OTHER} programs");
        let has_runtime = fermata().arg("--version").succeeds().contains(OTHER);
        if !has_runtime {
            skip(&what, &format!("`rustup target add {OTHER}-unknown-linux-gnu` and a rebuild"));
        }
        has_runtime && has_tools(&what, &[&format!("{OTHER}-linux-gnu-gcc"), &format!("qemu-{OTHER}")])
    })
}

/// [`HOST`], and [`OTHER`] if it can be run.
pub fn runnable_targets() -> Vec<&'static str> {
    if can_run_other() { vec![HOST, OTHER] } else { vec![HOST] }
}
