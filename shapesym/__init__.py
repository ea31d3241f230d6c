"""Symbolic shape analysis for tensor programs.

A name loads with its layer when it is first used, so a program pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from shapesym.version import __version__

__all__ = [
    "UNKNOWN", "Analysis", "BroadcastCases", "Condition", "Dim", "Expr", "Facts", "Graph",
    "Group", "InputError", "LimitError", "Match", "Node", "Null", "RankedTensorArray", "Region",
    "Registry", "Session", "ShapeError", "ShapeFunction", "ShapeOrData", "Statement", "Symbol",
    "Tensor", "TensorList", "Value", "Visitor", "__version__", "all_of", "analyze",
    "analyze_group", "any_of", "broadcast", "broadcast_cases", "clear_data", "condition",
    "counterexample", "dim", "eq", "evaluate", "expand_shapes", "factor", "free_symbols",
    "from_sympy", "fuse_shapes", "ge", "gt", "join", "le", "lt", "match", "maximum", "meet",
    "minimum", "ne", "ops", "prove", "refines", "same_count", "same_product", "same_shape",
    "select", "shape_function", "simplify", "substitute", "symbol", "symbols", "to_sympy",
    "value",
]  # fmt: skip

_HOMES = (
    "errors", "dims", "facts", "values", "values.comparisons", "values.parsing", "engine",
    "analysis", "session", "codegen.broadcast_cases", "codegen.shape_function", "transforms.fuse",
)  # fmt: skip

if TYPE_CHECKING:
    from shapesym import ops
    from shapesym.analysis import Analysis, analyze
    from shapesym.codegen.broadcast_cases import BroadcastCases, broadcast_cases
    from shapesym.codegen.shape_function import ShapeFunction, shape_function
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
        factor,
        from_sympy,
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
        to_sympy,
    )
    from shapesym.engine import Graph, Node, Region, Registry
    from shapesym.errors import InputError, LimitError, ShapeError
    from shapesym.facts import Facts, Statement, counterexample, prove
    from shapesym.session import Group, Session, analyze_group
    from shapesym.transforms.fuse import expand_shapes, fuse_shapes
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
    from shapesym.values.comparisons import Match, match
    from shapesym.values.parsing import value
else:

    def __getattr__(name: str) -> object:
        if name == "ops":
            return import_module(f"{__name__}.ops")
        for home in _HOMES if name in __all__ else ():
            module = import_module(f"{__name__}.{home}")
            if name in getattr(module, "__all__", vars(module)):
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
