//! Generics are compiled once per use, so their uses must come to an end.
//!
//! ```text
//! fn grow<T>(v: T) { grow((v, 1)); }    // T, (T, int), ((T, int), int), ...
//! ```
//!
//! A graph has an edge from a generic parameter to each parameter that it is passed into. The expansion is endless
//! exactly when an edge that wraps its parameter in a larger type lies on a cycle.

use std::hash::Hash;

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sizes::too_many_instances;
use super::written_types::too_many_parts;
use super::{Checker, error};
use crate::hir::{FnId, Instance, Ty, TyKind, Types};
use crate::source::Span;
use crate::syntax::limits::{MAX_INSTANCES, MAX_TYPE_PARTS};

/// A mention of a generic function in a program's own code.
#[derive(Clone)]
pub struct Use {
    pub instance: Instance,
    pub span: Span,
}

/// The graph for functions or for types. An edge that wraps its parameter has the place of the use.
struct Flow<Item> {
    graph: DiGraph<(), Option<Span>>,
    nodes: FxHashMap<(Item, u32), NodeIndex>,
}

impl<Item: Copy + Eq + Hash> Flow<Item> {
    fn new() -> Self {
        Flow { graph: DiGraph::new(), nodes: FxHashMap::default() }
    }

    fn add_use(&mut self, types: &Types, user: Item, used: Item, args: &[Ty], span: Span) {
        for (position, &arg) in args.iter().enumerate() {
            for part in generic_parts(types, arg) {
                if let TyKind::Param(source) = *types.kind(part) {
                    let [from, to] = [(user, source), (used, position as u32)]
                        .map(|key| *self.nodes.entry(key).or_insert_with(|| self.graph.add_node(())));
                    self.graph.add_edge(from, to, (part != arg).then_some(span));
                }
            }
        }
    }

    fn endless_uses(&self) -> Vec<Span> {
        let mut component = vec![0; self.graph.node_count()];
        for (index, nodes) in petgraph::algo::kosaraju_scc(&self.graph).into_iter().enumerate() {
            nodes.into_iter().for_each(|node| component[node.index()] = index);
        }
        let edges = self.graph.raw_edges().iter();
        edges
            .filter(|it| component[it.source().index()] == component[it.target().index()])
            .filter_map(|it| it.weight)
            .collect()
    }
}

/// `ty` and the types inside it, as far as they mention a generic parameter.
fn generic_parts(types: &Types, ty: Ty) -> impl Iterator<Item = Ty> {
    let mut stack = vec![ty];
    std::iter::from_fn(move || {
        let part = std::iter::from_fn(|| stack.pop()).find(|&part| types.summary(part).has_param)?;
        stack.extend(types.kind(part).children());
        Some(part)
    })
}

impl Checker<'_> {
    pub(super) fn types_are_finite(&mut self) -> bool {
        let mut flow = Flow::new();
        for (id, adt) in &self.program.adts {
            let fields = adt.variants.iter().flat_map(|variant| &variant.fields);
            for part in fields.flat_map(|&(_, field)| generic_parts(&self.types, field)) {
                if let TyKind::Adt(used, args) = self.types.kind(part) {
                    flow.add_use(&self.types, id, *used, args, adt.span);
                }
            }
        }
        let endless = flow.endless_uses();
        for &span in &endless {
            let growing =
                error("this generic type expands without end", span, "it holds itself with a larger argument");
            self.report(growing.help("where a generic type mentions itself, pass its parameters on unchanged"));
        }
        endless.is_empty()
    }

    pub(super) fn check_expansion(&mut self) {
        let mut flow = Flow::new();
        for (user, uses) in self.generic_uses.iter() {
            uses.iter()
                .for_each(|it| flow.add_use(&self.types, user, it.instance.function, &it.instance.args, it.span));
        }
        for span in flow.endless_uses() {
            let growing =
                error("this generic function expands without end", span, "each copy needs one for a larger type");
            self.report(growing.help("generics are compiled once per use, so a recursive call must keep its types"));
        }
        if self.errors.is_empty() {
            self.count_instances();
        }
    }

    /// An expansion that ends can still be too large, so this goes through it as `lower` will.
    fn count_instances(&mut self) {
        let roots = self.signatures.iter().filter(|(_, signature)| signature.generics.is_empty());
        let mut stack: Vec<_> = roots.map(|(function, _)| Instance::only(function)).collect();
        let mut seen = FxHashSet::<(FnId, Vec<Ty>)>::default();
        while let Some(user) = stack.pop().filter(|_| self.errors.is_empty()) {
            for Use { instance: Instance { function, args }, span } in self.generic_uses[user.function].clone() {
                let args = self.types.substitute_all(&args, &user.args);
                if args.iter().any(|&arg| self.types.summary(arg).size > MAX_TYPE_PARTS) {
                    return self.report(too_many_parts(span));
                }
                if !seen.insert((function, args.clone())) {
                    continue;
                }
                if seen.len() > MAX_INSTANCES {
                    return self.report(too_many_instances("functions", span));
                }
                for ty in self.sizes.generic_types[function].clone() {
                    let ty = self.types.substitute(ty, &args);
                    self.check_size(ty, span);
                }
                stack.push(Instance { function, args });
            }
        }
    }
}
