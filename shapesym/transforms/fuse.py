"""Replacing each chain of size arithmetic in a `Graph` by one `generate_shape` node, and back."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import count
from typing import Any

from shapesym.dims import UNKNOWN, ConditionLike, Formula
from shapesym.engine import Graph, GraphResult, Node, Registry, infer, with_builtin_rules
from shapesym.engine.graph import Scheduler
from shapesym.errors import InputError
from shapesym.ops.creation import SymbolBinding
from shapesym.reification import Lowering, Place, Sources, Step, emit
from shapesym.values import Tensor, Value, free_symbols

_OPERATORS = {
    "+": "add", "-": "subtract", "*": "multiply", "//": "floor_divide", "%": "remainder",
    "min": "minimum", "max": "maximum", "select": "where", ">=": "greater_equal", "==": "equal",
    "!=": "not_equal", "and": "logical_and", "or": "logical_or",
}  # fmt: skip

GENERATE_SHAPE = "generate_shape"


def fuse_shapes(
    graph: Graph, registry: Registry | None = None, *, assume: Iterable[ConditionLike] = ()
) -> Graph:
    """A copy in which one `generate_shape` node, or a constant, gives each tensor of sizes.

    What only served to compute those is removed. The results are the same wherever the graph runs
    and the assumptions of its analysis hold. Raises ShapeError if it can never run.
    """
    rules = with_builtin_rules(registry)
    found = infer(graph, rules, assume, strict=True).top
    return _fused(found, Sources(), Scheduler())


def _fused(found: GraphResult, outer: Sources, scheduler: Scheduler) -> Graph:
    graph, sources = with_nodes(found.graph, []), sources_inside(outer, found)
    used = {*graph.outputs, *(name for node in found.nodes for name in scheduler.uses(node))}
    # What the graph never used is there for a reason of its own, such as an effect.
    kept: set[Node | str] = {name for name in graph.constants if name not in used}
    for node in found.nodes:
        outputs = outputs_of(found, node)
        sizes = {n: t for n, value in outputs.items() if (t := sources.express(value)) is not None}
        if sizes and len(sizes) == len(outputs):
            for name, tensor in sizes.items():
                _generate(graph, name, tensor, sources)
            continue
        regions = regions_that_ran(found, node).items()
        node = with_regions(node, {n: _fused(region, sources, scheduler) for n, region in regions})
        graph.nodes.append(node)
        sources.offer(outputs)
        if used.isdisjoint(outputs):
            kept.add(node)
    _remove_dead(graph, kept, scheduler)
    return graph


def _generate(graph: Graph, name: str, tensor: Tensor, sources: Sources) -> None:
    places = sources.fewest(free_symbols(tensor))
    if not places:
        graph.constant(name, tensor)
        return
    operands = list(dict.fromkeys(place.value for place in places.values()))
    bindings = tuple(
        SymbolBinding(symbol, operands.index(place.value), place.kind, place.position)
        for symbol, place in places.items()
    )
    graph.add(GENERATE_SHAPE, *operands, output=name, result=tensor, bindings=bindings)


def _remove_dead(graph: Graph, kept: set[Node | str], scheduler: Scheduler) -> None:
    live, nodes = {*graph.outputs, *kept}, []
    for node in reversed(graph.nodes):
        if node in live or not live.isdisjoint(node.outputs):
            nodes.append(node)
            live.update(scheduler.uses(node))
    graph.nodes = nodes[::-1]
    graph.constants = {name: value for name, value in graph.constants.items() if name in live}


def expand_shapes(graph: Graph) -> Graph:
    """A copy in which functions of `ops`, on int64 scalars, stand for each `generate_shape`."""
    taken = set(_names_in(graph))
    return _expanded(graph, (name for n in count() if (name := f"%size{n}") not in taken))


def _names_in(graph: Graph) -> Iterator[str]:
    yield from defined_in(graph)
    for node in graph.nodes:
        yield from node.input_names()
        for region in node.regions.values():
            yield from _names_in(region)


def _expanded(graph: Graph, names: Iterator[str]) -> Graph:
    expansion = _Expansion(with_nodes(graph, []), names)
    for node in graph.nodes:
        if node.op == GENERATE_SHAPE:
            expansion.generate(node, **node.attributes)
        else:
            regions = {name: _expanded(region, names) for name, region in node.regions.items()}
            expansion.graph.nodes.append(with_regions(node, regions))
    return expansion.graph


class _Expansion:
    """The `Builder` that adds functions of `ops` to a graph."""

    def __init__(self, graph: Graph, names: Iterator[str]) -> None:
        self.graph = graph
        self._names = names
        self._lower = Lowering()
        self._made: dict[Hashable, str] = {}

    def generate(self, node: Node, result: Tensor, bindings: Sequence[SymbolBinding] = ()) -> None:
        items: Any = result.elements
        if not items or not all(isinstance(item, (int, Formula)) for item in items):
            raise InputError(f"{node} must give integers or bools that are all known")
        if not free_symbols(result) <= {symbol for symbol, *_ in bindings}:
            raise InputError(f"{node} has a symbol that is bound to no operand")
        places = {
            symbol: Place(str(node.inputs[operand]), kind, position)
            for symbol, operand, kind, position in bindings
        }
        scalars = tuple(emit(items, places, self, self._lower))
        name = scalars[0] if result.shape == () else self._node("stack", scalars, axis=0)
        if len(result.shape or ()) > 1:
            name = self._node("reshape", name, target=result.shape)
        if result.dtype in ("int64", "bool"):
            self.graph.add("identity", name, output=node.outputs[0])
        else:
            self.graph.add("cast", name, output=node.outputs[0], dtype=result.dtype)

    def read(self, place: Place) -> str:
        if place.kind == "axis":
            vector = self._node("shape_of", place.value)
        else:
            flat = self._node("reshape", place.value, target=(-1,))
            vector = self._node("cast", flat, dtype="int64")
        return self._node("gather", vector, self.constant(place.position))

    def apply(self, step: Step, *operands: str) -> str:
        if step.op == "nonzero":
            is_zero = self._node("equal", *operands, self.constant(0))
            return self._node("where", is_zero, self.constant(1), *operands)
        return self._node(_OPERATORS[step.op], *operands)

    def constant(self, number: int) -> str:
        tensor = Tensor((), "bool" if isinstance(number, bool) else "int64", [number])
        if tensor not in self._made:
            self._made[tensor] = self.graph.constant(next(self._names), tensor)
        return self._made[tensor]

    def _node(self, op: str, *operands: Any, **attributes: Any) -> str:
        key = (op, operands, *attributes.items())
        if key not in self._made:
            self._made[key] = self.graph.add(op, *operands, output=next(self._names), **attributes)
        return self._made[key]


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


def defined_in(graph: Graph) -> set[str]:
    """The names that a graph defines itself, which shadow outer ones."""
    return {*graph.inputs, *graph.constants, *(n for node in graph.nodes for n in node.outputs)}


def sources_inside(outer: Sources, found: GraphResult) -> Sources:
    """The sources at the start of a graph or a region."""
    inputs = {name: found.values[name] for name in found.graph.inputs}
    return outer.inside(inputs, hidden=defined_in(found.graph))
