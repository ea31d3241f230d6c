"""Parts and regroupings of a tensor, by exact sizes: nothing is clamped or counts from the end."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym.dims import UNKNOWN, Dim, any_of, eq, ge, lt, product, select
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.expectations import require_shape
from shapesym.ops.movement import constant_shape, is_small, picked, rearranged
from shapesym.ops.operands import axis_indices, constants, ranked, sizes
from shapesym.values import Element, Shape, Tensor

Dims = Sequence[Dim]
Groups = Sequence[Sequence[int]]


def _require_index(facts: Facts, index: Dim, size: Dim, count: Dim = 1) -> None:
    reason = "the index {} is out of range for the size {}"
    facts.require(any_of(ge(index, 0), eq(count, 0)), reason, index, size)
    facts.require(any_of(lt(index, size), eq(count, 0)), reason, index, size)


def size_along(facts: Facts, x: Tensor, axis: Dim) -> Dim:
    """The size of an axis, which a run may choose."""
    if x.shape is None:
        return facts.fresh()
    _require_index(facts, axis, len(x.shape))
    if isinstance(axis, int):
        return x.shape[axis]
    size = x.shape[-1]
    for index, other in enumerate(x.shape[:-1]):
        size = select(eq(axis, index), other, size)
    return size


def extract_slice(facts: Facts, x: Tensor, offsets: Dims, counts: Dims, strides: Dims) -> Tensor:
    """On each axis, a count of elements from an offset on, a stride apart."""
    if not len(offsets) == len(counts) == len(strides):
        raise ShapeError("the offsets, sizes and strides differ in number")
    shape = sizes(facts, counts)
    own = ranked(x, len(counts))
    for size, offset, count, stride in zip(own, offsets, counts, strides, strict=True):
        _require_index(facts, offset + (count - 1) * stride, size, count)
        _require_index(facts, offset, size, count)
    starts, steps = constants(offsets), constants(strides)
    if x.data is None or starts is None or steps is None or not is_small(shape):
        return Tensor(shape, x.dtype)
    runs = zip(starts, constant_shape(shape), steps, strict=True)
    indices = [[start + i * step for i in range(count)] for start, count, step in runs]
    return Tensor(shape, x.dtype, picked(x, enumerate(indices)))


def extract_element(facts: Facts, x: Tensor, indices: Dims) -> Tensor:
    """The element at one index for each axis, as a scalar."""
    ones = [1] * len(indices)
    return Tensor((), x.dtype, extract_slice(facts, x, indices, ones, ones).data)


def insert_element(facts: Facts, x: Tensor, item: Element, indices: Dims) -> Tensor:
    """`x` with another element at one index for each axis."""
    position: Dim = 0
    for index, size in zip(indices, ranked(x, len(indices)), strict=True):
        _require_index(facts, index, size)
        position = position * size + index
    if x.elements is None or not isinstance(position, int):
        return x.like(x.dtype)
    return Tensor(x.shape, x.dtype, [*x.elements[:position], item, *x.elements[position + 1 :]])


def kept_axes(full: Shape, reduced: Shape) -> list[int]:
    """The axes of `full` that are left in `reduced`, which lacks some that have the size 1."""
    kept: list[int] = []
    for axis, size in enumerate(full):
        may_drop = size == 1 and axis - len(kept) < len(full) - len(reduced)
        if not may_drop or reduced[len(kept) : len(kept) + 1] == (1,):
            kept.append(axis)
    if len(kept) != len(reduced):
        raise ShapeError(
            f"no axes of size 1 can be dropped from rank {len(full)} to {len(reduced)}"
        )
    return kept


def _merged(shape: Shape, groups: Groups) -> Shape:
    if groups and [axis for group in groups for axis in group] != list(range(len(shape))):
        raise ShapeError(f"the groups do not list the {len(shape)} axes in order")
    return tuple(product([shape[axis] for axis in group]) for group in groups)


def collapse_axes(facts: Facts, x: Tensor, groups: Groups) -> Tensor:
    """Each group of neighbouring axes as one. With no group, the one element as a scalar."""
    if x.shape is None:
        return Tensor((UNKNOWN,) * len(groups), x.dtype)
    if not groups:
        require_shape(facts, x, (1,) * len(x.shape), "the operand")
    return rearranged(x, _merged(x.shape, groups), x.data)


def expand_axes(facts: Facts, x: Tensor, groups: Groups, target: Dims) -> Tensor:
    """The tensor of the shape `target` that `collapse_axes` turns into `x`."""
    whole = Tensor(sizes(facts, target), x.dtype)
    require_shape(facts, x, collapse_axes(facts, whole, groups).shape or (), "the operand")
    return rearranged(x, whole.shape, x.data)


def without_axes(rank: int, axes: Sequence[int]) -> list[int]:
    """The axes of a rank that are not listed."""
    dropped = axis_indices(axes, rank)
    return [axis for axis in range(rank) if axis not in dropped]
