"""Putting the nodes of a graph in an order in which each follows what it uses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from shapesym.engine.graph import Graph, Node
from shapesym.errors import InputError, LimitError, suggestion

MAX_NESTING = 32


class Schedule(NamedTuple):
    nodes: list[Node]
    captures: dict[str, Node | None]  # the outer values that are used, each with a node that does


class Scheduler:
    """Schedules a graph and its regions, each once."""

    def __init__(self) -> None:
        self._done: dict[Graph, Schedule] = {}

    def whole(self, graph: Graph) -> list[Node]:
        """The nodes of a graph that has nothing around it."""
        nodes, captures = self._schedule(graph, depth=0)
        for name, user in captures.items():
            known = [*graph.inputs, *graph.constants, *(n for node in nodes for n in node.outputs)]
            what = f"{user} uses" if user else "the graph returns"
            raise InputError(f"{what} {name!r}, which nothing defines{suggestion(name, known)}")
        return nodes

    def uses(self, node: Node, depth: int = 0) -> list[str]:
        """The values that a node takes, and those that its regions capture."""
        regions = [self.schedule(region, depth + 1) for region in node.regions.values()]
        return [*node.input_names(), *(name for region in regions for name in region.captures)]

    def schedule(self, graph: Graph, depth: int = 0) -> Schedule:
        if depth > MAX_NESTING:
            raise LimitError(f"regions are nested more than {MAX_NESTING} deep")
        if graph not in self._done:
            self._done[graph] = self._schedule(graph, depth)
        return self._done[graph]

    def _schedule(self, graph: Graph, depth: int) -> Schedule:
        defined = {"", *graph.inputs, *graph.constants}
        expected = len(defined)
        early: dict[str, Node | None] = {}
        for node in graph.nodes:
            try:
                is_plain = not node.regions and defined.issuperset(node.inputs)
            except TypeError:  # a list of operands
                is_plain = False
            if not is_plain:
                for name in self.uses(node, depth):
                    if name not in defined:
                        early.setdefault(name, node)
            defined.update(node.outputs)
            expected += len(node.outputs)
        if len(defined) != expected:
            _refuse_redefinitions(graph)
        captures = dict.fromkeys(name for name in graph.outputs if name not in defined)
        captures.update({name: user for name, user in early.items() if name not in defined})
        in_order = defined.isdisjoint(early)
        return Schedule(graph.nodes if in_order else self._sorted(graph), captures)

    def _sorted(self, graph: Graph) -> list[Node]:
        producers = {name: node for node in graph.nodes for name in node.outputs}
        return in_dependency_order(
            graph.nodes, lambda node: (producers[n] for n in self.uses(node) if n in producers)
        )


def in_dependency_order(
    wanted: Iterable[Node], needs: Callable[[Node], Iterator[Node]]
) -> list[Node]:
    """The wanted nodes and all that they need, each after what it needs."""
    placed: dict[Node, None] = {}
    for start in wanted:
        path = {} if start in placed else {start: needs(start)}
        while path:
            node, pending = next(reversed(path.items()))
            if (needed := next(pending, None)) is None:
                placed[path.popitem()[0]] = None
            elif needed in path:
                raise InputError(f"the graph has a cycle: {node} and {needed} need each other")
            elif needed not in placed:
                path[needed] = needs(needed)
    return list(placed)


def _refuse_redefinitions(graph: Graph) -> None:
    counts = Counter(name for node in graph.nodes for name in node.outputs if name)
    counts.update({*graph.inputs, *graph.constants})
    for name, count in counts.items():
        if count > 1:
            raise InputError(f"the value {name!r} is defined twice")
