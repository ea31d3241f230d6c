"""Resampling images: interpolation, pixel shuffle and grid sampling."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import (
    UNKNOWN,
    Dim,
    Facts,
    Tensor,
    Value,
    ge,
    ops,
)
from shapesym.paddle.rules.common import channels_first, items_of, table
from shapesym.rules import (
    integers,
    ranked,
    scalar,
)

rules = table({
    "grid_sample": ops.grid_sample,
    "affine_grid": ops.affine_grid,
    "pixel_shuffle": lambda facts, x, *, upscale_factor, data_format: channels_first(
        facts, x, data_format, lambda x: ops.pixel_shuffle(facts, x, upscale_factor)
    ),
    "pixel_unshuffle": lambda facts, x, *, downscale_factor, data_format: channels_first(
        facts, x, data_format, lambda x: ops.pixel_shuffle(facts, x, downscale_factor, inverse=True)
    ),
})  # fmt: skip


@rules.rule(
    "linear_interp",
    "nearest_interp",
    "bilinear_interp",
    "bicubic_interp",
    "trilinear_interp",
    "interp_antialias",
)
def interpolate(
    facts: Facts,
    x: Tensor,
    size: Tensor | None = None,
    size_list: Value | None = None,
    factors: Tensor | None = None,
    *,
    data_format: str,
    out_d: int,
    out_h: int,
    out_w: int,
    scale: Sequence[float],
) -> Tensor:
    """The new sizes come from the first that is given of the operands and the attributes."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    axes = range(2, len(x.shape))

    def resized(x: Tensor) -> Tensor:
        wanted: Sequence[Dim] | None = [out_d, out_h, out_w][-len(axes) :]
        if size_list is not None:
            wanted = [scalar(item) for item in items_of(size_list) or ()]
        elif size is not None:
            wanted = integers(size)
        elif factors is not None:
            each = ops.broadcast_to(facts, ops.cast(facts, factors, "float64"), [len(axes)])
            return ops.rescale(facts, x, each, axes, precision="float64")
        elif scale:
            return ops.resize_by_scale(facts, x, scale, axes)
        return ops.resize(facts, x, wanted or [UNKNOWN] * len(axes), axes)

    def checked(x: Tensor) -> Tensor:
        result = resized(x)
        for length in ranked(result, len(axes) + 2)[2:]:
            facts.require(ge(length, 1), "cannot interpolate to a size of {}", length)
        return result

    return channels_first(facts, x, data_format, checked)
