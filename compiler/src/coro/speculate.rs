//! Guesses which generator is being resumed, where the whole program has only a few small ones of that type.
//!
//! After the split, resuming a generator is an indirect call of its continuation. A comparison and an inlined body
//! cost less than that call, and leave the caller's values in their registers.
//!
//! ```text
//! v1 = call v0(frame)      =>      if v0 == f.resume1 { v1 = call f.resume1(frame) } else { v1 = call v0(frame) }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::address_taken;
use super::support::code_size;
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::pipeline::Options;

/// With more possible targets than this, a chain of comparisons is slower than the call.
const MAX_TARGETS: usize = 4;
const MAX_TARGET_SIZE: usize = 48;

pub fn pass(module: &mut Module, _: &Options) -> Result<(), Diagnostic> {
    let targets = likely_targets(module);
    for func in module.functions.keys() {
        let function = &mut module.functions[func];
        // Only the drivers are rewritten, so the guesses are written once for each kind of generator.
        if function.role != Some(Role::Next) || !function.is_flat() {
            continue;
        }
        for block in function.cfg().blocks.keys() {
            for index in (0..function.cfg().blocks[block].insts.len()).rev() {
                if let Op::Call(Callee::Indirect(signature)) = &function.cfg().blocks[block].insts[index].op
                    && let Some(guesses) = targets.get(&**signature)
                {
                    guard(function, block, index, guesses);
                }
            }
        }
    }
    targets.into_values().flatten().for_each(|func| module.functions[func].inlining = Inlining::Always);
    Ok(())
}

/// For each signature with few targets, the small ones. A generator's start runs once, and does not count.
fn likely_targets(module: &Module) -> FxHashMap<Signature, Vec<Func>> {
    let is_address_taken = address_taken(module);
    let points = || module.tables.iter().flat_map(|table| &table.points);
    let continuing = |is_start: bool| -> FxHashSet<Func> {
        let points = points().filter(|point| (point.kind == Some(SuspendKind::Start)) == is_start);
        points.filter_map(|point| point.continuation).collect()
    };
    let only_starts = &continuing(true) - &continuing(false);

    let mut targets = FxHashMap::<Signature, Vec<Func>>::default();
    for &func in module.tables.iter().filter(|table| table.kind == "gen").flat_map(|table| &table.pieces) {
        if is_address_taken[func] && !only_starts.contains(&func) {
            targets.entry(module.functions[func].signature.clone()).or_default().push(func);
        }
    }
    targets.retain(|_, funcs| funcs.len() <= MAX_TARGETS);
    let is_small =
        |func: &Func| module.functions[*func].is_flat() && code_size(&module.functions[*func]) <= MAX_TARGET_SIZE;
    targets.values_mut().for_each(|funcs| funcs.retain(is_small));
    targets
}

fn guard(function: &mut Function, block: Block, index: usize, guesses: &[Func]) {
    let after = function.split_block(block, index + 1);
    let call = function.cfg_mut().blocks[block].insts.pop().expect("the call is there");
    function.cfg_mut().blocks[after].params = call.results.to_vec();
    let types = function.types_of(&call.results);
    let mut out = Cursor { function, block, site: call.site };
    for &guess in guesses {
        let address = out.word(Op::FunctionAddress(guess), &[]);
        let is_right = out.compare(Condition::Eq, call.args[0], address);
        let [right, wrong] = out.fork(is_right);
        out.block = right;
        let results = out.call(guess, &call.args[1..], &types);
        out.jump(after, &results);
        out.block = wrong;
    }
    let results = out.inst(&types, call.op, &call.args);
    out.jump(after, &results);
}
