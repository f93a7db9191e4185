"""Rewrites a source file so that it contains all of its mutants, each behind a run-time switch."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mutants import Mutant
from syntax import Span


@dataclass
class InstrumentedFile:
    text: str = ""
    # By mutant id: the whole conditional expression in `text`. Inner ones come first.
    switches: dict[int, Span] = field(default_factory=dict)

    def find_mutant_at(self, line: int, column: int) -> int | None:
        """Returns the innermost mutant at a position of a compiler's diagnostic."""
        lines = self.text.split("\n")
        offset = sum(len(text) + 1 for text in lines[: line - 1]) + column - 1
        position = Span(offset, offset + 1)
        return next((key for key, span in self.switches.items() if span.contains(position)), None)


def instrument_file(source: str, mutants: Mapping[int, Mutant]) -> InstrumentedFile:
    """Only the original branch of a switch has further switches, so the text grows linearly."""
    result = InstrumentedFile()
    # Outer expressions come first, and the next one to write is last.
    pending = sorted(
        mutants.items(), key=lambda item: (-item[1].expression.begin, item[1].expression.end)
    )

    def write_span(span: Span) -> None:
        offset = span.begin
        while pending and span.contains(pending[-1][1].expression):
            mutant_id, mutant = pending.pop()
            expression, edit = mutant.expression, mutant.edit
            result.text += source[offset : expression.begin]
            switch_begin = len(result.text)
            mutated = (
                source[expression.begin : edit.begin]
                + mutant.replacement
                + source[edit.end : expression.end]
            )
            suffix = "_AT_RUN_TIME" if mutant.is_in_constexpr_function else ""
            result.text += f"(TN_IS_MUTANT{suffix}({mutant_id}) ? ({mutated}) : ("
            write_span(expression)
            result.text += "))"
            result.switches[mutant_id] = Span(switch_begin, len(result.text))
            offset = expression.end
        result.text += source[offset : span.end]

    write_span(Span(0, len(source)))
    return result
