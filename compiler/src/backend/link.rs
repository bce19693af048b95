//! Joins an object file with the runtime, using the system's tools.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use object::{Object as _, ObjectKind};
use tempfile::TempDir;

use super::target::find_tool;
use super::{Object, Target};
use crate::diagnostic::Diagnostic;

/// What the user adds to the linker's command line.
#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    /// A C compiler to link with, in place of the target's usual one.
    pub linker: Option<OsString>,
    /// `-l`.
    pub libraries: Vec<OsString>,
    /// `-L`.
    pub search_paths: Vec<PathBuf>,
    /// Object files and archives.
    pub objects: Vec<PathBuf>,
}

/// Links `object` with the runtime into the executable `output`.
pub fn link(object: &Object, target: Target, options: &LinkOptions, output: &Path) -> Result<(), Diagnostic> {
    let inputs = Inputs::write(object, target)?;
    let linker = options.linker.clone().map_or_else(|| c_compiler(target), |linker| Ok(linker.into()))?;
    let mut command = Command::new(linker);
    command.arg("-o").arg(output).arg(&inputs.program);
    command.args(options.objects.iter().map(|path| as_operand(path))).arg(&inputs.runtime);
    for path in &options.search_paths {
        command.arg("-L").arg(path);
    }
    for library in &options.libraries {
        command.arg("-l").arg(library);
    }
    command.args(["-Wl,--as-needed", "-lm"]);
    run(command).map_err(|error| {
        if error.title.contains("undefined") {
            error.help("the code of an `extern fn` must come from an object file, or from a library named with `-l`")
        } else {
            error
        }
    })
}

/// The bytes of a static library that holds `object`, the runtime and the object files `extra`.
pub fn static_library(object: &Object, target: Target, extra: &[PathBuf]) -> Result<Vec<u8>, Diagnostic> {
    // `ar` takes any file, and the mistake would show only when the library is used.
    if let Some(path) = extra.iter().find(|path| fs::read(path).is_ok_and(|bytes| !is_object_file(&bytes))) {
        let title = format!("cannot put `{}` in the library: it is not an object file", path.display());
        return Err(Diagnostic::error(title).help("name it when you link the program that uses the library"));
    }
    let inputs = Inputs::write(object, target)?;
    let archiver = find_tool(&format!("{target}-linux-gnu-ar")).or_else(|| find_tool("ar")).ok_or_else(|| {
        Diagnostic::error("cannot make a library: `ar` is not installed")
            .help("on Debian or Ubuntu, run `sudo apt install binutils`")
    })?;
    let mut command = Command::new(archiver);
    // Append to the copy of the runtime, index its symbols, and leave dates and owners out.
    command.arg("qsD").arg(&inputs.runtime).arg(&inputs.program).args(extra.iter().map(|path| as_operand(path)));
    run(command)?;
    fs::read(&inputs.runtime).map_err(temporary_file_error)
}

fn is_object_file(bytes: &[u8]) -> bool {
    object::File::parse(bytes).is_ok_and(|file| file.kind() == ObjectKind::Relocatable)
}

fn c_compiler(target: Target) -> Result<PathBuf, Diagnostic> {
    let cross = format!("{target}-linux-gnu-gcc");
    let names = if target.is_native() { &["cc", "gcc", "clang"][..] } else { &[cross.as_str()] };
    names.iter().find_map(|name| find_tool(name)).ok_or_else(|| {
        Diagnostic::error(format!("cannot link for {target}: `{}` is not installed", names[0])).help(format!(
            "on Debian or Ubuntu, run `sudo apt install {}`; or name a C compiler with `--linker`",
            target.compiler_packages()
        ))
    })
}

/// Keeps a file whose name starts with `-` or `@` from being read as an option.
fn as_operand(path: &Path) -> PathBuf {
    if path.to_string_lossy().starts_with(['-', '@']) { Path::new(".").join(path) } else { path.to_owned() }
}

fn run(mut command: Command) -> Result<(), Diagnostic> {
    let tool = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|error| Diagnostic::error(format!("cannot run `{tool}`: {error}")))?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(Diagnostic::error(format!("`{tool}` failed ({})\n{}", output.status, said.trim_end())))
}

/// The program and the runtime as files, which go away with this value.
struct Inputs {
    program: PathBuf,
    runtime: PathBuf,
    _folder: TempDir,
}

impl Inputs {
    fn write(object: &Object, target: Target) -> Result<Inputs, Diagnostic> {
        let archive = target.runtime()?;
        let folder = TempDir::with_prefix("fermata-").map_err(temporary_file_error)?;
        let (program, runtime) = (folder.path().join("program.o"), folder.path().join("runtime.a"));
        fs::write(&program, &object.bytes).and_then(|()| fs::write(&runtime, archive)).map_err(temporary_file_error)?;
        Ok(Inputs { program, runtime, _folder: folder })
    }
}

fn temporary_file_error(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot use a temporary file in {}: {error}", std::env::temp_dir().display()))
        .help("set TMPDIR to a folder that you can write to")
}
