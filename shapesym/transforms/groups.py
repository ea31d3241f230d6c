"""A group of nodes as a graph of its own, as for a fused kernel."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from typing import Any

from shapesym.dims import UNKNOWN, Expr, Symbol, ge
from shapesym.engine.graph import Graph, Node, Scheduler
from shapesym.engine.result import GraphResult
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.text import suggestion
from shapesym.values import free_symbols
from shapesym.values.passes import MapFormulas


def extract_group(
    found: GraphResult, members: Iterable[Node | str], facts: Facts
) -> tuple[Graph, dict[Symbol, Expr]]:
    """The graph of some nodes, and what each new symbol of its inputs stands for."""
    chosen = set(_nodes(found, members))
    nodes = [node for node in found.nodes if node in chosen]
    uses = Scheduler().uses
    inside = {name: None for node in nodes for name in node.outputs if name}
    taken = {
        name: found.values[name] for node in nodes for name in uses(node) if name not in inside
    }
    in_use = frozenset().union(
        *map(free_symbols, {id(v): v for v in found.values.values()}.values())
    )
    unused = (f"s{number}" for number in count())
    names = (name for name in unused if in_use.isdisjoint((Symbol(name), Symbol(name, 0))))
    stand_ins: dict[Expr, Symbol] = {}

    def bare(item: Any) -> Any:
        if isinstance(item, Symbol) or not item.symbols:
            return item
        if not isinstance(item, Expr):
            return UNKNOWN
        if item not in stand_ins:
            is_size = item in sizes or facts.proves(ge(item, 0))
            stand_ins[item] = Symbol(next(names)) if is_size else Symbol(next(names), 0)
        return stand_ins[item]

    sizes = {size for value in taken.values() for size in getattr(value, "shape", None) or ()}
    graph = Graph(nodes=nodes, name=found.graph.name, declared=found.graph.declared)
    for name, value in taken.items():
        if name in found.graph.constants:
            graph.constant(name, value)
        else:
            graph.input(name, MapFormulas(bare)(value))
    used_outside = {name for node in found.nodes if node not in chosen for name in uses(node)}
    graph.outputs = [name for name in inside if name in used_outside or name in found.graph.outputs]
    return graph, {symbol: item for item, symbol in stand_ins.items()}


def _nodes(found: GraphResult, members: Iterable[Node | str]) -> Iterable[Node]:
    known: dict[object, Node] = {key: node for node in found.nodes for key in (node, *node.outputs)}
    for member in [members] if isinstance(members, str) else members:
        if member not in known:
            hint = suggestion(member, found.values) if isinstance(member, str) else ""
            raise InputError(f"{member!r} is no node of the graph, nor the output of one{hint}")
        yield known[member]
