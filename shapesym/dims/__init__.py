"""Integer expressions and conditions: normal form, parsing, printing and evaluation."""

# isort: off
from shapesym.dims.nodes import (  # first: the other modules load once its classes exist
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    Dim,
    Expr,
    Formula,
    Known,
    Symbol,
    Truth,
    Unknown,
    symbols_in,
)

# isort: on
from shapesym.dims.builders import (
    ConditionLike,
    DimLike,
    all_of,
    any_of,
    ceil_div,
    eq,
    evaluate,
    ge,
    gt,
    le,
    lt,
    maximum,
    minimum,
    ne,
    product,
    select,
    symbol,
    symbols,
    total,
)
from shapesym.dims.parsing import condition, dim

__all__ = [
    "FALSE", "TRUE", "UNKNOWN", "Condition", "ConditionLike", "Dim", "DimLike", "Expr", "Formula",
    "Known", "Symbol", "Truth", "Unknown", "all_of", "any_of", "ceil_div", "condition", "dim",
    "eq", "evaluate", "ge", "gt", "le", "lt", "maximum", "minimum", "ne", "product", "select",
    "symbol", "symbols", "symbols_in", "total",
]  # fmt: skip
