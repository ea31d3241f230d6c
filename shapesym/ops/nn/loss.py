"""Losses, and the steps of optimisers."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.operands import require_shape
from shapesym.ops.pointwise import elementwise
from shapesym.values import Tensor


def class_loss(
    facts: Facts, scores: Tensor, labels: Tensor, weights: Tensor | None, reduced: bool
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


def optimizer_step(facts: Facts, tensors: Sequence[Tensor], moments: int) -> list[Tensor]:
    """New parameters, and then each of their moments.

    `tensors` has all the parameters, all their gradients, and then all of each moment.
    """
    count, left = divmod(len(tensors), 2 + moments)
    if left:
        raise ShapeError(f"{len(tensors)} tensors do not make groups of {2 + moments}")
    groups = [tensors[index::count] for index in range(count)]
    return [elementwise(facts, *group) for group in groups] + [
        elementwise(facts, *group[:2], group[2 + moment])
        for moment in range(moments)
        for group in groups
    ]
