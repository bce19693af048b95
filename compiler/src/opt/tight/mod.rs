//! Passes for tight loops: those that rotation and if-conversion have left as one block. There every instruction shows.

pub mod strength;
pub mod unroll;

use super::analysis::Definitions;
use crate::ir::{BinaryOp, Block, Function, Target, Terminator, Value};

/// A block that branches to itself.
struct TightLoop {
    block: Block,
    condition: Value,
    /// Which of the branch's targets is the back edge.
    back_edge: usize,
}

/// Finds the loops for which `plan` has a plan, and gives each a preheader.
fn prepare<P>(
    function: &mut Function,
    plan: fn(&Function, &Definitions, &TightLoop) -> Option<P>,
) -> Vec<(TightLoop, P, Block)> {
    let loops = TightLoop::all(function);
    if loops.is_empty() {
        return Vec::new();
    }
    let definitions = Definitions::new(function);
    let planned: Vec<_> =
        loops.into_iter().filter_map(|tight| Some((plan(function, &definitions, &tight)?, tight))).collect();
    let preheaders = add_preheaders(function, &planned.iter().map(|(_, tight)| tight.block).collect::<Vec<_>>());
    planned.into_iter().zip(preheaders).map(|((plan, tight), preheader)| (tight, plan, preheader)).collect()
}

impl TightLoop {
    fn all(function: &Function) -> Vec<TightLoop> {
        let blocks = function.cfg().blocks.iter().filter(|(_, data)| !data.is_cold);
        let loops = blocks.filter_map(|(block, data)| {
            let Terminator::Branch(condition, targets) = &data.terminator else { return None };
            let back_edge = targets.iter().position(|target| target.block == block)?;
            (targets[1 - back_edge].block != block).then_some(TightLoop { block, condition: *condition, back_edge })
        });
        loops.collect()
    }

    fn back<'f>(&self, function: &'f Function) -> &'f Target {
        &function.cfg().blocks[self.block].terminator.targets()[self.back_edge]
    }

    /// The constant by which the parameter at `index` grows in each round.
    fn step(&self, function: &Function, definitions: &Definitions, index: usize) -> Option<i64> {
        let (base, step) = definitions.with_constant(BinaryOp::Add, self.back(function).args[index])?;
        (base == function.cfg().blocks[self.block].params[index]).then_some(step)
    }
}

/// Gives each loop a new block through which it is entered, with the loop's parameters. Those blocks are left open.
fn add_preheaders(function: &mut Function, loops: &[Block]) -> Vec<Block> {
    let originals = function.cfg().blocks.keys();
    let new = |&block: &Block| function.new_block(&function.types_of(&function.cfg().blocks[block].params));
    let preheaders: Vec<Block> = loops.iter().map(new).collect();
    for from in originals {
        for target in function.cfg_mut().blocks[from].terminator.targets_mut() {
            if let Ok(index) = loops.binary_search(&target.block)
                && target.block != from
            {
                target.block = preheaders[index];
            }
        }
    }
    preheaders
}
