//! The steps from a source file to an executable, which the commands combine.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::args::{AUTO, CodeFlags, Level, LinkFlags};
use super::console::{self, Console};
use super::output::{self, Output};
use super::process::Executable;
use super::{BAD_INPUT, Failure, Result, cleanup};
use crate::backend::{self, Object, Target};
use crate::coro::Abis;
use crate::diagnostic::Diagnostic;
use crate::hir::{Program, Types};
use crate::ir::Module;
use crate::pipeline::{self, Options, Pass, Stage};
use crate::report::columns::{self, Align};
use crate::source::Sources;
use crate::{check, lower};

/// A checked program.
pub struct Unit {
    pub program: Program,
    types: Types,
    path: PathBuf,
    /// `path` and the modules that it uses.
    files: Vec<PathBuf>,
    pub timings: Timings,
}

impl Unit {
    /// Checks the program at `path`, and prints its warnings and errors.
    pub fn check(console: &mut Console, path: &Path) -> Result<Unit> {
        let files = RefCell::new(Vec::new());
        let read = |path: &Path| {
            files.borrow_mut().push(path.to_owned());
            read_source(path)
        };
        let mut timings = Timings::default();
        let checked = timings.measure("parse and check", || check::check_file(path, &read));
        console.sources = checked.sources;
        checked.diagnostics.iter().for_each(|diagnostic| console.report(diagnostic));
        let program = checked.program.ok_or(Failure::Exit(BAD_INPUT))?;
        Ok(Unit { program, types: checked.types, path: path.to_owned(), files: files.into_inner(), timings })
    }

    pub fn require_main(&self) -> Result {
        let error = || {
            Diagnostic::error(format!("`{}` has no `main` function", self.path.display()))
                .help("add `fn main() { }`; `check`, `build -c` and `build --lib` need none")
        };
        Ok(self.program.main.map(drop).ok_or_else(error)?)
    }

    /// `path`, unless writing there would destroy something that the program is made from.
    pub fn output(&self, path: &Path, link: &LinkFlags) -> Result<Output> {
        Ok(Output::new(path, self.files.iter().chain(&link.objects))?)
    }

    pub fn lower(&mut self, sources: &Sources, options: &Options) -> std::result::Result<Module, Diagnostic> {
        self.timings.measure("lower", || lower::lower(&self.program, &mut self.types, sources, options))
    }

    /// The IR at the end of the stage `last`.
    pub fn module(&mut self, console: &Console, options: &Options, last: Stage) -> Result<Module> {
        let mut module = self.lower(&console.sources, options)?;
        pipeline::run(&mut module, options, last, &mut |_, pass, _, time| self.timings.add(pass.name, time))?;
        Ok(module)
    }

    pub fn object(&mut self, console: &Console, options: &Options, target: Target) -> Result<(Module, Object)> {
        let module = self.module(console, options, Stage::Split)?;
        let object = self.timings.measure("machine code", || backend::compile(&module, options, target))?;
        Ok((module, object))
    }

    /// Links into the temporary folder. `suffix` tells several builds of the program apart.
    pub fn link(&mut self, object: &Object, target: Target, flags: &LinkFlags, suffix: &str) -> Result<Executable> {
        let path = cleanup::folder()?.join(output::named_after(&self.path, "", suffix));
        self.timings.measure("link", || backend::link(object, target, &flags.options(), &path))?;
        Ok(Executable { path, target })
    }
}

/// Stops just past the front end's limit, so that an endless file is refused like a long one.
pub fn read_source(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(check::MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn options(flags: &CodeFlags, abis: &Abis) -> Result<Options> {
    Ok(Options {
        optimize: flags.level == Level::Optimized,
        disabled: flags.disable.iter().map(|list| optional_passes(list)).collect::<Result<Vec<_>>>()?.concat(),
        debug_info: flags.debug_info,
        verify: flags.verify || cfg!(debug_assertions),
        ..options_for_abi(&flags.abi, abis)
    })
}

pub fn options_for_abi(name: &str, abis: &Abis) -> Options {
    Options { abi: (name != AUTO).then(|| name.to_owned()), abis: abis.clone(), ..Options::default() }
}

/// The names in one `--disable A,B`.
pub fn optional_passes(list: &str) -> Result<Vec<String>> {
    let checked = |name| match find_pass(name)? {
        Pass { is_optional: true, .. } => Ok(name.to_owned()),
        _ => Err(Failure::Usage(
            Diagnostic::error(format!("the pass `{name}` cannot be disabled"))
                .help("`fermata opt --list-passes` shows which passes are optional"),
        )),
    };
    list.split(',').map(checked).collect()
}

pub fn find_pass(name: &str) -> Result<&'static Pass> {
    pipeline::PASSES.iter().find(|pass| pass.name == name).ok_or_else(|| {
        let help = match nearest(name, pipeline::PASSES.iter().map(|pass| pass.name)) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`fermata opt --list-passes` lists them".to_owned(),
        };
        Failure::Usage(Diagnostic::error(format!("there is no pass named `{name}`")).help(help))
    })
}

/// The one of `names` that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distances = names.map(|other| (strsim::osa_distance(name, other), other));
    distances.min().filter(|&(distance, _)| distance <= name.len().div_ceil(3)).map(|(_, other)| other)
}

/// The time spent in each step, with the number of times that it ran.
#[derive(Default)]
pub struct Timings(IndexMap<&'static str, (Duration, u32)>);

impl Timings {
    fn add(&mut self, step: &'static str, time: Duration) {
        let (total, runs) = self.0.entry(step).or_default();
        *total += time;
        *runs += 1;
    }

    /// Times a step outside the pipeline, and names it for a crash report.
    pub fn measure<T>(&mut self, step: &'static str, work: impl FnOnce() -> T) -> T {
        pipeline::set_running(Some(step));
        let start = Instant::now();
        let result = work();
        self.add(step, start.elapsed());
        pipeline::set_running(None);
        result
    }

    /// Prints them, if `--timings` asks for that.
    pub fn show(&self, flags: &CodeFlags) {
        if !flags.timings {
            return;
        }
        let total: Duration = self.0.values().map(|&(time, _)| time).sum();
        let row = |step: &str, runs: String, time: Duration| {
            let share = format!("{:.0}%", 100.0 * time.div_duration_f64(total));
            [step.to_owned(), runs, format!("{:.2}", time.as_secs_f64() * 1e3), share]
        };
        let mut rows = vec![columns::headings(["step", "runs", "ms", "share"])];
        rows.extend(self.0.iter().map(|(step, &(time, runs))| row(step, runs.to_string(), time)));
        rows.push(row("total", String::new(), total));
        console::note(&columns::align("", [Align::Left, Align::Right, Align::Right, Align::Right], &rows));
    }
}
