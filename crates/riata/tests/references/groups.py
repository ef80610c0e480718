"""Writes adelie.json. Run from the project's root, with adelie installed."""

import json
from pathlib import Path

import adelie
import numpy as np


def solve(x, y, logistic, starts, lambdas):
    """The group lasso on standardised columns, with coefficients in the data's units."""
    means, deviations = x.mean(axis=0), x.std(axis=0)
    state = adelie.grpnet(
        np.asfortranarray((x - means) / deviations),
        adelie.glm.binomial(y) if logistic else adelie.glm.gaussian(y),
        groups=np.array(starts),
        lmda_path=lambdas,
        tol=1e-18,
        irls_tol=1e-16,
        newton_tol=1e-14,
        max_iters=10**7,
        early_exit=False,
        progress_bar=False,
    )
    coefficients = state.betas.toarray() / deviations
    return np.column_stack([state.intercepts - coefficients @ means, coefficients])


def reference(example, starts, lambdas):
    cells = np.loadtxt(f"examples/{example}.csv", delimiter=",", dtype=str, skiprows=1)
    logistic = example == "wdbc"
    x, y = cells[:, :-1].astype(float), (cells[:, -1] == "M" if logistic else cells[:, -1]).astype(float)
    folds = np.arange(len(y)) % 5
    link = np.empty((len(y), len(lambdas)))
    for fold in range(5):
        held = folds == fold
        path = solve(x[~held], y[~held], logistic, starts, lambdas)
        link[held] = path[:, 0] + x[held] @ path[:, 1:].T
    loss = 2 * (np.logaddexp(0, link) - y[:, None] * link) if logistic else (y[:, None] - link) ** 2
    return {
        "example": example,
        "columns": x.shape[1],
        "groups": (np.searchsorted(starts, np.arange(x.shape[1]), side="right")).tolist(),
        "lambdas": lambdas.tolist(),
        "mean": loss.mean(axis=0).tolist(),
        "coefficients": solve(x, y, logistic, starts, lambdas).tolist(),
    }


cases = [
    reference("diabetes", [0, 2, 3, 4, 9], np.geomspace(40, 0.1, 12)),
    reference("wdbc", [0, 4, 5, 10, 13, 20, 24], np.geomspace(0.3, 0.003, 12)),
]
Path(__file__).with_name("adelie.json").write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")
