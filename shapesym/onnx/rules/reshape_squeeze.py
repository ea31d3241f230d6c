"""Reshape, Squeeze, Unsqueeze and Flatten."""

from __future__ import annotations

from shapesym import Facts, Registry, Tensor, ops
from shapesym.rules import Vector

rules = Registry()

rules.add("Squeeze", ops.squeeze)
rules.add("Unsqueeze", ops.unsqueeze)
rules.add("Flatten", ops.flatten)


@rules.rule("Reshape")
def reshape(facts: Facts, x: Tensor, shape: Vector, *, allowzero: int = 0) -> Tensor:
    return ops.reshape(facts, x, shape, allow_zero=bool(allowzero))
