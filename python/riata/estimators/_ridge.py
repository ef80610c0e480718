"""scikit-learn's ridge regression."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV

from .. import _native
from .._fitting import fit, prepare
from .._inputs import Array
from ._base import SeveralTargets, estimator, unscaled


def _options(fit_intercept: bool, weights: Any, positive: bool = False) -> dict[str, Any]:
    # scikit-learn solves ridge directly, so its answers are tight whatever its `tol`.
    ridge = {"family": "gaussian", "l1_ratio": 0.0, "convention": "sum", "weights": weights}
    return ridge | unscaled(1e-10, fit_intercept, positive)


class _Ridge(SeveralTargets):
    def _fit_at(self, X: Any, y: Any, alpha: Any, options: dict[str, Any]) -> None:
        alphas, count = np.ravel(alpha).astype(float), y.size // len(y)
        if len(alphas) not in (1, count):
            raise ValueError(f"there are {len(alphas)} values of alpha for {count} targets")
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
class RidgeCV(_Ridge):
    """Ridge tuned by leave-one-out, or by the folds of `cv`, as `sklearn.linear_model.RidgeCV`."""

    alphas: Any = (0.1, 1.0, 10.0)
    _: KW_ONLY
    fit_intercept: bool = True
    scoring: Any = None
    cv: Any = None
    gcv_mode: str | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Chooses `alpha_`, and fits there. `groups` goes to the splitter."""
        X, y, weights = self._validate(X, y, sample_weight, multi_output=True, y_numeric=True, ensure_min_samples=2)
        alphas, options = np.ravel(self.alphas).astype(float), _options(self.fit_intercept, weights)
        if self.cv is None:
            scores = self._leave_one_out(X, y, alphas, options)
            self.alpha_, self.best_score_ = alphas[scores.argmax(axis=0)], scores.max(axis=0)
        elif self.store_cv_results or self.alpha_per_target:
            raise ValueError("store_cv_results and alpha_per_target need cv=None")
        else:
            ridge, splits = Ridge(fit_intercept=self.fit_intercept), self._splits(self.cv, X, y, groups)
            search = GridSearchCV(ridge, {"alpha": alphas}, cv=splits, scoring=self.scoring, refit=False)
            search.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
            self.alpha_, self.best_score_ = search.best_params_["alpha"], search.best_score_
        self._fit_at(X, y, self.alpha_, options)
        return self

    def _leave_one_out(self, X: Any, y: Any, alphas: Array, options: dict[str, Any]) -> Array:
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
            scorer = get_scorer(self.scoring)
            parts: list[Any] = list(range(len(targets))) if apart or y.ndim == 1 else [slice(None)]
            extra = {} if weights is None else {"sample_weight": weights}
            table = [[scorer(_Echo(), row[part].T, targets[part].T, **extra) for part in parts] for row in results]
            scores = np.array(table) if apart else np.array(table)[:, 0]
        if self.store_cv_results:
            self.cv_results_ = results.T.reshape(*y.shape, len(alphas))
        return np.asarray(scores)
