"""Applying the rewrites bottom-up, which is all the simplifying that an analysis pays for.

Operands are simplified first. A rewrite either removes an atom or is kept only when it has fewer
operators, so simplifying ends.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar, overload

from shapesym.dims import FALSE, TRUE, Condition, Formula, Known, Symbol
from shapesym.dims.nodes import DIVISION, EXTREME, And, NonZero, Or, Product, Sum
from shapesym.dims.normal_form import disjoin, is_zero, negate
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import compares_sums, is_total, map_operands
from shapesym.errors import LimitError
from shapesym.facts.rewrites import REWRITES, Rewrite, Use
from shapesym.facts.store import Store, is_tangled
from shapesym.limits import QUICK_QUESTIONS, THOROUGH_QUESTIONS

F = TypeVar("F", Known, Condition)


def _by_kind() -> dict[type, list[Rewrite]]:
    table: dict[type, list[Rewrite]] = {}
    for rewrite in REWRITES:
        if rewrite.use is not Use.IN_SEARCH:
            for kind in rewrite.kinds:
                table.setdefault(kind, []).append(rewrite)
    return table


_BY_KIND = _by_kind()


class Simplifier:
    def __init__(self, known: Store) -> None:
        self.known = known
        self.is_thorough, self._questions_left = False, 0
        self._in_a_case = False

    def start(self, thorough: bool) -> None:
        """Renew the budget. Once it is used up, only intervals decide."""
        self.is_thorough = thorough
        self._questions_left = THOROUGH_QUESTIONS if thorough else QUICK_QUESTIONS

    def proves(self, condition: Condition) -> bool:
        if (verdict := self.known.decide_by_bounds(condition)) is not None:
            return verdict
        self._questions_left -= 1 + condition.size // 32
        return self._questions_left >= 0 and self.known.proves(condition)

    def proves_any(self, options: list[Condition], about: Formula) -> bool:
        if not is_tangled(about) and self.known.refutes_each(options, about.symbols):
            self._questions_left -= 1
            return False
        return self.proves(disjoin(options))

    def decide(self, condition: Condition) -> bool | None:
        if (verdict := self.known.decide_by_bounds(condition)) is not None:
            return verdict
        self._questions_left -= 2 + condition.size // 16
        return self.known.decide(condition) if self._questions_left >= 0 else None

    @overload
    def __call__(self, formula: Known) -> Known: ...
    @overload
    def __call__(self, formula: Condition) -> Condition: ...
    def __call__(self, formula: Any) -> Any:
        if type(formula) is int or (type(formula) is Symbol and formula not in self.known.rewrites):
            return formula
        memo = self.known.memo
        result = memo.get(formula)
        if result is None:
            memo[formula] = formula  # stands if two rewrites lead back to each other
            try:
                result = self._step(formula)
                if result is not formula:
                    result = self(result)
            except LimitError:
                result = formula
            except ArithmeticError:
                del memo[formula]
                raise
            memo[formula] = result
        return result

    def operands_of(self, condition: Condition) -> Condition:
        """A condition with its dims simplified, but nothing decided."""
        nested = type(condition) in (And, Or)
        return map_operands(condition, self.operands_of if nested else self)

    def given(self, test: Condition, formula: F) -> F:
        """A formula simplified for the case that a test holds."""
        if isinstance(formula, int) or self._questions_left < 0 or self._in_a_case:
            return formula
        self._in_a_case = True  # cases within cases would take exponential time
        try:
            with self.known.scope():
                self.known.add(test)
                return _shortest(formula, [self(formula)])
        finally:
            self._in_a_case = False

    def _step(self, formula: Any) -> Any:
        if formula in self.known.rewrites:
            return self.known.rewrites[formula]
        if formula.depth <= 1 and self._is_plain(formula):
            return formula
        if (rebuilt := map_operands(formula, self)) is not formula:
            return rebuilt
        if isinstance(formula, Condition):
            return self._condition(formula)
        low, high = self.known.bounds(formula)
        if low is not None and low == high:
            return low
        return formula if _is_sum_of_opaque_terms(formula) else self._rewritten(formula)

    def _is_plain(self, flat: Formula) -> bool:
        """Whether only an equality could shorten a formula of bare symbols, and none does."""
        is_opaque = type(flat) in (Sum, Product) or is_tangled(flat)
        return is_opaque and self.known.rewrites.keys().isdisjoint(flat.symbols)

    def _condition(self, condition: Condition) -> Any:
        if (verdict := self.decide(condition)) is not None:
            return TRUE if verdict else FALSE
        if compares_sums(condition):  # every rewrite needs an atom that is no symbol
            return condition
        if self._questions_left < 0 or is_tangled(condition):
            return condition
        if type(condition) is NonZero:
            return _shortest(condition, [negate(self._rewritten(negate(condition)))])
        return self._rewritten(condition)

    def _rewritten(self, formula: Any) -> Any:
        """The result of the first rewrite that helps."""
        for rewrite in _BY_KIND[type(formula)]:
            options = rewrite.apply(formula, self)
            if rewrite.use is Use.IF_SHORTER:
                is_condition = isinstance(formula, Condition)
                best = _shortest(formula, map(self, options) if is_condition else options)
                if best is not formula:
                    return best
                continue
            for option in options:
                if option is formula:
                    continue
                if rewrite.use is Use.ALWAYS or self._is_shorter_and_equal(formula, option):
                    return option
        return formula

    def _is_shorter_and_equal(self, formula: Any, guess: Any) -> bool:
        if operator_count(guess) >= operator_count(formula) or not is_total(guess):
            return False
        if isinstance(guess, Condition):
            return self.proves(~guess | formula) and self.proves(guess | ~formula)
        return self.proves(is_zero(formula - guess))


def _is_sum_of_opaque_terms(dim: Formula) -> bool:
    """Whether a sum or a product has no division and no maximum or minimum for a rewrite to use."""
    return type(dim) in (Sum, Product) and not dim.traits & (DIVISION | EXTREME)


def _shortest(formula: F, options: Iterable[F]) -> F:
    best = formula
    for option in options:
        if option is not best and _cost(option) < _cost(best):
            best = option
    return best


def _cost(formula: Known | Condition) -> tuple[int, int]:
    if isinstance(formula, int):
        return -1, 0
    operators = operator_count(formula)
    if isinstance(formula, Condition) and not is_total(formula):
        operators += 2  # a total condition can be checked, and weeded out, in any order
    return operators, formula.depth
