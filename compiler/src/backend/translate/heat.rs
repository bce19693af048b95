//! Guesses how often each block runs, which decides where its code goes and how its slow paths are called.

use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::ir::{Block, BlockData, Callee, Cfg, Func, Invoke, Module, Op, Terminator};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Heat {
    /// Laid out after the rest, and made small rather than fast.
    Cold,
    /// Cold too, and beside code that makes no calls: in a function that has no others, or on the way to a tight loop.
    ///
    /// Cranelift's register allocator does not know that a block is cold. An ordinary call here would make it keep
    /// values on the stack, or in registers that must be saved on entry, and the hot path would pay for that. So calls
    /// go through a stub that saves every register itself.
    Sidetrack,
    #[default]
    Normal,
    /// In a loop that can go round without a call, so that all its values may stay in registers.
    TightLoop,
}

impl Heat {
    pub fn is_cold(self) -> bool {
        matches!(self, Heat::Cold | Heat::Sidetrack)
    }
}

pub fn estimate(module: &Module, cfg: &Cfg, order: &[Block]) -> SecondaryMap<Block, Heat> {
    let mut heat = SecondaryMap::new();
    mark_cold(&mut heat, module, cfg, order);
    mark_tight_loops(&mut heat, cfg, order);
    mark_sidetracks(&mut heat, cfg, order);
    heat
}

fn mark_cold(heat: &mut SecondaryMap<Block, Heat>, module: &Module, cfg: &Cfg, order: &[Block]) {
    // Coldness flows forward, but not into a loop: its back edge has not been seen when its header is reached.
    let mut warm_edges = SecondaryMap::<Block, u32>::new();
    for &block in order {
        cfg.blocks[block].terminator.successors().into_iter().for_each(|next| warm_edges[next] += 1);
    }
    for &block in order {
        let data = &cfg.blocks[block];
        let is_seldom = data.is_cold || data.terminator == Terminator::Unreachable || warm_edges[block] == 0;
        if block != cfg.entry() && is_seldom {
            heat[block] = Heat::Cold;
            data.terminator.successors().into_iter().for_each(|next| warm_edges[next] -= 1);
            continue;
        }
        if block != cfg.entry() && callees(data).flatten().any(|callee| module.functions[callee].is_cold) {
            heat[block] = Heat::Cold;
        }
        if let Terminator::Invoke(Invoke { error: Some(error), .. }) = data.terminator {
            warm_edges[error] -= 1;
        }
    }
}

fn mark_tight_loops(heat: &mut SecondaryMap<Block, Heat>, cfg: &Cfg, order: &[Block]) {
    let is_tight = |block: Block| heat[block] != Heat::Cold && callees(&cfg.blocks[block]).next().is_none();
    let edges = order.iter().filter(|&&block| is_tight(block)).flat_map(|&block| {
        cfg.blocks[block].terminator.successors().into_iter().map(move |next| (block.as_u32(), next.as_u32()))
    });
    let graph = DiGraph::<(), ()>::from_edges(edges);
    let is_cycle = |nodes: &Vec<NodeIndex>| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]);
    for node in petgraph::algo::kosaraju_scc(&graph).into_iter().filter(is_cycle).flatten() {
        heat[Block::new(node.index())] = Heat::TightLoop;
    }
}

fn mark_sidetracks(heat: &mut SecondaryMap<Block, Heat>, cfg: &Cfg, order: &[Block]) {
    let makes_calls = |data: &BlockData| {
        matches!(data.terminator, Terminator::Invoke(_))
            || data.insts.iter().any(|inst| matches!(inst.op, Op::Call(_) | Op::Release(_)))
    };
    let is_leaf = !order.iter().any(|&block| heat[block] != Heat::Cold && makes_calls(&cfg.blocks[block]));
    for &block in order.iter().rev() {
        let terminator = &cfg.blocks[block].terminator;
        let rejoins =
            terminator.successors().iter().any(|&next| matches!(heat[next], Heat::TightLoop | Heat::Sidetrack));
        // Nothing is live after a call that never returns.
        if heat[block] == Heat::Cold && (is_leaf || rejoins) && *terminator != Terminator::Unreachable {
            heat[block] = Heat::Sidetrack;
        }
    }
}

/// What each call in the block calls, where that is known.
fn callees(block: &BlockData) -> impl Iterator<Item = Option<Func>> {
    let calls = block.insts.iter().filter_map(|inst| if let Op::Call(callee) = &inst.op { Some(callee) } else { None });
    calls.chain(block.terminator.callee()).map(|callee| match *callee {
        Callee::Direct(func) => Some(func),
        Callee::Indirect(_) => None,
    })
}
