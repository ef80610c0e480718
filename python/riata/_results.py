"""The parts of a result."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _inputs, _native
from ._inputs import Array


@dataclass(frozen=True, eq=False)
class Path:
    """Solutions along a grid of lambda, from the largest down."""

    lambdas: Array = field(repr=False)
    #: Lambdas by predictors, in the data's units. With several classes or targets, lambdas by those by predictors.
    coef: Array = field(repr=False)
    intercept: Array = field(repr=False)
    #: Each solution's duality gap, relative to the null model's loss.
    gap: Array = field(repr=False)
    #: The share of the training deviance that each solution explains.
    explained: Array = field(repr=False)
    #: The columns of `coef`. None from `riata.path` on a bare matrix.
    feature_names: list[str] | None = field(default=None, repr=False)

    @classmethod
    def _of(cls, arrays: tuple[Any, ...], feature_names: list[str] | None) -> Path:
        lambdas, coef, intercept, gap, explained = map(np.asarray, arrays)
        if coef.shape[1] == 1:
            coef, intercept = coef[:, 0], intercept[:, 0]
        return cls(lambdas, coef, intercept, gap, explained, feature_names)

    def __repr__(self) -> str:
        return f"<Path of {self.coef.shape[0]} lambdas by {self.coef.shape[-1]} predictors>"


@dataclass(frozen=True, eq=False)
class Curve:
    """The folds' scores for one `l1_ratio`. Its best value is a tuning score, not performance."""

    l1_ratio: float
    #: With the penalty `auto`, the one that this curve is of.
    penalty: str | None
    #: For a relaxed fit, the penalised solution's share in its blend with the refit.
    blend: float | None
    lambda_min: float
    lambda_1se: float
    lambdas: Array = field(repr=False)
    mean: Array = field(repr=False)
    se: Array = field(repr=False)
    #: Folds by lambdas. Empty in a model that was loaded or unpickled.
    fold_scores: Array = field(repr=False)

    @classmethod
    def _of(cls, saved: dict[str, Any], fold_scores: Any) -> Curve:
        arrays: dict[str, Any] = {key: np.array(saved[key]) for key in ("lambdas", "mean", "se")}
        arrays |= {key: saved.get(key) for key in ("blend", "penalty")}
        return cls(**(saved | arrays), fold_scores=np.array(fold_scores))


@dataclass(frozen=True, eq=False)
class CrossValidation(Curve):
    """The chosen `l1_ratio`'s curve, and how it was made."""

    measure: str
    #: A curve for each `l1_ratio` and blend that was tried.
    curves: list[Curve] = field(repr=False)
    #: Each row's fold, or -1; with repeats, a row of these for each. Empty in a loaded or unpickled model.
    fold_ids: NDArray[np.int32] = field(repr=False)
    #: With `keep_folds`, each row's expected target or probabilities from the folds that held it out, at the chosen
    #: lambda. They helped to choose it, so scores made from them are a little flattering.
    predictions: Array = field(repr=False)


class Comparison(dict[str, Any]):
    """What `riata compare --json` prints, as a dictionary that shows itself as a table."""

    def __init__(self, figures: dict[str, Any], table: str, page: str, files: list[str]) -> None:
        self._files = files
        super().__init__(figures)
        self._table, self._page = table, page

    def __repr__(self) -> str:
        return self._table

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes the comparison as a self-contained HTML page."""
        _inputs.require_apart(path, self._files)
        _native.write_text(path, self._page)


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each row's linear predictor, as `baseline` plus its row of `contributions`."""

    #: The linear predictor of a row that is average in every variable.
    baseline: float
    #: The selected variables, then the offset if there is one.
    names: list[str]
    #: Rows by `names`: how far each variable moves each row from the baseline.
    contributions: Array = field(repr=False)
    #: Rows by k: the positions in `names` of those that move the row most, largest first.
    largest: NDArray[np.uintp] = field(repr=False)
    #: For each row, the sum of the remaining contributions.
    others: Array = field(repr=False)
    #: For each row of a table, any reasons to trust its prediction less. Empty for a bare matrix.
    flags: list[list[str]] = field(repr=False)

    def __len__(self) -> int:
        return len(self.others)

    def __getitem__(self, row: int) -> dict[str, float]:
        """The k variables that move one row most, with their contributions."""
        return {self.names[index]: float(self.contributions[row, index]) for index in self.largest[row]}


class Plot(str):
    """The text of an SVG image, which a notebook displays."""

    def _repr_svg_(self) -> str:
        return str(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the image, whole or not at all."""
        _native.write_text(path, self)
