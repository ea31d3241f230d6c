"""Operators that make tensors: shapes as data, constants, ranges and grids."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from shapesym import UNKNOWN, Facts, Tensor, TensorList, Value, eq, ge, ops
from shapesym.paddle.rules.common import items_of, table
from shapesym.paddle.rules.pointwise import number
from shapesym.rules import Vector, axis_size, can_hold_data, scalar, sizes, with_size
from shapesym.scalars import INTEGER_RANGES

rules = table({
    "shape64": ops.shape_of,
    "shape": lambda facts, x: ops.cast(facts, ops.shape_of(facts, x), "int32"),
    "numel": ops.element_count,
    "is_empty": lambda facts, x: Tensor((), "bool", [eq(scalar(ops.element_count(facts, x)), 0)]),
    "full_int_array": lambda facts, *, value, dtype: Tensor([len(value)], dtype, value),
    "empty_like": lambda facts, x, *, dtype: x.like(dtype or x.dtype),
    "empty gaussian uniform randint truncated_gaussian_random":
        lambda facts, shape, *limits, dtype: Tensor(sizes(facts, shape), dtype),
    "full_batch_size_like": lambda facts, x, *, shape, dtype, input_dim_idx, output_dim_idx: Tensor(
        with_size(tuple(shape), output_dim_idx, axis_size(x, input_dim_idx)), dtype
    ),
    "randperm": lambda facts, *, n, dtype: Tensor([n], dtype),
    "linspace logspace": lambda facts, start, stop, count, *base, dtype: Tensor(
        sizes(facts, [scalar(count)]), dtype
    ),
    "one_hot": lambda facts, x, depth: ops.one_hot(facts, x, depth, dtype="float32"),
})  # fmt: skip


@rules.rule("full")
def full(
    facts: Facts, target: Value = UNKNOWN, *, shape: Vector, value: float, dtype: str
) -> Tensor:
    return ops.full(facts, shape, number(facts, value, dtype))


@rules.rule("full_with_tensor")
def full_with_tensor(facts: Facts, value: Tensor, shape: Tensor, *, dtype: str) -> Tensor:
    return ops.full(facts, shape, ops.cast(facts, value, dtype))


@rules.rule("full_like")
def full_like(facts: Facts, x: Tensor, value: Tensor, *, dtype: str | None = None) -> Tensor:
    return ops.full(facts, ops.shape_of(facts, x), ops.cast(facts, value, dtype or x.dtype))


@rules.rule("assign_value")
def assign_value(
    facts: Facts,
    target: Value = UNKNOWN,
    *,
    shape: Sequence[int],
    dtype: str,
    values: Sequence[float],
) -> Tensor:
    if not can_hold_data(tuple(shape)) or dtype.startswith("complex"):
        return Tensor(shape, dtype)
    return Tensor(shape, dtype, [(number(facts, v, dtype).data or [UNKNOWN])[0] for v in values])


@rules.rule("arange")
def arange(facts: Facts, start: Tensor, end: Tensor, step: Tensor, *, dtype: str) -> Tensor:
    """The bounds may have other dtypes than the result: a Python integer is a float64."""
    operands = start, end, step
    if all(x.dtype in INTEGER_RANGES or _is_whole(x) for x in operands):
        counted = "int64"
    else:
        counted = dtype if all(x.dtype == dtype for x in operands) else "float64"
    steps = ops.arange(facts, *[ops.cast(facts, x, counted) for x in operands])
    return ops.cast(facts, steps, dtype)


def _is_whole(x: Tensor) -> bool:
    return all(isinstance(n, Fraction) and n.denominator == 1 for n in x.data or [UNKNOWN])


@rules.rule("eye")
def eye(facts: Facts, rows: Tensor, columns: Tensor, *, dtype: str) -> Tensor:
    height, width = (scalar(ops.cast(facts, count, "int64")) for count in (rows, columns))
    return Tensor(sizes(facts, [height, height if width == -1 else width]), dtype)


@rules.rule("meshgrid")
def meshgrid(facts: Facts, vectors: Value) -> Value:
    items = items_of(vectors)
    return UNKNOWN if items is None else TensorList(ops.meshgrid(facts, items))


@rules.rule("sequence_mask")
def sequence_mask(facts: Facts, lengths: Tensor, limit: Tensor, *, out_dtype: str) -> Tensor:
    """A negative limit stands for the greatest of the lengths."""
    width = scalar(limit)
    width = width if facts.proves(ge(width, 0)) else UNKNOWN
    return ops.one_hot(facts, lengths, [width], dtype=out_dtype)
