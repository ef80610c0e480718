"""A race's results as a Markdown table and a chart."""

from __future__ import annotations

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

PEERS = ("glmnet", "adelie", "scikit-learn", "skglm")

#: It does less work than the rest, so it is shown and not raced.
ASIDE = "adelie's default"

#: Of a longer table, only the five worst rows are shown.
MOST_ROWS = 50


@dataclass
class Timing:
    #: None if it was stopped, after the seconds in `stopped_at`.
    seconds: float | None
    gap: float | None = None
    #: The peak beyond the input, over the input's size.
    memory: float = 0
    stopped_at: float = 0
    #: The kernels of the OpenBLAS libraries that it loaded.
    kernels: frozenset[str] = frozenset()

    def __str__(self) -> str:
        if self.seconds is None:
            return f"over {self.stopped_at:.2g}"
        return f"{self.seconds:.3g}" + ("" if self.gap is None else f" ({max(self.gap, 1e-16):.0e})")


@dataclass
class Row:
    workload: str
    riata: Timing
    peers: dict[str, Timing]

    def best_peer(self) -> float | None:
        """A peer that was stopped counts with the time that it had."""
        raced = (peer for name, peer in self.peers.items() if name != ASIDE)
        return min((peer.seconds or peer.stopped_at for peer in raced), default=None)

    def ratio(self) -> float:
        return (self.best_peer() or float("nan")) / (self.riata.seconds or float("nan"))

    def line(self, names: Sequence[str]) -> str:
        peers = " | ".join(str(self.peers.get(peer, "")) for peer in names)
        return f"| {self.workload} | **{self.ratio():.1f}** | {self.riata} | {peers} | {self.riata.memory:.2f} |"


def replace_table(key: str, table: str, docs: Path) -> None:
    """Replaces what is between the page's two comments for this key."""
    page = docs / "benchmarks.md"
    page.write_text(re.sub(rf"(?s)(<!-- {key} -->\n).*?(<!-- end -->)", rf"\g<1>{table}\n\g<2>", page.read_text()))


def publish(key: str, rows: list[Row], docs: Path) -> None:
    mean = statistics.geometric_mean(row.ratio() for row in rows)
    names = [peer for peer in (*PEERS, ASIDE) if any(peer in row.peers for row in rows)]
    header = [f"| workload | times faster | Riata | {' | '.join(names)} | memory |", "|---" * (len(names) + 4) + "|"]
    label = "geometric mean"
    if len(rows) > MOST_ROWS:
        label, rows = f"geometric mean of {len(rows)}", sorted(rows, key=Row.ratio)[:5]
    last = f"| {label} | **{mean:.1f}** |" + " |" * (len(names) + 2)
    kernels = {name: {kernel for row in rows for kernel in row.peers.get(name, Timing(None)).kernels} for name in PEERS}
    used = ", ".join(f"{name} {' and '.join(sorted(own))}" for name, own in kernels.items() if own)
    table = "\n".join([*header, *(row.line(names) for row in rows), last, "", f"OpenBLAS kernels: {used}."])
    print(f"geometric mean: {mean:.1f}; OpenBLAS kernels: {used}")
    replace_table(key, table, docs)
    if key == "default, 1":
        draw(rows, mean, docs / "speed.svg")


def draw(rows: list[Row], mean: float, file: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    rows = sorted(rows, key=Row.ratio)
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "riata"})
    figure = Figure(figsize=(7, 4.8), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([row.workload for row in rows], [row.ratio() for row in rows], color="#2f6f8f")
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel(f"Times faster than the fastest peer, on one core (geometric mean {mean:.1f})")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, metadata={"Date": None})
