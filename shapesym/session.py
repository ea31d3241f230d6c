"""For a compiler that edits its graph as it goes, or analyses parts of it on their own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from shapesym.analysis import Analysis, analyze
from shapesym.dims import Condition, ConditionLike, Expr, Symbol, symbols_in
from shapesym.dims.parsing import conditions_in
from shapesym.engine import Graph, Node, Registry, with_builtin_rules
from shapesym.engine.graph import Operand, require_graph
from shapesym.engine.incremental.context import Context
from shapesym.engine.incremental.premises import Kind
from shapesym.engine.inputs import SizeNames
from shapesym.engine.result import only_value
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.text import suggestion
from shapesym.transforms.groups import extract_group
from shapesym.values import Value, free_symbols, substitute
from shapesym.values.passes import forget

V = TypeVar("V", bound=Value)


class Session:
    """The values of a graph that is being edited, each inferred when it is first asked for.

    A value rests on the nodes that it depends on and on what was given to `assume` and `require`,
    so it is the same whatever was asked before. `facts` has the requirements of all nodes.

    The graph may be changed directly too. Its nodes become read-only.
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
        require_graph(graph)
        self._context = Context(graph, with_builtin_rules(registry), strict, may_be_empty)
        self._chains = self._context.chains
        self._context.catch_up()
        for assumption in conditions_in(assume):
            self.assume(assumption)

    @property
    def graph(self) -> Graph:
        return self._chains.graph

    # Questions

    @overload
    def __getitem__(self, name: str) -> Value: ...
    @overload
    def __getitem__(self, name: tuple[Any, ...]) -> tuple[Any, ...]: ...
    def __getitem__(self, name: Any) -> Any:
        if isinstance(name, tuple):
            return tuple(self[member] for member in name)
        self._context.catch_up()
        if self._chains.has(name):
            return self._context.value(name)
        owners = {node: None for home in self._homes(name) for node in self._chains.owners(home)}
        values = self._context.regions(list(owners)).in_regions()[name]
        return only_value(name, list(map(self._context.shown, values)))

    def __contains__(self, name: object) -> bool:
        self._chains.sync()
        return isinstance(name, str) and bool(self._chains.homes(name))

    def inside(self, *path: Node | str) -> Mapping[str, Value]:
        """The values of one region, as `Analysis.inside` gives them."""
        self._context.catch_up()
        owners = [self._find(key, self.graph) for key in path[:1]]
        values = self._context.regions(owners).inside(path)
        return {name: self._context.shown(value) for name, value in values.items()}

    @property
    def facts(self) -> Facts:
        """What was assumed and all that is required, for questions about the values' dims.

        It is true of the graph as it is now. To add to it, use `assume` and `require`. Raises
        ShapeError if the conditions contradict each other.
        """
        return self._context.facts()

    def users(self, name: str, *, region: Graph | None = None) -> list[Node]:
        """The nodes that take a value, in regions too. `region` tells apart values of one name."""
        return [node for _, node in self._uses(name, self._home(name, region))[0]]

    def analysis(self) -> Analysis:
        """The analysis of the whole graph as it is now."""
        return Analysis(self._context.result())

    # Statements

    def assume(self, assumption: ConditionLike) -> None:
        """Take a condition as given. Raises InputError if it contradicts earlier statements."""
        self._context.add(assumption, Kind.ASSUMED)

    def require(self, needed: ConditionLike) -> None:
        """State what the program needs. Raises ShapeError if it contradicts earlier statements."""
        self._context.add(needed, Kind.REQUIRED)

    # Edits

    def insert(
        self, node: Node, *, before: Node | str | None = None, region: Graph | None = None
    ) -> None:
        """Add a node before another, or else at the end of `region` or of the graph."""
        if before is None:
            self._chains.splice(self._home(None, region), None, [node])
        else:
            home = self._home(before, region)
            anchor = self._find(before, home)
            self._chains.splice(home, anchor, [node, anchor])

    def replace(
        self,
        old: Node | str,
        new: Node,
        *,
        keep_requirements: bool = False,
        region: Graph | None = None,
    ) -> None:
        """Replace a node, given as such or by one of its outputs.

        Its requirements are withdrawn, unless `keep_requirements` makes them hold for good.
        """
        home = self._home(old, region)
        node = self._find(old, home)
        with self._keeping(home, node if keep_requirements else None):
            self._chains.splice(home, node, [new])

    def remove(
        self, node: Node | str, *, keep_requirements: bool = False, region: Graph | None = None
    ) -> None:
        """Remove a node, as `replace` does with nothing in its place."""
        home = self._home(node, region)
        found = self._find(node, home)
        with self._keeping(home, found if keep_requirements else None):
            self._chains.splice(home, found, [])

    def replace_all_uses(
        self, old: str, new: str, *, keep_requirements: bool = False, region: Graph | None = None
    ) -> None:
        """Make the users of a value, and the graphs that return it, take another.

        The node of `new` is left as it is, so it may use `old`. That of `old` stays in the graph;
        `keep_requirements` makes its requirements hold for the users still, and after it has gone.
        """
        home = self._home(old, region)
        self._homes(new)
        users, graphs = self._uses(old, home, but_for=new)
        if new == old:
            return
        self._refuse_capture(old, new, home, graphs)
        is_computed = old not in home.inputs and old not in home.constants
        producer = self._find(old, home) if keep_requirements and is_computed else None
        with self._keeping(home, producer):
            for graph, user in users:
                self._chains.splice(graph, user, [_rewired(user, old, new)], rewired=True)
            for graph in graphs:
                graph.outputs[:] = [new if name == old else name for name in graph.outputs]

    @staticmethod
    def _refuse_capture(old: str, new: str, home: Graph, graphs: list[Graph]) -> None:
        for graph in graphs:
            if graph is not home and new in graph.names():
                raise InputError(f"{new!r} cannot stand for {old!r}: a region has its own {new!r}")

    @contextmanager
    def _keeping(self, home: Graph, node: Node | None) -> Iterator[None]:
        """Keep a node's requirements, if the edit succeeds.

        What a region needs may hold only where it runs, so its outermost node speaks for it.
        """
        if node is None:
            yield
            return
        speakers = [node] if home is self.graph else self._chains.owners(home)
        statements = [found for speaker in speakers for found in self._context.stated_by(speaker)]
        yield
        self._context.keep(statements)

    # Finding things

    def _homes(self, item: Node | str) -> list[Graph]:
        if homes := self._chains.homes(item):
            return homes
        if not isinstance(item, str):
            raise InputError(f"{item} is not in the graph")
        raise InputError(f"no node computes {item!r}{suggestion(item, self.graph.names())}")

    def _home(self, item: Node | str | None, region: Graph | None) -> Graph:
        """The graph or region in which to edit."""
        self._chains.sync()
        if region is not None:
            if region is not self.graph and not self._chains.owners(region):
                raise InputError("that region is not in the graph")
            if isinstance(item, str) and item not in region.names():
                raise InputError(f"the region does not define {item!r}")
            return region
        home, *others = [self.graph] if item is None else self._homes(item)
        if others:
            raise InputError(f"{str(item)!r} is in several regions; choose one with `region=`")
        return home

    def _find(self, item: Node | str, home: Graph) -> Node:
        if home is self.graph:
            found = self._chains.producers.get(item) if isinstance(item, str) else item
            if found in self._chains.uses:
                return found
        else:
            for node in home.nodes:
                if node is item or item in node.outputs:
                    return node
        what = f"no node computes {item!r}" if isinstance(item, str) else f"{item} is not there"
        raise InputError(what)

    def _uses(
        self, name: str, home: Graph, but_for: str | None = None
    ) -> tuple[list[tuple[Graph, Node]], list[Graph]]:
        """The nodes that take a value, each with its graph, and the graphs that can see it."""
        chains = self._chains
        users, graphs = [], [home]
        for graph in graphs:
            nodes = graph.nodes
            if graph is self.graph:
                nodes = sorted(chains.users.get(name, ()), key=chains.numbers.__getitem__)
            for node in nodes:
                if but_for in node.outputs:
                    continue
                if name in node.input_names():
                    users.append((graph, node))
                for inner in node.regions.values():
                    if inner not in graphs and name not in inner.names():
                        graphs.append(inner)
        return users, graphs


def _rewired(node: Node, old: str, new: str) -> Node:
    def rewire(operand: Operand) -> Operand:
        if isinstance(operand, str):
            return new if operand == old else operand
        return tuple(map(rewire, operand))

    inputs = tuple(map(rewire, node.inputs))
    return Node(
        node.op, inputs, node.outputs, node.attributes, node.name, node.version, node.regions
    )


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
