"""The benchmark's data, made from fixed seeds or read from the folder of public sets."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from gap import martingales
from job import Array, Job, Spec
from scipy import signal, sparse, special

Random = np.random.Generator
Maker = Callable[[Random], Any]


def autoregressive(rows: int, columns: int, correlation: float) -> Maker:
    def make(random: Random) -> Any:
        noise = random.standard_normal((rows, columns))
        noise[:, 1:] *= np.sqrt(1 - correlation**2)
        return signal.lfilter([1], [1, -correlation], noise, axis=1)

    return make


def equicorrelated(rows: int, columns: int, correlation: float) -> Maker:
    def make(random: Random) -> Any:
        shared = np.sqrt(correlation) * random.standard_normal((rows, 1))
        return shared + np.sqrt(1 - correlation) * random.standard_normal((rows, columns))

    return make


def genotypes(rows: int, columns: int, block: int = 20) -> Maker:
    """Counts of 0, 1 or 2 from two haplotypes, linked within blocks."""

    def make(random: Random) -> Any:
        cuts = special.ndtri(random.uniform(0.05, 0.5, columns))
        haplotypes = autoregressive(2 * rows * columns // block, block, 0.95)(random).reshape(2, rows, columns)
        return (haplotypes < cuts).sum(axis=0).astype(float)

    return make


def low_rank(rows: int, columns: int, rank: int) -> Maker:
    def make(random: Random) -> Any:
        shared = random.standard_normal((rows, rank)) @ random.standard_normal((rank, columns)) / np.sqrt(rank)
        return shared + 0.3 * random.standard_normal((rows, columns))

    return make


def words(rows: int, columns: int, draws: int = 80) -> Maker:
    def make(random: Random) -> Any:
        odds = 1 / (np.arange(columns) + 10)
        drawn = random.choice(columns, size=rows * draws, p=odds / odds.sum())
        counts = (np.ones(drawn.size), (np.repeat(np.arange(rows), draws), drawn))
        return sparse.csc_matrix(counts, shape=(rows, columns))

    return make


def tf_idf(rows: int, columns: int) -> Maker:
    def make(random: Random) -> Any:
        counts = words(rows, columns)(random)
        weighted = counts.multiply(1 + np.log((1 + rows) / (1 + counts.getnnz(axis=0))))
        return sparse.csc_matrix(weighted.multiply(1 / np.sqrt(weighted.power(2).sum(axis=1))))

    return make


def dummies(rows: int, categories: int, levels: int) -> Maker:
    def make(random: Random) -> Any:
        columns = random.integers(levels, size=(rows, categories)) + levels * np.arange(categories)
        ones = (np.ones(columns.size), (np.repeat(np.arange(rows), categories), columns.ravel()))
        return sparse.csc_matrix(ones, shape=(rows, categories * levels))

    return make


def with_copies(source: Maker, share: float) -> Maker:
    """This share of the columns is replaced by copies of the column before, some with a few cells changed."""

    def make(random: Random) -> Any:
        x = source(random)
        for column in np.flatnonzero(random.random(x.shape[1] - 1) < share):
            changed = random.random(len(x)) < random.choice([0, 0.002, 0.02])
            x[:, column + 1] = np.where(changed, x[:, column + 1], x[:, column])
        return x

    return make


def digits(_: Random) -> Any:
    from sklearn.datasets import load_digits

    x, y = load_digits(return_X_y=True)
    return x[:, x.std(axis=0) > 0], y.astype(float)


@dataclass(frozen=True)
class Workload:
    """`source` makes X, or X and the target, or is a public set's file and target column."""

    source: Maker | tuple[str, str]
    true_terms: int = 20
    family: str = "gaussian"
    l1_ratio: float = 1.0
    group_size: int = 1
    storage: str = "F"
    precision: str = "float64"
    weighted: bool = False
    task: str = "cv"
    method: str | None = None
    dropped: tuple[str, ...] = ()
    outputs: int = 1
    penalty: str = "lasso"
    levels: int = 0
    #: A factor on the true coefficients.
    signal: float = 1.0

    def make(self, name: str, data: Path) -> Job:
        random = np.random.default_rng(zlib.crc32(name.split(":")[0].encode()))
        made = read_public(data, *self.source, self.dropped) if isinstance(self.source, tuple) else self.source(random)
        x, y = made if isinstance(made, tuple) else (made, None)
        rows, columns = x.shape
        weights = np.asarray(random.uniform(0.2, 2, rows)) if self.weighted else np.ones(rows)
        share = weights / weights.sum()
        # An estimator's penalty is on the columns as they come, and sparse ones come unscaled.
        x = x if sparse.issparse(x) and self.task.startswith("Logistic") else standardize(x, share)
        y = self.draw_target(x, random) if y is None else y
        if self.family == "gaussian":
            y = standardize(np.c_[y], share).squeeze()
        pull = (x.T @ (share[:, None] * self.null_residuals(y, share))).reshape(columns // self.group_size, -1)
        top = np.sqrt((pull**2).sum(axis=1) / self.group_size).max() / max(self.l1_ratio, 1e-3)
        grid = top * np.geomspace(1, 1e-4 if rows > columns else 1e-2, 100)
        lambdas = {"single": grid[50:51], "RidgeCV": grid * rows}.get(self.task, grid)
        folds = np.empty(rows, dtype=np.int32)
        shuffled = random.permutation(rows)
        order = shuffled[np.argsort(y[shuffled], kind="stable")] if self.family.endswith("nomial") else shuffled
        folds[order] = np.arange(rows) % 10
        spec = Spec(
            self.task,
            self.method,
            self.family,
            self.l1_ratio,
            self.group_size,
            rows,
            columns,
            "sparse" if sparse.issparse(x) else self.storage,
            self.precision,
            self.weighted,
            lambdas.tolist(),
            self.penalty,
            self.levels,
        )
        return Job(spec, x.astype(self.precision), y, weights, folds)

    def null_residuals(self, y: Array, share: Array) -> Array:
        if self.family == "cox":
            return martingales(y, np.zeros((len(y), 1, 1)))[:, 0]
        targets = np.eye(self.outputs)[y.astype(int)] if self.family == "multinomial" else np.c_[y]
        return np.asarray((targets - share @ targets) / (share @ targets if self.family == "gamma" else 1))

    def draw_target(self, x: Any, random: Random) -> Array:
        blocks = x.shape[1] // self.group_size
        candidates = min(2000, blocks) if sparse.issparse(x) and not self.levels else blocks
        coefficients = np.zeros((x.shape[1] // self.group_size, self.group_size, self.outputs))
        chosen = random.choice(candidates, self.true_terms, replace=False)
        coefficients[chosen] = random.choice([-1.0, 1.0], (self.true_terms, self.group_size, self.outputs))
        predictor = (
            self.signal
            * standardize(x @ coefficients.reshape(-1, self.outputs), np.full(x.shape[0], 1 / x.shape[0])).squeeze()
        )

        def survival() -> Array:
            times, censoring = random.exponential(np.exp(-1.5 * predictor)), random.exponential(3, predictor.size)
            return np.column_stack([np.minimum(times, censoring), times < censoring])

        draws: dict[str, Callable[[], Any]] = {
            "gaussian": lambda: predictor + random.standard_normal(predictor.shape) / np.sqrt(3),
            "binomial": lambda: random.random(predictor.size) < special.expit(2 * predictor),
            "multinomial": lambda: np.argmax(2 * predictor + random.gumbel(size=predictor.shape), axis=1),
            "poisson": lambda: random.poisson(np.exp(0.5 + predictor)),
            "gamma": lambda: random.gamma(3, np.exp(predictor)),
            "cox": survival,
        }
        return np.asarray(draws[self.family](), dtype=float)


def standardize(x: Any, share: Array) -> Any:
    """Unit variance; a dense matrix is centred too."""
    means = x.T @ share
    if not sparse.issparse(x):
        x = x - means
        return x / np.maximum(np.sqrt(share @ x**2), 1e-12)
    deviations = np.sqrt(x.multiply(x).T @ share - means**2)
    return sparse.csc_matrix(x @ sparse.diags(1 / np.where(deviations > 0, deviations, 1)))


def read_public(data: Path, file: str, target: str, dropped: tuple[str, ...]) -> tuple[Array, Array]:
    cells = np.loadtxt(data / file, delimiter=",", dtype=str, comments=None)
    place = list(cells[0]).index(target)
    labels, codes = np.unique(cells[1:, place], return_inverse=True)
    y = codes if len(labels) <= 4 else cells[1:, place]
    return cells[1:, ~np.isin(cells[0], [target, *dropped])].astype(float), y.astype(float)


MAIN = {
    "tiny": Workload(autoregressive(50, 200, 0.5), 4),
    "tall": Workload(autoregressive(100_000, 200, 0.5)),
    "square": Workload(autoregressive(2000, 2000, 0.8), 50),
    "wide": Workload(autoregressive(500, 20_000, 0.5)),
    "wide-correlated": Workload(equicorrelated(300, 10_000, 0.6)),
    "wide-net": Workload(autoregressive(300, 10_000, 0.8), l1_ratio=0.5),
    "wide-ridge": Workload(autoregressive(300, 10_000, 0.5), 200, l1_ratio=0.0),
    "tall-logistic": Workload(autoregressive(50_000, 100, 0.5), family="binomial"),
    "wide-logistic": Workload(autoregressive(500, 20_000, 0.5), family="binomial"),
    "sparse": Workload(words(5000, 30_000), 100),
    "sparse-logistic": Workload(words(5000, 30_000), 100, family="binomial"),
    "group": Workload(autoregressive(500, 5000, 0.5), 10, group_size=5),
    "diabetes": Workload(("paper/diabetes.csv", "Y")),
    "riboflavin": Workload(("wide/riboflavin.csv", "y")),
    "leukemia": Workload(("wide/golub_leukemia.csv", "class"), family="binomial"),
    "spam": Workload(("paper/spambase.csv", "spam"), family="binomial"),
}

#: Written after the engine was tuned on the others.
FRESH = {
    "cohort": Workload(autoregressive(4200, 330, 0.65), 25, family="binomial", storage="C"),
    "long-wide": Workload(autoregressive(1500, 12_000, 0.4), 40),
    "linked-genotypes": Workload(genotypes(1100, 9000, 30), 15),
    "rank-12": Workload(low_rank(450, 6500, 12), 12, l1_ratio=0.6),
    "weighted-survey": Workload(equicorrelated(30_000, 90, 0.3), 15, weighted=True, storage="C"),
    "float32": Workload(autoregressive(16_000, 70, 0.4), 12, family="binomial", precision="float32"),
    "brief-texts": Workload(words(7000, 20_000, 35), 60, family="binomial"),
    "group-of-4": Workload(autoregressive(700, 3200, 0.4), 8, group_size=4),
    "wine": Workload(("paper/wine_white.csv", "quality")),
    "cancer": Workload(("paper/wdbc.csv", "diagnosis"), family="binomial"),
    "gasoline": Workload(("wide/gasoline_nir.csv", "octane")),
    "tumours": Workload(("wide/khan_srbct.csv", "class"), family="multinomial", outputs=4),
}

NO_FOLDS = {
    f"{name}:{task}": replace(MAIN[name], task=task)
    for task in ("path", "single")
    for name in ("tall", "wide", "tall-logistic", "wide-logistic", "sparse")
} | {f"{name}:ridge-cv": replace(MAIN[name], l1_ratio=0.0, task="RidgeCV") for name in ("tall", "wide")}

PAPER = {f"simulated-{columns}": Workload(autoregressive(50, columns, 0.5), 4) for columns in (20, 100, 200)} | {
    "wine": Workload(("paper/wine_white.csv", "quality")),
    "boston": Workload(("paper/boston.csv", "medv"), dropped=("chas", "rad")),
    "abalone": Workload(("paper/abalone.csv", "Rings"), dropped=("Sex",)),
    "cancer": Workload(("paper/wdbc.csv", "diagnosis"), family="binomial"),
    "spam": MAIN["spam"],
    "ionosphere": Workload(("paper/ionosphere.csv", "class"), family="binomial", dropped=("a1", "a2")),
}

METHODS = {
    f"{name}:{method}": replace(workload, method=method)
    for name, workload in PAPER.items()
    for method in ("standard-neural", "voting-neural", "voting", "restricted-neural")
}

FAMILIES = {
    f"{shape}:{name}": Workload(source, **options)
    for name, options in dict[str, dict[str, Any]](
        multinomial={"family": "multinomial", "outputs": 4},
        poisson={"family": "poisson"},
        gamma={"family": "gamma"},
        cox={"family": "cox"},
        several={"outputs": 4},
        relaxed={"penalty": "relaxed"},
        mcp={"penalty": "mcp"},
    ).items()
    for shape, source in [("tall", autoregressive(20_000, 60, 0.5)), ("wide", autoregressive(300, 6000, 0.5))]
}


def as_default(workloads: dict[str, Workload]) -> dict[str, Workload]:
    return {name: replace(workload, task="default") for name, workload in workloads.items()}


def classes(source: Any, count: int, true_terms: int = 20, **options: Any) -> Workload:
    return Workload(source, true_terms, family="multinomial", outputs=count, **options)


#: Shapes on which one mechanism or another decides the time.
AWKWARD = as_default(
    {
        "mid-logistic": Workload(autoregressive(3000, 1000, 0.5), family="binomial"),
        "near-square": Workload(autoregressive(2200, 2000, 0.5)),
        "copied-genotypes": Workload(with_copies(genotypes(1800, 10_000), 0.5)),
        "10-classes": classes(autoregressive(3000, 200, 0.5), 10),
        "50-classes": classes(autoregressive(2000, 30, 0.5), 50),
        "20-topics": classes(tf_idf(2000, 10_000), 20, 100),
        "khan-ridge": classes(("wide/khan_srbct.csv", "class"), 4, l1_ratio=0.0),
        "5-classes-ridge": classes(autoregressive(100, 10_000, 0.5), 5, l1_ratio=0.0),
        "square-ridge": Workload(autoregressive(2000, 2000, 0.5), l1_ratio=0.0),
        "30-categories": Workload(dummies(20_000, 30, 30), 100, family="binomial", levels=30),
        "500-levels": Workload(dummies(50_000, 1, 500), 250, family="binomial", levels=500),
        "50000-levels": Workload(dummies(200_000, 1, 50_000), 25_000, levels=50_000),
        "cox-net": Workload(autoregressive(300, 5000, 0.5), family="cox", l1_ratio=0.1),
    }
) | {
    f"{name}:{task}": classes(source, count, true_terms, l1_ratio=0.0, task=task, storage="C")
    for name, task, (source, count, true_terms) in [
        ("digits", "LogisticRegression", (digits, 10, 0)),
        ("10-classes", "LogisticRegression", (autoregressive(10_000, 300, 0.5), 10, 20)),
        ("20-topics", "LogisticRegression", (tf_idf(10_000, 30_000), 20, 1000)),
        ("digits", "LogisticRegressionCV", (digits, 10, 0)),
    ]
}

SETS = {
    "default": as_default(MAIN),
    "same-work": MAIN,
    "fresh": as_default(FRESH),
    "awkward": AWKWARD,
    "families": as_default(FAMILIES),
    "no-folds": NO_FOLDS,
    "methods": METHODS,
}
