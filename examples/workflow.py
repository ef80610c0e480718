"""Least squares beside the lasso, then the paths of the lasso, ridge and the elastic net, on the diabetes data.

    python examples/workflow.py paths.svg

It needs matplotlib.
"""

import sys
from pathlib import Path

import numpy as np
import riata
from matplotlib.figure import Figure
from numpy.typing import NDArray

cells = np.loadtxt(Path(__file__).with_name("diabetes.csv"), delimiter=",", dtype=str)
names, table = cells[0, :-1], cells[1:].astype(float)
# With every column at unit variance, the target too, the coefficients can be compared as they are.
table = (table - table.mean(axis=0)) / table.std(axis=0, ddof=1)


def coefficients(l1: float, l2: float) -> NDArray[np.float64]:
    return riata.fit(table[:, :-1], table[:, -1], l1=l1, l2=l2, standardize=False).coef


print(f"{'':4}{'least squares':>15}{'lasso':>11}")
for name, plain, shrunk in zip(names, coefficients(0, 0), coefficients(0.125, 0), strict=True):
    print(f"{name:4}{plain:15.6f}{shrunk:11.6f}")

l1s, l2s = np.geomspace(1e-3, 0.75, 100), np.geomspace(1e-3, 100, 100)
paths = [
    ("Lasso", "l1", l1s, [coefficients(l1, 0) for l1 in l1s]),
    ("Ridge", "l2", l2s, [coefficients(0, l2) for l2 in l2s]),
    ("Elastic net, l2 = 0.5", "l1", l1s, [coefficients(l1, 0.5) for l1 in l1s]),
]
figure = Figure(figsize=(12, 4), layout="constrained")
for axes, (title, label, weights, path) in zip(figure.subplots(1, 3, sharey=True), paths, strict=True):
    lines = axes.semilogx(weights, path)
    axes.set(title=title, xlabel=label)
figure.supylabel("Standardised coefficient")
figure.legend(lines, names.tolist(), loc="outside right center")
figure.savefig(sys.argv[1] if sys.argv[1:] else "paths.svg")
