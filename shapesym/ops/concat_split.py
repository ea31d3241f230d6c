"""Concat and stack, and the ways to cut a tensor into pieces: the splits and unbind."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeAlias

from shapesym.dims import (
    UNKNOWN,
    Dim,
    Expr,
    ceil_div,
    eq,
    ge,
    maximum,
    minimum,
    total,
)
from shapesym.errors import LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.limits import MAX_JOINED_RANGES, MAX_PIECES
from shapesym.ops import index_ranges
from shapesym.ops.operands import (
    Tensors,
    Vector,
    axis_index,
    axis_size,
    can_hold_data,
    extremes_of,
    flat_tensors,
    integers,
    ranked,
    scalar,
    shared_dtype,
    with_axis_size,
    with_size,
)
from shapesym.ops.reshape_squeeze import unsqueeze
from shapesym.ops.slice_pad import strided_slice, take_slice
from shapesym.values import Element, RankedTensorArray, Shape, Tensor, TensorList
from shapesym.values.variants import constant_count

# A list where the number of pieces is a constant, else an array.
Pieces: TypeAlias = TensorList | RankedTensorArray


def concat(facts: Facts, tensors: Tensors, axis: int = 0) -> Tensor:
    """The tensors end to end along an axis. On every other axis they must agree."""
    pieces = flat_tensors(tensors)
    if pieces is None:
        return Tensor(None)
    if not pieces:
        raise ShapeError("there is no tensor to concatenate")
    dtype = shared_dtype(*pieces)
    rank = next((piece.rank for piece in pieces if piece.rank is not None), None)
    if rank is None:
        return Tensor(None, dtype)
    axis = axis_index(axis, rank)
    shapes = [ranked(piece, rank, "each operand") for piece in pieces]
    shared = list(shapes[0])
    for shape in shapes[1:]:
        for index, size in enumerate(shape):
            if index != axis and size != shared[index]:
                reason = f"axis {index} has the sizes {{}} and {{}}"
                shared[index] = facts.require_equal(shared[index], size, reason)
    result = with_size(tuple(shared), axis, total([shape[axis] for shape in shapes]))
    if can_hold_data(result) and any(piece.data for piece in pieces):
        return Tensor(result, dtype, _joined_data(pieces, result, axis))
    if axis == rank - 1 and dtype == "int64" and all(shape[-1] == 1 for shape in shapes):
        ends = [end for piece in pieces for end in extremes_of(piece) or (UNKNOWN, UNKNOWN)]
        return Tensor(result, dtype, columns=ends)
    if any(piece.extremes for piece in pieces) and len(pieces) <= MAX_JOINED_RANGES:
        parts = [(extremes_of(piece), index_ranges.is_empty(piece.shape)) for piece in pieces]
        return Tensor(result, dtype, extremes=index_ranges.union(facts, parts))
    return Tensor(result, dtype)


def _joined_data(pieces: list[Tensor], shape: Shape, axis: int) -> list[Element] | None:
    rows = constant_count(shape[:axis]) or 0
    contents = [piece.elements for piece in pieces]
    data: list[Element] = []
    for row in range(rows):
        for items in contents:
            if items is None:
                return None
            width = len(items) // rows
            data += items[row * width : (row + 1) * width]
    return data


def stack(facts: Facts, tensors: Tensors, axis: int = 0) -> Tensor:
    """Tensors of one shape, along a new axis."""
    pieces = flat_tensors(tensors)
    if pieces is None:
        return Tensor(None)
    rank = next((piece.rank for piece in pieces if piece.rank is not None), None)
    if rank is not None:
        pieces = [p if p.shape is not None else Tensor(ranked(p, rank), p.dtype) for p in pieces]
    return concat(facts, [unsqueeze(facts, piece, [axis]) for piece in pieces], axis)


def split(facts: Facts, x: Tensor, sections: Vector, axis: int = 0) -> Pieces:
    """`x` cut into a number of parts, or at a sequence of indices.

    Of `k` parts of an axis of size `n`, all but the last have `ceil(n / k)`. Indices are clamped
    to the axis.
    """
    size = axis_size(x, axis)
    if isinstance(sections, Tensor):
        if sections.shape is None:
            return _varying(x, axis, UNKNOWN)
        is_count = sections.shape == ()
    else:
        is_count = isinstance(sections, str) or not isinstance(sections, Iterable)
    if is_count:
        return _split_by_count(facts, x, scalar(sections), axis)
    if (indices := integers(sections)) is None:
        return _varying(x, axis, _length(sections) + 1, covers=False)
    cuts = [0, *(facts.simplify(minimum(maximum(index, 0), size)) for index in indices), size]
    return _pieces(facts, x, axis, [(a, maximum(b - a, 0)) for a, b in pairwise(cuts)])


def _split_by_count(facts: Facts, x: Tensor, count: Dim, axis: int) -> Pieces:
    facts.require(ge(count, 1), "cannot split into {} parts", count)
    size = axis_size(x, axis)
    each = ceil_div(size, count)
    rest = size - each * (count - 1)
    facts.require(ge(rest, 0), "a size of {} does not split into {} parts", size, count)
    if not isinstance(count, int):
        return _varying(x, axis, count)
    _check_count(count)
    return _consecutive(facts, x, axis, [*[each] * (count - 1), rest])


def split_by_sizes(facts: Facts, x: Tensor, sizes: Vector, axis: int = 0) -> Pieces:
    """`x` cut into pieces of given sizes, which fill the axis. One -1 stands for what is left."""
    size, given = axis_size(x, axis), integers(sizes)
    if given is None:
        return _varying(x, axis, _length(sizes))
    if given.count(-1) > 1:
        raise ShapeError("the sizes have more than one -1")
    lengths = [
        UNKNOWN if length == -1 or _may_stand_for_rest(facts, length, given) else length
        for length in given
    ]
    if lengths.count(UNKNOWN) == 1:
        known = [length for length in lengths if length is not UNKNOWN]
        lengths[lengths.index(UNKNOWN)] = size - total(known)
    for length in lengths:
        facts.require(ge(length, 0), "a piece would have the size {}", length)
    facts.require_equal(total(lengths), size, "the sizes add up to {}, but the axis has {}")
    return _consecutive(facts, x, axis, lengths)


def _may_stand_for_rest(facts: Facts, length: Dim, given: Sequence[Dim]) -> bool:
    return isinstance(length, Expr) and -1 not in given and not facts.proves(~eq(length, -1))


def split_into_chunks(facts: Facts, x: Tensor, chunk: Vector, axis: int = 0) -> Pieces:
    """`x` cut into pieces of one size, of which the last may be shorter. An empty axis has none."""
    size, each = axis_size(x, axis), scalar(chunk)
    facts.require(ge(each, 1), "cannot split into pieces of size {}", each)
    count = facts.simplify(ceil_div(size, each))
    if isinstance(count, int) and count <= MAX_PIECES:
        lengths = [*[each] * (count - 1), size - each * (count - 1)] if count else []
        if lengths:
            return _consecutive(facts, x, axis, lengths)
    if x.shape is not None and facts.proves(eq(size % each, 0)):
        return RankedTensorArray(with_size(x.shape, axis % len(x.shape), each), x.dtype, count)
    return _varying(x, axis, count)


def _length(vector: Vector) -> Dim:
    return vector.shape[0] if isinstance(vector, Tensor) and vector.shape else UNKNOWN


def _check_count(count: int) -> None:
    if count > MAX_PIECES:
        raise LimitError(f"a list of {count} tensors is longer than {MAX_PIECES}")


def _varying(x: Tensor, axis: int, count: Dim, covers: bool = True) -> RankedTensorArray:
    if x.shape is None:
        return RankedTensorArray(None, x.dtype, count)
    axis %= len(x.shape)
    totals = with_size((UNKNOWN,) * len(x.shape), axis, x.shape[axis]) if covers else None
    return RankedTensorArray(with_size(x.shape, axis, UNKNOWN), x.dtype, count, totals=totals)


def _consecutive(facts: Facts, x: Tensor, axis: int, lengths: Sequence[Dim]) -> TensorList:
    starts: list[Dim] = [0]
    for length in lengths[:-1]:
        starts.append(starts[-1] + length if x.data or x.step else UNKNOWN)
    return _pieces(facts, x, axis, zip(starts, lengths, strict=False))


def _pieces(facts: Facts, x: Tensor, axis: int, runs: Iterable[tuple[Dim, Dim]]) -> TensorList:
    """One piece for each start and length."""

    def piece(start: Dim, length: Dim) -> Tensor:
        if x.data and isinstance(start, int) and isinstance(length, int):
            return strided_slice(facts, x, [start], [start + length], [axis])
        part = with_axis_size(x, axis, length)
        if x.extremes is None or part.shape is None:
            return part
        starts = with_size((0,) * len(part.shape), axis % len(part.shape), start)
        return index_ranges.sliced(x, part.shape, [(first, 1) for first in starts])

    return TensorList(piece(start, facts.simplify(length)) for start, length in runs)


def split_evenly(facts: Facts, x: Tensor, count: Dim, axis: int = 0) -> Pieces:
    """NumPy's `array_split`: the sizes differ by at most 1, and the longer come first."""
    facts.require(ge(count, 1), "cannot split into {} parts", count)
    if not isinstance(count, int) or count > MAX_PIECES:
        return _varying(x, axis, count)
    lengths = [ceil_div(axis_size(x, axis) - index, count) for index in range(count)]
    return _consecutive(facts, x, axis, lengths)


def unbind(facts: Facts, x: Tensor, axis: int = 0) -> Pieces:
    """Each slice along an axis, without that axis."""
    count = axis_size(x, axis)
    if isinstance(count, int) and count <= MAX_PIECES:
        return TensorList(take_slice(facts, x, axis, index) for index in range(count))
    return unstacked(x, axis)


def unstacked(x: Tensor, axis: int) -> RankedTensorArray:
    """The slices of a tensor along an axis, each without that axis."""
    if x.shape is None:
        return RankedTensorArray(None, x.dtype)
    axis = axis_index(axis, len(x.shape))
    return RankedTensorArray(x.shape[:axis] + x.shape[axis + 1 :], x.dtype, x.shape[axis])
