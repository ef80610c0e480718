"""A fitted model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _inputs, _native
from ._inputs import Array, Inputs
from ._results import CrossValidation, Curve, Explanation, Path, Plot


class Model:
    """A fitted model. `riata.fit` and `riata.load` make one; printing it gives a summary."""

    #: The kind of target, such as `gaussian`.
    family: str
    #: The intercept, in the data's units; an array if there are several classes or targets.
    intercept: Any
    #: The duality gap relative to the null model's loss: a bound on how far the fit is from optimal.
    gap: float
    #: The intercept of the model with no predictors.
    null_intercept: Any

    def __init__(self, native: _native.Model, files: Sequence[str] = ()) -> None:
        self._native, self._files = native, files
        self._source, self._labels, self.family, intercepts, self.gap, nulls = native.basics()
        self._width = len(intercepts)
        self.intercept, self.null_intercept = (np.array(own) if own[1:] else own[0] for own in (intercepts, nulls))

    def __repr__(self) -> str:
        return "\n".join([self._native.summary(), *(f"Note: {_native.printable(note)}" for note in self.notes)])

    def _repr_html_(self) -> str:
        return self._native.notebook_view()

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_json, (self._native.to_json(),)

    @cached_property
    def _result(self) -> dict[str, Any]:
        return self._native.result()

    def to_dict(self) -> dict[str, Any]:
        """What `riata fit --json` prints."""
        return self._native.result()

    @cached_property
    def coef(self) -> Array:
        """A coefficient for each of `feature_names`, in the data's units; a row of them for each of several outputs.

        A variable that bends has 0 here, and is in `curves`.
        """
        coefficients = self._native.coefficients()
        return coefficients.reshape(self._width, -1) if self._width > 1 else coefficients

    @cached_property
    def feature_names(self) -> list[str]:
        """The columns that were offered. A level's is `variable=level`; a bare matrix has `x0`, `x1` and so on."""
        return self._native.feature_names()

    @cached_property
    def classes(self) -> NDArray[Any] | None:
        """For a logistic model, the other class and then the positive one. For a multinomial one, all in order."""
        if self.family not in ("binomial", "multinomial"):
            return None
        whole = all(type(label) is float and label.is_integer() for label in self._labels)
        return np.array([int(label) for label in self._labels] if whole else self._labels)

    @property
    def targets(self) -> list[str]:
        """The name of the target, or of each of several."""
        return list(self._labels) if self._labels and self.classes is None else [self._source["target"]]

    @property
    def blend(self) -> float | None:
        """For a relaxed fit, the penalised solution's share in its blend with the refit."""
        return self._result.get("blend")

    @property
    def confidence(self) -> float | None:
        """For a fit to experts' rates, their degree of confidence in it."""
        return self._result.get("confidence")

    @property
    def baselines(self) -> list[dict[str, Any]] | None:
        """For a Cox model, each `stratum`'s event `times`, and its cumulative `hazards` at a linear predictor of 0."""
        return self._native.baselines()

    @property
    def method(self) -> str:
        """How the model was found."""
        return str(self._result["method"])

    @property
    def lambda_(self) -> float | None:
        """The strength of the penalty; None after a vote or `fdr`."""
        return None if self._result["lambda"] is None else float(self._result["lambda"])

    @property
    def l1_ratio(self) -> float:
        """The mix of penalties that was used."""
        return float(self._result["l1_ratio"])

    @property
    def selected(self) -> list[str]:
        """The names of the variables in the model, from the largest contribution down."""
        return list(self._result["selected"])

    @property
    def penalty(self) -> str:
        """The shape of the penalty; with `auto`, the one that won. Ridge is `lasso` with an `l1_ratio` of 0."""
        return str(self._result["penalty"])

    @property
    def q_values(self) -> dict[str, float] | None:
        """With `fdr`, the lowest rate at which each variable is kept. Those that are far from any are not listed."""
        return self._result.get("q_values")

    @property
    def stand_ins(self) -> dict[str, list[str]]:
        """For a selected variable, any others that the data can hardly tell from it. With `fdr`, its cluster."""
        return dict(self._result["stand_ins"])

    @property
    def stability(self) -> dict[str, float] | None:
        """With `stability`, the share of the fits to half of the rows that keep each selected variable."""
        return self._result.get("stability")

    @property
    def estimates(self) -> dict[str, dict[str, Any]] | None:
        """With `estimate`, each variable's `estimate`, `se`, 95% interval from `lower` to `upper`, and `p`."""
        return self._result.get("estimates")

    @property
    def votes(self) -> dict[str, float] | None:
        """After a vote, each variable's share of the ballots: its stability across splits, not evidence."""
        return self._result.get("votes")

    @property
    def vote_intervals(self) -> dict[str, list[float]] | None:
        """95% intervals for those shares. They cover the luck of the splits, and say nothing of new data."""
        return self._result.get("vote_intervals")

    @property
    def training(self) -> list[dict[str, list[float]]]:
        """For each network that was trained: gamma, lambda, the errors and the variables kept, by epoch."""
        return list(self._result.get("training", []))

    @property
    def test(self) -> dict[str, float] | None:
        """The scores on the test set, if there was one."""
        return self._result.get("test")

    @property
    def assessment(self) -> dict[str, float] | None:
        """The scores from `assess`, if the fit ran it."""
        return self._result.get("assessment")

    @property
    def categories(self) -> dict[str, dict[str, Any]]:
        """For each selected category, its `reference`, and its `levels` with their `effect` against it and `rows`."""
        return dict(self._result["categories"])

    @property
    def curves(self) -> dict[str, dict[str, Any]]:
        """For each variable that bends: its `effect` at the values `x`, the `sd` of that, and its course in `words`."""
        return dict(self._result.get("curves", {}))

    @property
    def pairs(self) -> dict[str, dict[str, Any]]:
        """For each pair, as `age:sex`: its `variables`, the `sd` of what it adds, and for lines a `coefficient`."""
        return dict(self._result.get("pairs", {}))

    @property
    def notes(self) -> list[str]:
        """Things to know about the data and the fit."""
        return list(self._result["notes"])

    @property
    def checks(self) -> list[str]:
        """Those of the notes that cast doubt on the result."""
        return list(self._result["checks"])

    @property
    def subjects(self) -> int | None:
        """The number of subjects, if a column says that some have several rows."""
        return self._result.get("subjects")

    @property
    def verdict(self) -> str | None:
        """From a test set or `assess`: `better` than the unpenalised variables alone, `no_better`, or `withheld`."""
        return self._result.get("verdict")

    @cached_property
    def path(self) -> Path:
        """The solutions along the grid."""
        arrays = self._native.path()
        if not len(arrays[0]):
            raise ValueError("the path was too large to save with the model; fit again, or use riata.solve_at")
        return Path._of(arrays, self.feature_names)

    @cached_property
    def cv(self) -> CrossValidation | None:
        """The cross-validation, if there was one."""
        parts = self._native.cv()
        if parts is None:
            return None
        saved, ids, scores, predictions = parts
        curves = [Curve._of(*pair) for pair in zip(saved["curves"], scores, strict=True)]
        ids = ids[0] if len(ids) == 1 else ids
        rest = {"measure": saved["measure"], "curves": curves, "fold_ids": ids, "predictions": self._rows(predictions)}
        return CrossValidation(**vars(curves[saved["best"]]), **rest)

    def predict(
        self, X: Any, offset: Any = None, *, threshold: float | None = None, interval: float | None = None, **more: Any
    ) -> Any:
        """Each row's value, its relative hazard, or its class. Of two, the positive one needs over `threshold` (0.5).

        With `interval`, such as 0.9, it returns a dictionary of columns: `prediction`, and the `lower` and `upper`
        bounds that hold that share of new rows. For classes, those are replaced by each row's `set` of them.

        A table's columns are matched by name, and only the selected ones need be there.
        A bare matrix needs every column, in the order of `feature_names`.
        Here and below, `more` is any of `exposure`, `event` and `strata` that X lacks,
        or of `sheet`, `separator`, `decimal`, `dates`, `encoding` and `genotypes`.
        """
        cut = self._native.checked_threshold(threshold)
        means = self._predict(X, offset, more)
        values = self._rows(means)
        if self.classes is None:
            if interval is None:
                return values
            lower, upper = map(self._rows, self._native.bounds(means, interval).reshape(-1, 2).T)
            return {"prediction": values, "lower": lower, "upper": upper}
        classes = np.asarray(self.classes[values.argmax(axis=1) if self._width > 1 else (values > cut).astype(int)])
        if interval is None:
            return classes
        as_given = dict(zip(self._labels, self.classes.tolist(), strict=True))
        sets = [[as_given[label] for label in own] for own in self._native.class_sets(means, interval)]
        return {"prediction": classes, "set": sets}

    def predict_proba(self, X: Any, offset: Any = None, **more: Any) -> Array:
        """Each row's probability of each of `classes`."""
        if self.classes is None:
            raise ValueError(f"a model of the family {self.family} has no classes, so it gives no probabilities")
        values = self._rows(self._predict(X, offset, more))
        return values if self._width > 1 else np.column_stack([1 - values, values])

    def survival(self, X: Any, times: Any, offset: Any = None, **more: Any) -> Array:
        """For a Cox model, rows by `times`: the chance of no event by then. NaN beyond any time that was followed."""
        times = np.ravel(times).astype(float).tolist()
        return self._predict(X, offset, more, times=times).reshape(-1, max(len(times), 1))

    def linear_predictor(self, X: Any, offset: Any = None, **more: Any) -> Array:
        """Each row's linear predictor, or one for each of several outputs. For two classes, it is the log odds."""
        return self._rows(self._predict(X, offset, more, linear=True))

    def explain(self, X: Any, k: int = 3, offset: Any = None, *, output: Any = None, **more: Any) -> Explanation:
        """How far each variable moves each row's linear predictor. `result[row]` names the `k` that move it most.

        With several classes or targets, `output` says whose.
        """
        if k < 0:
            raise ValueError(f"k must be 0 or more, not {k}")
        outputs = self._labels if self._width > 1 else [None]
        if output not in outputs:
            raise ValueError(f"output must be one of {outputs}, not {output!r}")
        inputs = self._applied_to(X, {"offset": offset, **more})
        return Explanation(*self._native.explain(inputs, k, outputs.index(output)))

    def score(self, X: Any, y: Any = None, *, weights: Any = None, offset: Any = None, **more: Any) -> dict[str, float]:
        """The model's scores and the null model's. A table that has the target needs no `y`."""
        inputs = self._applied_to(X, {"target": y, "weights": weights, "offset": offset, **more})
        return self._native.score(inputs)

    def plot(self, kind: str = "path") -> Plot:
        """As SVG: `path`, `effects`, `cv`, `votes`, `training`, `predictions`, `roc`, `calibration` or `survival`."""
        return Plot(self._native.plot(kind))

    def report(self, path: str | os.PathLike[str], *, threshold: float | None = None) -> None:
        """Writes a self-contained HTML page. It shows performance if the fit had a test set or `assess=True`."""
        _inputs.require_apart(path, self._files)
        _native.write_text(path, self._native.page(threshold))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file, whole or not at all. The command line reads it too."""
        _inputs.require_apart(path, self._files)
        self._native.save(path)

    def _rows(self, values: Array) -> Array:
        return values.reshape(-1, self._width) if self._width > 1 else values

    def _predict(self, X: Any, offset: Any, more: dict[str, Any], *, linear: bool = False, times: Any = None) -> Array:
        return self._native.predict(self._applied_to(X, {"offset": offset, **more}), linear, times)

    def _applied_to(self, X: Any, options: dict[str, Any]) -> Inputs:
        roles = {role: self._source.get(role) for role in ("target", "weights", "offset", "event", "strata")}
        roles["exposure"] = roles.pop("offset") if self._source["is_exposure"] else None
        roles.setdefault("offset", None)
        given = {role: options[role] for role in roles if options.get(role) is not None}
        reading = {
            name: os.fspath(value) if _inputs.is_file(value) else value
            for name, value in options.items()
            if name not in roles
        }
        frame = _inputs.as_frame(X)
        # A model of a bare matrix takes a frame by position, unless the frame has any of its names.
        unnamed = frame is not None and self.feature_names[0] == "x0"
        unnamed = unnamed and {str(name).strip().lower() for name in frame.columns}.isdisjoint(self.feature_names)
        if unnamed and self.feature_names == [f"x{column}" for column in range(len(frame.columns))]:
            X, frame = frame.to_numpy(), None
        if frame is None and not _inputs.is_file(X):
            if reading:
                raise ValueError(f"{next(iter(reading))} has no meaning for a bare matrix, only for a table")
            return _inputs.for_matrix(X, given.pop("target", None), given)

        listed = [part for name in roles.values() if name for part in (name, *name.split(", "))]
        needed = [*self._native.needed_columns(), *listed, self._source["subject"] or "", "IID", "FID", "#IID", "#FID"]
        columns = None if frame is None else _inputs.frame_columns(frame, {name.strip().lower() for name in needed})
        for role, value in given.items():
            name = roles[role]
            if isinstance(value, str | list) and value in (name, (name or "").split(", ")):
                continue
            if name is None or columns is None:
                where = f"from the column '{name}'" if name else "from no column"
                raise ValueError(f"this model takes its {role} {where} of a table")
            _inputs.require_aligned(X, value, role)
            if parts := _inputs.several(value, role):
                columns.update(zip(name.split(", "), (cells for _, cells in parts), strict=True))
            else:
                columns[name] = _inputs.column(frame.get_column(value) if isinstance(value, str) else value, role)
        return Inputs(X if columns is None else list(columns.items()), reading=reading)


def _from_json(text: str) -> Model:
    return Model(_native.Model.from_json(text))


def load(path: str | os.PathLike[str]) -> Model:
    """Opens a model file saved by Python, the command line or Rust."""
    return Model(_native.Model.load(path))
