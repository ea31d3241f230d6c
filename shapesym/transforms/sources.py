"""Where a running program can read each symbol: on an axis or in the data of a tensor."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from copy import copy
from typing import Any, Literal, NamedTuple

from shapesym.dims import Expr, Formula, Known, Symbol
from shapesym.dims.nodes import sort_key
from shapesym.dims.traversal import Substitution
from shapesym.engine import Graph, GraphResult
from shapesym.facts.solve import rewritten, solve
from shapesym.values import Shape, Tensor, Value

_MAX_COVERS = 64  # partial choices of tensors that are followed up


class Place(NamedTuple):
    value: str
    kind: Literal["axis", "datum"]
    position: int
    depth: int  # of the region that defines the value
    is_input: bool
    shape: Shape | None


class Sources:
    """The places that the values so far offer, as a walk goes through one graph in order."""

    def __init__(self, *, with_data: bool) -> None:
        self.places: dict[Expr, tuple[Place, ...]] = {}  # of symbols, and of other formulas too
        self._with_data = with_data
        self._depth = -1
        self._rewrites: dict[Expr, Known] = {}
        self._offered: set[Value] = set()

    def inside(self, found: GraphResult) -> Sources:
        """The sources at the start of a graph, or of a region of the current one."""
        own = defined_in(found.graph)
        inner = copy(self)
        inner._depth, inner._rewrites, inner._offered = self._depth + 1, dict(self._rewrites), set()
        inner.places = {
            formula: visible
            for formula, places in self.places.items()
            if (visible := tuple(place for place in places if place.value not in own))
        }
        inner.offer({name: found.values[name] for name in found.graph.inputs}, is_input=True)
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


def defined_in(graph: Graph) -> set[str]:
    return {*graph.inputs, *graph.constants, *(n for node in graph.nodes for n in node.outputs)}
