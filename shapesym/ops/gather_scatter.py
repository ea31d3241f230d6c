"""Operators that read or write a tensor at indices. A negative index counts from the end."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from shapesym.dims import UNKNOWN, Dim, Expr, any_of, eq, le, select
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.limits import MAX_GATHER_CHOICES
from shapesym.ops.operands import (
    axis_index,
    can_hold_data,
    constant_shape,
    constants,
    equal_shapes,
    extremes_of,
    integers,
    picked,
    ranked,
    rearranged,
    require_index,
)
from shapesym.values import Element, Shape, Tensor


def require_in_range(facts: Facts, indices: Tensor, size: Dim) -> None:
    """`require_index` for what is known of a tensor of indices, which may count from the end."""
    _require_extremes_fit(facts, indices.shape, extremes_of(indices), size)


def _require_extremes_fit(
    facts: Facts, shape: Shape | None, extremes: Sequence[Dim] | None, size: Dim
) -> None:
    if extremes is None or shape is None or UNKNOWN in shape:
        return
    low, high = extremes
    if isinstance(low, Expr) and sum(not symbol.is_size for symbol in low.symbols) > 1:
        return  # the least of several unknown indices says nothing about sizes, and is costly
    is_empty = [eq(length, 0) for length in shape if isinstance(length, Expr) or length == 0]
    require_index(facts, low, size, last=high, from_end=True, unless=any_of(*is_empty))


def gather(facts: Facts, x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    """The slices of `x` along an axis at each index, as NumPy's `take`."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    axis = axis_index(axis, len(x.shape))
    if indices.shape is None:
        return Tensor(None, x.dtype)
    require_in_range(facts, indices, x.shape[axis])
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    if x.data is None or not can_hold_data(shape):
        return Tensor(shape, x.dtype)
    own = constant_shape(x.shape)
    if (chosen := constants(indices)) is None:
        if len(own) > 1:
            return Tensor(shape, x.dtype)
        return Tensor(shape, x.dtype, [_element_at(x.data, i) for i in integers(indices) or ()])
    runs = [[i % n for i in chosen] if a == axis else range(n) for a, n in enumerate(own)]
    return Tensor(shape, x.dtype, picked(x, enumerate(runs)))


def _element_at(items: tuple[Element, ...], index: Dim) -> Element:
    if isinstance(index, int):
        return items[index]
    if len(set(items)) == 1:
        return items[0]
    if len(items) > MAX_GATHER_CHOICES or not all(isinstance(item, (int, Expr)) for item in items):
        return UNKNOWN
    *first, chosen = cast(Shape, items)
    for position, item in enumerate(first):
        chosen = select(eq(index % len(items), position), item, chosen)
    return chosen


def gather_elements(facts: Facts, x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    """One element of `x` for each index, which replaces its own position on `axis`."""
    if x.shape is None:
        return indices.like(x.dtype)
    shape = ranked(indices, len(x.shape), "the indices")
    axis = axis_index(axis, len(shape))
    _require_within(facts, x, indices, axis)
    if x.data is not None and len(shape) == 1:
        return gather(facts, x, indices) if indices.shape else Tensor(shape, x.dtype)
    return Tensor(shape, x.dtype)


def _require_within(facts: Facts, x: Tensor, indices: Tensor, axis: int) -> None:
    if x.shape is None or indices.shape is None:
        return
    is_empty = [eq(length, 0) for length in indices.shape]
    for index, (length, size) in enumerate(zip(indices.shape, x.shape, strict=True)):
        if index != axis and length != size:
            reason = f"on axis {index} the indices have size {{}}, but the data only {{}}"
            facts.require(any_of(le(length, size), *is_empty), reason, length, size)
    require_in_range(facts, indices, x.shape[axis])


def scatter_elements(
    facts: Facts,
    x: Tensor,
    indices: Tensor,
    updates: Tensor,
    axis: int = 0,
    *,
    replace: bool = False,
) -> Tensor:
    """`x` with one update written for each index, as `gather_elements` would read it.

    `replace` says that an update is not combined with the old element, so that data flows.
    """
    written = equal_shapes(facts, indices.shape, updates.shape)
    if written is None:
        return x.like(x.dtype)
    shape = ranked(x, len(written), "the data")
    _require_within(facts, x, indices, axis_index(axis, len(shape)))
    return Tensor(shape, x.dtype, _overwritten(x, indices, updates) if replace else None)


def _overwritten(x: Tensor, indices: Tensor, updates: Tensor) -> list[Element] | None:
    """The data of a short vector after some of its elements were replaced."""
    if x.rank != 1 or not (x.data or updates.data):
        return None
    old, new, chosen = x.elements, updates.elements, constants(indices)
    if old is None or new is None or chosen is None or len(new) != len(chosen):
        return None
    written: dict[int, Element] = {}
    for index, item in zip(chosen, new, strict=True):
        position = index % len(old)
        written[position] = UNKNOWN if position in written else item  # the order is not defined
    return [written.get(position, item) for position, item in enumerate(old)]


def gather_nd(facts: Facts, x: Tensor, indices: Tensor, batch_dims: int = 0) -> Tensor:
    """The slices of `x` at the index tuples along the last axis of `indices`."""
    if x.shape is None or indices.shape is None:
        return Tensor(None, x.dtype)
    if not 0 <= batch_dims < min(len(x.shape), len(indices.shape)):
        raise ShapeError(f"{batch_dims} batch axes leave no axis to index")
    *outer, depth = indices.shape
    facts.require(le(depth, len(x.shape) - batch_dims), "the index tuples are {} long", depth)
    if not isinstance(depth, int):
        return Tensor(None, x.dtype)
    if depth == 1 and x.data and len(x.shape) == 1:
        return gather(facts, x, rearranged(indices, tuple(outer), indices.data))
    if depth == 1:
        require_in_range(facts, indices, x.shape[batch_dims])
    for column in range(depth) if indices.columns else ():
        extremes = (indices.columns or ())[2 * column : 2 * column + 2]
        _require_extremes_fit(facts, indices.shape, extremes, x.shape[batch_dims + column])
    return Tensor((*outer, *x.shape[batch_dims + depth :]), x.dtype)


def scatter_nd(
    facts: Facts, x: Tensor, indices: Tensor, updates: Tensor, *, replace: bool = False
) -> Tensor:
    """`x` with a slice written at each index tuple, as `gather_nd` would read it.

    `replace` is as for `scatter_elements`.
    """
    equal_shapes(facts, gather_nd(facts, x, indices).shape, updates.shape)
    data = _overwritten(x, indices, updates) if replace else None
    return x.like(x.dtype) if data is None else Tensor(x.shape, x.dtype, data)
