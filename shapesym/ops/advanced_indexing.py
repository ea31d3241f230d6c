"""NumPy's advanced indexing: integer tensors and masks, with None for an axis that stays whole."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym.dims import UNKNOWN, Dim
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.data_dependent import nonzero
from shapesym.ops.gather_scatter import gather, require_in_range
from shapesym.ops.operands import axis_index, equal_shapes, extremes_of, rearranged
from shapesym.ops.pointwise import broadcast_onto, elementwise
from shapesym.ops.reshape_squeeze import at_least_rank
from shapesym.values import Shape, Tensor, broadcast_shapes

_MASKS = ("bool", "uint8")


def advanced_index(facts: Facts, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    """`x[indices]`. The indices broadcast; unless they are neighbours, their axes come first."""
    if x.shape is None or (by_axis := _by_axis(facts, x.shape, indices)) is None:
        return Tensor(None, x.dtype)
    if x.data and len(by_axis) == 1:
        ((axis, index),) = by_axis.items()
        return gather(facts, x, index, axis)
    common: Shape = ()
    for index in by_axis.values():
        common = broadcast_shapes(facts, common, index.shape) or ()
    kept = [size for axis, size in enumerate(x.shape) if axis not in by_axis]
    first = min(by_axis, default=0)
    place = first if max(by_axis, default=0) - first < len(by_axis) else 0
    shape = (*kept[:place], *common, *kept[place:])
    for axis, index in by_axis.items():  # an empty result reads no index
        require_in_range(facts, Tensor(shape, extremes=extremes_of(index)), x.shape[axis])
    return Tensor(shape, x.dtype)


def _by_axis(
    facts: Facts, shape: Shape, indices: Sequence[Tensor | None]
) -> dict[int, Tensor] | None:
    """The integer index of each axis that has one; None if the axes cannot be told."""
    found: dict[int, Tensor] = {}
    axis = 0
    for index in indices:
        width = 1
        if index is not None and (index.shape is None or index.dtype is None):
            return None
        if index is not None and index.dtype in _MASKS:
            if not (width := index.rank or 0):
                return None
            equal_shapes(facts, index.shape, shape[axis : axis + width])
            index = Tensor([count_nonzero(facts, index)], "int64")
        if index is not None:
            found |= dict.fromkeys(range(axis, axis + width), index)
        axis += width
    if axis > len(shape):
        raise ShapeError(f"there are indices for {axis} axes, but the rank is {len(shape)}")
    return found


def count_nonzero(facts: Facts, x: Tensor) -> Dim:
    """How many elements are not zero."""
    return (nonzero(facts, x).shape or (UNKNOWN,))[-1]


def index_put(facts: Facts, x: Tensor, indices: Sequence[Tensor | None], values: Tensor) -> Tensor:
    """`x` after `x[indices] = values`."""
    if not any(index is not None and index.dtype in _MASKS for index in indices):
        broadcast_onto(
            facts, at_least_rank(facts, advanced_index(facts, x, indices), values.rank or 0), values
        )
    return x.like(x.dtype)


def index_select(facts: Facts, x: Tensor, index: Tensor, axis: int) -> Tensor:
    """The slices along an axis at a vector of indices, or at one. A scalar stays as it is."""
    if not x.shape:
        return Tensor(x.shape, x.dtype)
    whole: list[Tensor | None] = [None] * axis_index(axis, len(x.shape))
    return advanced_index(facts, x, [*whole, at_least_rank(facts, index, 1)])


def masked_select(facts: Facts, x: Tensor, mask: Tensor) -> Tensor:
    """The elements where a mask is true, once the two are broadcast together."""
    both = elementwise(facts, x, mask, dtype="bool")
    spread = mask if both.shape == mask.shape else rearranged(mask, both.shape, None)
    return Tensor([count_nonzero(facts, spread)], x.dtype)
