"""Replacing each chain of size arithmetic in a `Graph` by one `generate_shape` node."""

from __future__ import annotations

from collections.abc import Iterable

from shapesym.codegen.graphs import (
    GENERATE_SHAPE,
    outputs_of,
    regions_that_ran,
    with_nodes,
    with_regions,
)
from shapesym.codegen.sources import Sources
from shapesym.dims import ConditionLike
from shapesym.engine import Graph, GraphResult, Node, Registry, infer, with_builtin_rules
from shapesym.engine.schedule import Scheduler
from shapesym.ops.generating import SymbolBinding
from shapesym.values import Tensor, free_symbols


def fuse_shapes(
    graph: Graph, registry: Registry | None = None, *, assume: Iterable[ConditionLike] = ()
) -> Graph:
    """A copy in which one `generate_shape` node, or a constant, gives each tensor of sizes.

    What only served to compute those is removed. The results are the same wherever the graph runs
    and the assumptions of its analysis hold. Raises ShapeError if it can never run.
    """
    rules = with_builtin_rules(registry)
    found = infer(graph, rules, assume, strict=True).top
    return _fused(found, Sources(with_data=True), Scheduler())


def _fused(found: GraphResult, outer: Sources, scheduler: Scheduler) -> Graph:
    graph, sources = with_nodes(found.graph, []), outer.inside(found)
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
