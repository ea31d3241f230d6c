"""What an analysis found, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field

from shapesym.dims import Symbol
from shapesym.engine.graph import Graph, Node
from shapesym.engine.registry import Registry
from shapesym.errors import ShapeError
from shapesym.facts import Source, Statement
from shapesym.values import Value


@dataclass(eq=False)
class GraphResult:
    """The values of one graph or region. A region that never runs has none.

    `nodes` is in running order, and `values` holds the inputs, constants and nodes' outputs.
    """

    graph: Graph
    nodes: list[Node]
    values: dict[str, Value]
    regions: dict[Node, dict[str, GraphResult]] = field(default_factory=dict)


@dataclass(eq=False)
class Result:
    """A whole analysis. `inputs` is as declared, with a symbol for every size.

    Each of `requirements` has a value wherever those before it hold. The values are simplified by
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
