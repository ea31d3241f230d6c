"""Operators that read the bits of an integer, which is held as its two's complement value."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce

from shapesym.dims import UNKNOWN, Condition, Dim, Expr, all_of, any_of, ge, lt, ne, select
from shapesym.facts import Facts
from shapesym.ops import scalars
from shapesym.ops.movement import is_small, stretched
from shapesym.ops.operands import equal_shapes
from shapesym.ops.scalars import Scalar, fitted
from shapesym.values import Element, Tensor
from shapesym.values.elements import INTEGER_RANGES

_INTEGER = (int, Expr)


def zipped(facts: Facts, scalar: Scalar | None, *operands: Tensor, dtype: str | None) -> Tensor:
    """`scalar` on the elements of tensors that must have one shape, with no broadcasting."""
    shape = reduce(lambda a, b: equal_shapes(facts, a, b), [x.shape for x in operands])
    if scalar is None or shape is None or not is_small(shape):
        return Tensor(shape, dtype)
    rows = zip(*[stretched(x, shape) for x in operands], strict=True)
    return Tensor(shape, dtype, [scalar(facts, operands[-1].dtype, *row) for row in rows])


def choose(facts: Facts, test: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """`a if test else b`, by element. A scalar test picks a whole tensor, of either shape."""
    if test.shape != () or a.shape == b.shape == ():
        return zipped(facts, scalars.where, test, a, b, dtype=a.dtype)
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
        return Tensor(None, a.dtype)
    holds = scalars.truth(stretched(test, ())[0])
    pairs = zip(a.shape, b.shape, strict=True)
    return Tensor([x if x == y else select(holds, x, y) for x, y in pairs], a.dtype)


def _width(dtype: str | None) -> int:
    low, high = INTEGER_RANGES[dtype or "int64"]
    return (high - low).bit_length()


def _on_integers(compute: Callable[[Facts, str, Dim, Dim], Element]) -> Scalar:
    def scalar(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
        if dtype in INTEGER_RANGES and isinstance(a, _INTEGER) and isinstance(b, _INTEGER):
            return compute(facts, dtype, a, b)
        return UNKNOWN

    return scalar


def ceil_divide(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    if not isinstance(a, _INTEGER):
        return UNKNOWN
    # Only the result need fit the dtype, not `-a`.
    return scalars.negative(facts, dtype, scalars.floor_divide(facts, None, -a, b))


def unsigned(signed: Scalar) -> Scalar:
    """The operator on operands that are read as unsigned. It is known where none is negative."""

    def compute(facts: Facts, dtype: str, a: Dim, b: Dim) -> Element:
        if isinstance(a, int) and isinstance(b, int):
            span = 1 << _width(dtype)
            return signed(facts, dtype, a % span, b % span)
        alike, result = all_of(ge(a, 0), ge(b, 0)), signed(facts, dtype, a, b)
        if facts.proves(alike) or not isinstance(result, _INTEGER):
            return result
        return select(alike, result, facts.symbols.new("d", facts.origin))

    return _on_integers(compute)


@_on_integers
def below(facts: Facts, dtype: str, a: Dim, b: Dim) -> Element:
    """`a < b` as unsigned, where every negative number lies above the others."""
    return any_of(all_of(lt(a, b), any_of(ge(a, 0), lt(b, 0))), all_of(ge(a, 0), lt(b, 0)))


def unsigned_minimum(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    return scalars.where(facts, dtype, below(facts, dtype, a, b), a, b)


def unsigned_maximum(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    return scalars.where(facts, dtype, below(facts, dtype, a, b), b, a)


def _shift(by_power: Scalar) -> Scalar:
    def compute(facts: Facts, dtype: str, a: Dim, count: Dim) -> Element:
        if isinstance(count, int) and 0 <= count < _width(dtype):
            return by_power(facts, dtype, a, 1 << count)
        return UNKNOWN

    return _on_integers(compute)


shift_left = _shift(scalars.multiply)
shift_right = _shift(scalars.floor_divide)
unsigned_shift_right = _shift(unsigned(scalars.floor_divide))


def _bitwise(on_constants: Callable[[int, int], int], on_truths: Scalar) -> Scalar:
    def scalar(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
        if dtype == "bool":
            return on_truths(facts, dtype, a, b)
        return on_constants(a, b) if isinstance(a, int) and isinstance(b, int) else UNKNOWN

    return scalar


bit_or = _bitwise(operator.or_, scalars.logical_or)
bit_xor = _bitwise(operator.xor, scalars.not_equal)
_plain_and = _bitwise(operator.and_, scalars.logical_and)


def bit_and(facts: Facts, dtype: str | None, a: Element, b: Element) -> Element:
    for value, mask in ((a, b), (b, a)):
        if isinstance(value, Expr) and isinstance(mask, int):
            if mask >= 0 and (mask + 1).bit_count() == 1:
                return value % (mask + 1)
            if mask < 0 and mask.bit_count() == 1:
                return value // -mask * -mask
    return _plain_and(facts, dtype, a, b)


def resize(facts: Facts, x: Tensor, dtype: str | None, *, signed: bool = True) -> Tensor:
    """Integers at another width: cut to their low bits, or extended with their sign or zeros."""

    def scalar(facts: Facts, source: str | None, item: Element) -> Element:
        if isinstance(item, Condition):
            item = select(item, -1 if signed else 1, 0)
        elif not isinstance(item, _INTEGER) or source not in INTEGER_RANGES:
            return UNKNOWN
        elif not signed and not facts.proves(ge(item, 0)):
            item = select(ge(item, 0), item, item + (1 << _width(source)))
        return ne(item % 2, 0) if dtype == "bool" else fitted(facts, item, dtype)

    return zipped(facts, scalar, x, dtype=dtype)
