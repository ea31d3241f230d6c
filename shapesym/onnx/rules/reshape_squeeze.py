"""Reshape, Squeeze, Unsqueeze and Flatten."""

from __future__ import annotations

from shapesym import Facts, Registry, Tensor, ops
from shapesym.rules import Vector, integers

rules = Registry()

rules.add("Unsqueeze", ops.unsqueeze)
rules.add("Flatten", ops.flatten)


@rules.rule("Reshape")
def reshape(facts: Facts, x: Tensor, shape: Vector, *, allowzero: int = 0) -> Tensor:
    return ops.reshape(facts, x, shape, allow_zero=bool(allowzero))


@rules.rule("Squeeze")
def squeeze(facts: Facts, x: Tensor, axes: Vector | None = None) -> Tensor:
    if axes is not None and integers(axes) == ():
        # The specification removes no axis then, and onnxruntime every axis of size 1.
        squeezed = ops.squeeze(facts, x)
        return x if squeezed.shape == x.shape else Tensor(None, x.dtype)
    return ops.squeeze(facts, x, axes)
