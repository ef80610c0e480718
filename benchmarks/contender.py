"""Times one Python library on one job: contender.py NAME FOLDER CORES SECONDS.

Each entry returns its fit to all rows: a row for each lambda, holding lambda, the intercept and the coefficients.
"""

from __future__ import annotations

import json
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from job import Array, Job

#: A run returns a function that unpacks its answer, which is not part of the time.
Run = Callable[[], Callable[[], Array]]


def ridge_cv(estimator: Any, job: Job) -> Run:
    def run() -> Callable[[], Array]:
        model = estimator(alphas=job.spec.lambdas).fit(job.x, job.y)
        return lambda: np.r_[model.alpha_ / job.spec.rows, model.intercept_, model.coef_][None]

    return run


def riata_entry(job: Job, cores: int) -> Run:
    import riata

    spec = job.spec
    if spec.task == "ridge-cv":
        return ridge_cv(riata.RidgeCV, job)
    options: dict[str, Any] = {"threads": cores, "l1_ratio": spec.l1_ratio}
    options["weights"] = job.weights if spec.weighted else None
    options["groups"] = np.arange(spec.columns) // spec.group_size if spec.group_size > 1 else None
    if spec.method:
        options |= {"method": spec.method, "folds": None if spec.method == "standard-neural" else 5}
    else:
        options |= {"lambdas": spec.lambdas, "fold_ids": job.folds if spec.task == "cv" else None}

    def run() -> Callable[[], Array]:
        result: Any = (riata.path if spec.task == "path" else riata.fit)(job.x, job.y, **options)

        def answer() -> Array:
            path = result if spec.task == "path" else result.path
            return np.column_stack([path.lambdas, path.intercept, path.coef])

        return answer

    return run


def adelie_entry(job: Job, cores: int) -> Run:
    import adelie

    spec = job.spec
    family, y = getattr(adelie.glm, spec.family), job.y.astype(spec.precision)
    options = {"alpha": spec.l1_ratio, "groups": np.arange(0, spec.columns, spec.group_size), "n_threads": cores}
    options |= {"lmda_path": np.array(spec.lambdas, spec.precision), "early_exit": False, "progress_bar": False}

    def run() -> Callable[[], Array]:
        if spec.storage == "sparse":
            x = adelie.matrix.sparse(job.x, method="naive", n_threads=cores)
        else:
            x = adelie.matrix.dense(np.asfortranarray(job.x), method="naive", n_threads=cores)

        def solve(weights: Array) -> Any:
            return adelie.grpnet(x, family(y, weights=(weights / weights.sum()).astype(spec.precision)), **options)

        # Its own cross-validation solves each fold on a shorter path, so the folds are run here.
        for _, held in job.splits() if spec.task == "cv" else []:
            weights = job.weights.copy()
            weights[held] = 0
            solve(weights)
        state = solve(job.weights)
        return lambda: np.column_stack([state.lmdas, state.intercepts, state.betas.toarray()])

    return run


def scikit_learn_entry(job: Job, cores: int) -> Run:
    from sklearn import linear_model

    spec, lambdas = job.spec, np.array(job.spec.lambdas)
    weights, total = job.weights if spec.weighted else None, job.weights.sum()
    tuning = {"cv": job.splits(), "n_jobs": cores}
    if spec.task == "ridge-cv":
        return ridge_cv(linear_model.RidgeCV, job)

    def linear() -> Callable[[], Array]:
        if spec.task == "path":
            alphas, coefficients, _ = linear_model.enet_path(job.x, job.y, l1_ratio=spec.l1_ratio, alphas=lambdas)
            return lambda: np.column_stack([alphas, -coefficients.T @ np.ravel(job.x.mean(axis=0)), coefficients.T])
        model = linear_model.ElasticNet(lambdas[0], l1_ratio=spec.l1_ratio)
        if spec.task == "cv":
            model = linear_model.ElasticNetCV(l1_ratio=spec.l1_ratio, alphas=lambdas, **tuning)
        model.fit(job.x, job.y, weights)
        return lambda: np.r_[getattr(model, "alpha_", lambdas[0]), model.intercept_, model.coef_][None]

    def logistic() -> Callable[[], Array]:
        options = {"solver": "liblinear" if spec.l1_ratio == 1 else "saga"}
        if spec.task == "cv":
            options |= tuning | {"l1_ratios": [spec.l1_ratio], "scoring": "neg_log_loss"}  # type: ignore[arg-type]
            models = [linear_model.LogisticRegressionCV(Cs=1 / (total * lambdas), **options)]
        else:
            strengths = 1 / (total * lambdas)
            models = [linear_model.LogisticRegression(C=C, l1_ratio=spec.l1_ratio, **options) for C in strengths]
        for model in models:
            model.fit(job.x, job.y, weights)
        used = [model.C_ if spec.task == "cv" else model.C for model in models]
        return lambda: np.array(
            [np.r_[1 / (total * C), m.intercept_, m.coef_[0]] for C, m in zip(used, models, strict=True)]
        )

    return linear if spec.family == "gaussian" else logistic


def peak_memory() -> int:
    """In bytes. `getrusage` would not do: its peak is inherited from the parent process."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def main(name: str, folder: Path, cores: int, seconds: float) -> None:
    warnings.simplefilter("ignore")
    entries = {"riata": riata_entry, "adelie": adelie_entry, "scikit-learn": scikit_learn_entry}
    run = entries[name](Job.read(folder), cores)
    before = peak_memory()
    times: list[float] = []
    while sum(times) < seconds and len(times) < 200:
        start = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            extra_bytes = peak_memory() - before
            answer().astype(float).tofile(folder / "answer")
    (folder / "result.json").write_text(json.dumps({"times": times, "extra_bytes": extra_bytes}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
