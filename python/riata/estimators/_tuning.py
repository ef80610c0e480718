"""What the cross-validated estimators share: their splitter, their scorer, and the metadata that reaches those."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

Metadata = dict[str, Any]


def make_splits(estimator: Any, cv: Any, X: Any, y: Any, metadata: Metadata) -> list[tuple[Any, Any]]:
    return list(check_cv(cv, y, classifier=is_classifier(estimator)).split(X, y, **metadata))


def take_rows(values: Metadata, rows: Any, height: int) -> Metadata:
    """Cuts each value that has an entry for every row down to these rows."""

    def cut(value: Any) -> Any:
        if np.shape(value)[:1] != (height,):
            return value
        return (value.tocsr() if sparse.issparse(value) else np.asarray(value))[rows]

    return {name: cut(value) for name, value in values.items()}


def is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


class Tuned(BaseEstimator):
    """A router in the sense of scikit-learn's metadata routing."""

    cv: Any

    def _scorer(self) -> Any:
        """None if the folds' score is not the user's choice."""
        return None

    def get_metadata_routing(self) -> Any:
        """Says which of the arguments of `fit` go to the splitter, and which to the scorer."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        router.add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        scoring = MethodMapping().add(caller="fit", callee="score").add(caller="score", callee="score")
        return router.add(scorer=self._scorer(), method_mapping=scoring)

    def _route(self, method: str, weights: Any, params: Metadata) -> tuple[Metadata, Metadata]:
        """The splitter's metadata and the scorer's. With routing off, they get `groups` and the weights."""
        weighted = {} if weights is None else {"sample_weight": weights}
        if is_routing():
            routed = process_routing(self, method, **weighted, **params)
            return dict(routed["splitter"].get("split", {})), dict(routed["scorer"].get("score", {}))
        if unknown := params.keys() - {"groups"}:
            raise ValueError(f"{', '.join(sorted(unknown))} is only supported if enable_metadata_routing=True")
        return params, weighted
