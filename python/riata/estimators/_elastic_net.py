"""scikit-learn's lasso and elastic net."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._fitting import fit
from .._inputs import Array
from .._model import Model
from ._base import Regressor, SeveralTargets, estimator, unscaled
from ._tuning import Tuned, make_splits


@estimator
class _Steered:
    """Of these, only `fit_intercept` and `positive` change the answer. The rest steer scikit-learn's solver."""

    _: KW_ONLY
    fit_intercept: bool = True
    positive: bool = False
    tol: float = 1e-4
    precompute: Any = False
    copy_X: bool = True
    max_iter: int = 1000
    random_state: Any = None
    selection: str = "cyclic"

    def _fit(self, X: Any, y: Any, weights: Any, **options: Any) -> Model:
        options |= unscaled(self.tol, self.fit_intercept, self.positive)
        return fit(X, y, family="gaussian", convention="mean", weights=weights, **options)


def _absolute_gap(gap: float, model: Model, y: Array, weights: Any) -> float:
    """Riata's gap is relative to the null model's loss, and scikit-learn's is not."""
    return gap * float(np.average((y - model.null_intercept) ** 2, weights=weights)) / 2


@estimator
class _Fixed(_Steered, SeveralTargets):
    alpha: float = 1.0
    _: KW_ONLY
    warm_start: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fits each column of `y` at `alpha`."""
        X, y, weights = self._validate(X, y, sample_weight, multi_output=True, y_numeric=True)
        gaps = []

        def fit_one(_: int, target: Array) -> Model:
            model = self._fit(X, target, weights, lambdas=float(self.alpha), l1_ratio=float(self.l1_ratio))
            gaps.append(_absolute_gap(model.gap, model, target, weights))
            return model

        several = len(self._fit_each(y, fit_one)) > 1
        self.dual_gap_ = np.array(gaps) if several else gaps[0]
        self.n_iter_ = [1] * len(gaps) if several else 1
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix."""
        return sparse.csr_matrix(self.coef_)


class Lasso(_Fixed):
    """The lasso at one `alpha`, as `sklearn.linear_model.Lasso`."""

    l1_ratio = 1.0


@estimator
class ElasticNet(_Fixed):
    """The elastic net at one `alpha`, as `sklearn.linear_model.ElasticNet`."""

    _: KW_ONLY
    l1_ratio: float = 0.5


@estimator
class _Tuned(_Steered, Regressor, Tuned):
    _: KW_ONLY
    eps: float = 1e-3
    alphas: Any = 100
    precompute: Any = "auto"
    cv: Any = None
    verbose: int = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Chooses `alpha_` by cross-validation, and fits there. `groups` goes to the splitter."""
        X, y, weights = self._validate(X, y, sample_weight, y_numeric=True)
        ratios, automatic = np.atleast_1d(self.l1_ratio).astype(float), isinstance(self.alphas, Integral)
        if automatic and ratios.min() < 1e-3:
            raise ValueError("an automatic grid needs an l1_ratio of 0.001 or more; list the values in alphas")
        grid = {"lambda_count" if automatic else "lambdas": self.alphas}
        if automatic and self.alphas != 1:
            grid["lambda_end"] = self.eps
        splits = make_splits(self, self.cv, X, y, self._route("fit", weights, params)[0])
        model = self._fit(X, y, weights, l1_ratio=ratios, splits=splits, **grid)
        assert model.cv is not None
        curves = model.cv.curves
        # Riata solves a repeated value once, and scikit-learn reports it as often as it was given.
        steps = slice(None) if automatic else np.unique(-np.sort(self.alphas)[::-1], return_inverse=True)[1]
        errors = np.array([curve.fold_scores.T[steps] for curve in curves])
        grids = np.array([curve.lambdas[steps] for curve in curves])
        mix, step = np.unravel_index(errors.mean(axis=2).argmin(), grids.shape)
        self.mse_path_, self.alpha_ = np.squeeze(errors), grids[mix, step]
        self.alphas_ = grids if automatic and len(ratios) > 1 else grids[0]
        if not isinstance(self, LassoCV):
            self.l1_ratio_ = ratios[mix]
        # scikit-learn weighs the folds equally, so its choice can differ from the model's.
        if ratios[mix] != model.l1_ratio:
            model = self._fit(X, y, weights, l1_ratio=ratios[mix], lambdas=self.alpha_)
        place = np.flatnonzero(model.path.lambdas == self.alpha_)[0]
        self.coef_, self.intercept_ = model.path.coef[place].copy(), model.path.intercept[place]
        self.dual_gap_, self.n_iter_ = _absolute_gap(model.path.gap[place], model, y, weights), 1
        return self


class LassoCV(_Tuned):
    """The cross-validated lasso, as `sklearn.linear_model.LassoCV`."""

    l1_ratio = 1.0


@estimator
class ElasticNetCV(_Tuned):
    """The cross-validated elastic net, as `sklearn.linear_model.ElasticNetCV`."""

    _: KW_ONLY
    l1_ratio: Any = 0.5
