"""The false share and the power of `fdr`, where the true variables are known. findings.py runs it."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import riata
from numpy.random import Generator
from simulated import Array, chain, over_seeds, print_header, print_row, target

#: A variable counts as true if it is correlated beyond this with a true one.
SAME = 0.8


def factors(random: Generator, rows: int, columns: int) -> Array:
    """Three factors hold three quarters of the variance."""
    return random.normal(size=(rows, 3)) @ random.normal(size=(3, columns)) + random.normal(size=(rows, columns))


def genotypes(random: Generator, rows: int, columns: int) -> Array:
    """Blocks of 20 variants, in which everyone has two of eight haplotypes, with a few changes."""
    blocks = []
    for _ in range(columns // 20):
        haplotypes = random.random((8, 20)) < random.uniform(0.1, 0.5, 20)
        drawn = haplotypes[random.choice(8, (2, rows), p=random.dirichlet(np.full(8, 2)))]
        blocks.append((drawn ^ (random.random(drawn.shape) < 0.01)).sum(axis=0))
    return np.hstack(blocks).astype(float)


def rare_marks(random: Generator, rows: int, columns: int) -> Array:
    """Each column marks a few rows, and at least one."""
    return np.maximum(random.random((rows, columns)) < 2 / rows, np.eye(rows, columns))


@cache
def real_columns(file: Path, dropped: str) -> Array:
    x = pd.read_csv(file).drop(columns=dropped).select_dtypes("number").to_numpy(float)
    return np.asarray(x[:, x.std(axis=0) > 0])


@dataclass(frozen=True)
class Scenario:
    name: str
    #: The rows and the columns, or else a file and its target.
    source: tuple[Any, Any]
    effects: int
    sd: float
    family: str = "gaussian"
    columns: Callable[..., Array] = chain
    #: What else is done to the data, as `draw` reads it.
    twist: str = ""

    def draw(self, folder: Path, seed: int) -> tuple[Any, Array, dict[str, Any], Array, Array]:
        """The predictors, the target, the options, the predictors as they truly are, and the true ones' positions."""
        random = np.random.default_rng([seed, *self.name.encode()])
        first, second = self.source
        is_real = isinstance(first, str)
        x = real_columns(next(folder.glob(f"*/{first}")), second) if is_real else self.columns(random, first, second)
        rows, columns = x.shape
        subject = np.arange(rows) // 5
        if self.twist == "subjects":
            x = x + 2 * np.take(random.normal(size=x.shape), subject, axis=0) * (np.arange(columns) % 2)
        true = random.choice(columns, self.effects, replace=False)
        terms = (x[:, true] - x[:, true].mean(axis=0)) / x[:, true].std(axis=0)
        terms = np.sqrt(2) * np.cos(1.5 * terms) if self.twist == "curves" else terms
        signal = terms @ (random.uniform(0.5, 1, self.effects) * random.choice([-1, 1], self.effects))
        signal = (signal - signal.mean()) * self.sd / (signal.std() or 1)
        extra: dict[str, Any] = {
            "rare": -3.8,
            "subjects": np.take(random.normal(size=rows), subject),
            "heavy tails": random.standard_t(2.5, rows),
            "skewed": random.lognormal(size=rows),
            "unequal noise": random.normal(size=rows) * x[:, :5].sum(axis=1) / 2,
            "overdispersed": np.log(random.gamma(1.5, 1 / 1.5, rows)),
        }
        y, options = target(random, self.family, signal + extra.get(self.twist, 0))
        given: Any = x
        if self.twist == "gaps":
            is_missing = random.random(x.shape) < np.where(y > np.median(y), 0.3, 0.1)[:, None]
            given = pd.DataFrame(np.where(is_missing, np.nan, x)).add_prefix("x")
        if self.twist == "categories":
            given = pd.DataFrame(x).add_prefix("x")
            for name in given.columns[::2]:
                given[name] = pd.cut(given[name], [-9, -1.5, -0.7, 0, 0.7, 1.5, 9], labels=[*"abcdef"])
        more = {
            "subjects": {"fold_by": subject},
            "weights": {"weights": np.ceil(100 * random.lognormal(0, 0.8, rows))},
            "curves": {"smooth": True},
        }
        return given, y, options | more.get(self.twist, {}), x, true


#: The method's constants were chosen on these.
TUNED = [
    Scenario("200 x 1,000", (200, 1000), 15, 1.7),
    Scenario("100 x 500", (100, 500), 4, 1.2),
    Scenario("1,000 x 100", (1000, 100), 20, 0.7),
    Scenario("logistic, 400 x 500", (400, 500), 10, 2.5, "binomial"),
    Scenario("riboflavin genes, 71 x 4,088", ("riboflavin.csv", "y"), 3, 2),
    Scenario("noise, 100 x 500", (100, 500), 0, 0),
    Scenario("three strong factors, 150 x 500", (150, 500), 6, 2, columns=factors),
]

OTHERS = [
    Scenario("strong factors, logistic, 500 x 200", (500, 200), 5, 2.5, "binomial", factors),
    Scenario("linked genotypes, 600 x 1,000", (600, 1000), 8, 0.8, columns=genotypes),
    Scenario("real genotypes, 125 x 5,488", ("dogs_snp.csv", "cleft_lip"), 3, 1.5),
    Scenario("leukaemia genes, 72 x 7,129", ("golub_leukemia.csv", "class"), 3, 2),
    Scenario("spectra, 60 x 401", ("gasoline_nir.csv", "octane"), 2, 2),
    Scenario("heavy tails, 300 x 500", (300, 500), 6, 1.8, twist="heavy tails"),
    Scenario("unequal noise, 300 x 100", (300, 100), 6, 1.5, twist="unequal noise"),
    Scenario("4% events, 1,500 x 200", (1500, 200), 4, 1.2, "binomial", twist="rare"),
    Scenario("4% events on genotypes, 1,500 x 400", (1500, 400), 3, 1.2, "binomial", genotypes, "rare"),
    Scenario("Cox, 300 x 500", (300, 500), 8, 1.3, "cox"),
    Scenario("Poisson, 300 x 500", (300, 500), 8, 0.8, "poisson"),
    Scenario("overdispersed counts, 400 x 200", (400, 200), 6, 0.8, "poisson", twist="overdispersed"),
    Scenario("5 rows a subject, 400 x 200", (400, 200), 6, 1.5, twist="subjects"),
    Scenario("the same, Cox", (400, 200), 6, 1.5, "cox", twist="subjects"),
    Scenario("sampling weights, 500 x 200", (500, 200), 8, 1, twist="weights"),
    Scenario("a fifth missing, 500 x 50", (500, 50), 6, 1.5, twist="gaps"),
    Scenario("categories, 400 x 100", (400, 100), 6, 0.9, twist="categories"),
    Scenario("curves, 500 x 50", (500, 50), 4, 1, twist="curves"),
    Scenario("gamma, a fifth missing, 500 x 20", (500, 20), 4, 1, "gamma", twist="gaps"),
    Scenario("skewed noise on rare marks, 500 x 500", (500, 500), 0, 0, columns=rare_marks, twist="skewed"),
    Scenario("few rows, 30 x 10", (30, 10), 2, 1.5),
]


def judge(lists: list[list[int]], x: Array, true: Array) -> tuple[float, float]:
    """The false share and the power of some discoveries, each a variable and the others of its cluster.

    The first must itself count as true. A cluster earns power only if all its members are correlated beyond `SAME`.
    """
    unit = (x - x.mean(axis=0)) / x.std(axis=0) / np.sqrt(len(x))
    false, found = 0, np.zeros(len(true), dtype=bool)
    for members in lists:
        is_same = abs(unit[:, members].T @ unit[:, true]) > SAME
        false += not is_same[0].any()
        found |= is_same.any(axis=0) & (abs(unit[:, members].T @ unit[:, members]) > SAME).all()
    return false / max(len(lists), 1), found.sum() / max(len(true), 1)


def run(scenario: Scenario, folder: Path, seed: int) -> list[float]:
    given, y, options, x, true = scenario.draw(folder, seed)
    start = time.perf_counter()
    lasso = riata.fit(given, y, threads=1, **options)
    middle = time.perf_counter()
    model = riata.fit(given, y, threads=1, fdr=0.1, **options)
    cost = (time.perf_counter() - middle) / (middle - start)
    lists = [[int(name[1:]) for name in (first, *model.stand_ins.get(first, []))] for first in model.selected]
    return [*judge(lists, x, true), judge([[int(name[1:])] for name in lasso.selected], x, true)[0], cost]


def main(folder: Path, runs: int, only: str) -> None:
    print_header("scenario", "true", "false share", "power", "the lasso's false share", "cost in fits")
    for scenario in (own for own in TUNED + OTHERS if only in own.name):
        results = over_seeds(partial(run, scenario, folder), range(runs))
        false, power, of_lasso, _ = results.mean(axis=0)
        se = results[:, 0].std() / np.sqrt(runs)
        figures = f"{false:.3f} ± {se:.3f}", f"{power:.2f}", f"{of_lasso:.2f}", f"{np.median(results[:, 3]):.1f}"
        print_row(scenario.name, scenario.effects, *figures)


def against_ipss(folder: Path, runs: int, only: str) -> None:
    from ipss import ipss

    print_header("scenario", "false share of ipss", "its power", "its time over Riata's")
    for scenario in (own for own in TUNED[:5] if only in own.name):
        results = []
        for seed in range(min(runs, 3)):
            x, y, _, _, true = scenario.draw(folder, seed)
            start = time.perf_counter()
            q_values = ipss(x, y, selector="l1", n_jobs=1)["q_values"]
            middle = time.perf_counter()
            riata.fit(x, y, threads=1, fdr=0.1)
            ratio = (middle - start) / (time.perf_counter() - middle)
            results.append([*judge([[column] for column, q in q_values.items() if q <= 0.1], x, true), ratio])
        print_row(scenario.name, *(f"{figure:.2f}" for figure in np.mean(results, axis=0)))
