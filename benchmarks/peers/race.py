"""Times one workload on all contenders, in interleaved rounds."""

import statistics
from dataclasses import dataclass

import numpy as np

from .contender import Contender, Role
from .workload import Workload

# Relative. TensorFlow rounds each step of a 16-bit formula, and peers add duplicates in any order.
TOLERANCES = {"float16": 1e-2, "bfloat16": 8e-2}
TOLERANCE = 2e-5
FORMS_KEPT = 2


@dataclass
class Timing:
    role: Role
    form: str
    rounds: list[float]  # Seconds for one step.

    @property
    def seconds(self) -> float:
        return statistics.median(self.rounds)


@dataclass
class Result:
    workload: Workload
    timings: dict[str, Timing]  # Each contender's fastest form. Tenon's own is first.

    def speedups(self, over: Role) -> list[float]:
        """Tenon's speed in each round, as a multiple of the fastest with that role, if any."""
        own, *others = self.timings.values()
        rivals = [timing for timing in others if timing.role == over]
        if not rivals:
            return []
        best = min(rivals, key=lambda timing: timing.seconds)
        return [theirs / ours for theirs, ours in zip(best.rounds, own.rounds, strict=True)]


def check_agreement(
    workload: Workload, samples: dict[tuple[Contender, str], list[complex]]
) -> None:
    tolerance = TOLERANCES.get(workload.dtype, TOLERANCE)
    expected = next(iter(samples.values()))
    for (contender, form), sample in samples.items():
        if len(sample) != len(expected) or not np.allclose(sample, expected, tolerance, tolerance):
            raise SystemExit(f"{workload.name}: {contender.name} disagrees with Tenon, in `{form}`")


def race(workload: Workload, contenders: list[Contender], rounds: int, seconds: float) -> Result:
    """Each timing takes about `seconds`, or one step."""
    samples = {
        (contender, form): sample
        for contender in contenders
        for form, sample in contender.prepare(workload).items()
    }
    check_agreement(workload, samples)

    def steps_for(step_seconds: float) -> int:
        return max(1, round(seconds / (step_seconds + workload.pause)))

    def estimate(contender: Contender, form: str) -> float:
        """Starting a timing has a cost of its own, so it takes more and more steps."""
        steps, last = 1, 0
        while steps > 2 * last:
            step_seconds = contender.measure(form, steps)
            steps, last = steps_for(4 * step_seconds), steps
        return step_seconds

    entries: list[tuple[Contender, int, Timing]] = []
    for contender in contenders:
        trials = {form: estimate(contender, form) for owner, form in samples if owner is contender}
        for form in sorted(trials, key=trials.__getitem__)[:FORMS_KEPT]:
            entries.append((contender, steps_for(trials[form]), Timing(contender.role, form, [])))
    for _ in range(rounds):
        for contender, steps, timing in entries:
            timing.rounds.append(contender.measure(timing.form, steps))

    timings: dict[str, Timing] = {}
    for contender, _, timing in entries:
        timings[contender.name] = min(
            timing, timings.get(contender.name, timing), key=lambda t: t.seconds
        )
    return Result(workload, timings)
