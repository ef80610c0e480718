"""Races Riata against glmnet, adelie, scikit-learn and skglm, and writes the tables of docs/benchmarks.md."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from gap import largest_gap
from job import Job
from tables import PEERS, Row, Timing, publish
from workloads import SETS

HERE = Path(__file__).parent

#: A peer is stopped once it has had this many seconds beyond twice the best peer's time.
GRACE = 4.0


def install_peers(folder: Path) -> None:
    """adelie needs NumPy 1, and Debian's glmnet is old, so each peer's language gets an environment."""
    if not (folder / "py").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "py"], check=True)
    packages = ["adelie==1.1.52", "scikit-learn~=1.9.0", "skglm==0.5"]
    subprocess.run([folder / "py/bin/pip", "install", "--quiet", *packages], check=True)
    if not (folder / "r").exists():
        conda = shutil.which("micromamba") or shutil.which("conda") or sys.exit("glmnet needs micromamba or conda")
        packages = ["r-glmnet=5.0", "r-jsonlite", "r-doparallel"]
        subprocess.run([conda, "create", "--yes", "--prefix", folder / "r", "-c", "conda-forge", *packages], check=True)


def offers(peer: str, job: Job) -> bool:
    spec = job.spec
    if spec.penalty != "lasso":
        return peer == ("skglm" if spec.penalty == "mcp" else "glmnet")
    if spec.family in ("poisson", "gamma", "cox"):
        return peer in ("glmnet", "skglm") or (peer == "adelie" and spec.family != "gamma")
    if job.indicators().shape[1] > 1 or peer == "skglm":
        return peer in ("glmnet", "adelie")
    if spec.method:
        return peer == "glmnet"
    if spec.task == "ridge-cv":
        return peer == "scikit-learn"
    return peer == "adelie" or spec.group_size == 1


def time_one(name: str, job: Job, folder: Path, best: float | None, arguments: argparse.Namespace) -> Timing:
    """One contender, in a process of its own that is pinned to the first cores."""
    command = [arguments.peers / "py/bin/python", HERE / "contender.py", name]
    if name == "riata":
        command[0] = sys.executable
    elif name == "glmnet":
        command = [arguments.peers / "r/bin/Rscript", HERE / "contender.R"]
    cores = sorted(os.sched_getaffinity(0))[: arguments.cores]
    variables = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(arguments.cores))
    if arguments.no_avx512:
        shim = folder / "no_avx512.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", shim, HERE / "no_avx512.c"], check=True)
        variables |= {"LD_PRELOAD": str(shim), "R_NO_SEGV_HANDLER": "1"}
    with subprocess.Popen(
        [*command, folder, str(arguments.cores), str(arguments.seconds)],
        env=os.environ | variables,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
        start_new_session=True,
        stdout=subprocess.PIPE,
    ) as process:
        # It writes a line once it has loaded and compiled.
        next(process.stdout or iter([]), None)
        try:
            process.wait(None if best is None else max(best, arguments.seconds) + best + GRACE)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return Timing(None)
    if process.returncode:
        sys.exit(f"{name} failed")
    result = json.loads((folder / "result.json").read_text())
    outputs = 1 if job.spec.family == "cox" else job.indicators().shape[1]
    answer = np.fromfile(folder / "answer").reshape(-1, 1 + outputs * (job.spec.columns + 1))
    # The first run warms up, unless it used up the time.
    seconds = statistics.median(result["times"][1:] or result["times"])
    memory = result.get("extra_bytes", 0) / (folder / "x").stat().st_size
    return Timing(
        seconds, None if job.spec.method or job.spec.penalty == "relaxed" else largest_gap(job, answer), memory
    )


def race(name: str, job: Job, arguments: argparse.Namespace) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        job.write(Path(scratch))
        row = Row(name, time_one("riata", job, Path(scratch), None, arguments), {})
        if row.riata.gap is not None and not row.riata.gap <= 1e-6:
            sys.exit(f"Riata's gap on {name} is {row.riata.gap}")
        # Starting with the likely winner lets the others be stopped sooner.
        tall_linear = job.spec.family == "gaussian" and job.spec.rows > 4 * job.spec.columns and job.spec.l1_ratio > 0
        first = "scikit-learn" if tall_linear else "adelie" if arguments.set == "families" else "glmnet"
        for peer in sorted(PEERS, key=lambda peer: peer != first):
            if offers(peer, job) and not arguments.alone:
                row.peers[peer] = time_one(peer, job, Path(scratch), row.best_peer(), arguments)
    print(row.line(PEERS), flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--set", choices=SETS, default="main", help="which workloads")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--no-avx512", action="store_true", help="hide AVX-512 from every contender")
    parser.add_argument("--seconds", type=float, default=2, help="repeat each contender's run for this long")
    parser.add_argument("--peers", type=Path, default=HERE.parent / "target/peers", help="where to install the peers")
    parser.add_argument("--only", nargs="+", help="race just these workloads, and write nothing")
    parser.add_argument("--alone", action="store_true", help="time Riata alone, and write nothing")
    arguments = parser.parse_args()
    if not arguments.alone:
        install_peers(arguments.peers)
    workloads = {name: item for name, item in SETS[arguments.set].items() if name in (arguments.only or [name])}
    rows = [race(name, workload.make(name, arguments.data), arguments) for name, workload in workloads.items()]
    if not arguments.only and not arguments.alone:
        suffix = ", no AVX-512" if arguments.no_avx512 else ""
        publish(f"{arguments.set}, {arguments.cores}{suffix}", rows, HERE.parent / "docs")


if __name__ == "__main__":
    main()
