"""How many trips a loop makes."""

from __future__ import annotations

from shapesym.dims import (
    FALSE,
    UNKNOWN,
    Dim,
    Expr,
    Symbol,
    Truth,
    Unknown,
    any_of,
    eq,
    ge,
    lt,
    maximum,
    minimum,
    select,
)
from shapesym.dims.logic import conjuncts
from shapesym.dims.nodes import NonNegative, NonZero
from shapesym.dims.traversal import is_total
from shapesym.engine.invariants import step_of
from shapesym.engine.scopes import Scope, replaced
from shapesym.facts import Facts

_MAX_GUESSES = 3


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
        """Whether `stop` can stay, given the condition at the end of a trip. If not, revise it."""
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
        (slack,) = goes_on.args
        first, step = replaced(slack, {self._trip: 0}), step_of(slack, self._trip)
        if isinstance(goes_on, NonZero):
            return maximum(-first * step, 0) + 1 if step in (1, -1) else UNKNOWN
        return maximum(first // -step + 1, 0) + 1 if self._facts.proves(lt(step, 0)) else UNKNOWN

    def count(self, starts: Truth) -> Dim:
        """The number of trips, which is a fresh symbol if the loop may end early."""
        facts = self._facts
        most = maximum(_least(self._given, self.stop), 0)
        exact = facts.simplify(select(starts, most, 0)) if self.is_reached else UNKNOWN
        if isinstance(exact, Expr) and not all(symbol.is_size for symbol in exact.symbols):
            return facts.reasoner.name_size(facts.origin, exact)
        if exact is not UNKNOWN:
            return exact
        count = facts.fresh(0, most)
        facts.learn(any_of(~starts, ge(count, 1)))
        facts.learn(any_of(starts, eq(count, 0)))
        return count


def _least(*limits: Dim) -> Dim:
    known = [limit for limit in limits if limit is not UNKNOWN]
    return minimum(*known) if known else UNKNOWN
