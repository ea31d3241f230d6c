"""Float arithmetic on elements: exact or unknown, never nearly right."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from shapesym.dims import FALSE, TRUE, UNKNOWN, Condition, Dim, Known, Truth, Unknown, ge
from shapesym.dims.logic import conjoin, is_non_negative
from shapesym.dims.polynomial import common_factor
from shapesym.dims.traversal import value_at
from shapesym.facts import Facts
from shapesym.values import Element, Ratio
from shapesym.values.elements import SIGNIFICAND_BITS

# An assumption that sizes are small must leave room for every size to be this large.
ORDINARY_SIZE = 4096
_EXPONENT_LIMITS = {"float16": 14, "bfloat16": 126, "float32": 126, "float64": 1022}


def nearest(value: Fraction, dtype: str | None) -> Fraction | Unknown:
    """The float nearest to a number; `UNKNOWN` outside the normal range."""
    if dtype not in SIGNIFICAND_BITS:
        return UNKNOWN
    if not value:
        return value
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    if abs(exponent) > _EXPONENT_LIMITS[dtype]:
        return UNKNOWN
    unit = Fraction(2) ** (exponent + 1 - SIGNIFICAND_BITS[dtype])
    rounded = round(value / unit) * unit
    # Runtimes differ in when they round the half types, so those count only when exact.
    return rounded if rounded == value or SIGNIFICAND_BITS[dtype] >= 24 else UNKNOWN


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
        return nearest(Fraction(numerator, denominator), dtype)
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


add = _binary(lambda p, q, r, s: (p * s + r * q, q * s))
subtract = _binary(lambda p, q, r, s: (p * s - r * q, q * s))
multiply = _binary(lambda p, q, r, s: (p * r, q * s))
divide = _binary(lambda p, q, r, s: (p * s, q * r))


def either(pick: Callable[..., Dim], left: Element, right: Element, dtype: str | None) -> Element:
    """One of two floats, as `pick` chooses between their numerators over one denominator."""
    a, b = _ratio(left), _ratio(right)
    if a is None or b is None or a.rounded or b.rounded:
        return UNKNOWN
    top = pick(a.numerator * b.denominator, b.numerator * a.denominator)
    if isinstance(top, Unknown):
        return UNKNOWN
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


def exact_parts(facts: Facts, item: Element) -> tuple[Dim, Dim]:
    """Numerator and denominator of a float, assuming the sizes to be small if that is needed."""
    ratio = _ratio(item)
    if ratio is None:
        return UNKNOWN, UNKNOWN
    provided = facts.simplify(ratio.provided)
    if provided is TRUE or (_leaves_room(provided) and facts.try_assume(provided)):
        return ratio.numerator, ratio.denominator
    return UNKNOWN, UNKNOWN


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
