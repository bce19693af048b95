"""What every suite needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

BENCHES = Path(__file__).resolve().parent
REPOSITORY = BENCHES.parent


@dataclass(frozen=True)
class Settings:
    fermata: Path
    scratch: Path
    out: Path
    workloads: list[str] | None
    peers: list[str] | None
    peer_dir: Path
    reuse_peers: bool
    repeats: int
    timeout_s: float
    tiny: bool
    failures: list[str] = field(default_factory=list)  # what makes the exit status 1


def markdown(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, [":--"] + ["--:"] * (len(header) - 1), *rows]
    return f"## {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)
