"""`Facts`: what is known about sizes, and the only judge of conditions on them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self, cast, overload

from shapesym.dims import (
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    ConditionLike,
    Dim,
    DimLike,
    Expr,
    Formula,
    Known,
    Symbol,
    Truth,
    Unknown,
    any_of,
    condition,
    dim,
    eq,
    ge,
    le,
)
from shapesym.dims.choices import not_one
from shapesym.dims.intervals import Interval
from shapesym.dims.logic import conjuncts, disjoin, negate
from shapesym.dims.nodes import And, NonNegative, Zero
from shapesym.dims.parsing import conditions_in, formula, known_condition
from shapesym.dims.polynomial import terms_of
from shapesym.dims.traversal import Substitution
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts.bounding import tightest_bounds
from shapesym.facts.claims import clashing
from shapesym.facts.equalities import solve
from shapesym.facts.knowledge import Knowledge
from shapesym.facts.prover import QUICK, THOROUGH
from shapesym.facts.simplifier import Simplifier
from shapesym.facts.statements import Statement, with_residues_merged, without_implied
from shapesym.facts.symbols import Source, SymbolTable

Origins = list[object]


class Facts:
    """The user's assumptions, and all that rules learn. Answers are true, false or unknown.

    >>> facts = Facts(assume=["h % 4 == 0"])
    >>> facts.decide("h // 4 * 4 == h"), facts.decide("h == 3"), facts.decide("h == 4")
    (True, False, None)
    """

    def __init__(self, assume: Iterable[ConditionLike] | ConditionLike = ()) -> None:
        self.origin: object = None  # the node to credit with what is stated next
        self.effort = THOROUGH  # the prover's budget for each question
        self.symbols = SymbolTable()
        self._known = Knowledge(made_up=self.symbols.sources)
        self._simplify = Simplifier(self._known)
        self._opaque: dict[Hashable, Symbol] = {}
        self._required: dict[Condition, Origins] = {}
        self._assumed: dict[Condition, Origins] = {}
        self._stated: dict[Condition, list[Origins]] = {}
        self._guards: tuple[Condition, ...] = ()  # what the open scopes take as given
        self._credits: list[Origins] = []
        self._reusable = True
        self._may_be_empty: set[Symbol] = set()
        self._assumed_filled: set[Symbol] = set()
        for assumption in conditions_in(assume):
            self.assume(assumption)

    # Questions

    def decide(self, claim: ConditionLike) -> bool | None:
        """True or False where that is proved, else None."""
        claim = self._settled(claim)
        if isinstance(claim, Unknown):
            return None
        if self._known.proves(claim, self.effort):
            return True
        return False if self._known.proves(negate(claim), self.effort) else None

    def proves(self, claim: ConditionLike) -> bool:
        """Whether a claim is proved. False means "not proved", never "false"."""
        claim = self._settled(claim)
        return isinstance(claim, Condition) and self._known.proves(claim, self.effort)

    def equal(self, a: DimLike, b: DimLike) -> bool:
        """Whether two dims are proved equal."""
        if type(a) is int and type(b) is int:
            return a == b
        with suppress(LimitError):
            return (a is b and isinstance(a, Expr)) or self.proves(eq(a, b))
        return False

    def divides(self, divisor: DimLike, size: DimLike) -> bool | None:
        """Whether `size` is a multiple of `divisor`; None if that is not known."""
        divisor = dim(divisor)
        if divisor == 0:
            return self.decide(eq(size, 0))
        return self.decide(eq(dim(size) % divisor, 0))

    def bounds(self, size: DimLike) -> Interval:
        """A lower and an upper bound, each None where there is none to be found."""
        size = self.simplify(dim(size))
        return (None, None) if isinstance(size, Unknown) else tightest_bounds(self._known, size)

    @overload
    def simplify(self, item: Known) -> Known: ...
    @overload
    def simplify(self, item: Condition) -> Condition: ...
    @overload
    def simplify(self, item: Unknown) -> Unknown: ...
    @overload
    def simplify(self, item: str) -> Dim | Condition: ...
    def simplify(self, item: Any) -> Any:
        """The shortest formula found that equals a dim or a condition wherever the facts hold."""
        if type(item) is int:
            return item
        if not isinstance(item, Formula):
            item = formula(item)
        self._simplify.start(self.effort > QUICK)
        try:
            return item if item is UNKNOWN else self._simplify(item)
        except ArithmeticError as error:
            raise ShapeError(f"{item} has no value: {error}") from None

    def _settled(self, claim: ConditionLike) -> Truth:
        """A claim about simplified dims, which is all that the prover needs."""
        if claim is TRUE or claim is FALSE:
            return claim
        self._simplify.start(self.effort > QUICK)
        try:
            claim = condition(claim)
            return claim if isinstance(claim, Unknown) else self._simplify.operands_of(claim)
        except (ArithmeticError, LimitError):
            return UNKNOWN

    def mentions(self, symbol: Symbol) -> bool:
        """Whether anything is known of a symbol."""
        return bool(self._known.about(symbol))

    @property
    def requirements(self) -> tuple[Statement, ...]:
        """What was required in the current scope, without what follows from the rest."""
        # One on a data-dependent size is worth knowing; one that relates such sizes is not.
        stated = with_residues_merged(self._required)
        made_up = {c: len(self._known.made_up_in(c)) for c in stated}
        kept = set(without_implied([c for c in made_up if not made_up[c]], list(self._assumed)))
        return tuple(
            _statement(required, origins)
            for required, origins in stated.items()
            if required in kept or made_up[required] == 1
        )

    @property
    def assumptions(self) -> tuple[Statement, ...]:
        """What the user assumed, and what rules chose to assume."""
        kept = without_implied([c for c, origins in self._assumed.items() if origins], ())
        chosen = set(kept)
        return tuple(
            _statement(assumed, origins)
            for assumed, origins in self._assumed.items()
            if not origins or assumed in chosen
        )

    # Statements

    def assume(self, assumption: ConditionLike) -> None:
        """Take a condition as given. Raises InputError if it contradicts those before it."""
        parsed = known_condition(assumption)
        if self.decide(parsed) is False:
            earlier = [*self._assumed, *self._required]
            others = [str(c) for c in clashing((*earlier, parsed)) if c is not parsed]
            if not others:
                raise InputError(f"the assumption `{assumption}` never holds")
            raise InputError(
                f"the assumption `{assumption}` contradicts `{'` and `'.join(others)}`"
            )
        if parsed is not TRUE:
            self._known.set(self._assumed, parsed, [])
            self.learn(parsed)

    def require(self, needed: ConditionLike, reason: str = "", *clash: Dim) -> None:
        """State what an operation needs to run. Raises ShapeError if that cannot hold.

        `reason` says what is wrong then; each `{}` in it stands for one dim of `clash`.
        """
        if needed is TRUE:
            return
        needed = condition(needed)
        if isinstance(needed, Unknown):
            return
        if needed not in self._stated:
            simplified = self.simplify(needed)
            if simplified is FALSE:
                raise self._failure(needed, reason, clash)
            credits = [self._required.setdefault(part, []) for part in conjuncts(simplified)]
            self._known.set(self._stated, needed, credits)
            self.learn(simplified)
        self._credit(self._stated[needed])

    def require_equal(self, a: Dim, b: Dim, reason: str = "{} and {} must be equal") -> Dim:
        """Require two dims to be equal, and return the one that they then are."""
        if a == b or b is UNKNOWN:
            return a
        if a is UNKNOWN:
            return b
        self.require(eq(a, b), reason, a, b)
        a, b = self.simplify(a), self.simplify(b)
        return b if isinstance(a, Expr) and (not isinstance(b, Expr) or b.size < a.size) else a

    def broadcast(self, a: Dim, b: Dim) -> Dim:
        """Require two dims to broadcast, and return the result."""
        if a == b or b == 1:
            return a
        if a == 1:
            return b
        if isinstance(a, Unknown) or isinstance(b, Unknown):
            known = b if isinstance(a, Unknown) else a
            return known if self.proves(~eq(known, 1)) else UNKNOWN
        self.require(any_of(eq(a, b), eq(a, 1), eq(b, 1)), "cannot broadcast {} with {}", a, b)
        return self.simplify(not_one((a, b)))

    def learn(self, fact: ConditionLike) -> None:
        """Add what holds by construction, such as a bound on a fresh symbol. It is not listed."""
        fact = self._settled(fact)
        if fact is FALSE:
            raise ShapeError("the conditions on the sizes contradict each other")
        if type(fact) is And:
            for part in fact.args:  # one by one, since each may rewrite the next
                self.learn(part)
        elif isinstance(fact, Condition):
            self._known.add(fact)
            if type(fact) is Zero or (
                type(fact) is NonNegative and self._known.bounds(fact.args[0]) == (0, 0)
            ):
                self._learn_equality(fact.args[0])

    def _learn_equality(self, zero: Expr) -> None:
        if not (solution := solve(zero, self.symbols.rank)):
            return
        old, new = solution
        if not isinstance(old, Symbol):
            self._known.add_rewrite(old, new)
            return
        restated = self._known.about(old)
        self._known.add_rewrite(old, new)
        for fact in (ge(new, 0), *restated) if old.is_size else restated:
            if type(fact) is Zero and self._gave_a_rewrite(fact):
                with suppress(ArithmeticError, LimitError):
                    self._known.add(fact := Substitution({old: new})(fact))
            self.learn(fact)

    def _gave_a_rewrite(self, equality: Condition) -> bool:
        """Whether simplifying an equality would apply it to itself, and so lose it."""
        terms, _ = terms_of(equality.args[0])
        return any(term.depth and term in self._known.rewrites for term, _ in terms)

    def try_assume(self, choice: Truth) -> bool:
        """Assume what keeps a formula short, if the promise allows it; say whether it holds now.

        Only the sizes of inputs may be assumed about, and never that a cache is not empty.
        """
        if isinstance(choice, Unknown):
            return False
        choice = self.simplify(choice)
        if choice is TRUE or choice is FALSE:
            return choice is TRUE
        if not all(map(self.symbols.is_input_size, choice.symbols)):
            return False
        may_be_zero = (size for size in choice.symbols if not self.proves(ge(size, 1)))
        filled = {size for size in may_be_zero if self.proves(any_of(~choice, ge(size, 1)))}
        if filled & self._may_be_empty:
            return False
        self._assumed_filled |= filled
        # What is assumed in a branch must not exclude the sizes that take the other.
        outside = [~g for g in self._guards if all(map(self.symbols.is_input_size, g.symbols))]
        stated = disjoin([choice, *outside])
        self._credit([self._assumed.setdefault(part, []) for part in conjuncts(stated)])
        self.learn(choice)
        return True

    def note_cache_length(self, size: Symbol) -> None:
        """Mark a size as one for which 0 is an ordinary value, never to be assumed away."""
        self._may_be_empty.add(size)

    def _credit(self, credits: list[Origins]) -> None:
        self._credits += credits
        for origins in credits:
            if not origins or origins[-1] is not self.origin:
                origins.append(self.origin)

    def _failure(self, needed: Condition, reason: str, clash: tuple[Dim, ...]) -> ShapeError:
        message = reason.format(*clash) if reason else f"{needed} cannot hold"
        stated = {**self._assumed, **self._required}
        causes = [] if needed is FALSE else clashing((*stated, needed))
        given = [
            f"{cause} ({origin})" if (origin := _statement(cause, stated[cause]).origin) else cause
            for cause in causes
            if cause in stated
        ]
        because = f", given {' and '.join(map(str, given))}" if given else ""
        return ShapeError(message + because, clash)

    @contextmanager
    def scope(self, *given: ConditionLike) -> Iterator[Self]:
        """A nested scope in which `given` holds. What is learnt in it is forgotten on leaving.

        Raises ShapeError if `given` cannot hold.
        """
        outer, self._required, guards = self._required, {}, self._guards
        self._guards += tuple(g for g in map(condition, given) if isinstance(g, Condition))
        try:
            with self._known.scope():
                for fact in given:
                    if self.decide(fact) is False:
                        raise ShapeError(f"{fact} cannot hold")
                    self.learn(self.simplify(condition(fact)))
                yield self
        finally:
            self._required, self._guards = outer, guards

    # Symbols

    @property
    def fresh_symbols(self) -> dict[Symbol, Source]:
        """Each symbol that was made up for an unknown, in order, with where it came from."""
        return self.symbols.sources

    def fresh(self, low: Dim = 0, high: Dim = UNKNOWN, *, key: Hashable = None) -> Symbol:
        """A size that only a run can tell, within bounds. One `key` always gives one symbol."""
        self._reusable = False
        if key is not None and key in self._opaque:
            return self._opaque[key]
        size = self.symbols.new("u", self.origin)
        if low != 0 or high is not UNKNOWN:
            self.fresh_symbols[size] = self.fresh_symbols[size]._replace(low=low, high=high)
        self.learn(ge(size, low))
        self.learn(le(size, high))
        if key is not None:
            self._known.set(self._opaque, key, size)
        return size

    def fresh_element(self) -> Symbol:
        """An integer of either sign that only a run can tell."""
        self._reusable = False
        return self.symbols.new("d", self.origin)

    def fresh_vector(self) -> Symbol:
        """A name for integers of which not even the number is known."""
        self._reusable = False
        return self.symbols.new("v", self.origin)

    def name_size(self, size: Expr) -> Known:
        """Give a size that is read from tensor data a symbol, which then stands for it."""
        low, high = self._known.bounds(size)
        name = self.fresh(max(low or 0, 0), UNKNOWN if high is None else high)
        self.fresh_symbols[name] = self.fresh_symbols[name]._replace(definition=size)
        self.learn(eq(name, size))
        rest = self._simplify(size)
        if isinstance(rest, Expr) and not all(symbol.is_size for symbol in rest.symbols):
            self._known.add_rewrite(rest, name)
        return self._simplify(name)

    # What the engine needs to reuse results

    @property
    def state(self) -> object:
        """A token that is replaced whenever something is learnt."""
        return self._known.memo

    def are_simplified(self, formulas: Iterable[Formula]) -> bool:
        """Whether simplifying leaves each of some formulas as it is."""
        memo = self._known.memo
        for item in formulas:
            if memo.get(item) is not item and self.simplify(cast(Expr, item)) is not item:
                return False
        return True

    def begin(self, origin: object) -> None:
        """Credit what follows to a node."""
        self.origin, self._credits, self._reusable = origin, [], True

    def effects(self) -> tuple[Origins, ...] | None:
        """The origins of all that was stated since `begin`; None if a fresh symbol was made."""
        return tuple(self._credits) if self._reusable else None

    def mark(self) -> tuple[int, int]:
        """How many assumptions and fresh symbols there are, for `retract`."""
        return len(self._assumed), len(self.fresh_symbols)

    def retract(self, mark: tuple[int, int]) -> None:
        """Unlist the assumptions and symbols of a closed scope whose results are not used."""
        for table, length in zip((self._assumed, self.fresh_symbols), mark, strict=True):
            while len(table) > length:
                table.popitem()

    def scope_requirements(self) -> list[Statement]:
        """All that was required in the current scope, in order, with nothing weeded out."""
        return [_statement(required, origins) for required, origins in self._required.items()]

    def uncredit(self, origin: object) -> None:
        """Take a node off the conditions that it stated after another had."""
        for origins in (*self._required.values(), *self._assumed.values()):
            if origin in origins:
                origins[:] = [other for other in origins if other is not origin]

    def remember(self, table: dict[Any, Any], key: Hashable, value: object) -> None:
        """Make an entry that rests on the facts so far, and so ends with the current scope."""
        self._known.set(table, key, value)

    def caches_assumed_filled(self) -> set[Symbol]:
        """Sizes that were assumed not to be 0 before they turned out to be lengths of caches."""
        return self._may_be_empty & self._assumed_filled


def _statement(stated: Condition, origins: Origins) -> Statement:
    labels = (str(origin) for origin in origins if origin is not None)
    return Statement(stated, tuple(dict.fromkeys(labels)))
