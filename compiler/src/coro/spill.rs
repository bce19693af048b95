//! Makes a coroutine use its frame. Afterwards no value crosses a suspend, so the code can be cut there.
//!
//! A value is spilled just before a suspend and reloaded after it, and lives in a register in between: a path that
//! does not suspend never touches the frame. A slot simply moves into the frame.
//!
//! ```text
//! b0: suspend park, resume b1            b0: spill frame+8, v0;  suspend park, resume b1
//! b1: return v0                   =>     b1: v1 = reload frame+8;  return v1
//! ```

use cranelift_entity::SecondaryMap;

use super::crossing::{Crossing, Item, Life};
use super::layout::Field;
use super::support::code_size;
use crate::ir::*;
use crate::opt::{promote, ssa};

/// How many spills a function may have, beyond one for every four of its instructions.
const SPARE_SPILLS: usize = 200;

/// Spilling at each suspend takes code in proportion to values times suspends. If that is too much, the values that
/// cross the most become slots, which are written once and read where they are used.
pub fn store_long_lived_values_once(function: &mut Function, crossing: &Crossing) -> bool {
    let spills = |life: &Life| life.points.iter().map(ExactSizeIterator::len).sum::<usize>();
    let mut values: Vec<(usize, Value)> = crossing.values().map(|(value, life)| (spills(life), value)).collect();
    values.sort_unstable();
    let mut budget = Some(code_size(function) / 4 + SPARE_SPILLS);
    let affordable = values.iter().take_while(|(cost, _)| {
        budget = budget.and_then(|budget| budget.checked_sub(*cost));
        budget.is_some()
    });
    let costly: Vec<Value> = values[affordable.count()..].iter().map(|&(_, value)| value).collect();

    let mut slot_of = SecondaryMap::<Value, Option<Slot>>::new();
    costly.iter().zip(ssa::demote(function, &costly)).for_each(|(&value, slot)| slot_of[value] = Some(slot));
    for data in function.cfg_mut().blocks.values_mut() {
        let defined = data.params.iter().chain(data.insts.iter().flat_map(|inst| &inst.results));
        let starts: Vec<Inst> =
            defined.filter_map(|&value| Some(Inst::new(&[], Op::SlotStart(slot_of[value]?), &[], None))).collect();
        data.insts.splice(0..0, starts);
    }
    !costly.is_empty()
}

pub fn rewrite(function: &mut Function, crossing: &Crossing, fields: &[Field]) {
    move_slots(function, fields);
    let spilled = fields
        .iter()
        .filter_map(|field| if let Item::Value(value) = field.life.item { Some((value, field)) } else { None });
    let spilled: Vec<(Value, &Field)> = spilled.collect();
    let mut live_at = vec![Vec::new(); crossing.points.len()];
    for (index, (_, field)) in spilled.iter().enumerate() {
        field.life.point_indices().for_each(|point| live_at[point].push(index));
    }

    for (&block, live) in crossing.points.iter().zip(&live_at).filter(|(_, live)| !live.is_empty()) {
        let mut out = Cursor::new(function, block);
        let frame = out.word(Op::Frame, &[]);
        for &(value, field) in live.iter().map(|&index| &spilled[index]) {
            out.inst(&[], Op::Spill(field.offset), &[frame, value]);
        }
    }

    // Each reload is a new definition of its value. Treating the values as variables for a moment sorts that out.
    let values: Vec<Value> = spilled.iter().map(|&(value, _)| value).collect();
    let variables = ssa::demote(function, &values);
    for (&block, live) in crossing.points.iter().zip(&live_at).filter(|(_, live)| !live.is_empty()) {
        let site = function.cfg().blocks[block].site;
        for successor in function.cfg().blocks[block].terminator.successors() {
            let mut out = Cursor { function, block: successor, site };
            let rest = std::mem::take(&mut out.data().insts);
            let frame = out.word(Op::Frame, &[]);
            for &index in live {
                let (value, field) = spilled[index];
                let reloaded = out.function.value_like(value);
                out.data().insts.push(Inst::new(&[reloaded], Op::Reload(field.offset), &[frame], site));
                out.set(variables[index], reloaded);
            }
            out.data().insts.extend(rest);
        }
    }
    if let Some(&first) = variables.first() {
        promote::only(function, first);
    }
}

/// Replaces the address of each slot that has a field. The marks that only the analysis needed go too.
fn move_slots(function: &mut Function, fields: &[Field]) {
    let mut offsets = SecondaryMap::<Slot, Option<u32>>::new();
    for field in fields {
        if let Item::Slot(slot) = field.life.item {
            offsets[slot] = Some(field.offset);
        }
    }
    for block in function.cfg().blocks.keys() {
        let mut out = Cursor::new(function, block);
        for mut inst in std::mem::take(&mut out.data().insts) {
            match inst.op {
                Op::Touch => continue,
                Op::SlotStart(slot) if offsets[slot].is_some() => continue,
                Op::SlotAddress(slot) => {
                    if let Some(offset) = offsets[slot] {
                        out.site = inst.site;
                        inst.args = [out.word(Op::Frame, &[]), out.int(offset.into())][..].into();
                        inst.op = Op::Binary(BinaryOp::Add);
                    }
                }
                _ => {}
            }
            out.data().insts.push(inst);
        }
    }
}
