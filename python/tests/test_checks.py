"""The checks of a table, from frames, typed files and Dask. Arrays are never altered."""

import datetime
import uuid
import warnings
import zipfile

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import riata
from numpy.testing import assert_allclose
from sklearn import linear_model

ROWS = 240


@pytest.fixture
def plain():
    random = np.random.default_rng(3)
    x = random.normal(size=ROWS)
    return pd.DataFrame({"x": x, "y": x + random.normal(size=ROWS)})


@pytest.fixture
def faulty(plain):
    """A subject, a code, a slip, a limit and a leak."""
    random = np.random.default_rng(4)
    smoker, height = random.integers(0, 2, ROWS), random.normal(170, 8, ROWS).round(1)
    y = (plain.y + 3 * smoker + height / 8).round(2)
    smoker[::30], height[100] = 99, 10 * height[100]
    crp = [f"{value:.2f}" if value > 1 else "<1" for value in random.uniform(0, 9, ROWS)]
    columns = {"smoker": smoker, "height": height, "crp": crp, "pounds": (2.2046 * y).round(1), "y": y}
    return plain.assign(**columns, patient=np.arange(ROWS) % 80)


def test_frames_files_and_partitions_get_the_same_repairs(faulty, tmp_path):
    faulty.to_csv(path := tmp_path / "table.csv", index=False)
    fits = [
        (riata.fit, faulty, "row index 100"),
        (riata.fit, pl.from_pandas(faulty), "row index 100"),
        (riata.fit, path, "line 102"),
        (riata.dask.fit, dd.from_pandas(faulty, 3), "partition 1, row index 20"),
    ]
    models = []
    for fit, table, place in fits:
        with pytest.warns(UserWarning, match=f"in 'height' at .*{place}") as caught:
            models.append(fit(table, "y"))
        assert caught[0].filename == __file__
    for model in models:
        assert model.feature_names == ["x", "smoker", "smoker is missing", "height", "crp"]
        assert model.subjects == 80 and model.notes == models[0].notes and "index" not in repr(model)
        assert_allclose(model.coef, models[0].coef, rtol=1e-4, atol=1e-7)
        assert_allclose(model.coef[[0, 1, 3]], [1, 3, 1 / 8], rtol=0.2)


def test_codes_by_column_in_each_spelling(plain):
    table = plain.assign(z=np.arange(ROWS) % 6, w=np.arange(ROWS) % 7)
    for na in ({"z": [4, 5]}, ["z=4", "z=5"], "z=4,z=5"):
        assert "Filled 80 missing cells with the column's mean: z (80)." in riata.fit(table, "y", na=na).notes


def test_a_named_index_can_hold_the_subjects(plain):
    table = plain.assign(patient_id=np.arange(ROWS) // 3)
    model = riata.fit(table.set_index("patient_id"), "y")
    assert model.subjects == 80 and (model.cv.fold_ids == riata.fit(table, "y").cv.fold_ids).all()
    assert riata.fit(pd.concat([plain[:120], plain[120:].reset_index(drop=True)]), "y").subjects is None


def test_arrays_and_scikit_learns_names_are_never_altered(faulty):
    table = faulty[["x", "smoker", "height", "pounds"]]
    x, y = table.to_numpy(), faulty.y.to_numpy()
    expected = np.linalg.lstsq(np.column_stack([x, np.ones(ROWS)]), y)[0][:4]
    with warnings.catch_warnings(action="error"):
        models = [
            riata.fit(x, y, lambdas=0),
            riata.dask.fit(da.from_array(x, (100, 4)), y, lambdas=0),
            riata.RiataRegressor(lambdas=0, as_is="all").fit(table, y).model_,
        ]
        ours, theirs = riata.Ridge().fit(table, y), linear_model.Ridge().fit(table, y)
    for model in models:
        assert_allclose(model.coef, expected, atol=1e-6)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)


def test_copies_in_a_dask_array_share_a_fold(linear):
    x, y = np.tile(linear[0], (2, 1)), np.tile(linear[1], 2)
    expected, model = riata.fit(x, y), riata.dask.fit(da.from_array(x, (50, 12)), y)
    assert (expected.cv.fold_ids[:83] == expected.cv.fold_ids[83:]).all()
    assert_allclose(model.cv.mean, expected.cv.mean, rtol=1e-5)


def test_more_subjects_than_are_listed_still_stay_whole():
    """Each subject's two rows have opposite targets, so a fold of whole subjects has a mean of exactly 0."""
    y = np.random.default_rng(5).normal(size=120_000)
    table = pd.DataFrame({"subject": np.tile(np.arange(120_000), 2), "x": np.tile(y**2, 2), "y": np.r_[y, -y]})
    model = riata.dask.fit(dd.from_pandas(table, 3), "y", lambdas=[1e-3, 1e-6])
    assert model.subjects == pytest.approx(120_000, rel=0.02)
    assert_allclose(model.cv.mean, np.mean(y**2), rtol=1e-12)


def test_a_categorical_target_is_classes(plain):
    labels = pd.Categorical(np.digitize(plain.y, [-1, 1]))
    table = plain.assign(y=labels)
    for model in (riata.fit(table, "y"), riata.fit(table[["x"]], table.y), riata.fit(table[["x"]], labels)):
        assert list(model.classes) == [0, 1, 2]
    assert riata.fit(table, "y", family="gaussian").classes is None


def test_a_stored_index_and_columns_of_several_values_are_no_predictors(plain, tmp_path):
    ordered, path = plain.sort_values("y").reset_index(drop=True).sample(frac=1, random_state=0), tmp_path / "table"
    expected = riata.fit(ordered, "y")
    for table in (ordered, ordered.rename_axis("rank")):
        table.to_parquet(path, compression="brotli")
        assert_allclose(riata.fit(path, "y").coef, expected.coef)
    keys = pa.array([uuid.UUID(int=2**100 + 255 * row).bytes for row in range(ROWS)], pa.uuid())
    extras = {"key": keys, "address": [{"zip": row} for row in range(ROWS)], "tags": [[1, 2]] * ROWS}
    pq.write_table(pa.table({"x": ordered.x, "y": ordered.y, **extras}), path)
    model = riata.fit(path, "y")
    assert_allclose(model.coef, expected.coef)
    assert "several values: address, tags." in model.notes[0] and "value for each row: key." in model.notes[1]


def test_typed_levels_are_kept_as_they_are(plain, tmp_path):
    step = np.arange(ROWS) % 3
    columns = {
        "region": (pd.Series(np.array(["NA", "EU", None])[step]), {"NA", "EU", "(missing)"}),
        "code": (2**60 + step, {str(2**60 + own) for own in range(3)}),
        "dose": (np.float32([0.1, 0.2, 0.7])[step], {"0.1", "0.2", "0.7"}),
    }
    for name, (cells, levels) in columns.items():
        table = pd.DataFrame({name: cells, "y": plain.y + 10 * step})
        table.to_parquet(path := tmp_path / "table.parquet")
        table.to_csv(text := tmp_path / "table.csv", index=False)
        for source in (table, pl.from_pandas(table), path):
            model = riata.fit(source, "y", categorical=None if name == "region" else name)
            assert set(model.categories[name]["levels"]) == levels
            assert_allclose(model.predict(table)[:3], [0, 10, 20], atol=0.5)
        assert_allclose(model.predict(text), model.predict(table))


def test_short_and_long_durations_are_days(plain, tmp_path):
    micro = np.arange(ROWS) % 50 * 10
    table = pd.DataFrame({"wait": pd.to_timedelta(micro, "us"), "y": micro + 30 * plain.y})
    table.to_parquet(path := tmp_path / "table.parquet")
    for source in (table, pl.from_pandas(table), path):
        assert_allclose(riata.fit(source, "y").coef, [86_400e6], rtol=0.05)

    hours = np.arange(ROWS) % 50
    table = pd.DataFrame({"wait": [datetime.timedelta(hours=int(own)) for own in hours], "y": hours + 3 * plain.y})
    cell = '<table:table-cell office:value-type="{0}" office:{1}="{2}"><text:p>{2}</text:p></table:table-cell>'
    rows = [cell.format("string", "string-value", "wait") + cell.format("string", "string-value", "y")]
    for wait, y in zip(hours, table.y, strict=True):
        rows.append(cell.format("time", "time-value", f"PT{wait}H00M00S") + cell.format("float", "value", y))
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path := tmp_path / "table.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest></manifest:manifest>")
        book.writestr("content.xml", f'<office:body><table:table table:name="A">{body}</table:table></office:body>')
    assert_allclose(riata.fit(path, "y").coef, riata.fit(table, "y").coef)
