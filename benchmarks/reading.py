"""Times the reading of large CSV files against polars, and measures the memory of fit and predict.

    cargo build --release && python benchmarks/reading.py

It needs polars and Linux, and writes 1.1 GB of scratch files.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = Path(__file__).parents[1] / "target/release/riata"

#: Rows and columns. With six decimals, each makes 500 MB.
SHAPES = {"tall": (530_000, 100), "wide": (2650, 20_000)}

WRITE = """
import sys, numpy, polars
path, rows, columns, levels = sys.argv[1], *map(int, sys.argv[2:])
random = numpy.random.default_rng(0)
x, level = random.standard_normal((columns, rows)).T, random.integers(0, levels, rows)
y = x[:, :10].sum(axis=1) + random.standard_normal(levels)[level] + 2 * random.standard_normal(rows)
frame = polars.DataFrame(x).with_columns(y=y)
if levels > 1:
    frame = frame.with_columns(town="town " + polars.Series(level).cast(polars.String))
frame.write_csv(path, float_precision=6)
"""

READ = """
import sys, time, polars
start = time.perf_counter()
frame = polars.read_csv(sys.argv[1])
print(time.perf_counter() - start)
"""


def run(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command."""
    start = time.perf_counter()
    process = subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"riata {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def python(script: str, *arguments: object, threads: int = 2) -> str:
    """A child inherits its parent's peak memory, so nothing large happens in this process."""
    variables = os.environ | {"POLARS_MAX_THREADS": str(threads)}
    return subprocess.check_output([sys.executable, "-c", script, *map(str, arguments)], env=variables, text=True)


def main(folder: Path) -> None:
    table, model = folder / "table.csv", folder / "model.json"
    for name, (rows, columns) in SHAPES.items():
        python(WRITE, table, rows, columns, 1)
        print(f"{name}: {table.stat().st_size / 1e6:.0f} MB")
        for threads in (1, 2):
            # With every variable excluded, there is little to do but read.
            idle = ("--lambda", 1, "--penalty-factors", "inf", "--threads", threads)
            own = statistics.median(run("fit", table, "--target", "y", *idle)[0] for _ in range(3))
            peer = statistics.median(float(python(READ, table, threads=threads)) for _ in range(3))
            print(f"  {threads} threads: {own:.2f} s, polars {peer:.2f} s, ratio {own / peer:.2f}")
        seconds, peak = run("fit", table, "--target", "y", "--out", model)
        print(f"  fit: {seconds:.1f} s, {peak:.0f} MB, {peak / (8e-6 * rows * columns):.2f} times the matrix")
        print("  predict: {:.1f} s, {:.0f} MB".format(*run("predict", model, table, "--explain", 3)))
    python(WRITE, table, 100_000, 10, 5000)
    print("5,000 levels, 100,000 rows: {:.1f} s, {:.0f} MB".format(*run("fit", table, "--target", "y", "--no-assess")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
