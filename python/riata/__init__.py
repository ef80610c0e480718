"""Exact, fast, cross-validated sparse regression.

`fit` takes an array, a sparse matrix, a data frame or a file, and returns a `Model`. The estimators
(`Lasso`, `LassoCV`, `RiataRegressor` and the rest) offer the same in scikit-learn's terms.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._fitting import assess, compare, fit, path, solve_at
from ._model import Model, load
from ._native import VERSION as __version__
from ._results import Comparison, CrossValidation, Curve, Explanation, Path, Plot

if TYPE_CHECKING:
    from .estimators import (
        ElasticNet,
        ElasticNetCV,
        Lasso,
        LassoCV,
        LogisticRegression,
        LogisticRegressionCV,
        RiataClassifier,
        RiataRegressor,
        Ridge,
        RidgeCV,
    )

__all__ = [
    "Comparison",
    "CrossValidation",
    "Curve",
    "ElasticNet",
    "ElasticNetCV",
    "Explanation",
    "Lasso",
    "LassoCV",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Model",
    "Path",
    "Plot",
    "RiataClassifier",
    "RiataRegressor",
    "Ridge",
    "RidgeCV",
    "__version__",
    "assess",
    "compare",
    "fit",
    "load",
    "path",
    "solve_at",
]


def __getattr__(name: str) -> Any:
    if name == "dask":
        return importlib.import_module(".dask", __name__)
    # scikit-learn takes a second to import, so the estimators load when first asked for.
    if name in __all__:
        from . import estimators

        return getattr(estimators, name)
    raise AttributeError(f"module 'riata' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
