"""Operators that regroup, move or repeat elements: reshape, squeeze, transpose, expand and tile."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from shapesym import UNKNOWN, Dim, Facts, Tensor, TensorList, Value, any_of, eq, ge, ops, select
from shapesym.paddle.rules.common import channels_first, emptiness, items_of, table
from shapesym.paddle.rules.pointwise import complex_dtype, real_dtype
from shapesym.rules import (
    FALSE,
    Shape,
    Vector,
    axis_index,
    axis_size,
    constants,
    integers,
    product,
    require_multiple,
    with_axis_size,
)

rules = table({
    "transpose": ops.transpose,
    "flatten": lambda facts, x, *, start_axis, stop_axis: ops.merge_axes(
        facts, x, start_axis, stop_axis
    ),
    "flip reverse roll tril triu channel_shuffle shuffle_channel temporal_shift fill_diagonal":
        ops.like,
    "repeat_interleave_with_tensor_index": lambda facts, x, repeats, *, axis: ops.repeat_interleave(
        facts, x, repeats, axis
    ),
    "repeat_interleave": lambda facts, x, *, repeats, axis: with_axis_size(
        x, axis, axis_size(x, axis) * repeats
    ),
    "diagonal": lambda facts, x, *, offset, axis1, axis2: ops.diagonal(
        facts, x, offset, axis1, axis2
    ),
    "pixel_shuffle": lambda facts, x, *, upscale_factor, data_format: channels_first(
        facts, x, data_format, lambda x: ops.pixel_shuffle(facts, x, upscale_factor)
    ),
    "pixel_unshuffle": lambda facts, x, *, downscale_factor, data_format: channels_first(
        facts, x, data_format, lambda x: ops.pixel_shuffle(facts, x, downscale_factor, inverse=True)
    ),
    "as_real": lambda facts, x: ops.one_hot(facts, x, 2, dtype=real_dtype(x)),
    "as_complex": lambda facts, x: ops.reduce(facts, x, -1, dtype=complex_dtype(x)),
})  # fmt: skip


@rules.rule("reshape")
def reshape(facts: Facts, x: Tensor, shape: Tensor) -> Tensor:
    """A 0 copies a size of `x`, unless `x` is empty: then it is a size, and -1 ignores it.

    So `[3, 0, 4]` becomes `[3, 0, 2, 2]` with the target `[3, 0, -1, 2]`.
    """
    target = integers(shape)
    if target is None or x.shape is None:
        return Tensor(
            target and [n if facts.proves(ge(n, 1)) else UNKNOWN for n in target], x.dtype
        )
    given = [size for size in target if size != -1]
    if all(facts.proves(ge(size, 1)) for size in given):
        return ops.reshape(facts, x, target)
    if (is_empty := emptiness(facts, *x.shape)) is FALSE:
        return ops.reshape(facts, x, target)
    if not all(facts.proves(ge(size, 0)) for size in given):
        return Tensor([n if facts.proves(ge(n, 1)) else UNKNOWN for n in target], x.dtype)
    sizes = list(target)
    for axis, (size, copied) in enumerate(zip(target, x.shape, strict=False)):
        if size != -1 and not facts.proves(any_of(ge(size, 1), is_empty)):
            sizes[axis] = facts.simplify(select(any_of(ge(size, 1), is_empty), size, copied))
    if -1 not in sizes:
        return ops.reshape(facts, x, sizes, allow_zero=True)
    rest = _left_over(facts, x.shape, [size for size in sizes if size != -1])
    return Tensor([rest if size == -1 else size for size in sizes], x.dtype)


def _left_over(facts: Facts, shape: Shape, others: Sequence[Dim]) -> Dim:
    """What -1 stands for, if the other sizes that may be 0 are sizes of the operand too."""
    old, new = Counter(shape), Counter(others)
    divisor = product((new - old).elements())
    if UNKNOWN in others or not facts.proves(ge(divisor, 1)):
        return UNKNOWN
    return require_multiple(facts, product((old - new).elements()), divisor)


@rules.rule("squeeze")
def squeeze(facts: Facts, x: Tensor, axis: Tensor) -> Tensor:
    """An axis whose size is not 1 stays, though the rest of the program was built without it."""
    if (axes := constants(axis)) is None or x.shape is None:
        return Tensor(None, x.dtype)
    if not x.shape:
        return x
    for size in [axis_size(x, index) for index in axes]:
        if facts.decide(eq(size, 1)) is None:
            facts.try_assume(eq(size, 1))
    return ops.squeeze_ones(facts, x, sorted({axis_index(a, len(x.shape)) for a in axes}) or None)


@rules.rule("unsqueeze")
def unsqueeze(facts: Facts, x: Tensor, axis: Tensor) -> Tensor:
    """The axes are inserted one after another."""
    if (axes := integers(axis)) is None:
        return Tensor(None, x.dtype)
    for index in axes:
        x = ops.unsqueeze(facts, x, [index])
    return x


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
