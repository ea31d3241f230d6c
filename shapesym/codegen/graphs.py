"""Reading an analysed graph, and copying it with other parts, for the passes that rewrite one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from copy import copy

from shapesym.dims import UNKNOWN
from shapesym.engine import Graph, GraphResult, Node
from shapesym.values import Value

GENERATE_SHAPE = "generate_shape"


def defined_in(graph: Graph) -> set[str]:
    return {*graph.inputs, *graph.constants, *(n for node in graph.nodes for n in node.outputs)}


def outputs_of(found: GraphResult, node: Node) -> dict[str, Value]:
    return {name: found.values[name] for name in node.outputs if name}


def regions_that_ran(found: GraphResult, node: Node) -> dict[str, GraphResult]:
    """The regions of a node whose values hold in every run: none, if its rule gave up midway."""
    if node not in found.regions or _all_unknown(outputs_of(found, node).values()):
        return {}
    return {name: region for name, region in found.regions[node].items() if region.values}


def _all_unknown(values: Iterable[Value]) -> bool:
    return all(value is UNKNOWN for value in values)


def with_nodes(graph: Graph, nodes: list[Node]) -> Graph:
    """A copy of a graph with other nodes, which can be edited without changing the first."""
    other = copy(graph)
    other.nodes, other.outputs = nodes, list(graph.outputs)
    other.inputs, other.constants = dict(graph.inputs), dict(graph.constants)
    return other


def with_regions(node: Node, regions: Mapping[str, Graph]) -> Node:
    if not regions:
        return node
    other = copy(node)
    other.regions = {**node.regions, **regions}
    return other
