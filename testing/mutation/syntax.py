"""Reads Clang's JSON syntax tree, and maps its nodes to ranges of source text."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

type Node = dict[str, Any]

FUNCTION_KINDS = {"FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl"}
# The compiler evaluates everything below these nodes, so no run-time switch can change it.
COMPILE_TIME_KINDS = {
    "ConstantExpr",
    "RequiresExpr",
    "StaticAssertDecl",
    "TemplateArgument",
}


@dataclass(frozen=True, order=True)
class Span:
    """The bytes [begin, end) of a file."""

    begin: int
    end: int

    def contains(self, other: "Span") -> bool:
        return self.begin <= other.begin and other.end <= self.end


def parse_syntax_trees(dump: str) -> Iterator[Node]:
    """Parses concatenated trees. Clang omits a location's file if it repeats the last one."""
    last_file = None

    def fill_in_file(node: Node) -> Node:
        nonlocal last_file
        if "offset" in node:
            last_file = node.setdefault("file", last_file)
        return node

    decoder = json.JSONDecoder(object_hook=fill_in_file)
    offset = dump.find("{")
    while offset >= 0:
        tree, end = decoder.raw_decode(dump, offset)
        yield tree
        offset = dump.find("{", end)


def get_children(node: Node) -> list[Node]:
    return [child for child in node.get("inner", []) if "kind" in child]


def locate_node(node: Node, sources: Mapping[str, str]) -> tuple[str, Span] | None:
    """Returns the file and span of `node`, unless it is outside `sources` or in a macro's body."""
    ends = []
    for side in ("begin", "end"):
        location = node.get("range", {}).get(side, {})
        if "spellingLoc" in location:
            if not location["expansionLoc"].get("isMacroArgExpansion"):
                return None
            location = location["spellingLoc"]
        ends.append(location)
    first, last = ends
    path = first.get("file")
    if path not in sources or last.get("file") != path or first["offset"] > last["offset"]:
        return None
    line_start = sources[path].rfind("\n", 0, first["offset"]) + 1
    if sources[path].startswith("#", line_start):
        return None
    return path, Span(first["offset"], last["offset"] + last["tokLen"])


def walk_run_time_nodes(node: Node, function: Node | None = None) -> Iterator[tuple[Node, Node]]:
    """Yields the nodes that are evaluated at run time, each with the function that contains it."""
    kind = node["kind"]
    if kind in COMPILE_TIME_KINDS or (kind == "VarDecl" and node.get("constexpr")):
        return
    if node.get("isImplicit") and kind in FUNCTION_KINDS:
        return
    if function is None and kind in FUNCTION_KINDS:
        function = node
    if function is not None:
        yield node, function
    children = get_children(node)
    for child in children[1:] if kind == "IfStmt" and node.get("isConstexpr") else children:
        yield from walk_run_time_nodes(child, function)
