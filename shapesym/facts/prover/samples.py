"""Points that meet the premises. Most false claims fail at one, which spares the search."""

from __future__ import annotations

from math import lcm
from typing import NamedTuple

from shapesym.caching import cached
from shapesym.dims.logic import conjuncts
from shapesym.dims.nodes import Condition, Symbol, sort_key
from shapesym.errors import LimitError
from shapesym.facts.prover.budget import QUICK, Budget
from shapesym.facts.prover.problem import Sizes, holds_at, scatter
from shapesym.facts.prover.search import satisfy

# Where the points lie: at sizes with nothing special about them, at the edges, and far out.
_REGIONS = (range(20, 200), range(1), range(1, 2), range(2, 6), range(1 << 40, 1 << 41))
_ROUND = lcm(1_024, *range(1, 17))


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
    sizes = {symbol.name: _ROUND for condition in conditions for symbol in condition.symbols}
    return sizes if holds_at(conditions, sizes) else None


def holds_at_a_sample(condition: Condition, groups: list[Group]) -> bool:
    """Whether a condition is true at one of a few points that meet all the groups."""
    for region in _REGIONS:
        sizes = {symbol.name: _spot(region, symbol) for symbol in condition.symbols}
        for group in groups:
            point = _point(group, region)
            if point is None:
                break
            sizes |= point
        else:
            if holds_at((condition,), sizes):
                return True
    return False


def _spot(region: range, symbol: Symbol) -> int:
    return region[scatter(symbol, 0) % len(region)]


@cached
def _point(group: Group, region: range) -> Sizes | None:
    """Sizes that meet a group, with as many of them in a region as can be moved there."""
    spots = {symbol.name: _spot(region, symbol) for symbol in group.symbols}
    if holds_at(group.conditions, spots):
        return spots
    sizes = _solution(group)
    if sizes is None:
        return None
    sizes = sizes.copy()
    for symbol in sorted(group.symbols, key=sort_key):
        name, start = symbol.name, sizes[symbol.name]
        affected = [condition for condition in group.conditions if symbol in condition.symbols]
        # The second try keeps the remainders that the solution has.
        for size in (spots[name], start + spots[name] * _ROUND, start):
            sizes[name] = size
            if size == start or holds_at(affected, sizes):
                break
    return sizes


@cached
def _solution(group: Group) -> Sizes | None:
    try:
        return satisfy(group.conditions, Budget(QUICK // 2))
    except LimitError:
        return round_sizes(group.conditions)
