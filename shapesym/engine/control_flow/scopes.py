"""What may leave the scope in which a branch or a loop body was run.

A fresh symbol that is made in a region is local: it may be another number each time that the region
runs. A formula escapes only if, with definitions inlined, it has no local symbol. A requirement is
hoisted under the condition that the region runs: `n == m` in the branch of `n > 8` becomes
`n <= 8 or n == m`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

from shapesym.dims import (
    TRUE,
    UNKNOWN,
    Condition,
    Dim,
    Expr,
    Formula,
    Known,
    Symbol,
    Truth,
    Unknown,
    any_of,
    ne,
)
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import Substitution
from shapesym.errors import ShapeError
from shapesym.facts import Facts, Source
from shapesym.facts.symbols import inlined_definitions
from shapesym.limits import MAX_CONDITIONAL_REQUIREMENT, MAX_FLAGGED_REQUIREMENT
from shapesym.values import Tensor, Value
from shapesym.values.passes import MapFormulas


class Scope:
    """One run of a region. The symbols made since it began are local: outside they mean nothing."""

    def __init__(self, facts: Facts) -> None:
        self.requirements: list[Condition] = []
        self._facts = facts
        self._mark, self._outer_count = facts.mark(), len(facts.fresh_symbols)
        self._locals: dict[Symbol, Source] = {}
        self._definitions: dict[Expr, Known] = {}

    @contextmanager
    def opened(self, *given: Truth) -> Iterator[None]:
        """Run with `given` as facts.

        If that raises ShapeError, the run's symbols are dropped. The assumptions that it chose stay
        listed, since the failure may rest on them.
        """
        try:
            with self._facts.scope(*given):
                yield
                self.requirements = self._facts.all_required()
        except ShapeError:
            self._facts.retract(self._mark, keep_assumptions=True)
            raise

    def retract(self) -> None:
        """Drop the symbols and assumptions of a run whose results are not used."""
        self._facts.retract(self._mark)

    def note_locals(self) -> None:
        """Record the local symbols and their definitions, once the region has run."""
        made = self._facts.fresh_symbols
        newest = islice(reversed(made.items()), len(made) - self._outer_count)
        self._locals = dict(reversed(list(newest)))
        self._definitions = inlined_definitions(self._locals)

    def is_local(self, item: object) -> bool:
        """Whether a formula has a local symbol."""
        return isinstance(item, Formula) and not self._locals.keys().isdisjoint(item.symbols)

    def inlined(self, item: Any) -> Any:
        """Inline the definitions of the region's local symbols."""
        return replaced(item, self._definitions)

    def outside(self, item: Any, known: Mapping[Symbol, Dim] = {}) -> Any:
        """A formula as it can escape, with the dims in `known` for some locals; else `UNKNOWN`."""
        item = replaced(self.inlined(item), known)
        return UNKNOWN if self.is_local(item) else item

    def value_outside(self, value: Value, known: Mapping[Symbol, Dim] = {}) -> Value:
        """A value with `outside` applied to each of its formulas."""
        return MapFormulas(lambda item: self.outside(item, known))(value)

    def hoist_requirements(self, ran: Truth, known: Mapping[Symbol, Dim] = {}) -> None:
        """Require outside what the region needs, wherever it is known to have run."""
        if isinstance(ran, Unknown):
            return
        is_flagged = all(s.index is not None and self._facts.is_input(s) for s in ran.symbols)
        most = MAX_FLAGGED_REQUIREMENT if is_flagged else MAX_CONDITIONAL_REQUIREMENT
        for needed in self.requirements:
            if ran is TRUE or operator_count(needed) <= most:
                self._facts.require(any_of(~ran, self.outside(needed, known)))


def replaced(item: Any, replacements: Mapping[Any, Dim]) -> Any:
    """Substitute dims for some symbols; `UNKNOWN` if that makes the formula undefined."""
    if not isinstance(item, Formula):
        return item
    used: dict[Expr, Any] = {s: replacements[s] for s in item.symbols if s in replacements}
    if not used:
        return item
    try:
        return UNKNOWN if UNKNOWN in used.values() else Substitution(used)(item)
    except ArithmeticError:
        return UNKNOWN


def truth_of(test: Value) -> Truth:
    """The one element of a tensor, as a condition."""
    if isinstance(test, Unknown):
        return UNKNOWN
    if not isinstance(test, Tensor) or len(test.elements or (UNKNOWN,)) != 1:
        raise ShapeError(f"a condition is a tensor with one element, not {test}")
    (item,) = test.data or (UNKNOWN,)
    if isinstance(item, (int, Expr)):
        return ne(item, 0)
    return item if isinstance(item, Condition) else UNKNOWN
