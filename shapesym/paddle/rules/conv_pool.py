"""Convolutions, pools, unfold and fold."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import (
    UNKNOWN,
    Dim,
    Facts,
    Registry,
    ShapeError,
    Tensor,
    any_of,
    eq,
    free_symbols,
    ge,
    lt,
    maximum,
    ops,
    truncdiv,
)
from shapesym.paddle.rules.common import channels_first, emptiness
from shapesym.rules import (
    Shape,
    Vector,
    ceil_div,
    integers,
    product,
    ranked,
    require_multiple,
    require_shape,
    sizes,
)

rules = Registry()


def _paddings(
    algorithm: str, paddings: Sequence[int], image: Shape, kernel: Shape, strides: Sequence[int]
) -> list[Dim]:
    """The padding of each axis, both ends together."""
    if algorithm == "VALID":
        return [0] * len(image)
    if algorithm == "SAME":
        axes = zip(image, kernel, strides, strict=True)
        return [maximum((ceil_div(n, s) - 1) * s + k - n, 0) for n, k, s in axes]
    if len(paddings) == len(image):
        return [2 * amount for amount in paddings]
    if len(paddings) != 2 * len(image):
        raise ShapeError(f"there are {len(paddings)} paddings for {len(image)} axes")
    return [before + after for before, after in zip(paddings[::2], paddings[1::2], strict=True)]


def _window_count(facts: Facts, room: Dim, stride: int) -> Dim:
    """`room / stride + 1`, where `room` is how far a window can move.

    The quotient rounds toward zero, so a window that overhangs by less than a stride still counts.
    """
    fits, has_window = ge(room, 0), ge(room, 1 - stride)
    if stride > 1 and not facts.proves(fits):
        # The formula is shorter if only an empty input would break one of these.
        symbols = sorted(free_symbols(room), key=str)
        is_empty = any_of(*[eq(size, 0) for size in symbols])
        for wanted in (fits, has_window):
            if not facts.proves(wanted) and facts.proves(any_of(wanted, is_empty)):
                emptiness(facts, *symbols)
    facts.require(ge(room, 1 - 2 * stride), "a window overhangs the padded axis by {}", -room)
    if stride == 1 or facts.proves(fits):
        return room // stride + 1
    if facts.proves(has_window):
        return maximum(room, 0) // stride + 1
    return truncdiv(room, stride) + 1


def _window_counts(
    facts: Facts,
    image: Shape,
    kernel: Shape,
    strides: Sequence[int],
    paddings: Sequence[int],
    algorithm: str = "EXPLICIT",
    dilations: Sequence[int] = (),
    ceil_mode: bool = False,
) -> list[Dim]:
    if not dilations or algorithm == "SAME":  # which ignores them
        dilations = [1] * len(image)
    amounts = _paddings(algorithm, paddings, image, kernel, strides)
    counts = []
    for n, k, stride, amount, gap in zip(image, kernel, strides, amounts, dilations, strict=True):
        facts.require(ge(stride, 1), "a stride must be positive, not {}", stride)
        room = n + amount - (k - 1) * gap - 1 + (stride - 1 if ceil_mode else 0)
        if algorithm == "SAME" and not ceil_mode and facts.proves(ge(k, stride)):
            counts.append(ceil_div(n, stride))
        else:
            counts.append(_window_count(facts, room, stride))
    return counts


@rules.rule(
    "conv2d", "conv3d", "depthwise_conv2d", "depthwise_conv2d_bias", "depthwise_conv3d_bias"
)
def conv(
    facts: Facts,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
    groups: int,
    padding_algorithm: str = "EXPLICIT",
    data_format: str = "NCHW",
) -> Tensor:
    def convolved(x: Tensor) -> Tensor:
        shape, kernel = ranked(x, len(strides) + 2, "the input"), ranked(weight, len(strides) + 2)
        counts = _window_counts(
            facts, shape[2:], kernel[2:], strides, paddings, padding_algorithm, dilations
        )
        windows = Tensor((*shape[:2], *counts), x.dtype)
        return ops.conv(facts, windows, weight, bias, padding="same", groups=groups)

    return channels_first(facts, x, data_format, convolved)


@rules.rule("deformable_conv")
def deformable_conv(
    facts: Facts,
    x: Tensor,
    offsets: Tensor,
    weight: Tensor,
    mask: Tensor | None = None,
    *,
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
    groups: int,
) -> Tensor:
    result = conv(
        facts, x, weight, strides=strides, paddings=paddings, dilations=dilations, groups=groups
    )
    for operand, what in ((offsets, "the offsets"), (mask, "the mask")):
        require_shape(facts, operand, (UNKNOWN, UNKNOWN, *ranked(result, 4)[2:]), what)
    return result


@rules.rule("conv2d_transpose", "conv3d_transpose", "depthwise_conv2d_transpose")
def conv_transpose(
    facts: Facts,
    x: Tensor,
    weight: Tensor,
    output_size: Vector = (),
    *,
    strides: Sequence[int],
    paddings: Sequence[int],
    output_padding: Sequence[int],
    dilations: Sequence[int],
    groups: int,
    padding_algorithm: str,
    data_format: str,
) -> Tensor:
    rank, wanted = len(strides), integers(output_size)
    gaps = [1] * rank if padding_algorithm == "SAME" else dilations

    def convolved(x: Tensor) -> Tensor:
        shape, kernel = ranked(x, rank + 2, "the input"), ranked(weight, rank + 2)[2:]
        amounts = _paddings(padding_algorithm, paddings, shape[2:], kernel, strides)
        axes = zip(shape[2:], kernel, strides, gaps, amounts, strict=True)
        least = [(n - 1) * stride + (k - 1) * gap + 1 - pad for n, k, stride, gap, pad in axes]
        if wanted == ():
            found = [
                n + extra for n, extra in zip(least, output_padding or [0] * rank, strict=True)
            ]
        else:
            found, is_empty = list(wanted or [UNKNOWN] * rank), emptiness(facts, *shape)
            for size, low, stride in zip(found, least, strides, strict=True):
                reason = "the output size {} must lie less than a stride above {}"
                facts.require(any_of(ge(size, low), is_empty), reason, size, low)
                facts.require(any_of(lt(size, low + stride), is_empty), reason, size, low)
        return ops.conv_transpose(facts, x, weight, groups=groups, output_sizes=sizes(facts, found))

    return channels_first(facts, x, data_format, convolved)


@rules.rule("pool2d", "pool3d", "lp_pool2d", "max_pool2d_with_index", "max_pool3d_with_index")
def pool(
    facts: Facts,
    x: Tensor,
    kernel_size: Vector,
    *,
    strides: Sequence[int],
    paddings: Sequence[int],
    global_pooling: bool,
    adaptive: bool,
    ceil_mode: bool = False,
    padding_algorithm: str = "EXPLICIT",
    data_format: str = "NCHW",
) -> tuple[Tensor, Tensor]:
    """The pooled tensor, and for the operators that have them the indices of its elements."""
    kernel = integers(kernel_size) or (UNKNOWN,) * len(strides)

    def pooled(x: Tensor) -> Tensor:
        shape = ranked(x, len(kernel) + 2, "the input")
        if global_pooling:
            return ops.global_pool(facts, x)
        if adaptive:
            return _with_image(facts, Tensor(shape, x.dtype), kernel)
        counts = _window_counts(
            facts, shape[2:], kernel, strides, paddings, padding_algorithm, ceil_mode=ceil_mode
        )
        return Tensor((*shape[:2], *counts), x.dtype)

    result = channels_first(facts, x, data_format, pooled)
    return result, result.like("int32")


@rules.rule("fractional_max_pool2d", "fractional_max_pool3d")
def fractional_pool(facts: Facts, x: Tensor, *, output_size: Sequence[int]) -> list[Tensor]:
    result = ops.adaptive_pool(facts, x, output_size)
    return [result, result.like("int32")]


@rules.rule("unpool", "unpool3d")
def unpool(facts: Facts, x: Tensor, indices: Tensor, output_size: Vector) -> Tensor:
    if (image := integers(output_size)) is None:
        return Tensor(None, x.dtype)
    return _with_image(facts, x, image)


def _with_image(facts: Facts, x: Tensor, image: Shape) -> Tensor:
    """`x` with new sizes on its last axes. A -1 is a size that Paddle did not know when saving."""
    return ops.adaptive_pool(facts, x, [UNKNOWN if size == -1 else size for size in image])


@rules.rule("unfold")
def unfold(
    facts: Facts,
    x: Tensor,
    *,
    kernel_sizes: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
) -> Tensor:
    shape, kernel = ranked(x, 4, "the input"), tuple(kernel_sizes)
    pairs = [paddings[index] for index in (0, 2, 1, 3)]  # from top, left, bottom, right
    counts = _window_counts(facts, shape[2:], kernel, strides, pairs, dilations=dilations)
    for count in counts:
        facts.require(ge(count, 1), "no window fits the image")
    return Tensor((shape[0], shape[1] * product(kernel), product(counts)), x.dtype)


@rules.rule("fold")
def fold(
    facts: Facts, x: Tensor, *, output_sizes: Sequence[int], kernel_sizes: Sequence[int]
) -> Tensor:
    batch, depth, _ = ranked(x, 3, "the input")
    channels = require_multiple(facts, depth, product(kernel_sizes))
    return Tensor((batch, channels, *output_sizes), x.dtype)
