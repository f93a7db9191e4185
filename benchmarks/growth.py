"""Shows how time and peak memory grow when a job is ten times its usual size."""

import argparse
import fnmatch
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import tenon

ROUNDS = 5
WIDTH = 16

# Makes the data for a size on a device, and returns the work to time.
type Job = Callable[[int, str, Path], Callable[[], object]]


def make_variables(count: int, device: str, size: int = 256) -> dict[str, tenon.Variable]:
    value = np.ones(size, np.float32)
    return {str(i): tenon.Variable(value, device=device) for i in range(count)}


def create(count: int, device: str, folder: Path) -> Callable[[], object]:
    return lambda: tenon.optimizers.Adam(make_variables(count, device).values())


def step(count: int, device: str, folder: Path) -> Callable[[], object]:
    variables = make_variables(count, device).values()
    gradients = [tenon.tensor(np.ones(256, np.float32), device=device) for _ in variables]
    adam = tenon.optimizers.Adam(variables)
    return lambda: adam.step(gradients)


def sparse(touched: int, rows: int, device: str) -> Callable[[], object]:
    table = tenon.Variable(np.ones((rows, WIDTH), np.float32), device=device)
    adagrad = tenon.optimizers.Adagrad([table])
    indices = np.random.default_rng(0).integers(rows, size=touched)

    def work() -> None:
        found = tenon.raw_ops.ResourceGather(resource=table, indices=indices)
        tenon.raw_ops.ResourceScatterSub(resource=table, indices=indices, updates=found)
        adagrad.step([tenon.optimizers.SparseGradient(indices, found)])

    return work


def run_graph(nodes: int, device: str, folder: Path) -> Callable[[], object]:
    def work() -> None:
        graph = tenon.Graph()
        delta = graph.add("Placeholder", dtype="float32")
        scope = tenon.VariableScope(graph)
        variables = [scope.create(f"v{i}", [WIDTH]) for i in range(nodes)]
        updates = [graph.add("AssignAddVariableOp", [v, delta]) for v in variables]
        session = tenon.Session(graph, device=device)
        session.initialize_variables()
        session.run(updates, {delta: np.ones(WIDTH, np.float32)})

    return work


def save_and_restore(variables: dict[str, tenon.Variable], folder: Path) -> Callable[[], object]:
    def work() -> None:
        tenon.save_checkpoint(folder / "model", variables)
        tenon.assign_from_checkpoint(folder / "model", variables)

    return work


# Each has its usual size.
JOBS: dict[str, tuple[int, Job]] = {
    "create/variables": (10_000, create),
    "step/variables": (10_000, step),
    "sparse/indices": (65_536, lambda n, device, _: sparse(n, 1_000_000, device)),
    "sparse/table-rows": (1_000_000, lambda n, device, _: sparse(1000, n, device)),
    "session/variables": (1000, run_graph),
    "checkpoint/variables": (1000, lambda n, d, f: save_and_restore(make_variables(n, d), f)),
    "checkpoint/megabytes": (
        100,
        lambda n, d, f: save_and_restore(make_variables(n, d, 1 << 18), f),
    ),
}


def memory(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) << 10


def measure(name: str, size: int, device: str) -> tuple[float, int]:
    """The best of a few rounds in seconds, and the bytes that they took beyond their data."""
    job = JOBS[name][1]
    with tempfile.TemporaryDirectory() as folder:
        job(10, device, Path(folder))()  # Opens the device, and compiles its kernels.
        work = job(size, device, Path(folder))
        tenon.synchronize(device)
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before = memory("VmRSS")
        rounds = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            work()
            tenon.synchronize(device)
            rounds.append(time.perf_counter() - start)
        return min(rounds), memory("VmHWM") - before


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --growth", description=__doc__)
    parser.add_argument("glob", nargs="?", default="*", help="the jobs to run, by name")
    parser.add_argument("--device", default="EIGEN:0")
    options = parser.parse_args()
    names = fnmatch.filter(JOBS, options.glob)
    if not names:
        parser.error(f"no job matches {options.glob}")

    print("| Job | Usual size | Time | At 10x | Peak memory | At 10x |\n" + "| --- " * 6 + "|")
    # A process for each measurement, so that none finds memory that another has left.
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for name in names:
            size = JOBS[name][0]
            (seconds, peak), (more_seconds, more_peak) = (
                pool.submit(measure, name, n, options.device).result() for n in (size, 10 * size)
            )
            print(
                f"| {name} | {size:,} | {seconds * 1e3:.3g} ms | {more_seconds / seconds:.1f}x "
                f"| {peak / 1e6:.1f} MB | {more_peak / 1e6:.1f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
