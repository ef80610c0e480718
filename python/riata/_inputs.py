"""Puts users' arrays and tables into the few shapes that the native code takes."""

from __future__ import annotations

import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._native import READING_OPTIONS

Array = NDArray[np.float64]
Indices = NDArray[np.uintp]

#: The options that come one to a row: a vector, or the name of a table's column.
PER_ROW = ("weights", "offset", "exposure", "event", "strata", "fold_ids", "fold_by")

#: From this size on, a float cannot hold every whole number.
INEXACT = 2**53

#: A larger frame is converted a column at a time, which mostly needs no copy.
MOST_COPIED_CELLS = 2**23


@dataclass
class Inputs:
    """`x` is an array, the parts of a sparse matrix, a path, or a list of named columns.

    A table's target and per-row options are among its columns, and `roles` names them.
    """

    x: Any
    y: Array | list[Any] | None = None
    targets: list[tuple[str, Array]] | None = None
    roles: dict[str, Any] | None = None
    reading: dict[str, Any] | None = None
    names: list[str] | None = None
    weights: Array | None = None
    offset: Array | None = None
    exposure: Array | None = None
    event: Array | list[Any] | None = None
    strata: list[str] | None = None
    fold_ids: Indices | None = None
    fold_by: Indices | None = None
    splits: list[tuple[Indices, Indices]] | None = None
    #: How many of a frame's last columns are its index.
    indexes: int = 0


@dataclass
class Levels:
    """A frame's column that is declared a category."""

    levels: list[Any]


def warn(notes: list[str]) -> None:
    """The native code calls this. Each warning points at the first line outside the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__", "") in ("riata", "riata.estimators"):
        frame, level = frame.f_back, level + 1
    for note in notes:
        warnings.warn(note, stacklevel=level)


def is_file(x: Any) -> bool:
    return isinstance(x, str | os.PathLike)


def files(*tables: Any) -> list[str]:
    """Every file that reading these tables may take."""
    return [os.path.abspath(file) for path in filter(is_file, tables) for file in _native.files(path)]


def require_apart(out: str | os.PathLike[str], inputs: Iterable[str]) -> None:
    if os.path.isfile(out) and any(os.path.isfile(own) and os.path.samefile(own, out) for own in inputs):
        raise ValueError(f"{os.fspath(out)} is an input, so writing there would destroy it")


def as_frame(x: Any) -> Any:
    """A narwhals frame for a pandas, polars or Arrow table, and otherwise None."""
    if isinstance(x, np.ndarray) or is_file(x):
        return None
    import narwhals

    frame = narwhals.from_native(x, pass_through=True)
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    return frame if isinstance(frame, narwhals.DataFrame) else None


def real(values: Any, name: str) -> NDArray[Any]:
    """An array in which nothing is lost by taking the values for real numbers."""
    if np.ma.is_masked(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    array = np.asarray(values)
    if array.dtype.kind in "cmM":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def sparse_columns(x: Any) -> tuple[int, Indices, NDArray[np.uint32], Array]:
    """The rows, starts, row indices and values. A CSC matrix lends its f64 values and its 32-bit indices."""
    if max(x.shape) > np.iinfo(np.uint32).max:
        raise ValueError(f"a sparse matrix may have at most {np.iinfo(np.uint32).max} rows and columns")
    # SciPy's conversions crash on bad indices. Checking rebinds a matrix's arrays, so a new one shares them.
    x = type(x)(x)
    if hasattr(x, "check_format"):
        x.check_format()
    elif x.format == "coo":
        # Its repeated entries are about to be summed, which could overflow a small type.
        x.data = numbers(x.data, "X")
    x = x.tocsc()
    rows = np.require(x.indices, np.int32 if x.indices.itemsize == 4 else np.uint32, ["C", "A"]).view(np.uint32)
    return x.shape[0], x.indptr.astype(np.uintp), rows, numbers(x.data, "X")


def matrix(x: Any) -> Any:
    """Contiguous f64 and f32 arrays are passed on without a copy."""
    is_sparse = hasattr(x, "tocsc")
    x = x if is_sparse else real(x, "X")
    if x.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {x.shape}")
    if is_sparse:
        return sparse_columns(x)
    if x.dtype not in (np.float64, np.float32):
        return x.astype(np.float64, order="A")
    return x if x.flags.forc and x.flags.aligned else x.copy()


def vector(values: Any, name: str) -> NDArray[Any]:
    array = real(values, name)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise ValueError(f"{name} must have one value for each row, but its shape is {array.shape}")
    return array.reshape(-1)


def numbers(values: Any, name: str) -> Array:
    return np.require(vector(values, name), np.float64, ["C", "A"])


def indices(values: Any) -> Indices:
    array = np.asarray(values)
    return (np.flatnonzero(array) if array.dtype == bool else array).astype(np.uintp)


def column(values: Any, name: str) -> Array | list[Any]:
    """Numbers as an array, with NaN where missing; anything else as a list, with None."""
    if not isinstance(values, np.ndarray | list):
        import narwhals

        series = narwhals.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, narwhals.Series):
            if series.dtype.is_numeric():
                # Arrow refuses to cast a long whole number, where NumPy rounds it.
                is_long = series.dtype in (narwhals.Int64, narwhals.UInt64)
                return numbers((series if is_long else series.cast(narwhals.Float64)).to_numpy(), name)
            if series.dtype == narwhals.Duration:
                return np.asarray(series.to_numpy() / np.timedelta64(1, "D"), np.float64)
            return labels(series.to_list(), series.is_null().to_list())
    array = vector(np.asarray(values, dtype=object) if isinstance(values, list) else values, name)
    if array.dtype.kind in "iuf":
        return numbers(array, name)
    cells = labels(array.tolist(), [cell is None or cell != cell for cell in array.tolist()])
    return numbers(cells, name) if all(type(cell) in (int, float, type(None)) for cell in cells) else cells


def labels(cells: list[Any], missing: list[bool]) -> list[Any]:
    if set(map(type, cells)) <= {str, type(None)}:
        return [None if gap else cell for cell, gap in zip(cells, missing, strict=True)] if any(missing) else cells
    plain = (cell.item() if isinstance(cell, np.generic) else cell for cell in cells)
    exact = (str(cell) if type(cell) is int and abs(cell) >= INEXACT else cell for cell in plain)
    known = (cell if isinstance(cell, bool | int | float | str) else str(cell) for cell in exact)
    return [None if gap else cell for cell, gap in zip(known, missing, strict=True)]


def complete(cells: Array | list[Any], name: str) -> Array | list[Any]:
    if isinstance(cells, list) and None in cells:
        raise ValueError(f"{name} at row index {cells.index(None)} is missing; leave the row out")
    return cells


def codes(values: Any, name: str) -> Indices:
    """Equal codes for equal values."""
    array = np.asarray(values)
    if array.dtype.kind in "iu" and array.ndim == 1:
        return array.astype(np.uintp)
    if array.dtype.kind not in "mM" or array.ndim != 1:
        cells = complete(column(values, name), name)
        array = np.asarray(cells, dtype=str if isinstance(cells, list) else None)
    if (array != array).any():
        raise ValueError(f"{name} at row index {np.argmax(array != array)} is missing; leave the row out")
    return np.unique(array, return_inverse=True)[1].astype(np.uintp)


def fold_column(values: Any, name: str) -> list[Any]:
    """As text, since large codes would run together as floats."""
    return [f"#{code}" for code in codes(values, name).tolist()]


def several(values: Any, stem: str) -> list[tuple[str, Array]] | None:
    """The named columns of a frame or a matrix that has more than one."""
    frame = as_frame(values)
    if frame is not None and len(frame.columns) > 1:
        return [(str(name), numbers(frame.get_column(name).to_numpy(), str(name))) for name in frame.columns]
    if np.shape(values)[1:] in ((), (1,)):
        return None
    return [(f"{stem}{index}", numbers(own, stem)) for index, own in enumerate(real(values, stem).T)]


def flat(values: Any, name: str) -> Array:
    """Row after row."""
    return numbers(real(values, name).reshape(-1), name)


def outcomes(values: Any, name: str) -> Array | list[Any]:
    return complete(column(values, name), name)


def texts(values: Any, name: str) -> list[str]:
    """A whole number is written as in a table, whatever its type."""
    cells = complete([None if cell != cell else cell for cell in column(values, name)], name)
    return [str(cell).removesuffix(".0") for cell in cells]


def require_aligned(x: Any, values: Any, name: str) -> None:
    """Rows are matched by position, which is wrong if pandas has the same labels in another order."""
    if not all(hasattr(getattr(owner, "index", None), "equals") for owner in (x, values)):
        return
    if not x.index.equals(values.index) and set(x.index) == set(values.index):
        raise ValueError(f"{name} has the index of X in another order; use {name}.loc[X.index], or give an array")


def for_matrix(x: Any, y: Any, per_row: Mapping[str, Any]) -> Inputs:
    for name, value in {"y": y, **per_row}.items():
        if isinstance(value, str):
            raise ValueError(f"{name} is the name '{value}', but X is a bare matrix, with no names; give the values")
    convert = {"offset": flat, "event": outcomes, "strata": texts, "fold_ids": codes, "fold_by": codes}
    vectors: dict[str, Any] = {name: convert.get(name, numbers)(value, name) for name, value in per_row.items()}
    targets = several(y, "y")
    return Inputs(matrix(x), None if y is None or targets else outcomes(y, "y"), targets, **vectors)


def frame_column(values: Any, name: str) -> Array | list[Any] | Levels:
    """As `column`, but a declared category stays one, and long codes keep their digits."""
    import narwhals

    if hasattr(type(values), "categories"):
        # A pandas Categorical that is in no series.
        return Levels(labels(values.tolist(), values.isna().tolist()))
    series = narwhals.from_native(values, series_only=True, pass_through=True)
    cells = column(series, name)
    if not isinstance(series, narwhals.Series):
        return cells
    if isinstance(cells, list):
        return Levels(cells) if series.dtype in (narwhals.Categorical, narwhals.Enum) else cells
    is_long = series.dtype in (narwhals.Int64, narwhals.UInt64) and (np.abs(cells) >= INEXACT).any()
    return labels(series.to_list(), series.is_null().to_list()) if is_long else cells


def number_columns(frame: Any) -> dict[int, Array]:
    """By position, a frame's plain numbers. Converting them one by one would take longer than a wide frame's fit."""
    import narwhals

    native = frame.to_native()
    by_type = defaultdict(list)
    for position, dtype in enumerate(native.dtypes if hasattr(native, "dtypes") else native.schema.types):
        by_type[dtype].append(position)
    names = frame.columns
    columns: dict[int, Array] = {}
    for positions in by_type.values():
        dtype = frame.get_column(names[positions[0]]).dtype
        is_numpy_integer = dtype.is_integer() and dtype not in (narwhals.Int128, narwhals.UInt128)
        if len(positions) > 1 and (dtype.is_float() or is_numpy_integer):
            block = np.asarray(frame[:, positions].to_numpy().T, np.float64)
            is_exact = dtype.is_float() | ~(np.abs(block) >= INEXACT).any(axis=1)
            # Each gets memory of its own, as the native code checks every borrowed view against all the others.
            columns |= {
                position: own.copy() for position, own, exact in zip(positions, block, is_exact, strict=True) if exact
            }
    return columns


def frame_columns(frame: Any, wanted: set[str] | None = None) -> dict[str, Array | list[Any] | Levels]:
    """The columns by name. Those not `wanted`, in lower case, are present but never converted."""
    blank, names = np.empty(len(frame)), frame.columns
    is_wanted = [wanted is None or str(name).strip().lower() in wanted for name in names]
    is_worth_copying = 4 * sum(is_wanted) > len(names) and len(names) * len(frame) <= MOST_COPIED_CELLS
    ready = number_columns(frame) if is_worth_copying else {}

    def convert(position: int, name: Any) -> Array | list[Any] | Levels:
        if position in ready:
            return ready[position]
        return frame_column(frame.get_column(name), str(name)) if is_wanted[position] else blank

    return {str(name): convert(position, name) for position, name in enumerate(names)}


def index_columns(x: Any) -> dict[str, Array | list[Any] | Levels]:
    """The named levels of a pandas index that have a value twice, and so may say whose each row is."""
    index = getattr(x, "index", None)
    levels = {name: x.index.get_level_values(place) for place, name in enumerate(getattr(index, "names", []))}
    repeated = {name: level for name, level in levels.items() if isinstance(name, str) and not level.is_unique}
    return {name: frame_column(level.to_series().reset_index(drop=True), name) for name, level in repeated.items()}


def join(columns: dict[str, Any], name: str, cells: Any) -> str:
    """Adds a column under a name that is free, and returns that."""
    while name in columns:
        name += "_"
    columns[name] = cells
    return name


def for_fit(x: Any, y: Any, per_row: Mapping[str, Any], table_options: dict[str, Any]) -> Inputs:
    """The inputs of a fit. A vector joins a frame as a column, so that rows are left out together."""
    frame = as_frame(x)
    if frame is None and not is_file(x):
        if table_options:
            raise ValueError(f"{next(iter(table_options))} has no meaning for a bare matrix, only for a table")
        return for_matrix(x, y, per_row)
    reading = {name: table_options.pop(name) for name in READING_OPTIONS if name in table_options}
    columns = None if frame is None else frame_columns(frame)
    roles = dict(table_options)
    for role, value in {"target": y, **per_row}.items():
        names = [value] if isinstance(value, str) else value
        is_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
        if names is not value or (is_list and (columns is None or all(name in columns for name in names))):
            roles[role] = ", ".join(names)
        elif columns is None:
            raise ValueError(f"with a file, {'y' if role == 'target' else role} must be the name of a column")
        else:
            stem = "y" if role == "target" else role
            require_aligned(x, value, stem)
            own_name = getattr(value, "name", None)
            convert: Any = fold_column if role.startswith("fold") else frame_column
            added: Any = several(value, stem) if role in ("target", "offset") else None
            lone = own_name if isinstance(own_name, str) and own_name else stem
            roles[role] = ", ".join(join(columns, *pair) for pair in added or [(lone, convert(value, role))])
    if columns is None:
        return Inputs(x, roles=roles, reading=reading)
    indexes = {name: cells for name, cells in index_columns(x).items() if name not in columns}
    return Inputs(list((columns | indexes).items()), roles=roles, reading=reading, indexes=len(indexes))
