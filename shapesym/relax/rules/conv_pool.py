"""Convolutions, pools and resampling, in any layout that has one letter for each axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shapesym import UNKNOWN, Facts, Registry, Tensor, ops
from shapesym.rules import axis_size, ranked, sizes

Ints = Sequence[int]

rules = Registry()
rules.add(
    "nn.pixel_shuffle",
    lambda facts, x, *, upscale_factor: ops.pixel_shuffle(facts, x, upscale_factor),
)


def _spatial(layout: str) -> str:
    return "".join(letter for letter in "DHW" if letter in layout)


def _in_layout(
    facts: Facts, x: Tensor, source: str, target: str, operation: Callable[[Tensor], Tensor]
) -> Tensor:
    """Apply an operation on `[batch, channels, ...]`. A tiled layout, as NCHW4c, is left alone."""
    if not (source + target).isupper() or not (source + target).isalpha():
        return Tensor(None)
    plain = f"NC{_spatial(source)}"
    result = operation(ops.change_layout(facts, x, source, plain))
    return ops.change_layout(facts, result, plain, target)


def _pairs(padding: Ints) -> list[tuple[int, int]]:
    """Relax lists the amounts before each axis, and then those after."""
    half = len(padding) // 2
    return list(zip(padding[:half], padding[half:], strict=True))


@rules.rule(*[f"nn.conv{rank}d{kind}" for rank in (1, 2, 3) for kind in ("", "_transpose")])
def conv(
    facts: Facts,
    x: Tensor,
    weight: Tensor,
    *,
    strides: Ints,
    padding: Ints,
    dilation: Ints,
    groups: int,
    data_layout: str,
    kernel_layout: str,
    out_layout: str,
    output_padding: Ints | None = None,
) -> Tensor:
    """Only a transposed convolution has an `output_padding`."""

    def convolve(x: Tensor) -> Tensor:
        if not kernel_layout.isalpha():
            return Tensor(None)
        channels = "OI" if output_padding is None else "IO"
        kernel = ops.change_layout(
            facts, weight.like(None), kernel_layout, channels + _spatial(kernel_layout)
        )
        pads = _pairs(padding)
        if output_padding is None:
            return ops.conv(
                facts, x, kernel, strides=strides, padding=pads, dilations=dilation, groups=groups
            )
        return ops.conv_transpose(
            facts,
            x,
            kernel,
            strides=strides,
            padding=pads,
            dilations=dilation,
            groups=groups,
            output_padding=output_padding,
        )

    return _in_layout(facts, x, data_layout, out_layout, convolve)


@rules.rule(*[f"nn.{kind}_pool{rank}d" for rank in (1, 2, 3) for kind in ("max", "avg")])
def pool(
    facts: Facts,
    x: Tensor,
    *,
    pool_size: Ints,
    strides: Ints,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
    layout: str,
    out_layout: str,
) -> Tensor:
    def pooled(x: Tensor) -> Tensor:
        pads = _pairs(padding)
        return ops.pool(
            facts,
            x,
            pool_size,
            strides=strides,
            padding=pads,
            dilations=dilation,
            ceil_mode=ceil_mode,
        )

    return _in_layout(facts, x, layout, out_layout, pooled)


@rules.rule(*[f"nn.adaptive_avg_pool{rank}d" for rank in (1, 2, 3)])
def adaptive_pool(
    facts: Facts, x: Tensor, *, output_size: Ints | None, layout: str, out_layout: str
) -> Tensor:
    return _in_layout(
        facts, x, layout, out_layout, lambda x: ops.adaptive_pool(facts, x, output_size or ())
    )


@rules.rule("image.resize2d", "image.resize3d")
def resize(facts: Facts, x: Tensor, size: Tensor, *, layout: str) -> Tensor:
    target = sizes(facts, size) or (UNKNOWN,) * len(_spatial(layout))
    return _in_layout(facts, x, layout, layout, lambda x: ops.adaptive_pool(facts, x, target))


@rules.rule("image.grid_sample")
def grid_sample(facts: Facts, x: Tensor, grid: Tensor, *, layout: str) -> Tensor:
    """The grid has its coordinates on axis 1, as `affine_grid` gives them."""
    points = ops.move_axes(facts, grid, [1], [-1])
    return _in_layout(facts, x, layout, layout, lambda x: ops.grid_sample(facts, x, points))


@rules.rule("image.affine_grid")
def affine_grid(facts: Facts, theta: Tensor, size: Tensor) -> Tensor:
    batch, rank, _ = ranked(theta, 3)
    target = sizes(facts, size)
    return Tensor(target and (batch, rank, *target))


@rules.rule("vision.roi_align", "vision.roi_pool")
def roi_pool(facts: Facts, x: Tensor, rois: Tensor, *, pooled_size: Ints, layout: str) -> Tensor:
    count = axis_size(rois, 0)
    return _in_layout(
        facts, x, layout, layout, lambda x: ops.roi_pool(facts, x, count, pooled_size)
    )
