"""The promises of `fdr`, `estimate` and `interval`, against simulations and closed forms."""

import pickle

import numpy as np
import pandas as pd
import pytest
import riata
from scipy import special, stats


def chain(random, rows, columns, correlation=0.5):
    distances = abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
    return random.normal(size=(rows, columns)) @ np.linalg.cholesky(correlation**distances).T


def target(random, family, predictor):
    if family == "binomial":
        return (random.random(len(predictor)) < special.expit(2 * predictor)) * 1, {}
    if family == "poisson":
        return random.poisson(np.exp(predictor / 2)), {"family": family}
    if family == "cox":
        times, limits = random.exponential(np.exp(-predictor)), random.exponential(3, len(predictor))
        return np.minimum(times, limits), {"event": times < limits}
    return predictor + random.normal(size=len(predictor)), {}


def false_share_and_power(selected, true):
    return len(set(selected) - true) / max(len(selected), 1), len(set(selected) & true) / len(true)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_few_discoveries_are_false(family):
    results = []
    for random in map(np.random.default_rng, range(40)):
        x = chain(random, 250, 150)
        y, options = target(random, family, x[:, 10:60:10] @ [0.6, -0.6, 0.7, -0.7, 0.8])
        selected = riata.fit(x, y, fdr=0.1, folds=3, **options).selected
        results.append(false_share_and_power(selected, {f"x{column}" for column in range(10, 60, 10)}))
    false_share, power = np.mean(results, axis=0)
    assert false_share < 0.1 and power > 0.8


def test_a_subjects_rows_do_not_multiply_the_evidence():
    counts = []
    for random in map(np.random.default_rng, range(40)):
        subject = np.repeat(np.arange(60), 6)
        frame = pd.DataFrame(random.normal(size=(60, 31))[subject] + 0.2 * random.normal(size=(360, 31)))
        frame = frame.add_prefix("x").assign(patient_id=subject)
        counts.append(len(riata.fit(frame, "x30", fdr=0.1).selected))
    assert np.mean(np.array(counts) > 0) < 0.2
    assert len(riata.fit(frame.drop(columns="patient_id"), "x30", fdr=0.1).selected) > 3


@pytest.mark.parametrize("is_category", [False, True])
def test_a_confounder_with_gaps_does_not_confound(is_category):
    covered, found = [], []
    for random in map(np.random.default_rng, range(40)):
        confounder = random.integers(0, 3, 600) * 1.0
        dose = confounder + random.normal(size=600)
        y = 3 * confounder + random.normal(size=600)
        frame = pd.DataFrame({"dose": dose, "stage": confounder, "other": random.normal(size=600), "y": y})
        frame.loc[random.random(600) < 0.5 * special.expit(dose - 1), "stage"] = np.nan
        model = riata.fit(frame, "y", estimate="dose", fdr=0.1, categorical=["stage"] if is_category else None)
        covered.append(model.estimates["dose"]["lower"] < 0 < model.estimates["dose"]["upper"])
        found.append("dose" in model.selected)
    assert np.mean(covered) >= 0.85 and np.mean(found) <= 0.15
    assert riata.fit(frame.fillna(frame.stage.mean()), "y", estimate="dose").estimates["dose"]["p"] < 0.01


@pytest.mark.parametrize("family", ["poisson", "gamma", "cox"])
def test_gaps_do_not_shrink_a_ratio(family):
    found = []
    for random in map(np.random.default_rng, range(8)):
        x = chain(random, 1000, 4)
        mean = np.exp(x[:, 0])
        y = {"poisson": random.poisson(mean), "gamma": random.gamma(2, mean), "cox": random.exponential(1 / mean)}
        frame = pd.DataFrame(x).add_prefix("x").assign(y=y[family], died=1)
        frame.loc[random.random(1000) < 0.35, "x0"] = np.nan
        options = {"event": "died"} if family == "cox" else {"family": family}
        found.append(riata.fit(frame, "y", estimate="x0", **options).estimates["x0"]["estimate"])
    assert np.mean(found) == pytest.approx(1, abs=0.045)


def test_a_gap_that_means_none_and_a_curve_are_adjusted_for():
    deviates = []
    for random in map(np.random.default_rng, range(20)):
        has_garage, age, noise = random.random(800) < 0.6, *random.normal(size=(2, 800))
        garage = np.where(has_garage, random.choice(["attached", "detached", "port"], 800), None)
        frame = pd.DataFrame({"dose": noise + has_garage + age**2, "garage": garage, "age": age})
        frame["y"] = 2 * has_garage + 0.15 * age**2 + random.normal(size=800)
        found = riata.fit(frame, "y", estimate="dose", smooth=True).estimates["dose"]
        deviates.append(found["estimate"] / found["se"])
    assert abs(np.mean(deviates)) < 0.8


@pytest.mark.parametrize("as_levels", [False, True])
def test_an_outlier_does_not_make_its_rare_mark_a_discovery(as_levels):
    counts = []
    for random in map(np.random.default_rng, range(60)):
        levels = pd.DataFrame(random.zipf(2, (300, 10)).clip(max=20)).add_prefix("x").astype("category")
        x = levels if as_levels else (random.random((300, 300)) < 0.006) * 1.0
        counts.append(len(riata.fit(x, random.exponential(size=300), fdr=0.1, folds=3).selected))
    assert np.mean(np.array(counts) > 0) < 0.15


def test_categories_and_curves_are_found_as_wholes_beside_covariates(trial):
    random = np.random.default_rng(0)
    frame = trial.assign(outcome=trial.outcome + 2 * (trial.site == "Basel"), noise=random.normal(size=len(trial)))
    model = riata.fit(frame, "outcome", fdr=0.01, smooth=True, unpenalized="noise")
    assert set(model.selected) == {"age", "weight", "site", "noise"}
    assert "age" in model.curves and "noise" not in model.q_values
    assert "age" not in riata.fit(frame, "outcome", fdr=0.01).selected


def test_intervals_cover_under_confounding_with_more_columns_than_rows():
    covered, naive = [], []
    for random in map(np.random.default_rng, range(150)):
        x = chain(random, 120, 150)
        confounding = x @ np.arange(1.0, 151) ** -2
        dose = 2 * confounding + random.normal(size=120)
        y = 0.5 * dose + 0.5 * confounding + random.normal(size=120)
        model = riata.fit(np.column_stack([dose, x]), y, estimate=0, folds=3)
        covered.append(model.estimates["x0"]["lower"] < 0.5 < model.estimates["x0"]["upper"])
        naive.append(np.polyfit(dose, y, 1)[0])
    assert 0.9 < np.mean(covered) < 0.99 and np.mean(naive) > 0.65


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_an_estimate_is_the_weighted_fit_with_hc3_errors(family):
    random = np.random.default_rng(1)
    x, weights = chain(random, 200, 4), random.integers(100, 900, 200)
    y, _ = target(random, family, x @ [0.3, -0.2, 0.2, 0.1])
    found = riata.fit(x, y, weights=weights, estimate=[0], unpenalized=[1, 2, 3]).estimates["x0"]

    design, coef = np.column_stack([x, np.ones(200)]), np.zeros(5)
    for _ in range(20):
        mean = special.expit(design @ coef) if family == "binomial" else design @ coef
        curvature = weights * (mean * (1 - mean) if family == "binomial" else 1)
        influence = np.linalg.solve(design.T * curvature @ design, design.T)
        coef = coef + influence @ (weights * (y - mean))
    leverage = curvature * (design.T * influence).sum(axis=0)
    se = np.linalg.norm(influence[0] * weights * (y - mean) / (1 - leverage))
    assert [found["estimate"], found["se"]] == pytest.approx([coef[0], se], rel=1e-4)
    assert 1.96 < (found["upper"] - found["estimate"]) / se < 2.05
    assert found["p"] > 2 * stats.norm.sf(abs(coef[0]) / se)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("numbers", {}),
        ("numbers", {"l1_ratio": 0}),
        ("numbers", {"rule": "1se", "assess": True}),
        ("numbers", {"fdr": 0.1, "assess": True}),
        ("numbers", {"method": "voting", "test_size": 0.3}),
        ("amounts", {"log": "y"}),
        ("amounts", {"log": "y", "assess": True}),
        ("amounts", {"family": "gamma"}),
        ("counts", {"family": "poisson"}),
        ("two targets", {}),
    ],
)
def test_prediction_intervals_hold_their_share_of_new_rows(kind, options):
    shares = []
    for random in map(np.random.default_rng, range(8)):
        x = chain(random, 1300, 400 if "l1_ratio" in options else 30)
        y = x[:, :3] @ [0.5, -0.4, 0.3] + 0.3 * random.standard_t(4, 1300)
        y = {"amounts": np.exp(y), "counts": random.poisson(np.exp(1 + y)), "two targets": np.c_[y, 9 * y]}.get(kind, y)
        model = pickle.loads(pickle.dumps(riata.fit(x[:300], y[:300], **options)))
        columns = model.predict(x[300:], interval=0.9)
        assert np.array_equal(columns["prediction"], model.predict(x[300:]))
        assert kind not in ("amounts", "counts") or columns["lower"].min() >= 0
        shares.append(np.mean((columns["lower"] <= y[300:]) & (y[300:] <= columns["upper"]), axis=0))
    assert np.mean(shares, axis=0) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("labels", [["no", "yes"], [3, 7], ["a", "b", "c", "d"]])
def test_sets_of_classes_hold_their_share_and_are_never_empty(labels):
    random = np.random.default_rng(2)
    x = chain(random, 5000, 6)
    y = np.array(labels)[(x[:, : len(labels)] + random.gumbel(size=(5000, len(labels)))).argmax(axis=1)]
    model = riata.fit(x[:1000], y[:1000])
    sets = model.predict(x[1000:], interval=0.9)["set"]
    assert np.mean([label in own for label, own in zip(y[1000:], sets, strict=True)]) == pytest.approx(0.9, abs=0.025)
    assert model.predict(x[:50], interval=0.05)["set"] == [[label] for label in model.predict(x[:50]).tolist()]


def test_the_estimators_select_by_fdr(linear):
    estimator = riata.RiataRegressor(fdr=0.01).fit(*linear)
    assert set(estimator.get_support(indices=True)) <= {0, 1, 2, 3} and estimator.model_.q_values["x0"] < 0.01


def test_what_needs_all_the_rows_is_refused_for_a_stream(root):
    for options in ({"fdr": 0.1}, {"estimate": "BMI"}, {"stability": True}):
        with pytest.raises(ValueError, match=f"{next(iter(options))} needs all the rows"):
            riata.fit(root / "examples/diabetes.csv", "Y", memory="10kB", **options)
