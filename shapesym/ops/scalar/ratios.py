"""Floats as ratios of dims, at sizes so small that rounding changes no integer part."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from math import isqrt, prod
from typing import Any, cast

from shapesym.dims import FALSE, TRUE, UNKNOWN, Condition, Dim, Known, Truth, Unknown, ge
from shapesym.dims.floats import SIGNIFICAND_BITS, computed_float
from shapesym.dims.normal_form import choose, conjoin, is_non_negative, is_zero
from shapesym.dims.polynomial import common_factor, factors_of, terms_of
from shapesym.dims.traversal import value_at
from shapesym.facts import Facts
from shapesym.limits import ORDINARY_SIZE
from shapesym.values import Element, Ratio


def _ratio(item: Element) -> Ratio | None:
    if isinstance(item, Fraction):
        return Ratio(item.numerator, item.denominator)
    return item if isinstance(item, Ratio) else None


def quotient(numerator: Known, denominator: Known, dtype: str | None, *given: Condition) -> Element:
    """The float that an operation gives whose true result is `numerator / denominator`."""
    if dtype not in SIGNIFICAND_BITS:
        return UNKNOWN
    common = common_factor(numerator, denominator)
    numerator, denominator = numerator // common, denominator // common
    provided = conjoin(given)
    if isinstance(numerator, int) and isinstance(denominator, int) and provided is TRUE:
        return computed_float(Fraction(numerator, denominator), dtype)
    # Below this limit, rounding moves the ratio by less than 1 / denominator.
    limit = (1 << SIGNIFICAND_BITS[dtype]) - 1
    dyadic = isinstance(denominator, int) and denominator.bit_count() == 1
    small = [limit + dyadic - numerator, limit + dyadic + numerator, limit + 1 - denominator]
    provided = conjoin([provided, *map(is_non_negative, small)])
    return UNKNOWN if provided is FALSE else Ratio(numerator, denominator, provided, not dyadic)


def _binary(
    exact: Callable[[Any, Any, Any, Any], tuple[Known, Known]],
) -> Callable[[Element, Element, str | None], Element]:
    def operation(left: Element, right: Element, dtype: str | None) -> Element:
        a, b = _ratio(left), _ratio(right)
        if a is None or b is None or a.rounded or b.rounded:
            return UNKNOWN
        top, bottom = exact(a.numerator, a.denominator, b.numerator, b.denominator)
        if isinstance(bottom, int) and bottom < 0:
            top, bottom = -top, -bottom
        positive = is_non_negative(bottom - 1)
        if positive is FALSE:
            return UNKNOWN
        return quotient(top, bottom, dtype, a.provided, b.provided, positive)

    return operation


_exact_sum = _binary(lambda p, q, r, s: (p * s + r * q, q * s))
multiply = _binary(lambda p, q, r, s: (p * r, q * s))
divide = _binary(lambda p, q, r, s: (p * s, q * r))
_remainder = _binary(lambda p, q, r, s: (p * s - r * q * _truncated(p * s, r * q), q * s))


def truncated_remainder(left: Element, right: Element, dtype: str | None) -> Element:
    """C's `fmod`. By 0 that is NaN, so the result holds only where the divisor is not 0."""
    if (divisor := _ratio(right)) is None:
        return UNKNOWN
    provided = conjoin([divisor.provided, ~is_zero(divisor.numerator)])
    if provided is FALSE:
        return UNKNOWN
    guarded = Ratio(divisor.numerator, divisor.denominator, provided, divisor.rounded)
    return _remainder(left, guarded, dtype)


def _truncated(a: Known, b: Known) -> Known:
    return choose(is_non_negative(a * b), a // b, -(-a // b))


def add(left: Element, right: Element, dtype: str | None) -> Element:
    if (pair := _rounded_and_whole(left, right)) is None:
        return _exact_sum(left, right, dtype)
    ratio, whole = pair
    return _kept_apart(ratio, ratio.numerator + whole * ratio.denominator, dtype)


def subtract(left: Element, right: Element, dtype: str | None) -> Element:
    return add(left, negated(right), dtype)


def _rounded_and_whole(left: Element, right: Element) -> tuple[Ratio, int] | None:
    for one, other in ((left, right), (right, left)):
        is_whole = isinstance(other, Fraction) and other.denominator == 1
        if isinstance(one, Ratio) and one.rounded and is_whole:
            return one, cast(Fraction, other).numerator
    return None


def _kept_apart(ratio: Ratio, numerator: Known, dtype: str | None) -> Element:
    """A rounded ratio with a new numerator, provided that it still rounds to the right integer.

    A ratio `p/q` that is not a multiple of 1/2 is at least `1/(2*q)` from one. While
    `abs(p) + q <= 2**(bits - 2)` a float lies in that gap, and rounding never passes a float. So in
    float32, `floor(n/3 + 1)` is `(n + 3) // 3` for `n + 6 <= 2**22`.
    """
    if dtype not in SIGNIFICAND_BITS:
        return UNKNOWN
    room = (1 << SIGNIFICAND_BITS[dtype] - 2) - ratio.denominator
    small = [room + sign * top for top in (ratio.numerator, numerator) for sign in (1, -1)]
    provided = conjoin([ratio.provided, *map(is_non_negative, small)])
    return UNKNOWN if provided is FALSE else Ratio(numerator, ratio.denominator, provided, True)


def either(pick: Callable[..., Dim], left: Element, right: Element, dtype: str | None) -> Element:
    """One of two floats, as `pick` chooses between their numerators over one denominator."""
    a, b = _ratio(left), _ratio(right)
    if a is None or b is None:
        return UNKNOWN
    top = pick(a.numerator * b.denominator, b.numerator * a.denominator)
    if isinstance(top, Unknown):
        return UNKNOWN
    if a.rounded or b.rounded:
        pair = _rounded_and_whole(left, right)
        return UNKNOWN if pair is None else _kept_apart(pair[0], top, dtype)
    return quotient(top, a.denominator * b.denominator, dtype, a.provided, b.provided)


def negated(item: Element) -> Element:
    if isinstance(item, Ratio):
        return Ratio(-item.numerator, item.denominator, item.provided, item.rounded)
    return -item if isinstance(item, Fraction) else UNKNOWN


def converted(item: Element, dtype: str | None) -> Element:
    """A float as one of another dtype."""
    ratio = _ratio(item)
    if ratio is None or ratio.rounded:
        return UNKNOWN
    return quotient(ratio.numerator, ratio.denominator, dtype, ratio.provided)


def floor(item: Element) -> Element:
    if isinstance(item, Ratio):
        return Ratio(item.numerator // item.denominator, 1, item.provided)
    return Fraction(item // 1) if isinstance(item, Fraction) else UNKNOWN


def ceil(item: Element) -> Element:
    return negated(floor(negated(item)))


def round_to_even(item: Element, dtype: str | None) -> Element:
    if isinstance(item, Ratio) and item.rounded:
        item = _kept_apart(item, item.numerator, dtype)
    if not isinstance(item, Ratio):
        return Fraction(round(item)) if isinstance(item, Fraction) else UNKNOWN
    up, twice = 2 * item.numerator + item.denominator, 2 * item.denominator
    tie_to_odd = choose(is_zero(up % (2 * twice) - twice), 1, 0)
    return Ratio(up // twice - tie_to_odd, 1, item.provided)


def square_root(item: Element) -> Element:
    """The root of a perfect square, such as `9/4` or `n*n`."""
    ratio = _ratio(item)
    if ratio is None or ratio.rounded:
        return UNKNOWN
    top, bottom = _root(ratio.numerator), _root(ratio.denominator)
    if top is None or bottom is None:
        return UNKNOWN
    if isinstance(top, int) and isinstance(bottom, int) and ratio.provided is TRUE:
        return Fraction(top, bottom)
    return Ratio(top, bottom, ratio.provided & is_non_negative(top))


def _root(square: Known) -> Known | None:
    terms, constant = terms_of(square)
    if len(terms) > 1:
        return None
    atoms, scale = (factors_of(terms[0][0]), terms[0][1]) if terms else ((), constant)
    root: Known = prod(atoms[::2], start=isqrt(abs(scale)))
    return root if root * root == square else None


def exact_parts(facts: Facts, item: Element) -> tuple[Dim, Dim]:
    """Numerator and denominator of a float, assuming the sizes to be small if that is needed."""
    ratio = _ratio(item)
    if ratio is None or not assume_small(facts, ratio.provided):
        return UNKNOWN, UNKNOWN
    return ratio.numerator, ratio.denominator


def assume_small(facts: Facts, provided: Truth) -> bool:
    """Whether a limit on sizes holds. It is assumed if it leaves room for ordinary ones."""
    provided = facts.simplify(provided)
    if isinstance(provided, Unknown):
        return False
    return provided is TRUE or (_leaves_room(provided) and facts.try_assume(provided))


def _leaves_room(condition: Condition) -> bool:
    try:
        return value_at(condition, {symbol.name: ORDINARY_SIZE for symbol in condition.symbols})
    except ArithmeticError:
        return False


def at_least(facts: Facts, a: Element, b: Element) -> Truth:
    """The condition `a >= b`."""
    for one, other in ((a, b), (b, a)):
        is_integer = isinstance(other, Fraction) and other.denominator == 1
        if isinstance(one, Ratio) and one.rounded and not is_integer:
            return UNKNOWN
    (p, q), (r, s) = exact_parts(facts, a), exact_parts(facts, b)
    return ge(p * s, r * q)
