"""Cutting an axis as array libraries do. For 6 elements in 4 parts, each way is different.

`chunks` gives 2, 2, 2 and `even_parts` 2, 2, 1, 1, where `splitting.split` gives 2, 2, 2, 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from shapesym.dims import UNKNOWN, Dim, all_of, any_of, ceil_div, eq, ge, lt, minimum, select
from shapesym.facts import Facts
from shapesym.ops.axes import narrow, take_slice
from shapesym.ops.lists import unstacked
from shapesym.ops.operands import axis_index, with_size
from shapesym.ops.slicing import FAR, strided_slice
from shapesym.ops.splitting import MAX_PIECES, Pieces, axis_size, split_by_sizes
from shapesym.values import RankedTensorArray, Tensor, TensorList


def chunk_size(facts: Facts, x: Tensor, most: Dim, axis: int = 0) -> Dim:
    """The least size of which at most `most` pieces cover an axis."""
    facts.require(ge(most, 1), "cannot split into {} parts", most)
    return facts.simplify(ceil_div(axis_size(x, axis), most))


def chunks(facts: Facts, x: Tensor, each: Dim, axis: int = 0, if_empty: Dim = 1) -> Pieces:
    """Pieces of one size, of which the last may be shorter. An empty axis has `if_empty`."""
    size = axis_size(x, axis)
    facts.require(any_of(ge(each, 1), eq(size, 0)), "cannot split into pieces of size {}", each)
    count = facts.simplify(_chunk_count(facts, size, each, if_empty))
    if isinstance(count, int) and count <= MAX_PIECES:
        return TensorList(chunk_at(facts, x, each, i, axis, if_empty) for i in range(count))
    return _array(x, axis, count)


def _chunk_count(facts: Facts, size: Dim, each: Dim, if_empty: Dim) -> Dim:
    if size == 0 or facts.equal(each * if_empty, size):
        return if_empty
    return select(eq(size, 0), if_empty, ceil_div(size, each))


def chunk_at(
    facts: Facts, x: Tensor, each: Dim, index: int, axis: int = 0, if_empty: Dim = 1
) -> Tensor:
    """One piece of `chunks`, which has a formula even where their number is not constant."""
    size, start = axis_size(x, axis), index * each
    exists = any_of(lt(start, size), all_of(eq(size, 0), lt(index, if_empty)))
    facts.require(exists, f"an axis of {{}} has no piece {index}", size)
    length = facts.simplify(minimum(each, size - start))
    return narrow(facts, x, axis, start, length) if x.data else _piece(x, axis, length)


def even_parts(facts: Facts, x: Tensor, count: Dim, axis: int = 0) -> Pieces:
    """NumPy's `array_split`: the sizes differ by at most 1, and the longer come first."""
    facts.require(ge(count, 1), "cannot split into {} parts", count)
    if not isinstance(count, int) or count > MAX_PIECES:
        return _array(x, axis, count)
    lengths = [ceil_div(axis_size(x, axis) - index, count) for index in range(count)]
    if x.data:
        return split_by_sizes(facts, x, lengths, axis)
    return TensorList(_piece(x, axis, length) for length in lengths)


def slices_between(facts: Facts, x: Tensor, cuts: Sequence[Dim], axis: int = 0) -> TensorList:
    """`x[:a]`, `x[a:b]`, ..., `x[z:]` along an axis."""
    bounds = pairwise([0, *cuts, FAR])
    return TensorList(strided_slice(facts, x, [start], [end], [axis]) for start, end in bounds)


def all_slices(facts: Facts, x: Tensor, axis: int = 0) -> Pieces:
    """Each slice along an axis, without that axis."""
    count = axis_size(x, axis)
    if isinstance(count, int) and count <= MAX_PIECES:
        return TensorList(take_slice(facts, x, axis, index) for index in range(count))
    return unstacked(x, axis)


def _piece(x: Tensor, axis: int, length: Dim) -> Tensor:
    if x.shape is None:
        return Tensor(None, x.dtype)
    shape = with_size(x.shape, axis_index(axis, len(x.shape)), length)
    return Tensor(shape, x.dtype)


def _array(x: Tensor, axis: int, count: Dim) -> RankedTensorArray:
    return RankedTensorArray(_piece(x, axis, UNKNOWN).shape, x.dtype, count)
