"""What a host is written with: the code that reads another compiler's IR and analyses it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

from shapesym import engine
from shapesym.analysis import Analysis
from shapesym.dims import ConditionLike, Formula
from shapesym.engine import Graph, Registry
from shapesym.engine.control_flow.scopes import replaced
from shapesym.engine.graph import CacheOperators, Operand
from shapesym.engine.input_values import Values
from shapesym.engine.inputs import (
    Given,
    Shapes,
    SizeNames,
    axis_name,
    expand_patterns,
    generated_symbols,
    given_shape,
    renamed_sizes,
)
from shapesym.engine.rules import Rule
from shapesym.errors import import_extra
from shapesym.files import PathLike
from shapesym.limits import MAX_NESTING
from shapesym.text import suggestion
from shapesym.values import ShapeOrData
from shapesym.values.passes import MapFormulas

__all__ = [
    "MAX_NESTING",
    "CacheOperators",
    "Given",
    "Operand",
    "PathLike",
    "Rule",
    "Shapes",
    "SizeNames",
    "Values",
    "axis_name",
    "expand_patterns",
    "generated_symbols",
    "given_shape",
    "import_extra",
    "infer",
    "inline_definitions",
    "map_formulas",
    "suggestion",
]


T = TypeVar("T")


def infer(
    graph: Graph,
    registry: Registry,
    *,
    assume: Iterable[ConditionLike] = (),
    strict: bool = False,
    may_be_empty: SizeNames | None = None,
    values: Values | None = None,
    rename: Mapping[str, str] | None = None,
) -> Analysis:
    """`analyze` by the rules of `registry` alone, so that no operator is taken for one of `ops`.

    Set `graph.cache_operators` to your names for the operators by which KV caches are found.
    `rename` gives sizes of the inputs other names, such as `{"arg0_dim0": "batch"}`.
    """
    if rename:
        graph = replace(graph, inputs=renamed_sizes(graph.inputs, rename)[0])
    return Analysis(engine.infer(graph, registry, assume, strict, may_be_empty, values))


def map_formulas(item: T, change: Callable[[Any], Any]) -> T:
    """Apply `change` to each dim and condition of a value, or to one formula. Constants stay."""
    if isinstance(item, ShapeOrData):
        return cast(T, MapFormulas(change)(item))
    return cast(T, change(item)) if isinstance(item, Formula) else item


def inline_definitions(analysis: Analysis, item: T) -> T:
    """A value or a formula without the fresh symbols that only name a formula of tensor data."""
    definitions = analysis.result.definitions
    return map_formulas(item, lambda formula: replaced(formula, definitions))
