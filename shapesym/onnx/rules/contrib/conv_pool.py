"""Convolutions and pools that onnxruntime fused or laid out anew."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapesym import Facts, Registry, Tensor, ops
from shapesym.onnx.rules.conv_pool import channels_first, conv, in_layout
from shapesym.ops import global_pool
from shapesym.rules import equal_shapes, ranked, with_size

rules = Registry()

_LARGEST_BLOCK = 16  # channels


@rules.rule("com.microsoft.FusedConv", "com.microsoft.nchwc.Conv")
def fused_conv(
    facts: Facts,
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    added: Tensor | None = None,
    **attributes: Any,
) -> Tensor:
    result = conv(facts, x, w, b, **attributes)
    return Tensor(equal_shapes(facts, result.shape, added and added.shape), result.dtype)


@rules.rule("com.microsoft.NhwcConv")
def nhwc_conv(
    facts: Facts, x: Tensor, w: Tensor, b: Tensor | None = None, **attributes: Any
) -> Tensor:
    return in_layout(
        facts, x, True, lambda x: conv(facts, x, channels_first(facts, w), b, **attributes)
    )


@rules.rule("com.microsoft.NhwcFusedConv")
def nhwc_fused_conv(
    facts: Facts, x: Tensor, w: Tensor, b: Tensor | None = None, *added: Tensor, **attributes: Any
) -> Tensor:
    return in_layout(facts, x, True, lambda x: conv(facts, x, w, b, **attributes))


@rules.rule(
    "com.microsoft.QLinearGlobalAveragePool",
    "com.microsoft.nchwc.GlobalAveragePool",
    "com.microsoft.nchwc.GlobalMaxPool",
)
def any_global_pool(
    facts: Facts, x: Tensor, *others: Tensor | None, channels_last: int = 0
) -> Tensor:
    return in_layout(facts, x, channels_last, lambda x: global_pool(facts, x))


@rules.rule("com.microsoft.nchwc.ReorderInput")
def reorder_input(facts: Facts, x: Tensor, *, channels_last: int = 0) -> Tensor:
    shape = ranked(channels_first(facts, x) if channels_last else x, 4, "the input")
    # The channels are padded to whole blocks, whose size depends on the processor.
    is_whole = facts.divides(_LARGEST_BLOCK, shape[1])
    return Tensor(shape if is_whole else with_size(shape, 1, facts.fresh(shape[1])), x.dtype)


@rules.rule("com.microsoft.nchwc.ReorderOutput")
def reorder_output(facts: Facts, x: Tensor, *, channels: int, channels_last: int = 0) -> Tensor:
    image = Tensor(with_size(ranked(x, 4, "the input"), 1, channels), x.dtype)
    return ops.move_axes(facts, image, [1], [-1]) if channels_last else image


@rules.rule("com.microsoft.nchwc.Upsample")
def upsample(facts: Facts, x: Tensor, *, scales: Sequence[int]) -> Tensor:
    return ops.tile(facts, x.like(x.dtype), scales)
