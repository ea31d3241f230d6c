"""Losses."""

from __future__ import annotations

from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.operands import require_shape
from shapesym.values import Tensor


def nll_loss(
    facts: Facts,
    scores: Tensor,
    labels: Tensor,
    weights: Tensor | None = None,
    reduced: bool = True,
) -> Tensor:
    """The loss of each label, or of all, given scores that have the classes on axis 1."""
    shape = labels.shape
    if scores.shape is not None:
        if len(scores.shape) < 2:
            raise ShapeError(f"the scores must have rank 2 or more, not {len(scores.shape)}")
        batch, classes, *rest = scores.shape
        require_shape(facts, weights, (classes,), "the weights")
        shape = require_shape(facts, labels, (batch, *rest), "the labels")
    return Tensor(() if reduced else shape, scores.dtype)
