"""Operators that combine the elements along axes."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection
from math import prod
from typing import Literal, TypeAlias

from shapesym.dims import UNKNOWN, Dim, any_of, eq, ge, le, product
from shapesym.facts import Facts
from shapesym.ops.operands import (
    Vector,
    axis_index,
    constant_shape,
    constants,
    integers,
    picked,
    scalar,
    with_size,
)
from shapesym.ops.scalar import arithmetic
from shapesym.ops.scalar.arithmetic import Scalar
from shapesym.values import Element, Shape, Tensor
from shapesym.values.elements import INTEGER_RANGES

Combination: TypeAlias = Literal["sum", "product", "min", "max"]

_ON_NUMBERS = {
    "sum": arithmetic.add,
    "product": arithmetic.multiply,
    "min": arithmetic.minimum,
    "max": arithmetic.maximum,
}
_IDENTITIES = {"sum": 0, "product": 1}
_ON_BOOLS = {"min": arithmetic.logical_and, "max": arithmetic.logical_or}


def reduce(
    facts: Facts,
    x: Tensor,
    axes: Vector | None = None,
    keep_dims: bool = False,
    *,
    combine: Combination | None = None,
    dtype: str | None = None,
) -> Tensor:
    """Remove some axes, or all, or leave them with size 1. With `combine`, data flows too."""
    dtype = dtype or x.dtype
    if x.shape is None:
        return Tensor(() if axes is None and not keep_dims else None, dtype)
    rank = len(x.shape)
    if (listed := range(rank) if axes is None else constants(axes)) is None:
        if keep_dims:
            return Tensor([1 if size == 1 else UNKNOWN for size in x.shape], dtype)
        one_axis = axes is not None and len(integers(axes) or ()) == 1  # more could repeat
        return Tensor((UNKNOWN,) * (rank - 1) if one_axis else None, dtype)
    chosen = {axis_index(axis, rank) for axis in listed}
    if keep_dims:
        shape = [1 if axis in chosen else size for axis, size in enumerate(x.shape)]
    else:
        shape = [size for axis, size in enumerate(x.shape) if axis not in chosen]
    if combine is None or dtype != x.dtype:
        return Tensor(shape, dtype)
    return Tensor(shape, dtype, _combined(facts, x, x.shape, chosen, combine))


def _combined(
    facts: Facts, x: Tensor, shape: Shape, axes: Collection[int], combine: Combination
) -> list[Element] | None:
    if x.data is None:
        if any(size != 1 for axis, size in enumerate(shape) if axis not in axes):
            return None
        if combine == "sum" and x.extremes and x.extremes[0] == x.extremes[1]:
            return [arithmetic.fitted(facts, x.extremes[0] * product(shape), x.dtype)]
        if combine in ("sum", "product"):
            return [_IDENTITIES[combine]] if 0 in shape and x.dtype in INTEGER_RANGES else None
        if x.extremes is None or not facts.proves(ge(product(shape), 1)):
            return None
        return [x.extremes[1] if combine == "max" else x.extremes[0]]
    sizes = constant_shape(shape)
    order = sorted(range(len(sizes)), key=lambda axis: axis in axes)
    items = picked(x, [(axis, range(sizes[axis])) for axis in order])
    length = prod(sizes[axis] for axis in axes)
    if (step := _step(combine, x.dtype, length)) is None:
        return None
    return [
        functools.reduce(functools.partial(step, facts, x.dtype), items[start : start + length])
        for start in range(0, len(items), length)
    ]


def _step(combine: Combination, dtype: str | None, length: int) -> Scalar | None:
    """What combines two elements, if `length` of them give one result in whatever order."""
    if dtype == "bool":
        return _ON_BOOLS.get(combine)
    in_any_order = dtype in INTEGER_RANGES or length <= 2 or combine in ("min", "max")
    return _ON_NUMBERS[combine] if in_any_order else None


def arg_reduce(facts: Facts, x: Tensor, axis: int, keep_dims: bool = False) -> Tensor:
    """Where the least or the greatest element stands along an axis, which must have one."""
    result = reduce(facts, x, axis, keep_dims, dtype="int64")
    if x.shape is not None and result.shape is not None:
        is_empty = [eq(size, 0) for size in result.shape]
        facts.require(any_of(ge(x.shape[axis], 1), *is_empty), f"axis {axis} has no element")
    return result


def cumulative(
    facts: Facts,
    x: Tensor,
    axis: Vector,
    combine: Literal["sum", "product"] | None = None,
    *,
    exclusive: bool = False,
    reverse: bool = False,
) -> Tensor:
    """Running totals along an axis. An `exclusive` one leaves out the element where it stands."""
    along = scalar(axis)
    if x.shape is None or not isinstance(along, int):
        return x.like(x.dtype)
    along = axis_index(along, len(x.shape))
    if x.data is None or combine is None or x.dtype not in INTEGER_RANGES:
        return x.like(x.dtype)
    step = functools.partial(_ON_NUMBERS[combine], facts, x.dtype)
    sizes = constant_shape(x.shape)
    length, stride = sizes[along], prod(sizes[along + 1 :])
    data = list(x.data)
    for start in (i for i in range(len(data)) if i // stride % length == 0):
        line = range(start, start + length * stride, stride)
        if reverse:
            line = line[::-1]
        items = [_IDENTITIES[combine], *[x.data[i] for i in line]]
        totals = list(itertools.accumulate(items, step))
        for index, running in zip(line, totals[:-1] if exclusive else totals[1:], strict=True):
            data[index] = running
    return Tensor(x.shape, x.dtype, data)


def top_k(facts: Facts, x: Tensor, k: Vector, axis: int = -1) -> tuple[Tensor, Tensor]:
    """The `k` first elements along an axis once it is sorted, and their indices."""
    count: Dim = scalar(k)
    facts.require(ge(count, 0), "cannot take {} elements", count)
    if x.shape is None:
        return Tensor(None, x.dtype), Tensor(None, "int64")
    axis = axis_index(axis, len(x.shape))
    size = x.shape[axis]
    facts.require(le(count, size), "cannot take {} of {} elements", count, size)
    shape = with_size(x.shape, axis, facts.fresh(0, size) if count is UNKNOWN else count)
    return Tensor(shape, x.dtype), Tensor(shape, "int64")
