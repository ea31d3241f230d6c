"""Assumptions that would make a value simpler, each tried out before it is offered."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from shapesym.dims import UNKNOWN, Condition, Expr, Formula, all_of, eq, ge, le, symbols_in
from shapesym.dims.nodes import Broadcast, Select, sort_key
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import subformulas
from shapesym.engine import Result
from shapesym.report.reanalysis import reanalysed
from shapesym.report.trails import RANK, slots
from shapesym.values import Value, clear_data

_MAX_TRIALS = 8  # each is an analysis of the whole graph
_SMALL = 4096
_ROUND = 32


def remedies(result: Result, name: str, suspects: list[Any]) -> Iterator[tuple[Condition, Value]]:
    """Assumptions, with what each makes of a value. `suspects` met where it became unknown."""
    if name not in result.top.values:
        return
    value = result.top.values[name]
    known = [item for item in suspects if symbols_in(item).isdisjoint(result.fresh_symbols)]
    ideas = dict.fromkeys([*_choices(slots(clear_data(value)).values()), *_hunches(known)])
    usable = (
        idea
        for idea in ideas
        if isinstance(idea, Condition)
        and idea.symbols
        and idea.symbols.isdisjoint(result.fresh_symbols)
    )
    offered: set[Value] = set()
    for idea in islice(usable, _MAX_TRIALS):
        if (trial := reanalysed(result, [idea])) is None:
            continue
        found = trial.top.values[name]
        is_better = _vagueness(trial, found) < _vagueness(result, value)
        if is_better and found not in offered:
            offered.add(found)
            yield idea, found


def _choices(dims: Iterable[Any]) -> Iterator[Any]:
    """The conditions that would settle a conditional or a broadcast."""
    for part in (part for item in dims for part in subformulas(item)):
        if isinstance(part, Select):
            yield from (part.args[0], ~part.args[0])
        elif isinstance(part, Broadcast):
            yield all_of(*(eq(part.args[0], other) for other in part.args[1:]))


def _hunches(suspects: list[Any]) -> Iterator[Any]:
    """What usually settles a branch, a squeeze, and rounding in floats."""
    for item in suspects:
        if isinstance(item, Condition):
            yield from (item, ~item)
    sizes = [s for s in suspects if isinstance(s, Expr) and all(x.is_size for x in s.symbols)]
    symbols = sorted({symbol for size in sizes for symbol in size.symbols}, key=sort_key)
    small = [le(symbol, _SMALL) for symbol in symbols]
    yield all_of(*(ge(size, 2) for size in sizes))
    yield all_of(*small)
    yield all_of(*small, *(eq(symbol % _ROUND, 0) for symbol in symbols))


def _vagueness(result: Result, value: Value) -> tuple[int, int, int]:
    found = slots(clear_data(value))
    formulas = [item for item in found.values() if isinstance(item, Formula)]
    return (
        sum(slot.startswith(RANK) for slot in found),
        sum(item is UNKNOWN for item in found.values())
        + sum(not item.symbols.isdisjoint(result.fresh_symbols) for item in formulas),
        sum(map(operator_count, formulas)),
    )
