"""Convolutions and pools that onnxruntime fused or laid out anew."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapesym import Facts, InputError, Registry, Tensor, ops
from shapesym.onnx.rules.conv_pool import conv, in_layout, moved, pool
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
    return in_layout(x, True, lambda x: conv(facts, x, moved(w, -1, 1), b, **attributes))


@rules.rule("com.microsoft.NhwcFusedConv")
def nhwc_fused_conv(
    facts: Facts, x: Tensor, w: Tensor, b: Tensor | None = None, *added: Tensor, **attributes: Any
) -> Tensor:
    return in_layout(x, True, lambda x: conv(facts, x, w, b, **attributes))


@rules.rule(
    "com.microsoft.QLinearAveragePool", "com.microsoft.MaxpoolWithMask",
    "com.microsoft.nchwc.AveragePool", "com.microsoft.nchwc.MaxPool",
)  # fmt: skip
def any_pool(facts: Facts, x: Tensor, *others: Tensor | None, **attributes: Any) -> Tensor:
    channels_last = attributes.get("channels_last", 0)
    return in_layout(x, channels_last, lambda x: _pool(facts, x, attributes))


@rules.rule("com.microsoft.NhwcMaxPool")
def nhwc_pool(facts: Facts, x: Tensor, **attributes: Any) -> Tensor:
    return in_layout(x, True, lambda x: _pool(facts, x, attributes))


def _pool(facts: Facts, x: Tensor, attributes: dict[str, Any]) -> Tensor:
    if "kernel_shape" not in attributes:
        raise InputError("the attribute 'kernel_shape' is missing")
    return pool(facts, x, **attributes)[0]


@rules.rule(
    "com.microsoft.QLinearGlobalAveragePool",
    "com.microsoft.nchwc.GlobalAveragePool",
    "com.microsoft.nchwc.GlobalMaxPool",
)
def any_global_pool(
    facts: Facts, x: Tensor, *others: Tensor | None, channels_last: int = 0
) -> Tensor:
    return in_layout(x, channels_last, lambda x: global_pool(facts, x))


@rules.rule("com.microsoft.nchwc.ReorderInput")
def reorder_input(facts: Facts, x: Tensor, *, channels_last: int = 0) -> Tensor:
    shape = ranked(moved(x, -1, 1) if channels_last else x, 4, "the input")
    # The channels are padded to whole blocks, whose size depends on the processor.
    is_whole = facts.divides(_LARGEST_BLOCK, shape[1])
    return Tensor(shape if is_whole else with_size(shape, 1, facts.fresh(shape[1])), x.dtype)


@rules.rule("com.microsoft.nchwc.ReorderOutput")
def reorder_output(facts: Facts, x: Tensor, *, channels: int, channels_last: int = 0) -> Tensor:
    image = Tensor(with_size(ranked(x, 4, "the input"), 1, channels), x.dtype)
    return moved(image, 1, -1) if channels_last else image


@rules.rule("com.microsoft.nchwc.Upsample")
def upsample(facts: Facts, x: Tensor, *, scales: Sequence[int]) -> Tensor:
    return ops.tile(facts, x.like(x.dtype), scales)
