"""The calibration figures, against scikit-learn and SciPy."""

import numpy as np
import pytest
import riata
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss


def test_another_hospitals_calibration_matches_a_logistic_regression():
    random = np.random.default_rng(0)
    x, weights = random.normal(size=(900, 3)), random.uniform(0.5, 2, 500)
    log_odds = x @ [1.5, -1, 0.5]
    log_odds[400:] = 0.6 * log_odds[400:] - 0.8
    y = (random.random(900) < special.expit(log_odds)) * 1
    model = riata.fit(x[:400], y[:400])
    found = model.score(x[400:], y[400:], weights=weights)

    predictor, y = model.linear_predictor(x[400:]), y[400:]
    risks = special.expit(predictor)
    expected = {
        "calibration_slope": LogisticRegression(C=1e12, tol=1e-10).fit(predictor[:, None], y, weights).coef_[0, 0],
        "calibration_intercept": optimize.brentq(lambda shift: weights @ (y - special.expit(predictor + shift)), -9, 9),
        "observed_over_expected": weights @ y / (weights @ risks),
        "brier": brier_score_loss(y, risks, sample_weight=weights),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    assert found["calibration_slope"] < 0.8 and found["calibration_intercept"] < -0.4


def test_a_cox_models_slope_maximises_the_partial_likelihood():
    random = np.random.default_rng(1)
    x = random.normal(size=(500, 2))
    times, events = random.exponential(np.exp(-x[:, 0])), random.random(500) < 0.7
    model = riata.fit(x[:200], times[:200], event=events[:200], lambdas=0.2)
    order = 200 + np.argsort(-times[200:])
    predictor = model.linear_predictor(x[order])
    best = optimize.minimize_scalar(lambda b: events[order] @ (np.logaddexp.accumulate(b * predictor) - b * predictor))
    assert model.score(x[order], times[order], event=events[order])["calibration_slope"] == pytest.approx(best.x, 1e-5)


def test_there_is_no_slope_for_equal_risks_or_separated_rows():
    x = np.linspace(-2, 2, 40)[:, None]
    y = x[:, 0] > 0
    for strength in (0.05, 5):
        scores = riata.fit(x, y, lambdas=strength).score(x, y)
        assert "calibration_slope" not in scores and scores["calibration_intercept"] == pytest.approx(0, abs=1e-4)
