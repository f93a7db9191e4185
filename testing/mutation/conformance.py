"""Runs the conformance suite on the instrumented plugin: for coverage, then for each mutant."""

import json
import math
import os
import subprocess
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

# Far above the slowest case, so that only a mutant that hangs exceeds it.
CASE_TIMEOUT_SECONDS = 10
# The time for one mutant's cases in the first configuration that reaches it, and in a later one.
# Omitting a case can only lower the score.
FIRST_BUDGET_SECONDS = 3
LATER_BUDGET_SECONDS = 0.3
# So many cases run in every configuration, before the slower ones run in any.
QUICK_CASE_COUNT = 100


class BaselineError(Exception):
    pass


@dataclass(frozen=True)
class Case:
    name: str
    seconds: float

    @property
    def op_and_dtype(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def op_and_topic(self) -> tuple[str, str]:
        op, _, topic = self.name.split("/")
        return op, topic


def parse_coverage(log: str, cases: Sequence[Case]) -> dict[int, set[Case]]:
    """Returns the cases that can reach each mutant, from the log that driver.cc writes."""
    runs = defaultdict(list)
    for line in log.splitlines():
        name, *ids = line.split()
        runs[name].append({int(mutant_id) for mutant_id in ids})
    cases_by_kernel = defaultdict(list)
    for case in cases:
        cases_by_kernel[case.op_and_dtype].append(case)

    coverage: dict[int, set[Case]] = defaultdict(set)
    # The host caches kernels, so only the first run of a case reaches the code that creates one.
    creation_ids = {
        mutant_id for case in cases for mutant_id in runs[case.name][0] - runs[case.name][-1]
    }
    for case in cases:
        for mutant_id in set().union(*runs[case.name]):
            is_cached = mutant_id in creation_ids
            coverage[mutant_id].update(cases_by_kernel[case.op_and_dtype] if is_cached else [case])
    for mutant_id in set().union(*runs["load"]):
        coverage[mutant_id].update(cases)
    return coverage


def select_cases(cases: set[Case], budget_seconds: float = FIRST_BUDGET_SECONDS) -> list[Case]:
    """Returns the cases that fit the budget, from the fastest.

    A case that repeats an op and topic in another dtype is ordered as if it were 5 times slower.
    """
    costs = {}
    seen = set()
    for case in sorted(cases, key=lambda case: ("/float32/" not in case.name, case.name)):
        costs[case] = case.seconds * (5 if case.op_and_topic in seen else 1)
        seen.add(case.op_and_topic)
    ordered = sorted(costs, key=costs.__getitem__)
    start_times = accumulate((case.seconds for case in ordered), initial=0.0)
    return [
        case
        for case, start_time in zip(ordered, start_times, strict=False)
        if start_time < budget_seconds
    ]


class Configuration:
    """The plugin in one of its modes, with the cases that its original code passes there."""

    def __init__(
        self, command: Sequence[str | Path], environment: Mapping[str, str], directory: Path
    ) -> None:
        """Runs every case on the original code. `command` is the driver's, with the plugin."""
        self.command = command
        self.environment = os.environ | dict(environment)
        self.directory = directory
        directory.mkdir()

        log = directory / "coverage.log"
        results = self.run_driver(
            "baseline", [], TENON_MUTANT_COVERAGE=log, TENON_MUTANT_HITS=directory / "hits"
        )
        for result in results:
            if result["status"] in ("failed", "not run"):
                raise BaselineError(f"the original fails {result['name']}: {result['message']}")
        cases = [
            Case(result["name"], result["seconds"])
            for result in results
            if result["status"] == "passed"
        ]
        self.coverage = parse_coverage(log.read_text(), cases)

    def run_driver(
        self, run_name: str, flags: Sequence[str], **variables: object
    ) -> list[dict[str, Any]]:
        """Returns the `cases` of the JSON report."""
        report_path = self.directory / f"{run_name}.json"
        result = subprocess.run(
            [*self.command, *flags, "--json", report_path],
            env=self.environment | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            errors="replace",
        )
        if not report_path.exists():
            raise BaselineError(f"the driver wrote no report for {run_name}:\n{result.stderr}")
        cases: list[dict[str, Any]] = json.loads(report_path.read_text())["runs"][0]["cases"]
        report_path.unlink()
        return cases

    def find_failing_case(self, mutant_id: int, cases: Sequence[Case]) -> str | None:
        """Returns the name of the first of `cases` that the mutant fails."""
        if not cases:
            return None
        list_path = self.directory / f"{mutant_id}.txt"
        list_path.write_text("\n".join(case.name for case in cases))
        # Without --require, a kernel that is no longer registered would only be unsupported.
        kernels = {case.op_and_dtype for case in cases if case.op_and_topic[0] != "StreamExecutor"}
        required_path = self.directory / f"{mutant_id}.required"
        required_path.write_text("\n".join(sorted(kernels)))
        results = self.run_driver(
            str(mutant_id),
            [
                f"--timeout={CASE_TIMEOUT_SECONDS}",
                *([f"--require={required_path}"] if kernels else []),
            ],
            TENON_MUTANT=mutant_id,
            TENON_MUTANT_CASES=list_path,
        )
        list_path.unlink()
        required_path.unlink()
        return next((result["name"] for result in results if result["status"] == "failed"), None)


def kill_mutant(
    mutant_id: int, configurations: Sequence[Configuration], *, is_labelled: bool
) -> str | None:
    """Returns the first case that fails. Only a labelled mutant omits the cases past its budget."""
    rounds: list[tuple[int, Configuration, list[Case]]] = []
    budget_seconds: float = FIRST_BUDGET_SECONDS
    for configuration in configurations:
        cases = select_cases(configuration.coverage[mutant_id], math.inf)
        count = len(select_cases(configuration.coverage[mutant_id], budget_seconds))
        quick_count = min(count, QUICK_CASE_COUNT)
        rounds += [
            (0, configuration, cases[:quick_count]),
            (1, configuration, cases[quick_count:count]),
            (2, configuration, [] if is_labelled else cases[count:]),
        ]
        if cases:
            budget_seconds = LATER_BUDGET_SECONDS
    for _, configuration, cases in sorted(rounds, key=lambda entry: entry[0]):
        if name := configuration.find_failing_case(mutant_id, cases):
            return name
    return None
