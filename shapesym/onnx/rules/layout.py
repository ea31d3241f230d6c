"""Operators that move or repeat elements."""

from __future__ import annotations

from shapesym import Facts, Registry, Tensor, ops
from shapesym.rules import axis_index, require_shape

rules = Registry()
rules.add("Transpose", ops.transpose)
rules.add("Expand", ops.expand)
rules.add("Tile", ops.tile)


@rules.rule("ReverseSequence")
def reverse_sequence(facts: Facts, x: Tensor, lengths: Tensor, *, batch_axis: int = 1) -> Tensor:
    if x.shape is not None:
        batch = x.shape[axis_index(batch_axis, len(x.shape))]
        require_shape(facts, lengths, (batch,), "the lengths")
    return x.like(x.dtype)
