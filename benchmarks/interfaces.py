"""Times the main workloads through Rust, Python and the command line, on one core: interfaces.py DATA."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from contender import riata_entry
from job import Job
from sklearn.datasets import dump_svmlight_file
from tables import replace_table
from workloads import MAIN

ROOT = Path(__file__).parent.parent
SECONDS = 2


def median(times: list[float]) -> str:
    return f"{statistics.median(times[1:] or times):.3g}"


def timed(run: Callable[[], Any]) -> str:
    times: list[float] = []
    while sum(times) < SECONDS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return median(times)


def command(job: Job, table: Path) -> list[Any]:
    """Writes the table. LIBSVM has no place for the folds, so there the command draws its own."""
    spec = job.spec
    options = ["--lambda", ",".join(map(repr, spec.lambdas)), "--l1-ratio", str(spec.l1_ratio), "--no-assess"]
    if spec.group_size > 1:
        options += ["--groups", ",".join(map(str, np.arange(spec.columns) // spec.group_size))]
    if spec.storage == "sparse":
        dump_svmlight_file(job.x, job.y, str(table), zero_based=False)
    else:
        pl.DataFrame(job.x, orient="row").with_columns(label=job.y, fold=job.folds).write_ipc(table)
        options += ["--fold-ids", "fold"]
    return [ROOT / "target/release/riata", "fit", table, "--target", "label", *options]


def main() -> None:
    subprocess.run(["cargo", "build", "--release", "--bin", "riata", "--example", "time_job"], cwd=ROOT, check=True)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    lines = ["| workload | Rust | Python | command line |", "|---|---|---|---|"]
    for name, workload in MAIN.items():
        job = workload.make(name, Path(sys.argv[1]))
        with tempfile.TemporaryDirectory() as folder:
            job.write(Path(folder))
            rust = subprocess.check_output([ROOT / "target/release/examples/time_job", folder, "1", str(SECONDS)])
            python = timed(riata_entry(Job.read(Path(folder)), 1))
            whole = partial(subprocess.run, command(job, Path(folder, "table")), check=True, capture_output=True)
            lines.append(f"| {name} | {median(json.loads(rust))} | {python} | {timed(whole)} |")
        print(lines[-1], flush=True)
    replace_table("interfaces", "\n".join(lines), ROOT / "docs")


if __name__ == "__main__":
    main()
