"""Every family and penalty, through arrays, frames and the estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
import riata
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

METHODS = ["statistical", "voting", "standard-neural", "restricted-neural", "voting-neural"]


@pytest.fixture
def problems():
    """Only the first two columns matter."""
    random = np.random.default_rng(3)
    x = random.normal(size=(150, 10))
    signal, exposure = x[:, 0] - x[:, 1], random.uniform(1, 5, 150)
    classes = np.array(["a", "b", "c"])[np.argmax(3 * np.c_[x[:, :2], np.zeros(150)] + random.gumbel(size=(150, 3)), 1)]
    survival = {"event": random.random(150) < 0.8, "strata": np.arange(150) % 2}
    return x, {
        "multinomial": (classes, {}, {}),
        "poisson": (random.poisson(exposure * np.exp(signal / 2)), {"family": "poisson"}, {"exposure": exposure}),
        "gamma": (random.gamma(5, np.exp(signal)), {"family": "gamma"}, {}),
        "cox": (random.exponential(np.exp(-signal)), {}, survival),
        "several": (x[:, :2] + random.normal(size=(150, 2)), {}, {"offset": random.normal(size=(150, 2)) / 10}),
    }


@pytest.mark.parametrize("name", ["multinomial", "poisson", "gamma", "cox", "several"])
def test_a_family_works_with_every_method_penalty_and_kind_of_input(problems, name, tmp_path):
    x, (y, options, per_row) = problems[0], problems[1][name]
    shapes = [{"penalty": "mcp"}, {"penalty": "scad", "method": "voting"}, {"penalty": "adaptive"}, {"relax": True}]
    for variant in [*({"method": method} for method in METHODS), *shapes, {"budget": 0.5}, {"max_features": 2}]:
        assert set(riata.fit(x, y, **options, **per_row, **variant).selected[:2]) == {"x0", "x1"}, variant
    model = riata.fit(x, y, **options, **per_row, assess=True)
    assert model.assessment["deviance"] < model.assessment["null_deviance"]
    frame = pd.DataFrame(x, columns=list("abcdefghij"))
    for other in (frame, sparse.csr_matrix(x)):
        again = pickle.loads(pickle.dumps(riata.fit(other, y, **options, **per_row)))
        assert_allclose(again.linear_predictor(other, **per_row), model.linear_predictor(x, **per_row), atol=1e-5)
        assert again.score(other, y, **per_row) == pytest.approx(model.score(x, y, **per_row), abs=1e-5)
    model.report(tmp_path / "page.html")
    assert "The variables that matter" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("name", ["poisson", "gamma"])
def test_ridge_with_a_log_link_matches_scikit_learn(problems, name):
    x, y = problems[0], problems[1][name][0]
    theirs = getattr(linear_model, f"{name.title()}Regressor")(alpha=0.3, solver="newton-cholesky", tol=1e-12).fit(x, y)
    ours = riata.RiataRegressor(family=name, l2=0.3, standardize=False).fit(x, y)
    assert_allclose(ours.predict(x), theirs.predict(x), rtol=1e-5)


def test_several_targets_match_scikit_learn_and_are_explained_apart(problems):
    x, y = problems[0], problems[1]["several"][0]
    frame = pd.DataFrame(np.c_[x, y], columns=list("abcdefghijYZ"))
    model = riata.fit(frame, ["Y", "Z"], l1=0.1, standardize=False)
    assert_allclose(model.coef, linear_model.MultiTaskLasso(0.1, tol=1e-12).fit(x, y).coef_, atol=1e-6)
    parts = model.explain(frame, output="Z")
    assert model.targets == ["Y", "Z"]
    assert_allclose(parts.baseline + parts.contributions.sum(axis=1), model.predict(frame)[:, 1])


def test_survival_curves_are_powers_of_their_stratums_baseline(problems):
    x, (times, _, per_row) = problems[0], problems[1]["cox"]
    model = riata.fit(x, times, **per_row)
    baseline = model.baselines[1]
    curves = model.survival(x[1::2], baseline["times"], strata=np.ones(75))
    assert_allclose(curves, np.exp(-np.outer(model.predict(x[1::2]), baseline["hazards"])))
    # Each row's hazard up to its own time adds up to the number of events.
    own = np.diag(model.survival(x, times, strata=per_row["strata"]))
    assert -np.log(own).sum() == pytest.approx(per_row["event"].sum())


def test_out_of_fold_predictions_and_any_lambda(problems):
    x, y = problems[0], problems[1]["multinomial"][0]
    model = riata.fit(x, y, keep_folds=True)
    held = model.cv.fold_ids == 3
    alone = riata.fit(x[~held], y[~held], lambdas=model.lambda_)
    assert_allclose(model.cv.predictions[held], alone.predict_proba(x[held]), atol=1e-5)
    assert_allclose(riata.solve_at(model, 0.0123, x, y).coef[0], riata.fit(x, y, lambdas=0.0123).coef, atol=1e-5)
    with pytest.raises(ValueError, match="not the data and the options"):
        riata.solve_at(model, 0.1, x, y, penalty="mcp")
