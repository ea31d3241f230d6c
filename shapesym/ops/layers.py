"""Layers of networks whose inputs may have any number of leading axes, or no batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction

from shapesym.dims import UNKNOWN, Dim, Unknown, eq, ge, product
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops import floats
from shapesym.ops.axes import swap_axes, take_slice
from shapesym.ops.layout import unsqueeze
from shapesym.ops.linalg import matmul
from shapesym.ops.operands import axis_index, equal_shapes, ranked, sizes, with_size
from shapesym.ops.pointwise import broadcast_onto
from shapesym.ops.windows import Steps, image_shape, windows
from shapesym.values import Shape, Tensor


def with_batch(facts: Facts, x: Tensor, rank: int, layer: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply a layer for inputs of a rank to one that may lack the batch."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    if len(x.shape) != rank - 1:
        return layer(x)
    return take_slice(facts, layer(unsqueeze(facts, x, [0])), 0, 0)


def _parted(shape: Shape, count: int) -> tuple[Shape, Shape]:
    if len(shape) < count:
        raise ShapeError(f"the input must have rank {count} or more, not {len(shape)}")
    return shape[: len(shape) - count], shape[len(shape) - count :]


def with_last_sizes(facts: Facts, x: Tensor, last: Sequence[Dim]) -> Tensor:
    """`x` pooled or resampled to new sizes on its last axes."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    return Tensor((*_parted(x.shape, len(last))[0], *(sizes(facts, last) or ())), x.dtype)


def require_last_sizes(facts: Facts, x: Tensor, last: Sequence[Dim]) -> Tensor:
    """Like `x`, whose last axes must have some sizes."""
    if x.shape is None:
        return x.like(x.dtype)
    outer, inner = _parted(x.shape, len(last))
    return Tensor((*outer, *(equal_shapes(facts, inner, tuple(last)) or ())), x.dtype)


def scale_last_sizes(facts: Facts, x: Tensor, scales: Sequence[float | Unknown]) -> Tensor:
    """`x` with its last sizes multiplied in float64 and rounded down."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    pairs = zip(_parted(x.shape, len(scales))[1], scales, strict=True)
    return with_last_sizes(facts, x, [_scaled(facts, *pair) for pair in pairs])


def _scaled(facts: Facts, size: Dim, scale: float | Unknown) -> Dim:
    if isinstance(size, Unknown) or isinstance(scale, Unknown):
        return UNKNOWN
    exact = Fraction(scale)
    if 1 in (exact.numerator, exact.denominator):
        return size * exact.numerator // exact.denominator
    scaled = floats.multiply(floats.quotient(size, 1, "float64"), exact, "float64")
    found = floats.exact_parts(facts, floats.floor(scaled))[0]
    return facts.fresh(key=("scaled in float64", size, exact)) if found is UNKNOWN else found


def require_filled(facts: Facts, x: Tensor, count: int) -> Tensor:
    """`x`, none of whose last `count` axes may be empty."""
    for size in () if x.shape is None else _parted(x.shape, count)[1]:
        facts.require(ge(size, 1), "the result would have an axis of {}", size)
    return x


def _share(facts: Facts, size: Dim, parts: Dim) -> Dim:
    facts.require(eq(size % parts, 0), "{} is not a multiple of {}", size, parts)
    return size // parts


def shuffle_pixels(facts: Facts, x: Tensor, block: int, *, inverse: bool = False) -> Tensor:
    """Spread the channels of `[..., channels, height, width]` over squares, or gather them."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    channels, *image = _parted(x.shape, 3)[1]
    if inverse:
        last = [channels * block * block, *[_share(facts, size, block) for size in image]]
    else:
        last = [_share(facts, channels, block * block), *[size * block for size in image]]
    return with_last_sizes(facts, x, last)


def halve(facts: Facts, x: Tensor, axis: int = -1) -> Tensor:
    """One half of an axis gated by the other."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    axis = axis_index(axis, len(x.shape))
    return Tensor(with_size(x.shape, axis, _share(facts, x.shape[axis], 2)), x.dtype)


def image_windows(
    facts: Facts, x: Tensor, kernel: Sequence[Dim], strides: Steps, padding: Steps, dilations: Steps
) -> Tensor:
    """The windows of images as `[batch, channels * kernel size, count]`, which `fold` takes."""
    batch, channels, *image = image_shape(x, len(kernel))
    axes = zip(windows(facts, tuple(kernel), strides, padding, dilations), image, strict=True)
    count = product([window.count(facts, size) for window, size in axes])
    return Tensor((batch, channels * product(kernel), count), x.dtype)


def attend(
    facts: Facts, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, grouped: bool
) -> Tensor:
    """Attention on `[..., length, size]`, whose leading axes broadcast.

    If `grouped`, several heads of the query, on the axis before those, may share one of the others.
    """
    if grouped:
        key, value = (_for_each_head(facts, query, x) for x in (key, value))
    scores = matmul(facts, query, swap_axes(facts, key, -2, -1))
    return matmul(facts, broadcast_onto(facts, scores, mask), value)


def _for_each_head(facts: Facts, query: Tensor, x: Tensor) -> Tensor:
    if query.shape is None or x.shape is None:
        return Tensor(None, x.dtype)
    heads, (shared, *last) = _parted(query.shape, 3)[1][0], _parted(x.shape, 3)[1]
    if heads != shared:
        _share(facts, heads, shared)
    return with_last_sizes(facts, x, [heads, *last])


def recurrent_output(facts: Facts, x: Tensor, state: Tensor, directions: int) -> Tensor:
    """What a recurrent stack gives at each step, for a state `[layers, batch, size]`."""
    return Tensor((*ranked(x, 3)[:2], directions * ranked(state, 3, "the state")[2]), x.dtype)
