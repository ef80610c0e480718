"""Curves, pairs and logarithms, from the tables that users have."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
import riata

BOTH = {"smooth": True, "interactions": True}


def command(*words):
    return subprocess.run(["riata", *map(str, words)], capture_output=True, text=True)


def test_a_table_gives_curves_and_pairs_by_name(trial):
    model = riata.fit(trial, "outcome", **BOTH)
    assert set(model.selected) <= set(trial.columns)
    assert {"dose:site", "sex:ward"} <= set(model.pairs)
    assert model.curves["age"]["words"].startswith("falls up to 5") and "weight" not in model.curves
    assert model.coef[model.feature_names.index("weight")] == pytest.approx(0.1, abs=0.02)
    age = model.curves["age"]
    rows = trial.iloc[[1] * len(age["x"])].assign(age=age["x"])
    assert np.ptp(model.predict(rows) - age["effect"]) < 0.5
    assert "age: falls up to 5" in repr(model)


def test_gaps_and_unseen_levels_are_predicted_as_in_training(trial):
    model = riata.fit(trial, "outcome", log="dose", **BOTH)
    filled = trial.fillna({"dose": trial.dose.mean()})
    with pytest.warns(UserWarning, match="Filled"):
        np.testing.assert_allclose(model.predict(trial), model.predict(filled))
    with pytest.warns(UserWarning, match="never saw"):
        unseen = model.predict(filled.assign(site="Bern"))
    average = sum(
        share * model.predict(filled.assign(site=site)) for site, share in trial.site.value_counts(True).items()
    )
    np.testing.assert_allclose(unseen, average)


@pytest.mark.parametrize("pairs", ["dose:sex", ["sex:dose"], [("dose", "sex")]])
def test_a_listed_pair_has_the_coefficient_of_least_squares(trial, pairs):
    frame = trial[["dose", "sex", "outcome"]].dropna().astype({"sex": "category"})
    is_second = frame.sex != riata.fit(frame, "outcome", lambdas=0).feature_names[1].removeprefix("sex=")
    x = np.column_stack([np.ones(len(frame)), frame.dose, ~is_second, frame.dose * ~is_second]).astype(float)
    model = riata.fit(frame, "outcome", interactions=pairs, lambdas=0, tol=1e-12)
    assert model.pairs["dose:sex"]["coefficient"] == pytest.approx(np.linalg.lstsq(x, frame.outcome, None)[0][3])


def test_the_command_line_saves_explains_and_draws_them(trial, tmp_path):
    table, saved = tmp_path / "trial.csv", tmp_path / "model.json"
    trial.dropna().to_csv(table, index=False)
    fitted = command("fit", table, "--smooth", "--interactions", "--target", "outcome", "--out", saved, "--json")
    assert json.loads(fitted.stdout)["assessment"]["mse"] < 1.3
    assert command("predict", saved, table, "--explain", 2, "--out", tmp_path / "out.csv").returncode == 0
    written = pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(written.prediction, riata.fit(table, "outcome", **BOTH).predict(trial.dropna()))
    assert set(written.variable_1) <= set(trial.columns)
    assert "<title>dose and site</title>" in command("plot", saved, "--kind", "effects").stdout


def test_a_value_with_no_logarithm_is_named_with_its_line(trial, tmp_path):
    table, saved = tmp_path / "trial.csv", tmp_path / "model.json"
    trial.to_csv(table, index=False)
    assert command("fit", table, "--target", "outcome", "--log", "weight,outcome", "--out", saved).returncode == 0
    trial.loc[5, "weight"] = 0
    trial.to_csv(table, index=False)
    for words in (
        ["fit", table, "--target", "outcome", "--log", "weight", "--as-is", "all"],
        ["predict", saved, table],
    ):
        failed = command(*words)
        assert failed.returncode == 1 and all(part in failed.stderr for part in ("line 7", "'weight'", "above 0"))


def test_a_curve_over_dates_is_described_by_its_days():
    days = np.arange(560) % 28
    frame = pd.DataFrame({"day": pd.Timestamp("2024-03-01") + pd.to_timedelta(days, "D")})
    frame["y"] = np.random.default_rng(0).normal(size=560) - 2.0 * np.abs(days - 14)
    model = riata.fit(frame, "y", smooth=True)
    assert model.curves["day"]["words"] == "rises up to 2024-03-15, then falls"
    assert "2024-03-14" in model.plot("effects")._repr_svg_()


def test_an_estimator_selects_what_bends():
    x = np.random.default_rng(0).normal(size=(400, 5))
    y = np.exp(np.abs(x[:, 1]) + 0.1 * np.random.default_rng(1).normal(size=400))
    estimator = riata.RiataRegressor(smooth=True, log="y").fit(x, y)
    assert estimator.get_support()[1] and np.isnan(estimator.coef_[1]) and estimator.score(x, y) > 0.9
