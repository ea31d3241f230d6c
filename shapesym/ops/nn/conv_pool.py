"""Convolutions, pools, unfold and fold: windows over the axes after the batch and the channels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from shapesym.dims import UNKNOWN, Dim, Truth, ceil_div, ge, maximum, minimum, product
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.ops.layout import change_layout
from shapesym.ops.operands import (
    Vector,
    axis_indices,
    equal_shapes,
    integers,
    ranked,
    require_multiple,
    shared_dtype,
    sizes,
)
from shapesym.values import Shape, Tensor

Steps: TypeAlias = Dim | Sequence[Dim]
# "same", or one amount for all sides, or for each axis one amount or a pair of before and after.
Padding: TypeAlias = Literal["same"] | Dim | Sequence[Dim | tuple[Dim, Dim]]

_UNEVEN_GROUPS = "{} channels do not divide into {} groups"


@dataclass(slots=True)
class Window:
    """How a kernel moves along one axis."""

    span: Dim  # the kernel's size once it is dilated
    stride: Dim = 1
    before: Dim = 0
    after: Dim = 0
    same: bool = False

    def count(self, facts: Facts, size: Dim, *, may_be_none: bool = False) -> Dim:
        """How many windows lie wholly within the padded axis."""
        if self.same:
            return ceil_div(size, self.stride)
        room = size + self.before + self.after - self.span
        self.require_fit(facts, size, ge(room, -self.stride if may_be_none else 0))
        return room // self.stride + 1

    def count_with_overhang(self, facts: Facts, size: Dim) -> Dim:
        """The last window may overhang too, unless it would start in the padding at the end."""
        self.require_fit(facts, size, ge(self.starts(size), 1))
        return ceil_div(self.starts(size), self.stride)

    def starts(self, size: Dim) -> Dim:
        """The number of positions at which a window that may overhang can start."""
        return size + self.before + minimum(self.after - self.span + self.stride, 0)

    def require_fit(self, facts: Facts, size: Dim, fits: Truth) -> None:
        reason = "a window of {} does not fit an axis of {}, with its padding"
        facts.require(fits, reason, self.span, size + self.before + self.after)

    def extent(self, facts: Facts, count: Dim, extra: Dim = 0) -> Dim:
        """The size of an axis that `count` windows cover, without its padding."""
        if self.same:
            return count * self.stride
        size = (count - 1) * self.stride + self.span + extra - self.before - self.after
        facts.require(ge(size, 0), "the padding leaves an axis of {}", size)
        return size


def windows(
    facts: Facts, kernel: Shape, strides: Steps = 1, padding: Padding = 0, dilations: Steps = 1
) -> list[Window]:
    """The window on each axis of a kernel."""
    rank, same = len(kernel), padding == "same"
    if isinstance(padding, str) and not same:
        raise InputError(
            f"the padding is 'same', a size, or a size or a pair for each axis, not {padding!r}"
        )
    found = []
    for size, stride, pads, dilation in zip(
        kernel,
        _per_axis(strides, rank, "strides"),
        _per_axis(0 if same else padding, rank, "paddings"),
        _per_axis(dilations, rank, "dilations"),
        strict=True,
    ):
        for name, value in (("kernel size", size), ("stride", stride), ("dilation", dilation)):
            if type(value) is not int or value < 1:
                facts.require(ge(value, 1), f"a {name} must be positive, not {{}}", value)
        before, after = pads if isinstance(pads, Sequence) else (pads, pads)
        found.append(Window((size - 1) * dilation + 1, stride, before, after, same))
    return found


def _per_axis(given: Any, rank: int, what: str) -> Sequence[Any]:
    if isinstance(given, str):
        raise InputError(f"the {what} are a size, or one for each axis, not {given!r}")
    if not isinstance(given, Sequence):
        return (given,) * rank
    if len(given) != rank:
        raise ShapeError(f"there are {len(given)} {what} for {rank} axes")
    return given


def image_shape(x: Tensor, spatial_rank: int) -> Shape:
    """The shape of a tensor that must have a batch, channels and that many more axes."""
    return ranked(x, spatial_rank + 2, "the input")


def _filter_shape(facts: Facts, x: Tensor, weight: Tensor, kernel: Vector | None) -> Shape | None:
    """The shape of a convolution's weight, from whatever tells its rank."""
    stated = None if kernel is None else integers(kernel)
    shape = equal_shapes(facts, weight.shape, stated and (UNKNOWN, UNKNOWN, *stated))
    if shape is None and x.shape is not None:
        shape = (UNKNOWN,) * len(x.shape)
    if shape is not None and len(shape) < 3:
        raise ShapeError(f"a convolution needs rank 3 or more, not {len(shape)}")
    return shape


def _with_bias(facts: Facts, channels: Dim, bias: Tensor | None) -> Dim:
    length = UNKNOWN if bias is None else ranked(bias, 1, "the bias")[0]
    return facts.require_equal(channels, length, "there are {} output channels, but {} biases")


def conv(
    facts: Facts,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Steps = 1,
    padding: Padding = 0,
    dilations: Steps = 1,
    groups: int = 1,
    kernel: Vector | None = None,
) -> Tensor:
    """Convolve `[batch, channels, ...]` with a weight `[filters, channels // groups, *kernel]`."""
    dtype = shared_dtype(x, weight)
    if (shape := _filter_shape(facts, x, weight, kernel)) is None:
        facts.count_macs(UNKNOWN)
        return Tensor(None, dtype)
    batch, channels, *spatial = image_shape(x, len(shape) - 2)
    require_multiple(facts, shape[0], groups, _UNEVEN_GROUPS)
    facts.require_equal(channels, shape[1] * groups, "there are {} channels, but weights for {}")
    moves = windows(facts, shape[2:], strides, padding, dilations)
    counts = [window.count(facts, size) for window, size in zip(moves, spatial, strict=True)]
    facts.count_macs(batch, *counts, *shape)
    return Tensor((batch, _with_bias(facts, shape[0], bias), *counts), dtype)


def conv_transpose(
    facts: Facts,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Steps = 1,
    padding: Padding = 0,
    dilations: Steps = 1,
    groups: int = 1,
    kernel: Vector | None = None,
    output_padding: Steps = 0,
    output_sizes: Sequence[Dim] | None = None,
) -> Tensor:
    """The transpose of `conv`, with a weight `[channels, filters // groups, *kernel]`."""
    dtype = shared_dtype(x, weight)
    if (shape := _filter_shape(facts, x, weight, kernel)) is None:
        facts.count_macs(UNKNOWN)
        return Tensor(None, dtype)
    rank = len(shape) - 2
    batch, channels, *spatial = image_shape(x, rank)
    channels = facts.require_equal(channels, shape[0], "there are {} channels, but weights for {}")
    require_multiple(facts, channels, groups, _UNEVEN_GROUPS)
    moves = windows(facts, shape[2:], strides, padding, dilations)
    if output_sizes is None:
        axes = zip(moves, spatial, _per_axis(output_padding, rank, "output paddings"), strict=True)
        output_sizes = [window.extent(facts, count, extra) for window, count, extra in axes]
    filters = _with_bias(facts, shape[1] * groups, bias)
    facts.count_macs(batch, *spatial, *shape)
    return Tensor((batch, filters, *_per_axis(output_sizes, rank, "output sizes")), dtype)


def pool(
    facts: Facts,
    x: Tensor,
    kernel: Sequence[Dim],
    *,
    strides: Steps = 1,
    padding: Padding = 0,
    dilations: Steps = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """One element for each window of each channel. Without `ceil_mode` there may be none."""
    batch, channels, *spatial = image_shape(x, len(kernel))
    moves = windows(facts, tuple(kernel), strides, padding, dilations)
    counts = [
        window.count_with_overhang(facts, size)
        if ceil_mode and not window.same
        else window.count(facts, size, may_be_none=True)
        for window, size in zip(moves, spatial, strict=True)
    ]
    return Tensor((batch, channels, *counts), x.dtype)


def reduce_window(
    facts: Facts,
    x: Tensor,
    window: Sequence[Dim],
    *,
    strides: Steps = 1,
    padding: Padding = 0,
    dilations: Steps = 1,
    input_dilations: Steps = 1,
) -> Tensor:
    """StableHLO's `reduce_window`, over every axis. Where no window fits, the result is empty."""
    moves = windows(facts, tuple(window), strides, padding, dilations)
    gaps = _per_axis(input_dilations, len(window), "input dilations")
    counts = []
    for move, size, gap in zip(moves, ranked(x, len(window)), gaps, strict=True):
        facts.require(ge(gap, 1), "a dilation must be positive, not {}", gap)
        if move.same:
            if gap != 1:
                raise InputError("the padding of a dilated input must be given as sizes")
            counts.append(ceil_div(size, move.stride))
        else:
            padded = maximum((size - 1) * gap + 1, 0) + move.before + move.after
            counts.append(facts.simplify(maximum((padded - move.span) // move.stride + 1, 0)))
    return Tensor(counts, x.dtype)


def conv_general(
    facts: Facts,
    x: Tensor,
    weight: Tensor,
    *,
    layouts: tuple[str, str, str],
    strides: Steps = 1,
    padding: Padding = 0,
    dilations: Steps = 1,
    input_dilations: Steps = 1,
    groups: int = 1,
    batch_groups: int = 1,
    dtype: str | None = None,
) -> Tensor:
    """StableHLO's `convolution`, in any `layouts` of the input, the weight and the result.

    In `("NHWC", "HWIO", "NHWC")`, N is the batch, C the channels, I and O the weight's input and
    output channels, and any other letter a spatial axis. Strides, paddings and dilations are in
    the order of the weight's letters. Where no window fits, the result is empty.
    """
    dtype = dtype or shared_dtype(x, weight)
    axes = layouts[1].replace("O", "").replace("I", "")
    image = ranked(change_layout(facts, x, layouts[0], f"NC{axes}"), len(axes) + 2)
    kernel = ranked(change_layout(facts, weight, layouts[1], f"OI{axes}"), len(axes) + 2)
    facts.require_equal(image[1], kernel[1] * groups, "there are {} channels, but weights for {}")
    for count in (groups, batch_groups):
        require_multiple(facts, kernel[0], count, _UNEVEN_GROUPS)
    batch = require_multiple(facts, image[0], batch_groups)
    spatial = reduce_window(
        facts,
        Tensor(image[2:]),
        kernel[2:],
        strides=strides,
        padding=padding,
        dilations=dilations,
        input_dilations=input_dilations,
    )
    counts = ranked(spatial, len(axes))
    facts.count_macs(batch, *counts, *kernel)
    result = Tensor((batch, kernel[0], *counts), dtype)
    return change_layout(facts, result, f"NC{axes}", layouts[2])


def adaptive_pool(
    facts: Facts, x: Tensor, pooled: Sequence[Dim | None], axes: Sequence[int] | None = None
) -> Tensor:
    """`x` pooled to given sizes on some axes, by default the last. None keeps a size."""
    axes = range(-len(pooled), 0) if axes is None else axes
    if len(axes) != len(pooled):
        raise ShapeError(f"there are {len(pooled)} sizes for {len(axes)} axes")
    if x.shape is None:
        return Tensor(None, x.dtype)
    shape = list(x.shape)
    for axis, size in zip(axis_indices(axes, len(shape)), pooled, strict=True):
        if size is not None:
            shape[axis] = size
    return Tensor(sizes(facts, shape), x.dtype)


def global_pool(facts: Facts, x: Tensor) -> Tensor:
    """One element for each channel, at the same rank."""
    return Tensor(x.shape and (*x.shape[:2], *[1] * (len(x.shape) - 2)), x.dtype)


def unpool(
    facts: Facts, x: Tensor, kernel: Sequence[Dim], *, strides: Steps = 1, padding: Padding = 0
) -> Tensor:
    """The smallest tensor that `pool` takes to the shape of `x`."""
    batch, channels, *spatial = image_shape(x, len(kernel))
    axes = zip(windows(facts, tuple(kernel), strides, padding), spatial, strict=True)
    return Tensor((batch, channels, *[window.extent(facts, n) for window, n in axes]), x.dtype)


def fold(
    facts: Facts,
    x: Tensor,
    image: Vector,
    kernel: Vector,
    *,
    strides: Steps = 1,
    padding: Padding = 0,
    dilations: Steps = 1,
) -> Tensor:
    """Images from their windows, which `x` holds as `[batch, channels * kernel size, count]`."""
    batch, depth, count = ranked(x, 3, "the input")
    spatial, block = sizes(facts, image), integers(kernel)
    if (known := spatial or block) is None:
        return Tensor(None, x.dtype)
    unknown = (UNKNOWN,) * len(known)
    spatial = spatial or unknown
    block = tuple(_per_axis(block or unknown, len(known), "kernel sizes"))
    axes = zip(windows(facts, block, strides, padding, dilations), spatial, strict=True)
    expected = product([window.count(facts, size) for window, size in axes])
    facts.require_equal(count, expected, "there are {} windows, but the image has {}")
    reason = "{} rows do not divide into windows of {}"
    return Tensor(
        (batch, require_multiple(facts, depth, product(block), reason), *spatial), x.dtype
    )


def split_last_axes(shape: Shape, count: int) -> tuple[Shape, Shape]:
    """A shape cut before its last `count` axes, which it must have."""
    if len(shape) < count:
        raise ShapeError(f"the input must have rank {count} or more, not {len(shape)}")
    return shape[: len(shape) - count], shape[len(shape) - count :]


def with_last_sizes(facts: Facts, x: Tensor, last: Sequence[Dim]) -> Tensor:
    """`x` pooled or resampled to new sizes on its last axes."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    return Tensor((*split_last_axes(x.shape, len(last))[0], *(sizes(facts, last) or ())), x.dtype)


def require_last_sizes(facts: Facts, x: Tensor, last: Sequence[Dim]) -> Tensor:
    """Like `x`, whose last axes must have some sizes."""
    if x.shape is None:
        return x.like(x.dtype)
    outer, inner = split_last_axes(x.shape, len(last))
    return Tensor((*outer, *(equal_shapes(facts, inner, tuple(last)) or ())), x.dtype)


def unfold(
    facts: Facts,
    x: Tensor,
    kernel: Sequence[Dim],
    strides: Steps = 1,
    padding: Padding = 0,
    dilations: Steps = 1,
) -> Tensor:
    """The windows of images as `[batch, channels * kernel size, count]`, which `fold` takes."""
    batch, channels, *image = image_shape(x, len(kernel))
    axes = zip(windows(facts, tuple(kernel), strides, padding, dilations), image, strict=True)
    count = product([window.count(facts, size) for window, size in axes])
    return Tensor((batch, channels * product(kernel), count), x.dtype)
