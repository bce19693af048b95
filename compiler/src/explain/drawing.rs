//! Lays a graph out in rows, with `layout-rs`, and routes its edges through the places that the library gives them.
//!
//! Each edge gets a node of its own in the middle, which makes room for its label. An edge that closes a loop is laid
//! out upside down, so a loop's head stays above its body.

use std::fmt::Write;

use layout::adt::dag::{DAG, NodeHandle};
use layout::core::base::Orientation::TopToBottom;
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use layout::topo::placer::Placer;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use serde::Serialize;

use super::source::SourceLine;

// In pixels, for the page's 13-pixel monospaced font.
const COLUMN: f64 = 7.9;
const ROW: f64 = 18.0;
const GAP: f64 = 26.0;
const MARGIN: f64 = 10.0;
const ARROW: f64 = 8.0;
/// How far a node's edge to itself swings out.
const SWING: f64 = 30.0;
/// The library takes more than linear time in the places that it must find, one for each row that an edge passes.
const MOST_PLACES: usize = 2500;
/// Its search for an order with few crossings is cubic in the width of a row. Larger graphs get [`untangle`] instead.
const MOST_PLACES_TO_SEARCH: usize = 100;
const SWEEPS: usize = 4;

#[derive(Serialize)]
pub struct Node {
    pub kind: &'static str,
    /// The suspend point that choosing it chooses.
    pub point: Option<usize>,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub text: String,
    pub line: SourceLine,
}

#[derive(Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub kind: &'static str,
    pub label: Vec<String>,
}

#[derive(Serialize)]
pub struct Drawing {
    width: i32,
    height: i32,
    nodes: Vec<Placed<Node>>,
    /// Each is placed where its label is.
    edges: Vec<Placed<Routed>>,
}

#[derive(Serialize)]
struct Placed<T> {
    #[serde(flatten)]
    item: T,
    x: i32,
    y: i32,
    width: i32,
    height: i32,
}

#[derive(Serialize)]
struct Routed {
    #[serde(flatten)]
    edge: Edge,
    /// SVG paths.
    wire: String,
    head: String,
}

/// Node 0 is the entry. Gives `None` if the graph is too large.
pub fn lay_out(nodes: Vec<Node>, edges: Vec<Edge>) -> Option<Drawing> {
    let grid = Grid::new(&nodes, &edges)?;
    let place = |index: usize, edge: Edge| {
        let (wire, head, center) = if edge.from == edge.to { grid.self_loop(&edge) } else { grid.route(index, &edge) };
        let size = label_size(&edge);
        placed(Routed { edge, wire, head }, center, size)
    };
    let edges: Vec<_> = edges.into_iter().enumerate().map(|(index, edge)| place(index, edge)).collect();
    let place = |(index, node)| placed(node, grid.center(NodeHandle::new(index)), grid.sizes[index]);
    let nodes: Vec<_> = nodes.into_iter().enumerate().map(place).collect();
    let right = grid.graph.iter_nodes().map(|node| grid.graph.pos(node).right(false) - grid.left).fold(0.0, f64::max);
    let bottom = grid.rows.last().map_or(0.0, |&(_, bottom)| bottom);
    Some(Drawing { width: (right + MARGIN) as i32, height: (bottom + MARGIN) as i32, nodes, edges })
}

fn placed<T>(item: T, center: Point, size: Point) -> Placed<T> {
    let corner = center.sub(size.scale(0.5));
    Placed { item, x: corner.x as i32, y: corner.y as i32, width: size.x as i32, height: size.y as i32 }
}

fn text_size<'a>(rows: impl ExactSizeIterator<Item = &'a String>) -> Point {
    let height = rows.len() as f64 * ROW;
    Point::new(
        rows.map(|text| unicode_width::UnicodeWidthStr::width(text.as_str())).max().unwrap_or(0) as f64 * COLUMN,
        height,
    )
}

fn label_size(edge: &Edge) -> Point {
    text_size(edge.label.iter()).add(Point::new(6.0, 1.0))
}

/// Each node's position in reverse postorder. An edge to an earlier one closes a loop.
fn depth_order(count: usize, edges: &[Edge]) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::from_edges(edges.iter().map(|edge| (edge.from as u32, edge.to as u32)));
    while graph.node_count() < count {
        graph.add_node(());
    }
    let (mut order, mut next) = (vec![0; count], count);
    let mut walk = DfsPostOrder::empty(&graph);
    for start in 0..count {
        walk.move_to(NodeIndex::new(start));
        while let Some(node) = walk.next(&graph) {
            next -= 1;
            order[node.index()] = next;
        }
    }
    order
}

struct Grid {
    graph: VisualGraph,
    sizes: Vec<Point>,
    /// For each edge, the places that it passes from top to bottom, with its two ends. Empty for an edge to itself.
    chains: Vec<Vec<NodeHandle>>,
    middles: Vec<Option<NodeHandle>>,
    /// The top and the bottom of each row.
    rows: Vec<(f64, f64)>,
    left: f64,
}

impl Grid {
    fn new(nodes: &[Node], edges: &[Edge]) -> Option<Grid> {
        let mut graph = VisualGraph::new(TopToBottom);
        graph.dag.set_validate(false);
        let position = |size, gap| Position::new(Point::zero(), size, Point::zero(), Point::splat(gap));
        let mut add = |size: Point, gap| {
            let element = Element::create(ShapeKind::new_box(""), StyleAttr::simple(), TopToBottom, size);
            graph.add_node(Element { pos: position(size, gap), ..element })
        };
        let size = |node: &Node| text_size(node.rows.iter().map(|row| &row.text)).add(Point::new(24.0, 13.0));
        let sizes: Vec<Point> = nodes.iter().map(size).collect();
        for (index, size) in sizes.iter().enumerate() {
            let loops = edges.iter().filter(|edge| (edge.from, edge.to) == (index, index));
            let swing = loops.map(|edge| SWING + label_size(edge).x).fold(0.0, f64::max);
            add(size.add(Point::new(2.0 * swing, 0.0)), GAP);
        }
        let middles: Vec<_> =
            edges.iter().map(|edge| (edge.from != edge.to).then(|| add(label_size(edge), GAP / 2.0))).collect();

        // The library searches for a cycle at each new edge, in exponential time unless edges come from the top down.
        let order = depth_order(nodes.len(), edges);
        let mut links = Vec::new();
        for (edge, middle) in edges.iter().zip(&middles).filter_map(|(edge, middle)| Some((edge, (*middle)?))) {
            let (upper, lower) =
                if order[edge.from] < order[edge.to] { (edge.from, edge.to) } else { (edge.to, edge.from) };
            links.push((order[upper], NodeHandle::new(upper), middle, NodeHandle::new(lower)));
        }
        links.sort_by_key(|&(position, ..)| position);
        for (_, upper, middle, lower) in links {
            graph.add_edge(Arrow::default(), upper, middle);
            graph.add_edge(Arrow::default(), middle, lower);
        }
        graph.to_valid_dag();
        graph.dag.recompute_node_ranks();
        let spans = graph.iter_nodes().flat_map(|node| graph.succ(node).iter().map(move |&next| (node, next)));
        let places: usize = spans.map(|(node, next)| graph.dag.level(next) - graph.dag.level(node)).sum();
        if places > MOST_PLACES {
            return None;
        }
        let skips_search = places > MOST_PLACES_TO_SEARCH;
        graph.split_long_edges(skips_search);
        if skips_search {
            untangle(&mut graph.dag);
        }
        for node in graph.iter_nodes().skip(nodes.len() + middles.iter().flatten().count()) {
            *graph.pos_mut(node) = position(Point::splat(1.0), GAP / 2.0);
        }
        Placer::new(&mut graph).layout(false);

        let chains = middles
            .iter()
            .map(|middle| middle.map_or(Vec::new(), |middle| chain(&graph, middle, nodes.len())))
            .collect();
        let left = graph.iter_nodes().map(|node| graph.pos(node).left(false)).fold(f64::MAX, f64::min) - MARGIN;
        let mut bottom = MARGIN - GAP;
        let rows = graph.dag.ranks().iter().map(|row| {
            let top = bottom + GAP;
            bottom = top + row.iter().map(|&node| graph.pos(node).size(false).y).fold(0.0, f64::max);
            (top, bottom)
        });
        Some(Grid { rows: rows.collect(), graph, sizes, chains, middles, left })
    }

    fn row(&self, node: NodeHandle) -> (f64, f64) {
        self.rows[self.graph.dag.level(node)]
    }

    fn center(&self, node: NodeHandle) -> Point {
        let (top, bottom) = self.row(node);
        Point::new(self.graph.pos(node).center().x - self.left, (top + bottom) / 2.0)
    }

    /// Where an edge meets the top or the bottom of `node`. Edges are spread out in the order of their `neighbour`s.
    fn port(&self, node: NodeHandle, neighbour: NodeHandle, all: &[NodeHandle], side: f64) -> Point {
        let size = self.sizes[node.get_index()];
        let before = all.iter().filter(|&&other| self.center(other).x < self.center(neighbour).x).count();
        let spacing = ((size.x - 24.0) / all.len() as f64).min(44.0);
        self.center(node).add(Point::new((before as f64 - (all.len() - 1) as f64 / 2.0) * spacing, side * size.y / 2.0))
    }

    /// The wire, the arrowhead and the label's centre. A wire runs straight through each row and bends between rows.
    fn route(&self, index: usize, edge: &Edge) -> (String, String, Point) {
        let chain = &self.chains[index];
        let (upper, lower, inner) = (chain[0], chain[chain.len() - 1], &chain[1..chain.len() - 1]);
        let start = self.port(upper, inner[0], self.graph.succ(upper), 1.0);
        let end = self.port(lower, inner[inner.len() - 1], self.graph.preds(lower), -1.0);
        let is_downward = upper.get_index() == edge.from;
        let (lead_out, lead_in) = if is_downward { (0.0, ARROW) } else { (ARROW, 0.0) };

        let mut stretches = vec![(start.x, start.y, self.row(upper).1.max(start.y + lead_out))];
        stretches.extend(inner.iter().map(|&node| (self.center(node).x, self.row(node).0, self.row(node).1)));
        stretches.push((end.x, self.row(lower).0.min(end.y - lead_in), end.y));
        let mut wire = format!("M{:.0} {:.0}V{:.0}", start.x, start.y, stretches[0].2);
        for (&(from_x, _, from_y), &(x, top, bottom)) in stretches.iter().zip(&stretches[1..]) {
            let middle = (from_y + top) / 2.0;
            let _ = write!(wire, "C{from_x:.0} {middle:.0} {x:.0} {middle:.0} {x:.0} {top:.0}V{bottom:.0}");
        }
        let (tip, back) = if is_downward { (end, -ARROW) } else { (start, ARROW) };
        let head = format!("M{:.0} {:.0}l-4.5 {back}h9z", tip.x, tip.y);
        (wire, head, self.middles[index].map_or(start, |middle| self.center(middle)))
    }

    fn self_loop(&self, edge: &Edge) -> (String, String, Point) {
        let side = self.center(NodeHandle::new(edge.from)).add(Point::new(self.sizes[edge.from].x / 2.0, 0.0));
        let wire = format!("M{:.0} {:.0}h{ARROW}c26 0 26 -22 0 -22", side.x, side.y + 11.0);
        let head = format!("M{:.0} {:.0}l{ARROW} -4.5v9z", side.x, side.y - 11.0);
        (wire, head, side.add(Point::new(SWING + label_size(edge).x / 2.0, 0.0)))
    }
}

/// Removes crossings by the barycentre method: going down the rows and then up, it sorts each row by the mean position
/// of its nodes' neighbours in the row before.
fn untangle(dag: &mut DAG) {
    // From 0 at the left of a row to 1 at its right.
    let mut positions = vec![0.5; dag.len()];
    let levels = 0..dag.num_levels();
    let down = levels.clone().map(|level| (level, true));
    let up = levels.rev().map(|level| (level, false));
    for (level, is_downward) in std::iter::repeat_n(down.clone().chain(up), SWEEPS).flatten().chain(down) {
        let mean = |node: NodeHandle| {
            let neighbours = if is_downward { dag.predecessors(node) } else { dag.successors(node) };
            let sum: f64 = neighbours.iter().map(|other| positions[other.get_index()]).sum();
            if neighbours.is_empty() { positions[node.get_index()] } else { sum / neighbours.len() as f64 }
        };
        let mut row = dag.row(level).clone();
        row.sort_by(|&a, &b| mean(a).total_cmp(&mean(b)));
        for (index, node) in row.iter().enumerate() {
            positions[node.get_index()] = (index as f64 + 0.5) / row.len() as f64;
        }
        *dag.row_mut(level) = row;
    }
}

/// The places above and below an edge's middle, up to the real nodes, which are the first `count`.
fn chain(graph: &VisualGraph, middle: NodeHandle, count: usize) -> Vec<NodeHandle> {
    let walk = |step: fn(&VisualGraph, NodeHandle) -> &Vec<NodeHandle>| {
        std::iter::successors(Some(middle), move |&node| (node.get_index() >= count).then(|| step(graph, node)[0]))
    };
    let mut chain: Vec<NodeHandle> = walk(VisualGraph::preds).collect();
    chain.reverse();
    chain.extend(walk(VisualGraph::succ).skip(1));
    chain
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn draw(count: usize, edges: &[(usize, usize)]) -> Drawing {
        let node = |_| Node { kind: "plain", point: None, rows: vec![Row { text: "node".into(), line: 0 }] };
        let edge = |&(from, to): &(usize, usize)| Edge { from, to, kind: "plain", label: vec!["label".into()] };
        lay_out((0..count).map(node).collect(), edges.iter().map(edge).collect()).unwrap()
    }

    #[test]
    fn a_loop_has_its_head_above_its_body() {
        let drawing = draw(4, &[(2, 1), (0, 1), (1, 2), (2, 3)]);
        assert!(drawing.nodes.is_sorted_by(|above, below| above.y < below.y));
    }

    #[test]
    fn a_chain_of_diamonds_takes_no_exponential_time() {
        let edges: Vec<_> = (0..60).rev().flat_map(|node| [(node, node + 1), (node, node + 1)]).collect();
        assert_eq!(draw(61, &edges).edges.len(), 120);
    }

    #[test]
    fn a_large_tree_is_drawn_without_crossings() {
        // A binary tree whose nodes are numbered out of order.
        let name = |node: usize| node * 20 % 63;
        let edges: Vec<_> = (1..63).map(|child| (name((child - 1) / 2), name(child))).collect();
        assert!(2 * edges.len() > MOST_PLACES_TO_SEARCH);
        let nodes = draw(63, &edges).nodes;
        for (&(a, below_a), &(b, below_b)) in edges.iter().flat_map(|one| edges.iter().map(move |other| (one, other))) {
            let is_left = nodes[a].y == nodes[b].y && nodes[a].x < nodes[b].x;
            assert!(!is_left || nodes[below_a].x < nodes[below_b].x);
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn nodes_stay_apart_and_inside(edges in prop::collection::vec((0..8usize, 0..8usize), 0..32)) {
            let Drawing { nodes, width, height, .. } = draw(8, &edges);
            for (index, a) in nodes.iter().enumerate() {
                prop_assert!(a.x >= 0 && a.y >= 0 && a.x + a.width <= width && a.y + a.height <= height);
                for b in &nodes[..index] {
                    prop_assert!((a.x - b.x).abs() >= a.width || (a.y - b.y).abs() >= a.height);
                }
            }
        }
    }
}
