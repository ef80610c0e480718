"""scikit-learn estimators. One with a scikit-learn name takes its arguments and gives its answers."""

from ._elastic_net import ElasticNet, ElasticNetCV, Lasso, LassoCV
from ._logistic import LogisticRegression, LogisticRegressionCV
from ._riata import RiataClassifier, RiataRegressor
from ._ridge import Ridge, RidgeCV

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LogisticRegression",
    "LogisticRegressionCV",
    "RiataClassifier",
    "RiataRegressor",
    "Ridge",
    "RidgeCV",
]
