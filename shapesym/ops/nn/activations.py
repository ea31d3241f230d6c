"""Activations that work along an axis: softmax and GLU."""

from __future__ import annotations

from shapesym.facts import Facts
from shapesym.ops.operands import axis_index, require_multiple, with_size
from shapesym.values import Tensor


def softmax(facts: Facts, x: Tensor, axis: int = -1) -> Tensor:
    """Like `x`, which must have the axis, as a softmax gives."""
    if x.shape is not None:
        axis_index(axis, len(x.shape))
    return x.like(x.dtype)


def glu(facts: Facts, x: Tensor, axis: int = -1) -> Tensor:
    """One half of an axis gated by the other."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    axis = axis_index(axis, len(x.shape))
    return Tensor(with_size(x.shape, axis, require_multiple(facts, x.shape[axis], 2)), x.dtype)
