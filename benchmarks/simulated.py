"""What the simulations of findings share: columns, targets, and running many seeds."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]


def chain(random: Generator, rows: int, columns: int, correlation: float = 0.5) -> Array:
    """Standard normal columns whose correlation falls as a power of their distance."""
    x = random.normal(size=(columns, rows))
    for column in range(1, columns):
        x[column] = correlation * x[column - 1] + np.sqrt(1 - correlation**2) * x[column]
    return x.T


def target(random: Generator, family: str, predictor: Array) -> tuple[Array, dict[str, Any]]:
    """A target with this linear predictor, and the options that fit it. About a third of the times are censored."""
    if family == "binomial":
        return (predictor + random.logistic(size=len(predictor)) > 0) * 1, {}
    if family == "poisson":
        return random.poisson(np.exp(predictor)), {"family": family}
    if family == "gamma":
        return random.gamma(2, np.exp(predictor) / 2), {"family": family}
    if family == "cox":
        time, limit = random.exponential(np.exp(-predictor)), random.exponential(3, len(predictor))
        return np.minimum(time, limit), {"event": (time < limit) * 1}
    return predictor + random.normal(size=len(predictor)), {}


def over_seeds(run: Callable[[int], Any], seeds: Iterable[int]) -> Array:
    with ProcessPoolExecutor() as pool:
        return np.array([*pool.map(run, seeds, chunksize=10)], dtype=float)


def print_row(*cells: Any) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")
