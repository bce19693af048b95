//! The mechanics of inlining: putting a copy of a callee where a call was.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use crate::ir::{Block, BlockData, Function, Inst, Invoke, Op, Site, SiteData, Slot, Terminator, Value};
use crate::opt::copy;

/// Where each way out of the callee leads. A way that has no block is one that the callee is known not to take.
struct Exits {
    normal: Block,
    error: Option<Block>,
    destroy: Option<Block>,
}

/// Inlines the `Call` at `index` in `block`, or without an index the block's `Invoke`.
pub fn at(
    caller: &mut Function,
    block: Block,
    index: Option<usize>,
    callee: &Function,
    sites: &mut PrimaryMap<Site, SiteData>,
) {
    match index {
        Some(index) => at_call(caller, block, index, callee, sites),
        None => at_invoke(caller, block, callee, sites),
    }
}

/// What followed the call moves to a new block, so earlier calls keep their positions.
fn at_call(
    caller: &mut Function,
    block: Block,
    index: usize,
    callee: &Function,
    sites: &mut PrimaryMap<Site, SiteData>,
) {
    let blocks = &mut caller.cfg_mut().blocks;
    let data = &mut blocks[block];
    let insts = data.insts.split_off(index + 1);
    let call = data.insts.remove(index);
    let rest = BlockData {
        params: call.results.to_vec(),
        insts,
        terminator: std::mem::take(&mut data.terminator),
        site: std::mem::replace(&mut data.site, call.site),
        is_cold: data.is_cold,
        note: None,
    };
    let exits = Exits { normal: blocks.push(rest), error: None, destroy: None };
    splice(caller, block, &call.args, &exits, callee, sites);
}

/// If the call is awaited, the callee's suspends become the caller's.
fn at_invoke(caller: &mut Function, block: Block, callee: &Function, sites: &mut PrimaryMap<Site, SiteData>) {
    if let Terminator::Invoke(Invoke { args, normal, error, destroy, .. }) =
        caller.cfg().blocks[block].terminator.clone()
    {
        splice(caller, block, &args, &Exits { normal, error, destroy }, callee, sites);
    }
}

fn splice(
    caller: &mut Function,
    block: Block,
    args: &[Value],
    exits: &Exits,
    callee: &Function,
    sites: &mut PrimaryMap<Site, SiteData>,
) {
    let BlockData { site, is_cold, .. } = caller.cfg().blocks[block];
    let (first_slot, entry) = (caller.slots.len(), caller.cfg().blocks.next_key());
    copy::import(caller, callee, sites, site);

    let blocks = &mut caller.cfg_mut().blocks;
    let leave =
        |exit: Option<Block>, args: &[Value]| exit.map_or(Terminator::Unreachable, |exit| Terminator::jump(exit, args));
    for copy in (entry.index()..blocks.len()).map(Block::new) {
        let data = &mut blocks[copy];
        data.is_cold |= is_cold;
        data.note = data.note.filter(|&note| note != "final");
        data.terminator = match std::mem::take(&mut data.terminator) {
            Terminator::Return(results) => Terminator::jump(exits.normal, &results),
            Terminator::Throw(error) => leave(exits.error, &[error]),
            Terminator::Destroyed => leave(exits.destroy, &[]),
            other => other,
        };
    }

    // The callee's slots hold nothing from one call to the next, which keeps them out of the frame in between.
    let mut has_start = SecondaryMap::<Slot, bool>::new();
    for inst in callee.cfg().blocks.values().flat_map(|data| &data.insts) {
        if let Op::SlotStart(slot) = inst.op {
            has_start[slot] = true;
        }
    }
    let starts = callee.slots.keys().filter(|&slot| !has_start[slot]).map(|slot| Slot::new(first_slot + slot.index()));
    blocks[block].insts.extend(starts.map(|slot| Inst::new(&[], Op::SlotStart(slot), &[], site)));
    blocks[block].terminator = Terminator::jump(entry, args);
}
