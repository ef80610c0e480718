"""The duality gap of anyone's answer, computed from the data alone."""

from __future__ import annotations

import numpy as np
from job import Array, Job
from scipy import special


def largest_gap(job: Job, answer: Array) -> float:
    """Over the answer's rows, as a share of the null model's loss."""
    spec, y, share = job.spec, job.y[:, None], job.weights / job.weights.sum()
    x = job.x.astype(float, copy=False)
    lambdas, coefficients = answer[:, 0], answer[:, 2:].T
    l1, l2 = lambdas * spec.l1_ratio * np.sqrt(spec.group_size), lambdas * (1 - spec.l1_ratio)
    predictor = x @ coefficients + answer[:, 1]
    if spec.family == "gaussian":
        residual, curvature = y - predictor, np.ones_like(y)
        loss, null_loss = share @ residual**2 / 2, share @ (job.y - share @ job.y) ** 2 / 2
    else:
        probability = special.expit(predictor)
        residual, curvature = y - probability, probability * (1 - probability)
        loss, null_loss = share @ (np.logaddexp(0, predictor) - y * predictor), entropy(share @ job.y)
    # A dual point must sum to zero, so the intercept takes one more Newton step.
    residual = residual - curvature * (share @ residual) / (share @ curvature)

    def norms(values: Array) -> Array:
        return np.asarray(np.linalg.norm(values.reshape(-1, spec.group_size, len(lambdas)), axis=1))

    sizes, pulls = norms(coefficients), norms(x.T @ (share[:, None] * residual))
    primal = loss + l1 * sizes.sum(axis=0) + l2 * (sizes**2).sum(axis=0) / 2
    if spec.l1_ratio == 1:
        dual_point, conjugate = residual * np.minimum(1, l1 / pulls.max(axis=0)), 0
    else:
        dual_point, conjugate = residual, (np.maximum(pulls - l1, 0) ** 2).sum(axis=0) / (2 * l2)
    terms = dual_point * (y - dual_point / 2) if spec.family == "gaussian" else entropy(y - dual_point)
    return float(np.max(primal - share @ terms + conjugate) / null_loss)


def entropy(probability: Array) -> Array:
    probability = np.clip(probability, 0, 1)
    return np.asarray(special.entr(probability) + special.entr(1 - probability))
