"""Operators on single axes, as array libraries have them. Where noted, a scalar has the axis 0."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym.dims import UNKNOWN, Dim, all_of, eq, ge, le, lt, maximum, minimum, product, select
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.indexing import gather
from shapesym.ops.joining import concat
from shapesym.ops.layout import squeeze, tile, transpose, unsqueeze
from shapesym.ops.movement import is_small, rearranged, stretched
from shapesym.ops.operands import axis_index, axis_indices, sizes, with_size
from shapesym.ops.pointwise import broadcast_onto
from shapesym.ops.reshaping import reshape
from shapesym.ops.slicing import strided_slice
from shapesym.values import Tensor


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


def squeeze_ones(facts: Facts, x: Tensor, axes: Sequence[int] | None = None) -> Tensor:
    """Remove those of some axes that have size 1. If one may or may not, the rank is unknown."""
    if not x.shape or axes is None:
        return squeeze(facts, x)
    is_one = {i: facts.decide(eq(x.shape[i], 1)) for i in axis_indices(axes, len(x.shape))}
    if None in is_one.values():
        return Tensor(None, x.dtype)
    return squeeze(facts, x, [axis for axis, one in is_one.items() if one])


def with_rank(facts: Facts, x: Tensor, rank: int) -> Tensor:
    """`x` with leading axes of size 1, until it has at least a rank."""
    return unsqueeze(facts, x, range(rank - (x.rank or 0)))


def merge_axes(facts: Facts, x: Tensor, first: int = 0, last: int = -1) -> Tensor:
    """One axis in place of those from `first` to `last`. A scalar becomes a vector."""
    if x.shape is None:
        return Tensor([UNKNOWN] if (first, last) == (0, -1) else None, x.dtype)
    shape = x.shape or (1,)
    start, end = axis_index(first, len(shape)), axis_index(last, len(shape)) + 1
    if start >= end:
        raise ShapeError(f"the axis {first} comes after the axis {last}")
    return rearranged(x, (*shape[:start], product(shape[start:end]), *shape[end:]), x.data)


def split_axis(facts: Facts, x: Tensor, axis: int, parts: Sequence[Dim]) -> Tensor:
    """Several axes in place of one. One -1 stands for what is left."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    axis = axis_index(axis, len(x.shape))
    inner = reshape(facts, Tensor([x.shape[axis]]), parts, allow_zero=True).shape or ()
    return rearranged(x, (*x.shape[:axis], *inner, *x.shape[axis + 1 :]), x.data)


def broadcast_to(facts: Facts, x: Tensor, target: Sequence[Dim]) -> Tensor:
    """`x` stretched to a shape, in which -1 keeps a size."""
    own = with_rank(facts, x, len(target)).shape or (UNKNOWN,) * len(target)
    if len(own) > len(target):
        raise ShapeError(f"rank {len(own)} does not broadcast to {len(target)}")
    wanted = [
        size if new == -1 else new if facts.proves(ge(new, 0)) else select(eq(new, -1), size, new)
        for size, new in zip(own, target, strict=True)
    ]
    shape = sizes(facts, wanted) or ()
    broadcast_onto(facts, Tensor(shape), x)
    return rearranged(x, shape, stretched(x, shape) if x.data and is_small(shape) else None)


def repeat(facts: Facts, x: Tensor, repeats: Sequence[Dim]) -> Tensor:
    """NumPy's `tile`: the shape and the repeats line up at their ends."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    counts = [*[1] * (len(x.shape) - len(repeats)), *repeats]
    return tile(facts, with_rank(facts, x, len(counts)), counts)


def repeat_elements(
    facts: Facts, x: Tensor, repeats: Tensor, axis: int | None = None, total: Dim = UNKNOWN
) -> Tensor:
    """NumPy's `repeat`: one count for all slices, or one for each. `total` is the new size."""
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


def take_slice(facts: Facts, x: Tensor, axis: int, index: Dim) -> Tensor:
    """The slice at an index, without its axis."""
    return gather(facts, x, Tensor((), "int64", [index]), axis)


def narrow(facts: Facts, x: Tensor, axis: int, start: Dim, length: Dim) -> Tensor:
    """`length` slices from `start` on, which must all be there."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    axis = axis_index(axis, len(x.shape))
    size = x.shape[axis]
    first = facts.simplify(select(lt(start, 0), start + size, start))
    fits = all_of(ge(first, 0), ge(length, 0), le(first + length, size))
    facts.require(fits, "{} elements from {} on do not fit in {}", length, start, size)
    if x.data:
        return strided_slice(facts, x, [first], [first + length], [axis])
    return Tensor(with_size(x.shape, axis, length), x.dtype)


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


def concat_filled(facts: Facts, tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """`concat`, where an empty vector may stand among tensors of any rank."""
    filled = [x for x in tensors if x.shape != (0,)]
    if any((x.rank or 0) > 1 for x in filled):
        for vector in [x.shape for x in filled if x.shape and x.rank == 1]:
            facts.require_equal(vector[0], 0, "a vector of {} is joined to a higher rank")
        filled = [x for x in filled if x.rank != 1]
    if any(x.shape is None for x in filled):
        return Tensor(None, filled[0].dtype)
    return concat(facts, filled, axis) if filled else concat(facts, tensors)


def grids(facts: Facts, vectors: Sequence[Tensor], *, swap_first: bool = False) -> list[Tensor]:
    """NumPy's `meshgrid`, for which `swap_first` is the indexing `xy`."""
    shape = [UNKNOWN if x.shape is None else product(x.shape) for x in vectors]
    shape[:2] = shape[:2][:: -1 if swap_first else 1]
    return [Tensor(shape, x.dtype) for x in vectors]
