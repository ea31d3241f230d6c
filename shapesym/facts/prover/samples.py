"""Points that meet the premises. Most false claims fail at one, which spares the search."""

from __future__ import annotations

from math import lcm
from typing import NamedTuple
from zlib import crc32

from shapesym.caching import cached
from shapesym.dims.logic import conjuncts
from shapesym.dims.nodes import Condition, Symbol
from shapesym.errors import LimitError
from shapesym.facts.prover.budget import QUICK, Budget
from shapesym.facts.prover.problem import Sizes, holds_at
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


def holds_at_round_sizes(conditions: tuple[Condition, ...]) -> bool:
    """Whether conditions are true when all sizes are equal, large and divisible by much."""
    return holds_at(conditions, {s.name: _ROUND for c in conditions for s in c.symbols})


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


@cached
def _spot(region: range, symbol: Symbol) -> int:
    return region[crc32(symbol.name.encode(errors="replace")) % len(region)]


@cached
def _point(group: Group, region: range) -> Sizes | None:
    """Sizes that meet a group, as near to a region as the search finds them."""
    origin = {symbol.name: _spot(region, symbol) for symbol in group.symbols}
    if holds_at(group.conditions, origin):
        return origin
    try:
        return satisfy(group.conditions, Budget(QUICK), origin)
    except LimitError:
        return None
