"""Where each value and dim comes from, found by comparing a node's results with its operands."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from fractions import Fraction
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

from shapesym.dims import FALSE, UNKNOWN, Condition, Formula, Symbol, Unknown, symbols_in
from shapesym.dims.floats import Float
from shapesym.engine import GraphResult, Node, Result
from shapesym.engine.fixed_sizes import left_at
from shapesym.engine.inputs import axis_name
from shapesym.engine.walk import reanalysed
from shapesym.limits import MAX_FREED_AXES
from shapesym.values import Null, RankedTensorArray, Ratio, Tensor, TensorList, Value, Visitor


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
    if not node.regions:  # as for nearly every node
        return {}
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


class Part(Enum):
    """What a dim is of its value."""

    RANK = "rank"  # the one slot of a value that has no dims to show
    SIZE = "size"
    CONDITION = "the condition"
    AXIS = "axis"
    ELEMENT = "element"
    LEAST = "least element"
    GREATEST = "greatest element"


class Slot(NamedTuple):
    """Where a dim stands in a value, such as `axis 2 of item 0`."""

    part: Part
    position: int | None = None
    item: int | None = None  # of a list
    case: int | None = None  # of a guarded value, from 1

    @property
    def is_data(self) -> bool:
        return self.part in (Part.ELEMENT, Part.LEAST, Part.GREATEST)

    def __str__(self) -> str:
        text = self.part.value if self.position is None else f"{self.part.value} {self.position}"
        if self.case is not None:
            text += f" of case {self.case}"
        return text if self.item is None else f"{text} of item {self.item}"


class Place(NamedTuple):
    """A dim of a value."""

    definition: Definition
    slot: Slot
    dim: Any


class Step(NamedTuple):
    """A dim that first appears at `place`, and then stays as it is through the nodes of `kept`."""

    place: Place
    parents: list[Place]
    kept: list[Node]


def slots(value: Value) -> dict[Slot, Any]:
    """The dims and the data of a value, each by where it stands."""
    return _Slots().visit(value)


class _Slots(Visitor[dict[Slot, Any]]):
    def visit_unknown(self, value: Unknown) -> dict[Slot, Any]:
        return {Slot(Part.RANK): UNKNOWN}

    def visit_null(self, value: Null) -> dict[Slot, Any]:
        return {}

    def visit_tensor(self, value: Tensor) -> dict[Slot, Any]:
        if value.cases:
            by_case: dict[Slot, Any] = {}
            for number, (test, tensor) in enumerate(value.cases, 1):
                if number < len(value.cases):
                    by_case[Slot(Part.CONDITION, case=number)] = test
                by_case |= {s._replace(case=number): d for s, d in self.visit(tensor).items()}
            return by_case
        if value.shape is None:
            return {Slot(Part.RANK): UNKNOWN}
        found: dict[Slot, Any] = {Slot(Part.AXIS, i): size for i, size in enumerate(value.shape)}
        for index, item in enumerate(value.data or ()):
            if isinstance(item, Float):
                found[Slot(Part.ELEMENT, index)] = item.formulas[0]
            elif item is not UNKNOWN and not isinstance(item, Fraction):
                found[Slot(Part.ELEMENT, index)] = (
                    item.numerator if isinstance(item, Ratio) else item
                )
        if value.extremes is not None:
            found[Slot(Part.LEAST)], found[Slot(Part.GREATEST)] = value.extremes
        return found

    def visit_list(self, value: TensorList) -> dict[Slot, Any]:
        return {
            slot._replace(item=index): found
            for index, item in enumerate(value.items)
            for slot, found in self.visit(item).items()
        }

    def visit_array(self, value: RankedTensorArray) -> dict[Slot, Any]:
        hint = {} if value.blank else self.visit(Tensor(value.shape_hint))
        return {Slot(Part.SIZE): value.size, **hint}


def _with_free_axes(result: Result) -> dict[str, Value] | None:
    """The inputs with a symbol on every axis, or None if that takes too many symbols.

    Where there are too many, inputs of one shape share theirs, as a decoder's KV caches do.
    """
    tensors = {
        name: (value, value.shape)
        for name, value in result.inputs.items()
        if isinstance(value, Tensor) and value.shape and name not in result.top.graph.defaults
        if value.data is None or len(value.shape) > 1  # a short vector may be a shape
    }
    first = {shape: name for name, (_, shape) in reversed(tensors.items())}
    are_few = sum(len(shape) for _, shape in tensors.values()) <= MAX_FREED_AXES
    if sum(map(len, first)) > MAX_FREED_AXES:
        return None
    freed: dict[str, Value] = {}
    for name, (tensor, shape) in tensors.items():
        axes = [
            UNKNOWN if are_few else Symbol(axis_name(first[shape], i)) for i in range(len(shape))
        ]
        freed[name] = replace(tensor, shape=tuple(axes), data=None)
    return freed


class Tracer:
    """Follows dims back towards the inputs.

    A formula's symbols tell what it is made from, but a 3 may be a height or a kernel's size. So
    numbers are looked up in a second analysis, in which every axis of the inputs is a symbol.
    """

    def __init__(self, result: Result) -> None:
        self.definitions = Definitions(result.top)
        self._result = result
        self._slots = cache(slots)
        self._errors = {error.node: error for error in result.errors}

    def places(self, definitions: Iterable[Definition]) -> Iterator[Place]:
        for definition in definitions:
            for slot, found in self._slots(definition.value).items():
                yield Place(definition, slot, found)

    @cached_property
    def _general(self) -> Result | None:
        top = self._result.top
        if (freed := _with_free_axes(self._result)) is None:
            return None
        graph = replace(top.graph, inputs=top.graph.inputs | freed)
        unassuming = replace(
            self._result, top=replace(top, graph=graph), assumptions=(), may_be_empty=frozenset()
        )
        return reanalysed(unassuming, ())

    @cached_property
    def _general_values(self) -> dict[tuple[Node | None, str], Value]:
        found = Definitions(self._general.top).all if self._general else []
        return {(each.node, each.name): each.value for each in found}

    def _general_dim(self, place: Place) -> Any:
        value = self._general_values.get((place.definition.node, place.definition.name), UNKNOWN)
        return self._slots(value).get(place.slot, UNKNOWN)

    def axes_behind(self, place: Place) -> frozenset[Symbol]:
        """The axes of the inputs that a number depends on, as symbols of the second analysis."""
        return symbols_in(self._general_dim(place)) if type(place.dim) is int else frozenset()

    def broken_by_axes(self, node: Node) -> list[Condition]:
        """What a node requires of those axes, and their fixed sizes do not meet."""
        if (general := self._general) is None:
            return []
        own = (found.condition for found in general.requirements if str(node) in found.origins)
        numbers = {
            size: number
            for name, value in general.inputs.items()
            for slot, size in self._slots(value).items()
            if isinstance(size, Symbol)
            and isinstance(number := self._slots(self._result.inputs[name]).get(slot), int)
        }
        return [needed for needed in own if FALSE in left_at([needed], numbers)]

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
                elif (earlier := self.carrier(place)) is not None:
                    if not kept or kept[-1] is not node:
                        kept.append(node)
                    place = earlier
                else:
                    steps.append(Step(place, self.parents(place), kept[::-1]))
                    pending += steps[-1].parents
        return sorted(steps, key=lambda step: step.place.definition.position)

    def carrier(self, place: Place) -> Place | None:
        """The same dim in an operand: on the same axis if it is there, else in data if it is."""
        same = [p for p in self.places(place.definition.sources) if p.dim == place.dim]
        if place.dim is UNKNOWN:
            same = [p for p in same if (p.slot.part is Part.RANK) == (place.slot.part is Part.RANK)]
        elif behind := self.axes_behind(place):
            same = [p for p in same if behind & self.axes_behind(p)]
        elif place.dim == 1:  # so common that finding one elsewhere means nothing
            same = [p for p in same if p.slot == place.slot or p.slot.is_data or place.slot.is_data]
        elif type(place.dim) is int and isinstance(self._general_dim(place), int):
            same = [p for p in same if not self.axes_behind(p)]
        return min(
            same,
            key=lambda p: (
                p.definition.kind == "region input",  # may have it only from an earlier trip
                p.slot != place.slot,
                p.slot.part is Part.AXIS,
            ),
            default=None,
        )

    def parents(self, place: Place) -> list[Place]:
        """The dims of the operands that a new dim may be made from, each once."""
        if behind := self.axes_behind(place):
            related = (
                p for p in self.places(place.definition.sources) if behind & self.axes_behind(p)
            )
            return list({self._general_dim(p): p for p in related}.values())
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
        if not isinstance(value, Tensor) or place.slot.part is not Part.AXIS:
            return []
        alike = [
            source
            for source in place.definition.sources
            if source.kind != "constant" and (source.node is None or source.sources)  # no weight
            if getattr(source.value, "rank", None) == value.rank
        ]
        numbers = (p for p in self.places(alike) if p.slot == place.slot and isinstance(p.dim, int))
        return list({p.dim: p for p in numbers}.values())
