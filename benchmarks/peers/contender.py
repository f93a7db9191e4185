"""A contender's process, seen from the driver."""

import os
import pickle
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Literal, Self

from .workload import Workload

type Role = Literal["tenon", "peer", "limit"]


class Contender:
    """It is stopped between requests, so that its spinning threads take no time from the others."""

    def __init__(
        self, name: str, role: Role, module: str, python: Path, folder: Path, env: dict[str, str]
    ) -> None:
        self.name = name
        self.role = role
        self._python = python
        self._env = os.environ | env
        self._is_starting = False
        self._log = folder / "log"
        folder.mkdir()
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [python, "-B", "-m", "peers.worker", module, folder],
                env=self._env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self.version, self._first_op = self._ask("describe")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def prepare(self, workload: Workload) -> dict[str, list[complex]]:
        """Returns its forms for the workload, each with a sample of its result."""
        samples: dict[str, list[complex]] = self._ask("prepare", workload)
        self._is_starting = workload.kind == "start" and self._first_op is not None
        return {self._first_op: []} if self._is_starting else samples

    def measure(self, form: str, steps: int) -> float:
        """Seconds for one step."""
        if not self._is_starting:
            return float(self._ask("measure", form, steps))
        # The clock stops at the op, since a framework may take long to exit.
        command = [str(self._python), "-c", f"{form}; import time; print(time.monotonic())"]
        start = time.monotonic()
        return (
            float(subprocess.check_output(command, env=self._env, stderr=subprocess.DEVNULL))
            - start
        )

    def _ask(self, method: str, *arguments: object) -> Any:
        assert self._process.stdin is not None and self._process.stdout is not None
        self._process.send_signal(signal.SIGCONT)
        try:
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            status, log = self._process.wait(), self._log.read_text()[-4000:]
            raise SystemExit(f"{self.name} ended with status {status}:\n{log}") from None
        finally:
            self._process.send_signal(signal.SIGSTOP)
