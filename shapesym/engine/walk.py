"""The walk over a graph and its regions, which calls each distinct rule application once."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

from shapesym.dims import UNKNOWN, Condition, ConditionLike, Dim, Symbol
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import conditions_in
from shapesym.engine.bindings import (
    MATCH_CAST,
    Bindings,
    bound,
    constrain,
    declared_types,
    match_cast,
    with_bound_attributes,
)
from shapesym.engine.control_flow.guards import apply_by_cases, guarded_among
from shapesym.engine.control_flow.regions import Region
from shapesym.engine.graph import Graph, Node, Operand, Scheduler, flattened, require_graph
from shapesym.engine.input_values import Values, with_values
from shapesym.engine.inputs import SizeNames, assume_of_inputs, declare_inputs, sizes_named
from shapesym.engine.kv_caches import kv_cache_lengths
from shapesym.engine.masks import MaskCounts, is_mask
from shapesym.engine.premises import under_premises
from shapesym.engine.problems import Problems, emptiness_warnings
from shapesym.engine.result import GraphResult, Result
from shapesym.engine.rules import Registry, Rule
from shapesym.engine.unknowns import ValueTable, prune
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.limits import QUICK
from shapesym.values import Value, free_symbols
from shapesym.values.passes import forget

_ABSENT = object()


def infer(
    graph: Graph,
    registry: Registry,
    assume: Iterable[ConditionLike] = (),
    strict: bool = False,
    may_be_empty: SizeNames | None = None,
    values: Values | None = None,
) -> Result:
    """Infer every value of a graph. Unless `strict`, a bad node is recorded and gives unknowns.

    The sizes that `may_be_empty` are by default the lengths of the graph's KV caches.
    """
    graph, implied = with_values(graph, values)
    walk = GraphWalk(graph, registry, [*conditions_in(assume), *implied], strict, may_be_empty)
    walk.top.nodes = walk.scheduler.whole(graph)
    walk.visit(walk.top.nodes, walk.top)
    return walk.result()


# A rule's results, the origins of each condition that it stated, and the node, which keeps alive
# the attributes, whose id is part of the key. A named tuple would unpack slower.
_Application: TypeAlias = tuple[list[Value], tuple[list[object], ...], Node]


class Walk:
    """Visits nodes, each after those it uses."""

    def __init__(
        self, facts: Facts, registry: Registry, strict: bool, input_symbols: Container[Symbol]
    ) -> None:
        self.facts = facts
        self.scheduler = Scheduler()
        self.problems = Problems(strict)
        self.table = ValueTable(facts)
        self.bindings: Bindings = {}  # what declared types have bound; replaced, never changed
        self.loop_notes: dict[Graph, Any] = {}  # what the loops being solved found, by body
        self._registry, self._input_symbols = registry, input_symbols
        self._rules: dict[tuple[str, int], Rule | None] = {}
        self._fresh = facts.fresh_symbols
        self._applications: dict[tuple[Any, ...], _Application] = {}
        # Results with fresh symbols, by the names of the operands that determine them.
        self._common_subexpressions: dict[tuple[Any, ...], _Application] = {}
        self._visible: dict[Operand, Any] = {"": None}
        # No method, which `_masks` would tie into a cycle that keeps the whole graph alive.
        self._operands = partial(_current_operands, self.table, self._visible)
        self._masks = MaskCounts(facts, registry, self._operands)
        self._depth = 0

    def _enter(self, graph: Graph, inputs: Iterable[Value]) -> GraphResult:
        found = GraphResult(graph, [], {})
        self.define(bound(graph.constants, self.bindings), found)
        self.define(dict(zip(graph.inputs, map(self.table.settle, inputs), strict=True)), found)
        return found

    def define(self, values: dict[str, Value], found: GraphResult) -> None:
        interned = self.table.intern_all(values)
        found.values.update(interned)
        self._visible.update(interned.items())

    def run_region(
        self, graph: Graph, inputs: Sequence[Value], is_call: bool
    ) -> tuple[GraphResult, list[Value]]:
        visible, origin = self._visible, self.facts.origin
        environment = self.bindings, self._applications
        shadowed = {name: visible.get(name, _ABSENT) for name in graph.names()}
        self._depth += 1
        try:
            found = self._enter(graph, self._pass(graph, inputs) if is_call else inputs)
            found.nodes = self.scheduler.schedule(graph).nodes
            self.visit(found.nodes, found)
            found.values = self.table.all_current(found.values)
            return found, [self.table.current(visible[name]) for name in graph.outputs]
        finally:
            self._depth -= 1
            self.facts.origin = origin
            self.bindings, self._applications = environment
            for name, outer in shadowed.items():
                if outer is _ABSENT:
                    visible.pop(name, None)
                else:
                    visible[name] = outer

    def _pass(self, callee: Graph, arguments: Sequence[Value]) -> list[Value]:
        """Check a call's arguments against the parameters' types, and bind their symbols."""
        passed: list[Value] = []
        own: dict[Symbol, Dim] = {}
        for (name, declared), argument in zip(callee.inputs.items(), arguments, strict=True):
            new = free_symbols(declared) - own.keys()
            argument = match_cast(self.facts, argument, to=declared)
            value, found = constrain(
                self.facts, argument, declared, own, new, self.table.settle, f"the argument {name}"
            )
            passed.append(value)
            own |= found
        self.bind(own)
        return passed

    def bind(self, bindings: Bindings) -> None:
        if bindings:
            self.bindings = {**self.bindings, **bindings}
            self._applications = {}  # the same attributes may now mean something else

    def visit(self, nodes: Iterable[Node], found: GraphResult) -> None:
        visible, values, applications = self._visible, found.values, self._applications
        types = found.graph.types
        for node in nodes:  # the hot loop, in which a comprehension or a `zip` costs a third more
            names = node.outputs
            parts: list[Any] = [node.op, node.version, id(node.attributes), len(names)]
            try:
                for name in node.inputs:
                    parts.append(id(visible[name]))
            except (KeyError, TypeError):  # a list of operands
                parts[4:] = self._nested_ids(node.inputs)
            if types:
                parts += map(types.get, names)
            if (known := applications.get(key := tuple(parts))) is None or node.regions:
                outputs = self._apply(node, key, found)
                applications = self._applications
            else:
                outputs, origin_lists, _ = known
                for origins in origin_lists:
                    origins.append(node)
            if len(names) == 1 and (only := names[0]):
                values[only] = visible[only] = outputs[0]
                continue
            for name, value in zip(names, outputs, strict=False):
                if name:
                    values[name] = visible[name] = value

    def _nested_ids(self, operands: Sequence[Operand]) -> list[Any]:
        return [
            tuple(self._nested_ids(item))
            if isinstance(item, (list, tuple))
            else id(self._visible[item or ""])
            for item in operands
        ]

    def _apply(self, node: Node, key: tuple[Any, ...], found: GraphResult) -> list[Value]:
        facts, graph, bindings = self.facts, found.graph, self.bindings
        facts.origin = node
        if (rule := self._rules.get(operator := (node.op, node.version))) is None:
            rule = self._rules[operator] = self._registry.find(*operator)
        expression = (*key, found, *node.inputs) if rule and rule.deterministic else None
        if expression and expression in self._common_subexpressions:
            return self._common_subexpressions[expression][0]
        regions = {}
        if rule and node.regions:
            regions = {name: Region(self, region) for name, region in node.regions.items()}
        operands = self._operands(node.inputs)
        fresh_count = len(self._fresh)
        has_mask = expression is not None and any(map(is_mask, flattened(operands)))
        try:
            if rule is None:
                outputs = self._take_on_trust(node, graph)
            else:
                seen = with_bound_attributes(node, rule, bindings) if bindings else node
                if has_mask:
                    operands = self._masks.counted(seen, operands, found)
                if self.table.has_guarded and not regions and guarded_among(operands):
                    apply = partial(rule, facts, seen, regions=regions)
                    outputs = apply_by_cases(facts, apply, operands)
                else:
                    outputs = rule(facts, seen, operands, regions)
            if graph.types or node.op == MATCH_CAST:
                outputs = self._as_declared(node, graph, outputs)
            outputs = [*map(self.table.settle, outputs)]
        except Exception as error:
            self.problems.report(error, node, operands, in_region=self._depth > 0)
            return [UNKNOWN] * len(node.outputs)
        finally:
            if regions:
                found.regions[node] = {name: region.result for name, region in regions.items()}
        if rule and not regions and self.bindings is bindings:
            # The result rests on the facts so far, and ends with their scope.
            application = outputs, facts.origin_lists(), node
            if len(self._fresh) == fresh_count and not has_mask:
                facts.remember(self._applications, key, application)
            elif expression:
                facts.remember(self._common_subexpressions, expression, application)
        return outputs

    def _as_declared(self, node: Node, graph: Graph, outputs: list[Value]) -> list[Value]:
        facts, outputs = self.facts, list(outputs)
        for index, declared in declared_types(node, graph):
            known = self._input_symbols, self.bindings, facts.fresh_symbols
            new = [s for s in free_symbols(declared) if not any(s in table for table in known)]
            outputs[index], found = constrain(
                facts, outputs[index], declared, self.bindings, new, self.table.settle
            )
            self.bind(found)
        return outputs

    def _take_on_trust(self, node: Node, graph: Graph) -> list[Value]:
        declared = [(name, graph.declared.get(name, UNKNOWN)) for name in node.outputs]
        self.problems.without_rule[node] = [name for name, v in declared if v is not UNKNOWN]
        values = [self._kept_apart(value) for _, value in declared]
        if graph.premises and self.problems.without_rule[node]:
            names = [name for name in node.input_names() if name in graph.declared]
            operands = [(self.table.current(self._visible[x]), graph.declared[x]) for x in names]
            return under_premises(self.facts, graph.premises, operands, values)
        return values

    def _kept_apart(self, declared: Value) -> Value:
        """A declared value without symbols that would be taken for others."""
        facts = self.facts

        def is_ambiguous(symbol: Symbol) -> bool:
            # A name that a region brings in may stand for another size each time that it runs.
            is_new = not facts.is_input_size(symbol) and symbol not in self.bindings
            return symbol in facts.fresh_symbols or (is_new and self._depth > 0)

        kept = forget(declared, is_ambiguous)
        facts.reserve(free_symbols(kept))
        result: Value = bound(kept, self.bindings)
        return result


def _current_operands(
    table: ValueTable, visible: dict[Operand, Any], operands: Sequence[Operand]
) -> list[Any]:
    found: list[Any] = []
    for item in operands:
        if isinstance(item, str) or item is None:
            found.append(table.current(visible[item]) if item else None)
        else:
            found.append(_current_operands(table, visible, item))
    return found


class GraphWalk(Walk):
    """A walk over a whole graph, which starts from its inputs and the user's assumptions."""

    def __init__(
        self,
        graph: Graph,
        registry: Registry,
        assume: Sequence[ConditionLike],
        strict: bool,
        may_be_empty: SizeNames | None,
    ) -> None:
        require_graph(graph)
        facts = Facts(effort=QUICK)
        self._inputs, symbols = declare_inputs(facts, graph)
        super().__init__(facts, registry, strict, frozenset(symbols))
        if may_be_empty is None:
            may_be_empty = kv_cache_lengths(graph)
        self.may_be_empty = sizes_named(may_be_empty, self._inputs)
        for size in sorted(self.may_be_empty, key=sort_key):
            self.facts.allow_empty(size)
        assume_of_inputs(self.facts, assume, self._inputs)
        self.top = self._enter(graph, self._inputs.values())

    def result(self) -> Result:
        top, requirements = self.top, self.facts.requirements
        result = Result(
            GraphResult(
                top.graph, top.nodes, self.table.all_current(top.values), dict(top.regions)
            ),
            self._inputs,
            requirements,
            self.facts.assumptions,
            dict(self.facts.fresh_symbols),
            list(self.problems.errors.values()),
            [
                *self.problems.warnings(),
                *self.facts.warnings,
                *emptiness_warnings(requirements, self.facts),
            ],
            self.problems.missing_rules(),
            self.problems.trusted(),
            self._registry,
            self.may_be_empty,
            self.bindings,
        )
        prune(result, self.table)
        return result


def reanalysed(result: Result, assumptions: Iterable[Condition]) -> Result | None:
    """None if the rules are not at hand, as for a loaded dump, or the graph then cannot run."""
    if result.registry is None:
        return None
    given = [statement.condition for statement in result.assumptions if not statement.origins]
    try:
        trial = infer(
            result.top.graph,
            result.registry,
            [*given, *assumptions],
            may_be_empty=result.may_be_empty,
        )
    except (InputError, LimitError, ShapeError):
        return None
    return trial if len(trial.errors) <= len(result.errors) else None
