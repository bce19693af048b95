//! From flags to the pipeline's options.

use super::args::{AUTO, CodeFlags, Level};
use super::names::nearest;
use super::{Failure, Result};
use crate::coro::Abis;
use crate::diagnostic::Diagnostic;
use crate::pipeline::{self, Options, Pass};

pub fn from_flags(flags: &CodeFlags, abis: &Abis) -> Result<Options> {
    Ok(Options {
        optimize: flags.level == Level::Optimized,
        disabled: flags.disable.iter().map(|list| optional_passes(list)).collect::<Result<Vec<_>>>()?.concat(),
        debug_info: flags.debug_info,
        verify: flags.verify || cfg!(debug_assertions),
        ..for_abi(&flags.abi, abis)
    })
}

pub fn for_abi(name: &str, abis: &Abis) -> Options {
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
