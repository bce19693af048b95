//! The call graph, in the order that inlining wants it: callees first.

use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::direct_calls;
use crate::ir::{Func, Module};

pub struct CallGraph {
    /// The functions of one level call only those of earlier levels, and those of their own cycle.
    pub levels: Vec<Vec<Func>>,
    /// For a recursive function, a number that it shares with the others in its cycle.
    pub cycles: SecondaryMap<Func, Option<usize>>,
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let mut graph = DiGraph::<(), ()>::new();
        for _ in module.functions.keys() {
            graph.add_node(());
        }
        let is_node = |func: Func| module.functions[func].is_flat();
        for func in module.functions.keys().filter(|&func| is_node(func)) {
            for call in direct_calls(&module.functions[func]).into_iter().filter(|call| is_node(call.callee)) {
                graph.add_edge(NodeIndex::new(func.index()), NodeIndex::new(call.callee.index()), ());
            }
        }

        let mut found = CallGraph { levels: Vec::new(), cycles: SecondaryMap::new() };
        let mut heights = vec![0; graph.node_count()];
        for (number, component) in kosaraju_scc(&graph).into_iter().enumerate() {
            let callees = || component.iter().flat_map(|&node| graph.neighbors(node));
            let level = callees().map(|callee| heights[callee.index()]).max().unwrap_or(0);
            let is_cycle = component.len() > 1 || callees().any(|callee| callee == component[0]);
            found.levels.resize_with(found.levels.len().max(level + 1), Vec::new);
            for func in component.iter().map(|node| Func::new(node.index())).filter(|&func| is_node(func)) {
                heights[func.index()] = level + 1;
                found.levels[level].push(func);
                found.cycles[func] = is_cycle.then_some(number);
            }
        }
        found
    }
}
