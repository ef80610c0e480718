"""scikit-learn's logistic regression."""

from __future__ import annotations

import inspect
from copy import copy
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.metrics import get_scorer
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metadata_routing import UNUSED

from .._fitting import fit
from .._inputs import Array, indices
from .._model import Model
from ._base import LEAST_RIDGE, Classifier, estimator, unscaled
from ._tuning import Metadata, Tuned, make_splits, take_rows

#: scikit-learn's scores that the engine computes itself: its measure, and that as `base + factor * value`.
_MEASURES = {
    "accuracy": ("error", 1.0, -1.0),
    "neg_log_loss": ("deviance", 0.0, -0.5),
    "neg_brier_score": ("mse", 0.0, -1.0),
    "roc_auc": ("auc", 0.0, 1.0),
}

#: A stand-in row's share of the mean weight. The class's probability is then about as small.
_FAINT = 1e-12


def _with_every_class(X: Any, codes: Array, weights: Any, splits: Any) -> tuple[Any, Array, Any, Any]:
    """Adds an empty row of faint weight for each class that has no weight in some training set.

    scikit-learn keeps such a class, and its intercept falls without end. The row stops it where that changes nothing.
    """
    classes, given = codes.astype(int), np.ones(len(codes)) if weights is None else weights
    count = classes.max() + 1
    training = [slice(None)] if splits is None else [rows for rows, _ in splits]
    totals = np.array([np.bincount(classes[rows], given[rows], count) for rows in training])
    lacking = np.flatnonzero((totals == 0).any(axis=0))
    if not len(lacking):
        return X, codes, weights, splits
    empty, added = np.zeros((len(lacking), X.shape[1]), X.dtype), len(codes) + np.arange(len(lacking))
    return (
        sparse.vstack([X, empty]) if sparse.issparse(X) else np.vstack([X, empty]),
        np.append(codes, lacking),
        np.append(given, np.full(len(lacking), _FAINT * given.mean())),
        splits and [(np.append(indices(rows), added), held) for rows, held in splits],
    )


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
            raise ValueError("penalty='elasticnet' needs an l1_ratio, or l1_ratios to choose from")
        return np.atleast_1d(fixed.get(self.penalty, 0.0 if unset else given)).astype(float)

    @property
    def _penalises_intercept(self) -> bool:
        """liblinear fits the intercept as one more penalised column, which changes the answer."""
        return self.solver == "liblinear" and self.fit_intercept

    def _fit(self, X: Any, y: Any, weights: Any, splits: Any = None, **options: Any) -> Model:
        codes = self._find_classes(y)
        if self.class_weight is not None:
            weights = self._class_weights(y, codes, weights)[codes.astype(int)] * (1 if weights is None else weights)
        if self._penalises_intercept:
            constant = np.full((len(y), 1), float(self.intercept_scaling))
            X = sparse.hstack([X, constant]) if sparse.issparse(X) else np.hstack([X, constant])
        X, codes, weights, splits = _with_every_class(X, codes, weights, splits)
        options |= unscaled(self.tol, self.fit_intercept and not self._penalises_intercept)
        if self._family == "multinomial":
            if self.solver == "liblinear":
                raise ValueError("The 'liblinear' solver does not support multiclass classification.")
            options["by_class"] = True
        return fit(X, codes, family=self._family, convention="sum", weights=weights, splits=splits, **options)

    def _class_weights(self, y: Any, codes: Array, weights: Any) -> Array:
        if self.class_weight != "balanced":
            return np.asarray(compute_class_weight(self.class_weight, classes=self.classes_, y=y))
        # scikit-learn counts the sample weights here since 1.7.
        totals = np.bincount(codes.astype(int), weights)
        return np.asarray(totals.mean() / np.where(totals > 0, totals, np.inf))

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
        model = self._fit(
            X, y, weights, lambdas=max(1 / strength, LEAST_RIDGE), l1_ratio=0.0 if strength == np.inf else ratio
        )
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
class LogisticRegressionCV(_Logistic, Tuned):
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

    # Only the scorer takes the weights of `score`.
    __metadata_request__score: ClassVar = {"sample_weight": UNUSED}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Chooses `C_` and `l1_ratio_`, and fits there. `groups` goes to the splitter."""
        X, y, weights = self._validate(X, y, sample_weight)
        self._find_classes(y)
        self.Cs_ = np.logspace(-4, 4, self.Cs) if isinstance(self.Cs, Integral) else np.asarray(self.Cs, dtype=float)
        self.l1_ratios_ = self._ratios(self.l1_ratios)
        for_splitter, for_scorer = self._route("fit", weights, params)
        splits = make_splits(self, self.cv, X, y, for_splitter)
        scores, paths = self._cross_validate(X, y, weights, splits, for_scorer)
        # A tie goes to the first C, and then to the first mix.
        by_step = np.ascontiguousarray(scores.swapaxes(1, 2))
        if self.refit:
            step, mix = np.unravel_index(by_step.sum(axis=0).argmax(), by_step.shape[1:])
            strength, ratio = float(self.Cs_[step]), float(self.l1_ratios_[mix])
            self._fit_at(X, y, weights, strength, ratio)
        else:
            steps, mixes = np.unravel_index(by_step.reshape(len(splits), -1).argmax(axis=1), by_step.shape[1:])
            strength, ratio = self.Cs_[steps].mean(), self.l1_ratios_[mixes].mean()
            self._adopt(paths[np.arange(len(paths)), mixes, steps].mean(axis=0))
        self._report(scores, paths if self.fit_intercept else paths[..., :-1], strength, ratio)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> float:
        """The score that `scoring` names."""
        return float(self._scorer()(self, X, y, **self._route("score", sample_weight, params)[1]))

    @property
    def _scoring(self) -> Any:
        return "accuracy" if self.scoring in (None, "warn") else self.scoring

    def _scorer(self) -> Any:
        return get_scorer(self._scoring)

    def _fold_scorer(self) -> Any:
        """The scorer, told of all the classes, which a fold may lack. Of two, the second is the positive one."""
        scorer = self._scorer()
        accepted = inspect.signature(getattr(scorer, "_score_func", lambda: None)).parameters
        if "labels" in accepted:
            is_positive_named = "pos_label" in accepted and len(self.classes_) == 2
            positive = {"pos_label": self.classes_[1]} if is_positive_named else {}
            scorer = copy(scorer)
            scorer._kwargs = {"labels": self.classes_} | positive | scorer._kwargs
        return scorer

    def _cross_validate(self, X: Any, y: Any, weights: Any, splits: Any, metadata: Metadata) -> tuple[Array, Array]:
        """Scores by fold, mix and C, and the coefficients behind each."""
        # The engine scores with the weights that it fits with, and scikit-learn leaves out the class weights.
        is_weighted_alike = self.class_weight is None and metadata.get("sample_weight") is weights
        known = _MEASURES.get(self._scoring) if is_weighted_alike and metadata.keys() <= {"sample_weight"} else None
        known = None if self._scoring == "roc_auc" and self._family != "binomial" else known
        measure, base, factor = known or _MEASURES["neg_log_loss"]
        options = {"lambdas": 1 / self.Cs_, "l1_ratio": self.l1_ratios_, "splits": splits, "measure": measure}
        model = self._fit(X, y, weights, keep_folds=True, **options)
        assert model.cv is not None
        steps = np.unique(self.Cs_, return_inverse=True)[1]
        by_mix = [[self._joined(*path)[steps] for path in folds] for folds in model._native.fold_paths()]
        paths = np.array(by_mix).swapaxes(0, 1)
        scores = base + factor * np.array([curve.fold_scores[:, steps] for curve in model.cv.curves]).swapaxes(0, 1)
        if known and measure == "error" and weights is None:
            # Whole counts over the fold's size, so that rounding breaks ties as it does in scikit-learn.
            sizes = np.array([len(indices(held)) for _, held in splits])[:, None, None]
            scores = np.round(scores * sizes) / sizes
        if not known:
            probe, scorer = LogisticRegression(), self._fold_scorer()
            probe.classes_ = self.classes_
            for fold, (_, rows) in enumerate(splits):
                held, for_scorer = take_rows({"X": X, "y": y}, rows, len(y)), take_rows(metadata, rows, len(y))
                for place in np.ndindex(scores.shape[1:]):
                    probe._adopt(paths[fold][place])
                    scores[fold][place] = scorer(probe, held["X"], held["y"], **for_scorer)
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
