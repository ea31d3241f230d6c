"""Turning dims back into IR, like MLIR's `reifyResultShapes`.

`Sources` says where a running program can read each symbol: on an axis or in the data of a value
in scope. `emit` then drives a `Builder` with one step for each distinct subformula. `reify` does
both. With `x: [2*n, k]` in scope, `[n + k, (n + k) // 4]` becomes

    %0 = dim x, 0      %1 = %0 // 2      %2 = dim x, 1      %3 = %2 + %1      %4 = %3 // 4
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from shapesym.codegen.lowering import Lowering, Step, Term, steps_in
from shapesym.dims import (
    Condition,
    ConditionLike,
    DimLike,
    Expr,
    Formula,
    Known,
    Symbol,
    Unknown,
    symbols_in,
)
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import formula as parse_formula
from shapesym.dims.traversal import Substitution
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.facts.solve import rewritten, solve
from shapesym.values import Shape, Tensor, Value

__all__ = ["Builder", "Lowering", "Place", "Sources", "Step", "emit", "reify", "steps_in"]

T = TypeVar("T")

_MAX_COVERS = 64  # partial choices of tensors that are followed up


class Place(NamedTuple):
    """The size of the axis `position` of a value, or that element of its flat data."""

    value: str
    kind: Literal["axis", "datum"]
    position: int
    depth: int = 0  # how many regions deep the value is defined
    is_input: bool = False
    shape: Shape | None = None


class Sources:
    """The places at which the values in scope hold symbols. They start with a graph's `inputs`.

    Without `with_data`, only axes are read.
    """

    def __init__(self, inputs: Mapping[str, Value] = {}, *, with_data: bool = True) -> None:
        self.places: dict[Expr, tuple[Place, ...]] = {}  # of symbols, and of other formulas too
        self._with_data = with_data
        self._depth = 0
        self._rewrites: dict[Expr, Known] = {}
        self._offered: set[Value] = set()
        self.offer(inputs, is_input=True)

    def inside(self, inputs: Mapping[str, Value], hidden: Collection[str] = ()) -> Sources:
        """The sources at the start of a region. Its inputs and `hidden` shadow outer names."""
        own = {*inputs, *hidden}
        inner = copy(self)
        inner._depth, inner._rewrites, inner._offered = self._depth + 1, dict(self._rewrites), set()
        inner.places = {
            formula: visible
            for formula, places in self.places.items()
            if (visible := tuple(place for place in places if place.value not in own))
        }
        inner.offer(inputs, is_input=True)
        return inner

    def offer(self, values: Mapping[str, Value], *, is_input: bool = False) -> None:
        """Make values available to all that follows."""
        compound: dict[Expr, Place] = {}
        for name, value in values.items():
            if isinstance(value, Tensor) and not value.optional and value not in self._offered:
                self._offered.add(value)
                for formula, place in self._slots(name, value, is_input):
                    self.places[formula] = (*self.places.get(formula, ()), place)
                    if not isinstance(formula, Symbol):
                        compound.setdefault(formula, place)
        if unsolved := {f: p for f, p in compound.items() if self._formula(f) is None}:
            self._solve(unsolved)

    def _slots(self, name: str, tensor: Tensor, is_input: bool) -> Iterator[tuple[Expr, Place]]:
        for axis, size in enumerate(tensor.shape or ()):
            if isinstance(size, Expr):
                yield size, Place(name, "axis", axis, self._depth, is_input, tensor.shape)
        for index, item in enumerate(tensor.data or () if self._with_data else ()):
            if isinstance(item, Expr):
                yield item, Place(name, "datum", index, self._depth, is_input, tensor.shape)

    def _solve(self, unsolved: Mapping[Expr, Place]) -> None:
        """Give each place a symbol of its own, and write what was declared in terms of those."""
        holders = {formula: self._holder(place) for formula, place in unsolved.items()}
        known = {f for f in (*self.places, *self._rewrites) if isinstance(f, Symbol)}
        zeros = [formula - holder for formula, holder in holders.items()]
        for symbol, dividend, divisor in solve(zeros, known, lambda divisor: False):
            self._rewrites[symbol] = Substitution(self._rewrites)(dividend // divisor)
        self._rewrites |= holders

    def _holder(self, place: Place) -> Symbol:
        name = f"{place.value}.{'shape' if place.kind == 'axis' else 'flat'}"
        while (holder := _symbol_at(name, place)) in self.places:
            name += "'"
        self.places[holder] = (place,)
        return holder

    def _formula(self, formula: Any) -> Any:
        return rewritten(formula, self._rewrites, self.places.keys())

    def locate(
        self, items: Iterable[DimLike | ConditionLike]
    ) -> tuple[list[Known | Condition], dict[Symbol, Place]]:
        """Dims or conditions in symbols that can be read, and where to read each of those.

        Raises InputError if one is unknown, or has a symbol that the values do not determine.
        """
        if isinstance(items, (str, Formula)):
            raise TypeError(f"expected several dims or conditions, such as [{items!r}]")
        formulas = []
        for item in map(parse_formula, items):
            if isinstance(item, Unknown):
                raise InputError("an unknown dim cannot be computed")
            if (found := self._formula(item)) is None:
                lacking = sorted(str(s) for s in symbols_in(item) if self._formula(s) is None)
                raise InputError(f"no value in scope gives {', '.join(lacking)}, for `{item}`")
            formulas.append(found)
        return formulas, self.fewest(frozenset().union(*map(symbols_in, formulas)))

    def express(self, value: Value) -> Tensor | None:
        """A tensor of integers or bools, with all its data in symbols that have a place."""
        if not isinstance(value, Tensor) or value.optional or not value.data:
            return None
        if not all(isinstance(item, (int, Formula)) for item in value.data):
            return None
        data = [self._formula(item) for item in value.data]
        return None if None in data else Tensor(value.shape, value.dtype, data)

    def fewest(self, symbols: Collection[Symbol]) -> dict[Symbol, Place]:
        """A place for each symbol, in as few values as can be found; in inputs, if they suffice."""
        ordered = sorted(symbols, key=sort_key)
        only_inputs = all(any(p.is_input for p in self.places[symbol]) for symbol in ordered)
        offers: dict[str, dict[Symbol, Place]] = {}
        for symbol in ordered:
            for place in self.places[symbol]:
                if place.is_input or not only_inputs:
                    offers.setdefault(place.value, {}).setdefault(symbol, place)
        covers: list[dict[Symbol, Place]] = [{}]
        while len(covers[0]) < len(ordered):
            grown: dict[frozenset[Symbol], dict[Symbol, Place]] = {}
            for cover in covers:
                lacking = next(symbol for symbol in ordered if symbol not in cover)
                for offer in (offer for offer in offers.values() if lacking in offer):
                    grown.setdefault(frozenset(offer | cover), offer | cover)
            covers = sorted(grown.values(), key=len, reverse=True)[:_MAX_COVERS]
        return {symbol: covers[0][symbol] for symbol in ordered}


def _symbol_at(name: str, place: Place) -> Symbol:
    if place.kind == "axis":
        return Symbol(f"{name}[{place.position}]")
    return Symbol(name, place.position)


class Builder(Protocol[T]):
    """Makes the operations of your IR. Each method returns the value that it has made."""

    def constant(self, number: int) -> T:
        """An integer, or a bool."""

    def read(self, place: Place) -> T:
        """The integer at a place."""

    def apply(self, step: Step, *operands: T) -> T:
        """The operation `step.op` on values that were made before."""


def emit(
    formulas: Iterable[Known | Condition],
    places: Mapping[Symbol, Place],
    builder: Builder[T],
    lowering: Lowering | None = None,
) -> list[T]:
    """The builder's value for each formula. It is asked once for each constant, place and step."""
    lower = lowering or Lowering()
    made: dict[Term, T] = {}

    def value_of(term: Term) -> T:
        if isinstance(term, bool):  # as a key, True would be taken for 1
            return builder.constant(term)
        if term not in made:
            if isinstance(term, int):
                made[term] = builder.constant(term)
            elif isinstance(term, Symbol) and term in places:
                made[term] = builder.read(places[term])
            else:
                raise InputError(f"the symbol {term} has no place")
        return made[term]

    results = []
    for term in map(lower, formulas):
        for step in steps_in(term, made):
            made[step] = builder.apply(step, *map(value_of, step.args))
        results.append(value_of(term))
    return results


def reify(
    items: Iterable[DimLike | ConditionLike],
    values: Mapping[str, Value] | Sources,
    builder: Builder[T],
    facts: Facts | None = None,
) -> list[T]:
    """Compute dims or conditions in your IR, from the values that are in scope.

    Raises InputError, before it builds anything, if the values do not determine them all. A divisor
    is guarded against 0 unless `facts` prove that needless.
    """
    sources = values if isinstance(values, Sources) else Sources(values)
    lowering = Lowering() if facts is None else Lowering(facts.proves)
    return emit(*sources.locate(items), builder, lowering)
