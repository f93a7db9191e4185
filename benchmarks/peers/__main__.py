"""Times Tenon from Python beside TensorFlow, PyTorch and bare loops."""

import argparse
import fnmatch
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import catalog, report
from .contender import Contender, Role
from .race import race


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench --peers", description=__doc__)
    parser.add_argument("globs", nargs="*", default=["*"], help="the workloads to run, by name")
    parser.add_argument("--wide", action="store_true", help="every op and dtype, and odd shapes")
    parser.add_argument(
        "--interfaces", action="store_true", help="also in a session, and as TensorFlow's plugin"
    )
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--out", type=Path, default=Path("peers-report"), help="a folder")
    return parser.parse_args()


def start_contenders(options: argparse.Namespace, stack: ExitStack) -> list[Contender]:
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    threads = dict.fromkeys(("OMP_NUM_THREADS", "TENON_CPU_THREADS"), str(options.threads))

    def start(name: str, role: Role, module: str, python: str, **env: str) -> Contender:
        contender = Contender(name, role, module, Path(python), scratch / name, threads | env)
        return stack.enter_context(contender)

    tensorflow, pytorch = os.environ["TENSORFLOW_PYTHON"], os.environ["PYTORCH_PYTHON"]
    contenders = [start("Tenon", "tenon", "tenon", sys.executable)]
    if options.interfaces:
        plugin = f"{os.environ['TENON_DIST']}/lib/tenon/libtenon_cpu.so"
        as_plugin = {"TF_PLUGGABLE_DEVICE_LIBRARY_PATH": plugin, "PEER_DEVICE": "EIGEN:0"}
        contenders.append(start("In a session", "tenon", "session", sys.executable))
        contenders.append(start("In TensorFlow", "tenon", "tensorflow", tensorflow, **as_plugin))
    contenders.append(start("TensorFlow", "peer", "tensorflow", tensorflow))
    contenders.append(start("PyTorch", "peer", "pytorch", pytorch))
    contenders.append(start("Bare loop", "limit", "bare", sys.executable))
    return contenders


def main() -> None:
    options = parse_options()
    workloads = catalog.wide() if options.wide else catalog.targets()
    chosen = [w for w in workloads if any(fnmatch.fnmatchcase(w.name, g) for g in options.globs)]
    if not chosen:
        sys.exit(f"no workload matches {' or '.join(options.globs)}")
    rounds, seconds = (5, 0.008) if options.wide else (9, 0.05)

    results = []
    with ExitStack() as stack:
        contenders = start_contenders(options, stack)
        for workload in chosen:
            results.append(race(workload, contenders, rounds, seconds))
            speedups = report.format_speedups(results[-1].speedups("peer"))
            print(f"[{len(results)}/{len(chosen)}] {workload.name} {speedups}", file=sys.stderr)
    if options.wide:
        results.sort(key=report.speedup)

    versions = ", ".join(dict.fromkeys(contender.version for contender in contenders))
    table = report.table(results, [contender.name for contender in contenders])
    forms = [
        f"- {r.workload.name}, {c}: `{t.form}`\n" for r in results for c, t in r.timings.items()
    ]
    print(f"{versions}\n\n{table}")
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "peers.md").write_text(
        f"{versions}\n\n{table}\nFastest forms:\n\n{''.join(forms)}"
    )
    report.plot(results, options.out / "peers.svg")
    print(f"Wrote peers.md and peers.svg in {options.out}")


if __name__ == "__main__":
    main()
