"""Writes skglm.json. Run from the project's root, with skglm installed."""

import json
from pathlib import Path

import numpy as np
from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

table = np.loadtxt("examples/diabetes.csv", delimiter=",", skiprows=1)
x, y = table[:, :5], table[:, -1]
means, deviations = x.mean(axis=0), x.std(axis=0)
standardized = (x - means) / deviations
# The objective is convex, and so has one minimum, while the data bends up more than the penalty bends down.
assert np.linalg.eigvalsh(standardized.T @ standardized / len(y)).min() > 1 / 2.7


def solve(penalty):
    model = GeneralizedLinearEstimator(datafits.Quadratic(), penalty, solvers.AndersonCD(tol=1e-12))
    coefficients = model.fit(standardized, y).coef_ / deviations
    return [y.mean() - coefficients @ means, *coefficients]


lambdas = np.geomspace(40, 0.3, 10).tolist()
cases = [
    {"name": name, "l1_ratio": 1, "lambdas": lambdas, "outputs": [[solve(kind(value, gamma)) for value in lambdas]]}
    for name, kind, gamma in [("mcp", penalties.MCPenalty, 3.0), ("scad", penalties.SCAD, 3.7)]
]
Path(__file__).with_name("skglm.json").write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")
