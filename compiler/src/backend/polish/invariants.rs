//! Gives a tight loop its own copies of the values that it only reads.
//!
//! A value that is also live across a call, before or after the loop, is put on the stack, and the register allocator
//! leaves it there for the loop too. A copy is judged by the loop alone. Wide numbers and addresses are treated alike:
//! in the loop each would take an instruction on x86-64, and up to four on AArch64.
//!
//! ```text
//!                                                  v8 = bor v0, v0;  v9 = iconst 0x5851f42d4c957f2d
//! loop:  v1 = iconst 0x5851f42d4c957f2d     =>     loop:
//!        v2 = iadd v0, v1                                 v2 = iadd v8, v9
//! ```

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Function, InstBuilder, InstructionData, Opcode, Value};
use indexmap::IndexMap;

use super::{TightLoop, address, copy_of, map_uses, number};

/// How many registers a loop's variables and constants may take between them. The rest are for its computations.
const REGISTERS: usize = 9;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Invariant {
    Variable(Value),
    Number(i64),
    /// Each block makes its own, by an equal instruction.
    Address(InstructionData),
}

pub fn copy(func: &mut Function, tight: &TightLoop) {
    let insts: Vec<_> = tight.hot.iter().flat_map(|&block| func.layout.block_insts(block)).collect();
    let uses = insts.iter().flat_map(|&inst| func.dfg.inst_values(inst));
    let mut copies: IndexMap<Invariant, Value> =
        uses.filter_map(|value| Some((invariant(func, tight, value)?, value))).collect();
    // Variables need their registers in any case.
    copies.sort_by_key(|invariant, _| !matches!(invariant, Invariant::Variable(_)));
    copies.truncate(REGISTERS.saturating_sub(func.dfg.num_block_params(tight.header)));
    for (invariant, value) in &mut copies {
        let mut entrance = tight.entrance(func);
        *value = match *invariant {
            // An address would see through `iadd v, 0`.
            Invariant::Variable(variable) => entrance.ins().bor(variable, variable),
            _ => copy_of(&mut entrance, *value),
        };
    }
    for inst in insts {
        map_uses(func, inst, |func, value| {
            invariant(func, tight, value).and_then(|invariant| copies.get(&invariant).copied()).unwrap_or(value)
        });
    }
}

fn invariant(func: &Function, tight: &TightLoop, value: Value) -> Option<Invariant> {
    if func.dfg.value_type(value) != I64 {
        return None;
    }
    match (number(func, value), address(func, value).map(|inst| func.dfg.insts[inst])) {
        (Some(bits), _) => i32::try_from(bits).is_err().then_some(Invariant::Number(bits)),
        // A slot's address is a part of the instruction that uses it.
        (_, Some(data)) => (data.opcode() != Opcode::StackAddr).then_some(Invariant::Address(data)),
        _ => (!tight.defines(func, value)).then_some(Invariant::Variable(value)),
    }
}
