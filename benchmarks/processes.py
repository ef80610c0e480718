"""Each contender's process, which is pinned to the first cores and times the jobs that it is sent."""

from __future__ import annotations

import argparse
import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

#: Where these are set, they hold OpenBLAS to older instructions than the processor has. Riata does not use it.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class Contender:
    def __init__(self, name: str, scratch: Path, arguments: argparse.Namespace) -> None:
        self.name, self.log, self.arguments = name, scratch / f"{name}.log", arguments
        self.process: subprocess.Popen[bytes] | None = None

    def command(self) -> list[str | Path]:
        if self.name == "glmnet":
            return [self.arguments.peers / "r/bin/Rscript", HERE / "contender.R"]
        python = sys.executable if self.name == "riata" else self.arguments.peers / "py/bin/python"
        return [python, HERE / "contender.py", self.name]

    def environment(self) -> dict[str, str]:
        variables = {key: value for key, value in os.environ.items() if self.name == "riata" or key not in HANDICAPS}
        threads = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
        variables |= dict.fromkeys(threads, str(self.arguments.cores))
        # OpenBLAS then names its kernel on standard error.
        variables["OPENBLAS_VERBOSE"] = "2"
        if self.arguments.no_avx512:
            shim = self.log.with_suffix(".so")
            subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", shim, HERE / "no_avx512.c"], check=True)
            variables |= {"LD_PRELOAD": str(shim), "R_NO_SEGV_HANDLER": "1"}
        return variables

    def start(self) -> subprocess.Popen[bytes]:
        cores = sorted(os.sched_getaffinity(0))[: self.arguments.cores]
        with self.log.open("w") as log:
            return subprocess.Popen(
                [*self.command(), str(self.arguments.cores), str(self.arguments.seconds)],
                env=self.environment(),
                preexec_fn=lambda: os.sched_setaffinity(0, cores),
                start_new_session=True,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def stop(self) -> None:
        if self.process:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def run(self, folder: Path, patience: float) -> bool:
        """Says whether the job was done within `patience` seconds of being loaded."""
        process = self.process = self.process or self.start()
        assert process.stdin and process.stdout
        process.stdin.write(f"{folder}\n".encode())
        for word, limit in [(b"ready\n", None), (b"done\n", patience)]:
            if not select.select([process.stdout], [], [], limit)[0]:
                self.stop()
                return False
            if process.stdout.readline() != word:
                self.stop()
                raise RuntimeError(f"{self.name} failed:\n{self.log.read_text()}")
        return True

    def kernels(self) -> frozenset[str]:
        """The kernels of the OpenBLAS libraries that it has loaded."""
        return frozenset(re.findall(r"Core: (\w+)", self.log.read_text()))
