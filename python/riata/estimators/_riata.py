"""All of Riata as scikit-learn estimators and feature selectors."""

from __future__ import annotations

from dataclasses import KW_ONLY, make_dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .. import _native
from .._fitting import fit
from .._inputs import Array, as_frame, warn
from ._base import ARRAY_CHECKS, Classifier, Linear, Regressor, SeveralTargets, estimator
from ._tuning import make_splits


class _SparsePenalty(str):
    """A penalty's name that also equals "l1".

    That is how `SelectFromModel` tells that zeros are the selection. Otherwise it cuts at the mean coefficient.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and other in (str(self), "l1")

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


@estimator
class _Riata(SelectorMixin, Linear):
    _: KW_ONLY
    cv: Any = None
    progress: Any = False
    smooth: Any = None
    interactions: Any = None
    log: Any = None
    fdr: float | None = None
    estimate: Any = None
    stability: bool | None = None
    method: str | None = None
    penalty: str | None = "lasso"
    concavity: float | None = None
    relax: bool | None = None
    budget: float | None = None
    sum_rates: Any = None
    distance_rates: Any = None
    confidence: float | None = None
    max_features: int | None = None
    l1_ratio: Any = None
    lambdas: Any = None
    l1: float | None = None
    l2: float | None = None
    lambda_count: int | None = None
    lambda_end: float | None = None
    convention: str | None = None
    folds: int | None = None
    repeats: int | None = None
    time_ordered: bool | None = None
    rule: str | None = None
    measure: str | None = None
    ballot: str | None = None
    quorum: float | None = None
    learning_rate: float | None = None
    epochs: int | None = None
    unpenalized: Any = None
    penalty_factors: Any = None
    lower: Any = None
    upper: Any = None
    groups: Any = None
    standardize: bool | None = None
    intercept: bool | None = None
    test_size: float | None = None
    seed: int | None = None
    threads: int | None = None
    tol: float | None = None
    id: Any = None
    drop: Any = None
    columns: Any = None
    categorical: Any = None
    reference: Any = None
    dates: str | None = None
    missing: str | None = None
    na: Any = None
    as_is: Any = None
    offset: Any = None
    fold_ids: Any = None
    fold_by: Any = None

    # Like a splitter of groups, it takes any that are routed.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, _SparsePenalty(value) if name == "penalty" and type(value) is str else value)

    def _is_table(self, X: Any) -> bool:
        """A frame with named columns is read as `riata.fit` reads it, gaps and roles included."""
        frame = as_frame(X)
        return frame is not None and all(isinstance(name, str) for name in frame.columns)

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, NDArray[Any], Any]:
        is_numeric = isinstance(self, Regressor)
        if self._is_table(X):
            validate_data(self, X, y, skip_check_array=True)
        else:
            checks = {"y_numeric": is_numeric, "multi_output": is_numeric, "ensure_min_samples": 2}
            X, y, sample_weight = self._validate(X, y, sample_weight, **checks)
        return X, np.asarray(y) if is_numeric else column_or_1d(y, warn=True), sample_weight

    def _fit(self, X: Any, y: Any, weights: Any, groups: Any, **fixed: Any) -> Array:
        """Sets `model_`, and returns its coefficients for every column of X."""
        options = self.get_params(deep=False) | fixed
        cv = options.pop("cv")
        if cv is not None:
            options["splits"] = make_splits(self, cv, X, y, {"groups": groups})
        elif groups is not None:
            options["fold_by"] = groups
        self.model_ = fit(X, y, weights=weights, **options)
        self.lambda_, self.votes_ = self.model_.lambda_, self.model_.votes
        if not (self._is_table(X) or self.model_.curves or self.model_.pairs):
            return self.model_.coef
        names = self.feature_names_in_ if self._is_table(X) else self.model_.feature_names
        places = {name: place for place, name in enumerate(self.model_.feature_names)}
        # A column that counts through its levels, its gaps, a curve or a pair has no one coefficient.
        used = set(self.model_._native.needed_columns())
        padded = np.append(self.model_.coef, np.zeros_like(self.model_.coef[..., :1]), axis=-1)
        coef = padded[..., [places.get(name, -1) for name in names]]
        is_used = np.array([name in used for name in names])
        return np.where(is_used & ~np.atleast_2d(coef).any(axis=0), np.nan, coef)

    def _model_predictor(self, X: Any) -> Array:
        check_is_fitted(self)
        if self._is_table(X) and hasattr(self, "feature_names_in_"):
            return self.model_.linear_predictor(validate_data(self, X, reset=False, skip_check_array=True))
        X = validate_data(self, X, reset=False, **ARRAY_CHECKS)
        if hasattr(self, "feature_names_in_"):
            places = {name: place for place, name in enumerate(self.feature_names_in_)}
            X = X[:, [places[name] for name in self.model_.feature_names]]
        return self.model_.linear_predictor(X)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.asarray(np.atleast_2d(self.coef_ != 0).any(axis=0))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


#: The families' parameters, which Rust lists.
_Parameters: Any = make_dataclass(
    "_Parameters",
    [(name, "float | None", None) for name in _native.FAMILY_PARAMETERS],
    kw_only=True,
    repr=False,
    eq=False,
)


@estimator
class RiataRegressor(SeveralTargets, _Riata, _Parameters):
    """`riata.fit` for one or more numeric targets, as an estimator and a feature selector.

    It takes the options of `riata.fit`, where None is Riata's default, and scikit-learn's `cv`.
    After fitting, `model_` is the whole `riata.Model`.
    """

    _: KW_ONLY
    family: str | None = None
    exposure: str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fits the model. `groups` goes to the splitter `cv`, or without one keeps its rows together."""
        if self.family in ("binomial", "multinomial", "cox"):
            raise ValueError(f"family must be one for a numeric target here; riata.fit takes {self.family!r}")
        X, y, weights = self._prepare(X, y, sample_weight)
        self.coef_ = self._fit(X, y, weights, groups, family=self.family or "gaussian")
        self.intercept_ = self.model_.intercept
        return self

    def predict(self, X: Any) -> Array:
        """Each row's expected value."""
        predictor = self._model_predictor(X)
        return np.asarray(self.model_._native.means_of(predictor.ravel())).reshape(predictor.shape)


@estimator
class RiataClassifier(Classifier, _Riata):
    """`riata.fit` for classes, as an estimator and a feature selector.

    It takes the options of `riata.fit`, where None is Riata's default, and scikit-learn's `cv`.
    After fitting, `model_` is the whole `riata.Model`. Of two classes, both it and `coef_` speak of the
    second of `classes_`, as everywhere in scikit-learn. `positive` changes that for `model_` alone.
    """

    _: KW_ONLY
    positive: Any = None
    by_class: bool | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fits the model. `groups` goes to the splitter `cv`, or without one keeps its rows together."""
        X, y, weights = self._prepare(X, y, sample_weight)
        self._find_classes(y)
        is_implied = self.positive is None and self._family == "binomial"
        positive = self.classes_[1] if is_implied else self.positive
        coef = self._fit(X, y, weights, groups, family=self._family, positive=positive)
        self.coef_ = self._ordered(coef.T, absent=0.0).T
        self.intercept_ = self._ordered(np.asarray(self.model_.intercept))
        if self._family == "binomial" and self._sign < 0:
            first, second = self.classes_.tolist()
            warn([f"model_ speaks of {first!r} and coef_ of {second!r}, the second of classes_, so their signs differ"])
        return self

    @property
    def _sign(self) -> float:
        assert self.model_.classes is not None
        return 1.0 if self.model_.classes[1] == self.classes_[1] else -1.0

    def _ordered(self, values: Array, absent: float = -np.inf) -> Array:
        """The model's values, with a last axis for the outputs in the order of `classes_`.

        A class with no weight is not in the model, and gets the value `absent`.
        """
        if self._family == "binomial":
            return values[..., None] * self._sign
        assert self.model_.classes is not None
        places = {label: place for place, label in enumerate(self.model_.classes.tolist())}
        padded = np.append(values, np.full_like(values[..., :1], absent), axis=-1)
        return padded[..., [places.get(label, -1) for label in self.classes_.tolist()]]

    def _linear_predictor(self, X: Any) -> Array:
        return self._ordered(self._model_predictor(X))
