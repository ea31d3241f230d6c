"""Resampling images: resize, pixel shuffle, grid sampling and regions of interest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import floor, inf
from typing import Literal, TypeAlias, TypeVar

from shapesym.dims import UNKNOWN, Dim, Expr, Unknown, any_of, eq, ge
from shapesym.dims.floats import SIGNIFICAND_BITS, computed_float
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.limits import ORDINARY_SIZE
from shapesym.ops.nn.conv_pool import image_shape, split_last_axes, with_last_sizes
from shapesym.ops.operands import (
    Vector,
    assume_at_most,
    axis_indices,
    constants,
    require_multiple,
    require_shape,
    sizes,
)
from shapesym.ops.scalar import floats
from shapesym.values import Element, Shape, Tensor

T = TypeVar("T")
Precision: TypeAlias = Literal["float32", "float64"]

_LARGEST_DENOMINATOR = 1024  # of the simple fraction that a scale may stand for


def resize(
    facts: Facts,
    x: Tensor,
    shape: Vector,
    axes: Sequence[int] | None = None,
    *,
    keep_aspect: Literal["within", "around"] | None = None,
    precision: Precision = "float64",
) -> Tensor:
    """`x` with new sizes on some axes, or on all.

    With `keep_aspect`, those axes share one scale, so that they just fit within or around `shape`.
    That scale is computed in `precision`.
    """

    if keep_aspect not in (None, "within", "around"):
        raise InputError(f"keep_aspect is 'within', 'around' or None, not {keep_aspect!r}")

    def new_sizes(old: Shape, wanted: Sequence[Dim]) -> Sequence[Dim]:
        if keep_aspect and len(old) > 1:
            return _fitted(old, wanted, min if keep_aspect == "within" else max, precision)
        for size, target in zip(old, wanted, strict=True):
            if size != target:
                reason = "cannot resize an axis of {} to {}"
                facts.require(any_of(ge(size, 1), eq(target, 0)), reason, size, target)
        return wanted

    return _resampled(x, axes, sizes(facts, shape), new_sizes)


def rescale(
    facts: Facts,
    x: Tensor,
    scales: Tensor,
    axes: Sequence[int] | None = None,
    *,
    precision: Precision = "float32",
) -> Tensor:
    """`x` with the sizes of some axes, or of all, multiplied by scales and rounded down."""

    def new_sizes(old: Shape, factors: Sequence[Element]) -> Sequence[Dim]:
        return [scaled_size(facts, *pair, precision) for pair in zip(old, factors, strict=True)]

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


def scaled_size(facts: Facts, size: Dim, scale: Element, dtype: str) -> Dim:
    """`floor(size * scale)`, with the size and the product rounded to a float dtype."""
    if isinstance(scale, Fraction) and scale <= 0:
        raise ShapeError(f"a scale must be positive, not {float(scale):g}")
    if isinstance(size, Unknown) or size == 0:
        return size
    if isinstance(size, int) and isinstance(scale, Fraction):
        return floor(_rounded(_rounded(Fraction(size), dtype) * scale, dtype))
    factors = [floats.apply("cast", dtype, factor) for factor in (size, scale)]
    product = floats.apply("floor", dtype, floats.apply("*", dtype, *factors))
    if isinstance(size, Expr) and isinstance(scale, Fraction):
        scaled = _scaled_formula(facts, size, scale, dtype)
    else:
        numerator, _ = floats.exact_parts(facts, scale)
        facts.require(ge(numerator, 1), "a scale must be positive, not {}", numerator)
        scaled, _ = floats.exact_parts(facts, product)
    if scaled is UNKNOWN:
        return floats.named_integer(facts, product, "int64", is_size=True)
    return scaled


def _scaled_formula(facts: Facts, size: Expr, scale: Fraction, dtype: str) -> Dim:
    """A scale such as 0.6f lies just above a simple fraction, and acts as that on small sizes.

    One just below, such as 0.7f, leaves some products short of an integer that they round to.
    """
    integers = 1 << SIGNIFICAND_BITS[dtype]  # up to here, every integer is a float
    if 1 in (scale.numerator, scale.denominator):
        # A power of two only changes the exponent, so the size alone has to be exact.
        limit = integers // (scale.numerator // (scale.numerator & -scale.numerator))
        is_exact = dtype == "float64" or assume_at_most(facts, size, limit) or scale == 1
        return size * scale.numerator // scale.denominator if is_exact else UNKNOWN
    simple = scale.limit_denominator(_LARGEST_DENOMINATOR)
    # A product that should be whole is rounded up to that if it is within half an ulp, as with 0.6.
    if simple - scale > (simple / integers / 2 if dtype == "float64" else 0):
        return UNKNOWN
    # The product may exceed `size * simple` by less than `1 / denominator`, rounding included.
    excess = abs(scale - simple) + scale / integers
    limit = min(floor(1 / (excess * simple.denominator)), integers) - 1
    if limit < ORDINARY_SIZE or not assume_at_most(facts, size, limit):
        return UNKNOWN
    return size * simple.numerator // simple.denominator


def _rounded(value: Fraction, dtype: str) -> Fraction:
    rounded = computed_float(value, dtype)
    return rounded if isinstance(rounded, Fraction) else value


def _fitted(
    old: Shape, box: Sequence[Dim], pick: Callable[..., Fraction], dtype: str
) -> Sequence[Dim]:
    """Sizes under the one scale that `pick` chooses, each rounded to the nearest."""
    known, limits = constants(old), constants(box)
    if known is None or limits is None or 0 in known:
        return (UNKNOWN,) * len(old)
    scale = _rounded(pick(map(Fraction, limits, known)), dtype)
    return [floor(_rounded(size * scale, dtype) + Fraction(1, 2)) for size in known]


def resize_by_scale(
    facts: Facts,
    x: Tensor,
    scales: Sequence[float | Unknown],
    axes: Sequence[int] | None = None,
    *,
    precision: Precision = "float64",
) -> Tensor:
    """`x` with the sizes of some axes, by default the last, multiplied and rounded down.

    `precision` is the dtype in which the runtime holds a scale and multiplies by it.
    """
    if precision not in ("float32", "float64"):
        raise InputError(f"the precision is 'float32' or 'float64', not {precision!r}")
    for scale in scales:
        if not isinstance(scale, Unknown) and not 0 < scale < inf:
            raise ShapeError(f"a scale must be positive and finite, not {scale}")
    held = [s if isinstance(s, Unknown) else _rounded(Fraction(s), precision) for s in scales]
    axes = range(-len(scales), 0) if axes is None else axes
    return rescale(facts, x, Tensor([len(held)], precision, held), axes, precision=precision)


def pixel_shuffle(facts: Facts, x: Tensor, block: int, *, inverse: bool = False) -> Tensor:
    """Spread the channels of `[..., channels, height, width]` over squares, or gather them."""
    if block < 1:
        raise ShapeError(f"a block cannot have the size {block}")
    if x.shape is None:
        return Tensor(None, x.dtype)
    channels, *image = split_last_axes(x.shape, 3)[1]
    if inverse:
        last = [channels * block * block, *[require_multiple(facts, size, block) for size in image]]
    else:
        last = [require_multiple(facts, channels, block * block), *[size * block for size in image]]
    return with_last_sizes(facts, x, last)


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
