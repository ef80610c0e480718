import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def find_program():
    """Gives the path of the first of some programs. Without one, a test is left out, or in CI it fails."""

    def find(*names):
        if path := next(filter(None, map(shutil.which, names)), None):
            return path
        (pytest.fail if os.environ.get("RIATA_ALL_TESTS") else pytest.skip)(f"needs {' or '.join(names)} on the PATH")

    return find


@pytest.fixture
def linear():
    """Half of the cells are zero, and the columns differ in scale and mean."""
    random = np.random.default_rng(0)
    x = random.normal(0.5, 1, (83, 12)) * (random.random((83, 12)) < 0.5) * random.uniform(0.5, 3, 12)
    return x, 3 + x[:, :4] @ [1.0, -1.0, 0.5, 0.3] + random.normal(size=83)


@pytest.fixture
def clinic():
    """Every kind of column, and every predictor but the identifier matters."""
    random, rows = np.random.default_rng(1), 120
    days = random.integers(0, 700, rows)
    frame = pd.DataFrame(
        {
            "patient": [f"P{row:03}" for row in range(rows)],
            "age": random.integers(25, 80, rows),
            "sex": random.choice(["F", "M"], rows),
            "site": random.choice(["Zürich", "Genève", "Basel"], rows),
            "smoker": random.random(rows) < 0.4,
            "dose": random.uniform(0, 3, rows).round(2),
            "admitted": pd.Timestamp("2022-01-01") + pd.to_timedelta(days, unit="D"),
        }
    )
    signal = 0.1 * frame.age + 2 * (frame.sex == "M") + 3 * (frame.site == "Basel") + 2 * frame.smoker + frame.dose
    frame["outcome"] = (signal + days / 200 + random.normal(size=rows)).round(3)
    frame.loc[::9, "dose"] = np.nan
    return frame


@pytest.fixture
def trial():
    """A line, a curve, a slope that differs by site, and two categories that act only together."""
    random, rows = np.random.default_rng(2), 1200
    frame = pd.DataFrame(
        {
            "age": random.integers(20, 90, rows),
            "weight": random.normal(75, 10, rows).round(1),
            "dose": random.uniform(0.1, 3, rows).round(2),
            "sex": random.choice(["F", "M"], rows),
            "site": random.choice(["Zürich", "Genève", "Basel"], rows),
            "ward": random.choice(list("ABCD"), rows),
        }
    )
    frame.loc[::40, "dose"] = np.nan
    slope = frame.site.map({"Zürich": 1.5, "Genève": 0, "Basel": -1.5}) * (frame.dose.fillna(1.5) - 1.5)
    together = np.where((frame.sex == "F") == (frame.ward < "C"), 1, -1)
    signal = 20 + ((frame.age - 55) / 20) ** 2 + 0.1 * frame.weight + slope + together
    return frame.assign(outcome=(signal + random.normal(size=rows)).round(3))


def pytest_runtest_setup(item):
    if item.get_closest_marker("newest_scikit_learn"):
        pytest.importorskip("sklearn", minversion="1.9", reason="the estimators follow scikit-learn 1.9")
