"""Operators that mark positions: triangles and one-hot codes."""

from __future__ import annotations

from shapesym.dims import ge
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.operands import Vector, axis_index, scalar
from shapesym.values import Tensor


def triangle(facts: Facts, x: Tensor, diagonal: Vector = 0) -> Tensor:
    """`x` with zeros on one side of a diagonal of its last two axes."""
    if x.shape is not None and len(x.shape) < 2:
        raise ShapeError(f"rank {len(x.shape)} holds no matrix")
    return x.like(x.dtype)


def one_hot(
    facts: Facts, indices: Tensor, depth: Vector, axis: int = -1, dtype: str | None = None
) -> Tensor:
    """The indices with a new axis of `depth` classes, at a position in the result."""
    classes = scalar(depth)
    facts.require(ge(classes, 0), "there cannot be {} classes", classes)
    if indices.shape is None:
        return Tensor(None, dtype)
    axis = axis_index(axis, len(indices.shape) + 1)
    return Tensor((*indices.shape[:axis], classes, *indices.shape[axis:]), dtype)
