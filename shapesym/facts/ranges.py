"""A condition on one size often only says that it is large or small enough."""

from __future__ import annotations

from itertools import pairwise

from shapesym.caching import cached
from shapesym.dims import Condition
from shapesym.dims.logic import conjoin, is_non_negative
from shapesym.dims.traversal import value_at

# Dense where guards against emptiness end, then of mixed residues and up to any size.
_OFFSETS = (0, 1, 2, 3, 4, 7, 13, 32, 101, 258, 1031, 4100, 65537, (1 << 22) + 2, (1 << 62) + 3)


@cached
def likely_range(condition: Condition, low: int, high: int | None) -> Condition | None:
    """Bounds that agree with a condition at some sizes from `low` to `high`: a mere guess."""
    (symbol,) = condition.symbols
    sizes = sorted(
        {low + offset if high is None else min(low + offset, high) for offset in _OFFSETS}
    )

    def holds(size: int) -> bool:
        return value_at(condition, {symbol.name: size})

    def first_unlike(before: int, after: int) -> int:
        verdict = holds(before)
        while after - before > 1:
            middle = (before + after) // 2
            before, after = (middle, after) if holds(middle) == verdict else (before, middle)
        return after

    try:
        steps = pairwise((size, holds(size)) for size in sizes)
        changes = [(a, b, now) for (a, was), (b, now) in steps if was != now]
        if [now for _, _, now in changes] not in ([True], [False], [True, False]):
            return None
        edges = [(first_unlike(a, b), now) for a, b, now in changes]
    except ArithmeticError:
        return None
    return conjoin(is_non_negative(symbol - n if now else n - 1 - symbol) for n, now in edges)
