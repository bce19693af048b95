//! The machines that code can be made for, and the tools that each needs on this one.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};

use crate::diagnostic::Diagnostic;

/// Linux with glibc on one of two architectures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    X86_64,
    Aarch64,
}

impl Target {
    pub const ALL: [Target; 2] = [Target::X86_64, Target::Aarch64];

    /// This machine's architecture, or x86-64 if it is neither of the two.
    pub const fn host() -> Target {
        if cfg!(target_arch = "aarch64") { Target::Aarch64 } else { Target::X86_64 }
    }

    pub fn name(self) -> &'static str {
        match self {
            Target::X86_64 => "x86_64",
            Target::Aarch64 => "aarch64",
        }
    }

    pub fn triple(self) -> String {
        format!("{}-unknown-linux-gnu", self.name())
    }

    /// Whether this build of the compiler holds the target's runtime. Object files can be made without it.
    pub fn can_link(self) -> bool {
        !self.embedded_runtime().is_empty()
    }

    /// The command that runs `executable` on this machine: directly, or under qemu-user.
    pub fn command_to_run(self, executable: &Path) -> Result<Command, Diagnostic> {
        if self.is_native() {
            return Ok(Command::new(executable));
        }
        let emulator = format!("qemu-{self}");
        let Some(path) = find_tool(&emulator).or_else(|| find_tool(&format!("{emulator}-static"))) else {
            let title = format!("cannot run a program for {self} here: `{emulator}` is not installed");
            return Err(Diagnostic::error(title).help("on Debian or Ubuntu, run `sudo apt install qemu-user`"));
        };
        let mut command = Command::new(path);
        // Where the cross compiler's packages put the target's C library.
        if env::var_os("QEMU_LD_PREFIX").is_none() {
            command.arg("-L").arg(format!("/usr/{self}-linux-gnu"));
        }
        command.arg(executable);
        Ok(command)
    }

    pub(super) fn is_native(self) -> bool {
        self.name() == env::consts::ARCH
    }

    /// The runtime as a static library.
    pub(super) fn runtime(self) -> Result<&'static [u8], Diagnostic> {
        if self.can_link() {
            return Ok(self.embedded_runtime());
        }
        let help = if self.is_native() {
            "build `fermata` again without FERMATA_SKIP_RUNTIME".to_owned()
        } else {
            format!(
                "run `rustup target add {}` and `sudo apt install {}`, then install `fermata` again; \
                 `build -c` needs neither",
                self.triple(),
                self.compiler_packages()
            )
        };
        Err(Diagnostic::error(format!("this `fermata` was built without the runtime for {self}")).help(help))
    }

    fn embedded_runtime(self) -> &'static [u8] {
        static X86_64: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime-x86_64.a"));
        static AARCH64: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime-aarch64.a"));
        match self {
            Target::X86_64 => X86_64,
            Target::Aarch64 => AARCH64,
        }
    }

    /// The Debian packages with a C compiler, a linker and a C library for this target.
    pub(super) fn compiler_packages(self) -> &'static str {
        match self {
            _ if self.is_native() => "gcc libc6-dev",
            Target::X86_64 => "gcc-x86-64-linux-gnu libc6-dev-amd64-cross",
            Target::Aarch64 => "gcc-aarch64-linux-gnu libc6-dev-arm64-cross",
        }
    }

    /// Cranelift's code generator. It never looks at this machine, so every host makes the same code.
    pub(super) fn isa(self, optimize: bool, verify: bool) -> OwnedTargetIsa {
        let mut shared = settings::builder();
        for (name, value) in [
            ("opt_level", if optimize { "speed" } else { "none" }),
            ("enable_verifier", if verify { "true" } else { "false" }),
            // Every symbol is declared as near, which gives pc-relative code. `is_pic` would add a detour by the GOT.
            ("is_pic", "false"),
            ("preserve_frame_pointers", "true"),
            ("enable_pinned_reg", "true"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            // Listings need the starts of blocks, to tell jump tables from code.
            ("machine_code_cfg_info", "true"),
        ] {
            shared.set(name, value).expect("Cranelift has this setting");
        }
        let mut isa = isa::lookup_by_name(&self.triple()).expect("Cranelift is built with both targets");
        if self == Target::X86_64 {
            isa.enable("x86-64-v2").expect("Cranelift has this preset");
        }
        isa.finish(settings::Flags::new(shared)).expect("the settings fit the target")
    }
}

/// The program `name`, if it is on the search path.
pub(super) fn find_tool(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Target, String> {
        let is_named = |target: &Target| {
            matches!(text.strip_prefix(target.name()), Some("" | "-unknown-linux-gnu" | "-linux-gnu"))
        };
        Target::ALL.into_iter().find(is_named).ok_or_else(|| "the targets are `x86_64` and `aarch64`".to_owned())
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}
