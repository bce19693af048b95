//! Makes the address of a slot, a function or a constant again in each block that uses it.
//!
//! Cranelift lifts addresses out of loops, where they end up on the stack. Making one takes a single instruction, and
//! no register in the meantime.
//!
//! ```text
//! block0:  v1 = stack_addr ss0            block0:
//! block7:  call f(v1)               =>    block7:  v9 = stack_addr ss0;  call f(v9)
//! ```

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::Function;

use super::{address, copy_of, home, map_uses};

pub fn repeat(func: &mut Function) {
    let mut cursor = FuncCursor::new(func);
    while let Some(block) = cursor.next_block() {
        let is_far = |func: &Function, value| address(func, value).is_some() && home(func, value) != Some(block);
        while let Some(inst) = cursor.next_inst() {
            if cursor.func.dfg.inst_values(inst).any(|value| is_far(cursor.func, value)) {
                map_uses(cursor.func, inst, |func, value| {
                    if is_far(func, value) { copy_of(&mut FuncCursor::new(func).at_inst(inst), value) } else { value }
                });
            }
        }
    }
}
