"""Operators that read or write a tensor at indices, as ONNX and StableHLO have them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import cast

from shapesym.dims import UNKNOWN, Dim, Expr, any_of, eq, le, lt, maximum, minimum, select
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.limits import MAX_GATHER_CHOICES
from shapesym.ops.index_ranges import element_of, only_value
from shapesym.ops.operands import (
    Vector,
    axis_index,
    axis_indices,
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
    require_shape,
    scalar,
    shared_dtype,
    sizes,
    without_axes,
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
    """The slices of `x` along an axis at each index, as NumPy's `take`. One may be negative."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    axis = axis_index(axis, len(x.shape))
    if indices.shape is None:
        return Tensor(None, x.dtype)
    require_in_range(facts, indices, x.shape[axis])
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    if x.data is None and x.step and x.extremes and shape == ():  # as `arange(n)[i]`
        index = scalar(indices)
        position = facts.simplify(select(lt(index, 0), index + x.shape[axis], index))
        return Tensor((), x.dtype, [element_of(x, position)])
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
    else:
        for column, size in enumerate(x.shape[batch_dims : batch_dims + depth]):
            _require_extremes_fit(facts, indices.shape, _column(indices, column, depth), size)
    return Tensor((*outer, *x.shape[batch_dims + depth :]), x.dtype)


def _column(indices: Tensor, column: int, depth: int) -> Sequence[Dim] | None:
    """The extremes of one place in the index tuples."""
    if indices.columns:
        return indices.columns[2 * column : 2 * column + 2]
    if indices.data:
        items = indices.data[column::depth]
        return extremes_of(Tensor([len(items)], indices.dtype, items))
    return None if only_value(indices) is UNKNOWN else indices.extremes


def scatter_nd(
    facts: Facts, x: Tensor, indices: Tensor, updates: Tensor, *, replace: bool = False
) -> Tensor:
    """`x` with a slice written at each index tuple, as `gather_nd` would read it.

    `replace` is as for `scatter_elements`.
    """
    equal_shapes(facts, gather_nd(facts, x, indices).shape, updates.shape)
    data = _overwritten(x, indices, updates) if replace else None
    return x.like(x.dtype) if data is None else Tensor(x.shape, x.dtype, data)


def gather_general(
    facts: Facts,
    x: Tensor,
    indices: Tensor,
    slice_sizes: Vector,
    *,
    offset_dims: Sequence[int],
    collapsed_slice_dims: Sequence[int],
    start_index_map: Sequence[int],
    operand_batching_dims: Sequence[int] = (),
    start_indices_batching_dims: Sequence[int] = (),
    index_vector_dim: int = -1,
) -> Tensor:
    """StableHLO's `gather`, by dimension numbers. Indices are clamped, so any is in range.

    The result has the slice's sizes on `offset_dims`, and the indices' on its other axes. Rows of
    `x: [v, d]` at `indices: [b, s, 1]` are `slice_sizes=[1, d]`, `offset_dims=[2]`,
    `collapsed_slice_dims=[0]` and `start_index_map=[0]`, which give `[b, s, d]`.
    """
    dropped = [*collapsed_slice_dims, *operand_batching_dims]
    shape = ranked(x, len(offset_dims) + len(dropped))
    lengths = sizes(facts, slice_sizes)
    if lengths is None:
        lengths = (UNKNOWN,) * len(shape)
    _require_slice_fits(facts, lengths, shape)
    for axis in axis_indices(dropped, len(shape)):
        facts.require(le(lengths[axis], 1), "cannot drop an axis of {} from a slice", lengths[axis])
    batching = operand_batching_dims, start_indices_batching_dims
    batch = _index_batch(facts, shape, indices, index_vector_dim, start_index_map, batching)
    if batch is None:
        return Tensor(None, x.dtype)
    return Tensor(_interleaved(batch, without_axes(lengths, dropped), offset_dims), x.dtype)


def scatter_general(
    facts: Facts,
    x: Tensor,
    indices: Tensor,
    updates: Tensor,
    *,
    update_window_dims: Sequence[int],
    inserted_window_dims: Sequence[int],
    scatter_dims_to_operand_dims: Sequence[int],
    input_batching_dims: Sequence[int] = (),
    scatter_indices_batching_dims: Sequence[int] = (),
    index_vector_dim: int = -1,
) -> Tensor:
    """StableHLO's `scatter`, by dimension numbers. `updates` is as `gather_general` would give."""
    dropped = [*inserted_window_dims, *input_batching_dims]
    shape = ranked(x, len(update_window_dims) + len(dropped))
    batching = input_batching_dims, scatter_indices_batching_dims
    index_map = scatter_dims_to_operand_dims
    batch = _index_batch(facts, shape, indices, index_vector_dim, index_map, batching)
    if batch is not None:
        expected = _interleaved(batch, (UNKNOWN,) * len(update_window_dims), update_window_dims)
        written = require_shape(facts, updates, expected, "the updates")
        window = tuple([written[axis] for axis in update_window_dims])
        _require_slice_fits(facts, window, without_axes(shape, dropped))
    return Tensor(shape, x.dtype)


def _index_batch(
    facts: Facts,
    shape: Shape,
    indices: Tensor,
    vector_axis: int,
    index_map: Sequence[int],
    batching: tuple[Sequence[int], Sequence[int]],
) -> Shape | None:
    """The shape of the indices without the axis of their index vectors, which may be implicit."""
    axis_indices([*index_map, *batching[0]], len(shape))
    if len(batching[0]) != len(batching[1]):
        raise InputError(f"the operands have {len(batching[0])} and {len(batching[1])} batch axes")
    if indices.shape is None:
        return None
    own = (*indices.shape, 1) if vector_axis == len(indices.shape) else indices.shape
    *paired, vector_axis = axis_indices([*batching[1], vector_axis], len(own))
    facts.require_equal(own[vector_axis], len(index_map), "an index has {} elements for {} axes")
    for axis, other in zip(batching[0], paired, strict=True):
        facts.require_equal(shape[axis], own[other], "the batch sizes {} and {} differ")
    return without_axes(own, [vector_axis])


def _interleaved(batch: Shape, window: Shape, window_axes: Sequence[int]) -> Shape:
    axes = axis_indices(window_axes, len(batch) + len(window))
    if axes != sorted(axes):
        raise InputError(f"the axes {list(window_axes)} must be in order")
    shape = list(batch)
    for axis, size in zip(axes, window, strict=True):
        shape.insert(axis, size)
    return tuple(shape)


def _require_slice_fits(facts: Facts, lengths: Shape, shape: Shape) -> None:
    """Require a slice to be no larger than a shape on any axis."""
    if len(lengths) != len(shape):
        raise ShapeError(f"a slice has rank {len(lengths)}, but its tensor has rank {len(shape)}")
    for length, size in zip(lengths, shape, strict=True):
        facts.require(le(length, size), "a slice of {} does not fit an axis of {}", length, size)


def dynamic_slice(facts: Facts, x: Tensor, *starts: Tensor, slice_sizes: Vector) -> Tensor:
    """StableHLO's `dynamic_slice`. Each axis has a start, clamped so that the slice fits."""
    shape, lengths = ranked(x, len(starts)), sizes(facts, slice_sizes)
    if lengths is None:
        return Tensor((UNKNOWN,) * len(shape), x.dtype)
    _require_slice_fits(facts, lengths, shape)
    if x.data is None or (runs := _clamped(starts, lengths, shape)) is None:
        return Tensor(lengths, x.dtype)
    return Tensor(lengths, x.dtype, picked(x, enumerate(runs)))


def dynamic_update_slice(facts: Facts, x: Tensor, update: Tensor, *starts: Tensor) -> Tensor:
    """StableHLO's `dynamic_update_slice`: `x` with `update` where `dynamic_slice` would read it."""
    shape, lengths = ranked(x, len(starts)), ranked(update, len(starts), "the update")
    _require_slice_fits(facts, lengths, shape)
    dtype, old, new = shared_dtype(x, update), x.elements, update.elements
    if not old or new is None or (runs := _clamped(starts, lengths, shape)) is None:
        return Tensor(shape, dtype)
    written = dict(zip(product(*runs), new, strict=True))
    positions = product(*map(range, constant_shape(shape)))
    return Tensor(shape, dtype, map(written.get, positions, old))


def _clamped(starts: Sequence[Tensor], lengths: Shape, shape: Shape) -> list[range] | None:
    """The indices that a dynamic slice takes on each axis, if they are constant."""
    firsts = [
        maximum(minimum(scalar(start), size - length), 0)
        for start, length, size in zip(starts, lengths, shape, strict=True)
    ]
    begins, counts = constants(firsts), constants(lengths)
    if begins is None or counts is None:
        return None
    return [range(begin, begin + count) for begin, count in zip(begins, counts, strict=True)]
