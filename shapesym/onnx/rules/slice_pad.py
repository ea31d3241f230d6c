"""Slice, Pad and CenterCropPad."""

from __future__ import annotations

from shapesym import UNKNOWN, Facts, Registry, Tensor, ops
from shapesym.rules import Vector, integers

rules = Registry()

rules.add("Slice", ops.strided_slice)


rules.add("CenterCropPad", ops.crop_or_pad)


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
        return ops.pad(facts, x, UNKNOWN, UNKNOWN, axes, mode=mode)
    half = len(amounts) // 2
    return ops.pad(facts, x, amounts[:half], amounts[half:], axes, mode=mode, fill=fill)
