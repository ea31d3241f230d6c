"""The symbols of one analysis: where each comes from, and which of two equal ones stays."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from shapesym.dims import UNKNOWN, Dim, Known, Symbol

# Of two equal symbols the one of lower rank stays. The first entry is its kind.
Rank = tuple[int, int, str]
NAMED_INPUT, UNNAMED_INPUT, FRESH, DATA = range(4)


class Source(NamedTuple):
    """Where a fresh symbol comes from, and what is known of it."""

    origin: str
    definition: Known | None = None  # set for a size that is a formula of tensor data
    low: Dim = 0  # the bounds that a size has by construction
    high: Dim = UNKNOWN


class SymbolTable:
    def __init__(self) -> None:
        self.sources: dict[Symbol, Source] = {}
        self.inputs_are_declared = False  # until then, every size that is not fresh is an input's
        self.contents: set[Symbol] = set()  # the fresh symbols for data and vectors
        self.may_be_empty: set[Symbol] = set()  # lengths of caches
        self.assumed_filled: set[Symbol] = set()  # the sizes that rules assumed not to be 0
        self._ranks: dict[Symbol, Rank] = {}
        self._taken: set[str] = set()
        self._made: Counter[str] = Counter()

    def declare(self, symbol: Symbol, *, named: bool = True) -> None:
        """Introduce an input's symbol. Of equal ones, the first that the user named stays."""
        kind = (NAMED_INPUT if named else UNNAMED_INPUT) if symbol.is_size else DATA
        self._ranks.setdefault(symbol, (kind, len(self._ranks), ""))
        self._taken.add(symbol.name)

    def reserve(self, symbols: Iterable[Symbol]) -> None:
        """Keep fresh symbols from being named like these."""
        self._taken.update(symbol.name for symbol in symbols)

    def __contains__(self, symbol: Symbol) -> bool:
        return symbol.name in self._taken

    def rank(self, symbol: Symbol) -> Rank:
        if found := self._ranks.get(symbol):
            return found
        if not symbol.is_size:
            return DATA, -1, symbol.name
        return FRESH if self.inputs_are_declared else NAMED_INPUT, -1, symbol.name

    def is_input_size(self, symbol: Symbol) -> bool:
        return self.rank(symbol)[0] < FRESH

    def caches_assumed_filled(self) -> set[Symbol]:
        """Sizes that were assumed not to be 0 before they turned out to be lengths of caches."""
        return self.may_be_empty & self.assumed_filled

    def describe(self, symbol: Symbol, **fields: Any) -> None:
        """Add to the source of a fresh symbol."""
        self.sources[symbol] = self.sources[symbol]._replace(**fields)

    def new(self, letter: Literal["u", "v", "d"], origin: object) -> Symbol:
        """A size `_u0`, a vector `_v0` or a datum `_d0[0]`, that no other symbol is named like."""
        while True:
            name = f"_{letter}{self._made[letter]}"
            self._made[letter] += 1
            kind, symbol = (DATA, Symbol(name, 0)) if letter == "d" else (FRESH, Symbol(name))
            if symbol not in self:
                self._taken.add(symbol.name)
                self._ranks[symbol] = (kind, len(self._ranks), "")
                self.sources[symbol] = Source("" if origin is None else str(origin))
                if letter != "u":
                    self.contents.add(symbol)
                return symbol
