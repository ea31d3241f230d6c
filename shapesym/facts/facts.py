"""`Facts`: what is known about sizes, and the only judge of conditions on them."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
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
    Formula,
    Known,
    Symbol,
    Unknown,
    any_of,
    condition,
    dim,
    eq,
    ge,
    maximum,
    parsing,
    symbols_in,
)
from shapesym.dims.bounds import Interval
from shapesym.dims.broadcasting import are_in_one_broadcast, broadcast_dims, can_broadcast
from shapesym.dims.floats import Float
from shapesym.dims.nodes import CLAMP, Broadcast, Max
from shapesym.dims.normal_form import conjoin, conjuncts, disjoin
from shapesym.dims.parsing import Names, conditions_in, signed_names, written_domain
from shapesym.dims.traversal import domain, is_total, subformulas
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts.prover import entails, find_sizes
from shapesym.facts.reasoner import Reasoner
from shapesym.facts.requirements import Ledger, Statement, clashing
from shapesym.facts.store import tightest_bounds
from shapesym.facts.symbolic_bounds import Bounds, projected, symbolic_bounds
from shapesym.facts.symbols import Source, SymbolTable
from shapesym.limits import MAX_FORMULA, MAX_FRESH_IN_QUESTION, QUICK, THOROUGH

Assumptions = ConditionLike | Iterable[ConditionLike]


class Facts:
    """The user's assumptions, and all that rules learn. Answers are true, false or unknown.

    >>> facts = Facts(assume=["h % 4 == 0"])
    >>> facts.decide("h // 4 * 4 == h"), facts.decide("h == 3"), facts.decide("h == 4")
    (True, False, None)

    `effort` is the prover's budget of steps for each question. A name in a string is a size,
    unless `signed` lists it or an assumption has it as a signed symbol.
    """

    def __init__(
        self, assume: Assumptions = (), *, effort: int = THOROUGH, signed: Names = ()
    ) -> None:
        assumptions = conditions_in(assume)
        self._symbols = SymbolTable()
        self._reasoner = Reasoner(self._symbols, effort, signed_names(assumptions, signed))
        self._ledger = Ledger(self._reasoner.known, self._symbols)
        self._by_key: dict[Hashable, Symbol] = {}
        self._may_be_empty: dict[Symbol, None] = {}
        self._guards: tuple[Condition, ...] = ()  # what the open scopes take as given
        for assumption in assumptions:
            self.assume(assumption)

    def _dim(self, source: DimLike) -> Dim:
        return source if type(source) is int else dim(source, self._reasoner.signed)

    # Questions

    def decide(self, claim: ConditionLike) -> bool | None:
        """True or False where that is proved, else None."""
        claim = self._reasoner.settled(claim)
        if self._reasoner.proves(claim):
            return True
        return False if self._reasoner.proves(~claim) else None

    def proves(self, claim: ConditionLike) -> bool:
        """Whether a claim is proved. False means "not proved", never "false"."""
        return claim is TRUE or self._reasoner.reused("proves", claim, self._proves)

    def _proves(self, claim: ConditionLike) -> bool:
        return self._reasoner.proves(self._reasoner.settled(claim))

    def equal(self, a: DimLike, b: DimLike) -> bool:
        """Whether two dims are proved equal."""
        if type(a) is int and type(b) is int:
            return a == b
        with suppress(LimitError):
            return (a is b and isinstance(a, Expr)) or self.proves(eq(self._dim(a), self._dim(b)))
        return False

    def divides(self, divisor: DimLike, size: DimLike) -> bool | None:
        """Whether `size` is a multiple of `divisor`, as only 0 is of 0; None if not known."""
        divisor, size = self._dim(divisor), self._dim(size)
        if divisor == 0:
            return self.decide(eq(size, 0))
        by_zero = eq(divisor, 0)
        return self.decide((by_zero & eq(size, 0)) | (~by_zero & eq(size % divisor, 0)))

    @overload
    def bounds(self, size: DimLike) -> Interval: ...
    @overload
    def bounds(self, size: DimLike, *, in_terms_of: Symbol | Iterable[Symbol | str]) -> Bounds: ...
    def bounds(self, size: DimLike, *, in_terms_of: Any = None) -> Bounds:
        """A lower and an upper bound, inclusive, each None where there is none to be found.

        They are numbers, or formulas of the symbols that `in_terms_of` names.

        >>> Facts(["i < n"]).bounds("2*i", in_terms_of="n")
        (0, dim('2*n - 2'))
        """
        if in_terms_of is not None and not isinstance(size := self._dim(size), Unknown):
            chosen = [in_terms_of.name] if isinstance(in_terms_of, Symbol) else in_terms_of
            return symbolic_bounds(self._reasoner, size, parsing.names_in(chosen))
        size = self._reasoner.simplify(self._dim(size))
        return (
            (None, None)
            if isinstance(size, Unknown)
            else tightest_bounds(self._reasoner.known, size)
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
        return item if type(item) is int else self._reasoner.shortest(item)

    def mentions(self, symbol: Symbol) -> bool:
        """Whether a symbol is in use: an input's, a fresh one, or one that a fact is about."""
        return symbol in self._symbols or bool(self._reasoner.known.about(symbol))

    @property
    def requirements(self) -> tuple[Statement, ...]:
        """What was required in the current scope, without what follows from the rest."""
        return self._ledger.requirements()

    @property
    def assumptions(self) -> tuple[Statement, ...]:
        """What the user assumed, and what rules chose to assume."""
        return self._ledger.assumptions()

    @property
    def warnings(self) -> list[str]:
        """What rules have warned of, each after the node that did."""
        return self._ledger.warnings()

    # Statements

    @property
    def origin(self) -> object:
        """The node that is recorded as the origin of what is stated next."""
        return self._ledger.origin

    @origin.setter
    def origin(self, node: object) -> None:
        self._ledger.begin(node)

    def assume(self, assumption: ConditionLike) -> None:
        """Take a condition as given. Raises InputError if it contradicts those before it."""
        self._reasoner.signed = signed_names((assumption,), self._reasoner.signed)
        parsed = parsing.assumption(assumption, self._reasoner.signed)
        if self.decide(parsed) is False:
            others = [str(other) for other in self._ledger.contradicting(parsed)]
            if not others:
                raise InputError(f"the assumption `{assumption}` never holds")
            raise InputError(
                f"the assumption `{assumption}` contradicts `{'` and `'.join(others)}`"
            )
        if parsed is not TRUE:
            self._symbols.reserve(parsed.symbols)
            self._ledger.assume(parsed)
            self.learn(parsed)

    def require(self, needed: ConditionLike, reason: str = "", *clash: Dim) -> None:
        """State what an operation needs to run. Raises ShapeError if that cannot hold.

        `reason` says what is wrong then; each `{}` in it stands for one dim of `clash`.
        """
        if needed is TRUE:
            return
        needed = condition(needed, self._reasoner.signed)
        if isinstance(needed, Unknown) or self._ledger.require_again(needed):
            return
        if needed.traits & CLAMP:
            for bound in conjuncts(self._reasoner.reused("unclamp", needed, self._unclamping)):
                self.require(bound, reason, *clash)
        simplified = self._reasoner.simplify(needed)
        if simplified is not FALSE and self._has_bounded_fresh_symbol(simplified):
            of_inputs = projected(self._reasoner, simplified, self._symbols.input_names())
            self.require(of_inputs, reason, *clash)
            simplified = self._reasoner.simplify(needed)
        if simplified is FALSE:
            raise self._failure(needed, reason, clash)
        self._ledger.require(needed, simplified, self._reasoner.learn_settled(simplified))

    def _has_bounded_fresh_symbol(self, needed: Condition) -> bool:
        if not self._symbols.sources:
            return False
        fresh = [self._symbols.sources[s] for s in self._reasoner.known.fresh_in(needed)]
        is_bounded = any(isinstance(end, Expr) for s in fresh for end in (s.low, s.high))
        return is_bounded and len(fresh) < MAX_FRESH_IN_QUESTION and is_total(needed)

    def _unclamping(self, needed: Condition) -> Condition:
        """The bounds that a requirement implies and that take a `max(size, 1)` out of it.

        `max(h // 8, 1) == 2*max(h // 16, 1)` implies `h >= 16`, and is then a plain residue.
        """
        clamps = (part for part in subformulas(needed) if type(part) is Max and 1 in part.args)
        bounds = (ge(maximum(*[a for a in clamp.args if a != 1]), 1) for clamp in clamps)
        implied = (self._reasoner.simplify(b) for b in bounds if self.proves(any_of(~needed, b)))
        # Only shorter conditions are required in turn, so that the recursion ends.
        return conjoin(b for b in implied if b is not FALSE and b.size < needed.size)

    def require_equal(self, a: DimLike, b: DimLike, reason: str = "{} and {} must be equal") -> Dim:
        """Require two dims to be equal, and return the one that they then are."""
        a, b = self._dim(a), self._dim(b)
        if a == b or b is UNKNOWN:
            return a
        if a is UNKNOWN:
            return b
        self.require(eq(a, b), reason, a, b)
        first: Dim = self._reasoner.simplify(a)
        second: Dim = self._reasoner.simplify(b)
        if isinstance(first, Expr) and (not isinstance(second, Expr) or second.size < first.size):
            return second
        return first

    def broadcast(self, a: DimLike, b: DimLike) -> Dim:
        """Require two dims to broadcast, and return the result."""
        a, b = self._dim(a), self._dim(b)
        if a == b or b == 1:
            return a
        if a == 1:
            return b
        if isinstance(a, Unknown) or isinstance(b, Unknown):
            known = b if isinstance(a, Unknown) else a
            return known if self.proves(~eq(known, 1)) else UNKNOWN
        if not are_in_one_broadcast(a, b):
            self.require(can_broadcast(a, b), "cannot broadcast {} with {}", a, b)
        result: Known = self._reasoner.simplify(broadcast_dims((a, b)))
        # The walk would name so long a size anyway, and one rule may go on to broadcast hundreds.
        is_long = type(result) is Broadcast and result.size > MAX_FORMULA
        return self.fresh() if is_long and self._reasoner.effort <= QUICK else result

    def learn(self, fact: ConditionLike) -> None:
        """Add what holds by construction, such as a bound on a fresh symbol. It is not listed."""
        self._reasoner.learn(fact)

    def try_assume(self, choice: ConditionLike) -> bool:
        """Assume what keeps a formula short, if the promise allows it; say whether it holds now.

        Only the sizes of inputs may be assumed about, and never so as to rule out a 0 that
        `allow_empty` has allowed.
        """
        choice = condition(choice, self._reasoner.signed)
        if isinstance(choice, Unknown):
            return False
        choice = self._reasoner.simplify(choice)
        if choice is TRUE or choice is FALSE:
            return choice is TRUE
        if not all(map(self._symbols.is_input_size, choice.symbols)):
            return False
        for size in map(self._reasoner.simplify, self._may_be_empty):
            if not symbols_in(size).isdisjoint(choice.symbols):
                non_empty = ge(size, 1)
                if self.proves(any_of(~choice, non_empty)) and not self.proves(non_empty):
                    return False
        # What is assumed in a branch must not exclude the sizes that take the other.
        outside = [~g for g in self._guards if all(map(self._symbols.is_input, g.symbols))]
        self._ledger.choose(disjoin([choice, *outside]))
        self.learn(choice)
        return True

    def warn(self, message: str) -> None:
        """Tell the user something about the current node that is no reason to stop."""
        self._ledger.warn(message)

    def count_macs(self, *factors: Dim) -> None:
        """Add the product of some dims to the current node's multiply-adds, for `Analysis.cost`.

        An analysis ignores this: the cost is found on request, by applying the rules again.
        """

    def allow_empty(self, size: Symbol) -> None:
        """From now on, keep `try_assume` from ruling out that a size is 0."""
        self._may_be_empty[size] = None

    note_cache_length = allow_empty

    def _failure(self, needed: Condition, reason: str, clash: tuple[Dim, ...]) -> ShapeError:
        first, *pieces = (reason or f"{needed} cannot hold").split("{}", len(clash))
        message = first + "".join(map("{}{}".format, clash, pieces))
        given = " and ".join(map(self._ledger.cite, self._ledger.contradicting(needed)))
        return ShapeError(f"{message}, given {given}" if given else message, clash)

    @contextmanager
    def scope(self, *given: ConditionLike) -> Iterator[Self]:
        """A nested scope in which `given` holds. What is learnt in it is forgotten on leaving.

        Raises ShapeError if `given` cannot hold.
        """
        guards = self._guards
        parsed = [condition(fact, self._reasoner.signed) for fact in given]
        self._guards += tuple(g for g in parsed if isinstance(g, Condition))
        try:
            with self._reasoner.known.scope(), self._ledger.scope():
                for fact in given:
                    if self.decide(fact) is False:
                        raise ShapeError(f"{fact} cannot hold")
                    self.learn(self._reasoner.simplify(condition(fact, self._reasoner.signed)))
                yield self
        finally:
            self._guards = guards

    # Symbols

    @property
    def fresh_symbols(self) -> dict[Symbol, Source]:
        """Each fresh symbol, in order, with where it came from."""
        return self._symbols.sources

    def fresh(self, low: DimLike = 0, high: DimLike = UNKNOWN, *, key: Hashable = None) -> Symbol:
        """A size that only a run can tell, within bounds. One `key` always gives one symbol."""
        if key in self._by_key:
            return self._by_key[key]
        size = self._reasoner.new_size(self.origin, self._dim(low), self._dim(high))
        if key is not None:
            self._reasoner.known.set(self._by_key, key, size)
        return size

    def fresh_element(self) -> Symbol:
        """An integer of either sign that only a run can tell, such as `_d0[0]`."""
        return self._symbols.new("d", self.origin)

    def truncated(
        self, number: Float, low: int | None = None, high: Dim = UNKNOWN, *, key: Hashable = None
    ) -> Symbol:
        """A fresh symbol that is defined as a float rounded toward zero: a size, given `low`.

        Equal floats give one symbol, unless their keys differ.
        """
        key = number, key, low is None
        if key not in self._by_key:
            symbol = self.fresh_element() if low is None else self.fresh(low, high)
            self._symbols.describe(symbol, from_float=number)
            self._reasoner.known.set(self._by_key, key, symbol)
        return self._by_key[key]

    def fresh_vector(self) -> Symbol:
        """A name for a vector of which not even the length is known, such as `_v0`."""
        return self._symbols.new("v", self.origin)

    def name_size(self, size: Expr) -> Known:
        """A fresh symbol that is defined as a formula of tensor data, and then stands for it."""
        return self._reasoner.name_size(self.origin, size)

    def declare_inputs(self, symbols: Iterable[Symbol], generated: Collection[Symbol] = ()) -> None:
        """Say which symbols are the inputs'. Of two equal ones, the first not `generated` stays."""
        for symbol in symbols:
            self._symbols.declare(symbol, named=symbol not in generated)
        self._symbols.inputs_are_declared = True

    def reserve(self, symbols: Iterable[Symbol]) -> None:
        """Keep fresh symbols from being named like these."""
        self._symbols.reserve(symbols)

    def is_input_size(self, symbol: Symbol) -> bool:
        """Whether a symbol is the size of an input. Until `declare_inputs`, any named size is."""
        return self._symbols.is_input_size(symbol)

    def is_input(self, symbol: Symbol) -> bool:
        """Whether a symbol is a size or an element of an input, so that a caller knows it."""
        return self._symbols.is_input(symbol)

    # For a driver that caches results or runs regions

    @property
    def state(self) -> object:
        """A token that is replaced whenever something is learnt."""
        return self._reasoner.state

    def are_simplified(self, formulas: Iterable[Formula]) -> bool:
        """Whether `simplify` leaves each of some formulas as it is."""
        return self._reasoner.are_simplified(formulas)

    def remember(self, table: dict[Any, Any], key: Hashable, item: object) -> None:
        """Make an entry in a table of yours, which the end of the current scope undoes."""
        self._reasoner.known.set(table, key, item)

    def all_required(self) -> list[Condition]:
        """What was required in the current scope, in order, with nothing weeded out."""
        return self._ledger.all_required()

    def mark(self) -> tuple[int, int]:
        """A point in the lists of assumptions and of fresh symbols, for `retract`."""
        return self._ledger.mark()

    def retract(self, mark: tuple[int, int], *, keep_assumptions: bool = False) -> None:
        """Unlist the symbols and assumptions of a closed scope whose results are not used."""
        self._ledger.retract(mark, keep_assumptions=keep_assumptions)

    def origin_lists(self) -> tuple[list[object], ...]:
        """The origins of each condition that `origin` has stated. Append a node that does too."""
        return tuple(self._ledger.origin_lists)

    def label_fresh_symbols(self, label: str) -> None:
        """Name the next fresh symbols after a label, as `_u7` and `_u7_1`, whatever came before."""
        self._symbols.label = label


def facts_or_new(facts: Facts | None) -> Facts:
    """What a function with an optional `facts` parameter works with."""
    if facts is not None and not isinstance(facts, Facts):
        raise TypeError(f"expected Facts, such as Facts(assume=['n >= 1']), not {facts!r}")
    return facts or Facts()


def prove(claim: ConditionLike, assume: Assumptions = (), *, signed: Names = ()) -> bool:
    """Whether the claim is proved to hold for all sizes that meet the assumptions.

    False means "not proved"; `counterexample` tells a false claim from an undecided one.
    The names in `signed` may be negative. Raises InputError if the assumptions contradict
    each other.
    """
    sources = [claim, *conditions_in(assume)]
    signed = signed_names(sources, signed)
    parsed, premises = _question(sources, signed)
    if parsed is None:
        return False
    if entails(premises, parsed, THOROUGH):
        return True
    # The claim may fail only where a divisor that has cancelled is 0.
    lost = [
        c
        for source in sources
        for c in written_domain(source, signed, any_order=True)
        if c is not TRUE and not any(c in domain(whole) for whole in (parsed, *premises))
    ]
    return bool(lost) and entails((*premises, *lost), parsed, THOROUGH)


def counterexample(
    claim: ConditionLike, assume: Assumptions = (), *, signed: Names = ()
) -> dict[str, int] | None:
    """Small sizes, by name, that meet the assumptions and make the claim false, if any are found.

    Strings are defined there as they are written. The names in `signed` may be negative.
    Raises InputError if the assumptions contradict each other.
    """
    sources = [claim, *conditions_in(assume)]
    signed = signed_names(sources, signed)
    parsed, premises = _question(sources, signed)
    if parsed is None:
        return None
    written = [c for source in sources for c in written_domain(source, signed)]
    return find_sizes((~parsed, *premises, *written))


def _question(
    sources: list[ConditionLike], signed: frozenset[str]
) -> tuple[Condition | None, tuple[Condition, ...]]:
    """A claim and its premises. The claim is None if it mentions an unknown or is past a limit."""
    claim, *assumptions = sources
    premises = _premises(assumptions, signed)
    try:
        parsed = condition(claim, signed)
    except LimitError:
        return None, premises
    if isinstance(parsed, Unknown):
        return None, premises
    for name in sorted(signed):
        if any(Symbol(name) in whole.symbols for whole in (parsed, *premises)):
            raise InputError(f"`{name}` stands both for a size and for a signed symbol")
    return parsed, premises


def _premises(assumptions: list[ConditionLike], signed: frozenset[str]) -> tuple[Condition, ...]:
    sources = {parsing.assumption(source, signed): source for source in assumptions}
    premises = tuple(sources)
    if premises and (clash := clashing(premises)):
        quoted = [f"`{sources[premise]}`" for premise in clash]
        if len(quoted) == 1:
            raise InputError(f"the assumption {quoted[0]} is never true")
        listed = f"{', '.join(quoted[:-1])} and {quoted[-1]}"
        raise InputError(f"the assumptions {listed} contradict each other")
    return premises
