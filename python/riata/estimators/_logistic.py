"""scikit-learn's logistic regression."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.metrics import get_scorer
from sklearn.utils.class_weight import compute_class_weight

from .._fitting import fit
from .._inputs import Array
from .._model import Model
from ._base import Classifier, estimator, unscaled

#: scikit-learn's scores that the engine computes itself: its measure, and that as `base + factor * value`.
_MEASURES = {
    "accuracy": ("error", 1.0, -1.0),
    "neg_log_loss": ("deviance", 0.0, -0.5),
    "neg_brier_score": ("mse", 0.0, -1.0),
    "roc_auc": ("auc", 0.0, 1.0),
}


@estimator
class _Logistic(Classifier):
    _: KW_ONLY
    fit_intercept: bool = True
    class_weight: Any = None
    solver: str = "lbfgs"
    intercept_scaling: float = 1
    tol: float = 1e-4
    dual: bool = False
    max_iter: int = 100
    random_state: Any = None
    verbose: int = 0
    n_jobs: int | None = None

    def _ratios(self, given: Any) -> Array:
        """The mixes to try. The older `penalty` overrules them."""
        fixed = {"l1": 1.0, "l2": 0.0, None: 0.0}
        if self.penalty not in (*fixed, "elasticnet", "deprecated"):
            raise ValueError(f"penalty cannot be {self.penalty!r}; choose from 'l1', 'l2', 'elasticnet' and None")
        unset = given is None or isinstance(given, str)
        if unset and self.penalty == "elasticnet":
            raise ValueError("penalty='elasticnet' needs the mix of penalties to be given")
        return np.atleast_1d(fixed.get(self.penalty, 0.0 if unset else given)).astype(float)

    @property
    def _penalises_intercept(self) -> bool:
        """liblinear fits the intercept as one more penalised column, which changes the answer."""
        return self.solver == "liblinear" and self.fit_intercept

    def _fit(self, X: Any, y: Any, weights: Any, **options: Any) -> Model:
        codes = self._find_classes(y)
        if self.class_weight is not None:
            by_class = compute_class_weight(self.class_weight, classes=self.classes_, y=y, sample_weight=weights)
            weights = by_class[codes.astype(int)] * (1 if weights is None else weights)
        if self._penalises_intercept:
            constant = np.full((len(y), 1), float(self.intercept_scaling))
            X = sparse.hstack([X, constant]) if sparse.issparse(X) else np.hstack([X, constant])
        options |= unscaled(self.tol, self.fit_intercept and not self._penalises_intercept)
        if self._family == "multinomial":
            if self.solver == "liblinear":
                raise ValueError("The 'liblinear' solver does not support multiclass classification")
            options["by_class"] = True
        return fit(X, codes, family=self._family, convention="sum", weights=weights, **options)

    def _joined(self, coef: Array, intercept: Any) -> Array:
        """Coefficients with the intercept last, along the last axis."""
        if self._penalises_intercept:
            coef, intercept = coef[..., :-1], coef[..., -1] * self.intercept_scaling
        return np.concatenate([coef, np.asarray(intercept)[..., None]], axis=-1)

    def _adopt(self, joined: Array) -> None:
        self.coef_, self.intercept_ = np.atleast_2d(joined)[:, :-1], np.atleast_2d(joined)[:, -1]

    def _fit_at(self, X: Any, y: Any, weights: Any, strength: float, ratio: float) -> None:
        if not strength > 0:
            raise ValueError(f"C must be above 0, not {strength}")
        model = self._fit(X, y, weights, lambdas=1 / strength, l1_ratio=ratio)
        self._adopt(self._joined(model.coef, model.intercept))


@estimator
class LogisticRegression(_Logistic):
    """Logistic regression at one `C`, as `sklearn.linear_model.LogisticRegression`."""

    penalty: str | None = "deprecated"
    _: KW_ONLY
    C: float = 1.0
    l1_ratio: float | None = 0.0
    warm_start: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the model."""
        X, y, weights = self._validate(X, y, sample_weight)
        self._fit_at(X, y, weights, np.inf if self.penalty is None else self.C, self._ratios(self.l1_ratio)[0])
        self.n_iter_ = np.ones(1, dtype=np.int32)
        return self


@estimator
class LogisticRegressionCV(_Logistic):
    """Cross-validated logistic regression, as `sklearn.linear_model.LogisticRegressionCV`.

    A default of "warn" stands for what scikit-learn 1.9 does: ridge, accuracy, and the older attributes.
    """

    _: KW_ONLY
    Cs: Any = 10
    l1_ratios: Any = "warn"
    penalty: str = "deprecated"
    cv: Any = None
    scoring: Any = "warn"
    refit: bool = True
    use_legacy_attributes: bool | str = "warn"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Chooses `C_` and `l1_ratio_`, and fits there. `groups` goes to the splitter."""
        X, y, weights = self._validate(X, y, sample_weight)
        self._find_classes(y)
        self.Cs_ = np.logspace(-4, 4, self.Cs) if isinstance(self.Cs, Integral) else np.asarray(self.Cs, dtype=float)
        self.l1_ratios_ = self._ratios(self.l1_ratios)
        scores, paths = self._cross_validate(X, y, weights, self._splits(self.cv, X, y, groups))
        if self.refit:
            mix, step = np.unravel_index(scores.sum(axis=0).argmax(), scores.shape[1:])
            strength, ratio = float(self.Cs_[step]), float(self.l1_ratios_[mix])
            self._fit_at(X, y, weights, strength, ratio)
        else:
            mixes, steps = np.unravel_index(scores.reshape(len(scores), -1).argmax(axis=1), scores.shape[1:])
            strength, ratio = self.Cs_[steps].mean(), self.l1_ratios_[mixes].mean()
            self._adopt(paths[np.arange(len(paths)), mixes, steps].mean(axis=0))
        self._report(scores, paths if self.fit_intercept else paths[..., :-1], strength, ratio)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score that `scoring` names."""
        extra = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(get_scorer(self._scoring)(self, X, y, **extra))

    @property
    def _scoring(self) -> Any:
        return "accuracy" if self.scoring in (None, "warn") else self.scoring

    def _cross_validate(self, X: Any, y: Any, weights: Any, splits: list[Any]) -> tuple[Array, Array]:
        """Scores by fold, mix and C, and the coefficients behind each."""
        # The engine's scores would count the class weights, which scikit-learn's leave out.
        known = _MEASURES.get(self._scoring) if self.class_weight is None else None
        known = None if self._scoring == "roc_auc" and self._family != "binomial" else known
        measure, base, factor = known or _MEASURES["neg_log_loss"]
        options = {"lambdas": 1 / self.Cs_, "l1_ratio": self.l1_ratios_, "splits": splits, "measure": measure}
        model = self._fit(X, y, weights, keep_folds=True, **options)
        assert model.cv is not None
        steps = np.unique(self.Cs_, return_inverse=True)[1]
        by_mix = [[self._joined(*path)[steps] for path in folds] for folds in model._native.fold_paths()]
        paths = np.array(by_mix).swapaxes(0, 1)
        scores = base + factor * np.array([curve.fold_scores[:, steps] for curve in model.cv.curves]).swapaxes(0, 1)
        if not known:
            probe, scorer = LogisticRegression(), get_scorer(self._scoring)
            probe.classes_, rows = self.classes_, X.tocsr() if sparse.issparse(X) else X
            for fold, (_, held) in enumerate(splits):
                held_x, extra = rows[held], {} if weights is None else {"sample_weight": weights[held]}
                for place in np.ndindex(scores.shape[1:]):
                    probe._adopt(paths[fold][place])
                    scores[fold][place] = scorer(probe, held_x, y[held], **extra)
        return scores, paths

    def _report(self, scores: Array, paths: Array, strength: float, ratio: float) -> None:
        """Sets the attributes, in the shapes that `use_legacy_attributes` asks for."""
        self.C_: Any = strength
        self.l1_ratio_: Any = ratio
        self.scores_: Any = scores
        self.coefs_paths_: Any = paths
        self.n_iter_ = np.ones(scores.shape, dtype=np.int32)
        if self.use_legacy_attributes:
            unset = self.l1_ratios is None or isinstance(self.l1_ratios, str)
            scores, paths = (array[:, 0] if unset else array.swapaxes(1, 2) for array in (scores, paths))
            labels = self.classes_[-paths.shape[-2] :]
            self.C_, self.l1_ratio_ = np.full(len(labels), strength), np.full(len(labels), ratio)
            self.scores_ = dict.fromkeys(labels, scores)
            self.coefs_paths_ = dict(zip(labels, np.moveaxis(paths, -2, 0), strict=True))
            self.n_iter_ = np.ones((1, *scores.shape), dtype=np.int32)
