"""The normal form of `//` and `%`, both as in Python."""

from __future__ import annotations

from math import gcd

from shapesym.caching import cached
from shapesym.dims.intervals import natural_bounds
from shapesym.dims.nodes import Expr, FloorDiv, Known, Mod
from shapesym.dims.polynomial import (
    add,
    combine,
    common_factor,
    divide_exactly,
    from_sorted_terms,
    multiply,
    subtract,
    terms_of,
)


@cached
def floor_divide(dividend: Known, divisor: Known) -> Known:
    if not isinstance(divisor, int):
        whole, rest, divisor, common = _reduce(dividend, divisor)
        if common != 1 or rest == 0:
            return add(whole, floor_divide(rest, divisor)) if rest != 0 else whole
        return add(whole, FloorDiv(rest, divisor))
    if isinstance(dividend, int):
        return dividend // divisor
    if divisor == 0:
        raise ZeroDivisionError(f"{dividend} is divided by zero")
    if divisor < 0:
        return _quotient(multiply(dividend, -1), -divisor)
    return _quotient(dividend, divisor)


def _quotient(dividend: Known, divisor: int) -> Known:
    terms, constant = terms_of(dividend)
    # (c*k + x) // c == k + x // c
    whole = from_sorted_terms(
        [(m, c // divisor) for m, c in terms if c % divisor == 0], constant // divisor
    )
    rest = [(m, c) for m, c in terms if c % divisor]
    if not rest:
        return whole
    # (g*x + k) // (g*c) == (x + k // g) // c
    common = gcd(divisor, *[c for _, c in rest])
    rest = [(m, c // common) for m, c in rest]
    constant, divisor = constant % divisor // common, divisor // common
    if rest[0][1] < 0:
        # x // c == -((c - 1 - x) // c)
        flipped = from_sorted_terms([(m, -c) for m, c in rest], divisor - 1 - constant)
        return subtract(whole, floor_divide(flipped, divisor))
    dividend = from_sorted_terms(rest, constant)
    inner = [(m, c) for m, c in rest if type(m) is FloorDiv and type(m.args[1]) is int]
    if len(inner) == 1 and abs(inner[0][1]) == 1:
        # (x // a + y) // c == (x + a*y) // (a*c), with -(x // a) flipped as above
        quotient, sign = inner[0]
        x, a = quotient.args
        merged = combine(((x, sign), (dividend, a), (quotient, -sign * a)), (a - 1) * (sign < 0))
        return add(whole, floor_divide(merged, a * divisor))
    low, high = natural_bounds(dividend)
    if low is not None and high is not None and low // divisor == high // divisor:
        return add(whole, low // divisor)
    return add(whole, FloorDiv(dividend, divisor))


@cached
def remainder(dividend: Known, divisor: Known) -> Known:
    if not isinstance(divisor, int):
        _, rest, divisor, common = _reduce(dividend, divisor)
        if rest == 0:
            return 0
        # (g*x) % (g*y) == g * (x % y)
        return Mod(rest, divisor) if common == 1 else multiply(common, remainder(rest, divisor))
    if isinstance(dividend, int):
        return dividend % divisor
    if divisor == 0:
        raise ZeroDivisionError(f"{dividend} is divided by zero")
    if divisor < 0:
        return multiply(_residue(multiply(dividend, -1), -divisor), -1)
    return _residue(dividend, divisor)


def _residue(dividend: Known, divisor: int) -> Known:
    terms, constant = terms_of(dividend)
    for monomial, c in terms:
        if type(monomial) is Mod and type(modulus := monomial.args[1]) is int:  # noqa: SIM102
            if modulus * c % divisor == 0:
                # (k*(x % m) + y) % c == (k*x + y) % c, if c divides k*m
                bare = combine(((dividend, 1), (monomial, -c), (monomial.args[0], c)))
                return remainder(bare, divisor)
    half = (divisor - 1) // 2
    rest = [(m, (c + half) % divisor - half) for m, c in terms if c % divisor]
    if not rest:
        return constant % divisor
    # (g*x + k) % (g*c) == g * ((x + k // g) % c) + k % g
    common = gcd(divisor, *[c for _, c in rest])
    if common > 1:
        reduced = from_sorted_terms([(m, c // common) for m, c in rest], constant // common)
        return combine(((remainder(reduced, divisor // common), common),), constant % common)
    dividend = from_sorted_terms(rest, constant % divisor)
    low, high = natural_bounds(dividend)
    if low is not None and high is not None and low // divisor == high // divisor:
        return add(dividend, -(low // divisor) * divisor)
    return Mod(dividend, divisor)


def _reduce(dividend: Known, divisor: Expr) -> tuple[Known, Known, Known, Known]:
    """Write `dividend / divisor` as `whole + (common * rest) / (common * smaller)`."""
    if (exact := divide_exactly(dividend, divisor)) is not None:
        return exact, 0, divisor, 1
    parts = [divide_exactly(multiply(m, c), divisor) for m, c in terms_of(dividend)[0]]
    whole = combine((part, 1) for part in parts if part is not None)
    rest = subtract(dividend, multiply(whole, divisor))
    common = common_factor(rest, divisor)
    if common == 1:
        return whole, rest, divisor, 1
    return whole, floor_divide(rest, common), floor_divide(divisor, common), common
