"""The store behind `Facts`: ranges, residues, rewrites and premises, with an undo trail."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from shapesym.caching import cached
from shapesym.dims import FALSE, TRUE, Condition, Expr, Formula, Known, Symbol, symbols_in
from shapesym.dims.bounds import (
    ANY,
    Congruence,
    Interval,
    both,
    bounds_from_operands,
    congruence_from_operands,
    intersect,
    natural_bounds,
)
from shapesym.dims.nodes import (
    CHOICE,
    Broadcast,
    Comparison,
    Mod,
    NonNegative,
    NonZero,
    Or,
    Product,
    Select,
    Sum,
    Zero,
    sort_key,
)
from shapesym.dims.normal_form import conjuncts, is_non_negative, negate
from shapesym.dims.patterns import in_order
from shapesym.dims.polynomial import primitive_part, terms_of
from shapesym.dims.traversal import compares_sums, is_linear, subformulas
from shapesym.errors import LimitError
from shapesym.facts.periodic import is_periodic, shared_residue
from shapesym.facts.prover import entails
from shapesym.facts.prover.witnesses import Witnesses
from shapesym.facts.reuse import Answers
from shapesym.facts.trail import Trail
from shapesym.limits import MAX_BROADCAST_IN_QUESTION, MAX_FRESH_IN_QUESTION, MAX_PREMISES, QUICK

E = TypeVar("E", bound=Formula)

_FAR = 1 << 64
_GUESSES = 3
_MAX_PROOFS = 4_096


def is_tangled(formula: Formula) -> bool:
    """Whether a formula has too many cases for a quick answer.

    That is so if it multiplies choices, or broadcasts many sizes. Such a broadcast stands for the
    class of its operands: one more joins it by one requirement, which is only recorded.
    """
    return bool(formula.traits & CHOICE) and _multiplied_choices(formula) is None


@cached
def _multiplied_choices(formula: Formula) -> frozenset[Formula] | None:
    """The one choice that stands in a product, if any; None for a tangled formula."""
    if type(formula) is Broadcast and len(formula.args) > MAX_BROADCAST_IN_QUESTION:
        return None
    found: frozenset[Formula] = frozenset()
    for arg in formula.args:
        if type(arg) is not int and arg.traits & CHOICE:
            if (own := _multiplied_choices(arg)) is None:
                return None
            found |= own
    if type(formula) is Product:
        found |= {part for part in subformulas(formula) if type(part) in (Broadcast, Select)}
    return found if len(found) <= 1 else None


def nearest(
    symbols: frozenset[Symbol],
    index: Mapping[Symbol, dict[E, None]],
    is_usable: Callable[[E], bool],
    limit: int,
    start: Iterable[E] = (),
) -> dict[E, None]:
    """Up to `limit` entries of an index, breadth first through shared symbols, newest first.

    The symbol with the fewest entries comes first, so that those of a batch size do not crowd out
    the few of one layer.
    """
    found = dict.fromkeys(start)
    queue = sorted(in_order(symbols), key=lambda symbol: len(index.get(symbol, ())))
    seen = set(symbols)
    for symbol in queue:
        for entry in reversed(index.get(symbol, {})):
            if entry not in found and is_usable(entry):
                if len(found) >= limit:
                    return found
                found[entry] = None
                if not entry.symbols <= seen:
                    queue += sorted(entry.symbols - seen, key=sort_key)
                    seen |= entry.symbols
    return found


class Store:
    """Conditions that hold, indexed so that a query costs the same however many there are."""

    def __init__(self, fresh: Collection[Symbol]) -> None:
        self._fresh = fresh
        self._trail = Trail()
        self.set = self._trail.set
        self.rewrites: dict[Formula, Known] = {}
        # Results that hold until more is learnt. A new dict marks each new state.
        self.memo: dict[Any, Any] = {}
        self.witnesses = Witnesses()
        self.answers = Answers(fresh, self.set)
        self._proved: dict[Condition, None] = {}  # by the prover; more facts do not undo that
        self._ranges: dict[Expr, Interval] = {}
        self._bounded: dict[Symbol, None] = {}  # every symbol in a key of `_ranges`
        self._limits: dict[Expr, tuple[Condition, ...]] = {}  # each range as conditions
        self._residues: dict[Expr, Congruence] = {}
        self._periodic: dict[Symbol, tuple[Condition, ...]] = {}
        # For each symbol, the premises and the keys of `_ranges` that mention it.
        self._mentions: defaultdict[Symbol, dict[Condition | Expr, None]] = defaultdict(dict)
        # The same for the prover: what is said of a fresh symbol is found only through it.
        self._links: dict[Symbol, dict[Condition | Expr, None]] = {}

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forget on leaving what is added inside."""
        outer_memo = self.memo
        try:
            with self._trail.scope():
                yield
        finally:
            self.memo = outer_memo

    def add(self, condition: Condition) -> None:
        self.memo = {}
        self.answers.note(condition)
        for part in conjuncts(condition):
            if is_periodic(part):
                self._add_periodic(part)
            if type(part) is NonNegative:
                self._add_bound(part.operand)
                continue
            self._mention(part)
            if type(part) is Zero:
                self._add_residue(part.operand)

    def add_rewrite(self, old: Expr, new: Known) -> None:
        self.memo = {}
        self.answers.note(old, new)
        self.set(self.rewrites, old, new)
        if type(old) is Symbol and not self._trail.is_in_scope:
            for entry in self._mentions.get(old, ()):  # so that no question has to skip them
                for symbol in entry.symbols:
                    self._links.get(symbol, {}).pop(entry, None)

    def _mention(self, entry: Condition | Expr) -> None:
        for symbol in entry.symbols:
            self.set(self._mentions[symbol], entry, None)
        fresh = self.fresh_in(entry)
        if len(fresh) < MAX_FRESH_IN_QUESTION and not is_tangled(entry):
            for symbol in fresh or entry.symbols:
                self.set(self._links.setdefault(symbol, {}), entry, None)

    def fresh_in(self, formula: Formula) -> list[Symbol]:
        return [*filter(self._fresh.__contains__, formula.symbols)] if self._fresh else []

    def _add_bound(self, dim: Expr) -> None:
        sign, part, constant = primitive_part(dim)
        bound = (-constant, None) if sign > 0 else (None, constant)
        low, high = intersect(self._ranges.get(part, bound), bound)
        slacks = [*([] if low is None else [part - low]), *([] if high is None else [high - part])]
        self.set(self._ranges, part, (low, high))
        self.set(self._limits, part, tuple(map(is_non_negative, slacks)))
        for symbol in part.symbols:
            self.set(self._bounded, symbol, None)
        self._mention(part)

    def _add_periodic(self, condition: Condition) -> None:
        (symbol,) = condition.symbols
        conditions = (*self._periodic.get(symbol, ())[-MAX_PREMISES:], condition)
        self.set(self._periodic, symbol, conditions)
        if found := shared_residue(conditions):
            self.set(self._residues, symbol, both(self._residues.get(symbol, ANY), found[:2]))

    def _add_residue(self, dim: Expr) -> None:
        _, atom, constant = primitive_part(dim)
        if (
            type(atom) is Mod
            and isinstance(atom.dividend, Expr)
            and type(modulus := atom.divisor) is int
        ):
            scale, part, offset = primitive_part(atom.dividend)
            learnt = (modulus, (-constant - offset) * pow(scale, -1, modulus) % modulus)
            self.set(self._residues, part, both(self._residues.get(part, ANY), learnt))

    def bounds(self, dim: Known) -> Interval:
        """Bounds by interval arithmetic alone."""
        if isinstance(dim, int):
            return dim, dim
        if self._bounded.keys().isdisjoint(dim.symbols):
            return natural_bounds(dim)
        found: Interval | None = self.memo.get(("bounds", dim))
        if found is None:
            found = bounds_from_operands(dim, self.bounds)
            scale, part, constant = primitive_part(dim) if type(dim) is Sum else (1, dim, 0)
            if part in self._ranges:
                low, high = self._ranges[part]
                low = None if low is None else scale * low + constant
                high = None if high is None else scale * high + constant
                found = intersect(found, (low, high) if scale > 0 else (high, low))
            self.memo["bounds", dim] = found
        return found

    def congruence(self, dim: Known) -> Congruence:
        if isinstance(dim, int):
            return 0, dim
        found: Congruence | None = self.memo.get(("congruence", dim))
        if found is None:
            found = congruence_from_operands(dim, self.congruence)
            scale, part, constant = primitive_part(dim) if type(dim) is Sum else (1, dim, 0)
            if part in self._residues:
                modulus, residue = self._residues[part]
                found = both(found, (abs(scale) * modulus, scale * residue + constant))
            self.memo["congruence", dim] = found
        return found

    def decide_by_bounds(self, condition: Condition) -> bool | None:
        if condition.symbols and self._bounded.keys().isdisjoint(condition.symbols):
            return None  # if natural bounds decided it, its normal form would be TRUE or FALSE
        kind = type(condition)
        if not isinstance(condition, Comparison):
            verdicts = [*map(self.decide_by_bounds, condition.args)]
            decisive = kind is Or
            return decisive if decisive in verdicts else None if None in verdicts else not decisive
        low, high = self.bounds(condition.operand)
        if high is not None and high < 0:
            return kind is NonZero
        if low is not None and (low > 0 or (low == 0 and (kind is NonNegative or high == 0))):
            return kind is NonNegative or (kind is Zero) == (low == 0)
        return None

    def proves(self, condition: Condition, effort: int = QUICK) -> bool:
        """Whether a condition follows. Symbols that have a rewrite must be gone from it."""
        if condition is TRUE or condition is FALSE or condition in self._proved:
            return condition is not FALSE
        verdict: bool | None = self.memo.get((effort, condition))
        if verdict is None:
            verdict = self.decide_by_bounds(condition)
            if verdict is None:
                verdict = self._needs_prover(condition, effort) and entails(
                    self._premises_for(condition, effort), condition, effort, self.witnesses
                )
                if verdict:
                    self._keep_proof(condition)
            self.memo[effort, condition] = verdict
        return verdict

    def _keep_proof(self, condition: Condition) -> None:
        if len(self._proved) > _MAX_PROOFS and not self._trail.is_in_scope:
            self._proved.clear()  # not in a scope, whose end takes its own entries out
        self.set(self._proved, condition, None)

    def refutes_each(self, options: Sequence[Condition], symbols: frozenset[Symbol]) -> bool:
        """Whether some conditions on some symbols are all false at one of the witnesses."""
        return self.witnesses.refute(self.premises(symbols), *options)

    def decide(self, condition: Condition) -> bool | None:
        """True or False where that is proved quickly, else None."""
        if is_tangled(condition) or self._intervals_are_exact(condition):
            return self.decide_by_bounds(condition)
        if self.witnesses.disagree_on(self._premises_for(condition, QUICK), condition):
            return None
        if self.proves(condition):
            return True
        return False if self.proves(negate(condition)) else None

    def _needs_prover(self, condition: Condition, effort: int) -> bool:
        """Whether the prover may do better than intervals did."""
        if len(condition.symbols) > MAX_FRESH_IN_QUESTION < len(self.fresh_in(condition)):
            return False
        if effort <= QUICK and is_tangled(condition):
            return False
        return not self._intervals_are_exact(condition)

    def _intervals_are_exact(self, condition: Condition) -> bool:
        """That is so for a sum of symbols of which only ranges are known, unless it has gaps."""
        if not compares_sums(condition):
            return False
        terms, _ = terms_of(condition.args[0])
        if type(condition) is not NonNegative and any(abs(scale) > 1 for _, scale in terms):
            return False
        for symbol in condition.symbols:
            if (links := self._links.get(symbol)) and (len(links) > 1 or symbol not in links):
                return False
        return True

    def _premises_for(self, condition: Condition, effort: int) -> tuple[Condition, ...]:
        if effort > QUICK or not is_linear(condition):
            return self.premises(condition.symbols)
        # Products seldom help with a linear claim, and make each failure cost the whole budget.
        found: tuple[Condition, ...] | None = self.memo.get(key := ("linear", condition.symbols))
        if found is None:
            found = self.memo[key] = tuple(filter(is_linear, self.premises(condition.symbols)))
        return found

    def premises(self, symbols: frozenset[Symbol]) -> tuple[Condition, ...]:
        """The conditions nearest to some symbols, through the symbols that they share."""
        found: tuple[Condition, ...] | None = self.memo.get(symbols)
        if found is None:
            found = self.memo[symbols] = self._nearest(symbols)
        return found

    def _nearest(self, symbols: frozenset[Symbol]) -> tuple[Condition, ...]:
        def is_current(entry: Condition | Expr) -> bool:
            return replaced.isdisjoint(entry.symbols)

        replaced = self.rewrites.keys()
        bounded = filter(self._ranges.__contains__, in_order(symbols))
        limit = MAX_PREMISES // 3 if any(map(self._fresh.__contains__, symbols)) else MAX_PREMISES
        return self._as_conditions(nearest(symbols, self._links, is_current, limit, bounded))

    def about(self, symbol: Symbol) -> tuple[Condition, ...]:
        """Every condition that mentions a symbol."""
        return self._as_conditions(self._mentions.get(symbol, {}))

    def _as_conditions(self, entries: dict[Condition | Expr, None]) -> tuple[Condition, ...]:
        limits: Mapping[Any, tuple[Any, ...]] = self._limits
        return tuple([condition for entry in entries for condition in limits.get(entry, (entry,))])


def tightest_bounds(known: Store, dim: Known) -> Interval:
    try:
        negated_high = _lower_bound(known, -dim)
        return _lower_bound(known, dim), None if negated_high is None else -negated_high
    except LimitError:
        return known.bounds(dim)


def _lower_bound(known: Store, dim: Known) -> int | None:
    def holds(bound: int) -> bool:
        return known.proves(is_non_negative(dim - bound))

    low = known.bounds(dim)[0]
    if low is None and not holds(-_FAR):
        return None
    # A failed proof leaves a witness with a lesser value, so a few guesses mostly spare the search.
    for _ in range(_GUESSES):
        guess = known.witnesses.least(known.premises(symbols_in(dim)), dim)
        if guess is not None and low is not None and guess <= low:
            return low
        if guess is not None and holds(guess):
            return guess
    if low is None:
        low = next(-(1 << bits) for bits in range(65) if holds(-(1 << bits)))
    step = 1
    while step < _FAR and holds(low + step):
        low, step = low + step, step * 2
    while step := step // 2:
        if holds(low + step):
            low += step
    return low
