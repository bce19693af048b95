//! Unrolling: a short loop that counts up to a limit does several rounds at a time while it is far from that limit.
//! The original loop does the last rounds, so it is still the only way out.
//!
//! ```text
//!                                        while n - i > 4 { body;  body;  body;  body }
//! do { body } while i < n       =>       do { body } while i < n
//! ```

use rustc_hash::FxHashMap;

use super::{TightLoop, prepare};
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::opt::analysis::Definitions;
use crate::opt::{dead_code, each_function, prune};
use crate::pipeline::Options;

const ROUNDS: i64 = 4;
/// In a longer body, the test and the branch are not worth the code.
const MAX_BODY: usize = 16;

pub fn pass(module: &mut Module, _: &Options) -> Result<(), Diagnostic> {
    each_function(module, |function, _| run(function));
    Ok(())
}

fn run(function: &mut Function) {
    let work = prepare(function, bound);
    for &(ref tight, (counter, limit), preheader) in &work {
        unroll(Cursor::new(function, preheader), tight, counter, limit);
    }
    if !work.is_empty() {
        prune::run(function);
        dead_code::run(function);
    }
}

/// If the loop is short, calls nothing and goes on while `counter + 1 < limit`: the counter's index, and the limit.
fn bound(function: &Function, definitions: &Definitions, tight: &TightLoop) -> Option<(usize, Value)> {
    let data = &function.cfg().blocks[tight.block];
    let is_plain = |inst: &Inst| inst.op.is_pure() || matches!(inst.op, Op::Load { .. } | Op::Store { .. });
    if data.insts.iter().filter(|inst| !inst.args.is_empty()).count() > MAX_BODY || !data.insts.iter().all(is_plain) {
        return None;
    }
    let test = data.insts.iter().find(|inst| inst.results.first() == Some(&tight.condition))?;
    if test.op != Op::Compare([Condition::Lt, Condition::Ge][tight.back_edge]) {
        return None;
    }
    let (next, limit) = (test.args[0], test.args[1]);
    let counter = tight.back(function).args.iter().position(|&arg| arg == next)?;
    let varies = data.params.contains(&limit) || data.insts.iter().any(|inst| inst.results.contains(&limit));
    let counts_up = function.values[next] == Type::I64 && tight.step(function, definitions, counter) == Some(1);
    (counts_up && !varies).then_some((counter, limit))
}

fn unroll(mut out: Cursor, tight: &TightLoop, counter: usize, limit: Value) {
    let body = out.function.cfg().blocks[tight.block].clone();
    let carried = tight.back(out.function).args.clone();
    let unrolled = out.function.new_block(&out.function.types_of(&body.params));
    out.site = body.site;

    // Below the limit, the distance to it cannot overflow.
    let args = out.params();
    let is_past = out.compare(Condition::Ge, args[counter], limit);
    out.rarely(is_past, |out| out.jump(tight.block, &args));
    let go_on = |out: &mut Cursor, args: &[Value]| {
        let distance = out.word(Op::Binary(BinaryOp::Sub), &[limit, args[counter]]);
        let is_far = out.compare_int(Condition::AboveOrEqual, distance, ROUNDS + 1);
        out.end(Terminator::Branch(is_far, [Target::new(unrolled, args), Target::new(tight.block, args)]));
    };
    go_on(&mut out, &args);

    out.block = unrolled;
    let mut args = out.params();
    for _ in 0..ROUNDS {
        let mut copies: FxHashMap<Value, Value> = body.params.iter().copied().zip(args).collect();
        for inst in &body.insts {
            let mut copy = inst.clone();
            copy.args.iter_mut().for_each(|arg| *arg = copies.get(arg).copied().unwrap_or(*arg));
            for result in &mut copy.results {
                *result = *copies.entry(*result).insert_entry(out.function.value_like(*result)).get();
            }
            out.data().insts.push(copy);
        }
        args = carried.iter().map(|arg| copies.get(arg).copied().unwrap_or(*arg)).collect();
    }
    go_on(&mut out, &args);
}
