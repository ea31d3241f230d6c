"""A group of nodes as a graph of its own, as for a fused kernel."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from typing import Any

from shapesym.dims import UNKNOWN, Expr, Symbol, Truth, eq, ge, symbols_in
from shapesym.dims.nodes import sort_key
from shapesym.engine.bindings import binders, symbols_used
from shapesym.engine.graph import Graph, Node, Scheduler
from shapesym.engine.result import GraphResult, Result
from shapesym.engine.rules import Registry
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.text import suggestion
from shapesym.values import Tensor, free_symbols
from shapesym.values.passes import MapFormulas


def extract_group(
    result: Result, members: Iterable[Node | str], facts: Facts
) -> tuple[Graph, dict[Symbol, Expr], list[Truth]]:
    """The graph of some nodes, what its new symbols stand for, and the equalities among them."""
    found = result.top
    chosen = set(_nodes(found, members))
    nodes = [node for node in found.nodes if node in chosen]
    uses = Scheduler().uses
    inside = {name: None for node in nodes for name in node.outputs if name}
    taken = {
        name: found.values[name] for node in nodes for name in uses(node) if name not in inside
    }
    outer = _outer_symbols(result, nodes)
    distinct = {id(value): value for value in found.values.values()}.values()
    in_use = frozenset(outer).union(result.bindings, *map(free_symbols, distinct))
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
    graph.types = {name: found.graph.types[name] for name in inside if name in found.graph.types}
    for name, value in taken.items():
        if name in found.graph.constants:
            graph.constant(name, value)
        else:
            graph.input(name, MapFormulas(bare)(value))
    # What only attributes mention becomes a scalar input, as a kernel would take it.
    given = frozenset().union(*map(free_symbols, graph.inputs.values()))
    originals = {symbol: item for item, symbol in stand_ins.items()}
    equalities = []
    for symbol in outer:
        if symbol not in given:
            name = symbol.name
            while name in found.values:
                name += "_"
            graph.input(name, Tensor((), "int64", [symbol]))
            meaning: Any = facts.simplify(result.bindings.get(symbol, symbol))
            if symbol in result.bindings:
                originals[symbol] = meaning
            if symbols_in(local := stand_ins.get(meaning, meaning)) <= given:
                equalities.append(eq(symbol, local))
    # With `s0` for `b*s`, a reshape back to `[b, s]` must know that these are the same.
    for item, stand_in in stand_ins.items():
        if not item.symbols.isdisjoint(outer) and item.symbols <= given.union(outer):
            equalities.append(eq(stand_in, item))
    used_outside = {name for node in found.nodes if node not in chosen for name in uses(node)}
    graph.outputs = [name for name in inside if name in used_outside or name in found.graph.outputs]
    return graph, originals, equalities


def _outer_symbols(result: Result, nodes: list[Node]) -> list[Symbol]:
    """The symbols in some nodes' attributes and types that the rest of the graph binds."""
    graph, registry = result.top.graph, result.registry or Registry()
    known = set(result.fresh_symbols).union(*map(free_symbols, result.inputs.values()))
    bound_by = binders(result.top.nodes, graph, known)
    known.update(symbol for symbol in result.bindings if bound_by.get(symbol) not in nodes)
    used = frozenset().union(*(symbols_used(node, graph, registry) for node in nodes))
    return sorted(used & known, key=sort_key)


def _nodes(found: GraphResult, members: Iterable[Node | str]) -> Iterable[Node]:
    known: dict[object, Node] = {key: node for node in found.nodes for key in (node, *node.outputs)}
    for member in [members] if isinstance(members, str) else members:
        if member not in known:
            hint = suggestion(member, found.values) if isinstance(member, str) else ""
            raise InputError(f"{member!r} is not a node of the graph, nor the output of one{hint}")
        yield known[member]
