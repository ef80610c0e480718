"""scikit-learn's ridge regression."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer, make_scorer, r2_score

from .. import _native
from .._fitting import fit, prepare
from .._inputs import Array
from ._base import LEAST_RIDGE, SeveralTargets, estimator, unscaled
from ._tuning import Metadata, Tuned, is_routing, make_splits, take_rows


def _options(fit_intercept: bool, weights: Any, positive: bool = False) -> dict[str, Any]:
    # scikit-learn solves ridge directly, so its answers are tight whatever its `tol`.
    ridge = {"family": "gaussian", "l1_ratio": 0.0, "convention": "sum", "weights": weights}
    return ridge | unscaled(1e-10, fit_intercept, positive)


class _Ridge(SeveralTargets):
    def _fit_at(self, X: Any, y: Any, alpha: Any, options: dict[str, Any]) -> None:
        alphas, count = np.ravel(alpha).astype(float), y.size // len(y)
        if len(alphas) not in (1, count):
            raise ValueError(f"there are {len(alphas)} values of alpha for {count} targets")
        alphas[alphas == 0] = LEAST_RIDGE
        self._fit_each(y, lambda index, target: fit(X, target, lambdas=alphas[index % len(alphas)], **options))


@estimator
class Ridge(_Ridge):
    """Ridge at one `alpha`, or one for each target, as `sklearn.linear_model.Ridge`."""

    alpha: Any = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    positive: bool = False
    copy_X: bool = True
    max_iter: int | None = None
    tol: float = 1e-4
    solver: str = "auto"
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits each column of `y`."""
        X, y, weights = self._validate(X, y, sample_weight, multi_output=True, y_numeric=True)
        self._fit_at(X, y, self.alpha, _options(self.fit_intercept, weights, self.positive))
        self.n_iter_, self.solver_ = np.ones(y.size // len(y), dtype=int), "riata"
        return self


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer, which wants an estimator, score predictions that are made already."""

    def predict(self, X: Array) -> Array:
        return X


@estimator
class RidgeCV(_Ridge, Tuned):
    """Ridge tuned by leave-one-out, or by the folds of `cv`, as `sklearn.linear_model.RidgeCV`."""

    alphas: Any = (0.1, 1.0, 10.0)
    _: KW_ONLY
    fit_intercept: bool = True
    scoring: Any = None
    cv: Any = None
    gcv_mode: str | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Chooses `alpha_`, and fits there. `groups` goes to the splitter."""
        X, y, weights = self._validate(X, y, sample_weight, multi_output=True, y_numeric=True, ensure_min_samples=2)
        alphas, options = np.ravel(self.alphas).astype(float), _options(self.fit_intercept, weights)
        for_splitter, for_scorer = self._route("fit", weights, params)
        if self.cv is None:
            scores = self._leave_one_out(X, y, alphas, options, for_scorer)
        elif self.store_cv_results or self.alpha_per_target:
            option = "store_cv_results" if self.store_cv_results else "alpha_per_target"
            raise ValueError(f"cv!=None and {option}=True are incompatible")
        else:
            splits = make_splits(self, self.cv, X, y, for_splitter)
            scores = np.mean([self._score_split(X, y, weights, alphas, split, for_scorer) for split in splits], axis=0)
        # As in scikit-learn, a score that is NaN ranks last.
        best = np.nan_to_num(scores, nan=-np.inf).argmax(axis=0)
        self.alpha_, self.best_score_ = alphas[best], np.fmax.reduce(scores, axis=0)
        self._fit_at(X, y, self.alpha_, options)
        return self

    def _scorer(self) -> Any:
        if self.scoring is not None:
            return get_scorer(self.scoring)
        scorer = make_scorer(r2_score)
        return scorer.set_score_request(sample_weight=True) if is_routing() else scorer

    def _score_split(self, X: Any, y: Any, weights: Any, alphas: Array, split: Any, metadata: Metadata) -> list[float]:
        """Each alpha's score on one split's held-out rows."""
        training, held = (take_rows({"X": X, "y": y, "sample_weight": weights}, rows, len(y)) for rows in split)
        for_scorer = take_rows(metadata, split[1], len(y))
        fits = (Ridge(alpha, fit_intercept=self.fit_intercept).fit(**training) for alpha in alphas)
        return [self._scorer()(ridge, held["X"], held["y"], **for_scorer) for ridge in fits]

    def _leave_one_out(self, X: Any, y: Any, alphas: Array, options: dict[str, Any], metadata: Metadata) -> Array:
        """Each alpha's score, with a column for each target under `alpha_per_target`."""
        targets, steps = y.reshape(len(y), -1).T.astype(float), np.unique(-alphas, return_inverse=True)[1]
        results = np.empty((len(alphas), *targets.shape))
        for index, target in enumerate(targets):
            with prepare(X, target, options | {"lambdas": alphas}) as call:
                predictions = _native.leave_one_out(call)
            for place, step in enumerate(steps):
                results[place, index] = predictions[step]
        weights, apart = options["weights"], self.alpha_per_target and len(targets) > 1
        if self.scoring is None:
            results -= targets
            results *= results if weights is None else results * weights
            scores = -results.mean(axis=2 if apart else (1, 2))
        else:
            scorer = self._scorer()
            parts: list[Any] = list(range(len(targets))) if apart or y.ndim == 1 else [slice(None)]
            table = [[scorer(_Echo(), row[part].T, targets[part].T, **metadata) for part in parts] for row in results]
            scores = np.array(table) if apart else np.array(table)[:, 0]
        if self.store_cv_results:
            self.cv_results_ = results.T.reshape(*y.shape, len(alphas))
        return np.asarray(scores)
