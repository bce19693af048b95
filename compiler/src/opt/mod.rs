//! The ordinary passes: those that any optimising compiler has. They work on flat IR, before the split and again after
//! it. Before it they mind two things: memory and the worker can change at a suspend point, and a value that is kept
//! across one costs frame bytes.

pub mod analysis;
pub mod copy;
mod edit;
pub mod ssa;

pub mod dead_code;
mod merge;
pub mod promote;
pub mod prune;

use rayon::prelude::*;

use crate::ir::{Body, Cfg, Func, Function, Module};
use crate::pipeline::Options;

/// The usual round of clean-ups on one function.
pub fn tidy(module: &mut Module, func: Func, options: &Options) {
    if module.functions[func].is_flat() {
        let function = &mut module.functions[func];
        prune::run(function);
        promote::run(function, !options.optimize);
        merge::run(function);
        dead_code::run(function);
    }
}

/// Runs `work` on every flat function, in parallel. It sees the module with those functions' bodies left out.
fn each_function(module: &mut Module, work: impl Fn(&mut Function, &Module) + Sync) {
    let flat = module.functions.iter_mut().filter(|(_, function)| function.is_flat());
    let mut taken: Vec<_> = flat.map(|(func, function)| (func, take_function(function))).collect();
    taken.par_iter_mut().for_each(|(_, function)| work(function, module));
    for (func, function) in taken {
        module.functions[func] = function;
    }
}

/// Moves a function out of its module, leaving what its callers may ask about it.
fn take_function(function: &mut Function) -> Function {
    let stand_in = Function {
        is_cold: function.is_cold,
        role: function.role,
        coroutine: function.coroutine.as_ref().map(|coroutine| crate::ir::Coroutine::new(coroutine.kind)),
        ..Function::new(String::new(), function.signature.clone(), Body::Flat(Cfg::default()))
    };
    std::mem::replace(function, stand_in)
}
