"""Answering questions from what is known, and learning more."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from shapesym.dims import (
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    ConditionLike,
    Dim,
    Expr,
    Formula,
    Known,
    Symbol,
    Truth,
    Unknown,
    condition,
    eq,
    ge,
    le,
)
from shapesym.dims.nodes import And, NonNegative, Zero
from shapesym.dims.parsing import formula
from shapesym.dims.polynomial import terms_of
from shapesym.dims.traversal import Substitution
from shapesym.errors import LimitError, ShapeError
from shapesym.facts.equalities import solve
from shapesym.facts.knowledge import Knowledge
from shapesym.facts.prover import QUICK, THOROUGH
from shapesym.facts.simplifier import Simplifier
from shapesym.facts.symbols import SymbolTable


class Reasoner:
    """Knows what holds, but not who said so."""

    def __init__(self, symbols: SymbolTable) -> None:
        self.effort = THOROUGH  # the prover's budget for each question
        self.known = Knowledge(made_up=symbols.sources)
        self._symbols = symbols
        self._simplify = Simplifier(self.known)

    @property
    def state(self) -> object:
        """A token that is replaced whenever something is learnt."""
        return self.known.memo

    def simplify(self, item: Any) -> Any:
        if type(item) is int:
            return item
        if not isinstance(item, Formula):
            item = formula(item)
        self._simplify.start(self.effort > QUICK)
        try:
            return item if item is UNKNOWN else self._simplify(item)
        except ArithmeticError as error:
            raise ShapeError(f"{item} has no value: {error}") from None

    def are_simplified(self, formulas: Iterable[Formula]) -> bool:
        """Whether simplifying leaves each of some formulas as it is."""
        memo = self.known.memo
        for item in formulas:
            if memo.get(item) is not item and self.simplify(item) is not item:
                return False
        return True

    def settled(self, claim: ConditionLike) -> Truth:
        """A claim about simplified dims, which is all that the prover needs."""
        if claim is TRUE or claim is FALSE:
            return claim
        self._simplify.start(self.effort > QUICK)
        try:
            claim = condition(claim)
            return claim if isinstance(claim, Unknown) else self._simplify.operands_of(claim)
        except (ArithmeticError, LimitError):
            return UNKNOWN

    def proves(self, settled: Truth) -> bool:
        return isinstance(settled, Condition) and self.known.proves(settled, self.effort)

    def learn(self, fact: ConditionLike) -> None:
        fact = self.settled(fact)
        if fact is FALSE:
            raise ShapeError("the conditions on the sizes contradict each other")
        if type(fact) is And:
            for part in fact.args:  # one by one, since each may rewrite the next
                self.learn(part)
        elif isinstance(fact, Condition):
            self.known.add(fact)
            if type(fact) is Zero or (
                type(fact) is NonNegative and self.known.bounds(fact.args[0]) == (0, 0)
            ):
                self._learn_equality(fact.args[0])

    def _learn_equality(self, zero: Expr) -> None:
        if not (solution := solve(zero, self._symbols.rank)):
            return
        old, new = solution
        if not isinstance(old, Symbol):
            self.known.add_rewrite(old, new)
            return
        restated = self.known.about(old)
        self.known.add_rewrite(old, new)
        for fact in (ge(new, 0), *restated) if old.is_size else restated:
            if type(fact) is Zero and self._gave_a_rewrite(fact):
                with suppress(ArithmeticError, LimitError):
                    self.known.add(fact := Substitution({old: new})(fact))
            self.learn(fact)

    def _gave_a_rewrite(self, equality: Condition) -> bool:
        """Whether simplifying an equality would apply it to itself, and so lose it."""
        terms, _ = terms_of(equality.args[0])
        return any(term.depth and term in self.known.rewrites for term, _ in terms)

    def new_size(self, origin: object, low: Dim, high: Dim) -> Symbol:
        """A fresh symbol within bounds."""
        size = self._symbols.new("u", origin)
        if low != 0 or high is not UNKNOWN:
            self._symbols.describe(size, low=low, high=high)
        self.learn(ge(size, low))
        self.learn(le(size, high))
        return size

    def name_size(self, origin: object, size: Expr) -> Known:
        """Give a size that is read from tensor data a symbol, which then stands for it."""
        low, high = self.known.bounds(size)
        name = self.new_size(origin, max(low or 0, 0), UNKNOWN if high is None else high)
        self._symbols.describe(name, definition=size)
        self.learn(eq(name, size))
        rest = self._simplify(size)
        if isinstance(rest, Expr) and not all(symbol.is_size for symbol in rest.symbols):
            self.known.add_rewrite(rest, name)
        return self._simplify(name)
