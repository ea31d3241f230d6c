"""What an analysis found, as plain data."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from shapesym.dims import Expr, Known, Symbol, Unknown, ge, le, maximum
from shapesym.dims.traversal import is_total
from shapesym.engine.graph import Graph, Node
from shapesym.engine.rules import Registry
from shapesym.errors import LimitError, ShapeError
from shapesym.facts import Facts, Source, Statement
from shapesym.facts.symbols import inlined_definitions
from shapesym.limits import THOROUGH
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
    may_be_empty: frozenset[Symbol] = frozenset()  # the sizes never assumed to be above 0

    @cached_property
    def definitions(self) -> dict[Expr, Known]:
        """Each fresh symbol that only names a formula, as a formula without such symbols."""
        return inlined_definitions(self.fresh_symbols)


def facts_of(result: Result, effort: int = THOROUGH) -> Facts:
    """The assumptions, the requirements, and the bounds of the fresh sizes."""
    facts = Facts(effort=effort)
    for statement in (*result.assumptions, *result.requirements):
        facts.learn(statement.condition)
    for symbol, source in result.fresh_symbols.items():
        low, high = (
            None if isinstance(bound, Unknown) or not is_total(bound) else bound
            for bound in (source.low, source.high)
        )
        if symbol.is_size:
            with suppress(LimitError, ShapeError):
                facts.learn(ge(symbol, 0 if low is None else low))
                if high is not None:
                    # A loop's counter is below the trip count, which may yet be 0: the bounds
                    # must leave the symbol a value, or they would say something of other sizes.
                    facts.learn(le(symbol, maximum(high, 0, 0 if low is None else low)))
    return facts
