#!/usr/bin/env python3
"""Draw a peers.json as an SVG chart: `chart.py target/benches/peers.json > peers.svg`."""

import json
import math
import sys
from pathlib import Path

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 130, 170, 66, 24
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.paper { fill: #ffffff } .grid { stroke: #d0d7de } .par { stroke: #1f2328 }
.title { font-size: 16px; font-weight: 600 } .quiet { fill: #59636e }
.faster { fill: #0969da } .slower { fill: #bc4c00 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .paper { fill: #0d1117 } .grid { stroke: #3d444d } .par { stroke: #f0f6fc }
  .quiet { fill: #9198a1 } .faster { fill: #4493f8 } .slower { fill: #db6d28 }
}
"""


def text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}" text-anchor="{anchor}">{words}</text>'


def draw(results: Path) -> str:
    """One bar for each workload: Fermata's wall time over the best peer's."""
    document = json.loads(results.read_text())
    summary = document["subject_over_best"].get("wall_s", {"ratios": {}})
    ratios: dict[str, float] = summary["ratios"]
    step = 0.25 * math.ceil(max([1.0, *ratios.values()]) / 2)
    ticks = math.ceil(max([1.0, *ratios.values()]) / step)
    scale = (WIDTH - LEFT - RIGHT) / (ticks * step)
    bottom = TOP + ROW * len(ratios)

    def rule(value: float, style: str) -> str:
        x = LEFT + value * scale
        return f'<path d="M{x:.1f} {TOP - 6}V{bottom}" class="{style}"/>'

    title = "Fermata's wall time over that of the fastest peer"
    mean = f" Geometric mean: {summary['geometric_mean']:.2f}." if ratios else ""
    parts = [text(16, 26, title, "title"), text(16, 46, f"Shorter is faster.{mean}", "quiet")]
    parts.append(text(WIDTH - 16, 46, "fastest peer", "quiet", "end"))
    for value in (tick * step for tick in range(ticks + 1)):
        label = text(LEFT + value * scale, bottom + 18, f"{value:g}", "quiet", "middle")
        parts += [rule(value, "grid"), label]
    parts.append(rule(1, "par"))
    cells = {workload["name"]: workload["cells"] for workload in document["workloads"]}
    for index, (name, ratio) in enumerate(ratios.items()):
        y = TOP + ROW * index
        times = {peer: cell["wall_s"] for peer, cell in cells[name].items() if cell["wall_s"]}
        best = min((peer for peer in times if peer in document["rivals"]), key=times.__getitem__)
        style = "faster" if ratio <= 1 else "slower"
        parts += [
            text(LEFT - 8, y + 13, name, anchor="end"),
            f'<rect x="{LEFT}" y="{y}" width="{ratio * scale:.1f}" height="17" class="{style}"/>',
            text(WIDTH - RIGHT + 14, y + 13, f"{ratio:.2f}"),
            text(WIDTH - 16, y + 13, best, "quiet", "end"),
        ]
    height = bottom + 32
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img">',
            f"<title>{title}</title><style>{STYLE}</style>",
            f'<rect width="{WIDTH}" height="{height}" class="paper"/>',
            *parts,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_file():
        sys.exit(__doc__)
    sys.stdout.write(draw(Path(sys.argv[1])))
