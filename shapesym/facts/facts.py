"""`Facts`: what is known about sizes, and the only judge of conditions on them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self, overload

from shapesym.dims import (
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    ConditionLike,
    Dim,
    DimLike,
    Expr,
    Known,
    Symbol,
    Unknown,
    any_of,
    condition,
    dim,
    eq,
    ge,
)
from shapesym.dims.bounds import Interval
from shapesym.dims.broadcasting import broadcast_dims
from shapesym.dims.normal_form import disjoin
from shapesym.dims.parsing import conditions_in, known_condition
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts.prover import THOROUGH, entails, find_sizes
from shapesym.facts.reasoner import Reasoner
from shapesym.facts.requirements import Ledger, Statement, clashing
from shapesym.facts.store import tightest_bounds
from shapesym.facts.symbols import Source, SymbolTable

Assumptions = ConditionLike | Iterable[ConditionLike]


class Facts:
    """The user's assumptions, and all that rules learn. Answers are true, false or unknown.

    >>> facts = Facts(assume=["h % 4 == 0"])
    >>> facts.decide("h // 4 * 4 == h"), facts.decide("h == 3"), facts.decide("h == 4")
    (True, False, None)

    The attributes `symbols`, `reasoner` and `ledger` are the engine's, and are not public.
    """

    def __init__(self, assume: Iterable[ConditionLike] | ConditionLike = ()) -> None:
        self.symbols = SymbolTable()
        self.reasoner = Reasoner(self.symbols)
        self.ledger = Ledger(self.reasoner.known, self.symbols)
        self._by_key: dict[Hashable, Symbol] = {}
        self._guards: tuple[Condition, ...] = ()  # what the open scopes take as given
        for assumption in conditions_in(assume):
            self.assume(assumption)

    # Questions

    def decide(self, claim: ConditionLike) -> bool | None:
        """True or False where that is proved, else None."""
        claim = self.reasoner.settled(claim)
        if self.reasoner.proves(claim):
            return True
        return False if self.reasoner.proves(~claim) else None

    def proves(self, claim: ConditionLike) -> bool:
        """Whether a claim is proved. False means "not proved", never "false"."""
        return self.reasoner.proves(self.reasoner.settled(claim))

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
        return (
            (None, None)
            if isinstance(size, Unknown)
            else tightest_bounds(self.reasoner.known, size)
        )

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
        return item if type(item) is int else self.reasoner.simplify(item)

    def mentions(self, symbol: Symbol) -> bool:
        """Whether a symbol is in use: an input's, a fresh one, or one that a fact is about."""
        return symbol in self.symbols or bool(self.reasoner.known.about(symbol))

    @property
    def requirements(self) -> tuple[Statement, ...]:
        """What was required in the current scope, without what follows from the rest."""
        return self.ledger.requirements()

    @property
    def assumptions(self) -> tuple[Statement, ...]:
        """What the user assumed, and what rules chose to assume."""
        return self.ledger.assumptions()

    # Statements

    @property
    def origin(self) -> object:
        """The node to credit with what is stated next."""
        return self.ledger.origin

    @origin.setter
    def origin(self, node: object) -> None:
        self.ledger.begin(node)

    def assume(self, assumption: ConditionLike) -> None:
        """Take a condition as given. Raises InputError if it contradicts those before it."""
        parsed = known_condition(assumption)
        if self.decide(parsed) is False:
            others = [str(other) for other in self.ledger.contradicting(parsed)]
            if not others:
                raise InputError(f"the assumption `{assumption}` never holds")
            raise InputError(
                f"the assumption `{assumption}` contradicts `{'` and `'.join(others)}`"
            )
        if parsed is not TRUE:
            self.symbols.reserve(parsed.symbols)
            self.ledger.assume(parsed)
            self.learn(parsed)

    def require(self, needed: ConditionLike, reason: str = "", *clash: Dim) -> None:
        """State what an operation needs to run. Raises ShapeError if that cannot hold.

        `reason` says what is wrong then; each `{}` in it stands for one dim of `clash`.
        """
        if needed is TRUE:
            return
        needed = condition(needed)
        if isinstance(needed, Unknown) or self.ledger.require_again(needed):
            return
        simplified = self.simplify(needed)
        if simplified is FALSE:
            raise self._failure(needed, reason, clash)
        self.ledger.require(needed, simplified, learnt=self.reasoner.learn(simplified))

    def require_equal(self, a: DimLike, b: DimLike, reason: str = "{} and {} must be equal") -> Dim:
        """Require two dims to be equal, and return the one that they then are."""
        a, b = dim(a), dim(b)
        if a == b or b is UNKNOWN:
            return a
        if a is UNKNOWN:
            return b
        self.require(eq(a, b), reason, a, b)
        a, b = self.simplify(a), self.simplify(b)
        return b if isinstance(a, Expr) and (not isinstance(b, Expr) or b.size < a.size) else a

    def broadcast(self, a: DimLike, b: DimLike) -> Dim:
        """Require two dims to broadcast, and return the result."""
        a, b = dim(a), dim(b)
        if a == b or b == 1:
            return a
        if a == 1:
            return b
        if isinstance(a, Unknown) or isinstance(b, Unknown):
            known = b if isinstance(a, Unknown) else a
            return known if self.proves(~eq(known, 1)) else UNKNOWN
        self.require(any_of(eq(a, b), eq(a, 1), eq(b, 1)), "cannot broadcast {} with {}", a, b)
        return self.simplify(broadcast_dims((a, b)))

    def learn(self, fact: ConditionLike) -> None:
        """Add what holds by construction, such as a bound on a fresh symbol. It is not listed."""
        self.reasoner.learn(fact)

    def try_assume(self, choice: ConditionLike) -> bool:
        """Assume what keeps a formula short, if the promise allows it; say whether it holds now.

        Only the sizes of inputs may be assumed about, and never that a cache is not empty.
        """
        choice = condition(choice)
        if isinstance(choice, Unknown):
            return False
        choice = self.simplify(choice)
        if choice is TRUE or choice is FALSE:
            return choice is TRUE
        if not all(map(self.symbols.is_input_size, choice.symbols)):
            return False
        may_be_zero = (size for size in choice.symbols if not self.proves(ge(size, 1)))
        filled = {size for size in may_be_zero if self.proves(any_of(~choice, ge(size, 1)))}
        if filled & self.symbols.may_be_empty:
            return False
        self.symbols.assumed_filled |= filled
        # What is assumed in a branch must not exclude the sizes that take the other.
        outside = [~g for g in self._guards if all(map(self.symbols.is_input_size, g.symbols))]
        self.ledger.choose(disjoin([choice, *outside]))
        self.learn(choice)
        return True

    def note_cache_length(self, size: Symbol) -> None:
        """Mark a size as one for which 0 is an ordinary value, never to be assumed away."""
        self.symbols.may_be_empty.add(size)

    def _failure(self, needed: Condition, reason: str, clash: tuple[Dim, ...]) -> ShapeError:
        first, *pieces = (reason or f"{needed} cannot hold").split("{}", len(clash))
        message = first + "".join(map("{}{}".format, clash, pieces))
        given = " and ".join(map(self.ledger.cite, self.ledger.contradicting(needed)))
        return ShapeError(f"{message}, given {given}" if given else message, clash)

    @contextmanager
    def scope(self, *given: ConditionLike) -> Iterator[Self]:
        """A nested scope in which `given` holds. What is learnt in it is forgotten on leaving.

        Raises ShapeError if `given` cannot hold.
        """
        guards = self._guards
        self._guards += tuple(g for g in map(condition, given) if isinstance(g, Condition))
        try:
            with self.reasoner.known.scope(), self.ledger.scope():
                for fact in given:
                    if self.decide(fact) is False:
                        raise ShapeError(f"{fact} cannot hold")
                    self.learn(self.simplify(condition(fact)))
                yield self
        finally:
            self._guards = guards

    # Symbols

    @property
    def fresh_symbols(self) -> dict[Symbol, Source]:
        """Each symbol that was made up for an unknown, in order, with where it came from."""
        return self.symbols.sources

    def fresh(self, low: DimLike = 0, high: DimLike = UNKNOWN, *, key: Hashable = None) -> Symbol:
        """A size that only a run can tell, within bounds. One `key` always gives one symbol."""
        if key in self._by_key:
            return self._by_key[key]
        size = self.reasoner.new_size(self.origin, dim(low), dim(high))
        if key is not None:
            self.reasoner.known.set(self._by_key, key, size)
        return size


def facts_or_new(facts: Facts | None) -> Facts:
    """What a function with an optional `facts` parameter works with."""
    if facts is not None and not isinstance(facts, Facts):
        raise TypeError(f"expected Facts, such as Facts(assume=['n >= 1']), not {facts!r}")
    return facts or Facts()


def prove(claim: ConditionLike, assume: Assumptions = ()) -> bool:
    """Whether the claim is proved to hold for all sizes that meet the assumptions.

    False means "not proved"; `counterexample` tells a false claim from an undecided one.
    Raises InputError if the assumptions contradict each other.
    """
    premises, parsed = _premises(assume), _claim(claim)
    return parsed is not None and entails(premises, parsed, THOROUGH)


def counterexample(claim: ConditionLike, assume: Assumptions = ()) -> dict[str, int] | None:
    """Small sizes, by name, that meet the assumptions and make the claim false, if any are found.

    Raises InputError if the assumptions contradict each other.
    """
    premises, parsed = _premises(assume), _claim(claim)
    return None if parsed is None else find_sizes((~parsed, *premises))


def _claim(source: ConditionLike) -> Condition | None:
    """The claim, or None if it mentions an unknown or is past a limit."""
    try:
        parsed = condition(source)
    except LimitError:
        return None
    return None if isinstance(parsed, Unknown) else parsed


def _premises(assume: Assumptions) -> tuple[Condition, ...]:
    sources = {known_condition(source): source for source in conditions_in(assume)}
    premises = tuple(sources)
    if premises and (clash := clashing(premises)):
        quoted = [f"`{sources[premise]}`" for premise in clash]
        if len(quoted) == 1:
            raise InputError(f"the assumption {quoted[0]} is never true")
        listed = f"{', '.join(quoted[:-1])} and {quoted[-1]}"
        raise InputError(f"the assumptions {listed} contradict each other")
    return premises
