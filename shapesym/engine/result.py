"""What an analysis found, as plain data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from shapesym.dims import (
    TRUE,
    UNKNOWN,
    Condition,
    Dim,
    Expr,
    Known,
    Symbol,
    Truth,
    Unknown,
    ge,
    le,
    maximum,
)
from shapesym.dims.floats import Float
from shapesym.dims.traversal import is_total
from shapesym.engine.graph import Graph, Node
from shapesym.engine.rules import Registry
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts import Facts, Source, Statement
from shapesym.facts.symbols import inlined_definitions
from shapesym.limits import THOROUGH
from shapesym.values import Value


@dataclass(eq=False)
class GraphResult:
    """The values of one graph or region. A region that never runs has none.

    `nodes` is in running order, and `values` holds the inputs, constants and nodes' outputs.
    Each time that its node runs, a region runs `repeats` times if `guard` holds. A loop's body also
    runs once for each `trip` number below `trips`. A branch that may or may not run has
    `requirements` of its own.
    """

    graph: Graph
    nodes: list[Node]
    values: dict[str, Value]
    regions: dict[Node, dict[str, GraphResult]] = field(default_factory=dict)
    guard: Truth = TRUE
    repeats: Dim = 1
    trips: Dim = 1
    trip: Symbol | None = None
    requirements: Sequence[Condition] = ()

    def with_regions(self) -> Iterator[GraphResult]:
        """This result, and those of its regions at any depth."""
        yield self
        for regions in self.regions.values():
            for region in regions.values():
                yield from region.with_regions()

    def inside(self, path: Sequence[Node | str]) -> dict[str, Value]:
        """The values of the region at a path."""
        found = self.region_at(path)
        return {name: found.values.get(name, UNKNOWN) for name in found.graph.names()}

    def region_at(self, path: Sequence[Node | str]) -> GraphResult:
        """The region that nodes and names of regions, by turns, lead to."""
        if not path or len(path) % 2:
            raise TypeError('name a node and its region, as in inside("y", "body")')
        found = self
        for key, name in zip(path[::2], path[1::2], strict=True):
            among = [key] if isinstance(key, Node) and key in found.regions else found.graph.nodes
            nodes = [node for node in among if node is key or key in node.outputs]
            if not nodes:
                raise InputError(f"{key!r} is not a node of the graph, nor the output of one")
            if not isinstance(name, str) or name not in nodes[0].regions:
                known = ", ".join(nodes[0].regions) or "none"
                raise InputError(f"{nodes[0]} has no region {name!r}; it has {known}")
            not_run = GraphResult(nodes[0].regions[name], [], {})
            found = found.regions.get(nodes[0], {}).get(name, not_run)
        return found

    def in_regions(self) -> dict[str, list[Value]]:
        """For each name that regions define, its value in each. A dead region's are unknown."""
        values: dict[str, list[Value]] = {}
        for node in self.graph.nodes:
            for key, graph in node.regions.items():
                region = self.regions.get(node, {}).get(key) or GraphResult(graph, [], {})
                for name in region.graph.names():
                    values.setdefault(name, []).append(region.values.get(name, UNKNOWN))
                for name, inner in region.in_regions().items():
                    values.setdefault(name, []).extend(inner)
        return values


def only_value(name: str, values: Sequence[Value]) -> Value:
    """The one value that regions have under a name. Raises InputError if they disagree."""
    if len(set(values)) > 1:
        raise InputError(f"{name!r} differs between regions or calls; choose one with `inside`")
    return values[0]


@dataclass(eq=False)
class Result:
    """A whole analysis. `inputs` is as declared, with a symbol for every size.

    Each of `requirements` is defined wherever those before it hold. The values are simplified by
    all of them.
    """

    top: GraphResult
    inputs: dict[str, Value]
    requirements: tuple[Statement, ...]
    assumptions: tuple[Statement, ...]
    fresh_symbols: dict[Symbol, Source]
    errors: list[ShapeError]
    warnings: list[str]
    missing_rules: dict[str, int]  # each operator without a rule, and how many nodes use it
    trusted: list[str]  # the values whose declared shape was taken on trust
    registry: Registry | None = None  # the rules that were used; a loaded dump has none
    may_be_empty: frozenset[Symbol] = frozenset()  # the sizes never assumed to be above 0
    bindings: Mapping[Symbol, Dim] = field(default_factory=dict)  # by types, outside regions

    @cached_property
    def definitions(self) -> dict[Expr, Known]:
        """Each fresh symbol that only names a formula, as a formula without such symbols."""
        return inlined_definitions(self.fresh_symbols)

    @cached_property
    def floats(self) -> dict[Symbol, Float]:
        """Each fresh symbol that is a float rounded toward zero, with that float."""
        sources = self.fresh_symbols.items()
        return {symbol: source.from_float for symbol, source in sources if source.from_float}


def facts_of(result: Result, effort: int = THOROUGH) -> Facts:
    """The assumptions, the requirements, and the bounds of the fresh sizes."""
    facts = Facts(effort=effort)
    learn_all(facts, result)
    return facts


def learn_all(facts: Facts, result: Result) -> None:
    """Add what `facts_of` knows to other facts."""
    for statement in (*result.assumptions, *result.requirements):
        facts.learn(statement.condition)
    for symbol, source in result.fresh_symbols.items():
        with suppress(LimitError, ShapeError):
            for bound in bounds_by_construction(symbol, source):
                facts.learn(bound)


def bounds_by_construction(symbol: Symbol, source: Source) -> Iterator[Truth]:
    """The bounds of a fresh size, in a form that holds outside the region that made it too."""
    if not symbol.is_size:
        return
    low = source.low if not isinstance(source.low, Unknown) and is_total(source.low) else 0
    yield ge(symbol, low)
    if not isinstance(source.high, Unknown) and is_total(source.high):
        # A loop's counter is below the trip count, which may yet be 0: the bounds must leave the
        # symbol a value, or they would say something of other sizes.
        with suppress(LimitError):
            yield le(symbol, maximum(source.high, 0, low))
