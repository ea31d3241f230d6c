"""Operators that move or repeat elements: transpose, expand, tile, repeat and strided views."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym.dims import UNKNOWN, Dim, eq, ge, le, maximum, minimum, select
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.ops.operands import (
    Vector,
    axis_index,
    axis_indices,
    broadcast_elements,
    can_hold_data,
    constant_shape,
    integers,
    picked,
    ranked,
    rearranged,
    sizes,
    with_size,
)
from shapesym.ops.pointwise import broadcast_onto
from shapesym.ops.reshape_squeeze import at_least_rank, merge_axes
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


def expand(facts: Facts, x: Tensor, shape: Vector) -> Tensor:
    """`x` broadcast with a shape. Where that has a 1, `x` keeps its size."""
    result = broadcast_shapes(facts, x.shape, sizes(facts, shape))
    if result is None and x.shape == () and isinstance(shape, Tensor):
        return Tensor(None, x.dtype, shape_name=shape.data_name)
    has_data = x.data is not None and result is not None and can_hold_data(result)
    return rearranged(x, result, broadcast_elements(x, result or ()) if has_data else None)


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
    if x.data is None or not can_hold_data(shape):
        return rearranged(x, shape, None)
    pairs = zip(constant_shape(x.shape), constant_shape(shape), strict=True)
    return Tensor(shape, x.dtype, picked(x, enumerate([i % n for i in range(m)] for n, m in pairs)))


def swap_axes(facts: Facts, x: Tensor, first: int, second: int) -> Tensor:
    """`x` with two axes exchanged. A scalar stays as it is."""
    if not x.shape:
        return rearranged(x, x.shape, x.data)
    order = list(range(len(x.shape)))
    first, second = axis_index(first, len(order)), axis_index(second, len(order))
    order[first], order[second] = second, first
    return transpose(facts, x, order)


def move_axes(facts: Facts, x: Tensor, sources: Sequence[int], targets: Sequence[int]) -> Tensor:
    """NumPy's `moveaxis`. A scalar stays as it is."""
    if not x.shape:
        return rearranged(x, x.shape, x.data)
    rank = len(x.shape)
    moved = dict(zip(axis_indices(targets, rank), axis_indices(sources, rank), strict=True))
    rest = (axis for axis in range(rank) if axis not in moved.values())
    return transpose(facts, x, [moved[i] if i in moved else next(rest) for i in range(rank)])


def change_layout(facts: Facts, x: Tensor, source: str, target: str) -> Tensor:
    """`x` transposed between two layouts that have a letter for each axis, as "NHWC" and "NCHW"."""
    if sorted(source) != sorted(target) or len(set(source)) < len(source):
        raise InputError(f"the layout {source!r} is not a permutation of {target!r}")
    ranked(x, len(source), f"a tensor in the layout {source}")
    return transpose(facts, x, [source.index(letter) for letter in target])


def broadcast_in_dim(facts: Facts, x: Tensor, shape: Vector, *, axes: Sequence[int]) -> Tensor:
    """StableHLO's `broadcast_in_dim`: axis `i` of `x` becomes axis `axes[i]` of `shape`."""
    own = ranked(x, len(axes))
    if (target := sizes(facts, shape)) is None:
        return rearranged(x, None, None)
    places = axis_indices(axes, len(target))
    placed = dict(zip(places, own, strict=True))
    ordered = transpose(facts, x, sorted(range(len(own)), key=places.__getitem__))
    aligned = rearranged(x, tuple([placed.get(i, 1) for i in range(len(target))]), ordered.data)
    broadcast_onto(facts, Tensor(target), aligned)
    has_data = aligned.data is not None and can_hold_data(target)
    return rearranged(x, target, broadcast_elements(aligned, target) if has_data else None)


def broadcast_to(facts: Facts, x: Tensor, target: Sequence[Dim]) -> Tensor:
    """`x` broadcast to a shape, in which -1 keeps a size."""
    own = at_least_rank(facts, x, len(target)).shape or (UNKNOWN,) * len(target)
    if len(own) > len(target):
        raise ShapeError(f"rank {len(own)} does not broadcast to {len(target)}")
    wanted = [
        size if new == -1 else new if facts.proves(ge(new, 0)) else select(eq(new, -1), size, new)
        for size, new in zip(own, target, strict=True)
    ]
    shape = sizes(facts, wanted) or ()
    broadcast_onto(facts, Tensor(shape), x)
    return rearranged(
        x, shape, broadcast_elements(x, shape) if x.data and can_hold_data(shape) else None
    )


def tile_last_axes(facts: Facts, x: Tensor, repeats: Sequence[Dim]) -> Tensor:
    """NumPy's `tile`: the shape and the repeats line up at their ends."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    counts = [*[1] * (len(x.shape) - len(repeats)), *repeats]
    return tile(facts, at_least_rank(facts, x, len(counts)), counts)


def repeat_interleave(
    facts: Facts, x: Tensor, repeats: Tensor, axis: int | None = None, total: Dim = UNKNOWN
) -> Tensor:
    """NumPy's `repeat`, with one count for all slices, or one for each. `total` is the new size."""
    if axis is None:
        x, axis = merge_axes(facts, x), 0
    if x.shape is None:
        return Tensor(None, x.dtype)
    axis = axis_index(axis, len(x.shape))
    counts = [count if isinstance(count, Dim) else UNKNOWN for count in repeats.data or [UNKNOWN]]
    for count in counts:
        facts.require(ge(count, 0), "cannot repeat {} times", count)
    size = x.shape[axis] * counts[0] if len(counts) == 1 else sum(counts)
    return Tensor(with_size(x.shape, axis, facts.require_equal(size, total)), x.dtype)


def diagonal(facts: Facts, x: Tensor, offset: Dim = 0, first: int = 0, second: int = 1) -> Tensor:
    """A diagonal of two axes, as a last axis in place of them."""
    if (shape := move_axes(facts, x, [first, second], [-2, -1]).shape) is None:
        return Tensor(None, x.dtype)
    *outer, rows, columns = shape
    length = minimum(rows + minimum(offset, 0), columns - maximum(offset, 0))
    return Tensor((*outer, maximum(length, 0)), x.dtype)


def sliding_windows(facts: Facts, x: Tensor, axis: int, size: Dim, step: Dim) -> Tensor:
    """The windows along an axis, with their elements on a new last one."""
    if not x.shape:
        return Tensor(x.shape if x.shape is None else [size], x.dtype)
    axis = axis_index(axis, len(x.shape))
    length = x.shape[axis]
    facts.require(ge(step, 1), "the step is {}", step)
    facts.require(le(size, length), "a window of {} does not fit an axis of {}", size, length)
    return Tensor((*with_size(x.shape, axis, (length - size) // step + 1), size), x.dtype)
