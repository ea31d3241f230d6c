"""Operators that work element by element, with NumPy's broadcasting."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from shapesym.dims import UNKNOWN, Expr, Known, any_of, eq, ge
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops import index_ranges
from shapesym.ops.operands import (
    Tensors,
    broadcast_elements,
    can_hold_data,
    equal_shapes,
    extremes_of,
    flat_tensors,
    long_axes,
    shared_dtype,
)
from shapesym.ops.scalar import arithmetic, bits
from shapesym.ops.scalar.arithmetic import Scalar
from shapesym.values import Tensor, broadcast_shapes

Unary = Callable[[Facts, Tensor], Tensor]
Binary = Callable[[Facts, Tensor, Tensor], Tensor]


def identity(facts: Facts, x: Tensor) -> Tensor:
    """The operand itself, with its data."""
    return x


def like(facts: Facts, x: Tensor, *others: Tensor | None) -> Tensor:
    """The shape and the dtype of the first operand, as an activation or a normalisation gives."""
    return x.like(x.dtype)


def elementwise(facts: Facts, *tensors: Tensor, dtype: str | None = None) -> Tensor:
    """The operands broadcast together. The result has `dtype`, or else the one they all have."""
    return _map(facts, None, tensors, dtype or shared_dtype(*tensors))


def _map(
    facts: Facts, scalar: Scalar | None, operands: tuple[Tensor, ...], dtype: str | None
) -> Tensor:
    if not operands:
        raise ShapeError("there is no operand")
    shape = operands[0].shape
    for operand in operands[1:]:
        shape = broadcast_shapes(facts, shape, operand.shape)
    if shape is None:
        shaped = [operand for operand in operands if operand.shape != ()]
        if all(operand.shape_name is shaped[0].shape_name for operand in shaped):
            return Tensor(None, dtype, shape_name=shaped[0].shape_name)
    elif scalar and any(operand.data for operand in operands) and can_hold_data(shape):
        rows = zip(*[broadcast_elements(operand, shape) for operand in operands], strict=True)
        return Tensor(shape, dtype, [scalar(facts, dtype, *row) for row in rows])
    return Tensor(shape, dtype)


def _unary(name: str, scalar: Scalar, doc: str) -> Unary:
    def operator(facts: Facts, x: Tensor) -> Tensor:
        return _map(facts, scalar, (x,), x.dtype)

    operator.__name__ = operator.__qualname__ = name
    operator.__doc__ = doc
    return operator


def _binary(name: str, scalar: Scalar, doc: str, dtype: str | None = None) -> Binary:
    def operator(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
        shared = shared_dtype(a, b)
        return _map(facts, scalar, (a, b), dtype or shared)

    operator.__name__ = operator.__qualname__ = name
    operator.__doc__ = doc
    return operator


def _shifted(facts: Facts, result: Tensor, a: Tensor, b: Tensor, sign: int) -> Tensor:
    """Carry the extremes through `a + sign*b`, where every pair of elements meets."""
    if result.data or (a.extremes is None and b.extremes is None):
        return result
    left, right = extremes_of(a), extremes_of(b)
    if left is None or right is None:
        return result
    if left[0] != left[1] and right[0] != right[1] and not _is_outer(a, b):
        return index_ranges.summed(result, a, b, sign)
    low, high = right if sign > 0 else right[::-1]
    ends: tuple[Known, Known] = (left[0] + sign * low, left[1] + sign * high)
    step = None
    if right[0] == right[1] and long_axes(result.shape) == long_axes(a.shape):
        step = a.step
    elif left[0] == left[1] and long_axes(result.shape) == long_axes(b.shape):
        step = b.step and sign * b.step
    if any(arithmetic.fitted(facts, end, result.dtype) != end for end in ends):
        return result
    return Tensor(result.shape, result.dtype, extremes=ends, step=step)


def _is_outer(a: Tensor, b: Tensor) -> bool:
    """Whether at most one of two operands varies along each axis, as in `column + row`."""
    if a.shape is None or b.shape is None:
        return False
    return all(1 in pair for pair in zip(a.shape[::-1], b.shape[::-1], strict=False))


def multiply(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """`a * b`."""
    result = _map(facts, arithmetic.multiply, (a, b), shared_dtype(a, b))
    for x, factor in ((a, b), (b, a)):
        if x.extremes and x.dtype == "int64" and factor.data and len(factor.data) == 1:
            (stride,) = factor.data
            if isinstance(stride, (int, Expr)) and facts.proves(ge(stride, 0)):
                ends = [end * stride for end in x.extremes]
                step = x.step * stride if x.step and isinstance(stride, int) else None
                return Tensor(result.shape, x.dtype, extremes=ends, step=step)
    return result


def add(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """`a + b`."""
    return _shifted(facts, _map(facts, arithmetic.add, (a, b), shared_dtype(a, b)), a, b, 1)


def subtract(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """`a - b`."""
    return _shifted(facts, _map(facts, arithmetic.subtract, (a, b), shared_dtype(a, b)), a, b, -1)


# For an operator whose result never falls as one operand rises, while the other is fixed.
def _rising(name: str, scalar: Scalar, doc: str, *, is_division: bool = False) -> Binary:
    def operator(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
        result = _map(facts, scalar, (a, b), shared_dtype(a, b))
        x, other = (a, b) if is_division or a.extremes else (b, a)
        if x.extremes is None or (fixed := index_ranges.only_value(other)) is UNKNOWN:
            return result
        if is_division and not facts.proves(ge(fixed, 1)):
            return result
        return index_ranges.mapped(result, x, lambda end: scalar(facts, x.dtype, end, fixed))

    operator.__name__ = operator.__qualname__ = name
    operator.__doc__ = doc
    return operator


def remainder(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """`a % b`, with the sign of `b`, as in Python."""
    result = _map(facts, arithmetic.remainder, (a, b), shared_dtype(a, b))
    return index_ranges.wrapped(facts, result, a, b) if a.extremes else result


def truncated_remainder(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """`a % b`, with the sign of `a`."""
    if a.extremes and facts.proves(ge(a.extremes[0], 0) & ge(index_ranges.only_value(b), 0)):
        return remainder(facts, a, b)
    return _map(facts, arithmetic.truncated_remainder, (a, b), shared_dtype(a, b))


divide = _rising(
    "divide",
    arithmetic.divide,
    "`a / b`, which for integers rounds toward zero, as in C.",
    is_division=True,
)
floor_divide = _rising(
    "floor_divide", arithmetic.floor_divide, "`a // b`, as in Python.", is_division=True
)
shift_left = _binary("shift_left", bits.shift_left, "`a << b`.")
shift_right = _binary("shift_right", bits.shift_right, "`a >> b`.")
bitwise_and = _binary("bitwise_and", bits.bitwise_and, "`a & b`.")
bitwise_or = _binary("bitwise_or", bits.bitwise_or, "`a | b`.")
bitwise_xor = _binary("bitwise_xor", bits.bitwise_xor, "`a ^ b`.")
minimum = _rising("minimum", arithmetic.minimum, "The lesser of `a` and `b`.")
maximum = _rising("maximum", arithmetic.maximum, "The greater of `a` and `b`.")
equal = _binary("equal", arithmetic.equal, "`a == b`.", "bool")
not_equal = _binary("not_equal", arithmetic.not_equal, "`a != b`.", "bool")
logical_and = _binary("logical_and", arithmetic.logical_and, "`a and b`.", "bool")
logical_or = _binary("logical_or", arithmetic.logical_or, "`a or b`.", "bool")

negative = _unary("negative", arithmetic.negative, "`-x`.")
absolute = _unary("absolute", arithmetic.absolute, "`abs(x)`.")
sign = _unary("sign", arithmetic.sign, "-1, 0 or 1.")
relu = _unary("relu", arithmetic.relu, "`max(x, 0)`.")
floor = _unary("floor", arithmetic.floor, "`x` rounded down.")
ceil = _unary("ceil", arithmetic.ceil, "`x` rounded up.")
round_to_even = _unary(
    "round_to_even", arithmetic.round_to_even, "`x` rounded to the nearest, ties to even."
)
reciprocal = _unary("reciprocal", arithmetic.reciprocal, "`1 / x`.")
square_root = _unary("square_root", arithmetic.square_root, "The square root of `x`.")


def less(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """`a < b`."""
    shared_dtype(a, b)
    result = _map(facts, arithmetic.less, (a, b), "bool")
    return index_ranges.compared(result, a, b) if a.step or b.step else result


def greater(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """`a > b`."""
    return less(facts, b, a)


def greater_equal(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """`a >= b`."""
    if a.step or b.step:  # of integers, none of which is NaN
        return logical_not(facts, less(facts, a, b))
    shared_dtype(a, b)
    return _map(facts, arithmetic.greater_equal, (a, b), "bool")


def less_equal(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """`a <= b`."""
    return greater_equal(facts, b, a)


def logical_not(facts: Facts, x: Tensor) -> Tensor:
    """`not x`."""
    if x.true_count is not None:
        return index_ranges.complement(x)
    return _map(facts, arithmetic.logical_not, (x,), x.dtype)


def power(facts: Facts, base: Tensor, exponent: Tensor) -> Tensor:
    """`base ** exponent`, in the dtype of the base."""
    return _map(facts, arithmetic.power, (base, exponent), base.dtype)


def where(facts: Facts, test: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """`a if test else b`."""
    result = _map(facts, arithmetic.where, (test, a, b), shared_dtype(a, b))
    has_range = a.extremes or b.extremes or test.step
    return index_ranges.chosen(facts, result, test, a, b) if has_range else result


def cast(facts: Facts, x: Tensor, dtype: str | None) -> Tensor:
    """`x` in another dtype. A float becomes an integer by truncation."""
    if dtype == x.dtype and dtype is not None:
        return x
    if x.data is not None:
        return Tensor(x.shape, dtype, [arithmetic.cast(facts, item, dtype) for item in x.data])
    ends = x.extremes if dtype in ("int32", "int64") else None
    if ends and all(arithmetic.fitted(facts, end, dtype) == end for end in ends):
        return Tensor(x.shape, dtype, extremes=x.extremes, step=x.step)
    return x.like(dtype)


def add_n(facts: Facts, tensors: Tensors) -> Tensor:
    """The sum of tensors that all have one shape."""
    flat = flat_tensors(tensors)
    if flat is None:
        return Tensor(None)
    if not flat:
        raise ShapeError("there is no tensor to add")
    shape = reduce(lambda a, b: equal_shapes(facts, a, b), [tensor.shape for tensor in flat])
    summed = reduce(lambda a, b: add(facts, a, b), flat)
    return summed if summed.shape == shape else Tensor(shape, summed.dtype)


def broadcast_onto(facts: Facts, x: Tensor, *others: Tensor | None) -> Tensor:
    """Like `x`, whose shape each other operand must broadcast to without changing it."""
    for other in others:
        if x.shape is None or other is None or other.shape is None:
            continue
        if len(other.shape) > len(x.shape):
            raise ShapeError(f"rank {len(other.shape)} does not broadcast to {len(x.shape)}")
        for size, own in zip(reversed(other.shape), reversed(x.shape), strict=False):
            if size != own and UNKNOWN not in (size, own):
                fits = any_of(eq(size, 1), eq(size, own))
                facts.require(fits, "cannot broadcast {} to {}", size, own)
    return x.like(x.dtype)


def zip_elements(
    facts: Facts, scalar: Scalar | None, *operands: Tensor, dtype: str | None
) -> Tensor:
    """`scalar` on the elements of tensors that must have one shape, with no broadcasting."""
    shape = reduce(lambda a, b: equal_shapes(facts, a, b), [x.shape for x in operands])
    if scalar is None or shape is None or not can_hold_data(shape):
        return Tensor(shape, dtype)
    rows = zip(*[broadcast_elements(x, shape) for x in operands], strict=True)
    return Tensor(shape, dtype, [scalar(facts, operands[-1].dtype, *row) for row in rows])
