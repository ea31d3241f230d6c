"""Finding sizes by trial where the search is slow to, and making them small."""

from __future__ import annotations

from contextlib import suppress
from random import Random

from shapesym.dims.choices import greatest
from shapesym.dims.logic import is_non_negative
from shapesym.dims.nodes import sort_key
from shapesym.dims.polynomial import combine
from shapesym.errors import LimitError
from shapesym.facts.prover.budget import QUICK, Budget
from shapesym.facts.prover.problem import holds_at
from shapesym.facts.prover.samples import Group
from shapesym.facts.prover.search import satisfy

_SCALES = (2, 4, 4, 8, 8, 32, 256, 65_536)
_TRIED_BY_HAND = 16


def guess(group: Group, effort: int) -> dict[str, int] | None:
    """Sizes that meet a group, from a fixed sequence of scattered points."""
    symbols = sorted(group.symbols, key=sort_key)
    random = Random(0)
    for _ in range(effort // (1 + sum(c.size for c in group.conditions) // 8)):
        sizes = {
            symbol.name: int(random.uniform(0 if symbol.is_size else -1, 1) * scale)
            for symbol, scale in zip(symbols, random.choices(_SCALES, k=len(symbols)), strict=True)
        }
        if holds_at(group.conditions, sizes):
            return sizes
    return None


def shrink(group: Group, sizes: dict[str, int], effort: int) -> dict[str, int]:
    """Sizes that still meet the group, with as small a total as the effort finds."""
    sizes = _shrink_each(group, sizes)
    with suppress(LimitError):
        magnitudes = [(s if s.is_size else greatest((s, -s)), -1) for s in group.symbols]
        least, spent = 0, 0
        while least < (total := sum(map(abs, sizes.values()))) and spent < effort:
            # The first solution is often the least, which one search just below it shows.
            limit = (least + total - 1) // 2 if spent else total - 1
            budget, smaller = Budget(QUICK), None
            with suppress(LimitError):
                cap = is_non_negative(combine(magnitudes, limit))
                smaller = satisfy((*group.conditions, cap), budget)
            spent += 1 + QUICK - budget.left
            if smaller is None:
                least = limit + 1
            else:
                sizes = _shrink_each(group, smaller)
    return sizes


def _shrink_each(group: Group, sizes: dict[str, int]) -> dict[str, int]:
    for name in sorted(sizes):
        trials = (sizes | {name: n} for n in range(min(abs(sizes[name]), _TRIED_BY_HAND)))
        sizes = next((trial for trial in trials if holds_at(group.conditions, trial)), sizes)
    return sizes
