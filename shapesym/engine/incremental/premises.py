"""Facts that flow along the edges of a graph, so that each node can have a `Facts` of its own."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

from shapesym.dims import TRUE, Condition, ConditionLike, Symbol, condition, eq
from shapesym.dims.nodes import Zero, sort_key
from shapesym.dims.normal_form import conjuncts
from shapesym.dims.traversal import is_total
from shapesym.engine.result import bounds_by_construction
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts, Source
from shapesym.limits import MAX_NODE_PREMISES, QUICK

PremiseSet: TypeAlias = int  # a bit for each premise, so that a union is cheap however many

# `_u7` is of node 7, and `_v_2` of the input at position 2.
_FRESH_NAME = re.compile(r"_[uvd](?:(\d+)|_\d+)(?:_\d+)?")
_NO_NODE = -1


class Kind(IntEnum):
    ASSUMED = 0
    LEARNT = 1
    REQUIRED = 2


class Premise(NamedTuple):
    condition: Condition
    kind: Kind
    keys: frozenset[Symbol]  # a node gets the premise if it comes upon one of these


def _simplest_first(premise: Premise) -> tuple[Any, ...]:
    """An order that depends on nothing but the premises themselves."""
    stated = premise.condition
    keys = sorted(map(sort_key, premise.keys))
    return (
        not is_total(stated),
        len(stated.symbols),
        stated.size,
        sort_key(stated),
        premise.kind,
        keys,
    )


class Symbols:
    """What is known of a graph's symbols before any node has run."""

    def __init__(
        self,
        inputs: Iterable[Symbol] = (),
        generated: Collection[Symbol] = (),
        may_be_empty: frozenset[Symbol] = frozenset(),
    ) -> None:
        self.inputs = {symbol: position for position, symbol in enumerate(inputs)}
        self.generated, self.may_be_empty = frozenset(generated), may_be_empty
        self.named_like_fresh = {s for s in self.inputs if _FRESH_NAME.fullmatch(s.base)}
        self._standings: dict[frozenset[Symbol], tuple[Any, ...]] = {}

    def maker(self, symbol: Symbol) -> int | None:
        """The number of the node that a fresh symbol is named after; None for another symbol."""
        found = None if symbol in self.inputs else _FRESH_NAME.fullmatch(symbol.base)
        return int(found[1] or _NO_NODE) if found else None

    def standing(self, symbols: frozenset[Symbol]) -> tuple[Any, ...]:
        """All that `declare` would say of some symbols, as part of a key."""
        if symbols not in self._standings:
            self._standings[symbols] = (
                tuple(self._in_order(symbols)),
                symbols & self.generated,
                symbols & self.may_be_empty,
            )
        return self._standings[symbols]

    def _in_order(self, symbols: Iterable[Symbol]) -> list[Symbol]:
        return sorted((s for s in symbols if s in self.inputs), key=self.inputs.__getitem__)

    def declare(self, facts: Facts, symbols: frozenset[Symbol]) -> None:
        facts.declare_inputs(self._in_order(symbols), self.generated)
        for symbol in sorted(symbols, key=sort_key):
            if symbol in self.may_be_empty:
                facts.allow_empty(symbol)
            elif self.maker(symbol) is not None:
                facts.fresh_symbols[symbol] = Source("")

    def differences(self, new: Symbols) -> set[Symbol] | None:
        """The symbols whose standing is another in `new`, or None if any may have another."""
        kept = [symbol for symbol in self.inputs if symbol in new.inputs]
        if kept != new._in_order(kept) or self.named_like_fresh != new.named_like_fresh:
            return None
        added_or_gone = self.inputs.keys() ^ new.inputs.keys()
        return added_or_gone.union(
            self.generated ^ new.generated, self.may_be_empty ^ new.may_be_empty
        )


class PremiseTable:
    """Every premise that was ever stated. A `PremiseSet` says which of them hold somewhere."""

    def __init__(self) -> None:
        self._bits: dict[Premise, PremiseSet] = {}
        self._premises: list[Premise] = []
        self._by_key: dict[Symbol, PremiseSet] = {}

    def set_of(self, premises: Iterable[Premise]) -> PremiseSet:
        found = 0
        for premise in premises:
            if premise not in self._bits:
                bit = self._bits[premise] = 1 << len(self._premises)
                self._premises.append(premise)
                for symbol in premise.keys:
                    self._by_key[symbol] = self._by_key.get(symbol, 0) | bit
            found |= self._bits[premise]
        return found

    def members(self, premises: PremiseSet) -> list[Premise]:
        found = []
        while premises:
            index = premises.bit_length() - 1
            found.append(self._premises[index])
            premises ^= 1 << index
        return sorted(found, key=_simplest_first)

    def nearest(
        self, symbols: frozenset[Symbol], among: PremiseSet
    ) -> tuple[PremiseSet, frozenset[Symbol]]:
        """The premises that bear on some symbols, breadth first, and all their symbols."""
        found, frontier = 0, symbols
        while True:
            layer = 0
            for symbol in frontier:
                layer |= self._by_key.get(symbol, 0)
            if not (layer := layer & among & ~found):
                return found, symbols
            premises = self.members(layer)[: MAX_NODE_PREMISES - found.bit_count()]
            found |= self.set_of(premises)
            frontier = frozenset().union(*[p.condition.symbols for p in premises]) - symbols
            symbols |= frontier


class LocalFacts(Facts):
    """Facts that start from some premises, and tell what has been added to those."""

    def __init__(self, premises: list[Premise], symbols: frozenset[Symbol], known: Symbols) -> None:
        super().__init__(effort=QUICK)
        known.declare(self, symbols)
        self._premises, self._known = premises, known
        self._outer_fresh_count = len(self.fresh_symbols)
        self._learnt: dict[Condition, None] = {}
        for premise in premises:
            with suppress(ShapeError):  # the graph cannot run, which its analysis will report
                super().learn(premise.condition)

    def learn(self, fact: ConditionLike) -> None:
        super().learn(fact)
        if isinstance(parsed := condition(fact), Condition):
            self.remember(self._learnt, parsed, None)

    @property
    def has_new_symbols(self) -> bool:
        return len(self.fresh_symbols) > self._outer_fresh_count

    def additions(self) -> list[Premise]:
        """What was stated outside any scope, and what holds of the new fresh symbols."""
        kinds = dict.fromkeys(self._parts((*self._learnt, *self._of_new_symbols())), Kind.LEARNT)
        kinds |= dict.fromkeys(self.all_required(), Kind.REQUIRED)
        kinds |= dict.fromkeys((chosen.condition for chosen in self.assumptions), Kind.ASSUMED)
        every = [*kinds, *(premise.condition for premise in self._premises)]
        return [Premise(stated, kind, self._keys(stated, every)) for stated, kind in kinds.items()]

    @staticmethod
    def _parts(facts: Iterable[object]) -> Iterator[Condition]:
        for fact in facts:
            if isinstance(fact, Condition) and fact is not TRUE:
                yield from conjuncts(fact)

    def _of_new_symbols(self) -> Iterator[object]:
        for symbol, source in list(self.fresh_symbols.items())[self._outer_fresh_count :]:
            yield from bounds_by_construction(symbol, source)
            # A definition that was made inside a region holds only there.
            if source.definition is not None and self.equal(symbol, source.definition):
                yield eq(symbol, source.definition)

    def _keys(self, stated: Condition, every: list[Condition]) -> frozenset[Symbol]:
        """The symbols by which a condition is found.

        In a deep model, hundreds of conditions such as `skip_dim0 == batch` and `_u7 <= batch` say
        nothing of `batch`, so they are found only through their other symbol.
        """
        symbols = stated.symbols
        if type(stated) is not Zero:
            return frozenset(symbols & self.fresh_symbols.keys()) or symbols
        if len(symbols) == 2:
            for gone, stays in (tuple(symbols), tuple(symbols)[::-1]):
                is_alias = stated is eq(gone, stays) and self.simplify(gone) is stays
                is_alone = sum(gone in other.symbols for other in every) == 1
                if is_alias and is_alone and gone not in self._known.may_be_empty:
                    return frozenset((gone,))
        return symbols


def state(facts: Facts, premises: Iterable[Premise]) -> None:
    """State each premise as what it is. Raises ShapeError if they contradict each other."""
    tell = {Kind.ASSUMED: facts.assume, Kind.LEARNT: facts.learn, Kind.REQUIRED: facts.require}
    for premise in sorted(premises, key=lambda premise: premise.kind):
        try:
            tell[premise.kind](premise.condition)
        except (InputError, ShapeError) as error:
            raise ShapeError(f"no sizes meet all the conditions of the graph: {error}") from None
