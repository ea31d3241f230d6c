"""Two values laid over each other as `join` does, with the caller's choice for each formula."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import Enum, auto
from typing import Any, TypeAlias

from shapesym.dims import (
    UNKNOWN,
    Condition,
    Expr,
    Known,
    Truth,
    Unknown,
    all_of,
    any_of,
    ge,
    select,
)
from shapesym.dims.nodes import Select
from shapesym.dims.polynomial import combine as combine_terms
from shapesym.dims.polynomial import terms_of
from shapesym.dims.traversal import is_total, subformulas
from shapesym.facts import Facts
from shapesym.values.lattice import as_array
from shapesym.values.variants import (
    Null,
    RankedTensorArray,
    Tensor,
    TensorList,
    Value,
    constant_count,
)

Array: TypeAlias = RankedTensorArray

MAX_NESTED_CHOICES = 6  # each more doubles the simplifier's work


class Slot(Enum):
    """What a formula in a value stands for."""

    SIZE = auto()  # of a tensor's axis, or of an array
    HINT = auto()  # what an array says of its elements' sizes
    ELEMENT = auto()  # of a tensor's data


# One side is None where anything is true of it: an absent value, or the hint of a blank array.
Combine: TypeAlias = Callable[[Any, Any, Slot], Any]


def merge(facts: Facts, a: Value, b: Value, combine: Combine) -> Value:
    """The kind, rank and dtype that both values have, filled in by `combine`."""
    if isinstance(a, Unknown) or isinstance(b, Unknown):
        return UNKNOWN
    if isinstance(a, Null):
        return a if isinstance(b, Null) else _alone(facts, b, lambda _, y, s: combine(None, y, s))
    if isinstance(b, Null):
        return _alone(facts, a, lambda x, _, s: combine(x, None, s))
    if isinstance(a, Tensor):
        return _tensors(a, b, combine) if isinstance(b, Tensor) else UNKNOWN
    if isinstance(b, Tensor):
        return UNKNOWN
    if isinstance(a, TensorList) and isinstance(b, TensorList) and len(a.items) == len(b.items):
        items = [_tensors(x, y, combine) for x, y in zip(a.items, b.items, strict=True)]
        return TensorList(items, optional=a.optional or b.optional)
    first, second = (as_array(facts, v) if isinstance(v, TensorList) else v for v in (a, b))
    return _arrays(first, second, combine)


def _alone(facts: Facts, value: Tensor | TensorList | Array, combine: Combine) -> Value:
    present = replace(value, optional=True)
    return merge(facts, present, present, combine)


def _each(a: Any, b: Any, combine: Combine, slot: Slot) -> tuple[Any, ...] | None:
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple([combine(x, y, slot) for x, y in zip(a, b, strict=True)])


def _tensors(a: Tensor, b: Tensor, combine: Combine) -> Tensor:
    shape = _each(a.shape, b.shape, combine, Slot.SIZE)
    alike = a.dtype == b.dtype
    has_data = alike and a.shape == b.shape == shape and constant_count(shape) is not None
    return Tensor(
        shape,
        a.dtype if alike else None,
        _each(a.data, b.data, combine, Slot.ELEMENT) if has_data else None,
        extremes=_each(a.extremes, b.extremes, combine, Slot.ELEMENT),
        optional=a.optional or b.optional,
        shape_name=a.shape_name if a.shape_name is b.shape_name else None,
        data_name=a.data_name if a.data_name is b.data_name else None,
    )


def _arrays(a: Array, b: Array, combine: Combine) -> Array:
    hint = _each(
        [None] * len(b.shape_hint or ()) if a.blank else a.shape_hint,
        [None] * len(a.shape_hint or ()) if b.blank else b.shape_hint,
        combine,
        Slot.HINT,
    )
    if any(array.shape_hint is None and not array.blank for array in (a, b)):
        hint = None
    totals = hint and [
        combine(a.total(axis), b.total(axis), Slot.HINT) if size is UNKNOWN else UNKNOWN
        for axis, size in enumerate(hint)
    ]
    dtypes = {array.dtype for array in (a, b) if array.dtype or not array.blank or array.size != 0}
    return Array(
        hint,
        dtypes.pop() if len(dtypes) == 1 else None,
        combine(a.size, b.size, Slot.SIZE),
        dynamic_size=a.dynamic_size or b.dynamic_size,
        blank=a.blank and b.blank,
        totals=totals,
        optional=a.optional or b.optional,
    )


def chosen(facts: Facts, test: Truth, a: Value, b: Value) -> Value:
    """`a if test else b`."""
    return merge(facts, a, b, lambda x, y, slot: choice(facts, test, x, y, slot))


def choice(facts: Facts, test: Truth, x: Any, y: Any, slot: Slot) -> Any:
    """`x if test else y`, for what `merge` combines."""
    if x is None:
        return guarded(facts, ~test, y, slot)
    if y is None:
        return guarded(facts, test, x, slot)
    if x == y and type(x) is type(y):
        return x
    if isinstance(x, (int, Expr)) and isinstance(y, (int, Expr)):
        # Earlier conditionals that both sides add stay outside, or a chain of them would double.
        shared = combine_terms(t for t in set(_terms(x)) & set(_terms(y)) if _nesting(t[0]))
        found = select(test, x - shared, y - shared)
        return UNKNOWN if _nesting(found) > MAX_NESTED_CHOICES else facts.simplify(shared + found)
    if all(isinstance(part, Condition) for part in (test, x, y)):
        return facts.simplify(any_of(all_of(test, x), all_of(~test, y)))
    return UNKNOWN


def _terms(item: Known) -> Iterable[tuple[Known, int]]:
    return () if isinstance(item, int) else terms_of(item)[0]


def _nesting(item: object) -> int:
    """How many conditionals stand inside each other."""
    depths: dict[object, int] = {}
    for part in subformulas(item):
        inner = max((depths.get(operand, 0) for operand in part.args), default=0)
        depths[part] = inner + (type(part) is Select)
    return depths.get(item, 0)


def guarded(facts: Facts, test: Truth, item: Any, slot: Slot) -> Any:
    """A formula that means something only where `test` holds, given a value everywhere."""
    if not isinstance(item, Expr):
        return item
    if is_total(item) and (slot is Slot.ELEMENT or facts.proves(ge(item, 0))):
        return item
    return facts.simplify(select(test, item, 0))
