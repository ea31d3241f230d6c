"""Where each value and dim comes from, found by comparing a node's results with its operands."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import Any, Literal, NamedTuple

from shapesym.dims import UNKNOWN, Formula, symbols_in
from shapesym.dims.floats import Float
from shapesym.engine import GraphResult, Node, Result
from shapesym.values import RankedTensorArray, Ratio, Tensor, TensorList, Value

RANK = "rank"  # the one slot of a value that has no dims to show


@dataclass(eq=False, slots=True)
class Definition:
    """One value. A region's input has the region's node, and is made from that node's operands."""

    kind: Literal["input", "constant", "region input", "result"]
    name: str
    value: Value
    position: int
    node: Node | None = None
    sources: list[Definition] = field(default_factory=list)


def regions_of(graph: GraphResult, node: Node) -> dict[str, GraphResult]:
    """The results of a node's regions, which are empty where no rule ran them."""
    empty = {name: GraphResult(region, region.nodes, {}) for name, region in node.regions.items()}
    return empty | graph.regions.get(node, {})


def has_run(region: GraphResult) -> bool:
    """False for a region that has values of its own, but got none."""
    return bool(region.values) or not (region.nodes or region.graph.inputs)


class Definitions:
    """An index of a graph and the regions that run, built in one pass."""

    def __init__(self, top: GraphResult) -> None:
        self.all: list[Definition] = []
        self.operands: dict[Node, list[Definition | None]] = {}  # None where no value is known
        self._add_graph(top, ChainMap(), None)

    def _add_graph(
        self, graph: GraphResult, scope: ChainMap[str, Definition], owner: Node | None
    ) -> list[Definition]:
        def define(
            names: Iterable[str],
            kind: Literal["input", "constant", "region input", "result"],
            node: Node | None = None,
            sources: Iterable[Definition | None] = (),
        ) -> None:
            known = list(filter(None, sources))
            for name in filter(None, names):
                value = graph.values.get(name, UNKNOWN)
                scope[name] = Definition(kind, name, value, len(self.all), node, known)
                self.all.append(scope[name])

        running = has_run(graph)
        if owner is None:
            define(graph.graph.inputs, "input")
        elif running:
            define(graph.graph.inputs, "region input", owner, self.operands[owner])
        if running:
            define(graph.graph.constants, "constant")
        for node in graph.nodes:
            self.operands[node] = operands = [scope.get(name) for name in node.input_names()]
            returned = [
                output
                for region in graph.regions.get(node, {}).values()
                for output in self._add_graph(region, scope.new_child(), node)
            ]
            if running:
                define(node.outputs, "result", node, [*returned, *operands])
        return [scope[name] for name in graph.graph.outputs if running and name in scope]


class Place(NamedTuple):
    """A dim of a value. `slot` says where in it, such as `axis 2`."""

    definition: Definition
    slot: str
    dim: Any


class Step(NamedTuple):
    """A dim that first appears at `place`, and then stays as it is through the nodes of `kept`."""

    place: Place
    parents: list[Place]
    kept: list[Node]


def slots(value: Value) -> dict[str, Any]:
    """The dims and the data of a value, each under a description of where it stands."""
    if isinstance(value, TensorList):
        each = enumerate(map(slots, value.items))
        return {f"{slot} of item {i}": d for i, found in each for slot, d in found.items()}
    if isinstance(value, RankedTensorArray):
        hint = {} if value.blank else slots(Tensor(value.shape_hint))
        return {"size": value.size, **hint}
    if not isinstance(value, Tensor):
        return {RANK: UNKNOWN} if value is UNKNOWN else {}
    if value.cases:
        by_case: dict[str, Any] = {}
        for number, (test, tensor) in enumerate(value.cases, 1):
            if number < len(value.cases):
                by_case[f"the condition of case {number}"] = test
            by_case |= {f"{slot} of case {number}": d for slot, d in slots(tensor).items()}
        return by_case
    if value.shape is None:
        return {RANK: UNKNOWN}
    found: dict[str, Any] = {f"axis {axis}": size for axis, size in enumerate(value.shape)}
    for index, item in enumerate(value.data or ()):
        if isinstance(item, Float):
            found[f"element {index}"] = item.formulas[0]
        elif item is not UNKNOWN and not isinstance(item, Fraction):
            found[f"element {index}"] = item.numerator if isinstance(item, Ratio) else item
    if value.extremes is not None:
        found["least element"], found["greatest element"] = value.extremes
    return found


class Tracer:
    def __init__(self, result: Result) -> None:
        self.definitions = Definitions(result.top)
        self._result = result
        self._slots = cache(slots)
        self._errors = {error.node: error for error in result.errors}

    def places(self, definitions: Iterable[Definition]) -> Iterator[Place]:
        for definition in definitions:
            for slot, found in self._slots(definition.value).items():
                yield Place(definition, slot, found)

    def is_open(self, item: Any) -> bool:
        """Whether a dim is unknown, or is a symbol that stands for an unknown."""
        return item is UNKNOWN or (isinstance(item, Formula) and item in self._result.fresh_symbols)

    def failure(self, node: Node | None) -> str | None:
        """Why a node's results do not come from its operands, if they do not."""
        if node is None:
            return None
        if node.op in self._result.missing_rules:
            return f"{node.op} has no rule; one in a Registry (--rules) would help"
        if node in self._errors:
            return f"it can never run: {self._errors[node].reason}"
        return None

    def trail(self, starts: Iterable[Place]) -> list[Step]:
        """Each step that leads to some dims, in running order. No place is visited twice."""
        pending, steps = list(starts), []
        seen: set[tuple[Definition, Any]] = set()
        for place in pending:
            kept: list[Node] = []
            while (key := (place.definition, place.dim)) not in seen:
                seen.add(key)
                node = place.definition.node
                if node is None or self.failure(node):
                    steps.append(Step(place, [], kept[::-1]))
                elif (earlier := self._carrier(place)) is not None:
                    kept += [] if kept and kept[-1] is node else [node]
                    place = earlier
                else:
                    steps.append(Step(place, self.parents(place), kept[::-1]))
                    pending += steps[-1].parents
        return sorted(steps, key=lambda step: step.place.definition.position)

    def _carrier(self, place: Place) -> Place | None:
        """The same dim in an operand: on the same axis if it is there, else in data if it is."""
        same = [p for p in self.places(place.definition.sources) if p.dim == place.dim]
        if place.dim is UNKNOWN:
            same = [p for p in same if p.slot.startswith(RANK) == place.slot.startswith(RANK)]
        elif place.dim == 1:  # so common that finding one elsewhere means nothing
            same = [p for p in same if p.slot == place.slot or "element" in p.slot + place.slot]
        return min(
            same,
            key=lambda p: (
                p.definition.kind == "region input",  # may have it only from an earlier round
                p.slot != place.slot,
                p.slot.startswith("axis"),
            ),
            default=None,
        )

    def parents(self, place: Place) -> list[Place]:
        """The dims of the operands that a new dim may be made from, each once."""
        if isinstance(place.dim, int):
            return self._on_the_same_axis(place)
        symbols = symbols_in(place.dim)
        for symbol in symbols_in(place.dim):
            if symbol in self._result.fresh_symbols:
                symbols |= symbols_in(self._result.fresh_symbols[symbol].definition)
            if symbol in self._result.floats:
                symbols |= self._result.floats[symbol].symbols
        found: dict[Any, Place] = {}
        for other in self.places(place.definition.sources):
            is_data = not all(symbol.is_size for symbol in symbols_in(other.dim))
            is_vague = self.is_open(place.dim) and (is_data or self.is_open(other.dim))
            if is_vague or not symbols.isdisjoint(symbols_in(other.dim)):
                rival = found.get(other.dim, other)
                found[other.dim] = min(rival, other, key=lambda p: p.definition.position)
        return list(found.values())

    def _on_the_same_axis(self, place: Place) -> list[Place]:
        """A number has no symbols to follow, but pools, pads and joins keep the axes."""
        value = place.definition.value
        if not isinstance(value, Tensor) or not place.slot.startswith("axis"):
            return []
        alike = [
            source
            for source in place.definition.sources
            if source.kind != "constant" and getattr(source.value, "rank", None) == value.rank
        ]
        numbers = (p for p in self.places(alike) if p.slot == place.slot and isinstance(p.dim, int))
        return list({p.dim: p for p in numbers}.values())
