"""A timed job as a folder of plain files, which Python, R and Rust can all read."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[np.float64]


@dataclass
class Spec:
    """What to fit. `task` is one of:

    - `default`: cross-validation in the given folds, on a grid that each library draws and ends as it likes.
    - `cv`, `path` and `single`: the given lambdas, with those folds or without any.
    - the name of one of scikit-learn's estimators.

    With a `method`, everyone draws 5 folds and a grid of their own.
    """

    task: str
    method: str | None
    family: str
    l1_ratio: float
    group_size: int
    rows: int
    columns: int
    storage: str
    precision: str
    weighted: bool
    lambdas: list[float]
    #: `lasso`, `relaxed` or `mcp`.
    penalty: str = "lasso"
    #: If above 0, X is the dummies of categories with this many levels, and Riata gets the categories.
    levels: int = 0

    @property
    def has_folds(self) -> bool:
        return self.task in ("default", "cv")

    @property
    def is_estimator(self) -> bool:
        return self.task[0].isupper()


@dataclass
class Job:
    spec: Spec
    x: Any
    #: A column for each target; for survival, the times and the events.
    y: Array
    weights: Array
    folds: NDArray[np.int32]

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if self.spec.storage == "sparse":
            self.x.indptr.astype(np.int32).tofile(folder / "starts")
            self.x.indices.astype(np.int32).tofile(folder / "indices")
            self.x.data.tofile(folder / "x")
        else:
            self.x.ravel(order=self.spec.storage).tofile(folder / "x")
        self.y.tofile(folder / "y")
        self.weights.tofile(folder / "weights")
        self.folds.tofile(folder / "folds")
        (folder / "spec.json").write_text(json.dumps(asdict(self.spec)))

    @classmethod
    def read(cls, folder: Path) -> Job:
        spec = Spec(**json.loads((folder / "spec.json").read_text()))
        shape = (spec.rows, spec.columns)
        x: Any = np.fromfile(folder / "x", dtype=spec.precision)
        if spec.storage == "sparse":
            indices, starts = (np.fromfile(folder / name, dtype=np.int32) for name in ("indices", "starts"))
            x = sparse.csc_matrix((x, indices, starts), shape=shape)
        else:
            x = x.reshape(shape, order=spec.storage)
        folds = np.fromfile(folder / "folds", dtype=np.int32)
        y = np.fromfile(folder / "y").reshape(spec.rows, -1).squeeze()
        return cls(spec, x, y, np.fromfile(folder / "weights"), folds)

    def indicators(self) -> Array:
        """The target, with a column for each output."""
        y = self.y.reshape(self.spec.rows, -1)
        return np.asarray(y == np.unique(y), dtype=float) if self.spec.family == "multinomial" else y

    def splits(self) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        return [(np.flatnonzero(self.folds != k), np.flatnonzero(self.folds == k)) for k in np.unique(self.folds)]
