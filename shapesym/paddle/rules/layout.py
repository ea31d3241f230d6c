"""Operators that move or repeat elements: transpose, expand, tile and diagonals."""

from __future__ import annotations

from shapesym import UNKNOWN, Facts, Tensor, TensorList, Value, ops
from shapesym.paddle.rules.common import items_of, table
from shapesym.paddle.rules.pointwise import complex_dtype, real_dtype
from shapesym.rules import (
    Vector,
    axis_size,
    integers,
    require_multiple,
    require_shape,
    with_axis_size,
)

rules = table({
    "transpose": ops.transpose,
    "flip reverse roll tril triu channel_shuffle shuffle_channel fill_diagonal": ops.like,
    "repeat_interleave": lambda facts, x, *, repeats, axis: with_axis_size(
        x, axis, axis_size(x, axis) * repeats
    ),
    "diagonal": lambda facts, x, *, offset, axis1, axis2: ops.diagonal(
        facts, x, offset, axis1, axis2
    ),
    "as_real": lambda facts, x: ops.one_hot(facts, x, 2, dtype=real_dtype(x)),
    "as_complex": lambda facts, x: ops.reduce(facts, x, -1, dtype=complex_dtype(x)),
})  # fmt: skip


@rules.rule("expand")
def expand(facts: Facts, x: Tensor, shape: Vector) -> Tensor:
    target = integers(shape)
    return Tensor(None, x.dtype) if target is None else ops.broadcast_to(facts, x, target)


@rules.rule("expand_as")
def expand_as(facts: Facts, x: Tensor, y: Tensor | None = None, *, target_shape: Vector) -> Tensor:
    return expand(facts, x, target_shape if y is None else ops.shape_of(facts, y))


@rules.rule("broadcast_tensors")
def broadcast_tensors(facts: Facts, tensors: Value) -> Value:
    if (items := items_of(tensors)) is None:
        return UNKNOWN
    shape = ops.shape_of(facts, ops.elementwise(facts, *items))
    return TensorList([ops.expand(facts, x, shape) for x in items])


@rules.rule("tile")
def tile(facts: Facts, x: Tensor, repeats: Tensor) -> Tensor:
    counts = integers(repeats)
    return Tensor(None, x.dtype) if counts is None else ops.tile_last_axes(facts, x, counts)


@rules.rule("repeat_interleave_with_tensor_index")
def repeat_each(facts: Facts, x: Tensor, repeats: Tensor, *, axis: int) -> Tensor:
    """Each slice needs a count of its own: a single one does not broadcast."""
    if repeats.rank == 1:
        require_shape(facts, repeats, (axis_size(x, axis),), "the repeats")
    return ops.repeat_interleave(facts, x, repeats, axis)


@rules.rule("temporal_shift")
def temporal_shift(facts: Facts, x: Tensor, *, seg_num: int) -> Tensor:
    require_multiple(facts, axis_size(x, 0), seg_num)
    return x.like(x.dtype)


@rules.rule("diag")
def diag(facts: Facts, x: Tensor, *, offset: int) -> Tensor:
    if x.rank == 2:
        return ops.diagonal(facts, x, offset)
    return diag_embed(facts, ops.at_least_rank(facts, x, 1), offset=offset)


@rules.rule("diag_embed")
def diag_embed(facts: Facts, x: Tensor, *, offset: int, dim1: int = -2, dim2: int = -1) -> Tensor:
    side = axis_size(x, -1) + abs(offset)
    squares = Tensor(x.shape and (*x.shape[:-1], side, side), x.dtype)
    return ops.move_axes(facts, squares, [-2, -1], [dim1, dim2])
