"""Operators that read the bits of an integer, which is held as its two's complement value."""

from __future__ import annotations

import operator
from collections.abc import Callable

from shapesym.dims import UNKNOWN, Dim, Expr, all_of, any_of, ge, lt, select
from shapesym.facts import Facts
from shapesym.ops.scalar import arithmetic
from shapesym.ops.scalar.arithmetic import Scalar
from shapesym.values import Element
from shapesym.values.elements import INTEGER_RANGES

_INTEGER = (int, Expr)


def bit_width(dtype: str | None) -> int:
    """The number of bits in an integer dtype."""
    low, high = INTEGER_RANGES[dtype or "int64"]
    return (high - low).bit_length()


def _on_integers(compute: Callable[[Facts, str, Dim, Dim], Element]) -> Scalar:
    def scalar(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
        if dtype in INTEGER_RANGES and isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
            return compute(facts, dtype, a, b)
        return UNKNOWN

    return scalar


def ceil_divide(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a / b` rounded up."""
    if not isinstance(a, _INTEGER):
        return UNKNOWN
    # Only the result need fit the dtype, not `-a`.
    return arithmetic.negative(facts, dtype, arithmetic.floor_divide(facts, None, -a, b))


def unsigned(signed: Scalar) -> Scalar:
    """The operator on operands that are read as unsigned. It is known where none is negative."""

    def compute(facts: Facts, dtype: str, a: Dim, b: Dim) -> Element:
        if isinstance(a, int) and isinstance(b, int):
            span = 1 << bit_width(dtype)
            return signed(facts, dtype, a % span, b % span)
        alike, result = all_of(ge(a, 0), ge(b, 0)), signed(facts, dtype, a, b)
        if facts.proves(alike) or not isinstance(result, _INTEGER):
            return result
        return select(alike, result, facts.fresh_element())

    return _on_integers(compute)


@_on_integers
def unsigned_less(facts: Facts, dtype: str, a: Dim, b: Dim) -> Element:
    """`a < b` as unsigned, where every negative number lies above the others."""
    return any_of(all_of(lt(a, b), any_of(ge(a, 0), lt(b, 0))), all_of(ge(a, 0), lt(b, 0)))


def unsigned_minimum(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """The lesser of `a` and `b`, read as unsigned."""
    return arithmetic.where(facts, dtype, unsigned_less(facts, dtype, a, b), a, b)


def unsigned_maximum(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """The greater of `a` and `b`, read as unsigned."""
    return arithmetic.where(facts, dtype, unsigned_less(facts, dtype, a, b), b, a)


def _shift(by_power: Scalar) -> Scalar:
    def compute(facts: Facts, dtype: str, a: Dim, count: Dim) -> Element:
        if isinstance(count, int) and 0 <= count < bit_width(dtype):
            return by_power(facts, dtype, a, 1 << count)
        return UNKNOWN

    return _on_integers(compute)


shift_left = _shift(arithmetic.multiply)
shift_right = _shift(arithmetic.floor_divide)  # arithmetic: it keeps the sign
unsigned_shift_right = _shift(unsigned(arithmetic.floor_divide))  # logical: it shifts in zeros


def _bitwise(on_constants: Callable[[int, int], int], on_truths: Scalar) -> Scalar:
    def scalar(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
        if dtype == "bool":
            return on_truths(facts, dtype, a, b)
        return on_constants(a, b) if isinstance(a, int) and isinstance(b, int) else UNKNOWN

    return scalar


bitwise_or = _bitwise(operator.or_, arithmetic.logical_or)
bitwise_xor = _bitwise(operator.xor, arithmetic.not_equal)
_plain_and = _bitwise(operator.and_, arithmetic.logical_and)


def bitwise_and(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a & b`. It has a formula where one side keeps or clears the low bits of the other."""
    for value, mask in ((a, b), (b, a)):
        if isinstance(value, Expr) and isinstance(mask, int):
            if mask >= 0 and (mask + 1).bit_count() == 1:
                return value % (mask + 1)
            if mask < 0 and mask.bit_count() == 1:
                return value // -mask * -mask
    return _plain_and(facts, dtype, a, b)
