"""Operators on images, laid out as `[batch, channels, ...]`."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym.dims import UNKNOWN, Dim, eq
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.expectations import require_shape
from shapesym.ops.operands import Vector, sizes
from shapesym.ops.windows import image_shape
from shapesym.values import Tensor


def _divided(facts: Facts, size: Dim, divisor: int) -> Dim:
    facts.require(eq(size % divisor, 0), f"{{}} is not a multiple of {divisor}", size)
    return size // divisor


def _require_block(block: int) -> None:
    if block < 1:
        raise ShapeError(f"a block cannot have the size {block}")


def depth_to_space(facts: Facts, x: Tensor, block: int) -> Tensor:
    """Spread channels over squares of `block` by `block` pixels."""
    _require_block(block)
    batch, channels, height, width = image_shape(x, 2)
    channels = _divided(facts, channels, block * block)
    return Tensor((batch, channels, height * block, width * block), x.dtype)


def space_to_depth(facts: Facts, x: Tensor, block: int) -> Tensor:
    """Gather squares of `block` by `block` pixels into channels."""
    _require_block(block)
    batch, channels, *spatial = image_shape(x, 2)
    height, width = (_divided(facts, size, block) for size in spatial)
    return Tensor((batch, channels * block * block, height, width), x.dtype)


def grid_sample(facts: Facts, x: Tensor, grid: Tensor) -> Tensor:
    """`x` read at the points of a grid, which is `[batch, ..., coordinates]`."""
    if (rank := x.rank or grid.rank) is None:
        return Tensor(None, x.dtype)
    if rank < 3:
        raise ShapeError(f"an image needs rank 3 or more, not {rank}")
    batch, channels, *_ = image_shape(x, rank - 2)
    points = require_shape(facts, grid, (batch, *[UNKNOWN] * (rank - 2), rank - 2), "the grid")
    return Tensor((points[0], channels, *points[1:-1]), x.dtype)


def affine_grid(facts: Facts, theta: Tensor, image: Vector) -> Tensor:
    """The grid that a batch of affine matrices gives for images of a shape."""
    shape = sizes(facts, image)
    if shape is None and theta.shape and len(theta.shape) == 3 and theta.shape[1] in (2, 3):
        shape = (UNKNOWN,) * (4 if theta.shape[1] == 2 else 5)
    if shape is None:
        return Tensor(None, theta.dtype)
    if (rank := len(shape) - 2) not in (2, 3):
        raise ShapeError(f"the images must have rank 4 or 5, not {len(shape)}")
    batch, *_ = require_shape(facts, theta, (shape[0], rank, rank + 1), "the matrices")
    return Tensor((batch, *shape[2:], rank), theta.dtype)


def pool_regions(facts: Facts, x: Tensor, count: Dim, pooled: Sequence[Dim]) -> Tensor:
    """Each of `count` regions of some images, pooled to one size."""
    return Tensor((count, image_shape(x, len(pooled))[1], *pooled), x.dtype)
