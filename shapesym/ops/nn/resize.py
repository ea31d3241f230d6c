"""Resampling images: resize, pixel shuffle, grid sampling and regions of interest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import floor, inf
from typing import Literal, TypeVar

from shapesym.dims import UNKNOWN, Dim, Expr, Unknown, any_of, eq, ge
from shapesym.dims.normal_form import is_non_negative
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.ops.nn.conv_pool import image_shape, split_last_axes, with_last_sizes
from shapesym.ops.operands import (
    Vector,
    axis_indices,
    constants,
    require_multiple,
    require_shape,
    sizes,
)
from shapesym.ops.scalar import floats
from shapesym.values import Element, Ratio, Shape, Tensor

T = TypeVar("T")

_FLOAT32_INTEGERS = 1 << 24  # up to here, every integer is a float32
_LARGEST_DENOMINATOR = 1024


def resize(
    facts: Facts,
    x: Tensor,
    shape: Vector,
    axes: Sequence[int] | None = None,
    *,
    keep_aspect: Literal["within", "around"] | None = None,
) -> Tensor:
    """`x` with new sizes on some axes, or on all.

    With `keep_aspect`, those axes share one scale, so that they just fit within or around `shape`.
    """

    def new_sizes(old: Shape, wanted: Sequence[Dim]) -> Sequence[Dim]:
        if keep_aspect and len(old) > 1:
            return _fitted(old, wanted, min if keep_aspect == "within" else max)
        for size, target in zip(old, wanted, strict=True):
            if size != target:
                reason = "cannot resize an axis of {} to {}"
                facts.require(any_of(ge(size, 1), eq(target, 0)), reason, size, target)
        return wanted

    return _resampled(x, axes, sizes(facts, shape), new_sizes)


def rescale(facts: Facts, x: Tensor, scales: Tensor, axes: Sequence[int] | None = None) -> Tensor:
    """`x` with the sizes of some axes, or of all, multiplied by float32 scales and rounded down."""

    def new_sizes(old: Shape, factors: Sequence[Element]) -> Sequence[Dim]:
        return [scaled_size(facts, *pair) for pair in zip(old, factors, strict=True)]

    return _resampled(x, axes, scales.elements, new_sizes)


def _resampled(
    x: Tensor,
    axes: Sequence[int] | None,
    given: Sequence[T | Unknown] | None,
    new_sizes: Callable[[Shape, Sequence[T | Unknown]], Sequence[Dim]],
) -> Tensor:
    """Apply `new_sizes` to the sizes of the axes, and to what is `given` for each."""
    if x.shape is None and (axes is not None or given is None):
        return Tensor(None, x.dtype)
    shape = list((UNKNOWN,) * len(given or ()) if x.shape is None else x.shape)
    chosen = range(len(shape)) if axes is None else axis_indices(axes, len(shape))
    if given is not None and len(given) != len(chosen):
        raise ShapeError(f"there are {len(given)} sizes or scales for {len(chosen)} axes")
    old = tuple([shape[axis] for axis in chosen])
    for axis, size in zip(chosen, new_sizes(old, given or (UNKNOWN,) * len(old)), strict=True):
        shape[axis] = size
    return Tensor(shape, x.dtype)


def scaled_size(facts: Facts, size: Dim, scale: Element) -> Dim:
    """`floor(size * scale)`, for a float32 scale."""
    if isinstance(scale, Fraction) and scale <= 0:
        raise ShapeError(f"a scale must be positive, not {float(scale):g}")
    if isinstance(size, Unknown) or size == 0:
        return size
    if not isinstance(scale, Fraction):
        product = floats.multiply(floats.quotient(size, 1, "float32"), scale, "float32")
        return floats.exact_parts(facts, floats.floor(product))[0]
    if 1 in (scale.numerator, scale.denominator):
        return size * scale.numerator // scale.denominator
    key = ("scaled", size, scale)  # however a runtime rounds, it does so alike each time
    if isinstance(size, Expr):
        scaled = floats.exact_parts(facts, _floor_of_product(size, scale))[0]
        return facts.fresh(key=key) if scaled is UNKNOWN else scaled
    low, high = sorted(map(floor, (size * scale, _float32(_float32(Fraction(size)) * scale))))
    return low if low == high else facts.fresh(low, high, key=key)


def _floor_of_product(size: Expr, scale: Fraction) -> Element:
    """A scale such as 0.6 lies just above a simple fraction, and acts as that on small sizes.

    One just below, such as 0.7, leaves some products short of an integer that float32 rounds to.
    """
    simple = scale.limit_denominator(_LARGEST_DENOMINATOR)
    if simple > scale:
        return UNKNOWN
    # The product may exceed `size * simple` by less than `1 / denominator`, rounding included.
    excess = scale + scale / _FLOAT32_INTEGERS - simple
    limit = min(floor(1 / (excess * simple.denominator)), _FLOAT32_INTEGERS) - 1
    return Ratio(size * simple.numerator // simple.denominator, 1, is_non_negative(limit - size))


def _float32(value: Fraction) -> Fraction:
    rounded = floats.computed_float(value, "float32")
    return rounded if isinstance(rounded, Fraction) else value


def _fitted(old: Shape, box: Sequence[Dim], pick: Callable[..., Fraction]) -> Sequence[Dim]:
    """Sizes under the one scale that `pick` chooses, each rounded to the nearest."""
    known, limits = constants(old), constants(box)
    if known is None or limits is None or 0 in known:
        return (UNKNOWN,) * len(old)
    scale = pick(map(Fraction, limits, known))
    results = [
        {floor(product + Fraction(1, 2)) for product in (n * scale, _float32(n * _float32(scale)))}
        for n in known
    ]
    return [found.pop() if len(found) == 1 else UNKNOWN for found in results]


def resize_by_scale(
    facts: Facts,
    x: Tensor,
    scales: Sequence[float | Unknown],
    axes: Sequence[int] | None = None,
    *,
    precision: Literal["float32", "float64"] = "float64",
) -> Tensor:
    """`x` with the sizes of some axes, by default the last, multiplied and rounded down.

    `precision` is the dtype in which the runtime holds a scale and multiplies by it.
    """
    if precision not in ("float32", "float64"):
        raise InputError(f"the precision is 'float32' or 'float64', not {precision!r}")
    for scale in scales:
        if not isinstance(scale, Unknown) and not 0 < scale < inf:
            raise ShapeError(f"a scale must be positive and finite, not {scale}")

    def scaled(size: Dim, scale: float | Unknown) -> Dim:
        if precision == "float64" or isinstance(scale, Unknown):
            return _scaled(facts, size, scale)
        return scaled_size(facts, size, _float32(Fraction(scale)))

    axes = range(-len(scales), 0) if axes is None else axes
    return _resampled(x, axes, scales, lambda old, given: list(map(scaled, old, given)))


def _scaled(facts: Facts, size: Dim, scale: float | Unknown) -> Dim:
    if isinstance(size, Unknown) or isinstance(scale, Unknown):
        return UNKNOWN
    exact = Fraction(scale)
    if 1 in (exact.numerator, exact.denominator):
        return size * exact.numerator // exact.denominator
    scaled = floats.multiply(floats.quotient(size, 1, "float64"), exact, "float64")
    found = floats.exact_parts(facts, floats.floor(scaled))[0]
    return facts.fresh(key=("scaled in float64", size, exact)) if found is UNKNOWN else found


def pixel_shuffle(facts: Facts, x: Tensor, block: int, *, inverse: bool = False) -> Tensor:
    """Spread the channels of `[..., channels, height, width]` over squares, or gather them."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    channels, *image = split_last_axes(x.shape, 3)[1]
    if inverse:
        last = [channels * block * block, *[require_multiple(facts, size, block) for size in image]]
    else:
        last = [require_multiple(facts, channels, block * block), *[size * block for size in image]]
    return with_last_sizes(facts, x, last)


def _require_block(block: int) -> None:
    if block < 1:
        raise ShapeError(f"a block cannot have the size {block}")


def depth_to_space(facts: Facts, x: Tensor, block: int) -> Tensor:
    """Spread channels over squares of `block` by `block` pixels."""
    _require_block(block)
    batch, channels, height, width = image_shape(x, 2)
    channels = require_multiple(facts, channels, block * block)
    return Tensor((batch, channels, height * block, width * block), x.dtype)


def space_to_depth(facts: Facts, x: Tensor, block: int) -> Tensor:
    """Gather squares of `block` by `block` pixels into channels."""
    _require_block(block)
    batch, channels, *spatial = image_shape(x, 2)
    height, width = (require_multiple(facts, size, block) for size in spatial)
    return Tensor((batch, channels * block * block, height, width), x.dtype)


def grid_sample(facts: Facts, x: Tensor, grid: Tensor) -> Tensor:
    """`x` read at the points of a grid, which is `[batch, ..., coordinates]`."""
    if (rank := x.rank or grid.rank) is None:
        return Tensor(None, x.dtype)
    if rank < 3:
        raise ShapeError(f"an image needs rank 3 or more, not {rank}")
    batch, channels, *_ = image_shape(x, rank - 2)
    points = require_shape(facts, grid, (batch, *[UNKNOWN] * (rank - 2), rank - 2), "the grid")
    return Tensor((points[0], channels, *points[1:-1]), x.dtype)


def affine_grid(facts: Facts, theta: Tensor, image: Vector) -> Tensor:
    """The grid that a batch of affine matrices gives for images of a shape."""
    shape = sizes(facts, image)
    if shape is None and theta.shape and len(theta.shape) == 3 and theta.shape[1] in (2, 3):
        shape = (UNKNOWN,) * (4 if theta.shape[1] == 2 else 5)
    if shape is None:
        return Tensor(None, theta.dtype)
    if (rank := len(shape) - 2) not in (2, 3):
        raise ShapeError(f"the images must have rank 4 or 5, not {len(shape)}")
    batch, *_ = require_shape(facts, theta, (shape[0], rank, rank + 1), "the matrices")
    return Tensor((batch, *shape[2:], rank), theta.dtype)


def roi_pool(facts: Facts, x: Tensor, count: Dim, pooled: Sequence[Dim]) -> Tensor:
    """Each of `count` regions of some images, pooled to one size."""
    return Tensor((count, image_shape(x, len(pooled))[1], *pooled), x.dtype)
