"""The symbols of one analysis: where each comes from, and which of two equal ones stays."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from shapesym.dims import UNKNOWN, Dim, Expr, Known, Symbol, symbols_in
from shapesym.dims.floats import Float
from shapesym.dims.traversal import Substitution
from shapesym.errors import LimitError, UndefinedError

# Of two equal symbols the one of lower rank stays. The first entry is its kind.
Rank = tuple[int, int, str]
NAMED_INPUT, UNNAMED_INPUT, INPUT_DATA, FRESH, DATA = range(5)


class Source(NamedTuple):
    """Where a fresh symbol comes from, and what is known of it."""

    origin: str
    definition: Known | None = None  # set for a size that is a formula of tensor data
    low: Dim = 0  # the bounds that a size has by construction
    high: Dim = UNKNOWN
    from_float: Float | None = None  # set for an integer that is this float, rounded toward zero


def is_content(symbol: Symbol) -> bool:
    """Whether a fresh symbol stands for an element or a vector, and not for a size."""
    return not symbol.name.startswith("_u")


def inlined_definitions(sources: Mapping[Symbol, Source]) -> dict[Expr, Known]:
    """The definition of each fresh symbol that has one, with the earlier ones inlined in it.

    From `_u0 = max(k[0], 0)` and `_u1 = _u0*k[1]`, that of `_u1` is `max(k[0], 0)*k[1]`.
    """
    inlined: dict[Expr, Known] = {}
    for symbol, source in sources.items():
        if source.definition is not None:
            earlier = {s: inlined[s] for s in symbols_in(source.definition) & inlined.keys()}
            with suppress(UndefinedError, LimitError):  # the symbol then stays opaque
                inlined[symbol] = Substitution(dict(earlier.items()))(source.definition)
    return inlined


class SymbolTable:
    def __init__(self) -> None:
        self.sources: dict[Symbol, Source] = {}
        self.inputs_are_declared = False  # until then, every size that is not fresh is an input's
        self.label = ""  # if set, fresh symbols are named `_u{label}`, `_u{label}_1` and so on
        self._ranks: dict[Symbol, Rank] = {}
        self._taken: set[str] = set()
        self._made: Counter[str] = Counter()

    def declare(self, symbol: Symbol, *, named: bool = True) -> None:
        """Introduce an input's symbol. Of equal ones, the first that the user named stays."""
        kind = (NAMED_INPUT if named else UNNAMED_INPUT) if symbol.is_size else INPUT_DATA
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
        return self.rank(symbol)[0] < INPUT_DATA

    def is_input(self, symbol: Symbol) -> bool:
        return self.rank(symbol)[0] < FRESH

    def input_names(self) -> frozenset[str]:
        """The names of the declared symbols of the inputs."""
        return frozenset(symbol.name for symbol, rank in self._ranks.items() if rank[0] < FRESH)

    def describe(self, symbol: Symbol, **fields: Any) -> None:
        """Add to the source of a fresh symbol."""
        self.sources[symbol] = self.sources[symbol]._replace(**fields)

    def new(self, letter: Literal["u", "v", "d"], origin: object) -> Symbol:
        """A size `_u0`, a vector `_v0` or a datum `_d0[0]`, that no other symbol is named like."""
        while True:
            stem = f"_{letter}{self.label}"
            number, self._made[stem] = self._made[stem], self._made[stem] + 1
            name = f"{stem}{number}"
            if self.label:
                name = f"{stem}_{number}" if number else stem
            kind, symbol = (DATA, Symbol(name, 0)) if letter == "d" else (FRESH, Symbol(name))
            if symbol not in self:
                self._taken.add(symbol.name)
                self._ranks[symbol] = (kind, len(self._ranks), "")
                self.sources[symbol] = Source("" if origin is None else str(origin))
                return symbol
