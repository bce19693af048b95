//! The machines that code can be made for, and the tools that each needs on this one.

use std::path::Path;
use std::process::Command;
use std::str::FromStr;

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
        todo!()
    }

    /// The command that runs `executable` on this machine: directly, or under qemu-user.
    pub fn command_to_run(self, executable: &Path) -> Result<Command, Diagnostic> {
        todo!()
    }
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
