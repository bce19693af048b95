//! The passes, and the order in which they run. Start reading here.
//!
//! A program is parsed (`syntax`), checked (`check`) and lowered to structured IR (`lower`). [`SCHEDULE`] takes it from
//! there to ordinary functions, which `backend` hands to Cranelift.

use std::cell::RefCell;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::coro::{self, Abis};
use crate::diagnostic::Diagnostic;
use crate::ir::{Module, verify::verify};
use crate::opt;

/// What `fermata emit` can show between lowering and Cranelift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Structured,
    Flat,
    Opt,
    Frame,
    Split,
}

/// The passes that lead to each stage.
const SCHEDULE: &[(Stage, &[&str])] = &[
    (Stage::Structured, &["throws"]),
    (Stage::Flat, &["flatten", "promote"]),
    (
        Stage::Opt,
        &[
            "dead-functions",
            // Fusion needs the helpers that handle a generator inlined, and in turn shows the targets of closures.
            "inline",
            "fuse",
            "invert",
            "inline-again",
            "throws",
            "plain",
            "dead-functions",
            "switches",
            "selects",
            "hoist",
            "rotate",
            "strength",
            "unroll",
        ],
    ),
    (Stage::Frame, &["elide", "nest", "abi", "remat", "layout"]),
    (Stage::Split, &["split", "speculate", "tails", "inline-late", "latches", "sink", "outline", "dead-functions"]),
];

pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    /// `-O0` and `--disable` turn it off.
    pub is_optional: bool,
    /// It runs even when it is turned off, to do the part of its work that is always needed.
    always_runs: bool,
    pub run: Run,
}

type Run = fn(&mut Module, &Options) -> Result<(), Diagnostic>;

const fn required(name: &'static str, run: Run, summary: &'static str) -> Pass {
    Pass { name, summary, is_optional: false, always_runs: true, run }
}

const fn optional(name: &'static str, run: Run, summary: &'static str) -> Pass {
    Pass { name, summary, is_optional: true, always_runs: false, run }
}

const fn mostly_optional(name: &'static str, run: Run, summary: &'static str) -> Pass {
    Pass { name, summary, is_optional: true, always_runs: true, run }
}

/// Every pass, once.
#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    // The coroutine passes.
    required("throws", coro::throws::pass, "Works out which functions can throw"),
    required("flatten", coro::flatten::pass, "Turns regions into blocks, and cleanups into paths"),
    optional("fuse", coro::fuse::pass, "Dissolves a generator into the function that uses it"),
    optional("invert", coro::invert::pass, "Turns a loop over a recursive generator into plain recursion"),
    optional("plain", coro::plain::pass, "Makes plain functions of async ones that cannot suspend"),
    optional("elide", coro::elide::pass, "Keeps generators that do not escape off the heap"),
    required("nest", coro::nest::pass, "Places the frame of each awaited call, and spells the await out"),
    required("abi", coro::abi::pass, "Chooses each coroutine's ABI, which verifies it"),
    optional("remat", coro::remat::pass, "Recomputes cheap values after a suspend instead of storing them"),
    required("layout", coro::layout::pass, "Gives a place in the frame to whatever crosses a suspend"),
    required("split", coro::split::pass, "Cuts each coroutine into ordinary functions"),
    optional("speculate", coro::speculate::pass, "Guesses the continuation of a generator, so that it can be inlined"),

    // The clean-ups. Other passes run them through `tidy`.
    required("tidy", opt::tidy::pass, "Repeats the clean-up passes until they settle"),
    required("prune", opt::prune::pass, "Removes unreachable blocks"),
    required("promote", opt::promote::pass, "Turns slots into SSA values"),
    required("dead-code", opt::dead_code::pass, "Removes unused instructions, parameters and slots"),
    optional("simplify", opt::simplify::pass, "Folds constants, applies algebra and merges blocks"),
    optional("constants", opt::constants::pass, "Propagates constants through loops and branches"),
    optional("number", opt::number::pass, "Removes repeated computations, loads and checks"),
    optional("counts", opt::counts::pass, "Removes retains with the releases that undo them"),
    optional("allocations", opt::allocations::pass, "Takes objects that never leave their function off the heap"),
    optional("thread", opt::thread::pass, "Skips branches that an earlier edge has decided"),

    // The other ordinary passes.
    mostly_optional("inline", opt::inline::pass, "Replaces calls and awaits by their callees"),
    optional("inline-again", opt::inline::again, "Inlines the calls that fusion and inversion have brought to light"),
    mostly_optional("inline-late", opt::inline::late, "Inlines the fast paths of the allocator and the scheduler"),
    required("dead-functions", opt::dead_functions::pass, "Removes functions and constants that nothing reaches"),
    optional("switches", opt::switches::pass, "Turns chains of comparisons into jumps through a table"),
    optional("selects", opt::selects::pass, "Turns small branches into selects"),
    optional("hoist", opt::hoist::pass, "Gives inner loops a fast copy without invariant checks or suspends"),
    optional("rotate", opt::rotate::pass, "Moves a loop's test to its bottom"),
    optional("strength", opt::strength::pass, "Turns a multiple of a loop's counter into a counter"),
    optional("unroll", opt::unroll::pass, "Lets a short loop do four rounds at a time"),
    optional("tails", opt::tails::pass, "Gives each suspend its own copy of the switch to the next task"),
    optional("latches", opt::latches::pass, "Gives each arm of a dispatch its own copy of the loop's end"),
    optional("sink", opt::sink::pass, "Leaves unchanged values in the frame, and moves reloads to their uses"),
    optional("outline", opt::outline::pass, "Moves what makes calls out of a resume function that seldom does"),

    required("verify", verify_pass, "Checks that the IR is well formed, and changes nothing"),
];

#[derive(Clone, Default)]
pub struct Options {
    /// `-O2` rather than `-O0`.
    pub optimize: bool,
    /// The family of ABIs to use wherever it fits; `None` is `auto`.
    pub abi: Option<String>,
    pub abis: Abis,
    /// Optional passes to leave out.
    pub disabled: Vec<String>,
    pub debug_info: bool,
    /// Record the run for `explain` and `--trace`.
    pub trace: bool,
    /// Keep every coroutine of the source apart, as if it were `#[noinline]`.
    pub keep_coroutines: bool,
    /// Verify the IR after every pass.
    pub verify: bool,
}

impl Options {
    /// Whether an optional pass is on.
    pub fn enables(&self, pass: &str) -> bool {
        self.optimize && !self.disabled.iter().any(|name| name == pass)
    }
}

/// Takes a freshly lowered module up to the end of `last`, and shows it to `observe` after each pass.
pub fn run(
    module: &mut Module,
    options: &Options,
    last: Stage,
    observe: &mut dyn FnMut(Stage, &Pass, &Module, Duration),
) -> Result<(), Diagnostic> {
    for &(stage, names) in SCHEDULE.iter().take_while(|(stage, _)| *stage <= last) {
        for name in names {
            let pass = find(name)?;
            if pass.always_runs || options.enables(name) {
                let time = run_pass(module, options, pass)?;
                observe(stage, pass, module, time);
            }
        }
    }
    Ok(())
}

/// Runs the named passes on IR that was read from text.
pub fn run_named(module: &mut Module, options: &Options, names: &[String]) -> Result<(), Diagnostic> {
    let passes = names.iter().map(|name| find(name)).collect::<Result<Vec<_>, _>>()?;
    verify_pass(module, options)?;
    passes.into_iter().try_for_each(|pass| run_pass(module, options, pass).map(drop))
}

fn find(name: &str) -> Result<&'static Pass, Diagnostic> {
    let unknown =
        || Diagnostic::error(format!("there is no pass `{name}`")).help("`fermata opt --list-passes` lists them");
    PASSES.iter().find(|pass| pass.name == name).ok_or_else(unknown)
}

fn run_pass(module: &mut Module, options: &Options, pass: &'static Pass) -> Result<Duration, Diagnostic> {
    set_running(Some(pass.name));
    let start = Instant::now();
    (pass.run)(module, options)?;
    let time = start.elapsed();
    if options.verify {
        verify(module).map_err(|why| Diagnostic::error(format!("the pass `{}` has made wrong IR {why}", pass.name)))?;
    }
    set_running(None);
    Ok(time)
}

fn verify_pass(module: &mut Module, _: &Options) -> Result<(), Diagnostic> {
    verify(module).map_err(|why| Diagnostic::error(format!("the IR is wrong {why}")))
}

// What a crash report says. Nothing else depends on it.

static RUNNING_PASS: Mutex<Option<&str>> = Mutex::new(None);

thread_local! {
    static FUNCTION: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Notes which pass or step is running.
pub fn set_running(name: Option<&'static str>) {
    *RUNNING_PASS.lock().expect("nothing panics while it is held") = name;
    working_on("");
}

/// Notes which function this thread is changing.
pub fn working_on(function: &str) {
    FUNCTION.with_borrow_mut(|name| function.clone_into(name));
}

/// The pass that is running and this thread's function, in words.
pub fn activity() -> Option<String> {
    let pass = (*RUNNING_PASS.lock().ok()?)?;
    let function = FUNCTION.with_borrow(|name| if name.is_empty() { String::new() } else { format!(" on `{name}`") });
    Some(format!("the pass `{pass}`{function}"))
}
