"""Threads, signals, forks and imports."""

import multiprocessing
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import riata


def long_job():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 3000))
    return x, x[:, 0] + random.normal(size=400) > 0


@pytest.mark.parametrize("threads", [1, 2])
def test_other_threads_run_during_a_fit_and_ctrl_c_stops_it(threads):
    started, shares = threading.Event(), []

    def progress(done):
        shares.append(done)
        started.set()

    threading.Thread(target=lambda: started.wait() and signal.raise_signal(signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        riata.fit(*long_job(), repeats=20, threads=threads, progress=progress)
    assert shares[-1] < 0.9


def fitted_intercept():
    return riata.fit(*long_job(), lambdas=0.05, threads=2).intercept


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_fit_after_its_parent_has():
    expected = fitted_intercept()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fitted_intercept).get(timeout=120) == expected


def test_the_progress_bar_appears_only_on_request(linear, capsys):
    riata.fit(*linear)
    assert capsys.readouterr().err == ""
    riata.fit(*linear, progress=True)
    assert capsys.readouterr().err.endswith("100%\n")


def test_fitting_an_array_imports_nothing_heavy():
    code = "import sys, numpy, riata; riata.fit(numpy.eye(4), numpy.arange(4)); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy", "pandas", "polars", "narwhals"} & set(loaded)


def test_ctrl_c_does_not_wait_for_a_decomposition():
    """Ridge on wide data reports no progress until every fold is decomposed."""
    x, shares = np.random.default_rng(0).normal(size=(2000, 2010)), []
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        riata.fit(x, x[:, 0], l1_ratio=0, progress=shares.append)
    assert not any(shares)
