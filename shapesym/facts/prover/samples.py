"""Sizes found by trial: guesses that meet some conditions, and small counterexamples."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement, islice
from math import lcm
from operator import sub
from random import Random
from typing import NamedTuple

from shapesym.caching import cached
from shapesym.dims.nodes import Condition, Symbol, sort_key
from shapesym.dims.normal_form import conjuncts, greatest, is_non_negative
from shapesym.dims.polynomial import combine
from shapesym.dims.traversal import holds_at
from shapesym.errors import LimitError
from shapesym.facts.prover.budget import Budget
from shapesym.facts.prover.encoding import Sizes
from shapesym.facts.prover.search import satisfy

_ROUND = lcm(1_024, *range(1, 17))

_SCALES = (2, 4, 4, 8, 8, 32, 256, 65_536)
_SMALL = 9


class Group(NamedTuple):
    """Conditions that are linked by their symbols."""

    symbols: frozenset[Symbol]
    conditions: tuple[Condition, ...]


@cached
def groups_of(conditions: tuple[Condition, ...]) -> list[Group]:
    """The conditions in groups that share no symbol, and so can be met one by one."""
    parts = list(dict.fromkeys(part for whole in conditions for part in conjuncts(whole)))
    linked: dict[Symbol | None, set[Symbol]] = {}
    for part in parts:
        sets = [linked.setdefault(symbol, {symbol}) for symbol in part.symbols]
        largest = max(sets, key=len, default=set())
        for smaller in sets:
            if smaller is not largest:
                largest |= smaller
                linked |= dict.fromkeys(smaller, largest)
    members: dict[int, list[Condition]] = {}
    for part in parts:
        members.setdefault(id(linked.get(next(iter(part.symbols), None))), []).append(part)
    return [Group(frozenset().union(*[c.symbols for c in g]), tuple(g)) for g in members.values()]


def round_sizes(conditions: tuple[Condition, ...]) -> Sizes | None:
    """Equal, large sizes with many divisors, if they meet the conditions, as they mostly do."""
    sizes = {s.name: 1 if s.is_flag else _ROUND for c in conditions for s in c.symbols}
    return sizes if holds_at(conditions, sizes) else None


def guess(conditions: tuple[Condition, ...], effort: int) -> Sizes | None:
    """Sizes that meet the conditions, from a fixed sequence of scattered points."""
    symbols = _symbols(conditions)
    random = Random(0)
    for _ in range(_points(conditions, effort)):
        sizes = {
            symbol.name: int(random.uniform(0 if symbol.is_size else -1, 1) * scale)
            for symbol, scale in zip(symbols, random.choices(_SCALES, k=len(symbols)), strict=True)
        }
        sizes |= {symbol.name: random.randrange(2) for symbol in symbols if symbol.is_flag}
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
