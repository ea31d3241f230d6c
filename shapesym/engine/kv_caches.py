"""Finding a graph's KV caches from its structure, since their lengths may be 0.

An input whose extension is an output is a KV cache:

    present = concat(past, new, axis=2)

Then `past` is empty on the first call of every generation, and no assumption may rule that out.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from shapesym.dims import Symbol, symbols_in
from shapesym.engine.graph import CacheOperators, Graph, Node
from shapesym.engine.inputs import name_inputs
from shapesym.values import Tensor

_BUILT_IN_OPERATORS = CacheOperators(
    concats={"concat": "axis"},
    keep_axes=("identity", "cast", "strided_slice"),
    move_axes=("reshape", "transpose", "squeeze", "unsqueeze", "gather", "stack", "split"),
)


class _Extension(NamedTuple):
    axis: int | None  # None once it is lost on the way back to the input


class _Scope:
    """A graph or a region, and where each of its names comes from."""

    def __init__(
        self,
        graph: Graph,
        outer: _Scope | None = None,
        owner: Node | None = None,
        producers: Mapping[str, Node] | None = None,
    ) -> None:
        self.graph, self.outer = graph, outer
        self.producers = producers or {name: node for node in graph.nodes for name in node.outputs}
        # A region's last inputs are its node's last operands, in a call and in a loop alike.
        operands = list(owner.input_names()) if owner else []
        self.arguments = dict(zip(reversed(graph.inputs), reversed(operands), strict=False))


_Visit: TypeAlias = tuple[_Scope, str, _Extension | None]


def kv_cache_lengths(
    graph: Graph,
    producers: Mapping[str, Node] | None = None,
    visited: set[str] | None = None,
) -> set[Symbol]:
    """The input sizes that are lengths of KV caches.

    Where a cache's axis is not known, those are its sizes that no other kind of input has.
    A caller that edits the graph passes the `producers` that it knows, and gets in `visited` the
    values on whose definitions the answer rests.
    """
    operators = graph.cache_operators or _BUILT_IN_OPERATORS
    top = _Scope(graph, producers=producers)
    if not (caches := set(_extended_inputs(top, operators, set() if visited is None else visited))):
        return set()
    inputs, _, _ = name_inputs(graph)
    shapes = {name: x.shape for name, x in inputs.items() if isinstance(x, Tensor) and x.shape}
    others = {size for name in shapes.keys() - dict(caches).keys() for size in shapes[name]}
    lengths: set[Symbol] = set()
    for name, axis in caches:
        shape = shapes.get(name, ())
        if axis is None:
            lengths.update(*map(symbols_in, set(shape) - others))
        elif -len(shape) <= axis < len(shape):
            lengths.update(symbols_in(shape[axis]))
    return lengths


def _extended_inputs(
    top: _Scope, operators: CacheOperators, visited: set[str]
) -> Iterator[tuple[str, int | None]]:
    """Search back from the outputs for inputs that were extended on the way, each with the axis."""
    graph = top.graph
    regions: dict[Graph, _Scope] = {}
    pending: list[_Visit] = [(top, name, None) for name in graph.outputs]
    seen: set[_Visit] = set()
    while pending:
        scope, name, extension = visit = pending.pop()
        if visit in seen or not name:
            continue
        seen.add(visit)
        visited.add(name)
        if (node := scope.producers.get(name)) is None:
            if scope.outer:
                pending.append((scope.outer, scope.arguments.get(name, name), extension))
            elif extension and name in graph.inputs:
                yield name, extension.axis
            continue
        if node.op in operators.concats:  # it matters which of its operands are constants
            visited.update(node.input_names())
        pending += [(scope, *found) for found in _sources(node, extension, scope, operators)]
        for region in node.regions.values():
            if region not in regions:
                regions[region] = _Scope(region, scope, node)
            results = zip(reversed(node.outputs), reversed(region.outputs), strict=False)
            pending += [(regions[region], own, extension) for out, own in results if out == name]


def _sources(
    node: Node, extension: _Extension | None, scope: _Scope, operators: CacheOperators
) -> Iterator[tuple[str, _Extension | None]]:
    """The operands that a node passes on, each with the extension that it undergoes."""
    for index, axis in operators.attentions.get(node.op, {}).items():
        if index < len(node.inputs) and isinstance(cache := node.inputs[index], str):
            yield cache, _Extension(axis)
    first, *rest = list(node.input_names()) or [""]
    if node.op in operators.keep_axes:
        yield first, extension
    elif node.op in operators.move_axes:
        yield first, extension and _Extension(None)
    elif node.op in operators.concats:
        if extension is None:  # the extensions of several caches may be stacked
            yield from ((name, None) for name in (first, *rest))
        if first not in rest and not all(name in scope.graph.constants for name in rest):
            attribute = operators.concats[node.op]
            yield first, _Extension(_axis(node, attribute))


def _axis(node: Node, attribute: str) -> int | None:
    axis = node.attributes.get(attribute, 0) if attribute else None
    return axis if isinstance(axis, int) else None
