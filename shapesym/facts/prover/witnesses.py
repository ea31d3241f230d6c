"""Finding sizes by trial where the search is slow to, and making them small."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement, islice
from operator import sub
from random import Random

from shapesym.dims.choices import greatest
from shapesym.dims.logic import is_non_negative
from shapesym.dims.nodes import Condition, Symbol, sort_key
from shapesym.dims.polynomial import combine
from shapesym.errors import LimitError
from shapesym.facts.prover.budget import Budget
from shapesym.facts.prover.problem import Sizes, holds_at
from shapesym.facts.prover.search import satisfy

_SCALES = (2, 4, 4, 8, 8, 32, 256, 65_536)
_SMALL = 9


def guess(conditions: tuple[Condition, ...], effort: int) -> Sizes | None:
    """Sizes that meet the conditions, from a fixed sequence of scattered points."""
    symbols = _symbols(conditions)
    random = Random(0)
    for _ in range(_points(conditions, effort)):
        sizes = {
            symbol.name: int(random.uniform(0 if symbol.is_size else -1, 1) * scale)
            for symbol, scale in zip(symbols, random.choices(_SCALES, k=len(symbols)), strict=True)
        }
        if holds_at(conditions, sizes):
            return sizes
    return None


def shrink(conditions: tuple[Condition, ...], sizes: Sizes, effort: int) -> Sizes:
    """Sizes that still meet the conditions, with as small a total as the effort finds."""
    symbols = _symbols(conditions)
    magnitudes = [(s if s.is_size else greatest((s, -s)), -1) for s in symbols]
    budget = Budget(effort // 2)
    least = 0
    try:
        while least < (total := _total(sizes)):
            # The first solution is often the least, which one search just below it shows.
            limit = total - 1 if budget.left == effort // 2 else (least + total - 1) // 2
            smaller = satisfy((*conditions, is_non_negative(combine(magnitudes, limit))), budget)
            least, sizes = (limit + 1, sizes) if smaller is None else (least, smaller)
    except LimitError:
        count = _points(conditions, effort // 2)
        sizes = _shrink_each(conditions, sizes, count)
        names = [symbol.name for symbol in symbols]
        trials = (
            t
            for total in range(least, min(_total(sizes), count))
            for t in _with_total(names, total)
        )
        return next((t for t in islice(trials, count) if holds_at(conditions, t)), sizes)
    return sizes


def _shrink_each(conditions: tuple[Condition, ...], sizes: Sizes, count: int) -> Sizes:
    """Lower one size at a time, until none can be lowered or `count` points are tried."""
    while count > 0:
        trials = (
            sizes | {name: lower}
            for name, size in sorted(sizes.items())
            for lower in (*range(_SMALL), size // 2, size - 1)
            if abs(lower) < abs(size)
        )
        for trial in islice(trials, count):
            count -= 1
            if holds_at(conditions, trial):
                sizes = trial
                break
        else:
            break
    return sizes


def _with_total(names: list[str], total: int) -> Iterator[Sizes]:
    """Every way to share a total among the names."""
    for cuts in combinations_with_replacement(range(total + 1), len(names) - 1):
        yield dict(zip(names, map(sub, (*cuts, total), (0, *cuts)), strict=True))


def _total(sizes: Sizes) -> int:
    return sum(map(abs, sizes.values()))


def _points(conditions: tuple[Condition, ...], effort: int) -> int:
    """At how many points the conditions can be evaluated."""
    return effort // (1 + sum(condition.size for condition in conditions) // 8)


def _symbols(conditions: tuple[Condition, ...]) -> list[Symbol]:
    return sorted({symbol for c in conditions for symbol in c.symbols}, key=sort_key)
