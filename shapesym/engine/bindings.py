"""Declared types, the symbols that they bind, and those symbols in attributes.

A type constrains a value, and a symbol in it that is not bound yet takes the dim in its place:

    y = match_cast(x, to=[k, 2*j])   # x: [n, m], so k := n, j := m // 2, and m must be even
    z = reshape(y, target=[k*j, 2])  # the rule gets [n*(m // 2), 2]

A bound symbol is only a name for a dim, so it never appears in a result or in the facts.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from shapesym.dims import UNKNOWN, Dim, Expr, Formula, Symbol
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import formula
from shapesym.engine.graph import Graph, Node
from shapesym.engine.rules import Registry, Rule
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.ops.operands import require_shape
from shapesym.values import ShapeOrData, Tensor, Value, free_symbols, meet, substitute
from shapesym.values.comparisons import Pair, dim_pairs, unify
from shapesym.values.parsing import value as parse_value
from shapesym.values.passes import forget

Bindings: TypeAlias = Mapping[Symbol, Dim]

MATCH_CAST = "match_cast"


def match_cast(facts: Facts, x: Value, *, to: Value | str) -> Value:
    """`x`, which must have the type `to`. The walk binds the type's symbols and checks its dims."""
    wanted, dtype = (getattr(value, "dtype", None) for value in (_as_type(to), x))
    if wanted and dtype and wanted != dtype:
        raise ShapeError(f"the dtype is {dtype}, not {wanted}")
    return x


def _as_type(source: object) -> Value:
    if not isinstance(source, str | Value):
        raise InputError(f"a type is a value such as Tensor(['n', 3]), not {source!r}")
    return parse_value(source) if isinstance(source, str) else source


def declared_types(node: Node, graph: Graph) -> Iterator[tuple[int, Value]]:
    """Each type that a result of a node must have, with the index of that result."""
    if node.op == MATCH_CAST and node.outputs and "to" in node.attributes:
        yield 0, _as_type(node.attributes["to"])
    if graph.types:
        for index, name in enumerate(node.outputs):
            if name in graph.types:
                yield index, _as_type(graph.types[name])


def constrain(
    facts: Facts,
    value: Value,
    declared: Value,
    bindings: Bindings,
    new: Iterable[Symbol],
    name_unknowns: Callable[[Value], Value],
    what: str = "the result",
) -> tuple[Value, dict[Symbol, Dim]]:
    """Require a value to have a type. Returns what is then known of it, and the `new` symbols."""
    # A callee's `n` is not its caller's, so each new symbol is solved for under another name.
    primed = {s: Symbol(f"{s.base}'", *s.args[1:]) for s in sorted(new, key=sort_key)}
    declared = bound(declared, {**bindings, **primed} if primed else bindings)
    if not primed:
        return _narrowed(facts, value, declared, what), {}
    unknowns = list(primed.values())
    value = name_unknowns(_narrowed(facts, value, forget(declared, unknowns.__contains__), what))
    pairs = [*dim_pairs(declared, value), *_element_pairs(declared, value)]
    solved, needed = unify(facts, pairs, unknowns)
    for condition, pair in needed:
        facts.require(condition, f"{what} is declared with {{}} where it has {{}}", *pair)
    for symbol, size in solved.items():
        if size is UNKNOWN:  # as for the `a` and the `b` of `a*b`
            solved[symbol] = facts.fresh() if symbol.is_size else facts.fresh_element()
    value = _narrowed(facts, value, bound(declared, solved), what)
    return value, {symbol: solved[stand_in] for symbol, stand_in in primed.items()}


def _narrowed(facts: Facts, value: Value, declared: Value, what: str) -> Value:
    if isinstance(value, Tensor) and isinstance(declared, Tensor):
        if declared.dtype not in (None, value.dtype):  # a rule may leave the dtype to the type
            value = replace(value.like(declared.dtype), optional=value.optional)
        if declared.shape is not None and not value.optional:
            shape = require_shape(facts, value, declared.shape, what)
            if shape == value.shape and declared.data is None:
                return value
    return meet(value, declared, facts)


def _element_pairs(declared: Value, value: Value) -> Iterator[Pair]:
    if isinstance(declared, Tensor) and isinstance(value, Tensor):
        for wanted, actual in zip(declared.data or (), value.data or (), strict=False):
            if isinstance(wanted, Expr) and isinstance(actual, (int, Expr)):
                yield wanted, actual


def bound(item: Any, bindings: Bindings) -> Any:
    """An attribute or a value, with its dim in the place of each bound symbol."""
    if not bindings or not (used := {s: bindings[s] for s in _symbols_of(item) if s in bindings}):
        return item
    if isinstance(item, dict):
        return {key: bound(part, used) for key, part in item.items()}
    if isinstance(item, (list, tuple)):
        parts = [bound(part, used) for part in item]
        return parts if isinstance(item, list) else getattr(item, "_make", tuple)(parts)
    return substitute(item, used)


def with_bound_attributes(node: Node, rule: Rule, bindings: Bindings) -> Node:
    """The node as its rule should see it."""
    attributes = {**node.attributes, **bound(_dim_attributes(node, rule), bindings)}
    return Node(
        node.op, node.inputs, node.outputs, attributes, node.name, node.version, node.regions
    )


def _dim_attributes(node: Node, rule: Rule | None) -> dict[str, Any]:
    """The attributes that may hold dims: all but those that the rule takes as strings."""
    strings = rule.string_parameters if rule else ()
    return {name: item for name, item in node.attributes.items() if name not in strings}


def _symbols_of(item: object) -> frozenset[Symbol]:
    if isinstance(item, str):
        try:
            item = formula(item)
        except (InputError, LimitError, ArithmeticError):  # it is a string like any other
            return frozenset()
    if isinstance(item, (Formula, ShapeOrData)):
        return free_symbols(item)  # type: ignore[arg-type]
    if isinstance(item, dict):
        item = list(item.values())
    parts = item if isinstance(item, (list, tuple)) else ()
    return frozenset().union(*map(_symbols_of, parts))


def symbols_in_types(node: Node, graph: Graph) -> frozenset[Symbol]:
    """The symbols that a node binds, unless they are bound already."""
    try:
        return _symbols_of([declared for _, declared in declared_types(node, graph)])
    except InputError:  # the walk reports a malformed node
        return frozenset()


def symbols_used(node: Node, graph: Graph, registry: Registry) -> frozenset[Symbol]:
    """All that may be a symbol in a node's attributes and types, and in its regions."""
    attributes = _dim_attributes(node, registry.find(node.op, node.version))
    declared = [graph.declared.get(name) for name in node.outputs]
    used = symbols_in_types(node, graph) | _symbols_of([attributes, declared])
    for region in node.regions.values():
        inner = (symbols_used(member, region, registry) for member in region.nodes)
        used = used.union(_symbols_of(region.constants), *inner)
    return used


def binders(nodes: Iterable[Node], graph: Graph, given: Container[Symbol]) -> dict[Symbol, Node]:
    """The first node to declare each symbol that is not `given`."""
    found: dict[Symbol, Node] = {}
    for node in nodes:
        if graph.types or node.op == MATCH_CAST:
            for symbol in symbols_in_types(node, graph):
                if symbol not in given:
                    found.setdefault(symbol, node)
    return found
