"""What the estimators share: checking inputs, and predicting from coefficients."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, dataclass_transform

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._inputs import Array

#: The engine finds a bad value as it reads X, which spares a pass over it here.
ARRAY_CHECKS = {"accept_sparse": ["csr", "csc", "coo"], "dtype": [np.float64, np.float32]}

#: In place of no penalty. Copies of a column then share their coefficient, as in scikit-learn.
LEAST_RIDGE = 1e-100


@dataclass_transform(eq_default=False)
def estimator(cls: Any) -> Any:
    """Makes the fields the constructor's arguments, and leaves `repr` and equality to scikit-learn."""
    return dataclass(repr=False, eq=False)(cls)


def unscaled(tol: float, fit_intercept: bool, positive: bool = False) -> dict[str, Any]:
    """The options that make Riata's objective scikit-learn's. Its `tol` can tighten ours, never loosen it."""
    options = {"standardize": False, "intercept": bool(fit_intercept), "lower": 0.0 if positive else None}
    return options | {"tol": max(tol, 1e-12) if tol < 1e-6 else None}


class Linear(BaseEstimator):
    coef_: Array
    intercept_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _validate(self, X: Any, y: Any, sample_weight: Any, **checks: Any) -> tuple[Any, NDArray[Any], Any]:
        X, y = validate_data(self, X, y, ensure_all_finite=False, **ARRAY_CHECKS, **checks)
        if sample_weight is None:
            return X, y, None
        weights = np.full(len(y), sample_weight) if isinstance(sample_weight, Real) else np.asarray(sample_weight)
        if weights.ndim > 1:
            raise ValueError("Sample weights must be 1D array or scalar")
        return X, y, weights

    def _linear_predictor(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **ARRAY_CHECKS)
        return np.asarray(X @ self.coef_.T + self.intercept_)


class Regressor(RegressorMixin, Linear):
    def predict(self, X: Any) -> Array:
        """Each row's predicted value."""
        return self._linear_predictor(X)

    def _fit_each(self, y: NDArray[Any], fit_one: Callable[[int, Array], Any]) -> list[Any]:
        """Fits each target alone, and gives `coef_` and `intercept_` scikit-learn's shapes."""
        models = [fit_one(index, target) for index, target in enumerate(y.reshape(len(y), -1).T.astype(float))]
        self.coef_ = models[0].coef if len(models) == 1 else np.array([model.coef for model in models])
        intercepts = np.array([model.intercept for model in models])
        self.intercept_ = 0.0 if not self.fit_intercept else intercepts[0] if y.ndim == 1 else intercepts
        return models


class SeveralTargets(Regressor):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, Linear):
    classes_: NDArray[Any]

    def _find_classes(self, y: NDArray[Any]) -> Array:
        """Sets `classes_`, and returns each row's place among them."""
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("logistic regression needs two classes or more, but y has only one class")
        return codes.astype(float)

    @property
    def _family(self) -> str:
        return "binomial" if len(self.classes_) == 2 else "multinomial"

    def decision_function(self, X: Any) -> Array:
        """Each row's log odds of the second of two `classes_`, or its score for each of more."""
        scores = self._linear_predictor(X)
        return scores.ravel() if len(self.classes_) == 2 else scores

    def _scores(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likeliest class."""
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Array:
        """Each row's probability of each of `classes_`."""
        return np.asarray(special.softmax(self._scores(X), axis=1))

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of those probabilities."""
        return np.asarray(special.log_softmax(self._scores(X), axis=1))
