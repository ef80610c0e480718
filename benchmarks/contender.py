"""Times one Python library: contender.py NAME CORES SECONDS.

It reads the folder of a job from each line of its input. It writes a line as the timing starts, and as it ends.

Each entry returns its fit to all rows: a row for each lambda, holding lambda and then each output's intercept and
coefficients.
"""

from __future__ import annotations

import json
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from job import Array, Job

#: A run returns a function that unpacks its answer, which is not part of the time.
Run = Callable[[], Callable[[], Array]]


def as_answer(lambdas: Any, intercepts: Any, coefficients: Any) -> Array:
    intercepts = np.reshape(intercepts, (len(lambdas), -1, 1))
    solutions = np.concatenate([intercepts, np.reshape(coefficients, (*intercepts.shape[:2], -1))], axis=2)
    return np.column_stack([lambdas, solutions.reshape(len(lambdas), -1)])


def estimator_entry(library: Any, job: Job, **options: Any) -> Run:
    """One of scikit-learn's estimators, or Riata's of the same name."""
    spec = job.spec
    options |= {"alphas": spec.lambdas} if spec.task == "RidgeCV" else {}
    estimator = getattr(library, spec.task)

    def run() -> Callable[[], Array]:
        model = estimator(**options).fit(job.x, job.y)
        strength = model.alpha_ if spec.task == "RidgeCV" else 1 / np.mean(getattr(model, "C_", 1))
        return lambda: as_answer([strength / spec.rows], model.intercept_, model.coef_)

    return run


def categories(job: Job) -> Any:
    """The frame whose dummies are the job's X."""
    import polars as pl

    codes = job.x.tocsr().indices.reshape(job.spec.rows, -1) % job.spec.levels
    return pl.DataFrame(codes, orient="row").select(pl.all().cast(pl.String).cast(pl.Categorical))


def riata_entry(job: Job, cores: int) -> Run:
    import riata

    spec = job.spec
    if spec.is_estimator:
        return estimator_entry(riata, job)
    x = categories(job) if spec.levels else job.x
    options: dict[str, Any] = {"threads": cores, "l1_ratio": spec.l1_ratio}
    options["weights"] = job.weights if spec.weighted else None
    options["groups"] = np.arange(spec.columns) // spec.group_size if spec.group_size > 1 else None
    options |= {"family": spec.family} | ({"relax": True} if spec.penalty == "relaxed" else {"penalty": spec.penalty})
    y, options["event"] = job.y.T if spec.family == "cox" else (job.y, None)
    if spec.method:
        options |= {"method": spec.method, "folds": None if spec.method == "standard-neural" else 5}
    else:
        options["lambdas"] = None if spec.task == "default" else spec.lambdas
        options["fold_ids"] = job.folds if spec.has_folds else None

    def run() -> Callable[[], Array]:
        result: Any = (riata.path if spec.task == "path" else riata.fit)(x, y, **options)

        def answer() -> Array:
            path = result if spec.task == "path" else result.path
            return as_answer(path.lambdas, path.intercept, path.coef)

        return answer

    return run


def adelie_entry(job: Job, cores: int, is_own_default: bool = False) -> Run:
    import adelie

    spec = job.spec
    y, outputs = (
        job.indicators().squeeze().astype(spec.precision),
        1 if spec.family == "cox" else job.indicators().shape[1],
    )
    family = getattr(adelie.glm, "multigaussian" if spec.family == "gaussian" and outputs > 1 else spec.family)
    targets = [np.zeros(spec.rows), *y.T.copy()] if spec.family == "cox" else [y]
    # It divides the loss by the number of outputs, and multiplies the penalty by the root of that.
    scale = outputs**1.5
    options = {"alpha": spec.l1_ratio, "groups": np.arange(0, spec.columns, spec.group_size), "n_threads": cores}
    options["progress_bar"] = False
    grid = {"lmda_path": np.array(spec.lambdas, spec.precision) / scale, "early_exit": False}

    def run() -> Callable[[], Array]:
        if spec.storage == "sparse":
            x = adelie.matrix.sparse(job.x, method="naive", n_threads=cores)
        else:
            x = adelie.matrix.dense(np.asfortranarray(job.x), method="naive", n_threads=cores)

        def loss(weights: Array) -> Any:
            return family(*targets, weights=(weights / weights.sum()).astype(spec.precision))

        if is_own_default:
            state = adelie.cv_grpnet(x, loss(job.weights), **options).fit(x, loss(job.weights), **options)
        else:
            # Its own cross-validation has 5 folds and a shorter path, so the folds are run here.
            for _, held in job.splits() if spec.has_folds else []:
                weights = job.weights.copy()
                weights[held] = 0
                adelie.grpnet(x, loss(weights), **options, **grid)
            state = adelie.grpnet(x, loss(job.weights), **options, **grid)
        shape = (len(state.lmdas), spec.columns, outputs)
        return lambda: as_answer(
            scale * state.lmdas, state.intercepts, state.betas.toarray().reshape(shape).swapaxes(1, 2)
        )

    return run


def scikit_learn_entry(job: Job, cores: int) -> Run:
    from sklearn import linear_model

    spec, lambdas = job.spec, np.array(job.spec.lambdas)
    weights, total = job.weights if spec.weighted else None, job.weights.sum()
    tuning = {"cv": job.splits(), "n_jobs": cores}
    if spec.is_estimator:
        # At its default tolerance, `LogisticRegression` stops far from the answer.
        tight = {"tol": 1e-8, "max_iter": 10_000} if spec.task == "LogisticRegression" else {}
        return estimator_entry(linear_model, job, **tight)
    # It cannot draw a grid for ridge.
    draws_grid = spec.task == "default" and spec.l1_ratio > 0

    def linear() -> Callable[[], Array]:
        if spec.task == "path":
            alphas, coefficients, _ = linear_model.enet_path(job.x, job.y, l1_ratio=spec.l1_ratio, alphas=lambdas)
            return lambda: np.column_stack([alphas, -coefficients.T @ np.ravel(job.x.mean(axis=0)), coefficients.T])
        model = linear_model.ElasticNet(lambdas[0], l1_ratio=spec.l1_ratio)
        if spec.has_folds:
            model = linear_model.ElasticNetCV(l1_ratio=spec.l1_ratio, alphas=100 if draws_grid else lambdas, **tuning)
        model.fit(job.x, job.y, weights)
        return lambda: np.r_[getattr(model, "alpha_", lambdas[0]), model.intercept_, model.coef_][None]

    def logistic() -> Callable[[], Array]:
        options = {"solver": "liblinear" if spec.l1_ratio == 1 else "saga"}
        if spec.has_folds:
            options |= tuning | {"l1_ratios": [spec.l1_ratio], "scoring": "neg_log_loss"}  # type: ignore[arg-type]
            models = [linear_model.LogisticRegressionCV(Cs=10 if draws_grid else 1 / (total * lambdas), **options)]
        else:
            strengths = 1 / (total * lambdas)
            models = [linear_model.LogisticRegression(C=C, l1_ratio=spec.l1_ratio, **options) for C in strengths]
        for model in models:
            model.fit(job.x, job.y, weights)
        used = [model.C_ if spec.has_folds else model.C for model in models]
        return lambda: np.array(
            [np.r_[1 / (total * C), m.intercept_, m.coef_[0]] for C, m in zip(used, models, strict=True)]
        )

    return linear if spec.family == "gaussian" else logistic


def skglm_entry(job: Job, cores: int) -> Run:
    from skglm import datafits, penalties, solvers
    from skglm.utils.jit_compilation import compiled_clone

    spec = job.spec
    is_linear, has_intercept = spec.family == "gaussian", spec.family != "cox"
    datafit = compiled_clone(getattr(datafits, "Quadratic" if is_linear else spec.family.title())())
    penalty = compiled_clone(penalties.MCPenalty(1.0, 3.0) if spec.penalty == "mcp" else penalties.L1(1.0))
    solver = (solvers.AndersonCD if is_linear else solvers.ProxNewton)(fit_intercept=has_intercept, warm_start=True)

    def path(rows: Any, lambdas: list[float]) -> Array:
        x, y = np.asfortranarray(job.x[rows]), job.y[rows]
        datafit.initialize(x, y)
        solution, predictor, solutions = np.zeros(spec.columns + has_intercept), np.zeros(len(y)), []
        for penalty.alpha in lambdas:
            solution = solver._solve(x, y, datafit, penalty, solution, predictor)[0]
            solutions.append(np.r_[solution[-1] * has_intercept, solution[: spec.columns]])
        return np.column_stack([lambdas, solutions])

    def run() -> Callable[[], Array]:
        for training, _ in job.splits():
            path(training, spec.lambdas)
        answer = path(slice(None), spec.lambdas)
        return lambda: answer

    # The first call compiles it.
    path(slice(None), spec.lambdas[:5])
    return run


def peak_memory() -> int:
    """In bytes. `getrusage` would not do: its peak is inherited from the parent process."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def main(name: str, folder: Path, cores: int, seconds: float) -> None:
    warnings.simplefilter("ignore")
    entries = {"riata": riata_entry, "adelie": adelie_entry, "scikit-learn": scikit_learn_entry, "skglm": skglm_entry}
    entries["adelie's default"] = partial(adelie_entry, is_own_default=True)
    run = entries[name](Job.read(folder), cores)
    print("ready", flush=True)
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
    print("done", flush=True)


if __name__ == "__main__":
    for line in sys.stdin:
        main(sys.argv[1], Path(line.strip()), int(sys.argv[2]), float(sys.argv[3]))
