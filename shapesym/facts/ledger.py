"""What was required and assumed, and by whom."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from shapesym.dims import FALSE, Condition
from shapesym.dims.logic import conjuncts
from shapesym.dims.traversal import is_total
from shapesym.facts.claims import clashing
from shapesym.facts.knowledge import Knowledge
from shapesym.facts.statements import (
    Statement,
    with_residues_merged,
    without_implied,
    without_ruled_out,
)
from shapesym.facts.symbols import SymbolTable

Origins = list[object]


class Ledger:
    """Lists conditions, each with the nodes that stated it. It draws no conclusions from them."""

    def __init__(self, known: Knowledge, symbols: SymbolTable) -> None:
        self.origin: object = None  # the node to credit with what is stated next
        self.credits: list[Origins] = []  # the lists that the node was put on since `begin`
        self._known, self._symbols = known, symbols
        self._required: dict[Condition, Origins] = {}  # in the current scope
        self._assumed: dict[Condition, Origins] = {}
        self._as_stated: dict[Condition, list[Origins]] = {}

    def begin(self, origin: object) -> None:
        """Credit what follows to a node."""
        self.origin, self.credits = origin, []

    def require(self, stated: Condition, simplified: Condition, learnt: list[Condition]) -> None:
        """List a requirement, and what it was learnt to mean for symbols that are not made up.

        Those consequences will make later requirements needless, so they must be checked too.
        """
        parts, made_up_in = conjuncts(simplified), self._known.made_up_in
        if made_up_in(simplified):
            parts += tuple(fact for fact in learnt if not made_up_in(fact))
        entries = [self._required.setdefault(part, []) for part in parts]
        self._known.set(self._as_stated, stated, entries)
        self._credit(entries)

    def require_again(self, stated: Condition) -> bool:
        """Credit a requirement once more, if it was stated before; say whether it was."""
        if (entries := self._as_stated.get(stated)) is not None:
            self._credit(entries)
        return entries is not None

    def assume(self, given: Condition) -> None:
        """List one of the user's assumptions."""
        self._known.set(self._assumed, given, [])

    def choose(self, choice: Condition) -> None:
        """List an assumption that a rule chose. It outlasts the current scope."""
        self._credit([self._assumed.setdefault(part, []) for part in conjuncts(choice)])

    def _credit(self, entries: list[Origins]) -> None:
        self.credits += entries
        for origins in entries:
            if not origins or origins[-1] is not self.origin:
                origins.append(self.origin)

    def uncredit(self, origin: object) -> None:
        """Take a node off the conditions that it stated after another had."""
        for origins in (*self._required.values(), *self._assumed.values()):
            if origin in origins:
                origins[:] = [other for other in origins if other is not origin]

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
        # One on a data-dependent size is worth knowing; one that relates such sizes is not.
        stated = with_residues_merged(without_ruled_out(self._required, self._assumed))
        made_up = {c: len(self._known.made_up_in(c)) for c in stated}
        kept = set(without_implied([c for c in made_up if not made_up[c]], list(self._assumed)))
        listed = [c for c in stated if c in kept or made_up[c] == 1]
        # The guard of a division may have given way to a later, stronger condition.
        listed.sort(key=is_total, reverse=True)
        return tuple(_statement(required, stated[required]) for required in listed)

    def assumptions(self) -> tuple[Statement, ...]:
        chosen = set(without_implied([c for c, origins in self._assumed.items() if origins], ()))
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


def _statement(stated: Condition, origins: Origins) -> Statement:
    labels = (str(origin) for origin in origins if origin is not None)
    return Statement(stated, tuple(dict.fromkeys(labels)))
