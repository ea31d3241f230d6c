"""Convolutions and pools, quantised ones too."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from shapesym import UNKNOWN, Facts, InputError, Registry, Tensor, ops
from shapesym.rules import Padding, equal_shapes, product, require_shape, sizes

rules = Registry()

rules.add("GlobalAveragePool GlobalLpPool GlobalMaxPool", ops.global_pool)


def _padding(attributes: Mapping[str, Any]) -> Padding:
    auto_pad, pads = attributes.get("auto_pad") or "NOTSET", attributes.get("pads", ())
    if auto_pad in ("SAME_UPPER", "SAME_LOWER"):
        return "same"
    if auto_pad not in ("NOTSET", "VALID"):
        raise InputError(f"the attribute 'auto_pad' cannot be {auto_pad!r}")
    if auto_pad == "VALID" or not pads:
        return 0
    half, odd = divmod(len(pads), 2)
    if odd:
        raise InputError(f"the attribute 'pads' needs two numbers an axis, but has {len(pads)}")
    return list(zip(pads[:half], pads[half:], strict=True))


def movement(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that say how a window moves."""
    strides, dilations = attributes.get("strides") or 1, attributes.get("dilations") or 1
    return {"strides": strides, "padding": _padding(attributes), "dilations": dilations}


def _filters(attributes: Mapping[str, Any]) -> dict[str, Any]:
    groups, kernel = attributes.get("group", 1), attributes.get("kernel_shape") or None
    return {"groups": groups, "kernel": kernel, **movement(attributes)}


@rules.rule("Conv")
def conv(facts: Facts, x: Tensor, w: Tensor, b: Tensor | None = None, **attributes: Any) -> Tensor:
    return ops.conv(facts, x, w, b, **_filters(attributes))


@rules.rule("ConvTranspose")
def conv_transpose(
    facts: Facts, x: Tensor, w: Tensor, b: Tensor | None = None, **attributes: Any
) -> Tensor:
    extra, wanted = attributes.get("output_padding") or 0, attributes.get("output_shape") or None
    if wanted and len(wanted) == (w.rank or x.rank):  # older exporters list batch and channels too
        wanted = wanted[2:]
    options = _filters(attributes)
    return ops.conv_transpose(facts, x, w, b, output_padding=extra, output_sizes=wanted, **options)


@rules.rule("DeformConv")
def deform_conv(
    facts: Facts,
    x: Tensor,
    w: Tensor,
    offset: Tensor,
    b: Tensor | None = None,
    mask: Tensor | None = None,
    offset_group: int = 1,
    **attributes: Any,
) -> Tensor:
    result = conv(facts, x, w, b, **attributes)
    if result.shape is None:
        return result
    batch, filters, *spatial = result.shape
    points = UNKNOWN if w.shape is None else offset_group * product(w.shape[2:])
    require_shape(facts, mask, (batch, points, *spatial), "the mask")
    shape = require_shape(facts, offset, (batch, points * len(spatial), *spatial), "the offset")
    return Tensor((shape[0], filters, *shape[2:]), result.dtype)


@rules.rule("AveragePool", "LpPool", "MaxPool")
def pool(
    facts: Facts, x: Tensor, *, kernel_shape: Sequence[int], **attributes: Any
) -> tuple[Tensor, Tensor]:
    # The specification gives VALID one formula in both modes.
    ceil_mode = bool(attributes.get("ceil_mode")) and attributes.get("auto_pad") != "VALID"
    pooled = ops.pool(facts, x, kernel_shape, ceil_mode=ceil_mode, **movement(attributes))
    return pooled, pooled.like("int64")


@rules.rule("MaxUnpool")
def max_unpool(
    facts: Facts,
    x: Tensor,
    indices: Tensor,
    output_shape: Tensor | None = None,
    *,
    kernel_shape: Sequence[int],
    **attributes: Any,
) -> Tensor:
    x = Tensor(equal_shapes(facts, x.shape, indices.shape), x.dtype)
    if output_shape is not None:
        unknown = (UNKNOWN,) * (len(kernel_shape) + 2)
        return Tensor(equal_shapes(facts, sizes(facts, output_shape), unknown), x.dtype)
    strides = attributes.get("strides") or 1
    return ops.unpool(facts, x, kernel_shape, strides=strides, padding=_padding(attributes))


@rules.rule("Col2Im")
def col2im(facts: Facts, x: Tensor, image: Tensor, block: Tensor, **attributes: Any) -> Tensor:
    return ops.fold(facts, x, image, block, **movement(attributes))


def channels_first(facts: Facts, x: Tensor) -> Tensor:
    return ops.move_axes(facts, x, [-1], [1])


def in_layout(
    facts: Facts, x: Tensor, channels_last: int, operator: Callable[[Tensor], Tensor]
) -> Tensor:
    """Apply an operator that takes and gives the channels on axis 1."""
    if not channels_last:
        return operator(x)
    return ops.move_axes(facts, operator(channels_first(facts, x)), [1], [-1])


@rules.rule("ConvInteger")
def conv_integer(
    facts: Facts, x: Tensor, w: Tensor, *zeros: Tensor | None, **attributes: Any
) -> Tensor:
    return conv(facts, x.like("int32"), w.like(None), **attributes)


@rules.rule("QLinearConv")
def qlinear_conv(
    facts: Facts,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
    bias: Tensor | None = None,
    channels_last: int = 0,
    **attributes: Any,
) -> Tensor:
    x, weight = x.like(zero.dtype), w.like(None)
    return in_layout(facts, x, channels_last, lambda x: conv(facts, x, weight, bias, **attributes))
