"""Operators that read the bits of an integer, which is held as its two's complement value."""

from __future__ import annotations

from collections.abc import Callable

from shapesym.dims import UNKNOWN, Expr, Known, all_of, any_of, derived, ge, lt, select
from shapesym.facts import Facts
from shapesym.ops.scalar import arithmetic
from shapesym.ops.scalar.arithmetic import Scalar
from shapesym.values import Element
from shapesym.values.elements import INTEGER_RANGES

_INTEGER = (int, Expr)
_MAX_RUNS = 2  # of a mask; each copies the formula, and the constant of a hash has a dozen


def bit_width(dtype: str | None) -> int:
    """The number of bits in an integer dtype."""
    low, high = INTEGER_RANGES[dtype or "int64"]
    return (high - low).bit_length()


def ceil_divide(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a / b` rounded up."""
    if not isinstance(a, _INTEGER):
        return UNKNOWN
    # Only the result need fit the dtype, not `-a`.
    return arithmetic.negative(facts, dtype, arithmetic.floor_divide(facts, None, -a, b))


def unsigned(signed: Scalar) -> Scalar:
    """The operator on operands that are read as unsigned. It is known where none is negative."""

    def scalar(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
        if not (dtype in INTEGER_RANGES and isinstance(a, _INTEGER) and isinstance(b, _INTEGER)):
            return UNKNOWN
        if isinstance(a, int) and isinstance(b, int):
            span = 1 << bit_width(dtype)
            return signed(facts, dtype, a % span, b % span)
        alike, result = all_of(ge(a, 0), ge(b, 0)), signed(facts, dtype, a, b)
        if facts.proves(alike) or not isinstance(result, _INTEGER):
            return result
        return select(alike, result, facts.fresh_element())

    return scalar


def unsigned_less(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a < b` as unsigned, where every negative number lies above the others."""
    if dtype in INTEGER_RANGES and isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
        return any_of(all_of(lt(a, b), any_of(ge(a, 0), lt(b, 0))), all_of(ge(a, 0), lt(b, 0)))
    return UNKNOWN


def unsigned_minimum(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """The lesser of `a` and `b`, read as unsigned."""
    return arithmetic.where(facts, dtype, unsigned_less(facts, dtype, a, b), a, b)


def unsigned_maximum(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """The greater of `a` and `b`, read as unsigned."""
    return arithmetic.where(facts, dtype, unsigned_less(facts, dtype, a, b), b, a)


def _shift(facts: Facts, dtype: str | None, a: Element, count: Element, by: Scalar) -> Element:
    if dtype in INTEGER_RANGES and isinstance(count, int) and 0 <= count < bit_width(dtype):
        return by(facts, dtype, a, 1 << count)
    return UNKNOWN


def shift_left(facts: Facts, dtype: str | None, a: Element, count: Element) -> Element:
    """`a << count`, for a constant count."""
    return _shift(facts, dtype, a, count, arithmetic.multiply)


def shift_right(facts: Facts, dtype: str | None, a: Element, count: Element) -> Element:
    """The arithmetic shift `a >> count`, which keeps the sign."""
    return _shift(facts, dtype, a, count, arithmetic.floor_divide)


def unsigned_shift_right(facts: Facts, dtype: str | None, a: Element, count: Element) -> Element:
    """The logical shift `a >> count`, which shifts in zeros."""
    return _shift(facts, dtype, a, count, unsigned(arithmetic.floor_divide))


def _masked(
    facts: Facts, dtype: str | None, a: Element, b: Element, apply: Callable[[Known, Known], Known]
) -> Element:
    if isinstance(a, int) and isinstance(b, int):
        return apply(a, b)
    for value, mask in ((a, b), (b, a)):
        if isinstance(value, Expr) and isinstance(mask, int) and _runs(mask) <= _MAX_RUNS:
            return arithmetic.fitted(facts, apply(value, mask), dtype)
    return UNKNOWN


def _runs(mask: int) -> int:
    """How many runs of ones a mask has, or of zeros if it is negative."""
    return (mask & ~(mask << 1)).bit_count() if mask >= 0 else _runs(~mask)


def bitwise_and(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a & b`. Of integers it has a formula if one is a simple mask."""
    if dtype == "bool":
        return arithmetic.logical_and(facts, dtype, a, b)
    return _masked(facts, dtype, a, b, derived.bitwise_and)


def bitwise_or(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a | b`. Of integers it has a formula if one is a simple mask."""
    if dtype == "bool":
        return arithmetic.logical_or(facts, dtype, a, b)
    return _masked(facts, dtype, a, b, derived.bitwise_or)


def bitwise_xor(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    """`a ^ b`. Of integers it has a formula if one is a simple mask."""
    if dtype == "bool":
        return arithmetic.not_equal(facts, dtype, a, b)
    return _masked(facts, dtype, a, b, derived.bitwise_xor)
