"""The functions that fit. Options pass through to Rust, which has their defaults and checks."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _inputs, _native
from ._inputs import Inputs
from ._model import Model
from ._results import Comparison, Path

Progress = bool | Callable[[float], object]

_TABLE_OPTIONS = [*_native.TABLE_OPTIONS, *_native.READING_OPTIONS]


@dataclass
class Call:
    inputs: Inputs
    options: dict[str, Any]
    progress: Callable[[float], object] | None


def _plain(value: Any) -> Any:
    """The value in Python's own numbers, lists and dictionaries."""
    if type(value) in (float, int, str):
        return value
    if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return value
    # A pandas Series that is indexed by name is a mapping too.
    if isinstance(value, Mapping) or (hasattr(value, "keys") and all(isinstance(key, str) for key in value.keys())):  # noqa: SIM118
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value]


def _command(function: str, X: Any, y: Any, options: Mapping[str, Any]) -> str:
    """The call, for a report. Data is stood in for by its argument's name, so that none ends up in a page."""

    def shown(name: str, value: Any) -> str:
        if _inputs.is_file(value):
            return repr(os.fspath(value))
        is_data = name in ("X", "y", "test", "splits", *_inputs.PER_ROW)
        return name if is_data or (hasattr(value, "__len__") and len(value) > 20) else repr(_plain(value))

    given = (f"{name}={shown(name, value)}" for name, value in options.items() if value is not None)
    return f"riata.{function}({', '.join([shown('X', X), shown('y', y), *given])})"


def _draw_bar(done: float) -> None:
    print(f"\r[{'#' * int(40 * done):40}] {done:4.0%}", end="", file=sys.stderr, flush=True)


@contextmanager
def observing(progress: Progress) -> Iterator[Callable[[float], object] | None]:
    """What hears of the progress. It ends the bar when the work is over."""
    observer = progress if callable(progress) else _draw_bar if progress else None
    try:
        yield observer
        if observer:
            observer(1.0)
    finally:
        if observer is _draw_bar:
            print(file=sys.stderr)


def sort_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Those of the fit, those that come one to a row, and those of a table."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(given.get("na"), Mapping):
        given["na"] = [f"{name}={code}" for name, codes in given["na"].items() for code in np.ravel(codes).tolist()]
    elif isinstance(given.get("na"), str) and "=" in given["na"]:
        given["na"] = given["na"].split(",")
    per_row = {name: given.pop(name) for name in _inputs.PER_ROW if name in given}
    table_options = {name: _plain(given.pop(name)) for name in _TABLE_OPTIONS if name in given}
    for unknown in given.keys() - set(_native.OPTIONS):
        import difflib

        known = [*_native.OPTIONS, *_TABLE_OPTIONS, *_inputs.PER_ROW]
        hints = "".join(f". Did you mean '{name}'?" for name in difflib.get_close_matches(unknown, known, 1))
        raise TypeError(f"there is no option '{unknown}'{hints}")
    return {name: _plain(value) for name, value in given.items()}, per_row, table_options


@contextmanager
def prepare(X: Any, y: Any, options: Mapping[str, Any], progress: Progress = False) -> Iterator[Call]:
    rest = dict(options)
    splits, names = rest.pop("splits", None), rest.pop("feature_names", None)
    given, per_row, table_options = sort_options(rest)
    inputs = _inputs.for_fit(X, y, per_row, table_options)
    if names is not None:
        if inputs.roles is not None:
            raise ValueError("feature_names has no meaning for a table, which names its own columns")
        inputs.names = [str(name) for name in names]
    if splits is not None:
        inputs.splits = [(_inputs.indices(training), _inputs.indices(held)) for training, held in splits]
    with observing(progress) as observer:
        yield Call(inputs, given, observer)


def fit(X: Any, y: Any, *, test: Any = None, assess: bool = False, progress: Progress = False, **options: Any) -> Model:
    """Fits a model; by default, the lasso with lambda chosen by 10-fold cross-validation.

    Parameters
    ----------
    X
        A NumPy array, a SciPy sparse matrix, a pandas, polars or Arrow table, or the path of a file.
    y
        The target: a vector, or the name of one of the table's columns. For several targets, a matrix or a list of
        names. For survival, the times, with `event` among the options.
    test
        Rows that are untouched until the final score: a table that has the target, a pair (X, y), or those and a
        dictionary of what else comes one to a row, such as `event`.
    assess
        Whether to run `riata.assess` too, and keep its result in the model for its summary and its report.
    progress
        True for a progress bar, or a function that receives the share that is done.
    **options
        The options of `riata fit --help`, with underscores: `method`, `l1_ratio`, `lambdas`, `folds`, `rule`,
        `weights`, `groups` and the rest. Also `feature_names` for a bare matrix, and `splits`, a list of
        (training, validation) row numbers.
    """
    if test is not None and options.get("test_size") is not None:
        raise ValueError("test_size has no meaning beside test")
    with prepare(X, y, options, progress) as call:
        command = _command("fit", X, y, {**options, "test": test, "assess": assess or None})
        files = _inputs.files(X, options.get("genotypes"), test[0] if isinstance(test, tuple) else test)
        model = Model(_native.fit(call, command, bool(assess)), files)
    if test is not None:
        test_x, test_y, *per_row = test if isinstance(test, tuple) else (test, None)
        inputs = model._applied_to(test_x, {**(call.inputs.reading or {}), "target": test_y, **dict(*per_row)})
        model = Model(model._native.tested(inputs), files)
    return model


def solve_at(model: Model, lambdas: Any, X: Any, y: Any, /, **options: Any) -> Path:
    """The model's solutions at any values of lambda, from the largest down: solved, never interpolated.

    The data and the options are those that it was fitted with. It keeps the model's `l1_ratio` and blend.
    """
    with prepare(X, y, options) as call:
        return Path._of(model._native.solve_at(call, np.ravel(lambdas).tolist()), model.feature_names)


def path(X: Any, y: Any, *, progress: Progress = False, **options: Any) -> Path:
    """The solutions along a whole grid of lambda, with no cross-validation. Arguments are as for `fit`."""
    with prepare(X, y, options, progress) as call:
        return Path._of(*_native.path(call))


def assess(X: Any, y: Any, *, progress: Progress = False, **options: Any) -> dict[str, float]:
    """Honest performance without a test set: the whole of `fit`, repeated inside five outer folds.

    Returns each measure by name, with the null model's under `null_` and the same name.
    """
    with prepare(X, y, options, progress) as call:
        return _native.assess(call)


def compare(
    X: Any,
    y: Any,
    *,
    train_size: int | None = None,
    runs: int | None = None,
    methods: list[str] | None = None,
    progress: Progress = False,
    **options: Any,
) -> Comparison:
    """Fits each method to the same `runs` splits, and tests each against `statistical`.

    Each split has `train_size` training rows. The other arguments are as for `fit`.
    """
    protocol = _plain({"train_size": train_size, "runs": runs, "methods": methods})
    with prepare(X, y, options, progress) as call:
        fields = _native.compare(call, protocol, _command("compare", X, y, protocol | options))
    return Comparison(*fields, _inputs.files(X, options.get("genotypes")))
