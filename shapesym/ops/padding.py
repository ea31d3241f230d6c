"""Operators that add elements at the ends of axes, or take them away."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from shapesym.dims import UNKNOWN, Dim, any_of, eq, ge, le, lt, maximum, minimum
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.ops.movement import constant_shape, is_small
from shapesym.ops.operands import Vector, axis_indices, constants, integers, sizes
from shapesym.values import Element, Shape, Tensor

_MODES = ("constant", "edge", "reflect", "wrap")


def pad(
    facts: Facts,
    x: Tensor,
    before: Vector,
    after: Vector,
    axes: Vector | None = None,
    *,
    mode: str = "constant",
    fill: Element = 0,
) -> Tensor:
    """Lengthen some axes, or all, at both ends, as NumPy's `pad`. A negative amount crops."""
    if mode not in _MODES:
        raise InputError(f"the mode {mode!r} is none of {', '.join(_MODES)}")
    heads, tails = integers(before), integers(after)
    shape = x.shape
    if shape is None and axes is None and heads is not None:
        shape = (UNKNOWN,) * len(heads)
    if shape is None:
        return Tensor(None, x.dtype)
    if (listed := range(len(shape)) if axes is None else constants(axes)) is None:
        return Tensor((UNKNOWN,) * len(shape), x.dtype)
    chosen = axis_indices(listed, len(shape))
    heads, tails = ((UNKNOWN,) * len(chosen) if ends is None else ends for ends in (heads, tails))
    if not len(heads) == len(tails) == len(chosen):
        raise ShapeError(f"there are {len(heads) + len(tails)} pads for {len(chosen)} axes")
    result = list(shape)
    offsets: list[Dim] = [0] * len(shape)
    for axis, head, tail in zip(chosen, heads, tails, strict=True):
        if head != 0 or tail != 0:
            result[axis], offsets[axis] = _padded(facts, shape, axis, head, tail, mode), head
    if x.data is None or mode != "constant" or not is_small(tuple(result)):
        return Tensor(result, x.dtype)
    return Tensor(result, x.dtype, _filled(x, constant_shape(tuple(result)), offsets, fill))


def _padded(facts: Facts, shape: Shape, axis: int, head: Dim, tail: Dim, mode: str) -> Dim:
    size = shape[axis]
    result = size + head + tail
    facts.require(ge(result, 0), "cropping leaves an axis of {}", result)
    if mode != "constant":
        kept, most = size + minimum(head, 0) + minimum(tail, 0), maximum(head, tail)
        fits = lt(most, kept) if mode == "reflect" else ge(kept, 1)
        reason = f"an axis of {{}} is too short to pad by {{}} in the mode {mode!r}"
        nothing_to_copy = [eq(other, 0) for index, other in enumerate(shape) if index != axis]
        facts.require(any_of(fits, le(most, 0), *nothing_to_copy), reason, kept, most)
    return result


def _filled(
    x: Tensor, shape: Sequence[int], offsets: Sequence[Dim], fill: Element
) -> list[Element] | None:
    """The data of a padded tensor, in which `x` starts at `offsets`."""
    if (starts := constants(offsets)) is None:
        return None
    own = constant_shape(x.shape)
    placed = product(*[range(start, start + n) for start, n in zip(starts, own, strict=True)])
    items = dict(zip(placed, x.data or (), strict=True))
    return [items.get(position, fill) for position in product(*map(range, shape))]


def crop_or_pad(facts: Facts, x: Tensor, shape: Vector, axes: Vector | None = None) -> Tensor:
    """`x` cut or filled up to new sizes on some axes, or on all."""
    wanted = sizes(facts, shape)
    if x.shape is None:
        return Tensor(wanted if axes is None else None, x.dtype)
    if (listed := range(len(x.shape)) if axes is None else constants(axes)) is None:
        return Tensor((UNKNOWN,) * len(x.shape), x.dtype)
    chosen = axis_indices(listed, len(x.shape))
    if wanted is not None and len(wanted) != len(chosen):
        raise ShapeError(f"there are {len(wanted)} sizes for {len(chosen)} axes")
    new = dict(zip(chosen, wanted or (UNKNOWN,) * len(chosen), strict=True))
    return Tensor([new.get(axis, size) for axis, size in enumerate(x.shape)], x.dtype)
