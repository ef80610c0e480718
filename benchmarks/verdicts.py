"""How often the command line says "predicts better", on pure noise and with a true signal: verdicts.py [COMMAND].

It prints the table in docs/methods.md. COMMAND is another build of riata to judge, in place of the release build.
"""

from __future__ import annotations

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

COMMAND = sys.argv[1] if sys.argv[1:] else str(Path(__file__).parents[1] / "target/release/riata")
RUNS = 400
UNITS = 100
PREDICTORS = 20
KINDS = ["plain rows", "2 to 8 rows a subject", "every row twice", "a strong unpenalised covariate"]

#: The effect of each of three predictors, chosen so that the verdict is right about nine times in ten on plain rows.
SIGNALS = {"linear": 0.37, "logistic": 0.86, "Cox": 0.47}


def table(kind: str, family: str, effect: float, seed: int) -> tuple[pd.DataFrame, list[str]]:
    """The rows, and the options to fit them with. A subject's predictors and its noise are much alike in its rows."""
    random = np.random.default_rng([seed, KINDS.index(kind), list(SIGNALS).index(family)])
    has_subjects = kind == KINDS[1]
    unit = np.repeat(np.arange(UNITS), random.integers(2, 9, UNITS) if has_subjects else 1)
    own = 0.3 if has_subjects else 0.0
    x = random.normal(size=(UNITS, PREDICTORS))[unit] + own * random.normal(size=(len(unit), PREDICTORS))
    frame, options = pd.DataFrame(x.round(4)).add_prefix("x"), []
    signal = effect * x[:, :3].sum(axis=1)
    if kind == KINDS[3]:
        frame["age"], options = random.normal(size=UNITS).round(4), ["--unpenalized", "age"]
        signal = signal + 1.5 * frame.age
    if family == "linear":
        frame["y"] = signal + random.normal(size=UNITS)[unit] + own * random.normal(size=len(unit))
    elif family == "logistic":
        frame["y"] = (signal + random.logistic(size=UNITS)[unit] + own * random.normal(size=len(unit)) > 0) * 1
    else:
        time, limit = random.exponential(size=UNITS)[unit] * np.exp(-signal), random.exponential(3, UNITS)[unit]
        frame["y"], frame["died"] = np.minimum(time, limit), (time < limit) * 1
        options += ["--event", "died"]
    if has_subjects:
        frame["patient_id"] = 1000 + unit
    rows = pd.concat([frame, frame]) if kind == KINDS[2] else frame
    return rows.sample(frac=1, random_state=seed), options


def says_better(kind: str, family: str, effect: float, seed: int) -> bool:
    rows, options = table(kind, family, effect, seed)
    command = [COMMAND, "fit", "-", "--target", "y", "--seed", str(seed), "--threads", "1", *options]
    result = subprocess.run(command, input=rows.to_csv(index=False), capture_output=True, text=True, check=True)
    return "predicts better" in result.stdout


def main() -> None:
    print("| rows | " + " | ".join(SIGNALS) + " |\n|---" + "|---" * len(SIGNALS) + "|")
    with ThreadPoolExecutor() as pool:
        for kind in KINDS:
            cells = []
            for family, signal in SIGNALS.items():
                shares = [
                    np.mean([*pool.map(partial(says_better, kind, family, own), range(RUNS))]) for own in (0, signal)
                ]
                cells.append(f"{shares[0]:.1%}, {shares[1]:.0%}")
            print(f"| {kind} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
