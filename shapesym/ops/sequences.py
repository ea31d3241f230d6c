"""Sequences of tensors, as Python's lists: exact for a TensorList, by the hint for an array."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from shapesym.dims import UNKNOWN, Dim, Unknown, all_of, eq, ge, le, lt, select
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.limits import FAR, MAX_LIST_CHOICES
from shapesym.ops.concat_split import concat, stack
from shapesym.ops.operands import (
    OUT_OF_RANGE,
    Tensors,
    axis_index,
    flat_tensors,
    require_index,
    require_multiple,
    shared_dtype,
)
from shapesym.ops.slice_pad import slice_run
from shapesym.values import Null, RankedTensorArray, Tensor, TensorList, Value, join
from shapesym.values.lattice import as_array, chosen

Array: TypeAlias = RankedTensorArray
TensorSequence: TypeAlias = TensorList | RankedTensorArray


def sequence(value: Value | Sequence[Tensors]) -> TensorSequence:
    """An operand that must be a list, which may be nested, or an array."""
    if isinstance(value, (list, tuple)):
        items = flat_tensors(value)
        value = UNKNOWN if items is None else TensorList(items)
    if isinstance(value, Unknown):
        return Array(None, dynamic_size=True)
    if not isinstance(value, (TensorList, Array)):
        raise ShapeError(f"expected a list or an array of tensors, not {value}")
    return value


def viewed_as_array(facts: Facts, value: Value) -> Array:
    """An operand that must be a list or an array, as an array."""
    found = sequence(value)
    return as_array(facts, found) if isinstance(found, TensorList) else found


def length(source: TensorSequence) -> Dim:
    """The number of elements."""
    return len(source.items) if isinstance(source, TensorList) else source.size


def element_at(facts: Facts, source: TensorSequence, index: Dim) -> Tensor:
    """The element at an index, which may count from the end."""
    count = length(source)
    facts.require(ge(count, 1), OUT_OF_RANGE, index, count)
    require_index(facts, index, count, from_end=True)
    if isinstance(source, Array):
        return any_element(facts, source)
    if isinstance(index := facts.simplify(index), int):
        return source.items[index]
    if index is UNKNOWN or len(source.items) > MAX_LIST_CHOICES:
        return any_element(facts, as_array(facts, source))
    position = facts.simplify(index % count)
    found: Value = source.items[-1]
    for place, item in enumerate(source.items[:-1]):
        found = chosen(facts, eq(position, place), item, found)
    assert isinstance(found, Tensor)
    return found


def any_element(facts: Facts, array: Array) -> Tensor:
    """Some element of an array, with a fresh symbol for each dim that varies."""
    if array.shape_hint is None:
        return Tensor(None, array.dtype)
    shape = [
        facts.fresh(0, array.total(axis)) if size is UNKNOWN else size
        for axis, size in enumerate(array.shape_hint)
    ]
    return Tensor(shape, array.dtype)


def extended(facts: Facts, array: Array, written: Array, size: Dim) -> Array:
    """An array of a new size, with the elements of `written` somewhere among its own."""
    joined = join(array, written, facts)
    assert isinstance(joined, Array)
    return Array(
        joined.shape_hint,
        shared_dtype(array, written),
        size,
        dynamic_size=array.dynamic_size,
        blank=joined.blank,
    )


def with_element_added(facts: Facts, array: Array, value: Tensor) -> Array:
    """An array with one element more."""
    grown = extended(facts, array, Array(value.shape, value.dtype), array.size + 1)
    if grown.shape_hint is None or value.shape is None:
        return grown
    return replace(grown, totals=tuple(array.total(i) + n for i, n in enumerate(value.shape)))


def inserted(
    facts: Facts, target: TensorSequence, value: Tensor, index: Dim | None = None
) -> TensorSequence:
    """The sequence with `value` before an index, or else at its end. The ranks may differ."""
    count = length(target)
    index = count if index is None else facts.simplify(index)
    facts.require(all_of(ge(index, -count), le(index, count)), OUT_OF_RANGE, index, count)
    if isinstance(target, Array) and count == 0:
        dtype = shared_dtype(target, value)
        return TensorList([value if value.dtype == dtype else value.like(dtype)])
    if isinstance(target, TensorList) and isinstance(index, int):
        shared_dtype(*target.items[:1], value)
        return TensorList([*target.items[:index], value, *target.items[index:]])
    return with_element_added(facts, viewed_as_array(facts, target), value)


def popped(facts: Facts, source: TensorSequence, index: Dim) -> tuple[TensorSequence, Tensor]:
    """The sequence without the element at an index, and that element."""
    removed = element_at(facts, source, index)
    if isinstance(source, TensorList) and isinstance(index := facts.simplify(index), int):
        items = list(source.items)
        del items[index]
        return TensorList(items) if items else Array(None, removed.dtype, 0, blank=True), removed
    array = viewed_as_array(facts, source)
    totals = None
    if array.shape_hint is not None and removed.shape is not None:
        totals = tuple(array.total(axis) - size for axis, size in enumerate(removed.shape))
    return replace(array, size=array.size - 1, totals=totals), removed


def sliced(
    facts: Facts, source: TensorSequence, start: Dim, end: Dim | None, step: Dim
) -> TensorSequence:
    """`source[start:end:step]`."""
    if end is None:
        rising = facts.decide(ge(step, 1))
        end = UNKNOWN if rising is None else FAR if rising else -FAR
    size = length(source)
    first, count = slice_run(facts, size, start, end, step)
    # Going backward from before the start, a tensor's slice is clamped but a list's is empty.
    count = facts.simplify(select(all_of(lt(step, 0), lt(start, -size)), 0, count))
    if isinstance(source, TensorList):
        if isinstance(first, int) and isinstance(count, int) and isinstance(step, int):
            return TensorList(source.items[first + index * step] for index in range(count))
        source = as_array(facts, source)
    if facts.equal(count, size):
        return source
    return replace(source, size=facts.fresh(0, size) if count is UNKNOWN else count, totals=None)


def stacked(facts: Facts, source: TensorSequence, axis: int) -> Tensor:
    """The elements along a new axis."""
    if isinstance(source, TensorList):
        return stack(facts, source, axis)
    if source.shape_hint is None:
        return Tensor(None, source.dtype)
    shape = [_common_size(facts, source, index) for index in range(len(source.shape_hint))]
    shape.insert(axis_index(axis, len(shape) + 1), source.size)
    return Tensor(shape, source.dtype)


def concatenated(facts: Facts, source: TensorSequence, axis: int) -> Tensor:
    """The elements end to end along an axis."""
    if isinstance(source, TensorList):
        return concat(facts, source, axis)
    if source.shape_hint is None:
        return Tensor(None, source.dtype)
    rank = len(source.shape_hint)
    axis = axis_index(axis, rank)
    shape = [source.total(i) if i == axis else _common_size(facts, source, i) for i in range(rank)]
    return Tensor(shape, source.dtype)


def _common_size(facts: Facts, array: Array, axis: int) -> Dim:
    """The size of an axis on which all elements are required to agree."""
    assert array.shape_hint is not None
    size, summed = array.shape_hint[axis], array.total(axis)
    if size is not UNKNOWN or not facts.proves(ge(array.size, 1)):
        return size
    if isinstance(summed, int) and array.size != 1:
        return UNKNOWN  # they most likely differ, and their average would mislead
    reason = f"the elements differ on axis {axis}: their total {{}} is not a multiple of {{}}"
    return facts.simplify(require_multiple(facts, summed, array.size, reason))


def is_present(facts: Facts, value: Value | None = None) -> Tensor:
    """Whether there is a value, as a scalar."""
    if value is None or isinstance(value, Null):
        return Tensor((), "bool", [False])
    return Tensor((), "bool", None if isinstance(value, Unknown) or value.optional else [True])


def unwrap(facts: Facts, value: Value) -> Value:
    """The value, which must be present."""
    if isinstance(value, Null):
        raise ShapeError("the optional is empty")
    return value if isinstance(value, Unknown) else replace(value, optional=False)
