"""The walk over a graph and its regions, which calls each distinct rule application once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from shapesym.dims import FALSE, UNKNOWN, Condition, ConditionLike, Symbol
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import conditions_in
from shapesym.dims.traversal import Substitution, is_total, value_at
from shapesym.engine.graph import Graph, Node, Operand, Scheduler
from shapesym.engine.inputs import SizeNames, assume_of_inputs, declare_inputs, sizes_named
from shapesym.engine.kv_caches import BUILT_IN_OPERATORS, CacheOperators, kv_cache_lengths
from shapesym.engine.result import GraphResult, Result
from shapesym.engine.rules import Registry, Rule
from shapesym.engine.unknowns import ValueTable, prune
from shapesym.errors import InputError, LimitError, ShapeError, ShapeLimitError, UndefinedError
from shapesym.facts import Facts, Statement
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
    cache_operators: CacheOperators = BUILT_IN_OPERATORS,
) -> Result:
    """Infer every value of a graph. Unless `strict`, a bad node is recorded and gives unknowns.

    The sizes that `may_be_empty` are by default the lengths of the graph's KV caches.
    """
    walk = Walk(graph, registry, conditions_in(assume), strict, may_be_empty, cache_operators)
    walk.top.nodes = walk.scheduler.whole(graph)
    walk.visit(walk.top.nodes, walk.top)
    return walk.result()


class Region:
    """A region as its node's rule gets it. The last run is the one that the analysis keeps."""

    def __init__(self, walk: Walk, graph: Graph) -> None:
        self.graph = graph
        self.result = GraphResult(graph, walk.scheduler.schedule(graph).nodes, {})
        self.loop_notes = walk.loop_notes
        self._walk = walk

    def discard(self) -> None:
        """Forget the last run, which turned out not to happen."""
        self.result = GraphResult(self.graph, self.result.nodes, {})

    def run(self, *inputs: Value) -> list[Value]:
        """The region's outputs for these inputs, in the current scope of the facts.

        Raises ShapeError if the region cannot run.
        """
        if len(inputs) != len(self.graph.inputs):
            raise InputError(f"a region takes {len(self.graph.inputs)} inputs, not {len(inputs)}")
        self.discard()
        self.result, outputs = self._walk.run_region(self.graph, inputs)
        return outputs


class _Application(NamedTuple):
    outputs: list[Value]
    origin_lists: tuple[list[object], ...]  # the origins of each condition that the rule stated
    node: Node  # keeps alive the attributes, whose id is part of the key


class Walk:
    """Visits nodes, each after those it uses."""

    def __init__(
        self,
        graph: Graph,
        registry: Registry,
        assume: Sequence[ConditionLike],
        strict: bool,
        may_be_empty: SizeNames | None,
        cache_operators: CacheOperators = BUILT_IN_OPERATORS,
    ) -> None:
        if not isinstance(graph, Graph):
            raise TypeError(f"this takes a Graph, not a {type(graph).__name__}; see shapesym.onnx")
        self.facts = Facts(effort=QUICK)
        self.scheduler = Scheduler()
        self.problems = Problems(strict)
        self.table = ValueTable(self.facts)
        self.loop_notes: dict[Graph, Any] = {}  # what the loops being solved found, by body
        self._registry = registry
        self._rules: dict[tuple[str, int], Rule | None] = {}
        self._applications: dict[tuple[Any, ...], _Application] = {}
        # Results with fresh symbols, by the names of the operands that determine them.
        self.common_subexpressions: dict[tuple[Any, ...] | None, _Application] = {}
        self._visible: dict[Operand, Any] = {"": None}
        self._depth = 0
        self._inputs = declare_inputs(self.facts, graph)
        if may_be_empty is None:
            may_be_empty = kv_cache_lengths(graph, cache_operators)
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
            [*self.problems.warnings(), *emptiness_warnings(requirements, self.facts)],
            self.problems.missing_rules(),
            self.problems.trusted(),
            self._registry,
            self.may_be_empty,
        )
        prune(result, self.table)
        return result

    def _enter(self, graph: Graph, inputs: Iterable[Value]) -> GraphResult:
        found = GraphResult(graph, [], {})
        self.define(graph.constants, found)
        self.define(dict(zip(graph.inputs, map(self.table.settle, inputs), strict=True)), found)
        return found

    def define(self, values: dict[str, Value], found: GraphResult) -> None:
        interned = self.table.intern_all(values)
        found.values.update(interned)
        self._visible.update(interned.items())

    def run_region(self, graph: Graph, inputs: Iterable[Value]) -> tuple[GraphResult, list[Value]]:
        visible, origin = self._visible, self.facts.origin
        own = [*graph.inputs, *graph.constants, *(n for node in graph.nodes for n in node.outputs)]
        shadowed = {name: visible.get(name, _ABSENT) for name in own}
        self._depth += 1
        try:
            found = self._enter(graph, inputs)
            found.nodes = self.scheduler.schedule(graph).nodes
            self.visit(found.nodes, found)
            found.values = self.table.all_current(found.values)
            return found, [self.table.current(visible[name]) for name in graph.outputs]
        finally:
            self._depth -= 1
            self.facts.origin = origin
            for name, outer in shadowed.items():
                if outer is _ABSENT:
                    visible.pop(name, None)
                else:
                    visible[name] = outer

    def visit(self, nodes: Iterable[Node], found: GraphResult) -> None:
        visible, values, applications = self._visible, found.values, self._applications
        for node in nodes:
            try:
                operands = [id(visible[name]) for name in node.inputs]
            except (KeyError, TypeError):  # a list of operands
                operands = self._nested_ids(node.inputs)
            key = (node.op, node.version, id(node.attributes), len(node.outputs), *operands)
            if node.regions or (known := applications.get(key)) is None:
                outputs = self._apply(node, key, found)
            else:
                outputs, origin_lists, _ = known
                for origins in origin_lists:
                    origins.append(node)
            for name, value in zip(node.outputs, outputs):  # noqa: B905 (hot, and equal anyway)
                if name:
                    values[name] = visible[name] = value

    def _nested_ids(self, operands: Sequence[Operand]) -> list[Any]:
        return [
            tuple(self._nested_ids(item))
            if isinstance(item, (list, tuple))
            else id(self._visible[item or ""])
            for item in operands
        ]

    def _operands(self, operands: Sequence[Operand]) -> list[Any]:
        return [
            self._operands(item)
            if isinstance(item, (list, tuple))
            else (self.table.current(self._visible[item]) if item else None)
            for item in operands
        ]

    def _apply(self, node: Node, key: tuple[Any, ...], found: GraphResult) -> list[Value]:
        self.facts.origin = node
        if (node.op, node.version) not in self._rules:
            self._rules[node.op, node.version] = self._registry.find(node.op, node.version)
        if (rule := self._rules[node.op, node.version]) is None:
            return self._take_on_trust(node, found.graph)
        expression = (*key[:4], found, *node.inputs) if rule.deterministic else None
        if expression in self.common_subexpressions:
            return self.common_subexpressions[expression].outputs
        regions = {name: Region(self, graph) for name, graph in node.regions.items()}
        operands = self._operands(node.inputs)
        fresh_count = len(self.facts.fresh_symbols)
        try:
            outputs = list(map(self.table.settle, rule(self.facts, node, operands, regions)))
        except Exception as error:
            self.problems.report(error, node, operands, in_region=self._depth > 0)
            return [UNKNOWN] * len(node.outputs)
        finally:
            if regions:
                found.regions[node] = {name: region.result for name, region in regions.items()}
        if not regions:  # the result rests on the facts so far, and ends with their scope
            remember = self.facts.remember
            application = _Application(outputs, self.facts.origin_lists(), node)
            if len(self.facts.fresh_symbols) == fresh_count:
                remember(self._applications, key, application)
            elif expression:
                remember(self.common_subexpressions, expression, application)
        return outputs

    def _take_on_trust(self, node: Node, graph: Graph) -> list[Value]:
        declared = [(name, graph.declared.get(name, UNKNOWN)) for name in node.outputs]
        self.problems.without_rule[node] = [name for name, v in declared if v is not UNKNOWN]
        return [self.table.settle(self._kept_apart(value)) for _, value in declared]

    def _kept_apart(self, declared: Value) -> Value:
        """A declared value without symbols that would be taken for others."""
        facts = self.facts

        def is_ambiguous(symbol: Symbol) -> bool:
            # A name that a region brings in may stand for another size each time that it runs.
            return symbol in facts.fresh_symbols or (
                self._depth > 0 and not facts.is_input_size(symbol)
            )

        kept = forget(declared, is_ambiguous)
        facts.reserve(free_symbols(kept))
        return kept


class Problems:
    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self.errors: dict[Node, ShapeError] = {}
        self.failures: dict[Node, str] = {}
        self.without_rule: dict[Node, list[str]] = {}  # with the outputs that were taken on trust

    def report(self, error: Exception, node: Node, operands: list[Any], in_region: bool) -> None:
        """Record what a node's rule raised, or raise it again if the walk must not go on."""
        if isinstance(error, ShapeLimitError):
            raise ShapeLimitError(f"{node}: {error}") from None
        # A malformed node says nothing about sizes, so its region is not dead for it.
        kills_region = in_region and not isinstance(error, InputError)
        if self._strict and in_region and not kills_region:
            raise InputError(f"{node}: {error}")
        if isinstance(error, (InputError, UndefinedError)):
            error = ShapeError(str(error))
        if isinstance(error, ShapeError):
            if error.node is None:
                error.node, error.operands = node, tuple(_flat(operands))
            if self._strict or kills_region:
                raise error
            self.errors[node] = error
        elif isinstance(error, LimitError):
            self.failures[node] = str(error)
        elif self._strict:
            error.add_note(f"in the rule for {node}")
            raise error
        else:  # that a rule broke says nothing about the graph, so no region dies of it
            self.failures[node] = f"its rule failed with {error!r}"

    def forget(self, node: Node) -> None:
        for table in (self.errors, self.failures, self.without_rule):
            table.pop(node, None)

    def missing_rules(self) -> dict[str, int]:
        return dict(Counter(node.op for node in self.without_rule))

    def trusted(self) -> list[str]:
        return [name for names in self.without_rule.values() for name in names]

    def warnings(self) -> list[str]:
        trusted = {node.op for node, names in self.without_rule.items() if names}
        return [
            *(
                f"no rule for {op}: its results are unknown" + ", or as declared" * (op in trusted)
                for op in self.missing_rules()
            ),
            *(f"{node}: {why}, so its results are unknown" for node, why in self.failures.items()),
        ]


def emptiness_warnings(requirements: Iterable[Statement], facts: Facts) -> Iterator[str]:
    """One for each requirement that only empty inputs meet, which is most often a mistake."""
    for statement in requirements:
        needed, sizes = statement.condition, statement.condition.symbols
        if not is_total(needed) or not all(map(facts.is_input_size, sizes)):
            continue
        if value_at(needed, {size.name: 1 for size in sizes}):
            continue
        with suppress(LimitError):
            if Substitution({size: size + 1 for size in sizes})(needed) is FALSE:
                yield f"{statement.origin} runs only if {' or '.join(sorted(map(str, sizes)))} is 0"


def _flat(operands: list[Any]) -> Iterator[Any]:
    for operand in operands:
        if isinstance(operand, list):
            yield from _flat(operand)
        elif operand is not None:
            yield operand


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
