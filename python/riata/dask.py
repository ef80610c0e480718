"""Fitting and predicting on Dask arrays and data frames. `pip install riata[dask]` installs what it needs.

Dask schedules the partitions and retries them. No whole row travels: only sums, coefficients and counts of values.
"""

from __future__ import annotations

import logging
from typing import Any

import dask
import dask.array
import numpy as np
from distributed import get_client

from . import _inputs, _native
from ._fitting import Progress, observing, sort_options
from ._model import Model

__all__ = ["fit", "predict", "predict_proba"]

#: Replies that one task merges. It is fixed, so that the sums don't depend on the workers.
_FAN_IN = 8

_log = logging.getLogger(__name__)


def _serve(task: bytes, wanted: list[str] | None, piece: int, block: Any, by_row: dict[str, Any]) -> bytes:
    """Runs on a worker."""
    if isinstance(block, np.ndarray):
        # A block that has come from another worker may not be aligned.
        values = np.require(_inputs.real(block, "X"), np.float64, ["F", "A"])
        columns: dict[str, Any] = {f"x{index}": column for index, column in enumerate(values.T)}
    else:
        folded = None if wanted is None else {name.strip().lower() for name in wanted}
        columns = _inputs.frame_columns(_inputs.as_frame(block), folded)
        if not all(block.index.equals(cells.index) for cells in by_row.values() if hasattr(cells, "index")):
            raise ValueError(f"in partition {piece}, a series has other rows than X; make it a column of X")
    columns |= {name: _inputs.frame_column(cells, name) for name, cells in by_row.items()}
    return _native.serve(task, list(columns.items()), piece)


def _merge(*replies: bytes) -> bytes:
    return _native.merge(replies)


def _is_on_cluster() -> bool:
    try:
        get_client()
    except ValueError:
        return False
    return True


def _whole_rows(X: Any) -> Any:
    if not dask.is_dask_collection(X):
        raise TypeError(f"X must be a Dask array or data frame, not {type(X).__name__}; riata.fit takes the others")
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}")
    return X.rechunk({1: -1}) if isinstance(X, dask.array.Array) and X.numblocks[1] > 1 else X


def _delayed_partitions(collection: Any) -> list[Any]:
    """One for each partition. Dask's optimiser would merge the small files of a frame, and unpair them from y's."""
    if isinstance(collection, dask.array.Array):
        return list(collection.to_delayed(optimize_graph=False).ravel())
    # Simplifying is the stage that reads only the columns that are used.
    return list(collection.simplify().to_delayed(optimize_graph=False))


def _partitions(X: Any, by_row: dict[str, Any]) -> tuple[list[tuple[Any, dict[str, Any]]], dict[str, str]]:
    """Each partition of X with those of the vectors, by the names of their new columns; and each role's name."""
    roles, is_array = {}, isinstance(X, dask.array.Array)
    vectors: dict[str, Any] = {}
    for role, value in by_row.items():
        stem = "y" if role == "target" else role
        if isinstance(value, str | list) and not is_array:
            roles[role] = value if isinstance(value, str) else ", ".join(value)
        elif is_array:
            array = dask.array.asarray(value)
            array = array if array.chunks[0] == X.chunks[0] else array.rechunk({0: X.chunks[0]})
            added = {f"{stem}{index}": array[:, index] for index in range(array.shape[1])} if array.ndim > 1 else {}
            vectors |= added or {stem: array}
            roles[role] = ", ".join(added or [stem])
        elif getattr(value, "npartitions", None) == X.npartitions:
            # Rows are paired by position. An index may start again in each partition, so it cannot align them.
            taken = dict.fromkeys([*X.columns, *vectors])
            roles[role] = _inputs.join(taken, stem if isinstance(value, dask.array.Array) else value.name or stem, None)
            vectors[roles[role]] = value
        else:
            raise ValueError(f"{stem} must be the name of a column of X, or a Dask vector with the same partitions")
    blocks, parts = _delayed_partitions(X), {name: _delayed_partitions(vector) for name, vector in vectors.items()}
    partitions = [(block, {name: own[index] for name, own in parts.items()}) for index, block in enumerate(blocks)]
    # Workers then keep their partitions between passes, and spill them to disk if they must.
    return dask.persist(partitions, optimize_graph=False)[0] if _is_on_cluster() else partitions, roles


def fit(X: Any, y: Any, *, progress: Progress = False, **options: Any) -> Model:
    """The model that `riata.fit` gives for all the rows, with the same folds.

    It runs on the current client's cluster, or without one on this machine's threads.
    `y`, `weights`, `offset`, `exposure` and `fold_by` are columns' names, or Dask vectors.
    """
    X, (given, per_row, roles) = _whole_rows(X), sort_options(options)
    reading = {name: roles.pop(name) for name in _native.READING_OPTIONS if name in roles}
    if isinstance(X, dask.array.Array):
        roles = {"missing": "error", "is_matrix": True} | roles
    partitions, names = _partitions(X, {"target": y, **per_row})
    serve, merge = dask.delayed(_serve), dask.delayed(_merge)

    def run(task: bytes, wanted: list[str] | None, first: int, end: int) -> bytes:
        shared, columns = dask.delayed(task), dask.delayed(wanted, traverse=False)
        replies = [serve(shared, columns, piece, *partitions[piece]) for piece in range(first, end)]
        while len(replies) > 1:
            replies = [merge(*replies[start : start + _FAN_IN]) for start in range(0, len(replies), _FAN_IN)]
        reply: bytes = replies[0].compute()
        _log.debug("a task of %d bytes went to %d partitions, and the reply had %d", len(task), end - first, len(reply))
        return reply

    with observing(progress) as observer:
        # Dask runs partitions side by side, so each takes one thread.
        settings = (roles | names, reading, {"threads": 1} | given)
        return Model(_native.fit_pieces(len(partitions), run, settings, observer))


def _apply(block: Any, *vectors: Any, model: Model, method: str, roles: list[str], options: dict[str, Any]) -> Any:
    """Runs on a worker."""
    values = getattr(model, method)(block, **dict(zip(roles, vectors, strict=True)), **options)
    if isinstance(block, np.ndarray):
        return values
    import pandas as pd

    if values.ndim == 1:
        return pd.Series(values, index=block.index, name="prediction")
    return pd.DataFrame(values, index=block.index, columns=model.targets if model.classes is None else model.classes)


def _lazily(model: Model, X: Any, method: str, options: dict[str, Any]) -> Any:
    X, roles = _whole_rows(X), [role for role in ("offset", "exposure") if options.get(role) is not None]
    vectors = [options.pop(role) for role in roles]
    settings: dict[str, Any] = {"model": model, "method": method, "roles": roles, "options": options}
    if not isinstance(X, dask.array.Array):
        return X.map_partitions(
            _apply, *vectors, **settings, meta=_apply(X._meta, *(v._meta for v in vectors), **settings)
        )
    arrays = [dask.array.asarray(vector).reshape(X.shape[0], -1).rechunk((X.chunks[0], -1)) for vector in vectors]
    empty = _apply(np.empty((0, X.shape[1])), *(np.empty(0) for _ in arrays), **settings)
    shape = {"drop_axis": 1} if empty.ndim == 1 else {"chunks": (X.chunks[0], empty.shape[1:])}
    return dask.array.map_blocks(_apply, X, *arrays, **settings, **shape, meta=empty)


def predict(model: Model, X: Any, **options: Any) -> Any:
    """`model.predict` as a lazy array, series or data frame, computed a partition at a time."""
    return _lazily(model, X, "predict", options)


def predict_proba(model: Model, X: Any, **options: Any) -> Any:
    """The same for `model.predict_proba`."""
    return _lazily(model, X, "predict_proba", options)
