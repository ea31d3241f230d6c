"""Symbolic shape analysis for tensor programs.

A name loads with its layer when it is first used, so a program pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from shapesym.version import __version__ as __version__

# The public names, by the module that defines them.
_EXPORTS = {
    "analysis": "Analysis analyze",
    "codegen.broadcast_cases": "BroadcastCases broadcast_cases",
    "codegen.shape_function": "ShapeFunction shape_function",
    "dims": """Condition ConditionLike Dim DimLike Expr Symbol UNKNOWN all_of any_of
        condition dim eq evaluate factor from_sympy ge gt le lt maximum minimum ne
        select symbol symbols to_sympy ceildiv truncdiv truncmod""",
    "engine": "Graph Node Region Registry",
    "errors": "InputError LimitError ShapeError SignWarning",
    "facts": "Facts Statement counterexample prove",
    "session": "Group Session analyze_group",
    "transforms.fuse": "expand_shapes fuse_shapes",
    "values": """Null RankedTensorArray ShapeOrData Tensor TensorList Value Visitor broadcast
        clear_data free_symbols join meet refines same_count same_product same_shape
        simplify substitute""",
    "values.comparisons": "Match match",
    "values.parsing": "value",
}
_MODULES = ("hosts", "ops", "reification", "rules", "scalars")

if TYPE_CHECKING:  # the same table, for type checkers and editors
    from shapesym import (
        hosts as hosts,
        ops as ops,
        reification as reification,
        rules as rules,
        scalars as scalars,
    )
    from shapesym.analysis import Analysis as Analysis, analyze as analyze
    from shapesym.codegen.broadcast_cases import (
        BroadcastCases as BroadcastCases,
        broadcast_cases as broadcast_cases,
    )
    from shapesym.codegen.shape_function import (
        ShapeFunction as ShapeFunction,
        shape_function as shape_function,
    )
    from shapesym.dims import (
        UNKNOWN as UNKNOWN,
        Condition as Condition,
        ConditionLike as ConditionLike,
        Dim as Dim,
        DimLike as DimLike,
        Expr as Expr,
        Symbol as Symbol,
        all_of as all_of,
        any_of as any_of,
        ceildiv as ceildiv,
        condition as condition,
        dim as dim,
        eq as eq,
        evaluate as evaluate,
        factor as factor,
        from_sympy as from_sympy,
        ge as ge,
        gt as gt,
        le as le,
        lt as lt,
        maximum as maximum,
        minimum as minimum,
        ne as ne,
        select as select,
        symbol as symbol,
        symbols as symbols,
        to_sympy as to_sympy,
        truncdiv as truncdiv,
        truncmod as truncmod,
    )
    from shapesym.engine import Graph as Graph, Node as Node, Region as Region, Registry as Registry
    from shapesym.errors import (
        InputError as InputError,
        LimitError as LimitError,
        ShapeError as ShapeError,
        SignWarning as SignWarning,
    )
    from shapesym.facts import (
        Facts as Facts,
        Statement as Statement,
        counterexample as counterexample,
        prove as prove,
    )
    from shapesym.session import Group as Group, Session as Session, analyze_group as analyze_group
    from shapesym.transforms.fuse import expand_shapes as expand_shapes, fuse_shapes as fuse_shapes
    from shapesym.values import (
        Null as Null,
        RankedTensorArray as RankedTensorArray,
        ShapeOrData as ShapeOrData,
        Tensor as Tensor,
        TensorList as TensorList,
        Value as Value,
        Visitor as Visitor,
        broadcast as broadcast,
        clear_data as clear_data,
        free_symbols as free_symbols,
        join as join,
        meet as meet,
        refines as refines,
        same_count as same_count,
        same_product as same_product,
        same_shape as same_shape,
        simplify as simplify,
        substitute as substitute,
    )
    from shapesym.values.comparisons import Match as Match, match as match
    from shapesym.values.parsing import value as value
else:
    _HOMES = {name: home for home, names in _EXPORTS.items() for name in names.split()}
    __all__ = sorted([*_HOMES, "__version__", "ops"])

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = import_module(f"{__name__}.{_HOMES[name]}")
        return globals().setdefault(name, getattr(home, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, *_MODULES})
