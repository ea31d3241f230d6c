"""`join`, `meet` and the order that they define. Lower means that more is known.

Dims form a flat lattice under `?`. Two dims are the same where the facts prove them equal; `meet`
requires them to be, so the laws hold under the facts that it leaves. Nothing may be required of a
value that may be absent or of an array, which may have no element: there `meet` keeps one of two
dims that it cannot tell apart. It does the same with the notes on a tensor (`extremes`, the names).
An array's `totals` are always true, but not all survive: which do can depend on the order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from enum import Enum, auto
from functools import partial, reduce
from typing import Any, NamedTuple, NoReturn, TypeAlias, TypeVar

from shapesym.dims import (
    UNKNOWN,
    Condition,
    Expr,
    Known,
    Truth,
    Unknown,
    all_of,
    any_of,
    eq,
    ge,
    select,
    total,
)
from shapesym.dims.nodes import Select, sort_key
from shapesym.dims.polynomial import combine as combine_terms, terms_of
from shapesym.dims.traversal import is_total, subformulas
from shapesym.errors import LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.facts.facts import facts_or_new
from shapesym.limits import MAX_NESTED_CHOICES
from shapesym.values.dispatch import Commutative
from shapesym.values.elements import is_symbolic
from shapesym.values.passes import simplify
from shapesym.values.variants import (
    Null,
    RankedTensorArray,
    ShapeOrData,
    Tensor,
    TensorList,
    Value,
)

T = TypeVar("T")
Array: TypeAlias = RankedTensorArray


class Slot(Enum):
    """What a formula in a value stands for."""

    SIZE = auto()  # of a tensor's axis, or of an array
    HINT = auto()  # what an array says of its elements' sizes
    ELEMENT = auto()  # of a tensor's data


# One side is None where anything is true of it: an absent value, or the hint of a blank array.
Combine: TypeAlias = Callable[[Any, Any, Slot], Any]


class _Joining(NamedTuple):
    facts: Facts
    combine: Combine

    def mirrored(self) -> _Joining:
        return _Joining(self.facts, lambda x, y, slot: self.combine(y, x, slot))

    def each(self, a: Sequence[Any] | None, b: Sequence[Any] | None, slot: Slot) -> Any:
        if a is None or b is None or len(a) != len(b):
            return None
        return tuple([self.combine(x, y, slot) for x, y in zip(a, b, strict=True)])


def _different_kinds(a: Value, b: Value) -> NoReturn:
    raise ShapeError(f"no value is both {a} and {b}")


_join = Commutative("join", otherwise=lambda a, b: UNKNOWN, mirrored=_Joining.mirrored)
_meet = Commutative[Facts]("meet", otherwise=_different_kinds)


def join(a: Value, b: Value, facts: Facts | None = None) -> Value:
    """The most that is true of both values."""
    return _join(_flat(facts_or_new(facts)), a, b)


def join_with(facts: Facts, a: Value, b: Value, combine: Combine) -> Value:
    """`join`, with `combine(x, y, slot)` deciding each pair of formulas.

    For `[n, 4]` and `[m, 4]`, where `join` gives `[?, 4]`, a branch gives `[n if test else m, 4]`
    and a loop guesses how the size grows with each trip.
    """
    return _join(_Joining(facts, combine), a, b)


def meet(a: Value, b: Value, facts: Facts | None = None) -> Value:
    """All that either says of one value; what must be equal for that is required of `facts`.

    Raises ShapeError if no value fits both.
    """
    facts = facts_or_new(facts)

    def both() -> Value:
        before = facts.state
        met = _meet(facts, a, b)
        return met if facts.state is before else simplify(met, facts)

    may_be_absent = all(isinstance(v, Null) or getattr(v, "optional", False) for v in (a, b))
    return _if_possible(facts, both, Null()) if may_be_absent else both()


def refines(a: Value, b: Value, facts: Facts | None = None) -> bool:
    """The order of the lattice: whether `a` says all that `b` does."""
    return _outline(join(a, b, facts)) == _outline(b)


def _outline(part: object) -> object:
    """What is known of a value, without the formulas, of which a join may pick equal ones."""
    if isinstance(part, ShapeOrData):
        return type(part), _outline(tuple(getattr(part, field.name) for field in fields(part)))
    if isinstance(part, tuple):
        return tuple(map(_outline, part))
    return part if isinstance(part, bool | Unknown | None) else "known"


def _if_possible(facts: Facts, build: Callable[[], Value], otherwise: Value) -> Value:
    """What `build` makes without requiring anything, unless what it needs cannot hold."""
    try:
        with facts.scope():
            return build()
    except ShapeError:
        return otherwise


def _same(a: T, b: T) -> T | None:
    return a if a == b else None


def _shorter(a: Any, b: Any) -> Any:
    return min(a, b, key=lambda d: (getattr(d, "size", 0), sort_key(d)))


def _equality(a: object, b: object) -> Truth:
    """The condition that two dims, or two conditions, are the same."""
    with suppress(LimitError):
        if isinstance(a, (int, Expr)) and isinstance(b, (int, Expr)):
            return eq(a, b)
        if isinstance(a, Condition) and isinstance(b, Condition):
            return (a & b) | (~a & ~b)
    return UNKNOWN


def _flat(facts: Facts) -> _Joining:
    """The join of the flat lattice: a formula stays if both sides are proved to have it."""

    def combine(x: Any, y: Any, slot: Slot) -> Any:
        if x is None or y is None:
            return y if x is None else x
        if x == y and type(x) is type(y):
            return x
        return _shorter(x, y) if facts.proves(_equality(x, y)) else UNKNOWN

    return _Joining(facts, combine)


@_join.case(Null, Null)
@_join.case(Null, Tensor)
@_join.case(Null, TensorList)
@_join.case(Null, Array)
def _join_null(how: _Joining, a: Null, b: ShapeOrData) -> Value:
    if isinstance(b, Null):
        return b
    present = replace(b, optional=True)
    return join_with(how.facts, present, present, lambda _, y, slot: how.combine(None, y, slot))


@_join.case(Tensor, Tensor)
def _join_tensors(how: _Joining, a: Tensor, b: Tensor) -> Tensor:
    shape = how.each(a.shape, b.shape, Slot.SIZE)
    counted = [None if x.true_count is None else (x.true_count,) for x in (a, b)]
    count = how.each(counted[0], counted[1], Slot.ELEMENT)
    is_same_axis = a.shape == b.shape or a.rank == b.rank == 1
    return Tensor(
        shape,
        _same(a.dtype, b.dtype),
        how.each(a.data, b.data, Slot.ELEMENT) if a.shape == b.shape == shape else None,
        extremes=how.each(a.extremes, b.extremes, Slot.ELEMENT),
        columns=how.each(a.columns, b.columns, Slot.ELEMENT),
        optional=a.optional or b.optional,
        shape_name=_same(a.shape_name, b.shape_name),
        data_name=_same(a.data_name, b.data_name),
        cases=_same(a.cases, b.cases),
        step=_same(a.step, b.step) if is_same_axis else None,
        true_count=count[0] if count else None,
    )


@_join.case(TensorList, TensorList)
def _join_lists(how: _Joining, a: TensorList, b: TensorList) -> Value:
    if len(a.items) > len(b.items):
        return _join_lists(how.mirrored(), b, a)
    if len(a.items) < len(b.items):
        return _join_list_and_array(how, a, as_array(how.facts, b))
    items = [_join_tensors(how, x, y) for x, y in zip(a.items, b.items, strict=True)]
    return TensorList(items, optional=a.optional or b.optional)


@_join.case(TensorList, Array)
def _join_list_and_array(how: _Joining, a: TensorList, b: Array) -> Array:
    array = as_array(how.facts, a)
    return _join_arrays(how, array if a.items else replace(array, dtype=b.dtype), b)


@_join.case(Array, Array)
def _join_arrays(how: _Joining, a: Array, b: Array) -> Array:
    def hint_of(array: Array, other: Array) -> Sequence[Any] | None:
        return [None] * len(other.shape_hint or ()) if array.blank else array.shape_hint

    hint = how.each(hint_of(a, b), hint_of(b, a), Slot.HINT)
    size = how.combine(a.size, b.size, Slot.SIZE)
    totals = hint and [
        how.combine(a.total(axis), b.total(axis), Slot.HINT) if UNKNOWN in (each, size) else UNKNOWN
        for axis, each in enumerate(hint)
    ]
    return Array(
        hint,
        _same(a.dtype, b.dtype),
        size,
        dynamic_size=a.dynamic_size or b.dynamic_size,
        blank=a.blank and b.blank,
        totals=totals,
        optional=a.optional or b.optional,
    )


def as_array(facts: Facts, value: TensorList) -> Array:
    """What a list says as an array."""
    if not value.items:
        return Array(None, None, 0, blank=True, optional=value.optional)
    shared = reduce(partial(_join_tensors, _flat(facts)), value.items)
    shapes = [item.shape or () for item in value.items]
    totals = shared.shape and [total(sizes) for sizes in zip(*shapes, strict=True)]
    return Array(shared.shape, shared.dtype, len(shapes), totals=totals, optional=value.optional)


def _meet_field(a: T | None, b: T | None, what: str) -> T | None:
    if a is not None and b is not None and a != b:
        raise ShapeError(f"the {what} {a} and {b} differ")
    return b if a is None else a


def _either(a: T | None, b: T | None) -> T | None:
    """One of two true statements: the same one in whichever order they come."""
    return b if a is None else a if b is None else min(a, b, key=repr)


def _meet_dims(facts: Facts, a: Any, b: Any) -> Any:
    if a is UNKNOWN or b is UNKNOWN or a == b:
        return b if a is UNKNOWN else a
    if (equality := _equality(a, b)) is not UNKNOWN:
        facts.require(equality, "{} and {} must be equal", a, b)
        return _shorter(a, b)
    if not any(map(is_symbolic, (a, b))):
        raise ShapeError(f"the elements {a} and {b} differ")
    return min(a, b, key=lambda item: (is_symbolic(item), repr(item)))


def _meet_each(facts: Facts, a: tuple[Any, ...] | None, b: tuple[Any, ...] | None) -> Any:
    if a is None or b is None:
        return b if a is None else a
    _meet_field(len(a), len(b), "ranks")
    return tuple(_meet_dims(facts, x, y) for x, y in zip(a, b, strict=True))


@_meet.case(Unknown, Unknown)
@_meet.case(Unknown, Null)
@_meet.case(Unknown, Tensor)
@_meet.case(Unknown, TensorList)
@_meet.case(Unknown, Array)
def _meet_unknown(facts: Facts, a: Unknown, b: Value) -> Value:
    return b


@_meet.case(Tensor, Tensor)
def _meet_tensors(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    return Tensor(
        _meet_each(facts, a.shape, b.shape),
        _meet_field(a.dtype, b.dtype, "dtypes"),
        _meet_each(facts, a.data, b.data),
        extremes=_either(a.extremes, b.extremes),
        columns=_either(a.columns, b.columns),
        optional=a.optional and b.optional,
        shape_name=_either(a.shape_name, b.shape_name),
        data_name=_either(a.data_name, b.data_name),
        cases=_either(a.cases, b.cases),
        step=_either(a.step, b.step),
        true_count=_either(a.true_count, b.true_count),
    )


@_meet.case(TensorList, TensorList)
def _meet_lists(facts: Facts, a: TensorList, b: TensorList) -> Value:
    _meet_field(len(a.items), len(b.items), "lengths")
    items = [_meet_tensors(facts, x, y) for x, y in zip(a.items, b.items, strict=True)]
    return TensorList(items, optional=a.optional and b.optional)


@_meet.case(TensorList, Array)
def _meet_list_and_array(facts: Facts, a: TensorList, b: Array) -> Value:
    facts.require_equal(len(a.items), b.size, "the lengths {} and {} differ")
    if b.blank and a.items:
        _different_kinds(a, b)
    items = [_meet_tensors(facts, item, Tensor(b.shape_hint, b.dtype)) for item in a.items]
    met = TensorList(items, optional=a.optional and b.optional)
    for axis, length in enumerate(b.totals or ()):
        facts.require_equal(as_array(facts, met).total(axis), length)
    return met


@_meet.case(Array, Array)
def _meet_arrays(facts: Facts, a: Array, b: Array) -> Value:
    size, optional = _meet_dims(facts, a.size, b.size), a.optional and b.optional
    if a.dtype and b.dtype and a.dtype != b.dtype:
        # Only the empty list, which has no dtype, lies below both.
        facts.require(eq(size, 0), f"the dtypes {a.dtype} and {b.dtype} differ")
        return TensorList((), optional=optional)
    dtype, grows = a.dtype or b.dtype, a.dynamic_size and b.dynamic_size
    blank = Array(None, dtype, size, dynamic_size=grows, blank=True, optional=optional)

    def written() -> Array:
        hint = _meet_each(facts, a.shape_hint, b.shape_hint)
        totals = hint and _meet_each(facts, a.totals, b.totals)
        return replace(blank, shape_hint=hint, totals=totals, blank=False)

    return blank if a.blank or b.blank else _if_possible(facts, written, blank)


def chosen(facts: Facts, test: Truth, a: Value, b: Value) -> Value:
    """`a if test else b`."""
    return join_with(facts, a, b, lambda x, y, slot: choice(facts, test, x, y, slot))


def choice(facts: Facts, test: Truth, x: Any, y: Any, slot: Slot) -> Any:
    """`x if test else y`, for what `join_with` combines."""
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
        depths[part] = inner + 1 if type(part) is Select else inner
    return depths.get(item, 0)


def guarded(facts: Facts, test: Truth, item: Any, slot: Slot) -> Any:
    """A formula that means something only where `test` holds, made defined everywhere."""
    if not isinstance(item, Expr):
        return item
    if is_total(item) and (slot is Slot.ELEMENT or facts.proves(ge(item, 0))):
        return item
    return facts.simplify(select(test, item, 0))
