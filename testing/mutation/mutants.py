"""The mutation operators. Each applies to every matching node, so no mutant is chosen by hand."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from syntax import Node, Span, get_children, locate_node, walk_run_time_nodes

BINARY_REPLACEMENTS = {
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "%": "/",
    "+=": "-=",
    "-=": "+=",
    "*=": "/=",
    "/=": "*=",
    "&": "|",
    "|": "&",
    "<": "<=",
    "<=": "<",
    ">": ">=",
    ">=": ">",
    "==": "!=",
    "!=": "==",
    "&&": "||",
    "||": "&&",
}
UNARY_REPLACEMENTS = {"-": "+", "!": "!!", "~": "+"}
BINARY_KINDS = {"BinaryOperator", "CompoundAssignOperator"}
CALL_KINDS = {"CallExpr", "CXXMemberCallExpr"}
LITERAL_KINDS = {"IntegerLiteral", "FloatingLiteral", "CXXBoolLiteralExpr"}
# Matches the callee of a call that takes, passes on or releases a lock.
LOCK_CALLEE = re.compile(r"Lock|\block_|GetInputTensorFromVariable")


@dataclass(frozen=True, order=True)
class Mutant:
    """Replaces the text at `edit`, which is within the expression at `expression`."""

    path: str
    edit: Span
    replacement: str
    expression: Span = field(compare=False)
    function: str = field(compare=False)
    is_in_constexpr_function: bool = field(compare=False)
    # The source line with the edit marked in it. It identifies the mutant within its function.
    description: str = field(compare=False, default="")


type Edit = tuple[Span, Span, str]  # The expression, the edited span, and its replacement.


class EditFinder:
    """Applies the mutation operators to the nodes of one file."""

    def __init__(self, path: str, text: str) -> None:
        self.sources = {path: text}
        self.text = text

    def find_edits(self, node: Node, span: Span) -> Iterator[Edit]:
        kind, children = node["kind"], get_children(node)
        if kind == "CXXOperatorCallExpr":
            children = children[1:]  # The first child names the operator.
        if (
            kind in BINARY_KINDS
            or (kind == "CXXOperatorCallExpr" and len(children) == 2)
            or kind == "ArraySubscriptExpr"
        ):
            yield from self.find_binary_edits(span, *children)
        elif kind in ("UnaryOperator", "CXXOperatorCallExpr") and len(children) == 1:
            yield from self.find_unary_edits(span, children[0])
        elif kind in LITERAL_KINDS:
            yield from self.find_constant_edits(span)
        elif kind in CALL_KINDS:
            yield from self.find_lock_edits(node, span)

    def get_span(self, node: Node) -> Span | None:
        location = locate_node(node, self.sources)
        return location[1] if location else None

    def get_text(self, span: Span) -> str:
        return self.text[span.begin : span.end]

    def find_binary_edits(self, span: Span, left: Node, right: Node) -> Iterator[Edit]:
        left_span, right_span = self.get_span(left), self.get_span(right)
        if left_span is None or right_span is None:
            return
        # The text decides, since the compiler also generates operators, as for a range-based loop.
        gap = self.text[left_span.end : right_span.begin]
        operator = gap.strip()
        if operator == "[" and not self.get_text(right_span).isdigit():
            yield right_span, right_span, "0"
        elif operator in BINARY_REPLACEMENTS:
            begin = left_span.end + gap.index(operator)
            edit = Span(begin, begin + len(operator))
            yield Span(left_span.begin, span.end), edit, BINARY_REPLACEMENTS[operator]

    def find_unary_edits(self, span: Span, operand: Node) -> Iterator[Edit]:
        operand_span = self.get_span(operand)
        if operand_span is None:
            return
        edit = Span(span.begin, operand_span.begin)
        if self.get_text(edit) in UNARY_REPLACEMENTS:
            yield span, edit, UNARY_REPLACEMENTS[self.get_text(edit)]

    def find_constant_edits(self, span: Span) -> Iterator[Edit]:
        text = self.get_text(span)
        if text in ("true", "false"):
            yield span, span, "false" if text == "true" else "true"
        elif match := re.fullmatch(r"(\d+)([uUlL]*)", text):
            yield span, span, f"{int(match[1]) + 1}{match[2]}"
        elif re.fullmatch(r"\d+\.\d+", text):
            yield span, span, str(float(text) * 2 or 1.0)

    def find_lock_edits(self, node: Node, span: Span) -> Iterator[Edit]:
        """Removes the call, forces each bool argument both ways, and decrements each count."""
        callee, *arguments = get_children(node)
        callee_span = self.get_span(callee)
        if callee_span is None or not LOCK_CALLEE.search(self.get_text(callee_span)):
            return
        is_statement = self.text[: span.begin].rstrip().endswith((";", "{"))
        if is_statement and self.text.startswith(";", span.end):
            yield span, span, "void()"
        for argument in arguments:
            argument_span = self.get_span(argument)
            if argument_span is None:
                continue
            text = self.get_text(argument_span)
            type_name = argument["type"].get("desugaredQualType", argument["type"]["qualType"])
            type_name = type_name.removeprefix("const ")
            if type_name == "bool":
                replacements = [value for value in ("true", "false") if value != text]
            else:
                replacements = [f"{text} - 1"] if type_name in ("int", "unsigned long") else []
            for replacement in replacements:
                yield argument_span, argument_span, replacement


def describe_edit(mutant: Mutant, text: str) -> str:
    begin, end = mutant.edit.begin, mutant.edit.end
    before = text[text.rfind("\n", 0, begin) + 1 : begin]
    after = text[end:].partition("\n")[0].partition("//")[0]
    return " ".join(f"{before}<<{text[begin:end]} => {mutant.replacement}>>{after}".split())


def find_mutants(trees: Iterable[Node], sources: Mapping[str, str]) -> list[Mutant]:
    """Returns every mutant of `sources`, which maps paths to text, in the order of the source."""
    finders = {path: EditFinder(path, text) for path, text in sources.items()}
    # A template's instantiations repeat its nodes, and the first mutant of equal ones is kept.
    found: set[Mutant] = set()
    for tree in trees:
        for node, function in walk_run_time_nodes(tree):
            if location := locate_node(node, sources):
                path, span = location
                name, is_constexpr = function["name"].partition("<")[0], "constexpr" in function
                for expression, edit, replacement in finders[path].find_edits(node, span):
                    found.add(Mutant(path, edit, replacement, expression, name, is_constexpr))

    mutants = []
    occurrences: Counter[tuple[str, str, str]] = Counter()
    for mutant in sorted(found):
        description = describe_edit(mutant, sources[mutant.path])
        key = (mutant.path, mutant.function, description)
        occurrences[key] += 1
        suffix = f" #{occurrences[key]}" if occurrences[key] > 1 else ""
        mutants.append(replace(mutant, description=description + suffix))
    return mutants
