"""The use-def chains of a graph that is being edited, and what has changed in it.

Only the top level is indexed. A node with regions uses all that they capture, and changes when
they do. Nodes are made read-only, and the graphs' lists and dicts are compared with copies, so no
change goes unseen.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, TypeAlias

from shapesym.dims import Symbol
from shapesym.engine.graph import Graph, Node, Scheduler, freeze
from shapesym.errors import InputError

Key: TypeAlias = str | Symbol  # the name of a value, or a symbol that a declared type binds


@dataclass
class Changes:
    """What has happened since someone last took note."""

    nodes: dict[Node, None] = field(default_factory=dict)  # added, removed, or changed inside
    sources: set[str] = field(default_factory=set)  # inputs and constants
    inputs: bool = False
    outputs: bool = False

    def __bool__(self) -> bool:
        return bool(self.nodes or self.sources or self.inputs or self.outputs)


class _Contents(NamedTuple):
    """All of a graph that an analysis reads."""

    nodes: list[Node]
    inputs: dict[str, Any]
    input_order: list[str]
    unnamed: set[Symbol]
    constants: dict[str, Any]
    outputs: list[str]
    types: dict[str, Any]
    declared: Mapping[str, Any]
    cache_operators: object


def _contents(g: Graph) -> tuple[Any, ...]:
    inputs = g.inputs, list(g.inputs), g.unnamed
    return g.nodes, *inputs, g.constants, g.outputs, g.types, g.declared, g.cache_operators


def _snapshot(graph: Graph) -> _Contents:
    return _Contents(*[_copy(part) for part in _contents(graph)])


def _copy(part: Any) -> Any:
    return part.copy() if isinstance(part, (list, dict, set)) else part


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> set[str]:
    if old is new or old == new:
        return set()
    changed = (name for name, item in new.items() if old.get(name) is not item)
    return {*changed, *(old.keys() - new.keys())}


def _operator_of(node: Node) -> tuple[Any, ...]:
    return node.op, node.version, id(node.attributes), node.regions, node.outputs


def regions_in(node: Node) -> Iterator[Graph]:
    """A node's regions at any depth, each once."""
    pending = list(dict.fromkeys(node.regions.values()))
    seen = set(pending)
    for graph in pending:
        yield graph
        for member in graph.nodes:
            pending += [region for region in member.regions.values() if region not in seen]
            seen.update(member.regions.values())


class UseDef:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.changes = Changes(inputs=True, outputs=True)
        self.producers: dict[Any, Node] = {}  # by `Key`
        self.users: dict[Key, dict[Node, None]] = {}
        self.uses: dict[Node, tuple[Key, ...]] = {}
        self.defines: dict[Node, tuple[Key, ...]] = {}
        self.numbers: dict[Node, int] = {}  # in the order of arrival; they name the fresh symbols
        self._next_number = count()
        self._seen = _snapshot(Graph())
        self._seen_regions: dict[Node, dict[Graph, _Contents]] = {}
        self._homes: dict[str | Node, list[Graph]] | None = None
        self._suspects: set[str] = set()  # the names that may be defined twice
        self._attributes: dict[Hashable, Mapping[str, Any]] = {}
        self._cursor = 0

    def sync(self) -> None:
        """Take in what was changed directly."""
        if _contents(self.graph) != self._seen:
            self._sync_top()
        for node, regions in list(self._seen_regions.items()):
            if any(_contents(region) != seen for region, seen in regions.items()):
                self._add(node)

    def _sync_top(self) -> None:
        graph, seen, changes = self.graph, self._seen, self.changes
        known = len(seen.nodes)
        if graph.nodes[:known] == seen.nodes:
            added = graph.nodes[known:]
        else:
            for node in self.uses.keys() - set(graph.nodes):
                self._remove(node)
            added = graph.nodes
            changes.outputs = True  # so that a mere reordering counts as a change
        for node in added:
            if node not in self.uses:
                self._add(node)
        inputs = _differing(seen.inputs, graph.inputs)
        sources = inputs | _differing(seen.constants, graph.constants)
        changes.sources |= sources
        self._suspects |= sources & self.producers.keys()
        if inputs or (seen.input_order, seen.unnamed) != (list(graph.inputs), graph.unnamed):
            changes.inputs = True
        if (seen.outputs, seen.cache_operators) != (graph.outputs, graph.cache_operators):
            changes.outputs = True
        for name in _differing(seen.types, graph.types) | _differing(seen.declared, graph.declared):
            if name in self.producers:
                changes.nodes[self.producers[name]] = None
        self._seen = _snapshot(graph)

    def check(self) -> None:
        """Raise InputError if a value is defined twice."""
        if len(self.graph.nodes) != len(self.uses):
            raise InputError("a node is in the graph twice")
        for name in sorted(self._suspects):
            if self.graph.names().count(name) > 1:
                raise InputError(f"the value {name!r} is defined twice")
            self.producers.update((name, node) for node in self.uses if name in node.outputs)
            self._suspects.remove(name)

    def _add(self, node: Node) -> None:
        """Index a node, or index it again."""
        freeze(node, self._attributes)
        uses = Scheduler().uses(node) if node.regions else node.input_names()
        self.link(node, tuple(uses), tuple(filter(None, node.outputs)))
        if node not in self.numbers:
            self.numbers[node] = next(self._next_number)
        if node.regions:
            self._seen_regions[node] = {region: _snapshot(region) for region in regions_in(node)}
            self._homes = None
            for region in self._seen_regions[node]:
                for member in region.nodes:
                    freeze(member, self._attributes)

    def _remove(self, node: Node) -> None:
        self._unlink(node)
        del self.numbers[node]
        if self._seen_regions.pop(node, None):
            self._homes = None

    def link(self, node: Node, uses: tuple[Key, ...], defines: tuple[Key, ...]) -> None:
        """Say what a node uses and defines."""
        if node in self.uses:
            self._unlink(node)
        self.uses[node], self.defines[node] = uses, defines
        for key in uses:
            self.users.setdefault(key, {})[node] = None
        for key in defines:
            if isinstance(key, str) and self.has(key):
                self._suspects.add(key)
            self.producers[key] = node
        self.changes.nodes[node] = None

    def _unlink(self, node: Node) -> None:
        for key in self.uses.pop(node):
            self.users[key].pop(node, None)
        for key in self.defines.pop(node):
            if self.producers.get(key) is node:
                del self.producers[key]
        self.changes.nodes[node] = None

    def has(self, name: object) -> bool:
        """Whether the top level defines a value."""
        return name in self.producers or name in self.graph.inputs or name in self.graph.constants

    def homes(self, item: Any) -> list[Graph]:
        """The graph that has a node or defines a name, or else the regions that do."""
        if item in self.uses or self.has(item):
            return [self.graph]
        if self._homes is None:
            self._homes = {}
            for region in {region: 0 for seen in self._seen_regions.values() for region in seen}:
                for member in (*region.names(), *region.nodes):
                    self._homes.setdefault(member, []).append(region)  # type: ignore[arg-type]
        return self._homes.get(item, [])

    def owners(self, region: Graph) -> list[Node]:
        """The nodes of the top level that a region is in."""
        return [node for node, regions in self._seen_regions.items() if region in regions]

    def splice(self, graph: Graph, at: Node | None, new: list[Node], rewired: bool = False) -> None:
        """Put nodes, among which it may be, in the place of a node, or with None at the end.

        The same operation takes over the old node's fresh symbols, if it has the same operands or
        was only `rewired` to others that stand for them.
        """
        self._refuse_redefinitions(graph, at, new)
        if graph is not self.graph:
            start = len(graph.nodes) if at is None else graph.nodes.index(at)
            graph.nodes[start : start + 1] = new
            return  # `sync` will see it
        for node in new:  # what refuses a malformed node comes before any change
            freeze(node, self._attributes)
            if node.regions:
                Scheduler().uses(node)
        start = len(graph.nodes) if at is None else self._position(at)
        graph.nodes[start : start + 1] = self._seen.nodes[start : start + 1] = new
        if at is not None and at not in new:
            for node in new:
                if _operator_of(node) == _operator_of(at) and (rewired or node.inputs == at.inputs):
                    self.numbers[node] = self.numbers[at]
            self._remove(at)
        for node in new:
            if node is not at:
                self._add(node)

    def _refuse_redefinitions(self, graph: Graph, at: Node | None, new: list[Node]) -> None:
        is_defined = self.has if graph is self.graph else set(graph.names()).__contains__
        freed = () if at is None else at.outputs
        taken: set[str] = set()
        for node in new:
            if not isinstance(node, Node):
                raise TypeError(f"expected a Node, not {node!r}")
            for name in filter(None, node.outputs):
                if name in taken or (name not in freed and is_defined(name)):
                    raise InputError(f"the value {name!r} is defined twice")
                taken.add(name)

    def _position(self, node: Node) -> int:
        """A pass edits near its last edit, so the search spreads out from there."""
        radius = 16
        while True:
            start = max(self._cursor - radius, 0)
            if node in (near := self.graph.nodes[start : self._cursor + radius]):
                self._cursor = start + near.index(node)
                return self._cursor
            radius *= 4
