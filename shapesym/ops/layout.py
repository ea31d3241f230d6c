"""Operators that keep every element and change only where it stands."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym.dims import UNKNOWN, eq, ge, product
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.movement import constant_shape, is_small, picked, rearranged, stretched
from shapesym.ops.operands import Vector, axis_index, axis_indices, constants, integers, sizes
from shapesym.values import Tensor, broadcast_shapes


def transpose(facts: Facts, x: Tensor, perm: Sequence[int] | None = None) -> Tensor:
    """Axis `i` of the result is axis `perm[i]` of `x`. By default the axes are reversed."""
    if x.shape is None:
        return rearranged(x, None if perm is None else (UNKNOWN,) * len(perm), None)
    rank = len(x.shape)
    if perm is not None and len(perm) != rank:
        raise ShapeError(f"the permutation {list(perm)} does not fit rank {rank}")
    order = range(rank)[::-1] if perm is None else axis_indices(perm, rank)
    data = x.data and picked(x, [(axis, range(constant_shape(x.shape)[axis])) for axis in order])
    return rearranged(x, tuple([x.shape[axis] for axis in order]), data)


def unsqueeze(facts: Facts, x: Tensor, axes: Vector) -> Tensor:
    """Insert axes of size 1, at positions in the result."""
    listed, chosen = integers(axes), constants(axes)
    if x.shape is None or listed is None:
        return rearranged(x, None, None)
    rank = len(x.shape) + len(listed)
    if chosen is None:
        all_ones = all(size == 1 for size in x.shape)
        return rearranged(x, (1 if all_ones else UNKNOWN,) * rank, x.data)
    shape = list(x.shape)
    for axis in sorted(axis_indices(chosen, rank)):
        shape.insert(axis, 1)
    return rearranged(x, tuple(shape), x.data)


def squeeze(facts: Facts, x: Tensor, axes: Vector | None = None) -> Tensor:
    """Remove axes, which must have size 1; without `axes`, all that have."""
    if x.shape is None:
        return rearranged(x, None, None)
    if axes is None:
        is_one = [facts.decide(eq(size, 1)) for size in x.shape]
        kept = tuple([size for size, one in zip(x.shape, is_one, strict=True) if not one])
        return rearranged(x, None if None in is_one else kept, x.data)
    if (chosen := constants(axes)) is None:
        listed = integers(axes)
        one_axis = listed is not None and len(listed) == 1  # more could repeat each other
        return rearranged(x, (UNKNOWN,) * (len(x.shape) - 1) if one_axis else None, None)
    removed = {axis_index(axis, len(x.shape)) for axis in chosen}
    for axis in sorted(removed):
        facts.require_equal(x.shape[axis], 1, f"axis {axis} has size {{}}, not {{}}")
    return rearranged(
        x, tuple([s for axis, s in enumerate(x.shape) if axis not in removed]), x.data
    )


def flatten(facts: Facts, x: Tensor, axis: int = 1) -> Tensor:
    """A matrix whose rows are the axes before `axis`."""
    if x.shape is None:
        return rearranged(x, (UNKNOWN if axis else 1, UNKNOWN), None)
    cut = axis if axis == len(x.shape) else axis_index(axis, len(x.shape))
    return rearranged(x, (product(x.shape[:cut]), product(x.shape[cut:])), x.data)


def expand(facts: Facts, x: Tensor, shape: Vector) -> Tensor:
    """`x` broadcast with a shape. Where that has a 1, `x` keeps its size."""
    result = broadcast_shapes(facts, x.shape, sizes(facts, shape))
    if result is None and x.shape == () and isinstance(shape, Tensor):
        return Tensor(None, x.dtype, shape_name=shape.data_name)
    has_data = x.data is not None and result is not None and is_small(result)
    return rearranged(x, result, stretched(x, result or ()) if has_data else None)


def tile(facts: Facts, x: Tensor, repeats: Vector) -> Tensor:
    """`x` repeated along each axis."""
    counts = integers(repeats)
    if x.shape is None or counts is None:
        known = counts if x.shape is None else x.shape
        return rearranged(x, None if known is None else (UNKNOWN,) * len(known), None)
    if len(counts) != len(x.shape):
        raise ShapeError(f"there are {len(counts)} repeats for rank {len(x.shape)}")
    for count in counts:
        facts.require(ge(count, 0), "cannot repeat {} times", count)
    shape = tuple([size * count for size, count in zip(x.shape, counts, strict=True)])
    if x.data is None or not is_small(shape):
        return rearranged(x, shape, None)
    pairs = zip(constant_shape(x.shape), constant_shape(shape), strict=True)
    return Tensor(shape, x.dtype, picked(x, enumerate([i % n for i in range(m)] for n, m in pairs)))
