//! Gives calls their own copies of their arguments, so that the register allocator leaves hot code alone.
//!
//! An argument must be in one particular register. If a long-lived value is tied to one, even on a path that never
//! runs, the allocator cuts that value's life into pieces and fills loops with moves between them. A copy takes the
//! tie instead.
//!
//! ```text
//! call index_out_of_range(v1, v2)    =>    v8 = iadd v1, 0;  v9 = iadd v2, 0;  call index_out_of_range(v8, v9)
//! ```

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, Function};
use cranelift_codegen::loop_analysis::LoopAnalysis;

use super::{copy_of, home};

/// A copy may cost an instruction, so they go only where other code is hotter: in cold blocks, and around loops.
pub fn untie(func: &mut Function, loops: &LoopAnalysis) {
    let has_loops = loops.loops().next().is_some();
    for block in func.layout.blocks().collect::<Vec<_>>() {
        if func.is_effectively_cold(block) || (has_loops && loops.innermost_loop(block).is_none()) {
            copy_arguments(func, block);
        }
    }
}

fn copy_arguments(func: &mut Function, block: Block) {
    let mut cursor = FuncCursor::new(func).at_top(block);
    while let Some(inst) = cursor.next_inst() {
        let opcode = cursor.func.dfg.insts[inst].opcode();
        if !opcode.is_call() && !opcode.is_return() {
            continue;
        }
        cursor.use_srcloc(inst);
        for index in 0..cursor.func.dfg.inst_args(inst).len() {
            let arg = cursor.func.dfg.inst_args(inst)[index];
            let is_param = cursor.func.dfg.value_def(arg).inst().is_none();
            if cursor.func.dfg.value_type(arg) == I64 && (is_param || home(cursor.func, arg) != Some(block)) {
                cursor.func.dfg.inst_args_mut(inst)[index] = copy_of(&mut cursor, arg);
            }
        }
    }
}
