"""Convolutions and pools."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from shapesym.dims import UNKNOWN, product
from shapesym.engine import Registry
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.ops import windows
from shapesym.ops.expectations import require_shape
from shapesym.ops.operands import equal_shapes, sizes
from shapesym.values import Tensor

rules = Registry()

rules.add("GlobalAveragePool GlobalLpPool GlobalMaxPool", windows.global_pool)


def _padding(attributes: Mapping[str, Any]) -> windows.Padding:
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


def _movement(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that say how a window moves."""
    strides, dilations = attributes.get("strides") or 1, attributes.get("dilations") or 1
    return {"strides": strides, "padding": _padding(attributes), "dilations": dilations}


def _filters(attributes: Mapping[str, Any]) -> dict[str, Any]:
    groups, kernel = attributes.get("group", 1), attributes.get("kernel_shape") or None
    return {"groups": groups, "kernel": kernel, **_movement(attributes)}


@rules.rule("Conv")
def conv(facts: Facts, x: Tensor, w: Tensor, b: Tensor | None = None, **attributes: Any) -> Tensor:
    return windows.conv(facts, x, w, b, **_filters(attributes))


@rules.rule("ConvTranspose")
def conv_transpose(
    facts: Facts, x: Tensor, w: Tensor, b: Tensor | None = None, **attributes: Any
) -> Tensor:
    extra, wanted = attributes.get("output_padding") or 0, attributes.get("output_shape") or None
    if wanted and len(wanted) == (w.rank or x.rank):  # older exporters list batch and channels too
        wanted = wanted[2:]
    options = _filters(attributes)
    return windows.conv_transpose(
        facts, x, w, b, output_padding=extra, output_sizes=wanted, **options
    )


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
    # The specification gives VALID one formula in both modes; onnxruntime rounds up.
    ceil_mode = bool(attributes.get("ceil_mode")) and attributes.get("auto_pad") != "VALID"
    pooled = windows.pool(facts, x, kernel_shape, ceil_mode=ceil_mode, **_movement(attributes))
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
    return windows.unpool(facts, x, kernel_shape, strides=strides, padding=_padding(attributes))


@rules.rule("Col2Im")
def col2im(facts: Facts, x: Tensor, image: Tensor, block: Tensor, **attributes: Any) -> Tensor:
    return windows.fold(facts, x, image, block, **_movement(attributes))
