"""Runs one contender in its own environment. Usage: python -m peers.worker CONTENDER FOLDER

Requests and replies are pickles, on standard input and output.
"""

import gc
import importlib
import os
import pickle
import sys
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from .workload import Form, Workload

SAMPLE_SIZE = 5003


class Worker:
    def __init__(self, contender: str, folder: Path) -> None:
        self.module = importlib.import_module(f"peers.contenders.{contender}")
        self.folder = folder
        self.pause = 0.0
        self.callers = ThreadPoolExecutor(1)
        # For each form, a timer for each calling thread.
        self.timers: dict[str, list[timeit.Timer]] = {}

    def describe(self) -> tuple[str, str | None]:
        """Its version, and a program that does one op."""
        return self.module.VERSION, self.module.FIRST_OP

    def prepare(self, workload: Workload) -> dict[str, list[complex]]:
        """Runs one step of each form, and returns a sample of its result."""
        self.timers = {}
        gc.collect()  # A tf.function holds its variables in a cycle.
        self.pause = workload.pause
        self.callers = ThreadPoolExecutor(workload.threads)
        recipe = self.module.RECIPES.get(workload.kind, lambda *_: [])
        samples = {}
        for _ in range(workload.threads):
            for form in recipe(workload, self.folder):
                label = form.label or form.statement
                samples[label] = sample_first_step(form)
                timer = timeit.Timer(form.statement, form.setup, globals=form.names)
                self.timers.setdefault(label, []).append(timer)
        return samples

    def measure(self, label: str, steps: int) -> float:
        """Seconds for one step. Every contender is on the CPU, where a step ends with its work."""
        timers = self.timers[label]
        for timer in timers:
            timer.timeit(1 + steps // 4)  # Another contender has had the caches and the cores.
        if self.pause:
            total = 0.0
            for _ in range(steps):
                time.sleep(self.pause)
                total += timers[0].timeit(1)
            return total / steps
        if len(timers) == 1:
            return timers[0].timeit(steps) / steps
        list(self.callers.map(time.sleep, [1e-3] * len(timers)))  # Starts every thread.
        start = time.perf_counter()
        list(self.callers.map(lambda timer: timer.timeit(steps), timers))
        return (time.perf_counter() - start) / steps


def sample_first_step(form: Form) -> list[complex]:
    names = dict(form.names)
    exec(f"{form.setup}\n{form.statement}", names)
    flat = np.concatenate([np.ravel(array) for array in eval(form.result, names)])
    places = np.linspace(0, flat.size - 1, min(flat.size, SAMPLE_SIZE)).astype(np.int64)
    return list(map(complex, flat[places]))


def main() -> None:
    # Whatever a framework prints must stay out of the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    worker = Worker(sys.argv[1], Path(sys.argv[2]))
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        method, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(worker, method)(*arguments), replies)
        replies.flush()


if __name__ == "__main__":
    main()
