"""Symbolic shape analysis for tensor programs."""

from shapesym import ops
from shapesym.analysis import Analysis, analyze
from shapesym.dims import (
    UNKNOWN,
    Condition,
    Dim,
    Expr,
    Symbol,
    all_of,
    any_of,
    condition,
    dim,
    eq,
    evaluate,
    ge,
    gt,
    le,
    lt,
    maximum,
    minimum,
    ne,
    select,
    symbol,
    symbols,
)
from shapesym.engine import Graph, Node, Region, Registry
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts import Facts, Statement, counterexample, prove
from shapesym.values import (
    Null,
    RankedTensorArray,
    ShapeOrData,
    Tensor,
    TensorList,
    Value,
    Visitor,
    broadcast,
    clear_data,
    free_symbols,
    join,
    meet,
    refines,
    same_count,
    same_product,
    same_shape,
    simplify,
    substitute,
)
from shapesym.version import __version__

__all__ = [
    "UNKNOWN", "Analysis", "Condition", "Dim", "Expr", "Facts", "Graph", "InputError",
    "LimitError", "Node", "Null", "RankedTensorArray", "Region", "Registry", "ShapeError",
    "ShapeOrData", "Statement", "Symbol", "Tensor", "TensorList", "Value", "Visitor",
    "__version__", "all_of", "analyze", "any_of", "broadcast", "clear_data", "condition",
    "counterexample", "dim", "eq", "evaluate", "free_symbols", "ge", "gt", "join", "le", "lt",
    "maximum", "meet", "minimum", "ne", "ops", "prove", "refines", "same_count", "same_product",
    "same_shape", "select", "simplify", "substitute", "symbol", "symbols",
]  # fmt: skip
