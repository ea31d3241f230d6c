"""What was required and assumed, by which nodes, and which of it is worth listing."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from shapesym.dims import FALSE, Condition, Symbol
from shapesym.dims.nodes import NonNegative, Or, Zero
from shapesym.dims.normal_form import conjuncts, disjoin
from shapesym.dims.patterns import MAX_SYMBOLS, in_order, is_worth_a_pattern, numbered, pattern_of
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import compares_sums, is_total
from shapesym.facts.periodic import is_periodic, one_remainder
from shapesym.facts.prover import entails
from shapesym.facts.prover.witnesses import Witnesses
from shapesym.facts.store import Store, is_tangled, nearest
from shapesym.facts.symbols import SymbolTable
from shapesym.limits import MAX_PREMISES, QUICK, THOROUGH

Stated = dict[Condition, list[object]]  # each condition, with the nodes that state it

Origins = list[object]


@dataclass(frozen=True, slots=True)
class Statement:
    """A requirement or an assumption, with the nodes that state it. The user's own have none."""

    condition: Condition
    origins: tuple[str, ...] = ()

    @property
    def origin(self) -> str:
        """The first node that states the condition, or an empty string."""
        return self.origins[0] if self.origins else ""

    def __str__(self) -> str:
        return f"{self.condition}  # {self.origin}" if self.origins else str(self.condition)


def with_residues_merged(stated: Stated) -> Stated:
    """Replace the conditions on a symbol's residue by one such as `h % 16 == 0`, if one will do."""
    groups: dict[frozenset[Symbol], list[Condition]] = {}
    for condition in filter(is_periodic, stated):
        groups.setdefault(condition.symbols, []).append(condition)
    merged: dict[Condition, Condition] = {}
    for group in groups.values():
        if (one := one_remainder(group)) is not None:
            merged |= dict.fromkeys(group, one)
    return _restated(stated, merged)


def without_ruled_out(stated: Stated, given: Iterable[Condition]) -> Stated:
    """Take out of each `or` the options that a bound on one symbol, stated or given, excludes."""
    if not (choices := [condition for condition in stated if type(condition) is Or]):
        return stated
    bounds: dict[Symbol, list[Condition]] = {}
    for condition in (*given, *stated):
        if type(condition) is NonNegative and len(condition.symbols) == 1 and condition.depth <= 2:
            (symbol,) = condition.symbols
            bounds.setdefault(symbol, []).append(condition)
    changes: dict[Condition, Condition] = {}
    for choice in choices:
        if own := [bound for symbol in choice.symbols for bound in bounds.get(symbol, ())]:
            known = Store(fresh=())  # a shared one would cache the bounds of all choices
            for bound in own:
                known.add(bound)
            if options := [p for p in choice.args if known.decide_by_bounds(p) is not False]:
                changes[choice] = disjoin(options)
    return _restated(stated, changes)


def _restated(stated: Stated, changes: dict[Condition, Condition]) -> Stated:
    result: Stated = {}
    for condition, origins in stated.items():
        result.setdefault(changes.get(condition, condition), []).extend(origins)
    return result


def without_implied(
    conditions: Sequence[Condition], given: Sequence[Condition], witnesses: Witnesses | None = None
) -> list[Condition]:
    """Drop each condition that follows from the others and from what is given, keeping order."""
    if len(conditions) + len(given) < 2:
        return list(conditions)
    position = {condition: index for index, condition in enumerate(conditions)}
    mentions: dict[Symbol, dict[Condition, None]] = {}
    for condition in (*given, *conditions):
        for symbol in condition.symbols:
            mentions.setdefault(symbol, {})[condition] = None

    def neighbours(condition: Condition) -> tuple[Condition, ...]:
        def is_usable(other: Condition) -> bool:
            # A later condition may be defined only because this one holds.
            is_defined = is_total(other) or position.get(other, -1) < position[condition]
            return is_defined and other is not condition and not is_tangled(other)

        return tuple(nearest(condition.symbols, mentions, is_usable, MAX_PREMISES))

    def follows(condition: Condition, others: tuple[Condition, ...]) -> bool:
        symbols = condition.symbols.union(*[other.symbols for other in others])
        if len(symbols) > MAX_SYMBOLS:
            return entails(others, condition, QUICK, witnesses)
        key = tuple([numbered(each, in_order(symbols)) for each in (condition, *others)])
        if key not in by_pattern:
            by_pattern[key] = entails(others, condition, QUICK, witnesses)
        return by_pattern[key]

    def defines_a_symbol(condition: Condition) -> bool:
        """Nothing implies `a == b + 1` if nothing else mentions `a`."""
        is_equation = type(condition) is Zero and compares_sums(condition)
        return is_equation and any(len(mentions[symbol]) == 1 for symbol in condition.symbols)

    by_pattern: dict[tuple[Condition, ...], bool] = {}
    kept = dict.fromkeys(conditions)
    doubted = [c for c in conditions if not is_tangled(c) and not defines_a_symbol(c)]
    for condition in sorted(doubted, key=operator_count, reverse=True):
        if (others := neighbours(condition)) and follows(condition, others):
            del kept[condition]
            for symbol in condition.symbols:
                del mentions[symbol][condition]
    return list(kept)


class Ledger:
    """Lists conditions, each with the nodes that stated it. It draws no conclusions from them."""

    def __init__(self, known: Store, symbols: SymbolTable) -> None:
        self.origin: object = None  # the origin of what is stated next
        self.origin_lists: list[Origins] = []  # the lists that the node was put on since `begin`
        self._known, self._symbols = known, symbols
        self._required: dict[Condition, Origins] = {}  # in the current scope
        self._assumed: dict[Condition, Origins] = {}
        self._warned: dict[str, Origins] = {}
        self._as_stated: dict[Hashable, list[Origins]] = {}

    def begin(self, origin: object) -> None:
        """Make a node the origin of what follows."""
        self.origin, self.origin_lists = origin, []

    def require(self, stated: Condition, simplified: Condition, learnt: list[Condition]) -> None:
        """List a requirement, and what it was learnt to mean for symbols that are not fresh.

        Those consequences will make later requirements needless, so they must be checked too.
        """
        parts, fresh_in = conjuncts(simplified), self._known.fresh_in
        if fresh_in(simplified):
            parts += tuple(fact for fact in learnt if not fresh_in(fact))
        entries = [self._required.setdefault(part, []) for part in parts]
        self._known.set(self._as_stated, _remembered(stated), entries)
        self._add_origin(entries)

    def require_again(self, stated: Condition) -> bool:
        """Add an origin to a requirement, if it was stated before; say whether it was."""
        if (entries := self._as_stated.get(_remembered(stated))) is not None:
            self._add_origin(entries)
        return entries is not None

    def assume(self, given: Condition) -> None:
        """List one of the user's assumptions."""
        self._known.set(self._assumed, given, [])

    def choose(self, choice: Condition) -> None:
        """List an assumption that a rule chose. It outlasts the current scope."""
        self._add_origin([self._assumed.setdefault(part, []) for part in conjuncts(choice)])

    def warn(self, message: str) -> None:
        """List a warning. It outlasts the current scope."""
        self._add_origin([self._warned.setdefault(message, [])])

    def warnings(self) -> list[str]:
        """Each warning once, after the first node that gave it and the number of the others."""
        found = []
        for message, origins in self._warned.items():
            if nodes := list(dict.fromkeys(map(str, origins))):
                others = f" and {len(nodes) - 1} more" if len(nodes) > 1 else ""
                found.append(message if origins[0] is None else f"{nodes[0]}{others}: {message}")
        return found

    def _add_origin(self, entries: list[Origins]) -> None:
        self.origin_lists += entries
        for origins in entries:
            if not origins or origins[-1] is not self.origin:
                origins.append(self.origin)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """List requirements apart, and drop them on leaving."""
        outer, self._required = self._required, {}
        try:
            yield
        finally:
            self._required = outer

    def mark(self) -> tuple[int, int]:
        """How many assumptions and fresh symbols there are, for `retract`."""
        return len(self._assumed), len(self._symbols.sources)

    def retract(self, mark: tuple[int, int], *, keep_assumptions: bool = False) -> None:
        """Unlist the symbols and assumptions of a closed scope whose results are not used."""
        while len(self._assumed) > mark[0] and not keep_assumptions:
            self._assumed.popitem()
        while len(self._symbols.sources) > mark[1]:
            self._symbols.sources.popitem()

    def all_required(self) -> list[Condition]:
        """What was required in the current scope, in order, with nothing weeded out."""
        return list(self._required)

    def requirements(self) -> tuple[Statement, ...]:
        # A requirement is listed only if it has at most one fresh symbol without a definition.
        sources = self._symbols.sources
        stated = with_residues_merged(without_ruled_out(self._required, self._assumed))
        fresh = {c: sum(not sources[s].from_float for s in self._known.fresh_in(c)) for c in stated}
        of_inputs = [c for c in fresh if not fresh[c]]
        kept = set(without_implied(of_inputs, list(self._assumed), self._known.witnesses))
        listed = [c for c in stated if c in kept or fresh[c] == 1]
        # The guard of a division may have given way to a later, stronger condition.
        listed.sort(key=is_total, reverse=True)
        return tuple(_statement(required, stated[required]) for required in listed)

    def assumptions(self) -> tuple[Statement, ...]:
        choices = [c for c, origins in self._assumed.items() if origins]
        chosen = set(without_implied(choices, (), self._known.witnesses))
        return tuple(
            _statement(assumed, origins)
            for assumed, origins in self._assumed.items()
            if not origins or assumed in chosen
        )

    def contradicting(self, condition: Condition) -> list[Condition]:
        """A few listed conditions that another cannot hold with, if such are found."""
        stated = {**self._assumed, **self._required}
        causes = [] if condition is FALSE else clashing((*stated, condition))
        return [cause for cause in causes if cause in stated]

    def cite(self, listed: Condition) -> str:
        """A listed condition as an error quotes it."""
        if listed in self._required:
            origin = _statement(listed, self._required[listed]).origin
            return f"{listed} ({origin})" if origin else str(listed)
        if not (origins := self._assumed[listed]):
            return str(listed)
        return f"{listed} (assumed for {_statement(listed, origins).origin or 'a shorter formula'})"


def _remembered(stated: Condition) -> Hashable:
    """A key for a condition as it was stated. Layers share a pattern, and so its memory."""
    return (pattern_of(stated), stated.symbols) if is_worth_a_pattern(stated) else stated


def _statement(stated: Condition, origins: Origins) -> Statement:
    labels = (str(origin) for origin in origins if origin is not None)
    return Statement(stated, tuple(dict.fromkeys(labels)))


def clashing(conditions: Sequence[Condition]) -> list[Condition]:
    """Conditions that contradict each other, of which none can be left out; or else none."""
    clash = list(dict.fromkeys(conditions))
    if not entails(tuple(clash), FALSE, THOROUGH):
        return []
    for candidate in clash[::-1]:
        others = [other for other in clash if other is not candidate]
        if entails(tuple(others), FALSE, THOROUGH):
            clash = others
    return clash
