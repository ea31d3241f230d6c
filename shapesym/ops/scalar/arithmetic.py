"""Operators on single elements of symbolic data, whatever their dtype."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import TypeAlias

from shapesym import dims
from shapesym.dims import FALSE, TRUE, UNKNOWN, Condition, Dim, Expr, Truth, all_of, any_of, ge, le
from shapesym.dims.floats import Float, computed_float
from shapesym.dims.polynomial import terms_of
from shapesym.facts import Facts
from shapesym.limits import MAX_EXPONENT, MAX_SIZE_BITS
from shapesym.ops.scalar import floats
from shapesym.values import Element, Ratio
from shapesym.values.elements import INTEGER_RANGES

# Takes the facts, the operands' dtype and one element of each operand.
Scalar: TypeAlias = Callable[..., Element]

_INTEGER = (int, Expr)
_FLOAT = (Fraction, Float, Ratio)
_HEADROOM = 256  # a formula whose constant is within this factor of a dtype's end may overflow it


def fitted(facts: Facts, value: Dim, dtype: str | None) -> Dim:
    """An integer as a dtype holds it. Formulas are taken to fit int32 and int64."""
    if dtype not in INTEGER_RANGES and type(value) is int and value.bit_length() > MAX_SIZE_BITS:
        return UNKNOWN  # nothing wraps it, so repeated squaring would fill the memory
    if dtype not in INTEGER_RANGES or isinstance(value, dims.Unknown):
        return value
    low, high = INTEGER_RANGES[dtype]
    if isinstance(value, int):
        return (value - low) % (high - low + 1) + low
    if dtype in ("int32", "int64"):
        terms, constant = terms_of(value)
        largest = max(abs(constant), *[abs(coefficient) for _, coefficient in terms])
        if largest < high // _HEADROOM:
            return value
    fits = all_of(ge(value, low), TRUE if dtype == "uint64" else le(value, high))
    return value if facts.proves(fits) else UNKNOWN


def _nonzero(facts: Facts, divisor: Dim) -> None:
    facts.require(dims.ne(divisor, 0), "an integer is divided by {}", divisor)


def truncated_quotient(facts: Facts, a: Dim, b: Dim) -> Dim:
    """`a / b` rounded toward zero, for `b != 0`."""
    if facts.proves(ge(b, 0)):
        same_sign = ge(a, 0)
    else:
        same_sign = any_of(all_of(ge(a, 0), ge(b, 0)), all_of(le(a, 0), le(b, 0)))
    if facts.proves(same_sign):
        return a // b
    return -(-a // b) if facts.proves(le(a * b, 0)) else dims.select(same_sign, a // b, -(-a // b))


def _quotient(facts: Facts, a: Dim, b: Dim) -> Dim:
    _nonzero(facts, b)
    return truncated_quotient(facts, a, b)


def _truncated_remainder(facts: Facts, a: Dim, b: Dim) -> Dim:
    if facts.proves(ge(b, 1)):
        return facts.simplify(dims.select(ge(a, 0), a % b, -(-a % b)))
    return a - b * _quotient(facts, a, b)


def add(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a + b`."""
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        return fitted(facts, a + b, dtype)
    return floats.apply("+", dtype, a, b)


def subtract(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a - b`."""
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        return fitted(facts, a - b, dtype)
    return floats.apply("-", dtype, a, b)


def multiply(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a * b`."""
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        return fitted(facts, a * b, dtype)
    return floats.apply("*", dtype, a, b)


def divide(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a / b`. Integers round toward zero, as in C."""
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        return fitted(facts, _quotient(facts, a, b), dtype)
    return floats.apply("/", dtype, a, b)


def floor_divide(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a // b` of integers, as in Python."""
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        _nonzero(facts, b)
        return fitted(facts, a // b, dtype)
    return UNKNOWN


def remainder(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a % b` of integers, with the sign of the divisor as in Python."""
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        _nonzero(facts, b)
        return fitted(facts, a % b, dtype)
    return UNKNOWN


def truncated_remainder(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """The remainder with the sign of the dividend, as in C."""
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        return fitted(facts, _truncated_remainder(facts, a, b), dtype)
    return floats.truncated_remainder(a, b, dtype)


def power(facts: Facts, dtype: str | None, base: Element, exponent: Element) -> Element:
    if exponent == Fraction(1, 2):
        return square_root(facts, dtype, base)
    if not isinstance(exponent, (int, Fraction)) or exponent not in range(MAX_EXPONENT):
        return UNKNOWN
    if isinstance(base, _INTEGER):
        # Runtimes go through float64, which is exact only this far.
        result = base ** int(exponent)
        too_large = abs(result) > 1 << 53 if isinstance(result, int) else exponent > 3
        return UNKNOWN if too_large or fitted(facts, result, dtype) != result else result
    if isinstance(base, Fraction):
        exact = base ** int(exponent)
        return exact if computed_float(exact, dtype) == exact else UNKNOWN
    if exponent == 2:
        return floats.apply("*", dtype, base, base)
    return base if exponent == 1 else UNKNOWN


def minimum(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`min(a, b)`."""
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        return dims.minimum(a, b)
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return min(a, b)
    return floats.apply("min", dtype, a, b)


def maximum(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`max(a, b)`."""
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        return dims.maximum(a, b)
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return max(a, b)
    return floats.apply("max", dtype, a, b)


def negative(facts: Facts, dtype: str | None, a: Element) -> Element:
    """`-a`."""
    return fitted(facts, -a, dtype) if isinstance(a, _INTEGER) else floats.apply("neg", dtype, a)


def absolute(facts: Facts, dtype: str | None, a: Element) -> Element:
    """`abs(a)`."""
    return maximum(facts, dtype, a, negative(facts, dtype, a))


def relu(facts: Facts, dtype: str | None, a: Element) -> Element:
    return maximum(facts, dtype, a, 0 if isinstance(a, _INTEGER) else Fraction(0))


def sign(facts: Facts, dtype: str | None, a: Element) -> Element:
    return dims.maximum(dims.minimum(a, 1), -1) if isinstance(a, _INTEGER) else UNKNOWN


def floor(facts: Facts, dtype: str | None, a: Element) -> Element:
    return a if isinstance(a, _INTEGER) else floats.apply("floor", dtype, a)


def ceil(facts: Facts, dtype: str | None, a: Element) -> Element:
    return a if isinstance(a, _INTEGER) else floats.apply("ceil", dtype, a)


def round_to_even(facts: Facts, dtype: str | None, a: Element) -> Element:
    return a if isinstance(a, _INTEGER) else floats.apply("round", dtype, a)


def reciprocal(facts: Facts, dtype: str | None, a: Element) -> Element:
    return floats.apply("/", dtype, Fraction(1), a)


def square_root(facts: Facts, dtype: str | None, a: Element) -> Element:
    return floats.apply("sqrt", dtype, a)


def greater_equal(facts: Facts, dtype: str | None, a: Element, b: Element) -> Truth:
    """The condition `a >= b`."""
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        return ge(a, b)
    return floats.at_least(facts, a, b)


def less(facts: Facts, dtype: str | None, a: Element, b: Element) -> Truth:
    """The condition `a < b`."""
    return ~greater_equal(facts, dtype, a, b)


def equal(facts: Facts, dtype: str | None, a: Element, b: Element) -> Truth:
    """The condition `a == b`."""
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        return dims.eq(a, b)
    if isinstance(a, Condition) and isinstance(b, Condition):
        return a & b | ~a & ~b
    return all_of(greater_equal(facts, dtype, a, b), greater_equal(facts, dtype, b, a))


def not_equal(facts: Facts, dtype: str | None, a: Element, b: Element) -> Truth:
    """The condition `a != b`."""
    return ~equal(facts, dtype, a, b)


def truth(item: Element) -> Truth:
    """An element of a bool tensor."""
    return item if isinstance(item, Condition) else UNKNOWN


def logical_and(facts: Facts, dtype: str | None, a: Element, b: Element) -> Truth:
    """`a and b`."""
    return all_of(truth(a), truth(b))


def logical_or(facts: Facts, dtype: str | None, a: Element, b: Element) -> Truth:
    """`a or b`."""
    return any_of(truth(a), truth(b))


def logical_not(facts: Facts, dtype: str | None, a: Element) -> Truth:
    """`not a`."""
    return ~truth(a)


def where(facts: Facts, dtype: str | None, test: Element, a: Element, b: Element) -> Element:
    """`a if test else b`."""
    if test is TRUE or test is FALSE or a == b:
        return a if test is TRUE else b
    if isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        return dims.select(truth(test), a, b)
    if isinstance(a, Condition) and isinstance(b, Condition):
        return any_of(all_of(truth(test), a), all_of(~truth(test), b))
    return floats.apply("where", dtype, truth(test), a, b)


def cast(facts: Facts, item: Element, dtype: str | None) -> Element:
    """An element as one of another dtype. Floats truncate toward zero."""
    if dtype == "bool":
        zero = Fraction(0) if isinstance(item, _FLOAT) else 0
        return item if isinstance(item, Condition) else not_equal(facts, None, item, zero)
    if isinstance(item, Condition):
        item = dims.select(item, 1, 0)
    if dtype is None or dtype not in INTEGER_RANGES:
        return floats.apply("cast", dtype, item)
    if isinstance(item, _INTEGER):
        return fitted(facts, item, dtype)
    whole = truncated_quotient(facts, *floats.exact_parts(facts, item))
    if whole is UNKNOWN:
        return floats.named_integer(facts, item, dtype)
    return whole if fitted(facts, whole, dtype) == whole else UNKNOWN  # out of range is undefined
