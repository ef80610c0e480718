"""The error of the penalty `auto`, and the coverage of prediction intervals. findings.py runs it."""

from __future__ import annotations

import time
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import riata
from real_tables import SETS, Table
from simulated import chain, over_seeds, print_header, print_row
from sklearn.metrics import log_loss

WIDE = [Table("riboflavin.csv", "y"), Table("gasoline_nir.csv", "octane"), Table("golub_leukemia.csv", "class")]
TABLES = [*SETS["tuned"], Table("wdbc.csv", "diagnosis"), Table("Hitters.csv", "Salary"), *WIDE]

load = cache(Table.load)


def split(table: Table, folder: Path, seed: int) -> tuple[Any, ...]:
    """Three quarters of the rows and their target, and the rest with theirs."""
    x, y = load(table, folder)
    order = np.random.default_rng(seed).permutation(len(x))
    training, held = np.split(order, [3 * len(x) // 4])
    return x.iloc[training], y.iloc[training], x.iloc[held], y.iloc[held].to_numpy()


def paper(columns: int, seed: int) -> tuple[Any, ...]:
    random = np.random.default_rng([seed, columns])
    x = chain(random, 2050, columns)[:, random.permutation(columns)]
    y = x[:, :4] @ [1, 2, 3, 4] + random.normal(size=len(x))
    return x[:50], y[:50], x[50:], y[50:]


def weak_signals(count: int, size: float, seed: int) -> tuple[Any, ...]:
    random = np.random.default_rng([seed, count])
    x = chain(random, 2150, 300)
    y = size * x[:, random.permutation(300)[:count]].sum(axis=1) + random.normal(size=len(x))
    return x[:150], y[:150], x[150:], y[150:]


def errors(draw: Any, seed: int) -> list[float]:
    """The held-out error and the seconds of the lasso and then of `auto`, and whether MCP or ridge won."""
    x, y, new_x, new_y = draw(seed)
    figures = []
    for penalty in ("lasso", "auto"):
        start = time.perf_counter()
        model = riata.fit(x, y, penalty=penalty, threads=1, seed=seed)
        seconds = time.perf_counter() - start
        if model.classes is None:
            figures += [np.mean((model.predict(new_x) - new_y) ** 2), seconds]
        else:
            figures += [log_loss(new_y == model.classes[1], model.predict_proba(new_x), labels=[False, True]), seconds]
    return [*figures, model.penalty == "mcp", model.l1_ratio == 0]


def auto(folder: Path, runs: int, only: str) -> None:
    cases = [(f"the paper's, p = {columns}", partial(paper, columns), 2 * runs) for columns in (20, 100, 200)]
    cases += [("300 effects of 0.1", partial(weak_signals, 300, 0.1), runs)]
    cases += [("40 effects of 0.2", partial(weak_signals, 40, 0.2), runs)]
    cases += [(table.name, partial(split, table, folder), runs if table in WIDE else runs // 10) for table in TABLES]
    print_header("data", "error of auto", "over the lasso's", "MCP wins", "ridge wins", "cost in fits")
    for name, draw, count in (case for case in cases if only in case[0]):
        results = over_seeds(partial(errors, draw), range(count))
        lasso, _, own, _, mcp, ridge = results.mean(axis=0)
        error = f"{own:.4g} ± {results[:, 2].std() / np.sqrt(count):.2g}"
        cost = np.median(results[:, 3] / results[:, 1])
        print_row(name, error, f"{own / lasso:.3f}", f"{mcp:.0%}", f"{ridge:.0%}", f"{cost:.1f}")


def coverages(table: Table, folder: Path, seed: int) -> list[float]:
    """The share of new rows that are covered, by the tuning folds' errors and by the assessment's."""
    x, y, new_x, new_y = split(table, folder, seed)
    shares: list[Any] = []
    for assess in (False, True):
        columns = riata.fit(x, y, assess=assess, threads=1, seed=seed).predict(new_x, interval=0.9)
        if "set" in columns:
            assert all(columns["set"])
            shares.append(np.mean([label in own for label, own in zip(new_y, columns["set"], strict=True)]))
        else:
            shares.append(np.mean((columns["lower"] <= new_y) & (new_y <= columns["upper"])))
    return shares


def intervals(folder: Path, runs: int, only: str) -> None:
    print_header("table", "covered at 90%", "with assess")
    for table in (own for own in TABLES if only in own.name):
        shares = over_seeds(partial(coverages, table, folder), range(runs if table in WIDE else runs // 10))
        print_row(table.name, *(f"{share:.1%}" for share in shares.mean(axis=0)))
