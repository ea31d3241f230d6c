"""What is left of a formula without the names of its symbols.

`max(h // 8, 1)` and `max(w // 8, 1)` both have the pattern ``max(`0` // 8, 1)``, so what was found
for one holds for the other. Symbols are numbered in their order, which keeps the normal form.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

from shapesym.caching import cached
from shapesym.dims.nodes import Formula, Symbol, sort_key

Symbols: TypeAlias = tuple[Symbol, ...]

MAX_SYMBOLS = 4  # a formula of more seldom comes twice; past 10, numbers would sort out of order
MIN_DEPTH = 3  # a shallower one is worked on as quickly as it is renamed


@cached
def in_order(symbols: Iterable[Symbol]) -> Symbols:
    return tuple(sorted(symbols, key=sort_key))


def is_worth_a_pattern(formula: Formula) -> bool:
    return formula.depth >= MIN_DEPTH and len(formula.symbols) <= MAX_SYMBOLS


def pattern_of(formula: Formula) -> Formula:
    if formula.pattern is None:
        if type(formula) is Symbol:
            formula.pattern = Symbol("0", *formula.args[1:])
        else:
            own = in_order(formula.symbols)
            formula.pattern = type(formula)(*[numbered(arg, own) for arg in formula.args])
    return formula.pattern


def numbered(item: Any, among: Symbols) -> Any:
    """A formula with each symbol named after its index in `among`, where it must be."""
    if not isinstance(item, Formula):
        return item
    pattern = item.pattern if item.pattern is not None else pattern_of(item)
    if len(item.symbols) == len(among):
        return pattern
    return _spread(pattern, tuple(map(among.index, in_order(item.symbols))))


@cached
def _spread(pattern: Formula, places: tuple[int, ...]) -> Any:
    pairs = zip(places, in_order(pattern.symbols), strict=True)
    return named(pattern, tuple([Symbol(str(place), *symbol.args[1:]) for place, symbol in pairs]))


def named(item: Any, among: Symbols) -> Any:
    """The inverse of `numbered`."""
    # Constants stay out of the cache, which would take 1 and True for the same.
    return _named(item, among) if isinstance(item, Formula) else item


@cached
def _named(formula: Formula, among: Symbols) -> Formula:
    if type(formula) is Symbol:
        return among[int(formula.base)]
    return type(formula)(*[arg if type(arg) is int else _named(arg, among) for arg in formula.args])
