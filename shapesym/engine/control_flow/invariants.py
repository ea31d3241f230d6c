"""Loop invariants: the carried values at the start of each trip, guessed and proved by induction.

A guess is a value whose formulas may hold the trip number `i`, and is always right for trip 0. If a
run of the body takes it to itself at `i + 1`, it is right for all. Each formula starts as the
initial one and only widens, so the search ends:

    p                        loop-invariant
    p + step*i               an induction variable
    p if i == 0 else second  changed by the first trip alone, as if that were peeled
    ?

A tensor whose rank the first trip changes, as a sum that starts from the scalar 0, is peeled as a
whole: `[] if i == 0 else [d]`.
"""

from __future__ import annotations

from typing import Any

from shapesym.dims import (
    UNKNOWN,
    Dim,
    Expr,
    Formula,
    Symbol,
    Truth,
    Unknown,
    eq,
    ge,
    minimum,
    select,
)
from shapesym.dims.nodes import Min
from shapesym.dims.traversal import is_total
from shapesym.engine.control_flow.scopes import Scope, replaced
from shapesym.facts import Facts
from shapesym.values import Null, Tensor, Value
from shapesym.values.cases import cases_of, guarded_by, of_cases
from shapesym.values.elements import map_element
from shapesym.values.lattice import Slot, choice, join, join_with
from shapesym.values.passes import MapFormulas


def at_trip(value: Value, trip: Symbol, number: Dim) -> Value:
    """A guess at one trip number."""
    return MapFormulas(lambda item: replaced(item, {trip: number}))(value)


def revised(
    facts: Facts, scope: Scope, trip: Symbol, guess: Value, result: Value, is_first: bool
) -> Value:
    """The next guess, from what the body made of this one. The body's scope must still be open."""

    def added(old: Dim, new: Dim) -> Any:
        return scope.outside(facts.simplify(new - old))

    def combine(old: Any, new: Any, slot: Slot) -> Any:
        if old is None:
            return map_element(new, lambda item: scope.outside(item, {trip: UNKNOWN}))
        if new is None or old is UNKNOWN:
            return old
        if not isinstance(old, (int, Expr)) or not isinstance(new, (int, Expr)):
            same = new in (old, map_element(old, facts.simplify))
            return old if same else UNKNOWN
        if _always_equal(facts, trip, replaced(old, {trip: trip + 1}), new):
            return old
        start, second = replaced(old, {trip: 0}), scope.outside(new, {trip: 0})
        step = second - start
        if is_first and (covered := _covered(scope.outside(new) - start, trip)) is not None:
            better = start + covered
        elif is_first and (slot is Slot.ELEMENT or _has_one_sign(facts, step)):
            better = start + step * trip
        elif _is_linear(old, trip) and (covered := _covered(added(old, new), trip)) is not None:
            better = start + covered  # an offset that is carried shows its step only now
        elif is_first or (_is_linear(old, trip) and second == scope.outside(new, {trip: 1})):
            better = select(eq(trip, 0), start, second)
        else:
            better = UNKNOWN
        return UNKNOWN if better == old else better

    is_start = eq(trip, 0)
    cases = cases_of(guess)
    if len(cases) > 1 and cases[0][0] is is_start:
        later = revised(facts, scope, trip, of_cases(cases[1:]), result, is_first=False)
        return guarded_by(is_start, cases[0][1], later) or join(guess, later, facts)
    if is_first and len(cases) == 1 and _ranks(guess) != _ranks(result):
        second = scope.value_outside(result, {trip: 0})
        if peeled := guarded_by(is_start, at_trip(guess, trip, 0), second):
            return peeled
    return scope.value_outside(join_with(facts, guess, result, combine))


def _covered(step: Dim, trip: Symbol) -> Dim | None:
    """The likely sum of the earlier steps in a loop over chunks.

    Steps of `min(n - 4*trip, 4)` have covered `min(n, 4*trip)` at the start of a trip.
    """
    if type(step) is not Min or len(step.args) > 2 or trip not in step.symbols:
        return None
    chunk, left = sorted(step.args, key=lambda size: _mentions(size, trip))
    whole = replaced(left, {trip: 0})
    return None if _mentions(chunk, trip) else minimum(whole, chunk * trip) - minimum(whole, 0)


def resumed(facts: Facts, trip: Symbol, initial: Value, earlier: Value) -> Value:
    """Warm start: apply an earlier solution's change per trip to new initial values.

    If `[a]` turned out to be `[a + 2*trip]`, the first guess for `[b]` is `[b + 2*trip]`.
    """

    def combine(start: Any, old: Any, slot: Slot) -> Any:
        if start is None or old is None or (old is not UNKNOWN and not _mentions(old, trip)):
            return start if start is not None else old
        if old is UNKNOWN or not isinstance(start, (int, Expr)):
            return UNKNOWN
        return start + old - replaced(old, {trip: 0})

    return join_with(facts, initial, earlier, combine)


def final_value(
    facts: Facts,
    trip: Symbol,
    count: Dim,
    ran: Truth,
    initial: Value,
    invariant: Value,
    result: Value,
) -> Value:
    """A carried value after `count` trips, where `result` is what one trip makes of it.

    A result of `p + 3*(trip + 1)` gives `p + 3*count`. One of `m` gives `m if ran else p`.
    """
    is_vague = isinstance(invariant, (Null, Unknown)) or invariant.optional
    if not is_vague and not (isinstance(invariant, Tensor) and invariant.shape is None):
        result = completed(facts, at_trip(invariant, trip, trip + 1), result)
    if facts.proves(ran):
        return at_trip(result, trip, count - 1)

    def combine(after: Any, start: Any, slot: Slot) -> Any:
        last = map_element(after, lambda item: replaced(item, {trip: count - 1}))
        # A closed form is right for zero trips too.
        if isinstance(after, Expr) and is_total(after) and replaced(after, {trip: -1}) == start:
            return last
        return choice(facts, ran, last, start, slot)

    if len(cases_of(result)) > 1 or len(_ranks(result) | _ranks(initial)) > 1:
        last = at_trip(result, trip, count - 1)
        return guarded_by(ran, last, initial) or join(last, initial, facts)
    return join_with(facts, result, initial, combine)


def completed(facts: Facts, value: Value, other: Value) -> Value:
    """A value with its unknowns filled in from another description of it."""

    def combine(own: Any, known: Any, slot: Slot) -> Any:
        return known if own is None or (own is UNKNOWN and known is not None) else own

    return join_with(facts, value, other, combine)


def step_of(item: Dim, symbol: Symbol) -> Dim:
    """How much a dim grows with each unit of a symbol; `UNKNOWN` if that is not fixed."""
    step = replaced(item, {symbol: symbol + 1}) - item
    return UNKNOWN if _mentions(step, symbol) else step


def _always_equal(facts: Facts, trip: Symbol, a: Dim, b: Dim) -> bool:
    """Whether two dims are equal on every trip. Peeling the first one spares the prover."""
    first = replaced(a, {trip: 0}) == replaced(b, {trip: 0})
    return (
        first and replaced(a, {trip: trip + 1}) == replaced(b, {trip: trip + 1})
    ) or facts.equal(a, b)


def _ranks(value: Value) -> set[int | None]:
    return {tensor.rank for _, tensor in cases_of(value)}


def _has_one_sign(facts: Facts, step: Dim) -> bool:
    return facts.proves(ge(step, 0)) or facts.proves(ge(0, step))


def _is_linear(item: Dim, trip: Symbol) -> bool:
    return step_of(item, trip) not in (0, UNKNOWN)


def _mentions(item: object, symbol: Symbol) -> bool:
    return isinstance(item, Formula) and symbol in item.symbols
