"""The checks that generated code makes before it computes."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress

from shapesym.codegen.domains import domain
from shapesym.codegen.steps import Lowering
from shapesym.codegen.writer import Body
from shapesym.dims import TRUE, Condition, Known, Symbol
from shapesym.dims.nodes import sort_key
from shapesym.errors import LimitError
from shapesym.facts.prover import entails


class Checks:
    """Writes checks into a body. What one has established, those after it may rely on."""

    def __init__(self, body: Body, optional: Collection[Symbol]) -> None:
        self.lower = Lowering(self._follows)
        self._body = body
        self._optional = frozenset(optional)
        self._passed: dict[Condition, None] = {}

    def size(self, symbol: Symbol) -> None:
        test = self.lower.step(">=", symbol, 0)
        self._body.require(test, f"{symbol} >= 0 is required of every size", [symbol])

    def condition(self, condition: Condition, why: str) -> None:
        self.has_value(condition, why)
        self._check(condition, why)

    def has_value(self, formula: Known | Condition, why: str) -> None:
        """Refuse the sizes at which a formula divides by zero or cannot broadcast."""
        with suppress(LimitError):
            for condition in domain(formula):
                self.unless_proved(condition, why)

    def unless_proved(self, condition: Condition, why: str) -> None:
        if not self._follows(condition):
            self._check(condition, why)

    def _check(self, condition: Condition, why: str) -> None:
        if condition is not TRUE and condition not in self._passed:
            shown = sorted(condition.symbols, key=sort_key)
            self._body.require(self.lower(condition), f"{condition} is {why}", shown)
            self._passed[condition] = None

    def _follows(self, claim: Condition) -> bool:
        # A check on a symbol that may be None is skipped whenever it is.
        unsure = self._optional - claim.symbols
        return entails(tuple(c for c in self._passed if unsure.isdisjoint(c.symbols)), claim)
