"""Streamed and Dask fits against the same fit in memory."""

import os
import signal
from itertools import pairwise

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import riata
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from riata import _native

#: The second part is empty, and only the last has the level "rare".
EDGES = [0, 700, 700, 701, 2950, 3000]
SHORT = {"lambda_count": 8, "folds": 4}
CASES = {
    "linear": ("amount", {"weights": "weight", "rule": "1se"}),
    "logistic": ("sick", SHORT),
    "fold_by": ("sick", SHORT | {"fold_by": "visits"}),
    "poisson": ("visits", SHORT | {"family": "poisson", "exposure": "weight"}),
    "voting": ("amount", {"method": "voting", "repeats": 2, "missing": "indicate"}),
    "logistic voting": ("sick", {"method": "voting", "repeats": 2, "folds": 2, "lambda_count": 4}),
    "multinomial": ("site", {"lambdas": 0.01, "missing": "drop"}),
}


@pytest.fixture(scope="module")
def table():
    random, rows = np.random.default_rng(5), EDGES[-1]
    frame = pd.DataFrame(random.normal(size=(rows, 3)) + np.array([0, 0, 1e6]), columns=["a", "b", "far"])
    frame["site"] = np.where(np.arange(rows) >= 2960, "rare", random.choice(["north", "south", "east"], rows))
    frame["seen"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D")).astype(str)
    frame["weight"] = random.uniform(0.5, 2, rows)
    signal = frame.a - frame.b / 2 + (frame.site == "rare") + (frame.site == "east") / 2
    frame["amount"] = signal + random.normal(size=rows)
    frame["sick"] = np.where(signal + random.logistic(size=rows) > 1, "yes", "no")
    frame["visits"] = random.poisson(frame.weight * np.exp(signal / 2))
    for step, name in [(7, "a"), (11, "site"), (13, "seen"), (17, "amount"), (19, "sick")]:
        frame.loc[step::step, name] = None
    frame.loc[2000::2, "sick"] = frame.sick[2000::2].replace({"yes": "Y", "no": "N"})
    return frame


def parts(table):
    return [table[start:end] for start, end in pairwise(EDGES)]


def partitioned(table):
    return dd.from_map(lambda part: part, parts(table), meta=table[:0])


def options_for(case):
    target, options = CASES[case]
    return target, options | {"columns": [name for name in ("a", "b", "far", "site", "seen") if name != target]}


def assert_same(model, expected):
    assert (model.feature_names, model.selected, model.votes) == (
        expected.feature_names,
        expected.selected,
        expected.votes,
    )
    assert set(expected.notes) <= set(model.notes)
    assert_allclose(model.coef, expected.coef, rtol=1e-4, atol=1e-7)
    if expected.cv:
        assert_allclose(model.cv.mean, expected.cv.mean, rtol=1e-5)


@pytest.fixture(scope="module")
def cluster():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    with Client(cluster.scheduler.address) as current:
        yield current


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_streamed_folder_gives_the_model_in_memory(table, tmp_path, case, form):
    target, options = options_for(case)
    for index, part in enumerate(parts(table)):
        turned = part[part.columns[::-1]] if index == 3 else part
        getattr(turned, f"to_{form}")(tmp_path / f"part.{8 + index}", index=False)
    (tmp_path / "_SUCCESS").touch()
    expected, model = riata.fit(table, target, **options), riata.fit(tmp_path, target, memory="1MB", **options)
    assert "streamed" in model.notes[-1]
    assert_same(model, expected)
    assert_same(riata.fit(tmp_path, target, **options), expected)


@pytest.mark.parametrize("case", CASES)
def test_a_cluster_gives_the_model_in_memory(table, client, case):
    target, options = options_for(case)
    assert_same(riata.dask.fit(partitioned(table), target, **options), riata.fit(table, target, **options))


def test_a_file_of_several_blocks_is_streamed_alike_on_any_threads(tmp_path):
    x = np.random.default_rng(6).normal(size=(25_000, 101))
    x[::1000, 3], x[:, 100] = np.nan, x[:, 0] + x[:, 100] > 1
    pd.DataFrame(x).add_prefix("x").to_parquet(path := tmp_path / "table.parquet")
    options = {"lambdas": [0.1, 0.03], "folds": 3}
    one, two = (riata.fit(path, "x100", memory="10MB", threads=threads, **options) for threads in (1, 2))
    assert one.to_dict() == two.to_dict() and "streamed" in one.notes[-1]
    assert_same(one, riata.fit(path, "x100", **options))


@pytest.mark.parametrize("copies", [1, 10])
@pytest.mark.parametrize("target", ["outcome", "high"])
def test_curves_pairs_and_logs_are_those_in_memory(trial, client, tmp_path, copies, target):
    """Ten copies are more rows than the search looks at."""
    frame = pd.concat([trial] * copies, ignore_index=True)
    frame["outcome"] += np.random.default_rng(0).normal(size=len(frame))
    frame["weight"] += np.random.default_rng(1).normal(size=len(frame))
    options = {"smooth": True, "interactions": True, "log": ["weight", "outcome"], "memory": "1GB"}
    if target == "high":
        frame["high"] = np.where(frame.pop("outcome") > 31, "yes", "no")
        options |= {"log": "weight", "lambda_count": 4, "lambda_end": 0.1, "folds": 3}
    expected, rows = riata.fit(frame, target, **options), frame.dropna()
    frame.to_csv(path := tmp_path / "trial.csv", index=False)
    models = [riata.dask.fit(dd.from_pandas(frame, npartitions=3), target, **options)]
    if copies > 1:
        models.append(riata.fit(path, target, **options | {"memory": "500kB"}))
        assert "streamed" in models[-1].notes[-1]
    for model in models:
        assert expected.pairs and (set(model.pairs), set(model.curves)) == (set(expected.pairs), set(expected.curves))
        assert_allclose(model.linear_predictor(rows), expected.linear_predictor(rows), atol=1e-3)
        assert model.to_dict().get("smearing") == pytest.approx(expected.to_dict().get("smearing"))


def test_killing_a_worker_changes_nothing(table, client):
    target, options = options_for("logistic")
    expected, victims = riata.dask.fit(partitioned(table), target, **options), list(client.run(os.getpid).values())

    def kill(done):
        if 0 < done < 1 and len(victims) == 2:
            os.kill(victims.pop(), signal.SIGKILL)

    model = riata.dask.fit(partitioned(table), target, progress=kill, **options)
    assert len(victims) == 1
    assert model.to_dict() == expected.to_dict()


def misalign(block):
    return np.frombuffer(b" " + block.tobytes("F"), offset=1).reshape(block.shape, order="F")


@pytest.mark.filterwarnings("ignore:Filled")
def test_arrays_fit_without_a_cluster_and_prediction_is_lazy(table, linear):
    x, y = linear
    lazy, weights = da.from_array(x, chunks=((30, 0, 53), (5, 7))), np.arange(83) % 3
    model = riata.dask.fit(lazy, da.from_array(y, 20), weights=weights)
    assert_same(model, riata.fit(x, y, weights=weights))
    assert_same(riata.dask.fit(lazy.rechunk({1: -1}).map_blocks(misalign, meta=x), y, weights=weights), model)
    assert_allclose(riata.dask.predict(model, lazy).compute(), model.predict(x))
    classes, frame = riata.fit(table, "sick", columns=["a", "site"]), partitioned(table)
    assert isinstance(riata.dask.predict(classes, frame), dd.Series)
    assert list(riata.dask.predict(classes, frame).compute()) == list(classes.predict(table))
    assert_allclose(riata.dask.predict_proba(classes, frame).compute(), classes.predict_proba(table))


@pytest.mark.parametrize("chunks", [(30, 12), (30, 5), (83, 12)])
@pytest.mark.parametrize("wrap", [np.asarray, da.from_array, lambda values: da.from_array(values, 30)])
def test_arrays_fit_on_a_cluster(linear, client, chunks, wrap):
    (x, y), weights = linear, np.arange(83) % 3
    lazy = da.from_array(x, chunks)
    model = riata.dask.fit(lazy, wrap(y), weights=wrap(weights))
    assert_same(model, riata.fit(x, y, weights=weights))
    assert_allclose(riata.dask.predict(model, lazy).compute(), model.predict(x))


def test_some_columns_of_small_parquet_files_fit_though_dask_would_fuse_them(linear, client, tmp_path):
    table = pd.DataFrame(linear[0]).add_prefix("x").assign(y=linear[1], shift=np.arange(83) / 83)
    for start in range(0, 83, 10):
        table[start : start + 10].to_parquet(tmp_path / f"{start:02}.parquet")
    lazy, columns = dd.read_parquet(tmp_path), ["x0", "x1", "x2", "x3", "x4", "x5"]
    expected = riata.fit(table[columns], table.y, offset=table["shift"])
    model = riata.dask.fit(lazy[columns], lazy.y, offset=lazy["shift"])
    assert_same(model, expected)
    assert_same(riata.dask.fit(lazy[[*columns, "y", "shift"]], "y", offset="shift"), expected)
    predicted = riata.dask.predict(model, lazy[columns], offset=lazy["shift"]).compute()
    assert_allclose(predicted, model.predict(table[columns], offset=table["shift"]))


def test_what_needs_every_row_at_once_is_refused_with_the_memory_it_takes(table, tmp_path, capfd):
    table.to_parquet(path := tmp_path / "table.parquet")
    for options in ({"event": "sick"}, {"test_size": 0.2}, {"fold_ids": "site"}, {"assess": True}):
        with pytest.raises(ValueError, match=r"in one place, and holding .* would take about 1\.\d MiB"):
            riata.fit(path, "visits", memory="1MB", **options)
    with pytest.raises(ValueError, match=r"those would take .*, and memory is"):
        riata.fit(path, "visits", categorical="seen", memory="1MB")
    assert _native.command(["riata", "fit", str(tmp_path), "--target", "visits", "--out", str(path)]) == 2
    assert "would destroy it" in capfd.readouterr().err


def test_a_bad_cell_on_a_worker_is_named(table, client):
    broken = table.astype({"b": object})
    broken.loc[2999, "b"] = "high"
    with pytest.raises(ValueError, match="partition 4, row index 49, column 'b': 'high' is not a number"):
        riata.dask.fit(partitioned(broken), "visits")


def test_a_read_only_memory_map_is_used_in_place(linear, tmp_path):
    np.save(tmp_path / "x.npy", linear[0])
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert np.shares_memory(riata._inputs.matrix(mapped), mapped)
    assert_same(riata.fit(mapped, linear[1]), riata.fit(*linear))


def test_what_shows_only_over_all_the_parts_is_judged_as_in_memory():
    random, rows = np.random.default_rng(7), 63_000
    table = pd.DataFrame({"lot_no": np.tile(np.arange(21_000), 3), "row_no": random.permutation(rows)})
    table["dose"] = np.where(np.arange(rows) % 9000 == 8000, 999, random.uniform(0, 5, rows))
    table["amount"] = table.lot_no / 1e4 + random.normal(size=rows)
    table["copy"], table["late"] = 2 * table.amount, np.arange(rows) > 40_000
    table = table.astype({"late": object})
    table.loc[rows] = [*table.iloc[:, :-1].sum(), None]
    for target, frame in [("amount", table), ("late", table[:-1].astype({"late": bool}))]:
        model, expected = riata.dask.fit(dd.from_pandas(frame, 4), target), riata.fit(frame, target)
        assert [note.split(" of ")[0][:18] for note in sorted(model.notes)] == [
            note.split(" of ")[0][:18] for note in sorted(expected.notes)
        ]
        assert model.feature_names == expected.feature_names and np.array_equal(model.classes, expected.classes)
        assert_allclose(model.coef, expected.coef, rtol=1e-4, atol=1e-7)
    assert any("'dose' (999 in 7 rows)" in note for note in model.notes)


def test_parts_that_disagree_are_refused(tmp_path):
    for name, text in [("1.csv", "a,y\n1%,1\n2%,2\n3%,4\n"), ("2.csv", "a,y\n4,3\n5,5\n6,7\n")]:
        (tmp_path / name).write_text(text)
    table = dd.read_csv(str(tmp_path / "*.csv"), dtype={"a": str})
    with pytest.raises(ValueError, match="partition 0, row index 0, column 'a': this number has a per cent sign"):
        riata.dask.fit(table, "y")
    with pytest.raises(ValueError, match="a Dask vector with the same partitions"):
        riata.dask.fit(table[["a"]], table.y.compute())
    with pytest.raises(ValueError, match="a series has other rows than X"):
        riata.dask.fit(table[["a"]], table.y.map_partitions(lambda part: part[::-1]))
    (tmp_path / "2.csv").write_text("a,b,y\n4%,1,3\n")
    with pytest.raises(ValueError, match=r"2\.csv has the column 'b', which .*1\.csv lacks"):
        riata.fit(tmp_path, "y")
