"""Answering questions from what is known, and learning more."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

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
    symbols_in,
)
from shapesym.dims.nodes import And, NonNegative, Zero
from shapesym.dims.parsing import formula
from shapesym.dims.patterns import MIN_DEPTH
from shapesym.dims.polynomial import terms_of
from shapesym.dims.traversal import Substitution
from shapesym.errors import LimitError, ShapeError
from shapesym.facts.shortening import shorten
from shapesym.facts.simplifier import Simplifier
from shapesym.facts.store import Store
from shapesym.facts.symbols import FRESH, Rank, SymbolTable
from shapesym.limits import QUICK

T = TypeVar("T")

# The simplifier follows `a -> b -> c ...` by recursion, so longer chains get shortcuts.
_MAX_CHAIN = 32

_MAX_MEMO = 20_000


class Reasoner:
    """Knows what holds, but not who said so."""

    def __init__(self, symbols: SymbolTable, effort: int, signed: frozenset[str]) -> None:
        self.signed = signed  # the names that are not sizes in a string
        self.effort = effort  # the prover's budget for each question
        self.known = Store(fresh=symbols.sources)
        self._symbols = symbols
        self._simplify = Simplifier(self.known)
        self._chains: dict[Symbol, int] = {}  # the most rewrites that lead to each symbol

    @property
    def state(self) -> object:
        """A token that is replaced whenever something is learnt."""
        return self.known.memo

    def simplify(self, item: Any) -> Any:
        if type(item) is int or (type(item) is Symbol and item not in self.known.rewrites):
            return item
        if not isinstance(item, Formula):
            item = formula(item, self.signed)
        memo = self.known.memo
        if (found := memo.get(item)) is not None or item is UNKNOWN or type(item) is int:
            return item if found is None else found
        if len(memo) > _MAX_MEMO:  # the last pass over a huge graph learns nothing new
            memo.clear()
        self._simplify.start(self.effort > QUICK)
        try:
            found = memo[item] = self.reused("simplify", item, self._simplify)
            return found
        except ArithmeticError as error:
            raise ShapeError(f"{item} is undefined: {error}") from None

    def reused(self, question: str, item: Any, answer: Callable[[Any], T]) -> T:
        """`answer(item)`, or in an analysis what it was for an item with other symbols."""
        if self.effort > QUICK or not isinstance(item, Formula) or item.depth < MIN_DEPTH:
            return answer(item)
        return self.known.answers.get(question, item, answer)

    def shortest(self, item: Any) -> Any:
        """An item simplified, and then searched for a shorter form if the effort allows."""
        item = self.simplify(item)
        if self.effort > QUICK and isinstance(item, Formula):
            return shorten(self._simplify, item)
        return item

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
            claim = condition(claim, self.signed)
            return claim if isinstance(claim, Unknown) else self._simplify.operands_of(claim)
        except (ArithmeticError, LimitError):
            return UNKNOWN

    def proves(self, settled: Truth) -> bool:
        return isinstance(settled, Condition) and self.known.proves(settled, self.effort)

    def learn(self, fact: ConditionLike) -> list[Condition]:
        """Add a fact. Returns it, and the earlier facts that it changed, as they now stand."""
        fact = self.settled(fact)
        if fact is FALSE:
            raise ShapeError("the conditions on the sizes contradict each other")
        return [] if isinstance(fact, Unknown) else self.learn_settled(fact)

    def learn_settled(self, fact: Condition) -> list[Condition]:
        """The same for a fact whose dims are simplified already, and that is not `FALSE`."""
        if type(fact) is And:  # one by one, since each may rewrite the next
            return [learnt for part in fact.args for learnt in self.learn(part)]
        self.known.add(fact)
        if type(fact) is Zero or (
            type(fact) is NonNegative and self.known.bounds(fact.operand) == (0, 0)
        ):
            return [fact, *self._learn_equality(fact.operand)]
        return [fact]

    def _learn_equality(self, zero: Expr) -> list[Condition]:
        if not (solution := solve(zero, self._symbols.rank)):
            return []
        old, new = solution
        if not isinstance(old, Symbol):
            self.known.add_rewrite(old, new)
            return []
        restated, learnt = self.known.about(old), []
        self._replace(old, new)
        for fact in (ge(new, 0), *restated) if old.is_size else restated:
            if type(fact) is Zero and self._gave_a_rewrite(fact):
                with suppress(ArithmeticError, LimitError):
                    self.known.add(fact := Substitution({old: new})(fact))
            learnt += self.learn(fact)
        if isinstance(new, Expr) and new.depth > 1:  # so that its uses need not prove this again
            self.known.set(self.known.rewrites, old, self.simplify(new))
        return learnt

    def _replace(self, old: Symbol, new: Known) -> None:
        self.known.add_rewrite(old, new)
        length = self._chains.get(old, 0) + 1
        for symbol in symbols_in(new):
            self._chains[symbol] = max(self._chains.get(symbol, 0), length)
        if length % _MAX_CHAIN == 0:
            rewrites = self.known.rewrites
            for replaced in reversed([key for key in rewrites if isinstance(key, Symbol)]):
                self.known.set(rewrites, replaced, self.simplify(rewrites[replaced]))

    def _gave_a_rewrite(self, equality: Zero) -> bool:
        """Whether simplifying an equality would apply it to itself, and so lose it."""
        terms, _ = terms_of(equality.operand)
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


def solve(zero: Expr, rank: Callable[[Symbol], Rank]) -> tuple[Expr, Known] | None:
    """Solve `zero == 0` for the term that is best got rid of; None if that helps with none."""
    terms, _ = terms_of(zero)
    worst_kind = max(rank(symbol)[0] for symbol in zero.symbols)

    def is_worst_kind(dim: Known) -> bool:
        return isinstance(dim, Expr) and any(rank(s)[0] == worst_kind for s in dim.symbols)

    options: list[tuple[tuple[int, bool, int, int, str], Expr, Known]] = []
    for monomial, coefficient in terms:
        rest = coefficient * monomial - zero
        if not is_worst_kind(monomial):
            continue
        if isinstance(monomial, Symbol):
            if isinstance(rest, Expr) and monomial in rest.symbols:
                continue
            if abs(coefficient) == 1 or not is_worst_kind(rest):
                # `total = past + seq` reads better than `past = total - seq`.
                alone = sum((c > 0) == (coefficient > 0) for _, c in terms) == 1
                preference = (1, alone or worst_kind >= FRESH, *rank(monomial))
                options.append((preference, monomial, rest // coefficient))
        elif abs(coefficient) == 1:
            rest *= coefficient
            if isinstance(rest, int) or rest.size < monomial.size or not is_worst_kind(rest):
                options.append(((0, False, 0, monomial.size, ""), monomial, rest))
    return max(options, key=lambda option: option[0])[1:] if options else None
