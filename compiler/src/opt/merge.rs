//! Straightens control flow: jumps skip blocks that only jump on, and a block absorbs a successor that has no other
//! predecessor.
//!
//! ```text
//! b0: v1 = add v0, v0;  jump b1(v1)            b0: v1 = add v0, v0
//! b1(v2): return v2                     =>         return v1
//! ```

use cranelift_entity::SecondaryMap;

use super::analysis::{edge_counts, use_counts};
use super::edit::{Replacements, move_suspend_points};
use super::prune;
use crate::ir::{Block, Function, Target, Terminator, Value};

/// Leaves the function pruned. Tells whether anything changed.
pub fn run(function: &mut Function) -> bool {
    prune::run(function);
    let forwarded = skip_empty_blocks(function);
    if forwarded {
        prune::run(function);
    }
    let merged = absorb_successors(function);
    if merged {
        prune::run(function);
    }
    forwarded || merged
}

fn skip_empty_blocks(function: &mut Function) -> bool {
    let uses = use_counts(function);
    let blocks = &mut function.cfg_mut().blocks;
    let mut is_skipped = SecondaryMap::<Block, bool>::new();
    let mut changed = false;
    // Successors first, so that a chain is skipped in one step. Back edges may have to wait for the next run.
    for block in blocks.keys().rev() {
        let data = &blocks[block];
        // A parameter that later blocks read must stay defined on the way to them.
        let passes_params_on = |target: &Target| {
            data.params
                .iter()
                .all(|&param| target.args.iter().filter(|&&arg| arg == param).count() == uses[param] as usize)
        };
        is_skipped[block] = data.insts.is_empty()
            && matches!(&data.terminator, Terminator::Jump(target) if target.block != block && passes_params_on(target));

        let mut terminator = std::mem::take(&mut blocks[block].terminator);
        for target in terminator.targets_mut() {
            let skipped = &blocks[target.block];
            if let (true, Terminator::Jump(next)) = (is_skipped[target.block], &skipped.terminator) {
                let given = |arg: Value| {
                    skipped.params.iter().position(|&param| param == arg).map_or(arg, |at| target.args[at])
                };
                *target = Target { block: next.block, args: next.args.iter().map(|&arg| given(arg)).collect() };
                changed = true;
            }
        }
        if let [first, rest @ ..] = terminator.targets()
            && !matches!(terminator, Terminator::Jump(_))
            && rest.iter().all(|target| target == first)
        {
            terminator = Terminator::Jump(first.clone());
            changed = true;
        }
        blocks[block].terminator = terminator;
    }
    changed
}

fn absorb_successors(function: &mut Function) -> bool {
    let edges_into = edge_counts(function.cfg());
    let blocks = &mut function.cfg_mut().blocks;
    let mut replacements = Replacements::default();
    let mut absorbed_by = SecondaryMap::<Block, Option<Block>>::new();
    let mut changed = false;
    for block in blocks.keys() {
        while let Terminator::Jump(target) = &blocks[block].terminator
            && edges_into[target.block] == 1
        {
            let Target { block: successor, args } = target.clone();
            let mut next = std::mem::take(&mut blocks[successor]);
            next.params.iter().zip(args).for_each(|(&param, arg)| replacements.insert(param, arg));
            let data = &mut blocks[block];
            data.insts.append(&mut next.insts);
            (data.terminator, data.site, data.note) = (next.terminator, next.site, data.note.or(next.note));
            absorbed_by[successor] = Some(block);
            changed = true;
        }
    }
    replacements.apply(function);
    move_suspend_points(function, |block| absorbed_by[block].or(Some(block)));
    changed
}
