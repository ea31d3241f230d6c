"""Every value of an analysis in running order, with what it is made from."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from shapesym.dims import UNKNOWN
from shapesym.engine import GraphResult, Node
from shapesym.values import Value


@dataclass(eq=False, slots=True)
class Definition:
    """One value. A region's input has the region's node, and is made from that node's operands."""

    kind: Literal["input", "constant", "region input", "result"]
    name: str
    value: Value
    position: int
    node: Node | None = None
    sources: list[Definition] = field(default_factory=list)


def regions_of(graph: GraphResult, node: Node) -> dict[str, GraphResult]:
    """The results of a node's regions, which are empty where no rule ran them."""
    empty = {name: GraphResult(region, region.nodes, {}) for name, region in node.regions.items()}
    return empty | graph.regions.get(node, {})


def has_run(region: GraphResult) -> bool:
    """False for a region that has values of its own, but got none."""
    return bool(region.values) or not (region.nodes or region.graph.inputs)


class Definitions:
    """An index of a graph and the regions that run, built in one pass."""

    def __init__(self, top: GraphResult) -> None:
        self.all: list[Definition] = []
        self.operands: dict[Node, list[Definition | None]] = {}  # None where no value is known
        self._add_graph(top, ChainMap(), None)

    def _add_graph(
        self, graph: GraphResult, scope: ChainMap[str, Definition], owner: Node | None
    ) -> list[Definition]:
        def define(
            names: Iterable[str],
            kind: Literal["input", "constant", "region input", "result"],
            node: Node | None = None,
            sources: Iterable[Definition | None] = (),
        ) -> None:
            known = list(filter(None, sources))
            for name in filter(None, names):
                value = graph.values.get(name, UNKNOWN)
                scope[name] = Definition(kind, name, value, len(self.all), node, known)
                self.all.append(scope[name])

        running = has_run(graph)
        if owner is None:
            define(graph.graph.inputs, "input")
        elif running:
            define(graph.graph.inputs, "region input", owner, self.operands[owner])
        if running:
            define(graph.graph.constants, "constant")
        for node in graph.nodes:
            self.operands[node] = operands = [scope.get(name) for name in node.input_names()]
            returned = [
                output
                for region in graph.regions.get(node, {}).values()
                for output in self._add_graph(region, scope.new_child(), node)
            ]
            if running:
                define(node.outputs, "result", node, [*returned, *operands])
        return [scope[name] for name in graph.graph.outputs if running and name in scope]
