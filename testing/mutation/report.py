"""Scores a mutation run, with the labels of labels.tsv."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

REQUIRED_SCORE = 0.95

type Key = tuple[str, str, str]  # The file, the function, and the marked source line.


@dataclass(frozen=True)
class Label:
    is_equivalent: bool  # Or else the mutant changes behaviour, and the suite does not detect that.
    reason: str


def parse_labels(text: str) -> dict[Key, Label]:
    labels = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line or line.startswith("#"):
            continue
        fields = line.split("\t")
        if len(fields) != 5 or fields[0] not in ("equivalent", "undetected") or not all(fields):
            raise ValueError(
                f"line {number} of the labels must have 5 tab-separated fields: "
                "equivalent or undetected, file, function, mutant, reason"
            )
        kind, path, function, description, reason = fields
        labels[path, function, description] = Label(kind == "equivalent", reason)
    return labels


@dataclass(frozen=True)
class Report:
    # For each mutant that ran: the first case that it failed, or None.
    results: Mapping[Key, str | None]
    labels: Mapping[Key, Label]

    def get_status(self, key: Key) -> str:
        """A mutant that fails a case counts as killed, whatever its label."""
        if self.results[key] is not None:
            return "killed"
        is_equivalent = key in self.labels and self.labels[key].is_equivalent
        return "equivalent" if is_equivalent else "survived"

    def count_statuses(self) -> Counter[str]:
        return Counter(map(self.get_status, self.results))

    def compute_score(self) -> float:
        counts = self.count_statuses()
        return counts["killed"] / max(counts["killed"] + counts["survived"], 1)

    def format(self) -> str:
        lines = []
        for key in self.results:
            if self.get_status(key) == "survived":
                reason = self.labels[key].reason if key in self.labels else "It has no label."
                lines += ["Survived\t" + "\t".join(key), f"    {reason}"]
        for key in self.labels:
            if key not in self.results:
                lines.append("Label of no mutant\t" + "\t".join(key))
            elif self.results[key] is not None:
                lines.append(f"Labelled, but killed by {self.results[key]}\t" + "\t".join(key))
        counts = self.count_statuses()
        lines.append(
            f"{len(self.results)} mutants: {counts['killed']} killed, {counts['survived']} survived"
            f", {counts['equivalent']} equivalent (model-labelled)\n"
            f"Score: {self.compute_score():.1%} of the mutants that change behaviour "
            f"({REQUIRED_SCORE:.0%} required)"
        )
        return "\n".join(lines)
