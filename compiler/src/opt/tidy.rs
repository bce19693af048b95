//! The usual round of clean-ups. Each of these passes uncovers work for the others, so they repeat until they settle.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::{cold, constants, counts, dead_code, merge, number, params, promote, prune, simplify, thread};
use crate::diagnostic::Diagnostic;
use crate::ir::{Body, Function, Module, Value};
use crate::pipeline::Options;

const MAX_ROUNDS: usize = 10;

pub fn pass(module: &mut Module, options: &Options) -> Result<(), Diagnostic> {
    super::each_function(module, |function, module| run(function, module, options));
    Ok(())
}

pub(super) fn run(function: &mut Function, module: &Module, options: &Options) {
    prune::run(function);
    promote::run(function, !options.optimize);
    merge::run(function);
    if options.optimize {
        for _ in 0..MAX_ROUNDS {
            if !round(function, module, options) {
                break;
            }
        }
    } else {
        dead_code::run(function);
        cold::run(function, module);
    }
    renumber_values(function);
}

/// Tells whether another round may find more.
fn round(function: &mut Function, module: &Module, options: &Options) -> bool {
    if options.enables("simplify") {
        params::run(function);
        simplify::run(function, module);
    }
    let mut changed = promote::run(function, false);
    changed |= options.enables("constants") && constants::run(function);
    changed |= options.enables("number") && number::run(function, module);
    dead_code::remove_unread_slots(function);
    dead_code::run(function);
    changed |= merge::run(function);
    cold::run(function, module);
    changed |= options.enables("counts") && counts::run(function, module);
    changed |= options.enables("thread") && thread::run(function);
    changed
}

/// Numbers the values in order of definition. That reads well, and keeps the passes' side tables small.
fn renumber_values(function: &mut Function) {
    let Body::Flat(cfg) = &mut function.body else { return };
    let (mut values, mut names) = (PrimaryMap::new(), SecondaryMap::new());
    let mut numbers = SecondaryMap::<Value, Option<Value>>::with_capacity(function.values.len());
    let mut renumber = |old: Value| {
        *numbers[old].get_or_insert_with(|| {
            let new = values.push(function.values[old]);
            names[new] = function.names[old];
            new
        })
    };
    for data in cfg.blocks.values_mut() {
        let insts = data.insts.iter_mut().flat_map(|inst| inst.args.iter_mut().chain(&mut inst.results));
        data.params.iter_mut().chain(insts).for_each(|value| *value = renumber(*value));
        data.terminator.map_uses(&mut renumber);
    }
    (function.values, function.names) = (values, names);
}
