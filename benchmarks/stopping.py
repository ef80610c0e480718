"""How often stopping at the curve's turn changes the choice of lambda: stopping.py DATA [FITS] [FIRST_SEED].

Each problem is fitted twice in the same folds: by the default call, and on all 100 values of its grid. Where the two
choose differently, both are scored on rows that neither saw.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import riata
from job import Job
from random_workloads import draw, pick
from scipy import sparse

#: The share of the rows that is kept back for scoring.
TEST_SHARE = 0.2


def compare(job: Job, seed: int) -> tuple[str, bool, float, float]:
    """The kind of penalty, whether the choice is the same, the ratio of the test errors, and that of the steps."""
    random, spec = np.random.default_rng(seed), job.spec
    penalty = pick(random, ["lasso"] * 7 + ["adaptive", "mcp", "scad"]) if spec.l1_ratio > 0 else "lasso"
    x = job.x.tocsr() if sparse.issparse(job.x) else job.x
    y, event = job.y.T if spec.family == "cox" else (job.y, None)
    options: dict[str, Any] = {"family": spec.family, "event": event, "weights": job.weights, "test_size": TEST_SHARE}
    options |= {"l1_ratio": spec.l1_ratio, "penalty": penalty, "folds": pick(random, [10, 10, 10, 5]), "seed": seed}
    options["threads"] = 1
    options["groups"] = np.arange(spec.columns) // spec.group_size if spec.group_size > 1 else None
    stopped = riata.fit(x, y, **options)
    # A grid that went on past its usual end was not stopped before it.
    steps = len(stopped.path.lambdas)
    grid = stopped.path.lambdas[0] * (stopped.path.lambdas[1] / stopped.path.lambdas[0]) ** np.arange(max(steps, 100))
    whole = riata.fit(x, y, lambdas=grid, **options)
    assert stopped.test and whole.test and stopped.lambda_ and whole.lambda_
    is_same = bool(np.isclose(stopped.lambda_, whole.lambda_, rtol=1e-6, atol=0))
    kind = "concave" if penalty in ("mcp", "scad") else "convex"
    return kind, is_same, stopped.test["deviance"] / whole.test["deviance"], steps / len(grid)


def main(data: Path, fits: int = 1300, first_seed: int = 1000) -> None:
    outcomes = defaultdict(list)
    for seed in range(first_seed, first_seed + fits):
        kind, *outcome = compare(draw(seed, 1e5).make(f"stopping-{seed}", data), seed)
        outcomes[kind].append(outcome)
        if not outcome[0]:
            print(f"seed {seed} ({kind}): the test error is {outcome[1]:.4f} times the whole grid's", flush=True)
    for kind, own in outcomes.items():
        is_same, errors, steps = np.array(own).T
        print(f"{kind}: {len(own)} fits, {is_same.mean():.2%} with the same lambda, {steps.mean():.0%} of the steps")
        if not is_same.all():
            print(
                f"  mean ratio of test errors: {errors.mean():.4f}; where they differ {errors[is_same == 0].mean():.4f}"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
