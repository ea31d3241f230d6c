"""Why a value is what it is, and where the dims of a shape error come from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import Any

from shapesym.dims import UNKNOWN, Condition, Expr, Formula, all_of, eq, ge, le, symbols_in
from shapesym.dims.nodes import Broadcast, Select, sort_key
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import subformulas
from shapesym.engine import Node, Result
from shapesym.engine.walk import reanalysed
from shapesym.errors import InputError, ShapeError
from shapesym.limits import (
    MAX_ALTERNATIVES,
    MAX_EXPLAINED_DIMS,
    MAX_EXPLAINED_STEPS,
    MAX_TRIED_ASSUMPTIONS,
    ORDINARY_SIZE,
)
from shapesym.report.provenance import Definition, Part, Place, Slot, Step, Tracer, slots
from shapesym.report.terminal import Ink, Line, aligned, counted, heading, section
from shapesym.text import suggestion
from shapesym.values import Value, clear_data
from shapesym.values.cases import cases_of

_MAX_NAMED_NODES = 3
_VALUE_INKS = (Ink.PLAIN, Ink.VALUE, Ink.FAINT)
_STEP_INKS = (Ink.VALUE, Ink.PLAIN)
_ROUND = 32


class Explainer:
    """Indexes an analysis once, for any number of questions."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self.tracer = Tracer(result)

    def value(self, name: str, colour: bool) -> str:
        """The trail of each dim. A name that only regions define is explained in each of them."""
        everything = self.tracer.definitions.all
        found = [definition for definition in everything if definition.name == name]
        if not found:
            hint = suggestion(name, (definition.name for definition in everything))
            made = (
                d.name for d in everything if d.kind == "result" and d.node and d.node.name == name
            )
            if name and (output := next(made, None)):
                hint = f"; the node of that name gives {output!r}"
            raise InputError(f"no value is named {name!r}{hint}")
        return "\n".join(text for definition in found for text in self._value(definition, colour))

    def _value(self, definition: Definition, colour: bool) -> list[str]:
        title = Line(0, [definition.name, str(definition.value), maker(definition)], _VALUE_INKS)
        lines = list(_cases(definition.value))
        suspects: dict[Any, None] = {}
        for place in [*self.tracer.places([definition])][:MAX_EXPLAINED_DIMS]:
            steps = self.tracer.trail([place])
            is_rank = place.slot == Slot(Part.RANK)
            lines.append(heading("not even the rank is known" if is_rank else _statement(place)))
            lines += self._steps(steps, 1)
            for step in steps:
                if self.tracer.is_open(step.place.dim):
                    operands = self.tracer.places(step.place.definition.sources)
                    suspects |= dict.fromkeys(operand.dim for operand in operands)
        helpful = [
            Line(1, [str(assumption), str(value)], _VALUE_INKS)
            for assumption, value in resolving_assumptions(
                self._result, definition.name, list(suspects)
            )
        ]
        blocks = ([title], lines, section("an assumption would help", helpful))
        return [text for block in blocks for text in aligned(block, colour)]

    def error(self, error: ShapeError, colour: bool) -> str:
        """The node, its operands, and the trail of each dim that clashes."""
        node = error.node
        title = f"{node} can never run: {error.reason}" if node else error.reason
        names = list(node.input_names()) if isinstance(node, Node) else []
        operands = [
            Line(2, [name, str(value)], _VALUE_INKS)
            for name, value in zip_longest(
                names[: len(error.operands)], error.operands, fillvalue=""
            )
        ]
        blocks = [
            [Line(0, [f"error: {title}"], [Ink.ERROR])],
            [heading("operands", 1), *operands] if operands else [],
            list(self._clash(error)),
        ]
        return "\n".join(text for block in blocks for text in aligned(block, colour))

    def _clash(self, error: ShapeError) -> Iterator[Line]:
        """The trail of each dim that clashes, first those that lead to an input."""
        node, tracer = error.node, self.tracer
        if not isinstance(node, Node):
            return
        pairs = zip(tracer.definitions.operands.get(node, []), error.operands, strict=False)
        places = [place for pair in pairs for place in _places_then(*pair)]
        needed = tracer.broken_by_axes(node) if int in map(type, error.clash) else []
        blamed = frozenset().union(*(condition.symbols for condition in needed))
        used: set[Definition] = set()

        def doubt(place: Place) -> tuple[bool, ...]:
            behind = tracer.axes_behind(place)
            # Where the axes to blame are known, any other has the number by chance.
            is_unlikely = bool(behind) if blamed else not behind
            return place.definition in used, blamed.isdisjoint(behind), is_unlikely

        trails: list[tuple[str, list[Place]]] = []
        for item in dict.fromkeys(error.clash):
            same = [place for then, place in places if then == item]
            related = {
                then: place for then, place in places[::-1] if symbols_in(then) & symbols_in(item)
            }
            if same:
                place = min(same, key=doubt)
                if item == 1 and place.definition in used:
                    continue  # the 1 is the rule's own, and this axis has it by chance
                used.add(place.definition)
                trails.append((f"{item} is {place.slot} of {place.definition.name}", [place]))
            elif related:
                title = f"{item} comes from {_listed(list(related)[::-1])}"
                trails.append((title, list(related.values())))

        def is_fixed(starts: list[Place]) -> bool:
            return not any(symbols_in(p.dim) or tracer.axes_behind(p) for p in starts)

        if all(is_fixed(starts) for _, starts in trails):  # such as two element counts
            trails += [
                (f"{place.dim} is {place.slot} of {place.definition.name}", [place])
                for _, place in places
                if not blamed.isdisjoint(tracer.axes_behind(place))
            ]
        for title, starts in sorted(trails, key=lambda trail: is_fixed(trail[1])):
            yield heading(title, 1)
            yield from self._steps(tracer.trail(starts), 2)
        for condition in needed:
            yield heading(f"of the inputs' axes, the node requires {condition}", 1)

    def _steps(self, steps: Sequence[Step], depth: int) -> Iterator[Line]:
        """A long trail keeps its two ends: where it starts, and what came last."""
        hidden = range(MAX_EXPLAINED_STEPS // 3, len(steps) - 2 * MAX_EXPLAINED_STEPS // 3)
        for index, step in enumerate(steps):
            if index not in hidden:
                yield Line(depth, [str(step.place.dim), origin(step)], _STEP_INKS)
                for remark in filter(None, (self.cause(step), _kept(step.kept))):
                    yield Line(depth, ["", remark], [Ink.FAINT])
            elif index == hidden.start:
                yield Line(depth, ["...", counted(len(hidden), "more step")], [Ink.FAINT])

    def cause(self, step: Step) -> str | None:
        """Why nothing better is known, if this is where a dim became unknown."""
        definition, slot, item = step.place
        if failure := self.tracer.failure(definition.node):
            trusted = definition.name in self._result.trusted
            return f"taken on trust from the file, since {failure}" if trusted else failure
        if definition.kind == "input" and slot.part is Part.ELEMENT and symbols_in(item):
            return "it is the input's data; a constant in its place (--set) would help"
        if not self.tracer.is_open(item):
            return None
        if definition.node is None:
            return "it is not declared; declaring its dims (--input) would help"
        prefix = f"{definition.node}: "
        for warning in self._result.warnings:
            if warning.startswith(prefix):
                return warning.removeprefix(prefix)
        if any(parent.dim is UNKNOWN for parent in step.parents):
            return None
        source = self._result.fresh_symbols.get(item)
        if source is not None and source.definition is not None:
            return f"it stands for {source.definition}, which depends on tensor data"
        if source is not None and source.from_float:
            return f"it stands for int({source.from_float}), which no formula of integers gives"
        return "it became unknown here: what is known of the operands does not settle it"


def _cases(value: Value) -> Iterator[Line]:
    cases = cases_of(value)
    if len(cases) > 1:
        yield heading(f"it has {len(cases)} cases, of which the first that holds counts")
        for number, (test, tensor) in enumerate(cases, 1):
            when = f"if {test}" if number < len(cases) else "otherwise"
            yield Line(1, [f"case {number}", str(tensor), when], _VALUE_INKS)


def _places_then(definition: Definition | None, then: Any) -> Iterator[tuple[Any, Place]]:
    """An operand's places, each with its dim as the rule saw it, before later facts changed it."""
    if definition is not None:
        now = slots(definition.value)
        for slot, item in slots(then).items():
            if slot in now:
                yield item, Place(definition, slot, now[slot])


def _statement(place: Place) -> str:
    return f"{place.slot} is {place.dim}"


def maker(definition: Definition) -> str:
    if definition.kind == "region input":
        return f"an input of a region of {definition.node}"
    return str(definition.node or definition.kind)


def origin(step: Step, write: Callable[[Any], str] = str) -> str:
    definition, slot, _ = step.place
    if definition.node is None:
        return f"{slot} of the {definition.kind} {definition.name}"
    parents = ["an unknown" if p.dim is UNKNOWN else write(p.dim) for p in step.parents]
    return maker(definition) + (f", from {_listed(parents)}" if parents else "")


def _kept(nodes: Sequence[Node]) -> str | None:
    if len(nodes) > _MAX_NAMED_NODES:
        return f"passed on by {len(nodes)} nodes, from {nodes[0]} to {nodes[-1]}"
    return f"passed on by {_listed(nodes)}" if nodes else None


def _listed(items: Sequence[object]) -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def resolving_assumptions(
    result: Result, name: str, suspects: list[Any]
) -> Iterator[tuple[Condition, Value]]:
    """Assumptions, with what each makes of a value. `suspects` met where it became unknown."""
    if name not in result.top.values:
        return
    value = result.top.values[name]
    known = [item for item in suspects if symbols_in(item).isdisjoint(result.fresh_symbols)]
    ideas = dict.fromkeys([*_choices(slots(clear_data(value)).values()), *_hunches(known)])
    usable = (
        idea
        for idea in ideas
        if isinstance(idea, Condition)
        and idea.symbols
        and idea.symbols.isdisjoint(result.fresh_symbols)
    )
    offered: set[Value] = set()
    for idea in islice(usable, MAX_TRIED_ASSUMPTIONS):
        if (trial := reanalysed(result, [idea])) is None:
            continue
        found = trial.top.values[name]
        is_better = _vagueness(trial, found) < _vagueness(result, value)
        if is_better and found not in offered:
            offered.add(found)
            yield idea, found


def _choices(dims: Iterable[Any]) -> Iterator[Any]:
    """The conditions that would settle a rank, a conditional or a broadcast."""
    dims = list(dims)
    if tests := [item for item in dims if isinstance(item, Condition)]:
        yield from (all_of(*(~test for test in tests)), tests[0])
    for part in (part for item in dims for part in subformulas(item)):
        if isinstance(part, Select):
            yield from (part.condition, ~part.condition)
        elif isinstance(part, Broadcast):
            yield all_of(*(eq(part.args[0], other) for other in part.args[1:]))


def _hunches(suspects: list[Any]) -> Iterator[Any]:
    """What usually settles a branch, a squeeze, and rounding in floats."""
    for item in suspects:
        if isinstance(item, Condition):
            yield from (item, ~item)
    sizes = [s for s in suspects if isinstance(s, Expr) and all(x.is_size for x in s.symbols)]
    symbols = sorted({symbol for size in sizes for symbol in size.symbols}, key=sort_key)
    small = [le(symbol, ORDINARY_SIZE) for symbol in symbols]
    yield all_of(*(ge(size, 2) for size in sizes))
    yield all_of(*small)
    yield all_of(*small, *(eq(symbol % _ROUND, 0) for symbol in symbols))


def _vagueness(result: Result, value: Value) -> tuple[int, int, int]:
    found = slots(clear_data(value))
    formulas = [item for item in found.values() if isinstance(item, Formula)]
    return (
        sum(slot.part is Part.RANK for slot in found) * MAX_ALTERNATIVES + len(cases_of(value)),
        sum(item is UNKNOWN for item in found.values())
        + sum(not item.symbols.isdisjoint(result.fresh_symbols) for item in formulas),
        sum(map(operator_count, formulas)),
    )
