"""The suites that time compiled programs."""

import argparse
import dataclasses
import filecmp
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import chart
from common import BENCHES, Settings, markdown
from peers import run
from peers.run import SUBJECT, Cell, Row, log

PLAIN = "plain"
ABIS = ["auto", "switch", "async", "retcon"]


def load_rows(settings: Settings) -> list[Row]:
    return run.load_rows(argparse.Namespace(workload=settings.workloads, tiny=settings.tiny, n=None))


def add_build(settings: Settings, row: Row, column: str, flags: Sequence[str] = (), source: Path | None = None) -> None:
    """Build a workload, or `source` in its place, and give it a cell."""
    source = source or BENCHES / "peers/fermata" / f"{row.name}.fm"
    program = settings.scratch / f"{row.name}.{column}"
    command = [str(settings.fermata), "build", str(source), "-o", str(program), *flags]
    row.cells[column] = Cell([str(program), str(row.n)])
    if subprocess.run(command, check=False).returncode != 0:
        row.cells[column].problem = "failed"


def measure(settings: Settings, rows: Sequence[Row], may_time_out: Sequence[str] = ()) -> None:
    run.measure_all(rows, settings.repeats, settings.timeout_s)
    for row in rows:
        for column, cell in row.cells.items():
            if cell.problem and not (cell.problem == "timeout" and column in may_time_out):
                settings.failures.append(f"{row.name}, {column}: {cell.problem}")


def seconds(cell: Cell) -> str:
    return cell.problem or f"{cell.median('wall_s'):.3f}"


def ratio(cell: Cell, base: Cell) -> float | None:
    time, base_time = cell.median("wall_s"), base.median("wall_s")
    return time / base_time if time and base_time else None


def built_earlier(_tool: str, sources: dict[str, Path], out: Path) -> Path:
    folder = out / "release" if (out / "release").is_dir() else out
    if missing := [name for name in sources if not os.access(folder / name, os.X_OK)]:
        sys.exit(f"{folder} lacks {', '.join(missing)}; leave --reuse-peers out")
    return folder


def against_peers(settings: Settings) -> str:
    rows = load_rows(settings)
    peers = run.all_peers()
    chosen = run.select_names([peer.name for peer in peers], settings.peers)
    if settings.reuse_peers:
        peers = [dataclasses.replace(peer, build=built_earlier) for peer in peers]
    peers = [p for p in peers if p.name in chosen and run.add_peer(p, rows, settings.peer_dir)]
    log("building the workloads")
    for row in rows:
        add_build(settings, row, SUBJECT)
    names = [peer.name for peer in peers]
    measure(settings, rows, may_time_out=names)

    rivals = [peer.name for peer in peers if not peer.is_floor]
    floors = [peer.name for peer in peers if peer.is_floor]
    versions = {peer.name: run.tool_version(peer.tool) for peer in peers if peer.tool}
    results = settings.out / "peers.json"
    results.write_text(run.as_json(rows, rivals, versions))
    (settings.out / "peers.svg").write_text(chart.draw(results))
    parts = [
        f"## {title}\n\n{run.table(rows, [*names, SUBJECT], rivals, metric, digits)}"
        for metric, (title, digits) in run.METRICS.items()
    ]
    if over_floor := run.subject_ratios(rows, floors, "wall_s"):
        lines = [[name, f"{value:.2f}"] for name, value in over_floor.items()]
        parts.append(markdown("Wall time over plain C", ["workload", f"{SUBJECT} / C"], lines))
    parts.append("\n".join(f"- {version}" for version in dict.fromkeys(versions.values())))
    return "\n\n".join(parts)


def variants(settings: Settings) -> str:
    rows = load_rows(settings)
    for row in rows:
        for source in sorted(BENCHES.glob(f"variants/{row.name}.*.fm")):
            log(f"building {source.stem}")
            add_build(settings, row, source.stem.partition(".")[2], source=source)
        if row.cells:
            add_build(settings, row, PLAIN)
    measure(settings, rows)
    lines = []
    for row in rows:
        for style, cell in row.cells.items():
            if style != PLAIN:
                plain = row.cells[PLAIN]
                over = f"{value:.2f}" if (value := ratio(cell, plain)) else "-"
                lines.append([row.name, style, seconds(plain), seconds(cell), over])
    header = ["workload", "variant", "plain (s)", "variant (s)", "variant / plain"]
    return markdown("The same work, written in other ways", header, lines)


def compare_flags(settings: Settings, builds: dict[str, list[str]]) -> list[Row]:
    """Time each workload under each set of flags. Equal executables share their runs."""
    rows = load_rows(settings)
    twins = []
    for row in rows:
        log(f"building {row.name}")
        for column, flags in builds.items():
            add_build(settings, row, column, flags)
            built = [(name, cell) for name, cell in row.cells.items() if not cell.problem]
            program = row.cells[column].command[0]
            for name, cell in built if not row.cells[column].problem else []:
                if name != column and filecmp.cmp(cell.command[0], program, shallow=False):
                    del row.cells[column]
                    twins.append((row, column, cell))
                    break
    measure(settings, rows, may_time_out=list(builds)[1:])
    for row, column, cell in twins:
        row.cells[column] = cell
    return rows


def abis(settings: Settings) -> str:
    rows = compare_flags(settings, {abi: ["--abi", abi] for abi in ABIS})
    lines = [[row.name, *(seconds(row.cells[abi]) for abi in ABIS)] for row in rows]
    table = markdown("Wall time (s) under each ABI", ["workload", *ABIS], lines)
    return f"{table}\n\nBuilds that give the same executable are timed once."


def without_each_pass(settings: Settings) -> dict[str, list[str]]:
    listing = subprocess.check_output([settings.fermata, "opt", "--list-passes"], text=True)
    optional = [words[0] for words in map(str.split, listing.splitlines()) if words[1] == "optional"]
    return {name: ["--disable", name] for name in optional} | {"-O0": ["-O0"]}


def passes(settings: Settings) -> str:
    builds = without_each_pass(settings)
    rows = compare_flags(settings, {PLAIN: []} | builds)
    lines = []
    for name in builds:
        cells = {row.name: (row.cells[name], row.cells[PLAIN]) for row in rows}
        ratios = {key: value for key, pair in cells.items() if (value := ratio(*pair))}
        changed = [key for key, (cell, plain) in cells.items() if cell is not plain]
        worst = sorted(ratios.keys() & changed, key=lambda key: -ratios[key])[:3]
        notes = [f"{key} {cell.problem}" for key, (cell, _) in cells.items() if cell.problem]
        notes += [f"{key} {ratios[key]:.2f}" for key in worst]
        mean = f"{statistics.geometric_mean(ratios.values()):.2f}" if ratios else "-"
        lines.append([name, str(len(changed)), mean, ", ".join(notes) or "-"])
    header = ["left out", "workloads changed", "geometric mean", "most affected"]
    table = markdown("Wall time without a pass, over that with all", header, lines)
    return f"{table}\n\nAn unchanged executable counts as 1. A run that timed out is not in the mean."
