"""Finding sizes by trial where the search is slow to, and making them small."""

from __future__ import annotations

from contextlib import suppress
from random import Random

from shapesym.dims.choices import greatest
from shapesym.dims.logic import is_non_negative
from shapesym.dims.nodes import Condition, Symbol, sort_key
from shapesym.dims.polynomial import combine
from shapesym.errors import LimitError
from shapesym.facts.prover.budget import QUICK, Budget
from shapesym.facts.prover.problem import Sizes, holds_at
from shapesym.facts.prover.search import satisfy

_SCALES = (2, 4, 4, 8, 8, 32, 256, 65_536)
_TRIED_BY_HAND = 16


def guess(conditions: tuple[Condition, ...], effort: int) -> Sizes | None:
    """Sizes that meet the conditions, from a fixed sequence of scattered points."""
    symbols = _symbols(conditions)
    random = Random(0)
    for _ in range(effort // (1 + sum(c.size for c in conditions) // 8)):
        sizes = {
            symbol.name: int(random.uniform(0 if symbol.is_size else -1, 1) * scale)
            for symbol, scale in zip(symbols, random.choices(_SCALES, k=len(symbols)), strict=True)
        }
        if holds_at(conditions, sizes):
            return sizes
    return None


def shrink(conditions: tuple[Condition, ...], sizes: Sizes, effort: int) -> Sizes:
    """Sizes that still meet the conditions, with as small a total as the effort finds."""
    sizes = _shrink_each(conditions, sizes)
    with suppress(LimitError):
        magnitudes = [(s if s.is_size else greatest((s, -s)), -1) for s in _symbols(conditions)]
        least, spent = 0, 0
        while least < (total := sum(map(abs, sizes.values()))) and spent < effort:
            # The first solution is often the least, which one search just below it shows.
            limit = (least + total - 1) // 2 if spent else total - 1
            budget, smaller = Budget(QUICK), None
            with suppress(LimitError):
                cap = is_non_negative(combine(magnitudes, limit))
                smaller = satisfy((*conditions, cap), budget)
            spent += 1 + QUICK - budget.left
            if smaller is None:
                least = limit + 1
            else:
                sizes = _shrink_each(conditions, smaller)
    return sizes


def _shrink_each(conditions: tuple[Condition, ...], sizes: Sizes) -> Sizes:
    for name in sorted(sizes):
        trials = (sizes | {name: n} for n in range(min(abs(sizes[name]), _TRIED_BY_HAND)))
        sizes = next((trial for trial in trials if holds_at(conditions, trial)), sizes)
    return sizes


def _symbols(conditions: tuple[Condition, ...]) -> list[Symbol]:
    return sorted({symbol for c in conditions for symbol in c.symbols}, key=sort_key)
