"""Default calls of random shape, family, storage and options. A seed decides each."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from workloads import Maker, Random, Workload, autoregressive, equicorrelated, genotypes, low_rank, words

REAL = [
    Workload(("paper/diabetes.csv", "Y")),
    Workload(("paper/wine_white.csv", "quality")),
    Workload(("paper/abalone.csv", "Rings"), dropped=("Sex",)),
    Workload(("paper/wdbc.csv", "diagnosis"), family="binomial"),
    Workload(("paper/spambase.csv", "spam"), family="binomial"),
    Workload(("paper/ionosphere.csv", "class"), family="binomial", dropped=("a1", "a2")),
    Workload(("wide/riboflavin.csv", "y")),
    Workload(("wide/gasoline_nir.csv", "octane")),
    Workload(("wide/golub_leukemia.csv", "class"), family="binomial"),
    Workload(("wide/khan_srbct.csv", "class"), family="multinomial", outputs=4),
]

FAMILIES = ["gaussian", "gaussian", "gaussian", "binomial", "binomial", "multinomial", "poisson", "gamma", "cox"]


def pick(random: Random, choices: list[Any]) -> Any:
    return choices[random.integers(len(choices))]


def draw_columns(random: Random, most_cells: float) -> tuple[Maker, int]:
    """What makes X, and its number of columns, which is a multiple of 20."""
    cells = np.exp(random.uniform(np.log(5000), np.log(most_cells)))
    rows = int(np.exp(random.uniform(np.log(60), np.log(cells / 20))))
    columns = 20 * max(1, round(cells / rows / 20))
    makers = [
        autoregressive(rows, columns, random.uniform(0, 0.95)),
        autoregressive(rows, columns, 0.5),
        equicorrelated(rows, columns, random.uniform(0.1, 0.8)),
        low_rank(rows, columns, int(random.integers(2, 20))),
        genotypes(rows, columns),
        words(rows, columns, int(np.clip(columns // 10, 4, 60))),
    ]
    return pick(random, makers), columns


def draw(seed: int, most_cells: float) -> Workload:
    """One in five is a real table."""
    random = np.random.default_rng(seed)
    options: dict[str, Any] = {"task": "default", "l1_ratio": pick(random, [1.0, 1.0, 1.0, 1.0, 0.5, 0.2, 0.0])}
    if random.random() < 0.2:
        workload: Workload = pick(random, REAL)
        return replace(workload, **options)
    source, columns = draw_columns(random, most_cells)
    family = pick(random, FAMILIES)
    has_outputs = family == "multinomial" or (family == "gaussian" and random.random() < 0.1)
    is_grouped = family in ("gaussian", "binomial") and not has_outputs and random.random() < 0.15
    group_size = pick(random, [2, 4, 5]) if is_grouped else 1
    return Workload(
        source,
        true_terms=min(int(np.exp(random.uniform(0, np.log(60)))), columns // group_size),
        family=family,
        outputs=int(random.integers(3, 7)) if has_outputs else 1,
        group_size=group_size,
        storage=pick(random, ["F", "C"]),
        weighted=family != "cox" and random.random() < 0.15,
        signal=float(np.exp(random.uniform(np.log(0.3), np.log(1.5)))),
        **options,
    )


#: The race's workloads.
RANDOM = {f"random-{seed}": draw(seed, 5e5) for seed in range(200)}
