"""The shape logic that only PyTorch has, written on the public interface."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from shapesym import (
    UNKNOWN,
    Dim,
    Facts,
    RankedTensorArray,
    Tensor,
    TensorList,
    all_of,
    any_of,
    eq,
    ge,
    lt,
    minimum,
    ops,
    select,
)
from shapesym.rules import (
    FALSE,
    FAR,
    MAX_PIECES,
    Pieces,
    Truth,
    axis_size,
    ceil_div,
    ranked,
    split_last_axes,
    with_axis_size,
)


def concat_non_empty(facts: Facts, tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """`ops.concat`, where an empty vector may stand among tensors of any rank."""
    non_empty = [x for x in tensors if x.shape != (0,)]
    if any((x.rank or 0) > 1 for x in non_empty):
        for vector in [x.shape for x in non_empty if x.shape and x.rank == 1]:
            facts.require_equal(vector[0], 0, "a vector of {} is joined to a higher rank")
        non_empty = [x for x in non_empty if x.rank != 1]
    if any(x.shape is None for x in non_empty):
        return Tensor(None, non_empty[0].dtype)
    return ops.concat(facts, non_empty, axis) if non_empty else ops.concat(facts, tensors)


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
    return RankedTensorArray(with_axis_size(x, axis, UNKNOWN).shape, x.dtype, count)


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
    return ops.narrow(facts, x, axis, start, length) if x.data else with_axis_size(x, axis, length)


def slices_between(facts: Facts, x: Tensor, cuts: Sequence[Dim], axis: int = 0) -> TensorList:
    """`x[:a]`, `x[a:b]`, ..., `x[z:]` along an axis."""
    bounds = pairwise([0, *cuts, FAR])
    return TensorList(ops.strided_slice(facts, x, [start], [end], [axis]) for start, end in bounds)


def with_batch(facts: Facts, x: Tensor, rank: int, layer: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply a layer for inputs of a rank to one that may lack the batch."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    if len(x.shape) != rank - 1:
        return layer(x)
    return ops.take_slice(facts, layer(ops.unsqueeze(facts, x, [0])), 0, 0)


def require_non_empty(facts: Facts, x: Tensor, count: int) -> Tensor:
    """`x`, none of whose last `count` axes may be empty."""
    for size in () if x.shape is None else split_last_axes(x.shape, count)[1]:
        facts.require(ge(size, 1), "the result would have an axis of {}", size)
    return x


def recurrent_output(facts: Facts, x: Tensor, state: Tensor, directions: int) -> Tensor:
    """What a recurrent stack gives at each step, for a state `[layers, batch, size]`."""
    return Tensor((*ranked(x, 3)[:2], directions * ranked(state, 3, "the state")[2]), x.dtype)


def at_least_3d(facts: Facts, x: Tensor) -> Tensor:
    """A vector becomes `[1, n, 1]`, and a matrix `[m, n, 1]`."""
    x = ops.at_least_rank(facts, x, 2)
    return ops.unsqueeze(facts, x, [2]) if x.rank == 2 else x


def is_empty(facts: Facts, *dims: Dim) -> Truth:
    """Whether one of some dims is 0, for a kernel that then takes a shortcut to another shape.

    It is assumed that none is, where that may be assumed.
    """
    non_empty = all_of(*[ge(size, 1) for size in dims])
    return FALSE if facts.try_assume(non_empty) else any_of(*[eq(size, 0) for size in dims])
