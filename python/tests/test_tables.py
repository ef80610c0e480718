"""A table with every kind of column gives one model from any file or frame."""

import gzip
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import riata
from numpy.testing import assert_allclose
from openpyxl import Workbook


def write_workbook(frame, path):
    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        pd.DataFrame({"About": ["A made-up clinic"]}).to_excel(writer, sheet_name="Notes", index=False)
        frame.to_excel(writer, sheet_name="Patients", index=False, startrow=2, startcol=1)
        writer.sheets["Patients"]["A1"] = "First wave"


WRITERS = {
    "workbook": write_workbook,
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=50),
    "typed parquet": lambda frame, path: frame.assign(
        site=frame.site.astype("category"), admitted=frame.admitted.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ).to_parquet(path),
    "polars parquet": lambda frame, path: pl.from_pandas(frame).cast({"admitted": pl.Date}).write_parquet(path),
    "arrow": lambda frame, path: frame.to_feather(path),
    "arrow stream": lambda frame, path: pl.from_pandas(frame).write_ipc_stream(path, compression="zstd"),
    "gzipped parquet": lambda frame, path: path.write_bytes(gzip.compress(frame.to_parquet())),
    "windows text": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252"),
}


def assert_same(model, expected):
    assert (model.feature_names, model.selected) == (expected.feature_names, expected.selected)
    assert_allclose(model.coef, expected.coef, rtol=1e-9)


@pytest.mark.parametrize("form", WRITERS)
def test_each_file_format_gives_the_frames_model(clinic, tmp_path, form):
    expected, path = riata.fit(clinic, "outcome"), tmp_path / ("table.xlsx" if form == "workbook" else "table")
    assert len(expected.selected) == 6
    WRITERS[form](clinic, path)
    assert_same(riata.fit(path, "outcome"), expected)
    WRITERS[form](clinic[1:2].drop(columns="outcome"), path)
    assert_allclose(expected.predict(path), expected.predict(clinic[1:2]))


def test_frames_agree_with_the_file_however_they_were_read(clinic, tmp_path):
    path = tmp_path / "table.csv"
    clinic.to_csv(path, index=False, na_rep="NA")
    expected = riata.fit(path, "outcome", missing="indicate")
    frames = [clinic, clinic.convert_dtypes(), pl.from_pandas(clinic), pa.Table.from_pandas(clinic)]
    for frame in [*frames, pd.read_csv(path), pd.read_csv(path, dtype=str), pl.read_csv(path)]:
        model = riata.fit(frame, "outcome", missing="indicate")
        assert_same(model, expected)
        assert model.notes == expected.notes


def test_a_declared_category_and_a_duration(clinic):
    frame = clinic.assign(ward=clinic.age % 3, stay=clinic.admitted - clinic.admitted.min()).drop(columns="admitted")
    expected = riata.fit(frame.assign(stay=frame.stay.dt.days), "outcome", categorical="ward", lambdas=0.001)
    assert_same(riata.fit(frame.astype({"ward": "category"}), "outcome", lambdas=0.001), expected)
    assert "ward=2" in expected.feature_names


def test_a_workbooks_faults_name_the_sheet_and_its_row(clinic, tmp_path):
    path, faulty = tmp_path / "table.xlsx", clinic.astype({"age": object})
    faulty.loc[4, "age"] = "old"
    write_workbook(faulty, path)
    with pytest.raises(ValueError, match="sheet 'Patients', row 8, column 'age': 'old' is not a number"):
        riata.fit(path, "outcome")
    with pytest.raises(ValueError, match="Its sheets are Notes, Patients"):
        riata.fit(path, "outcome", sheet="Other")
    for data in (path.read_bytes(), clinic.to_parquet(), gzip.compress(clinic.to_csv().encode())):
        path.write_bytes(data[: len(data) // 2])
        with pytest.raises((ValueError, OSError), match="cannot read"):
            riata.fit(path, "outcome")


def test_explanations_sum_to_the_linear_predictor(clinic, linear):
    frame = clinic.assign(outcome=clinic.outcome > clinic.outcome.median()).fillna({"dose": 1.0})
    for model, rows in [(riata.fit(frame, "outcome"), frame), (riata.fit(*linear), linear[0])]:
        explanation = model.explain(rows, 2)
        assert explanation.names == model.selected
        assert_allclose(explanation.baseline + explanation.contributions.sum(axis=1), model.linear_predictor(rows))
        assert_allclose(explanation.contributions.mean(axis=0), 0, atol=1e-9)
        assert_allclose(np.abs([*explanation[7].values()]), np.sort(np.abs(explanation.contributions[7]))[:-3:-1])
    with pytest.warns(UserWarning, match="'Paris' at row index 0"):
        assert "Paris" in riata.fit(frame, "outcome").explain(frame.assign(site="Paris")).flags[0][0]


def test_an_estimator_selects_a_category(clinic):
    x = clinic.drop(columns="outcome").fillna({"dose": 1.0})
    estimator = riata.RiataRegressor().fit(x, clinic.outcome)
    assert set(estimator.get_feature_names_out()) == set(x.columns) - {"patient"}
    assert estimator.score(x, clinic.outcome) > 0.8


def test_merged_cells_fill_their_rows_and_a_hidden_sheet_comes_last(clinic, tmp_path):
    clinic = clinic.sort_values("site")
    with pd.ExcelWriter(tmp_path / "table.xlsx", engine="openpyxl") as writer:
        clinic[:30].to_excel(writer, sheet_name="Draft", index=False)
        clinic.set_index(["site", "patient"]).to_excel(writer, sheet_name="Final", merge_cells=True)
        writer.sheets["Draft"].sheet_state = "hidden"
        assert len(writer.sheets["Final"].merged_cells.ranges) == 3
    model, expected = riata.fit(tmp_path / "table.xlsx", "outcome"), riata.fit(clinic, "outcome")
    assert_allclose(model.predict(clinic.dropna()), expected.predict(clinic.dropna()), rtol=1e-6)


def test_a_series_with_the_frames_index_in_another_order_is_refused(clinic):
    with pytest.raises(ValueError, match="index of X in another order"):
        riata.fit(clinic.drop(columns="outcome"), clinic.outcome.sort_values())


def test_a_frame_that_has_any_of_the_models_names_is_never_taken_by_position(linear):
    table = pd.DataFrame(linear[0][:, :3]).add_prefix("x").assign(y=linear[0][:, 1])
    model = riata.fit(table, "y")
    assert_allclose(model.predict(table.drop(columns="x0")), model.predict(table))


def test_no_result_is_written_over_its_table_and_no_name_commands_the_terminal(clinic, tmp_path):
    clinic.assign(**{"\x1b[2J": None}).to_csv(path := tmp_path / "table.csv", index=False)
    model = riata.fit(path, "outcome")
    assert "\\u{1b}[2J" in repr(model) and "\x1b" not in repr(model)
    for write in (model.save, model.report, riata.compare(path, "outcome", runs=2, methods=["voting"]).report):
        with pytest.raises(ValueError, match="would destroy it"):
            write(path)


def test_a_far_cell_costs_nothing_and_a_sheet_past_the_limit_is_refused(tmp_path):
    book = Workbook()
    for row in range(7001):
        book.active.append([row % 7, row % 5] if row else ["a", "y"])
    book.create_sheet("notes")["XFD1048576"] = book["notes"]["A1"] = "stray"
    book.save(path := tmp_path / "book.xlsx")
    assert riata.fit(path, "y").to_dict()["rows"] == 7000
    book.active["XFD9"] = "stray"
    book.save(path)
    with pytest.raises(ValueError, match="spans over 100000000 cells"):
        riata.fit(path, "y")


def test_damage_to_any_byte_of_an_arrow_file_is_no_panic(tmp_path, capfd):
    table = pa.table({"a": [1.0, None, 4.0], "site": pa.array(["p", "q", "p"]).dictionary_encode(), "y": [1, 2, 4]})
    with pa.ipc.new_file(path := tmp_path / "table", table.schema) as writer:
        writer.write_table(table)
    whole, refused = path.read_bytes(), 0
    for place, byte in product(range(len(whole)), (0, 0x80)):
        path.write_bytes(whole[:place] + bytes([byte]) + whole[place + 1 :])
        try:
            riata.fit(path, "y", lambdas=0.1)
        except ValueError:
            refused += 1
    assert refused > 100 and not capfd.readouterr().err


def test_an_empty_model_reads_the_table_that_it_came_from(linear, tmp_path):
    pd.DataFrame(linear[0]).add_prefix("c").to_csv(path := tmp_path / "table.txt", sep=" ", index=False)
    model = riata.fit(path, "c3", lambdas=1e6)
    assert model.selected == [] and model.score(path)["explained"] == 0


def test_a_parquet_file_of_very_many_columns_is_read_as_its_frame_is(tmp_path):
    x = np.random.default_rng(0).normal(size=(50, 2500))
    frame = pd.DataFrame(x).add_prefix("v").assign(site=["a", "b"] * 25, y=x[:, 3] - x[:, 2400])
    frame.to_parquet(tmp_path / "wide.parquet", row_group_size=20)
    from_file, from_frame = (riata.fit(table, "y", lambdas=0.2) for table in (tmp_path / "wide.parquet", frame))
    assert {"v3", "v2400"} <= set(from_file.selected) and (from_file.coef == from_frame.coef).all()


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_columns_that_are_converted_together_keep_their_gaps_and_their_digits(library, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"size{index}": random.normal(size=80) for index in range(3)})
    for index in range(3):
        frame[f"count{index}"] = pd.array(random.integers(20, size=80), dtype="Int64")
    frame["y"] = frame["size0"] + 0.3 * frame["count1"].astype(float) + random.normal(size=80)
    # As floats, these three codes would be one number.
    frame["batch"] = pd.array(2**60 + np.arange(80) % 3, dtype="Int64")
    frame.loc[[3, 9], ["count1", "size2"]] = None
    frame.assign(batch="#" + frame["batch"].astype(str)).to_csv(tmp_path / "table.csv", index=False)
    expected = riata.fit(tmp_path / "table.csv", "y")
    table = {"pandas": frame, "polars": pl.from_pandas(frame), "arrow": pa.Table.from_pandas(frame)}[library]
    np.testing.assert_allclose(riata.fit(table, "y", categorical=["batch"]).coef, expected.coef, atol=1e-9)


def test_a_path_that_was_too_large_to_save_says_so(tmp_path):
    X = np.random.default_rng(0).normal(size=(20, 3000))
    model = riata.fit(X, X[:, 0], l1_ratio=0, lambda_count=100)
    model.save(tmp_path / "model.json")
    loaded = riata.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="too large to save"):
        _ = loaded.path
