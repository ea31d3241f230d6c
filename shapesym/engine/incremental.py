"""Inference on demand, for a graph that is being edited."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy

from shapesym.dims import ConditionLike
from shapesym.dims.parsing import conditions_in
from shapesym.engine.graph import Graph, Node, in_dependency_order
from shapesym.engine.inputs import SizeNames
from shapesym.engine.journal import Journal
from shapesym.engine.kv_caches import kv_cache_lengths
from shapesym.engine.result import Result
from shapesym.engine.rules import Registry
from shapesym.engine.unknowns import pruned_alone
from shapesym.engine.walk import Walk
from shapesym.errors import InputError
from shapesym.text import suggestion
from shapesym.values import Value


class IncrementalWalk:
    """Infers only what a question needs, and after an edit only what the edit can change."""

    def __init__(
        self,
        graph: Graph,
        registry: Registry,
        assume: Iterable[ConditionLike],
        strict: bool,
        may_be_empty: SizeNames | None,
    ) -> None:
        self.graph = graph
        self._journal = Journal(registry)
        self._assume, self._strict = conditions_in(assume), strict
        self._may_be_empty = (
            list(may_be_empty) if isinstance(may_be_empty, Iterator) else may_be_empty
        )
        self._producers: dict[str, Node] = {}
        self._indexed = 0
        self._restart()

    def _restart(self) -> None:
        """Withdraw all that rules have stated. The journal states again what still stands."""
        self._walk = Walk(self.graph, self._journal, self._assume, self._strict, self._may_be_empty)
        self._users: dict[str, list[Node]] = {}
        self._has_effects: dict[Node, bool] = {}  # for each node that was visited
        self._inputs, self._constant_count = dict(self.graph.inputs), len(self.graph.constants)

    def _catch_up(self) -> None:
        """Take in what was added to the graph."""
        for node in self.graph.nodes[self._indexed :]:
            self._index(node)
            self._indexed += 1
        if self._inputs != self.graph.inputs:
            self._restart()
        elif added := len(self.graph.constants) - self._constant_count:
            latest = zip(reversed(self.graph.constants.items()), range(added), strict=False)
            self._walk.define({name: value for (name, value), _ in latest}, self._walk.top)
            self._constant_count += added

    def _index(self, node: Node, replaced: Node | None = None) -> None:
        for name in filter(None, node.outputs):
            if self._producers.get(name, replaced) is not replaced or (
                name in self.graph.inputs or name in self.graph.constants
            ):
                raise InputError(f"the value {name!r} is defined twice")
        self._producers.update((name, node) for name in node.outputs if name)

    def defines(self, name: object) -> bool:
        self._catch_up()
        return name in self._producers or name in self._walk.top.values

    def producer(self, name: str) -> Node:
        self._catch_up()
        if name not in self._producers:
            raise InputError(f"no node computes {name!r}{suggestion(name, self._producers)}")
        return self._producers[name]

    def value(self, name: str) -> Value:
        self._catch_up()
        if name not in self._walk.top.values:
            self._infer([self.producer(name)])
        value = self._walk.table.current(self._walk.top.values[name])
        return pruned_alone(value, self._walk.facts.fresh_symbols)

    def result(self) -> Result:
        self._catch_up()
        if self._may_be_empty is None and kv_cache_lengths(self.graph) != self._walk.may_be_empty:
            self._restart()
        self._infer(self.graph.nodes)
        self._walk.top.nodes = list(self._walk.scheduler.whole(self.graph))
        result = self._walk.result()
        graph = result.top.graph = copy(self.graph)  # later edits leave this result as it is
        graph.nodes, graph.outputs = list(graph.nodes), list(graph.outputs)
        graph.inputs, graph.constants = dict(graph.inputs), dict(graph.constants)
        return result

    def _needs(self, node: Node) -> Iterator[Node]:
        for name in self._walk.scheduler.uses(node):
            if name not in self._walk.top.values:
                if name not in self._producers:
                    raise InputError(f"{node} uses {name!r}, which nothing defines")
                yield self._producers[name]

    def _infer(self, wanted: list[Node]) -> None:
        walk = self._walk
        for node in in_dependency_order(wanted, self._needs):
            if node in self._has_effects:
                continue
            state, mark = walk.facts.state, walk.facts.mark()
            try:
                walk.visit([node], walk.top)
            except BaseException:  # the rule may have stated part of what it had to
                self._restart()
                raise
            self._has_effects[node] = (
                bool(node.regions) or walk.facts.state is not state or walk.facts.mark() != mark
            )
            for name in walk.scheduler.uses(node):
                self._users.setdefault(name, []).append(node)

    def replace(self, old: Node, new: Node | None) -> None:
        """Put a node in the place of another, or with None take that one out."""
        if new is None and old in self.graph.nodes[self._indexed :]:
            self.graph.nodes.remove(old)  # it was never taken in, and perhaps cannot be
            return
        self._catch_up()
        if old not in self.graph.nodes:
            raise InputError(f"{old} is not in the graph")
        if new is not None:
            self._index(new, replaced=old)
        for name in old.outputs:
            if self._producers.get(name) is old:
                del self._producers[name]
        position = self.graph.nodes.index(old)
        self.graph.nodes[position : position + 1] = [] if new is None else [new]
        self._indexed = len(self.graph.nodes)
        self._journal.forget(old)
        self._withdraw(old)

    def _withdraw(self, node: Node) -> None:
        self._walk.common_subexpressions.clear()
        stale = [node]
        while stale:
            node = stale.pop()
            if self._has_effects.get(node):
                self._restart()
                return
            if self._has_effects.pop(node, None) is not None:
                self._walk.problems.forget(node)
                self._walk.facts.drop_origin(node)
                for name in node.outputs:
                    self._walk.top.values.pop(name, None)
                    stale += self._users.pop(name, ())
