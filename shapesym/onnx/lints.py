"""Warnings about a model: stale shapes, and initializers that are worth freezing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from shapesym.dims import UNKNOWN, Dim, ne
from shapesym.dims.parsing import known_condition
from shapesym.engine import Result, infer
from shapesym.facts.prover import find_sizes
from shapesym.limits import QUICK
from shapesym.values import Tensor, Value, clear_data, free_symbols


def stale_shape_warnings(result: Result) -> Iterator[str]:
    """One warning for all the declared types that are wrong at some valid input sizes."""
    given = [s.condition for s in (*result.assumptions, *result.requirements)]
    made_up = result.fresh_symbols.keys()

    @cache
    def differ(declared: Dim, found: Dim) -> bool:
        if declared == found or UNKNOWN in (declared, found):
            return False
        if isinstance(declared, int) and isinstance(found, int):
            return True
        if not made_up.isdisjoint(free_symbols(found)):
            return False
        return find_sizes((*given, known_condition(ne(declared, found))), QUICK) is not None

    def clash(declared: Value, found: Value) -> bool:
        if not (isinstance(declared, Tensor) and isinstance(found, Tensor)):
            return False
        if declared.dtype and found.dtype and declared.dtype != found.dtype:
            return True
        if declared.shape is None or found.shape is None:
            return False
        return declared.rank != found.rank or any(map(differ, declared.shape, found.shape))

    values, declared = result.top.values, result.top.graph.declared
    stale = [name for name in declared if clash(declared[name], values.get(name, UNKNOWN))]
    if stale:
        name, others = stale[0], len(stale) - 1
        yield (
            f"the file declares {name!r} as {declared[name]}, but it is {clear_data(values[name])}"
            + (f"; {others} more of its shapes {'is' if others == 1 else 'are'} stale")
            * (others > 0)
        )


def freezing_helps(result: Result) -> bool:
    """Whether more shapes would follow from the other inputs' alone."""
    graph, defaults = result.top.graph, result.top.graph.defaults
    if not defaults or result.registry is None:
        return False
    inputs = {name: value for name, value in result.inputs.items() if name not in defaults}
    given = frozenset().union(*map(free_symbols, inputs.values()))

    def is_open(value: Value) -> bool:
        if not isinstance(value, Tensor) or value.shape is None:
            return True
        return not all(free_symbols(size) <= given for size in value.shape)

    values = result.top.values
    unresolved = [n for node in graph.nodes for n in node.outputs if n and is_open(values[n])]
    if not unresolved:
        return False
    constants = graph.constants | defaults
    frozen = infer(replace(graph, inputs=inputs, constants=constants), result.registry)
    return not all(is_open(frozen.top.values[name]) for name in unresolved)
