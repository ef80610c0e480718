"""Races Riata against glmnet, adelie, scikit-learn and skglm, and writes the tables of docs/benchmarks.md."""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from gap import largest_gap
from job import Job
from processes import Contender
from random_workloads import RANDOM
from tables import ASIDE, PEERS, Row, Timing, publish
from workloads import SETS as WRITTEN

HERE = Path(__file__).parent

SETS = WRITTEN | {"random": RANDOM}

#: A peer is stopped once it has had this many seconds beyond the time in which it could win.
GRACE = 0.5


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
    if peer == ASIDE:
        return spec.task == "default" and offers("adelie", job)
    if spec.is_estimator:
        return peer == "scikit-learn"
    if spec.levels:
        return peer == "glmnet"
    if spec.penalty != "lasso":
        return peer == ("skglm" if spec.penalty == "mcp" else "glmnet")
    if spec.family in ("poisson", "gamma", "cox"):
        is_plain = spec.l1_ratio == 1 and not spec.weighted
        return {"glmnet": True, "adelie": spec.family != "gamma", "skglm": is_plain}.get(peer, False)
    if job.indicators().shape[1] > 1 or peer == "skglm":
        return peer in ("glmnet", "adelie")
    if spec.method:
        return peer == "glmnet"
    return peer == "adelie" or spec.group_size == 1


def time_one(contender: Contender, job: Job, folder: Path, patience: float) -> Timing:
    if not contender.run(folder, patience):
        return Timing(None, stopped_at=patience)
    result = json.loads((folder / "result.json").read_text())
    spec, gap = job.spec, None
    if not (spec.method or spec.penalty == "relaxed" or spec.levels or contender.name == ASIDE):
        outputs = 1 if spec.family == "cox" else job.indicators().shape[1]
        gap = largest_gap(job, np.fromfile(folder / "answer").reshape(-1, 1 + outputs * (spec.columns + 1)))
    # The first run warms up, unless it used up the time.
    seconds = statistics.median(result["times"][1:] or result["times"])
    memory = result.get("extra_bytes", 0) / (folder / "x").stat().st_size
    return Timing(seconds, gap, memory, kernels=contender.kernels())


def race(name: str, job: Job, contenders: dict[str, Contender], arguments: argparse.Namespace) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        job.write(folder)
        row = Row(name, time_one(contenders["riata"], job, folder, arguments.limit), {})
        # Its peak memory is measured afresh for each job.
        contenders["riata"].stop()
        if row.riata.gap is not None and not row.riata.gap <= 1e-6:
            sys.exit(f"Riata's gap on {name} is {row.riata.gap}")
        # Starting with the likely winner lets the others be stopped sooner.
        tall_linear = job.spec.family == "gaussian" and job.spec.rows > 4 * job.spec.columns and job.spec.l1_ratio > 0
        first = "scikit-learn" if tall_linear else "adelie" if arguments.set == "families" else "glmnet"
        for peer in sorted(arguments.against, key=lambda peer: peer != first):
            if offers(peer, job):
                best = row.best_peer() or arguments.limit
                patience = min(1.2 * best + arguments.seconds + GRACE, arguments.limit)
                row.peers[peer] = time_one(contenders[peer], job, folder, patience)
    print(row.line([*PEERS, ASIDE]), flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--set", choices=SETS, default="default", help="which workloads")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--no-avx512", action="store_true", help="hide AVX-512 from every contender")
    parser.add_argument("--seconds", type=float, default=2, help="repeat each contender's run for this long")
    parser.add_argument("--limit", type=float, default=90, help="stop any contender after this many seconds")
    parser.add_argument("--peers", type=Path, default=HERE.parent / "target/peers", help="where to install the peers")
    parser.add_argument("--only", nargs="+", help="race just these workloads, and write nothing")
    everyone = [*PEERS, ASIDE]
    parser.add_argument("--against", nargs="*", choices=everyone, default=everyone, help="with none, write nothing")
    arguments = parser.parse_args()
    if arguments.against:
        install_peers(arguments.peers)
    workloads = {name: item for name, item in SETS[arguments.set].items() if name in (arguments.only or [name])}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        contenders = {name: Contender(name, Path(scratch), arguments) for name in ("riata", *PEERS, ASIDE)}
        for contender in contenders.values():
            stack.callback(contender.stop)
        rows = [race(name, item.make(name, arguments.data), contenders, arguments) for name, item in workloads.items()]
    if not arguments.only and arguments.against:
        suffix = ", no AVX-512" if arguments.no_avx512 else ""
        publish(f"{arguments.set}, {arguments.cores}{suffix}", rows, HERE.parent / "docs")


if __name__ == "__main__":
    main()
