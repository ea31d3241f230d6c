"""Tensor arrays, as TensorFlow, Relay and Paddle have them: written by index, all of one rank."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from shapesym.dims import UNKNOWN, Dim, DimLike, any_of, eq, ge, lt, maximum, minimum, select
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops import concat_split, sequences
from shapesym.ops.concat_split import split_by_sizes
from shapesym.ops.operands import (
    OUT_OF_RANGE,
    Vector,
    extremes_of,
    integers,
    ranked,
    require_index,
    scalar,
    shared_dtype,
)
from shapesym.values import RankedTensorArray, Tensor, TensorList, Value
from shapesym.values.elements import INTEGER_RANGES

Array = RankedTensorArray


def array_new(
    facts: Facts,
    dtype: Any,
    size: Vector = 0,
    dynamic_size: bool = False,
    element_shape: Iterable[DimLike] | Tensor | None = None,
) -> Array:
    """An array with nothing written. With `dynamic_size`, a write past its end grows it."""
    count = scalar(size)
    facts.require(ge(count, 0), "an array cannot have the size {}", count)
    hint = None
    if element_shape is not None:
        given = integers(element_shape if isinstance(element_shape, Tensor) else [*element_shape])
        if given is not None:  # as in TensorFlow, -1 leaves a size open
            hint = [size if facts.proves(ge(size, 0)) else UNKNOWN for size in given]
    totals = [0] * len(hint) if hint and count == 0 else None
    return Array(hint, dtype, count, dynamic_size=dynamic_size, blank=hint is None, totals=totals)


def array_size(facts: Facts, array: Value) -> Tensor:
    """The number of elements, as the data of a scalar."""
    size = sequences.length(sequences.sequence(array))
    return Tensor((), "int64", [facts.fresh() if size is UNKNOWN else size])


def array_write(facts: Facts, array: Value, index: Vector, value: Tensor) -> Array:
    """The array with `value` at an index. Its shape is joined into the hint."""
    target, position = sequences.viewed_as_array(facts, array), scalar(index)
    value = _fitted(target, value)
    if target.dynamic_size and facts.equal(position, target.size):
        return sequences.with_element_added(facts, target, value)
    size = _size_after_writing(facts, target, position, position)
    result = sequences.extended(facts, target, Array(value.shape, value.dtype), size)
    if size != target.size or target.shape_hint is None or value.shape is None:
        return result
    changes = enumerate(zip(target.shape_hint, value.shape, strict=True))
    return replace(result, totals=tuple(target.total(i) - old + new for i, (old, new) in changes))


def array_read(facts: Facts, array: Value, index: Vector) -> Tensor:
    """One element. It has a fresh symbol for each dim that the elements do not share."""
    source, position = sequences.sequence(array), scalar(index)
    facts.require(ge(position, 0), OUT_OF_RANGE, position, sequences.length(source))
    return sequences.element_at(facts, source, position)


def array_at(facts: Facts, array: Value, index: Vector) -> Tensor:
    """`array_read` at an index that may count from the end."""
    return sequences.element_at(facts, sequences.sequence(array), scalar(index))


def array_append(facts: Facts, array: Value, value: Tensor) -> Value:
    """The array or list with one more element at its end."""
    target = sequences.sequence(array)
    if isinstance(target, TensorList):
        return sequences.inserted(facts, target, value)
    return sequences.with_element_added(facts, target, _fitted(target, value))


def array_insert(facts: Facts, array: Value, value: Tensor, index: Vector | None = None) -> Value:
    """The array or list with `value` before an index, or else at its end. The ranks may differ."""
    position = None if index is None else scalar(index)
    return sequences.inserted(facts, sequences.sequence(array), value, position)


def array_pop(facts: Facts, array: Value, index: Vector = -1) -> tuple[Value, Tensor]:
    """The array or list without one element, and that element. The index may be negative."""
    return sequences.popped(facts, sequences.sequence(array), scalar(index))


def array_slice(
    facts: Facts,
    array: Value,
    start: Vector | None = None,
    end: Vector | None = None,
    step: Vector = 1,
) -> Value:
    """`array[start:end:step]`, whose bounds may count from the end and are clamped."""
    stride = scalar(step)
    first = select(lt(stride, 0), -1, 0) if start is None else scalar(start)
    stop = None if end is None else scalar(end)
    return sequences.sliced(facts, sequences.sequence(array), first, stop, stride)


def array_stack(facts: Facts, array: Value, axis: int = 0) -> Tensor:
    """The elements, which must have one shape, along a new axis."""
    return sequences.stacked(facts, sequences.sequence(array), axis)


def array_concat(facts: Facts, array: Value, axis: int = 0) -> Tensor:
    """The elements end to end along an axis. On every other axis they must agree."""
    return sequences.concatenated(facts, sequences.sequence(array), axis)


def array_unstack(facts: Facts, value: Tensor, axis: int = 0) -> Array:
    """An array of the slices of a tensor along an axis, each without that axis."""
    return concat_split.unstacked(value, axis)


def array_gather(facts: Facts, array: Value, indices: Vector) -> Tensor:
    """The elements at some indices, stacked."""
    source = sequences.viewed_as_array(facts, array)
    count, low, high = _span(indices)
    require_index(facts, low, source.size, last=high, unless=eq(count, 0))
    return sequences.stacked(facts, Array(source.shape_hint, source.dtype, count), 0)


def array_scatter(facts: Facts, array: Value, indices: Vector, value: Tensor) -> Array:
    """The array with the slices of `value` along its first axis written at some indices."""
    target, rows = sequences.viewed_as_array(facts, array), concat_split.unstacked(value, 0)
    row = _fitted(target, Tensor(rows.shape_hint, rows.dtype))
    count, low, high = _span(indices)
    count = facts.require_equal(count, rows.size, "there are {} indices for {} slices")
    if count == 0:
        return target
    size = _size_after_writing(facts, target, low, high, count)
    return sequences.extended(facts, target, Array(row.shape, row.dtype), size)


def array_split(facts: Facts, array: Value, value: Tensor, lengths: Vector) -> Array:
    """The array with pieces of `value`, cut along its first axis, written from index 0 on."""
    target = sequences.viewed_as_array(facts, array)
    value = _fitted(target, value)
    for length in integers(lengths) or ():
        facts.require(ge(length, 0), "a piece cannot have the length {}", length)
    pieces = sequences.viewed_as_array(facts, split_by_sizes(facts, value, lengths))
    size = _size_after_writing(facts, target, 0, pieces.size - 1, pieces.size)
    result = sequences.extended(facts, target, pieces, size)
    if result.shape_hint is None or not facts.equal(size, pieces.size):
        return result
    return replace(result, totals=tuple(map(pieces.total, range(len(result.shape_hint)))))


def _fitted(array: Array, value: Tensor) -> Tensor:
    """A tensor that must have the dtype and the rank of an array's elements."""
    dtype, hint = shared_dtype(array, value), array.shape_hint
    shape = value.shape if hint is None else ranked(value, len(hint), "an element of this array")
    return Tensor(shape, dtype)


def _size_after_writing(facts: Facts, array: Array, low: Dim, high: Dim, count: Dim = 1) -> Dim:
    """Require `count` indices, from `low` to `high`, to be in range or to grow the array."""
    is_empty = eq(count, 0)
    if not array.dynamic_size:
        facts.require(any_of(ge(array.size, 1), is_empty), OUT_OF_RANGE, high, array.size)
        require_index(facts, low, array.size, last=high, unless=is_empty)
        return array.size
    facts.require(any_of(ge(low, 0), is_empty), OUT_OF_RANGE, low, array.size)
    size = facts.simplify(select(is_empty, array.size, maximum(array.size, high + 1)))
    return facts.fresh(array.size) if size is UNKNOWN else size


def _span(indices: Vector) -> tuple[Dim, Dim, Dim]:
    """How many indices there are, the least and the greatest."""
    if not isinstance(indices, Tensor):
        items = integers(indices)
        if not items or UNKNOWN in items:
            return UNKNOWN if items is None else len(items), UNKNOWN, UNKNOWN
        return len(items), minimum(*items), maximum(*items)
    if indices.dtype not in (None, *INTEGER_RANGES):
        raise ShapeError(f"indices are integers, not {indices.dtype}")
    (count,) = ranked(indices, 1, "the indices")
    low, high = extremes_of(indices) or (UNKNOWN, UNKNOWN)
    return count, low, high
