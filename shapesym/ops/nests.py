"""Operators given as a nest of loops, whose counters index each operand through formulas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from shapesym.dims import UNKNOWN, Dim, Known, Symbol, any_of, eq, ge, lt
from shapesym.dims.polynomial import terms_of
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.ops.operands import ranked
from shapesym.values import Tensor, substitute

# One formula for each result, over `counter(0)`, `counter(1)` and so on.
IndexMap: TypeAlias = Sequence[Known]


def counter(position: int) -> Symbol:
    """What stands for an argument in an index map. It may be negative."""
    return Symbol("#", position)


def apply_map(index_map: IndexMap, arguments: Sequence[Dim]) -> list[Dim]:
    """The results of an index map for some arguments."""
    given = {counter(position): value for position, value in enumerate(arguments)}
    if any(not isinstance(r, int) and not r.symbols <= given.keys() for r in index_map):
        raise InputError(f"the map needs more than {len(arguments)} operands")
    return [substitute(result, given) for result in index_map]


def loop_nest(facts: Facts, operands: Sequence[Tensor], maps: Sequence[IndexMap]) -> list[Tensor]:
    """The operands without their data, once all that their maps say of their sizes is required.

    An axis that a bare counter indexes is as long as that loop. One that a linear formula
    indexes must hold every index, unless some loop is empty.
    """
    if len(maps) != len(operands):
        raise InputError(f"there are {len(maps)} maps for {len(operands)} operands")
    shapes = [ranked(x, len(m), "an operand") for x, m in zip(operands, maps, strict=True)]
    axes = [pair for both in zip(maps, shapes, strict=True) for pair in zip(*both, strict=True)]
    extents: dict[Known, Dim] = {}
    for index, size in axes:
        if isinstance(index, Symbol):
            before = extents.get(index, UNKNOWN)
            extents[index] = facts.require_equal(before, size, "a loop has the extents {} and {}")
    for index, size in axes:
        if not isinstance(index, Symbol):
            _require_inside(facts, index, size, extents)
    return [
        Tensor(map(extents.get, index_map, shape), x.dtype)
        for x, index_map, shape in zip(operands, maps, shapes, strict=True)
    ]


def _require_inside(facts: Facts, index: Known, size: Dim, extents: dict[Known, Dim]) -> None:
    terms, constant = terms_of(index)
    if UNKNOWN in extents.values() or any(term not in extents for term, _ in terms):
        return
    reaches = [(factor, factor * (extents[term] - 1)) for term, factor in terms]
    low = sum((reach for factor, reach in reaches if factor < 0), constant)
    high = sum((reach for factor, reach in reaches if factor > 0), constant)
    is_empty = [eq(extent, 0) for extent in extents.values()]
    reason = "the index {} is out of range for the size {}"
    facts.require(any_of(ge(low, 0), *is_empty), reason, low, size)
    facts.require(any_of(lt(high, size), *is_empty), reason, high, size)
