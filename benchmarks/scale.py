"""Measures streaming, Dask and genotypes for docs/scale.md: scale.py stream|dask|genotypes FOLDER [PEERS_PYTHON].

It writes its data into the folder, unless that is there already. `riata` must be on the path.
"""

from __future__ import annotations

import logging
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from job import Array
from workloads import autoregressive, genotypes

SAMPLES, VARIANTS = 5000, 200_000


def timed(label: str, *command: Any) -> float:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    seconds = time.perf_counter() - start
    print(f"{label}: {seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MB", flush=True)
    return seconds if status == 0 else sys.exit(f"{label} failed")


def in_a_process(name: str, folder: Path, python: Any = sys.executable) -> list[Any]:
    """A child's peak memory starts from its parent's, so the parent does no heavy work."""
    return [python, __file__, name, folder]


def block(seed: int, rows: int) -> tuple[Array, Array, Array]:
    """100 predictors of which 20 matter, a number and a class."""
    random = np.random.default_rng(seed)
    x = autoregressive(rows, 100, 0.5)(random)
    signal = x[:, ::5] @ np.resize([1.0, -1.0], 20) / np.sqrt(20)
    return x, signal + random.normal(size=rows), (2 * signal + random.logistic(size=rows) > 0).astype(float)


def write_parquet(folder: Path) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    names = [*(f"x{index}" for index in range(100)), "number", "class"]
    with parquet.ParquetWriter(folder / "tall.parquet", pa.schema(dict.fromkeys(names, pa.float64()))) as writer:
        for x, *targets in (block(seed, 500_000) for seed in range(8)):
            writer.write_table(pa.table([*x.T, *targets], names))


def read_parquet(folder: Path) -> None:
    from pyarrow import parquet

    assert sum(batch.num_rows for batch in parquet.ParquetFile(folder / "tall.parquet").iter_batches()) == 4_000_000


def stream(folder: Path) -> None:
    if not (folder / "tall.parquet").exists():
        timed("writing", *in_a_process("write_parquet", folder))
    fit = ["riata", "fit", folder / "tall.parquet", "--memory", "500MB", "--target"]
    reading = min(timed("reading with pyarrow", *in_a_process("read_parquet", folder)) for _ in range(2))
    print(f"over reading: {timed('linear', *fit, 'number', '--drop', 'class') / reading:.2f}")
    timed("logistic", *fit, "class", "--drop", "number")


def dask(folder: Path) -> None:
    import riata
    from dask import array, delayed
    from distributed import Client, LocalCluster, wait

    rounds: list[Any] = []
    logging.getLogger("riata.dask").setLevel(logging.DEBUG)
    logging.getLogger("riata.dask").addFilter(lambda record: bool(rounds.append(record.args)))  # type: ignore[func-returns-value]
    for workers in (1, 2):
        cluster = LocalCluster(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, local_directory=folder
        )
        with cluster, Client(cluster) as client:
            parts = [delayed(lambda seed: np.column_stack(block(seed, 125_000)))(seed) for seed in range(8)]
            table = array.concatenate([array.from_delayed(part, (125_000, 102), float) for part in parts])
            x, numbers, classes = client.persist(
                [table[:, :100].map_blocks(np.asfortranarray), table[:, 100], table[:, 101]]
            )
            wait([x, numbers, classes])
            for name, y in [("warming up", numbers), ("linear", numbers), ("logistic", classes)]:
                rounds.clear()
                start = time.perf_counter()
                riata.dask.fit(x, y, **({"lambda_count": 20} if name == "logistic" else {}))
                sent, _, received = np.sum(rounds, axis=0)
                figures = (
                    f"{len(rounds)} rounds, {sent / 1e6:.2f} MB to each partition and {received / 1e6:.2f} MB back"
                )
                print(f"{name} on {workers}: {time.perf_counter() - start:.2f} s, {figures}", flush=True)


def write_genotypes(folder: Path) -> None:
    """Linked blocks with one call in a hundred missing. Twenty variants explain half of the trait's variance."""
    random, signal, chunk = np.random.default_rng(0), np.zeros(SAMPLES), VARIANTS // 20
    with (folder / "study.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for _ in range(20):
            counts = genotypes(SAMPLES, chunk)(random).T.astype(np.int8, order="C")
            signal += (counts[0] - counts[0].mean()) / counts[0].std()
            codes = np.array([3, 2, 0], dtype=np.uint8)[counts]
            codes[random.random(codes.shape, dtype=np.float32) < 0.01] = 1
            bed.write((codes.reshape(chunk, -1, 4) << np.arange(0, 8, 2, dtype=np.uint8)).sum(2, np.uint8).tobytes())
    trait, folds = signal / signal.std() + random.normal(size=SAMPLES), random.permutation(SAMPLES) % 10
    (folder / "study.bim").write_text("".join(f"1 rs{index} 0 {index + 1} A G\n" for index in range(VARIANTS)))
    (folder / "study.fam").write_text("".join(f"0 {index} 0 0 0 -9\n" for index in range(SAMPLES)))
    np.savetxt(folder / "traits.txt", np.c_[range(SAMPLES), trait, folds], "%g", header="IID trait fold", comments="")


def adelie_genotypes(folder: Path) -> None:
    """Prints the time of its folds and its whole fit, once the calls are in its own format."""
    import adelie

    handler = adelie.io.snp_unphased(str(folder / "study.snpdat"))
    packed = np.fromfile(folder / "study.bed", np.uint8, offset=3).reshape(VARIANTS, -1, 1)
    calls = np.array([2, -9, 1, 0], np.int8)[packed >> np.arange(0, 8, 2, dtype=np.uint8) & 3].reshape(VARIANTS, -1)
    handler.write(calls.T)
    handler.read()
    _, trait, folds = np.loadtxt(folder / "traits.txt", skiprows=1).T.copy()
    x, sds = adelie.matrix.snp_unphased(handler), np.array([own[own >= 0].std() for own in calls])
    # A penalty in proportion to each variant's sd is the same as standardising, and costs it nothing.
    options = {"penalty": sds, "early_exit": False, "progress_bar": False}
    start = time.perf_counter()
    lambdas = adelie.grpnet(x, adelie.glm.gaussian(trait), min_ratio=0.1, **options).lmdas
    for weights in (folds != fold for fold in range(10)):
        adelie.grpnet(x, adelie.glm.gaussian(trait, weights=weights / weights.sum()), lmda_path=lambdas, **options)
    print(f"adelie: {time.perf_counter() - start:.1f} s, from lambda {lambdas[0]:.4f}")


def genotypes_on_one_core(folder: Path) -> None:
    if not (folder / "traits.txt").exists():
        timed("writing", *in_a_process("write_genotypes", folder))
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    options = ["--target", "trait", "--fold-ids", "fold", "--lambda-end", "0.1", "--out", folder / "model.json"]
    timed("riata", "riata", "fit", folder / "traits.txt", "--genotypes", folder / "study.bed", *options)
    for python in sys.argv[3:]:
        subprocess.run(in_a_process("adelie_genotypes", folder, python), check=True)


if __name__ == "__main__":
    steps = [stream, dask, write_parquet, read_parquet, write_genotypes, adelie_genotypes]
    ({step.__name__: step for step in steps} | {"genotypes": genotypes_on_one_core})[sys.argv[1]](Path(sys.argv[2]))
