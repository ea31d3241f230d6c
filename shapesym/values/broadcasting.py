"""NumPy broadcasting of shapes, and of values of every variant."""

from __future__ import annotations

from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import reduce
from itertools import compress

from shapesym.dims import UNKNOWN, ge
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.facts.facts import facts_or_new
from shapesym.values.dispatch import Commutative
from shapesym.values.lattice import join
from shapesym.values.passes import resolve_broadcasts
from shapesym.values.variants import Null, RankedTensorArray, Shape, Tensor, TensorList, Value

Array = RankedTensorArray

_broadcast = Commutative[Facts]("broadcast", otherwise=lambda a, b: UNKNOWN)


def broadcast(a: Value, b: Value | None = None, facts: Facts | None = None) -> Value:
    """Broadcast two values; given one, resolve each `broadcast(x, y)` inside it.

    What must hold for that is required of `facts`. Lists and arrays broadcast element by
    element, and `Null`, an absent operand, leaves the other as it is.
    """
    facts = facts_or_new(facts)
    if b is None:
        return resolve_broadcasts(facts, a)
    may_be_absent = [getattr(value, "optional", False) for value in (a, b)]
    if not any(may_be_absent):
        return _broadcast(facts, a, b)
    # An operand that may be absent requires nothing, and may leave the other as it is.
    outcomes: list[Value] = list(compress((b, a), may_be_absent))
    with suppress(ShapeError), facts.scope():
        outcomes.append(_broadcast(facts, a, b))
    return reduce(lambda x, y: join(x, y, facts), outcomes)


def broadcast_shapes(facts: Facts, a: Shape | None, b: Shape | None) -> Shape | None:
    """The shape that two shapes broadcast to, which they are required to do."""
    if a is None or b is None:
        return None
    if a == b or not b:
        return a
    extra = len(a) - len(b)
    if extra >= 0:
        return a[:extra] + tuple(map(facts.broadcast, a[extra:], b))
    return b[:-extra] + tuple(map(facts.broadcast, a, b[-extra:]))


def _shared_dtype(a: Tensor | Array, b: Tensor | Array) -> str | None:
    return a.dtype if a.dtype == b.dtype else None


@_broadcast.case(Null, Null)
@_broadcast.case(Null, Tensor)
@_broadcast.case(Null, TensorList)
@_broadcast.case(Null, Array)
def _absent(facts: Facts, a: Null, b: Value) -> Value:
    return b


@_broadcast.case(Tensor, Tensor)
def _tensors(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    return Tensor(broadcast_shapes(facts, a.shape, b.shape), _shared_dtype(a, b))


@_broadcast.case(TensorList, Tensor)
def _list_and_tensor(facts: Facts, a: TensorList, b: Tensor) -> Value:
    return TensorList(_tensors(facts, item, b) for item in a.items)


@_broadcast.case(TensorList, TensorList)
def _lists(facts: Facts, a: TensorList, b: TensorList) -> Value:
    facts.require_equal(len(a.items), len(b.items), "the lengths {} and {} differ")
    return TensorList(_tensors(facts, x, y) for x, y in zip(a.items, b.items, strict=True))


@_broadcast.case(TensorList, Array)
def _list_and_array(facts: Facts, a: TensorList, b: Array) -> Value:
    facts.require_equal(len(a.items), b.size, "the lengths {} and {} differ")
    return _list_and_tensor(facts, a, Tensor(b.shape_hint, b.dtype))


@_broadcast.case(Array, Tensor)
def _array_and_tensor(facts: Facts, a: Array, b: Tensor) -> Array:
    result = replace(a, dtype=_shared_dtype(a, b), totals=None, optional=False)
    try:
        # An array without elements fits anything, so then nothing may be required.
        with nullcontext() if facts.proves(ge(a.size, 1)) else facts.scope():
            return replace(result, shape_hint=broadcast_shapes(facts, a.shape_hint, b.shape))
    except ShapeError:
        if not facts.equal(a.size, 0):
            raise
        return replace(result, blank=True)


@_broadcast.case(Array, Array)
def _arrays(facts: Facts, a: Array, b: Array) -> Value:
    sized = replace(
        a,
        size=facts.require_equal(a.size, b.size, "the lengths {} and {} differ"),
        dynamic_size=a.dynamic_size or b.dynamic_size,
        blank=a.blank or b.blank,
    )
    return _array_and_tensor(facts, sized, Tensor(b.shape_hint, b.dtype))
