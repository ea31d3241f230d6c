"""Formulas of one symbol with constant divisors repeat, so one period tells all about them.

`(n + 1) // 2 + n // 2` grows by 2 whenever `n` does, and is 0, 1, 2 at `n` = 0, 1, 2. So it is `n`.
"""

from __future__ import annotations

from collections.abc import Collection
from fractions import Fraction
from itertools import pairwise
from math import gcd, lcm

from shapesym.caching import cached
from shapesym.dims import Condition, Expr, Known, Symbol
from shapesym.dims.bounds import value_operands
from shapesym.dims.nodes import Comparison, Division, FloorDiv, Max, Min, Select, Sum
from shapesym.dims.normal_form import conjoin, is_non_negative, is_zero
from shapesym.dims.traversal import value_at
from shapesym.limits import MAX_PERIOD

# Dense where guards against emptiness end, then of mixed residues and up to any size.
_OFFSETS = (0, 1, 2, 3, 4, 7, 13, 32, 101, 258, 1031, 4100, 65537, (1 << 22) + 2, (1 << 62) + 3)


@cached
def _growth(dim: Known) -> tuple[int, int] | None:
    """`period, step` such that the dim grows by `step` whenever its symbol does by `period`."""
    if isinstance(dim, int):
        return 1, 0
    if isinstance(dim, Symbol):
        return 1, 1
    if isinstance(dim, Sum):
        period, step = 1, 0
        for monomial, coefficient in dim.terms:
            if (found := _growth(monomial)) is None:
                return None
            both = lcm(period, found[0])
            period, step = both, step * both // period + coefficient * found[1] * both // found[0]
    elif isinstance(dim, Division) and type(divisor := dim.divisor) is int:
        if (found := _growth(dim.dividend)) is None:
            return None
        repeats = divisor // gcd(divisor, found[1])
        period = found[0] * repeats
        step = found[1] * repeats // divisor if type(dim) is FloorDiv else 0
    elif type(dim) in (Min, Max, Select):
        return _growth_of_choice(dim)
    else:
        return None
    return (period, step) if period <= MAX_PERIOD else None


def _growth_of_choice(dim: Expr) -> tuple[int, int] | None:
    """A choice repeats if its options grow alike, and its test repeats."""
    period = _period(dim.condition) if type(dim) is Select else 1
    growths = [_growth(option) for option in value_operands(dim)]
    slopes = {growth and Fraction(growth[1], growth[0]) for growth in growths}
    if period is None or len(slopes) > 1 or (slope := slopes.pop()) is None:
        return None
    period = lcm(period, *[growth[0] for growth in growths if growth])
    return (period, int(slope * period)) if period <= MAX_PERIOD else None


@cached
def one_division(dim: Expr) -> Known:
    """The same dim with a single `//` or `%`, if it has such a form."""
    if len(dim.symbols) != 1 or (growth := _growth(dim)) is None:
        return dim
    (symbol,), (period, step) = dim.symbols, growth
    values = [value_at(dim, {symbol.name: size}) for size in range(period + 1)]
    scale = gcd(*[value - values[0] for value in values])
    if not scale:
        return values[0]
    least = min(values)
    levels = [(value - least) // scale for value in values]
    if step:
        # level == (a*n + b) // c holds if b is within c of c*level - a*n, for every n.
        a, c = Fraction(step // scale, period).as_integer_ratio()
        offsets = [c * level - a * size for size, level in enumerate(levels)]
        if max(offsets) - min(offsets) < c:
            return (a * symbol + max(offsets)) // c * scale + least
        return dim
    modulus, stride = max(levels) + 1, levels[1] - levels[0]
    if all(level == (levels[0] + stride * size) % modulus for size, level in enumerate(levels)):
        return (stride * symbol + levels[0]) % modulus * scale + least
    return dim


def _period(condition: Condition) -> int | None:
    if not isinstance(condition, Comparison):
        periods = [_period(part) for part in condition.args]
        period = None if None in periods else lcm(*filter(None, periods))
        return period if period and period <= MAX_PERIOD else None
    growth = _growth(condition.operand)
    return growth[0] if growth and not growth[1] else None


def is_periodic(condition: Condition) -> bool:
    """Whether a condition is about the residue of one symbol, and nothing else."""
    return len(condition.symbols) == 1 and _period(condition) is not None


@cached
def _residues(condition: Condition) -> tuple[int, frozenset[int]]:
    (symbol,), period = condition.symbols, _period(condition) or 1
    return period, frozenset(n for n in range(period) if value_at(condition, {symbol.name: n}))


def _allowed(conditions: Collection[Condition]) -> tuple[int, list[int]]:
    """The period of some conditions, and the residues that meet all; none if it is too long."""
    tables = [_residues(condition) for condition in conditions]
    period = lcm(*[own for own, _ in tables])
    residues = range(period if period <= MAX_PERIOD else 0)
    return period, [n for n in residues if all(n % own in table for own, table in tables)]


def one_remainder(conditions: Collection[Condition]) -> Condition | None:
    """Periodic conditions on a symbol as one, such as `h % 16 == 0` or `(h + 31) % 32 >= 24`."""
    (symbol,) = next(iter(conditions)).symbols
    if (found := shared_residue(conditions)) and found[2]:
        return is_zero(symbol % found[0] - found[1])
    period, allowed = _allowed(conditions)
    starts = set(allowed) - {(n + 1) % period for n in allowed}
    if len(starts) != 1:
        return None
    if (start := starts.pop()) == 0:
        return is_non_negative(len(allowed) - 1 - symbol % period)
    return is_non_negative((symbol - start - len(allowed)) % period - period + len(allowed))


def shared_residue(conditions: Collection[Condition]) -> tuple[int, int, bool] | None:
    """The modulus and the residue that periodic conditions give a symbol, and if that is all."""
    period, allowed = _allowed(conditions)
    if not allowed:
        return None
    modulus = gcd(period, *[size - allowed[0] for size in allowed])
    return modulus, allowed[0], len(allowed) * modulus == period


@cached
def likely_range(condition: Condition, low: int, high: int | None) -> Condition | None:
    """Guess an interval equal to a condition on one symbol; the caller proves it."""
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
