"""Interval and residue arithmetic on dims.

An interval has `None` for a side without a bound. A congruence `(m, r)` says that a dim is `r` plus
a multiple of `m`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from math import gcd
from operator import attrgetter
from typing import TypeAlias

from shapesym.caching import cached
from shapesym.dims.nodes import (
    Broadcast,
    Expr,
    FloorDiv,
    Known,
    Max,
    Min,
    Mod,
    Product,
    Select,
    Sum,
    Symbol,
)

Interval: TypeAlias = tuple[int | None, int | None]
UNBOUNDED: Interval = (None, None)
ANY_SIZE: Interval = (0, None)

Congruence: TypeAlias = tuple[int, int]  # a modulus of 0 means a constant
ANY: Congruence = (1, 0)


def natural_bounds(dim: Known) -> Interval:
    """The bounds that follow from sizes being at least 0, and from nothing else."""
    return (dim, dim) if isinstance(dim, int) else _natural_bounds(dim)


@cached
def _natural_bounds(dim: Expr) -> Interval:
    return bounds_from_operands(dim, natural_bounds)


def bounds_from_operands(dim: Expr, bounds: Callable[[Known], Interval]) -> Interval:
    """Bound a node, given a way to bound its operands."""
    if isinstance(dim, Sum):
        return _sum(dim, bounds)
    kind = type(dim)
    if isinstance(dim, Symbol):
        return ANY_SIZE if dim.is_size else (0, 1) if dim.is_flag else UNBOUNDED
    if kind is Product:
        return reduce(_product, map(bounds, dim.args))
    if kind is FloorDiv:
        return _quotient(*map(bounds, dim.args))
    if kind is Mod:
        return _remainder(*map(bounds, dim.args))
    if kind is Min:
        return _least(map(bounds, dim.args))
    if kind is Max:
        return _negated(_least(_negated(bounds(arg)) for arg in dim.args))
    if kind is Broadcast and _is_of_bare_sizes(dim) and ANY_SIZE in map(bounds, dim.args):
        return ANY_SIZE  # mostly at the first of hundreds of operands
    return hull(map(bounds, value_operands(dim)))


def _is_of_bare_sizes(dim: Expr) -> bool:
    return dim.depth == 1 and all(map(attrgetter("is_size"), dim.symbols))


def value_operands(dim: Expr) -> tuple[Known, ...]:
    """The operands of a node, without the condition of a conditional."""
    return (dim.then, dim.otherwise) if type(dim) is Select else dim.args


def hull(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    return None if None in lows else min(lows), None if None in highs else max(highs)


def intersect(a: Interval, b: Interval) -> Interval:
    low = b[0] if a[0] is None else a[0] if b[0] is None else max(a[0], b[0])
    high = b[1] if a[1] is None else a[1] if b[1] is None else min(a[1], b[1])
    return low, high


def _negated(interval: Interval) -> Interval:
    low, high = interval
    return None if high is None else -high, None if low is None else -low


def _least(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    known_highs = [high for high in highs if high is not None]
    return None if None in lows else min(lows), min(known_highs, default=None)


def _sum(dim: Sum, bounds: Callable[[Known], Interval]) -> Interval:
    low: int | None = dim.constant
    high: int | None = dim.constant
    for monomial, coefficient in dim.terms:
        least, most = bounds(monomial)
        if coefficient < 0:
            least, most = most, least
        low = None if low is None or least is None else low + coefficient * least
        high = None if high is None or most is None else high + coefficient * most
    return low, high


def _product(a: Interval, b: Interval) -> Interval:
    (a_low, a_high), (b_low, b_high) = a, b
    if a_low is not None and b_low is not None:
        if a_high is not None and b_high is not None:
            corners = (a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high)
            return min(corners), max(corners)
        if a_low >= 0 and b_low >= 0:
            return a_low * b_low, None
    return UNBOUNDED


def _quotient(dividend: Interval, divisor: Interval) -> Interval:
    (low, high), (least, most) = dividend, divisor
    if least is None or least < 0 or most == 0:
        return UNBOUNDED
    least = max(least, 1)  # the quotient is undefined at 0
    if low is not None:
        low = low // least if low < 0 else 0 if most is None else low // most
    if high is not None:
        high = high // least if high >= 0 else -1 if most is None else high // most
    return low, high


def _remainder(dividend: Interval, divisor: Interval) -> Interval:
    (low, high), (least, most) = dividend, divisor
    if least is None or least < 0 or most == 0:
        return UNBOUNDED
    below_dividend = (0, high if low is not None and low >= 0 else None)
    return intersect(below_dividend, (0, None if most is None else most - 1))


def congruence_from_operands(dim: Expr, congruence: Callable[[Known], Congruence]) -> Congruence:
    """The congruence of a node, given a way to find those of its operands."""
    if isinstance(dim, Sum):
        modulus, residue = 0, dim.constant
        for monomial, coefficient in dim.terms:
            m, r = congruence(monomial)
            modulus, residue = gcd(modulus, m * coefficient), residue + r * coefficient
        return modulus, residue
    kind = type(dim)
    if kind is Symbol:
        return ANY
    operands = [congruence(arg) for arg in value_operands(dim)]
    if kind is Product:
        return reduce(_congruence_of_product, operands)
    if kind is FloorDiv:
        (m, r), (varies, divisor) = operands
        return ANY if varies or m % divisor else (m // divisor, r // divisor)
    if kind is Mod:
        (m, r), divisor_congruence = operands
        return gcd(m, *divisor_congruence), r
    return reduce(lambda a, b: (gcd(a[0], b[0], a[1] - b[1]), a[1]), operands)


def _congruence_of_product(a: Congruence, b: Congruence) -> Congruence:
    return gcd(a[0] * b[0], a[0] * b[1], a[1] * b[0]), a[1] * b[1]


def both(a: Congruence, b: Congruence) -> Congruence:
    """What two congruences of one dim say together, by the Chinese remainder theorem."""
    (m, r), (n, s) = a, b
    if m == 0 or n == 0:
        return a if m == 0 else b
    common = gcd(m, n)
    steps = (s - r) // common * pow(m // common, -1, n // common)
    modulus = m // common * n
    return modulus, (r + m * steps) % modulus
