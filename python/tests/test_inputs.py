"""One table in many forms gives one model."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import riata
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "riata", *map(str, arguments)], capture_output=True, text=True)


def test_any_layout_or_type_gives_the_same_model_and_is_left_alone(linear):
    x, y = np.round(linear[0]), linear[1]
    expected = riata.fit(x, y).coef
    frozen = x.copy()
    frozen.flags.writeable = False
    forms = [np.asfortranarray(x), np.repeat(x, 2, axis=1)[:, ::2], x[::-1].copy()[::-1], frozen, x.tolist()]
    forms += [x.astype(kind) for kind in (np.float32, np.float16, np.int8, np.int64, ">f8", object)]
    forms += [sparse.csr_array(x).asformat(kind) for kind in ("csr", "csc", "coo", "lil", "dok", "bsr", "dia")]
    for form in forms:
        assert_allclose(riata.fit(form, y).coef, expected, rtol=1e-9)
    assert_allclose(riata.fit(x > 0, y).coef, riata.fit(1.0 * (x > 0), y).coef)

    clean = sparse.csr_array(x[:, ::-1])
    indices = np.repeat(11 - clean.indices, 2).astype(np.int64)
    by_rows = sparse.csr_array((np.repeat(clean.data / 2, 2), indices, 2 * clean.indptr.astype(np.int64)), x.shape)
    for untidy in (by_rows, by_rows.tocsc()):
        data, before = untidy.data, (untidy.data.tobytes(), untidy.indices.tobytes())
        assert_allclose(riata.fit(untidy, y).coef, expected, rtol=1e-9)
        assert untidy.data is data
        assert (untidy.data.tobytes(), untidy.indices.tobytes()) == before


def test_repeated_sparse_entries_sum_without_overflow():
    x = sparse.coo_array((np.uint8([200, 100, 150]), ([0, 0, 1], [0, 0, 0])), shape=(3, 1))
    assert_allclose(riata.fit(x, [2.0, 1.0, 0.0], lambdas=0.0).coef, [1 / 150])
    assert x.dtype == np.uint8


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("index", [-1, 3, 2**32])
def test_a_sparse_index_out_of_range_is_refused(form, index):
    x = sparse.coo_array(([1.0, 2.0, 3.0], (np.arange(3), np.arange(3)))).asformat(form)
    (x.col if form == "coo" else x.indices)[1] = index
    with pytest.raises(ValueError, match="ind"):
        riata.fit(x, [1.0, 2.0, 4.0], lambdas=0.1)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_arrays_are_passed_without_a_copy(order, kind):
    x = np.random.default_rng(0).normal(size=(2000, 100)).astype(kind, order=order)
    tracemalloc.start()
    riata.fit(x, x[:, 0], lambdas=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4


def test_frames_and_files_agree_with_gaps_and_roles(root, tmp_path):
    frame = pd.read_csv(root / "examples/wdbc.csv").iloc[:, -8:].assign(site=lambda frame: frame.index % 9)
    frame.iloc[3, 0], frame.iloc[5, 7] = np.nan, None
    frame.to_csv(tmp_path / "table.csv", index=False)
    expected = riata.fit(tmp_path / "table.csv", "diagnosis", fold_by="site")
    assert len(expected.notes) == 3 and list(expected.classes) == ["B", "M"]
    for table in (frame, frame.convert_dtypes(), pl.from_pandas(frame), pa.Table.from_pandas(frame)):
        model = riata.fit(table, "diagnosis", fold_by="site")
        assert_allclose(model.coef, expected.coef, rtol=1e-9)
        assert (model.feature_names, model.notes) == (expected.feature_names, expected.notes)
    apart = riata.fit(frame.iloc[:, :7], frame["diagnosis"], fold_by=frame["site"])
    assert_allclose(apart.coef, expected.coef, rtol=1e-9)

    with pytest.warns(UserWarning, match="Filled 1 missing cell"):
        assert_array_equal(apart.predict(frame[apart.selected[::-1]]), apart.predict(tmp_path / "table.csv"))
    assert_allclose(apart.predict_proba(frame[9:]), apart.predict_proba(frame.iloc[9:, :7].to_numpy()))
    with pytest.raises(ValueError, match=apart.selected[0]):
        apart.predict(frame.drop(columns=apart.selected[0]))


def test_labels_come_back_as_they_went_in(linear):
    x, y = linear
    for labels in (y > 3, (y > 3).astype(int), np.where(y > 3, "Y", "N"), pd.Categorical(np.where(y > 3, 1, -1))):
        predicted = riata.fit(x, labels).predict(x)
        assert predicted.dtype.kind == np.asarray(labels).dtype.kind and np.mean(predicted == labels) > 0.8


def test_an_offset_and_a_test_set(linear):
    x, y = linear
    assert_allclose(riata.fit(x, y, offset=x[:, 0]).predict(x, x[:, 0]), riata.fit(x, y - x[:, 0]).predict(x) + x[:, 0])
    model = riata.fit(x[:60], y[:60], test=(x[60:], y[60:]))
    assert model.test["mse"] == pytest.approx(np.mean((model.predict(x[60:]) - y[60:]) ** 2))


def test_models_cross_between_python_and_the_command_line(root, tmp_path):
    data, file = root / "examples/wdbc.csv", tmp_path / "model.json"
    for save in (
        lambda: riata.fit(pd.read_csv(data), "diagnosis", l1_ratio=0.5).save(file),
        lambda: command("fit", data, "--target", "diagnosis", "--method", "voting", "--no-assess", "--out", file),
    ):
        save()
        model = riata.load(file)
        classes, probabilities = zip(
            *(line.split(",") for line in command("predict", file, data).stdout.split()[1:]), strict=True
        )
        assert_array_equal(model.predict(pl.read_csv(data)), classes)
        assert_array_equal(model.predict_proba(data)[:, 1], np.array(probabilities, dtype=float))
        assert command("show", file).stdout.strip() == repr(model)
    assert model.method == "voting" and model.lambda_ is None


def test_errors_are_ordinary_and_in_the_command_lines_words(root, linear):
    x, y = linear
    data = root / "examples/diabetes.csv"
    with pytest.raises(ValueError) as raised:
        riata.fit(data, "Y", l1_ratio=2)
    assert command("fit", data, "--target", "Y", "--l1-ratio", 2).stderr == f"error: {raised.value}\n"
    holed = x.copy()
    holed[4, 7] = np.nan
    for call, kind, words in [
        (lambda: riata.fit(holed, y), ValueError, "row index 4, column index 7"),
        (lambda: riata.fit(np.ma.masked_invalid(holed), y), ValueError, "row index 4, column index 7"),
        (lambda: riata.fit(x + 1j, y), ValueError, "real numbers"),
        (lambda: riata.fit(x, y[1:]), ValueError, "82 values"),
        (lambda: riata.fit(x, y, lamdas=1), TypeError, "Did you mean 'lambdas'"),
        (lambda: riata.fit(x, y, method="vote"), ValueError, "choose from statistical, voting"),
        (lambda: riata.fit(x, y, folds="many"), ValueError, "folds"),
        (lambda: riata.fit(x, y, missing="drop"), ValueError, "bare matrix"),
        (lambda: riata.fit(x, y > 3, tol=1e-30), RuntimeError, "did not converge"),
        (lambda: riata.fit("nowhere.csv", "y"), FileNotFoundError, "nowhere.csv"),
        (lambda: riata.load(data), ValueError, "not a whole Riata model"),
    ]:
        with pytest.raises(kind, match=words):
            call()
