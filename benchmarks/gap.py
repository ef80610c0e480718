"""How far anyone's answer is from optimal, computed from the data alone.

Arrays are rows or columns, by outputs, by lambdas.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from job import Array, Job
from scipy import special


def means_and_curvatures(family: str, y: Array, predictor: Array) -> tuple[Array, Array]:
    """The target less its mean is minus the loss's derivative."""
    if family == "gaussian":
        return predictor, np.ones_like(predictor)
    if family == "poisson":
        return np.exp(predictor), np.exp(predictor)
    if family == "gamma":
        return y + 1 - y * np.exp(-predictor), y * np.exp(-predictor)
    probability = special.expit(predictor) if family == "binomial" else special.softmax(predictor, axis=1)
    return probability, probability * (1 - probability)


def half_deviance(family: str, y: Array, predictor: Array) -> Array:
    formulas: dict[str, Callable[[], Array]] = {
        "gaussian": lambda: (y - predictor) ** 2 / 2,
        "binomial": lambda: np.logaddexp(0, predictor) - y * predictor,
        "multinomial": lambda: -y * special.log_softmax(predictor, axis=1),
        "poisson": lambda: special.kl_div(y, np.exp(predictor)),
        "gamma": lambda: special.kl_div(1, y * np.exp(-predictor)),
    }
    return formulas[family]()


def dual_terms(family: str, y: Array, residual: Array) -> Array:
    mean = np.maximum(y - residual, 0)
    formulas: dict[str, Callable[[], Array]] = {
        "gaussian": lambda: residual * (y - residual / 2),
        "binomial": lambda: special.entr(mean) + special.entr(np.maximum(1 - mean, 0)),
        "multinomial": lambda: special.entr(mean),
        "poisson": lambda: special.entr(mean) - special.entr(y) - residual,
        "gamma": lambda: special.entr(1 + residual) + residual * (1 + np.log(y)),
    }
    return formulas[family]()


def martingales(y: Array, predictor: Array) -> Array:
    """For times without ties, and their events."""
    order = np.argsort(y[:, 0])
    ended, log_risks = y[order, 1, None, None], np.logaddexp.accumulate(predictor[order][::-1])[::-1]
    log_hazards = np.logaddexp.accumulate(np.where(ended > 0, -log_risks, -np.inf))
    return np.asarray((ended - np.exp(predictor[order] + log_hazards))[np.argsort(order)])


def largest_gap(job: Job, answer: Array) -> float:
    """The largest duality gap over the null model's loss.

    For Cox and MCP, it is the largest gradient that is left, over the root of the null model's deviance.
    """
    spec, share, x = job.spec, job.weights / job.weights.sum(), job.x.astype(float, copy=False)
    lambdas, solutions = answer[:, 0], answer[:, 1:].reshape(len(answer), -1, spec.columns + 1).T
    l1, l2 = lambdas * spec.l1_ratio * np.sqrt(spec.group_size), lambdas * (1 - spec.l1_ratio)
    y, coefficients = job.indicators()[:, :, None], solutions[1:]
    predictor = np.reshape(x @ coefficients.reshape(spec.columns, -1), (spec.rows, -1, len(lambdas))) + solutions[0]

    def mean(values: Array) -> Array:
        return np.tensordot(share, values, 1)

    def gradient(residual: Array) -> Array:
        return np.reshape(x.T @ (share[:, None] * residual.reshape(spec.rows, -1)), coefficients.shape)

    def norms(values: Array) -> Array:
        return np.asarray(np.linalg.norm(values.reshape(spec.columns // spec.group_size, -1, len(lambdas)), axis=1))

    if spec.family == "cox" or spec.penalty == "mcp":
        pulls = gradient(martingales(job.y, predictor) if spec.family == "cox" else y - predictor) - l2 * coefficients
        slopes = np.maximum(l1 - abs(coefficients) / 3, 0) if spec.penalty == "mcp" else l1
        left = np.where(coefficients == 0, abs(pulls) - l1, abs(pulls - np.sign(coefficients) * slopes))
        at_risk = spec.rows - np.argsort(np.argsort(y[:, 0, 0]))
        null_deviance = 2 * mean(y[:, 1, 0] * np.log(at_risk)) if spec.family == "cox" else y.var()
        return float(left.max() / np.sqrt(null_deviance))
    means, curvature = means_and_curvatures(spec.family, y, predictor)
    # A dual point must sum to zero, so the intercept takes one more Newton step.
    residual = y - means - curvature * mean(y - means) / mean(curvature)
    if spec.family == "multinomial":
        residual = y - means - mean(y - means)
    sizes, pulls = norms(coefficients), norms(gradient(residual))
    primal = mean(half_deviance(spec.family, y, predictor)).sum(axis=0)
    primal += l1 * sizes.sum(axis=0) + l2 * (sizes**2).sum(axis=0) / 2
    if spec.l1_ratio == 1:
        residual, conjugate = residual * np.minimum(1, l1 / pulls.max(axis=0)), 0
    else:
        conjugate = (np.maximum(pulls - l1, 0) ** 2).sum(axis=0) / (2 * l2)
    link = {"gaussian": np.positive, "binomial": special.logit}.get(spec.family, np.log)
    null_loss = mean(half_deviance(spec.family, y, link(mean(y))[None])).sum()
    return float(np.max(primal - mean(dual_terms(spec.family, y, residual)).sum(axis=0) + conjugate) / null_loss)
