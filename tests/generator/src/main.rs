//! The command line of the program generator. `docs/testing.md` says how to use it.

use std::error::Error;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser};
use fermata_generator::{Campaign, Compiler, Configuration, Finding, Program, Size, expected_output, pack};

/// Tests a Fermata compiler on random programs.
#[derive(Parser)]
enum Command {
    /// Compile and run many programs, and save a small case for each failure
    Run(RunOptions),
    /// Print the programs of some seeds as one source file
    Show {
        seed: u32,
        #[arg(long, default_value_t = 1)]
        programs: u32,
        #[arg(long, default_value = "large")]
        size: Size,
    },
    /// Print what the oracle says that a program prints
    Expect { file: PathBuf },
    /// Print a smaller program that fails as the given one does
    Shrink(ShrinkOptions),
}

#[derive(Args)]
struct RunOptions {
    /// The compiler to test
    fermata: PathBuf,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u32,
    #[arg(long, default_value_t = 1000)]
    programs: u32,
    #[arg(long, default_value = "large")]
    size: Size,
    /// How many programs go in one executable
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u64).range(1..))]
    batch: u64,
    /// Run every fifth batch on this architecture, under qemu
    #[arg(long, value_name = "ARCH")]
    foreign_target: Option<String>,
    /// How many smaller programs to try for each failure
    #[arg(long, default_value_t = 400)]
    attempts: usize,
    /// Stop after this many failures
    #[arg(long, default_value_t = 1)]
    failures: usize,
    /// The folder for failing cases
    #[arg(long, default_value = "target/findings")]
    out: PathBuf,
}

#[derive(Args)]
struct ShrinkOptions {
    /// The compiler to test
    fermata: PathBuf,
    file: PathBuf,
    /// Compile for this architecture, and run under qemu
    #[arg(long, value_name = "ARCH")]
    foreign_target: Option<String>,
    /// The value of FERMATA_SEED
    #[arg(long)]
    schedule: Option<u64>,
    /// How many smaller programs to try
    #[arg(long, default_value_t = 400)]
    attempts: usize,
    /// Flags for `fermata build`
    #[arg(last = true)]
    flags: Vec<String>,
}

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(options) => run(&options),
        Command::Show { seed, programs, size } => print(&pack(&Program::from_seeds(seeds(seed, programs), size))),
        Command::Expect { file } => read_with_output(&file).and_then(|(_, expected)| print(&expected)),
        Command::Shrink(options) => shrink(options),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn seeds(first: u32, count: u32) -> std::ops::Range<u64> {
    u64::from(first)..u64::from(first) + u64::from(count)
}

fn print(text: &str) -> Outcome {
    Ok(std::io::Write::write_all(&mut std::io::stdout(), text.as_bytes())?)
}

fn read_with_output(file: &Path) -> Outcome<(String, String)> {
    let source = fs::read_to_string(file).map_err(|error| format!("{}: {error}", file.display()))?;
    let expected =
        expected_output(&source).map_err(|refusal| format!("the oracle refuses {}: {refusal:?}", file.display()))?;
    Ok((source, expected))
}

fn run(options: &RunOptions) -> Outcome {
    let compiler = Compiler::new(&options.fermata)?;
    if let Some(target) = &options.foreign_target
        && !compiler.can_run(target)?
    {
        return Err(
            format!("programs for {target} cannot be run here; `fermata run --target {target}` says why").into()
        );
    }
    let campaign = Campaign {
        seeds: seeds(options.seed, options.programs),
        size: options.size,
        batch_size: options.batch,
        foreign_target: options.foreign_target.clone(),
        shrink_attempts: options.attempts,
    };
    let (mut failures, mut saved) = (0, Ok(()));
    campaign.run(&compiler, |progress| {
        if let Some(finding) = progress.finding {
            failures += 1;
            saved = save(&finding, &options.out);
        }
        eprintln!("{} of {} programs, {failures} failed", progress.programs_run, options.programs);
        let is_over = saved.is_err() || failures >= options.failures.max(1);
        if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    saved?;
    if failures == 0 { Ok(()) } else { Err(format!("the failing cases are in {}", options.out.display()).into()) }
}

fn save(finding: &Finding, folder: &Path) -> Outcome {
    let path = folder.join(format!("seed_{}.fm", finding.seeds.start));
    println!("{} {}\n{}\n", path.display(), finding.configuration, finding.failure);
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&path, &finding.source))
        .and_then(|()| fs::write(path.with_extension("out"), &finding.expected_output))
        .map_err(|error| format!("{}: {error}", path.display()).into())
}

fn shrink(options: ShrinkOptions) -> Outcome {
    let ShrinkOptions { fermata, file, foreign_target, schedule, attempts, flags } = options;
    let (compiler, configuration) = (Compiler::new(&fermata)?, Configuration { flags, foreign_target, schedule });
    let (source, expected) = read_with_output(&file)?;
    let failure = compiler.test(&source, &expected, &configuration)?.ok_or("the program does not fail")?;
    let (source, failure) = compiler.shrink(&source, failure, &configuration, attempts);
    eprintln!("{failure}");
    print(&source)
}
