"""A loop's fixed point, and from it the values after the last trip.

The body is run on a symbolic trip number `i`, and a guess at the carried values is revised until it
is an inductive invariant. For `while i < n: x = concat(x, row)`, with `x: [p]` and `row: [3]`:

    run  x at the start  the body gives  so
    1    [p]             [p + 3]         the condition suggests a trip count of n
    2    [p]             [p + 3]         guess a step of 3
    3    [p + 3*i]       [p + 3*i + 3]   that is the guess at i + 1, which proves it

After the loop `x` is `[p + 3*n]`. This is abstract interpretation with widening (Cousot and Cousot,
1977), where a size widens to an affine function of `i`, as in scalar evolution, before it does to
`?`. A bad guess costs only precision, since none is used until a run has proved it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from shapesym.dims import (
    FALSE,
    TRUE,
    UNKNOWN,
    Dim,
    Expr,
    Symbol,
    Truth,
    Unknown,
    all_of,
    any_of,
    eq,
    ge,
    lt,
    maximum,
    minimum,
    select,
)
from shapesym.dims.nodes import NonNegative, NonZero
from shapesym.dims.normal_form import conjuncts
from shapesym.dims.traversal import is_total
from shapesym.engine.control_flow.invariants import (
    at_trip,
    completed,
    final_value,
    resumed,
    revised,
    step_of,
)
from shapesym.engine.control_flow.regions import Region
from shapesym.engine.control_flow.scopes import Scope, replaced
from shapesym.engine.unknowns import NameUnknowns, as_size
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.limits import MAX_COLD_STARTS, MAX_REPLAYED_TRIPS
from shapesym.values import Value
from shapesym.values.lattice import Slot, join_with
from shapesym.values.passes import MapFormulas

_MAX_REPLAYED_FORMULA = 64  # parts
_MAX_REPLAYED_NUMBER = 1 << 31

_MAX_GUESSES = 3


class Trip(NamedTuple):
    """What one trip gives."""

    goes_on: Truth
    carried: Sequence[Value]
    yielded: Sequence[Value]


class Outcome(NamedTuple):
    """What a loop gives. `yielded` is empty if the body cannot run."""

    trips: Dim
    carried: list[Value]
    yielded: list[Value]  # on the first trip, if there is one


Step: TypeAlias = Callable[[Symbol, Sequence[Value]], Trip]


class _Solution(NamedTuple):
    """A nested loop's last invariant, from which it can be warm-started."""

    trip: Symbol
    invariant: list[Value]
    stop: Dim
    times_solved: int


class _Run(NamedTuple):
    scope: Scope
    inputs: list[Value]  # the guess, with a symbol for each `?`
    made: Trip


def iterate(
    facts: Facts,
    body: Region,
    step: Step,
    initial: Sequence[Value],
    limit: Dim,
    enters: Truth = TRUE,
) -> Outcome:
    """Solve a loop whose trip is `step`, which runs `body`. An `UNKNOWN` limit is none."""
    is_outermost = not body.loop_notes
    earlier = body.loop_notes.setdefault(body.graph, None)
    try:
        return _Loop(facts, body, step, initial, limit, enters, earlier).outcome()
    finally:
        if is_outermost:
            body.loop_notes.clear()


class _Loop:
    def __init__(
        self,
        facts: Facts,
        body: Region,
        step: Step,
        initial: Sequence[Value],
        limit: Dim,
        enters: Truth,
        earlier: _Solution | None,
    ) -> None:
        self._facts, self._body, self._step, self._initial = facts, body, step, list(initial)
        self._given = (enters, TRUE if limit is UNKNOWN else ge(limit, 1))
        self._starts = facts.simplify(all_of(*self._given))
        self._trip = trip = facts.fresh()
        self._trips = TripLimit(facts, trip, limit)
        self._guess = self._initial
        self._times_solved = earlier.times_solved if earlier else 0
        if earlier and earlier.times_solved >= MAX_COLD_STARTS:
            before = [at_trip(value, earlier.trip, trip) for value in earlier.invariant]
            self._guess = [
                resumed(facts, trip, *pair) for pair in zip(initial, before, strict=True)
            ]
            self._trips.stop = maximum(earlier.stop, 1)

    def outcome(self) -> Outcome:
        facts, trip = self._facts, self._trip
        if facts.decide(self._starts) is False:
            return Outcome(0, self._initial, self._would_yield())
        try:
            run = self._solve()
        except ShapeError:
            # Every guess is right for the first trip, so that is the one that fails.
            if facts.proves(self._starts):
                raise
            facts.require(~self._starts)
            self._body.discard()
            return Outcome(0, self._initial, [])
        solution = _Solution(trip, self._guess, self._trips.stop, self._times_solved + 1)
        self._body.loop_notes[self._body.graph] = solution
        count = self._trips.count(self._starts)
        # For listings only: as a fact it would say that there is a trip.
        facts.fresh_symbols[trip] = facts.fresh_symbols[trip]._replace(high=count - 1)
        self._body.result.trip, self._body.result.trips = trip, count
        ran = ge(count, 1) if self._starts is UNKNOWN else self._starts
        run.scope.hoist_requirements(self._starts, {trip: 0})
        if self._trips.is_reached:
            run.scope.hoist_requirements(self._starts, {trip: count - 1})
        results = [run.scope.value_outside(value) for value in run.made.carried]
        carried = [
            final_value(facts, trip, count, ran, *values)
            for values in zip(self._initial, self._guess, results, strict=True)
        ]
        if isinstance(count, int) and count <= MAX_REPLAYED_TRIPS and run.inputs != self._guess:
            replayed = self._replay(run, count)
            carried = [completed(facts, *pair) for pair in zip(carried, replayed, strict=True)]
        yielded = [run.scope.value_outside(value, {trip: 0}) for value in run.made.yielded]
        return Outcome(count, carried, yielded)

    def _solve(self) -> _Run:
        """Run the body, and revise the guesses, until they are inductive."""
        facts, trip, is_first = self._facts, self._trip, True
        while True:
            scope = Scope(facts)
            with scope.opened(*self._given, self._trips.in_range()):
                inputs = list(map(NameUnknowns(facts), self._guess))
                made = self._step(trip, inputs)
                scope.note_locals()
                if self._trips.holds(scope, made.goes_on):
                    pairs = zip(self._guess, made.carried, strict=True)
                    better = [revised(facts, scope, trip, *pair, is_first) for pair in pairs]
                    if better == self._guess:
                        return _Run(scope, inputs, made)
                    self._guess, is_first = better, False
            scope.retract()

    def _would_yield(self) -> list[Value]:
        """What a first trip would yield, if there were one."""
        scope = Scope(self._facts)
        try:
            with scope.opened():
                made = self._step(self._trip, self._initial)
                scope.note_locals()
        except ShapeError:
            return []
        finally:
            self._body.discard()
        return [scope.value_outside(value, {self._trip: 0}) for value in made.yielded]

    def _replay(self, run: _Run, count: int) -> list[Value]:
        """Unroll a few trips by substituting into the body's formulas, without running it.

        A body that takes `[_u1]` to `[2*_u1]` has no affine invariant, but 3 trips take `[n]` to
        `[8*n]`.
        """
        known: dict[Symbol, Dim] = {}

        def bind(symbol: Any, value: Any, slot: Slot) -> Unknown:
            if isinstance(symbol, Symbol) and run.scope.is_local(symbol) and value is not None:
                known[symbol] = value if isinstance(value, (int, Expr)) else UNKNOWN
            return UNKNOWN

        def advance(item: Any) -> Any:
            item = run.scope.outside(item, known)
            if isinstance(item, int):
                return item if abs(item) < _MAX_REPLAYED_NUMBER else UNKNOWN
            return item if item is UNKNOWN or item.size <= _MAX_REPLAYED_FORMULA else UNKNOWN

        values = self._initial
        for number in range(count):
            known.clear()
            known[self._trip] = number
            for named, value in zip(run.inputs, values, strict=True):
                join_with(self._facts, named, value, bind)
            values = list(map(MapFormulas(advance), run.made.carried))
        return values


class TripLimit:
    """The limit that a loop is given, and `stop`, the one that its condition seems to set.

    Like the carried values, `stop` is a guess that a run of the body must bear out. It is at
    least 1 if the loop starts at all. Either limit may be `UNKNOWN`, for none.
    """

    def __init__(self, facts: Facts, trip: Symbol, given: Dim) -> None:
        self.stop: Dim = UNKNOWN
        self.is_reached = False  # whether a loop that starts goes on to the limit
        self._facts, self._trip, self._given = facts, trip, given
        self._guesses: list[Dim] = []

    def in_range(self) -> Truth:
        """What is known of the trip number."""
        return lt(self._trip, _least(self._given, self.stop))

    def holds(self, scope: Scope, goes_on: Truth) -> bool:
        """Whether `stop` can stay, given the condition at the end of a trip. If not, revise it.

        It is an upper bound if no trip goes on past it, and exact if every trip before it goes on.
        """
        facts, following = self._facts, self._trip + 1

        def reaches(limit: Dim) -> Truth:
            return FALSE if limit is UNKNOWN else ge(following, limit)

        stays_within = any_of(~goes_on, reaches(self._given), ~reaches(self.stop))
        if not facts.proves(stays_within):
            self.stop = UNKNOWN
            return False
        self.is_reached = facts.proves(any_of(goes_on, reaches(self._given), reaches(self.stop)))
        if self.is_reached or isinstance(goes_on, Unknown) or len(self._guesses) == _MAX_GUESSES:
            return True
        stops = [self._stop_by(scope.outside(part)) for part in conjuncts(goes_on)]
        guess = scope.outside(facts.simplify(_least(*stops)), {self._trip: UNKNOWN})
        if guess is UNKNOWN or guess in self._guesses or not is_total(guess):
            return True
        self._guesses.append(guess)
        self.stop = _least(self.stop, guess)
        return False

    def _stop_by(self, goes_on: Truth) -> Dim:
        """After how many trips a condition such as `trip + 1 < n` ends a loop that has started."""
        if goes_on is FALSE:
            return 1
        if not isinstance(goes_on, (NonNegative, NonZero)):
            return UNKNOWN
        slack = goes_on.operand
        first, step = replaced(slack, {self._trip: 0}), step_of(slack, self._trip)
        if isinstance(goes_on, NonZero):
            return maximum(-first * step, 0) + 1 if step in (1, -1) else UNKNOWN
        return maximum(first // -step + 1, 0) + 1 if self._facts.proves(lt(step, 0)) else UNKNOWN

    def count(self, starts: Truth) -> Dim:
        """The number of trips, which is a fresh symbol if the loop may end early."""
        facts = self._facts
        most = maximum(_least(self._given, self.stop), 0)
        exact = facts.simplify(select(starts, most, 0)) if self.is_reached else UNKNOWN
        if not isinstance(exact, Unknown):
            return as_size(facts, exact)
        count = facts.fresh(0, most)
        facts.learn(any_of(~starts, ge(count, 1)))
        facts.learn(any_of(starts, eq(count, 0)))
        return count


def _least(*limits: Dim) -> Dim:
    known = [limit for limit in limits if limit is not UNKNOWN]
    return minimum(*known) if known else UNKNOWN
