"""The walk over a graph and its regions, which calls each distinct rule application once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from shapesym.dims import UNKNOWN, ConditionLike, Symbol
from shapesym.dims.parsing import known_condition
from shapesym.engine.graph import Graph, Node, Operand
from shapesym.engine.inputs import declare_inputs
from shapesym.engine.naming import NameUnknowns
from shapesym.engine.registry import Registry
from shapesym.engine.result import GraphResult, Result
from shapesym.engine.rules import Rule
from shapesym.engine.schedule import Scheduler
from shapesym.errors import InputError, LimitError, ShapeError, suggestion
from shapesym.facts import Facts
from shapesym.facts.prover import QUICK
from shapesym.values import Value, free_symbols
from shapesym.values.passes import MapFormulas

_ABSENT = object()


def infer(
    graph: Graph, registry: Registry, assume: Iterable[ConditionLike] = (), strict: bool = False
) -> Result:
    """Infer every value of a graph. Unless `strict`, a bad node is recorded and gives unknowns."""
    assume = [assume] if isinstance(assume, str) else list(assume)
    caches: set[Symbol] = set()
    while True:
        walk = Walk(registry, strict)
        for length in caches:
            walk.facts.note_cache_length(length)
        result = walk.run(graph, assume)
        if not (late := walk.facts.caches_assumed_filled()):
            return result
        caches |= late


class Region:
    """A region as its node's rule gets it. The last run is the one that the analysis keeps."""

    def __init__(self, walk: Walk, graph: Graph) -> None:
        self.graph = graph
        self.result = GraphResult(graph, walk.scheduler.schedule(graph).nodes, {})
        self._walk = walk

    def run(self, *inputs: Value) -> list[Value]:
        """The region's outputs for these inputs, in the current scope of the facts.

        Raises ShapeError if the region cannot run.
        """
        if len(inputs) != len(self.graph.inputs):
            raise InputError(f"a region takes {len(self.graph.inputs)} inputs, not {len(inputs)}")
        self.result = GraphResult(self.graph, self.result.nodes, {})
        self.result, outputs = self._walk.run_region(self.graph, inputs)
        return outputs


class Walk:
    def __init__(self, registry: Registry, strict: bool) -> None:
        self.facts = Facts()
        self.facts.effort = QUICK
        self.scheduler = Scheduler()
        self._registry = registry
        self._strict = strict
        self._rules: dict[tuple[str, int], Rule | None] = {}
        self._visible: dict[Operand, Any] = {"": None}
        self._depth = 0
        # Equal values are one object, so that a rule application is known by its operands' ids.
        self._values: dict[Value, Value] = {}
        self._applications: dict[tuple[Any, ...], tuple[list[Value], tuple[list[object], ...]]] = {}
        self._simplified: dict[int, Value] = {}
        self._simplified_in: object = None
        self._simplify = MapFormulas(self.facts.simplify)
        self._name_unknowns = NameUnknowns(self.facts)
        self._errors: list[ShapeError] = []
        self._warnings: dict[str, None] = {}
        self._without_rule: dict[Node, None] = {}
        self._trusted: dict[str, None] = {}

    def run(self, graph: Graph, assume: Sequence[ConditionLike]) -> Result:
        self.scheduler.whole(graph)
        inputs = declare_inputs(self.facts, graph)
        for assumption in assume:
            _refuse_unknown_symbols(assumption, inputs)
            self.facts.assume(assumption)
        top = self._run_graph(graph, inputs.values())
        missing = Counter(node.op for node in self._without_rule)
        return Result(
            top,
            inputs,
            self.facts.requirements,
            self.facts.assumptions,
            self.facts.fresh_symbols,
            self._errors,
            [*(f"no rule for {op}: its results are unknown" for op in missing), *self._warnings],
            dict(missing),
            list(self._trusted),
        )

    def run_region(self, graph: Graph, inputs: Iterable[Value]) -> tuple[GraphResult, list[Value]]:
        visible, origin = self._visible, self.facts.origin
        own = [*graph.inputs, *graph.constants, *(n for node in graph.nodes for n in node.outputs)]
        shadowed = {name: visible.get(name, _ABSENT) for name in own}
        self._depth += 1
        try:
            result = self._run_graph(graph, inputs)
            return result, [self._current(visible[name]) for name in graph.outputs]
        finally:
            self._depth -= 1
            self.facts.begin(origin)
            for name, outer in shadowed.items():
                if outer is _ABSENT:
                    visible.pop(name, None)
                else:
                    visible[name] = outer

    def _run_graph(self, graph: Graph, inputs: Iterable[Value]) -> GraphResult:
        visible, applications, intern = self._visible, self._applications, self._values.setdefault
        result = GraphResult(graph, self.scheduler.schedule(graph).nodes, {})
        values = result.values
        for name, value in graph.constants.items():
            values[name] = visible[name] = intern(value, value)
        for name, value in zip(graph.inputs, inputs, strict=True):
            values[name] = visible[name] = self._settle(value)
        for node in result.nodes:
            try:
                operands = [id(visible[name]) for name in node.inputs]
            except KeyError:  # a list of operands
                operands = self._nested_ids(node.inputs)
            key = (node.op, node.version, id(node.attributes), len(node.outputs), *operands)
            if node.regions or (known := applications.get(key)) is None:
                outputs = self._infer(node, key, result)
            else:
                outputs, credits = known
                for origins in credits:
                    origins.append(node)
            for name, value in zip(node.outputs, outputs):  # noqa: B905 (hot, and equal anyway)
                if name:
                    values[name] = visible[name] = value
        final = {
            key: self._current(value) for key, value in {id(v): v for v in values.values()}.items()
        }
        result.values = {name: final[id(value)] for name, value in values.items()}
        return result

    def _nested_ids(self, operands: Sequence[Operand]) -> list[Any]:
        return [
            id(self._visible[item]) if isinstance(item, str) else tuple(self._nested_ids(item))
            for item in operands
        ]

    def _operands(self, operands: Sequence[Operand]) -> list[Any]:
        return [
            (self._current(self._visible[item]) if item else None)
            if isinstance(item, str)
            else self._operands(item)
            for item in operands
        ]

    def _infer(self, node: Node, key: tuple[Any, ...], result: GraphResult) -> list[Value]:
        self.facts.begin(node)
        if (node.op, node.version) not in self._rules:
            self._rules[node.op, node.version] = self._registry.find(node.op, node.version)
        if (rule := self._rules[node.op, node.version]) is None:
            return self._take_on_trust(node, result.graph)
        regions = {name: Region(self, graph) for name, graph in node.regions.items()}
        operands: list[Any] = []
        try:
            operands = self._operands(node.inputs)
            outputs = [self._settle(value) for value in rule(self.facts, node, operands, regions)]
        except Exception as error:
            self._report(error, node, operands)
            return [UNKNOWN] * len(node.outputs)
        finally:
            if regions:
                result.regions[node] = {name: region.result for name, region in regions.items()}
        if not regions and (credits := self.facts.effects()) is not None:
            self.facts.remember(self._applications, key, (outputs, credits))
        return outputs

    def _take_on_trust(self, node: Node, graph: Graph) -> list[Value]:
        self._without_rule[node] = None
        declared = [graph.declared.get(name, UNKNOWN) for name in node.outputs]
        for name, value in zip(node.outputs, declared, strict=True):
            if value is not UNKNOWN:
                self._trusted[name] = None
        return [self._settle(value) for value in declared]

    def _report(self, error: Exception, node: Node, operands: list[Any]) -> None:
        if isinstance(error, LimitError):
            self._warnings[f"{node}: {error}, so its results are unknown"] = None
            return
        if isinstance(error, (InputError, ArithmeticError)):
            error = ShapeError(str(error))
        if not isinstance(error, ShapeError):
            # That a rule broke says nothing about the graph, so no region dies of it.
            if self._strict:
                error.add_note(f"in the rule for {node}")
                raise error
            self._warnings[f"{node}: its rule failed ({error!r}), so its results are unknown"] = (
                None
            )
            return
        if error.node is None:
            error.node, error.operands = node, tuple(_flat(operands))
        if self._strict or self._depth:
            raise error
        self._errors.append(error)

    def _current(self, value: Value) -> Value:
        """An interned value, simplified by all that is known by now."""
        if self._simplified_in is not self.facts.state:
            self._simplified, self._simplified_in = {}, self.facts.state
        found = self._simplified.get(id(value))
        if found is None:
            try:
                found = self._simplify(value)
            except ShapeError:  # the facts leave it no value, which its users will report
                found = value
            if found is not value:
                found = self._values.setdefault(found, found)
            self._simplified[id(value)] = self._simplified[id(found)] = found
        return found

    def _settle(self, value: Value) -> Value:
        """A rule's result as the graph holds it: simplified, without unknown sizes, interned."""
        value = self._name_unknowns(self._simplify(value))
        return self._values.setdefault(value, value)


def _flat(operands: list[Any]) -> list[Any]:
    nested = (_flat(item) if isinstance(item, list) else [item] for item in operands)
    return [item for items in nested for item in items if item is not None]


def _refuse_unknown_symbols(assumption: ConditionLike, inputs: dict[str, Value]) -> None:
    known = {symbol.name: symbol for value in inputs.values() for symbol in free_symbols(value)}
    for name in sorted(symbol.name for symbol in known_condition(assumption).symbols):
        if name not in known:
            hint = suggestion(name, known) or f"; the sizes are {', '.join(known) or 'all fixed'}"
            raise InputError(
                f"the assumption `{assumption}` names {name!r}, which no input has{hint}"
            )
