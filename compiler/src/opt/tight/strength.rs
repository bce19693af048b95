//! Strength reduction: a multiple of a loop's counter becomes a counter of its own, so that a multiplication turns
//! into an addition.
//!
//! ```text
//! b1(i):  v0 = i * 7 + 2                 b1(i, v0):
//!         branch b1(i + 1), b2    =>             branch b1(i + 1, v0 + 7), b2
//! ```

use super::{TightLoop, prepare};
use crate::diagnostic::Diagnostic;
use crate::ir::{BinaryOp, Cursor, Function, Module, Op, Value};
use crate::opt::analysis::Definitions;
use crate::opt::{dead_code, each_function, merge, prune};
use crate::pipeline::Options;

pub fn pass(module: &mut Module, _: &Options) -> Result<(), Diagnostic> {
    each_function(module, |function, _| run(function));
    Ok(())
}

/// A value that is `factor * counter + offset`.
struct Multiple {
    value: Value,
    /// Which of the loop's parameters the counter is, and its step.
    counter: usize,
    step: i64,
    factor: i64,
    offset: i64,
}

fn run(function: &mut Function) {
    let work = prepare(function, find);
    for &(ref tight, ref multiple, preheader) in &work {
        let mut out = Cursor::new(function, preheader);
        let mut args = out.params();
        let factor = out.int(multiple.factor);
        let product = out.word(Op::Binary(BinaryOp::Mul), &[args[multiple.counter], factor]);
        args.push(out.add_int(product, multiple.offset));
        out.jump(tight.block, &args);

        let mut out = Cursor::new(function, tight.block);
        out.data().insts.retain(|inst| inst.results.first() != Some(&multiple.value));
        out.data().params.push(multiple.value);
        let next = out.add_int(multiple.value, multiple.step.wrapping_mul(multiple.factor));
        out.data().terminator.targets_mut()[tight.back_edge].args.push(next);
    }
    if !work.is_empty() {
        prune::run(function);
        dead_code::run(function);
        merge::run(function);
    }
}

/// One multiple is enough: each takes a register. A power of two is only a shift, often within an address.
fn find(function: &Function, definitions: &Definitions, tight: &TightLoop) -> Option<Multiple> {
    let data = &function.cfg().blocks[tight.block];
    let multiple_of = |value: Value, product: Value, offset: i64| {
        let (base, factor) =
            definitions.with_constant(BinaryOp::Mul, product).filter(|(_, factor)| factor.count_ones() > 1)?;
        let counter = data.params.iter().position(|&param| param == base)?;
        Some(Multiple { value, counter, step: tight.step(function, definitions, counter)?, factor, offset })
    };
    let results = || data.insts.iter().filter_map(|inst| inst.results.first().copied());
    let with_offset = |value| {
        definitions
            .with_constant(BinaryOp::Add, value)
            .and_then(|(product, offset)| multiple_of(value, product, offset))
    };
    results().find_map(with_offset).or_else(|| results().find_map(|value| multiple_of(value, value, 0)))
}
