"""What holds for all nodes of an edited graph: its inputs, its KV caches, the user's statements."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from typing import NamedTuple

from shapesym.dims import Condition, ConditionLike, Dim, Symbol
from shapesym.dims.parsing import assumption, known_condition
from shapesym.engine.graph import Graph, Node
from shapesym.engine.incremental.inference import Inference
from shapesym.engine.incremental.premises import Kind, Premise, PremiseSet, Symbols, state
from shapesym.engine.incremental.rule_cache import RuleCache
from shapesym.engine.incremental.use_def import Changes, UseDef
from shapesym.engine.inputs import (
    SizeNames,
    name_inputs,
    no_such_size,
    non_negative_sizes,
    sizes_named,
    with_element_types,
)
from shapesym.engine.kv_caches import kv_cache_lengths
from shapesym.engine.result import GraphResult, Result
from shapesym.engine.rules import Registry
from shapesym.engine.unknowns import NameUnknowns, pruned_alone
from shapesym.engine.walk import GraphWalk
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.values import Value, clear_data, free_symbols, simplify, substitute
from shapesym.values.comparisons import dim_pairs


class _Statement(NamedTuple):
    """What the user assumed or required, or kept of a node."""

    condition: Condition
    kind: Kind
    origin: str | None = None

    def tell(self, facts: Facts) -> None:
        facts.origin = self.origin
        if self.kind is Kind.ASSUMED:
            facts.assume(self.condition)
        else:
            facts.require(self.condition)


class Context:
    """Brings an `Inference` up to date before each question, and answers for the whole graph."""

    def __init__(
        self, graph: Graph, registry: Registry, strict: bool, may_be_empty: SizeNames | None
    ) -> None:
        self.chains = UseDef(graph)
        self._graph, self._registry, self._strict = graph, registry, strict
        self._rules = RuleCache(registry)
        self._inference = Inference(self.chains, self._rules, strict)
        self._may_be_empty = (
            list(may_be_empty) if isinstance(may_be_empty, Iterator) else may_be_empty
        )
        self._cache_paths: set[str] = set()  # the values that the search for KV caches visited
        self._named: tuple[dict[str, Value], list[Symbol], set[Symbol]] = {}, [], set()
        self._statements: dict[_Statement, None] = {}
        self._makers: set[int] = set()  # of the fresh symbols in those
        self._facts = Facts()
        self._facts_key: object = None  # what they were built from
        self._facts_state: object = None
        self._result: Result | None = None

    def catch_up(self) -> None:
        """Take in all edits. If that raises, the next call starts over."""
        chains, inference = self.chains, self._inference
        chains.sync()
        if changes := chains.changes:
            self._result = None
            inference.nodes_changed(changes.nodes)
            inference.sources_changed(changes.sources)
            chains.check()
            symbols_changed = self._update_symbols(changes)
            if symbols_changed or (self._makers and not self._makers <= {*chains.numbers.values()}):
                changes.inputs = True
                self._restate()
            inference.link_bound_symbols()
            chains.changes = Changes()

    def _settled(self) -> Inference:
        self.catch_up()
        self._inference.settle()
        return self._inference

    def _update_symbols(self, changes: Changes) -> bool:
        """Name the inputs' sizes and find those that may be empty, if an edit bears on that."""
        may_be_empty = self._inference.symbols.may_be_empty
        if changes.inputs:
            inputs, in_order, generated = name_inputs(self._graph)
            self._named = _with_vectors_named(inputs), in_order, generated
        inputs, in_order, generated = self._named
        if self._may_be_empty is not None:
            if changes.inputs:
                may_be_empty = sizes_named(self._may_be_empty, inputs)
        elif self._may_change_caches(changes):
            visited: set[str] = set()
            lengths = kv_cache_lengths(
                self._graph, producers=self.chains.producers, visited=visited
            )
            may_be_empty, self._cache_paths = frozenset(lengths), visited
        if not changes.inputs and may_be_empty == self._inference.symbols.may_be_empty:
            return False
        self._inference.set_inputs(inputs, Symbols(in_order, generated, may_be_empty))
        return True

    def _may_change_caches(self, changes: Changes) -> bool:
        names = [*changes.sources, *(name for node in changes.nodes for name in node.outputs)]
        return changes.inputs or changes.outputs or not self._cache_paths.isdisjoint(names)

    # Statements

    def add(self, source: ConditionLike, kind: Kind) -> None:
        """Take a condition of the user's. Raises if it contradicts the earlier ones."""
        self.catch_up()
        inputs = self._inference.symbols.inputs
        signed = frozenset(symbol.name for symbol in inputs if symbol.is_declared_signed)
        stated = (assumption if kind is Kind.ASSUMED else known_condition)(source, signed)
        stated = with_element_types(stated, inputs)
        for symbol in sorted(stated.symbols, key=str):
            if not self._exists(symbol):
                raise no_such_size(f"`{source}`", symbol.name, [known.name for known in inputs])
        self._add(_Statement(stated, kind))

    def stated_by(self, node: Node) -> list[_Statement]:
        """The requirements of a node of the top level, and the assumptions that it chose."""
        inference = self._settled()
        premises = inference.table.members(inference.stated_alone(node))
        return [
            _Statement(p.condition, p.kind, str(node)) for p in premises if p.kind != Kind.LEARNT
        ]

    def keep(self, statements: list[_Statement]) -> None:
        """Make what `stated_by` gave hold for good, as far as its symbols are still there."""
        for statement in statements:
            if all(map(self._exists, statement.condition.symbols)):
                with suppress(InputError, ShapeError):  # the node could not run
                    self._add(statement)

    def _exists(self, symbol: Symbol) -> bool:
        symbols = self._inference.symbols
        if symbol in symbols.inputs:
            return True
        return (
            maker := symbols.maker(symbol)
        ) is not None and maker in self.chains.numbers.values()

    def _add(self, statement: _Statement) -> None:
        if statement in self._statements:
            return
        inference = self._inference
        inference.set_given(inference.given | self._premises_of(statement, inference.given))
        self._statements[statement], self._result = None, None
        self._makers.update(self._makers_in(statement))

    def _makers_in(self, statement: _Statement) -> set[int]:
        makers = map(self._inference.symbols.maker, statement.condition.symbols)
        return {maker for maker in makers if maker is not None}

    def _premises_of(self, statement: _Statement, given: PremiseSet) -> PremiseSet:
        facts = self._inference.facts_about(statement.condition.symbols, given)
        statement.tell(facts)
        return self._inference.table.set_of(facts.additions())

    def _restate(self) -> None:
        """Find what is given anew. A statement lapses with any of its symbols."""
        sizes = non_negative_sizes(self._named[0])
        given = self._inference.table.set_of(Premise(c, Kind.LEARNT, c.symbols) for c in sizes)
        self._statements = {
            s: None for s in self._statements if all(map(self._exists, s.condition.symbols))
        }
        self._makers = set().union(*map(self._makers_in, self._statements))
        for statement in self._statements:
            given |= self._premises_of(statement, given)
        self._inference.set_given(given)

    # Questions

    def value(self, name: str) -> Value:
        """A value of the top level."""
        inference = self._settled()
        producer = self.chains.producers.get(name)
        return self.shown(
            inference.entry(producer).values[name] if producer else inference.source(name)
        )

    def shown(self, value: Value) -> Value:
        """A value simplified by what is given, without the symbols that only tie data together."""
        inference, symbols = self._inference, free_symbols(value)
        if inference.table.nearest(symbols, inference.given)[0]:
            with suppress(ShapeError):  # the graph cannot run
                value = simplify(value, inference.facts_about(symbols, inference.given))
        fresh = {symbol for symbol in symbols if inference.symbols.maker(symbol) is not None}
        return pruned_alone(value, fresh) if fresh else value

    def regions(self, nodes: list[Node]) -> GraphResult:
        """The results of the regions of some nodes of the top level."""
        inference = self._settled()
        regions = {node: dict(inference.entry(node).outcome.regions) for node in nodes}
        return GraphResult(Graph(nodes=nodes), nodes, {}, regions)

    def facts(self) -> Facts:
        """What is given, and what any node states."""
        inference = self._settled()
        stated, symbols = inference.all_stated(), inference.symbols
        if self._facts_key != (stated, symbols) or self._facts.state is not self._facts_state:
            facts, premises = Facts(), inference.table.members(stated)
            mentioned = (premise.condition.symbols for premise in premises)
            symbols.declare(facts, frozenset(symbols.inputs).union(*mentioned))
            facts.label_fresh_symbols("_own")  # those of a caller must not look like a node's
            state(facts, premises)
            self._facts, self._facts_key, self._facts_state = facts, (stated, symbols), facts.state
        return self._facts

    def result(self) -> Result:
        """A walk over the whole graph, in which a node has the facts of all the nodes before it."""
        self.catch_up()
        if self._result is None:
            self._result = self._walk_all()
        return self._result

    def _walk_all(self) -> Result:
        early = [statement for statement in self._statements if not self._makers_in(statement)]
        assumed = [statement.condition for statement in early if statement.kind is Kind.ASSUMED]
        may_be_empty = self._inference.symbols.may_be_empty
        walk = GraphWalk(self._graph, self._rules, assumed, self._strict, may_be_empty)
        for statement in early:
            if statement.kind is Kind.REQUIRED:
                statement.tell(walk.facts)
        walk.top.nodes = walk.scheduler.whole(self._graph)
        for node in walk.top.nodes:
            walk.facts.label_fresh_symbols(str(self.chains.numbers[node]))
            walk.visit([node], walk.top)
        if self._makers:
            self._tell_of_fresh_symbols(walk)
        result = walk.result()
        result.registry = self._registry
        for found in result.top.with_regions():  # later edits must leave the result as it is
            found.nodes, found.graph = list(found.nodes), _copy_of(found.graph)
        return result

    def _tell_of_fresh_symbols(self, walk: GraphWalk) -> None:
        """The whole walk may know more of a node's results, so sizes are matched by position."""
        inference = self._settled()
        makers = {n: node for node, n in self.chains.numbers.items() if n in self._makers}
        dims: dict[Symbol, Dim] = {}
        for node in makers.values():
            for name in filter(None, node.outputs):
                with suppress(ShapeError):
                    pairs = dim_pairs(inference.entry(node).values[name], walk.top.values[name])
                    dims.update((own, dim) for own, dim in pairs if isinstance(own, Symbol))
        for statement in self._statements:
            fresh = statement.condition.symbols.difference(inference.symbols.inputs)
            if fresh and fresh <= dims.keys():
                stated = substitute(statement.condition, {symbol: dims[symbol] for symbol in fresh})
                try:
                    if isinstance(stated, Condition):
                        statement._replace(condition=stated).tell(walk.facts)
                except (InputError, ShapeError) as error:
                    node = makers[max(self._makers_in(statement))]
                    walk.problems.report(error, node, [], in_region=False)


def _with_vectors_named(inputs: dict[str, Value]) -> dict[str, Value]:
    """Name unknown shapes and contents once, so that all users of an input agree on them."""
    facts = Facts()
    name_unknowns, named = NameUnknowns(facts), dict(inputs)
    for position, (name, value) in enumerate(inputs.items()):
        # A size that is a formula of data gets its name from a node, along with its definition.
        if all(symbol.is_size for symbol in free_symbols(clear_data(value))):
            facts.label_fresh_symbols(f"_{position}")
            named[name] = name_unknowns(value)
    return named


def _copy_of(graph: Graph) -> Graph:
    copied = copy(graph)
    for name, part in vars(graph).items():
        if isinstance(part, (list, dict, set)):
            setattr(copied, name, part.copy())
    return copied
