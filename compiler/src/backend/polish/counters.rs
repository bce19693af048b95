//! Keeps the old and the new value of a loop's variable from being live at the same branch. They could not share a
//! register, so every round would end in a move and a second jump.
//!
//! `for i in a..=b` ends when `i == b`, and can test the new counter instead. Otherwise the move goes before the branch.
//!
//! ```text
//!                                                 end = iadd b, 1
//! next = iadd i, 1                         =>     next = iadd i, 1
//! brif i == b, done, loop(next)                   brif next == end, done, loop(next)
//! ```

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder, InstructionData, Opcode, Value};
use rustc_hash::FxHashMap;

use super::{TightLoop, copy_of, map_uses, number};

pub fn untangle(func: &mut Function, tight: &TightLoop) {
    let goes_back = |&block: &Block| func.block_successors(block).any(|next| next == tight.header);
    let latches: Vec<Block> = tight.hot.iter().copied().filter(goes_back).collect();
    let is_only_latch = latches.len() == 1;
    let branches = latches.into_iter().filter_map(|latch| func.layout.last_inst(latch));
    for branch in branches.filter(|&last| func.dfg.insts[last].opcode() == Opcode::Brif).collect::<Vec<_>>() {
        if test_after_step(func, tight, branch).is_none() && is_only_latch {
            move_before(func, tight, branch);
        }
    }
}

/// Copies each new value that is made while the old one is still needed.
fn move_before(func: &mut Function, tight: &TightLoop, branch: Inst) {
    let (mut made, mut last_read) = (FxHashMap::default(), FxHashMap::default());
    for (position, inst) in tight.hot.iter().flat_map(|&block| func.layout.block_insts(block)).enumerate() {
        made.extend(func.dfg.inst_results(inst).iter().map(|&value| (value, position)));
        last_read.extend(func.dfg.inst_values(inst).map(|value| (value, position)));
    }
    let edges = func.dfg.insts[branch].branch_destination(&func.dfg.jump_tables, &func.dfg.exception_tables);
    let Some(edge) = edges.iter().find(|edge| edge.block(&func.dfg.value_lists) == tight.header) else { return };
    let carried = edge.args(&func.dfg.value_lists).zip(func.dfg.block_params(tight.header));
    let is_early = |new: &Value, old| {
        func.dfg.value_type(*new) == I64 && made.get(new).is_some_and(|at| Some(at) < last_read.get(old))
    };
    let early: Vec<Value> = carried.filter_map(|(new, old)| new.as_value().filter(|new| is_early(new, old))).collect();
    for new in early {
        let copy = copy_of(&mut FuncCursor::new(func).at_inst(branch), new);
        map_uses(func, branch, |_, value| if value == new { copy } else { value });
    }
}

fn test_after_step(func: &mut Function, tight: &TightLoop, branch: Inst) -> Option<()> {
    let source = |value: Value| Some(func.dfg.insts[func.dfg.value_def(value).inst()?]);
    let InstructionData::Brif { arg: condition, .. } = func.dfg.insts[branch] else { return None };
    let InstructionData::IntCompare { cond: cond @ (IntCC::Equal | IntCC::NotEqual), args, .. } = source(condition)?
    else {
        return None;
    };
    let (next, step, last) = func.dfg.inst_values(branch).find_map(|next| {
        let InstructionData::Binary { opcode: Opcode::Iadd, args: [counter, step] } = source(next)? else {
            return None;
        };
        let last = args[1 - args.iter().position(|&arg| arg == counter)?];
        Some((next, number(func, step)?, last)).filter(|_| !tight.defines(func, last))
    })?;
    let end = tight.entrance(func).ins().iadd_imm_s(last, step);
    func.dfg.inst_args_mut(branch)[0] = FuncCursor::new(func).at_inst(branch).ins().icmp(cond, next, end);
    Some(())
}
