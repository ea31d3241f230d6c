"""How much of a graph is known, in one line."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from shapesym.dims import UNKNOWN, Symbol
from shapesym.engine import GraphResult, Result
from shapesym.report.definitions import regions_of
from shapesym.report.tables import counted
from shapesym.values import RankedTensorArray, Tensor, TensorList, Value, clear_data, free_symbols


def verdict(result: Result) -> str:
    """Such as `637 nodes, every shape known`. The nodes of regions count too."""
    nodes = 0
    values: Counter[Value] = Counter()
    passed_in: set[Value] = set()
    for graph in _graphs(result.top):
        nodes += len(graph.nodes)
        names = (name for node in graph.nodes for name in node.outputs)
        values.update(graph.values[name] for name in names if name in graph.values)
        passed_in.update(graph.values.get(name, UNKNOWN) for name in graph.graph.inputs)
    # A symbol that regions alone have from their inputs, such as a loop's counter, hides nothing.
    local = _symbols_of(passed_in) - _symbols_of(set(result.top.values.values()))
    vague = set(result.fresh_symbols) - local
    unknown = fresh = 0
    for value, count in values.items():
        if _has_unknown(value):
            unknown += count
        elif not vague.isdisjoint(free_symbols(clear_data(value))):
            fresh += count
    findings = [
        result.errors and f"{len(result.errors)} can never run",
        unknown and f"{counted(unknown, 'shape')} unknown",
        fresh and f"{counted(fresh, 'shape')} with fresh symbols",
    ]
    found = ", ".join(text for text in findings if isinstance(text, str))
    return f"{counted(nodes, 'node')}, {found or 'every shape known'}"


def _symbols_of(values: Iterable[Value]) -> frozenset[Symbol]:
    return frozenset().union(*map(free_symbols, values))


def _graphs(graph: GraphResult) -> Iterator[GraphResult]:
    yield graph
    for node in graph.nodes:
        for region in regions_of(graph, node).values() if node.regions else ():
            yield from _graphs(region)


def _has_unknown(value: Value) -> bool:
    if isinstance(value, TensorList):
        return any(map(_has_unknown, value.items))
    if isinstance(value, RankedTensorArray):
        is_empty = value.blank or value.size == 0
        return not is_empty and (value.shape_hint is None or UNKNOWN in value.shape_hint)
    if isinstance(value, Tensor):
        return value.shape is None or UNKNOWN in value.shape
    return value is UNKNOWN
