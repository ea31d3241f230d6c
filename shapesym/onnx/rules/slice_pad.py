"""Slice, Pad and CenterCropPad."""

from __future__ import annotations

from shapesym import ops
from shapesym.dims import UNKNOWN
from shapesym.engine import Registry
from shapesym.facts import Facts
from shapesym.ops import slice_pad
from shapesym.ops.operands import Vector, integers
from shapesym.values import Tensor

rules = Registry()

rules.add("Slice", ops.strided_slice)


rules.add("CenterCropPad", slice_pad.crop_or_pad)


@rules.rule("Pad")
def pad(
    facts: Facts,
    x: Tensor,
    pads: Vector,
    value: Tensor | None = None,
    axes: Tensor | None = None,
    *,
    mode: str = "constant",
) -> Tensor:
    # Before opset 11, `value` is a float attribute.
    fill = (value.data or (UNKNOWN,))[0] if isinstance(value, Tensor) else value or 0
    if (amounts := integers(pads)) is None:
        return slice_pad.pad(facts, x, UNKNOWN, UNKNOWN, axes, mode=mode)
    half = len(amounts) // 2
    return slice_pad.pad(facts, x, amounts[:half], amounts[half:], axes, mode=mode, fill=fill)
