//! `fermata explain`.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;
use std::{env, fs};

use fermata_runtime::trace;

use super::args::Explain;
use super::compile::{self, Unit};
use super::console::Console;
use super::output::named_after;
use super::{Result, cleanup, process};
use crate::backend::Target;
use crate::coro::Abis;
use crate::explain::{self, Ending, Run};
use crate::pipeline::Options;

const TIME_LIMIT: Duration = Duration::from_secs(5);

pub fn explain(console: &mut Console, abis: &Abis, command: &Explain) -> Result {
    let options = compile::options(&command.flags, abis)?;
    let mut unit = Unit::check(console, &command.file)?;
    let path = command.output.clone().unwrap_or_else(|| named_after(&command.file, "", ".html"));
    let output = unit.output(&path, &command.link)?;
    let can_run = !command.no_run && unit.program.main.is_some();
    let run = can_run.then(|| record(console, &mut unit, &options, command)).transpose()?;
    let sources = &console.sources;
    let page = explain::page(
        sources,
        &options,
        command.flags.target,
        &mut |options| unit.lower(sources, options),
        run.as_ref(),
    )?;
    unit.timings.show(&command.flags);
    Ok(output.write(page.as_bytes())?)
}

/// Runs the program on this machine, whatever the target, on one thread and by default on the virtual clock.
fn record(console: &Console, unit: &mut Unit, options: &Options, command: &Explain) -> Result<Run> {
    let (module, object) = unit.object(console, &explain::run_options(options), Target::host())?;
    let program = unit.link(&object, Target::host(), &command.link, "")?;
    let recording = cleanup::folder()?.join(".recording");
    let clock = env::var_os("FERMATA_CLOCK").unwrap_or("virtual".into());
    let mut child = program.command(&command.args)?;
    child.env(trace::FILE_VARIABLE, &recording).envs(explain::run_environment(&module));
    let (outcome, _) = process::capture(child.env("FERMATA_THREADS", "1").env("FERMATA_CLOCK", &clock), TIME_LIMIT)?;
    let ending = match outcome.status.map(|status| (status.code(), status.signal())) {
        Some((Some(code), _)) => Ending::Exited(code),
        Some((None, signal)) => Ending::Signalled(signal.unwrap_or(0)),
        None => Ending::TimedOut(TIME_LIMIT),
    };
    // A program that ended before its first event has made no file.
    let recording = fs::read(&recording).unwrap_or_default();
    Ok(Run { module, recording, ending, stderr: outcome.stderr.end, has_virtual_clock: clock == "virtual" })
}
