"""Answers that are reused where only the names of the symbols differ.

Layers repeat, and a width goes the way of a height. Under `h >= 16`, simplifying `max(h // 8, 1)`
takes proofs; under `w >= 16`, `max(w // 8, 1)` then takes a lookup. A question is stored with the
facts that are linked to its symbols, all renamed to `0`, `1` and so on. No other fact bears on it,
so its answer also outlasts all that is learnt of other symbols.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import reduce
from operator import or_
from typing import Any, NamedTuple, TypeVar, cast

from shapesym.caching import cached
from shapesym.dims.nodes import Formula, Symbol, symbols_in
from shapesym.dims.patterns import MAX_SYMBOLS, Symbols, in_order, named, numbered

T = TypeVar("T")

_MAX_FACTS = 16  # more seldom come twice, and take long to rename
_MAX_ANSWERS = 4_096


class Cluster(NamedTuple):
    """Symbols that facts link to each other and to no others, and those facts in order."""

    symbols: frozenset[Symbol]
    facts: tuple[Any, ...]


class Answers:
    """`assign` makes an entry in a table, so that the end of a scope can undo it."""

    def __init__(
        self, fresh: Collection[Symbol], assign: Callable[[dict[Any, Any], Any, Any], None]
    ) -> None:
        self._fresh, self._assign = fresh, assign
        self._clusters: dict[Symbol, Cluster | None] = {}  # None for one that is too large
        self._found: dict[tuple[Any, ...], Any] = {}

    def note(self, *fact: Any) -> None:
        """Record a condition, or the two sides of a rewrite."""
        symbols = reduce(or_, map(symbols_in, fact))
        joined = self._around(symbols)
        grown = joined and Cluster(joined.symbols, joined.facts + fact)
        for cluster in filter(None, [*map(self._clusters.get, symbols)]):
            symbols |= cluster.symbols
        for symbol in symbols:
            if self._clusters.get(symbol, ()) is not grown:
                self._assign(self._clusters, symbol, grown)

    def _around(self, symbols: frozenset[Symbol]) -> Cluster | None:
        """The clusters of some symbols as one, unless that is too large."""
        if len(symbols) > MAX_SYMBOLS:
            return None
        seen: frozenset[Symbol] = frozenset()
        facts: tuple[Any, ...] = ()
        for symbol in in_order(symbols):
            if symbol not in seen and symbol in self._clusters:
                if (cluster := self._clusters[symbol]) is None:
                    return None
                seen, facts = seen | cluster.symbols, facts + cluster.facts
        seen |= symbols
        is_small = len(seen) <= MAX_SYMBOLS and len(facts) <= _MAX_FACTS
        return Cluster(seen, facts) if is_small else None

    def get(self, question: str, formula: Formula, answer: Callable[[Any], T]) -> T:
        """`answer(formula)`, a formula or a bool, unless a question of this form had it before."""
        if (cluster := self._around(formula.symbols)) is None:
            return answer(formula)
        own = in_order(cluster.symbols)
        fresh = [symbol in self._fresh for symbol in own]
        key = (question, numbered(formula, own), _context(cluster, own), *fresh)
        if (found := self._found.get(key)) is not None:
            return cast(T, formula if found is key[1] else named(found, own))
        if len(self._found) > _MAX_ANSWERS:
            self._found.clear()
        result = answer(formula)
        self._found[key] = numbered(result, own)
        return result


@cached
def _context(cluster: Cluster, own: Symbols) -> tuple[Any, ...]:
    return tuple([numbered(fact, own) for fact in cluster.facts])
