"""For a compiler that edits its graph as it goes, or analyses parts of it on their own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from shapesym.analysis import Analysis, analyze
from shapesym.dims import Condition, ConditionLike, Expr, Symbol, symbols_in
from shapesym.engine import Graph, Node, Registry, with_builtin_rules
from shapesym.engine.incremental import IncrementalWalk
from shapesym.engine.inputs import SizeNames
from shapesym.transforms.groups import extract_group
from shapesym.values import Value, free_symbols, substitute
from shapesym.values.passes import forget

V = TypeVar("V", bound=Value)


class Session:
    """The values of a graph, each inferred when it is first asked for.

    Add to the graph itself, or change its inputs there; change its nodes through `replace` and
    `remove`, and its constants not at all. A value is simplified by the requirements of the nodes
    inferred so far.
    """

    def __init__(
        self,
        graph: Graph,
        registry: Registry | None = None,
        *,
        assume: Iterable[ConditionLike] = (),
        strict: bool = False,
        may_be_empty: SizeNames | None = None,
    ) -> None:
        self.graph = graph
        self._walk = IncrementalWalk(
            graph, with_builtin_rules(registry), assume, strict, may_be_empty
        )

    def __getitem__(self, name: str) -> Value:
        return self._walk.value(name)

    def __contains__(self, name: object) -> bool:
        return self._walk.defines(name)

    def replace(self, old: Node | str, new: Node) -> None:
        """Replace a node, given as such or by one of its outputs, and withdraw its requirements."""
        self._walk.replace(self._node(old), new)

    def remove(self, node: Node | str) -> None:
        """Remove a node, given as such or by one of its outputs, and withdraw its requirements."""
        self._walk.replace(self._node(node), None)

    def _node(self, node: Node | str) -> Node:
        return self._walk.producer(node) if isinstance(node, str) else node

    def analysis(self) -> Analysis:
        """The analysis of the whole graph as it is now."""
        return Analysis(self._walk.result())


@dataclass(frozen=True)
class Group:
    """The analysis of some nodes on their own. `originals` maps its new symbols back."""

    analysis: Analysis
    originals: Mapping[Symbol, Expr]

    def restore(self, value: V) -> V:
        """One of the group's values in the symbols of the whole graph."""
        own = self.analysis.result.fresh_symbols
        return substitute(forget(value, own.__contains__), self.originals)


def analyze_group(analysis: Analysis, nodes: Iterable[Node | str]) -> Group:
    """Analyse some nodes, given as such or by an output, with a new symbol for each compound dim.

    The group's inputs are the values that it takes from the rest of the graph, and a scalar for
    each further symbol that its attributes use.
    """
    graph, originals, equalities = extract_group(analysis.result, nodes, analysis.facts)
    empty = analysis.result.may_be_empty
    sizes = frozenset().union(*map(free_symbols, graph.inputs.values()))
    may_be_empty = [size for size in sizes if symbols_in(originals.get(size, size)) <= empty]
    assume = [equality for equality in equalities if isinstance(equality, Condition)]
    found = analyze(graph, analysis.result.registry, assume=assume, may_be_empty=may_be_empty)
    return Group(found, originals)
