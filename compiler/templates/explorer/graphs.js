// The state machine and the control-flow graph. The compiler has laid them out, and this draws them.

const GRAPHS = { states: "States", flat: "Control flow", blocks: "After layout" };
const ROW_HEIGHT = 18;
/** A graph is scaled to fit its pane, within these bounds. */
const SMALLEST_SCALE = 0.72;
const LARGEST_SCALE = 1.3;

function drawNode(node) {
  const isPoint = node.point !== null;
  const isBlock = state.graph !== "states";
  const choose = () => update({ point: node.point, line: subject().frame.points[node.point].line, name: "" });
  const interaction = isPoint && {
    id: `node-${node.point}`, tabindex: 0, role: "button", "data-line": node.rows[0].line || null, onclick: choose,
    onkeydown: (event) => [" ", "Enter"].includes(event.key) && (event.preventDefault(), choose()),
  };
  const text = (row, index) => svg("text", {
    x: isBlock ? node.x + 10 : node.x + node.width / 2, y: node.y + 20 + index * ROW_HEIGHT,
    "text-anchor": isBlock ? "start" : "middle", "data-line": isBlock && row.line > 0 && row.line,
  }, row.text);
  return svg("g", { class: `node ${node.kind} ${isPoint && node.point === chosenPoint() ? "chosen" : ""}`, ...interaction },
    svg("rect", { x: node.x, y: node.y, width: node.width, height: node.height, rx: isBlock ? 4 : isPoint ? 9 : 15 }),
    node.rows.map(text));
}

function drawEdge(edge, graph) {
  const isChosen = graph.nodes[edge.from].point === chosenPoint();
  return svg("g", { class: `edge ${edge.kind} ${isChosen ? "chosen" : ""}` },
    svg("path", { class: "wire", d: edge.wire }), svg("path", { class: "head", d: edge.head }),
    edge.label.length > 0 && svg("rect", { x: edge.x, y: edge.y, width: edge.width, height: edge.height, rx: 4 }),
    edge.label.map((text, index) => svg("text", { x: edge.x + edge.width / 2, y: edge.y + 14 + index * ROW_HEIGHT }, text)));
}

function drawGraph(graph, what) {
  if (!graph) return notice(h("p", {}, prose(`This ${what} is too large to draw here. \`fermata emit frame FILE --dot\` prints the control flow for Graphviz.`)));
  // In rem, so that it grows with the text.
  const [width, scale] = [graph.width / 16, Math.min(Math.max(560 / graph.height, 1), LARGEST_SCALE)];
  const style = state.isFitted ? "width: 100%; height: 100%" : `width: ${width * scale}rem; min-width: ${width * SMALLEST_SCALE}rem`;
  return h("div.scroll.canvas", { id: "canvas", tabindex: 0 },
    svg("svg", { class: "graph", viewBox: `0 0 ${graph.width} ${graph.height}`, style, role: "group", "aria-label": what },
      graph.edges.map((edge) => drawEdge(edge, graph)), graph.nodes.map(drawNode)));
}

/** The chosen suspend point, or else the first after the start. */
function chosenPoint() {
  const points = subject().frame?.points ?? [];
  return points[state.point] ? state.point : Math.max(points.findIndex((point) => point.kind !== "start"), 0);
}

function pointDetails(frame) {
  const index = chosenPoint();
  const point = frame.points[index];
  if (!point) return h("aside.padded", {}, "This coroutine has no suspend point.");
  const held = frame.variables.filter((variable) => isLiveAt(variable, index));
  const named = held.filter((variable) => variable.name !== "temporary");
  const isTask = ["async", "task"].includes(data.functions[state.function].kind);
  const options = frame.points.map((it, at) => h("option", { value: at, selected: at === index }, `#${at} ${it.title}`));
  const pick = (event) => update({ point: Number(event.target.value), line: frame.points[event.target.value].line });
  return h("aside.padded.stack", { id: "point" },
    h("select", { id: "points", "aria-label": "Suspend point", onchange: pick }, options),
    h("p", {}, prose(point.summary)),
    point.meta.length > 0 && [h("h3", {}, "Metadata"), h("ul", {}, point.meta.map((pair) => h("li", {}, h("code", {}, pair))))],
    h("h3", {}, "The frame holds"),
    held.length === 0 ? h("p.faint", {}, "Only its header.") : h("div.row", {}, named.map(variableName), named.length < held.length && h("span.faint", {}, "temporaries")),
    h("h3", {}, isTask ? "If the task is cancelled here" : "If it is destroyed here"),
    h("ol", { id: "cleanups" }, point.cleanups.map((step) => h("li", {}, prose(step)))));
}

/** A wide graph opens at its entry. */
function centerGraph() {
  const [canvas, entry] = [byId("canvas"), byId("canvas")?.querySelector(".node")];
  const middle = (element) => element.getBoundingClientRect().x + element.getBoundingClientRect().width / 2;
  if (entry) canvas.scrollLeft += middle(entry) - middle(canvas);
}

views.machine = {
  title: "State machine",
  settle: centerGraph,
  render() {
    const { frame, isKept } = subject();
    const legend = ["resume", "destroy", "error"].map((kind) => h(`span.${kind}`, {}, kind));
    const toolbar = h("div.toolbar.row.spread", {}, segments("graph", "Graph", Object.entries(GRAPHS)),
      segments("isFitted", "Size", [[false, "Readable"], [true, "Whole"]]), h("div.legend", {}, legend));
    if (state.graph === "flat" || (state.graph === "blocks" && isKept)) return [toolbar, drawGraph(subject()[state.graph], "control-flow graph")];
    if (!frame) return [toolbar, absence()];
    return [toolbar, h("div.split", {}, drawGraph(frame.states, "state machine"), pointDetails(frame))];
  },
};
