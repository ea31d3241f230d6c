"""TVM's integer expressions as dims and conditions, and back."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, TypeAlias

from tvm import ir, tirx

from shapesym import (
    UNKNOWN,
    Condition,
    Dim,
    InputError,
    Tensor,
    all_of,
    any_of,
    eq,
    ge,
    gt,
    le,
    lt,
    maximum,
    minimum,
    ne,
    select,
    truncdiv,
    truncmod,
)
from shapesym.reification import Place, Sources, Step, reify
from shapesym.rules import FALSE, TRUE

PrimExpr: TypeAlias = Any  # TVM has no type annotations that can be checked

SIZE_DTYPES = ("int32", "int64")

_BINARY: dict[type, Callable[[Any, Any], Any]] = {
    tirx.Add: operator.add,
    tirx.Sub: operator.sub,
    tirx.Mul: operator.mul,
    tirx.Div: truncdiv,
    tirx.Mod: truncmod,
    tirx.FloorDiv: operator.floordiv,
    tirx.FloorMod: operator.mod,
    tirx.Min: minimum,
    tirx.Max: maximum,
    tirx.EQ: eq,
    tirx.NE: ne,
    tirx.LT: lt,
    tirx.LE: le,
    tirx.GT: gt,
    tirx.GE: ge,
}
_LOGICAL = {tirx.And: all_of, tirx.Or: any_of}
_STEPS: dict[str, Callable[..., PrimExpr]] = {
    "+": tirx.Add,
    "-": tirx.Sub,
    "*": tirx.Mul,
    "//": tirx.FloorDiv,
    "%": tirx.FloorMod,
    "min": tirx.Min,
    "max": tirx.Max,
    ">=": tirx.GE,
    "==": tirx.EQ,
    "!=": tirx.NE,
    "and": tirx.And,
    "or": tirx.Or,
    "select": tirx.Select,
    "nonzero": lambda x: tirx.Select(tirx.EQ(x, integer(0)), integer(1), x),
}


def integer(number: int) -> PrimExpr:
    return tirx.IntImm("int64", number)


class FormulaReader:
    """Reads each expression once. `symbol_of` gives the dim that a variable stands for."""

    def __init__(self, symbol_of: Callable[[PrimExpr], Dim]) -> None:
        self._symbol_of = symbol_of
        self._found: dict[PrimExpr, Any] = {}

    def __call__(self, expr: PrimExpr) -> Any:
        """A dim, a condition, or `UNKNOWN` for a float and whatever else has no formula."""
        if expr not in self._found:
            self._found[expr] = self._read(expr, str(expr.ty.dtype))
        return self._found[expr]

    def _read(self, expr: PrimExpr, dtype: str) -> Any:
        if isinstance(expr, tirx.IntImm):
            return (TRUE if expr.value else FALSE) if dtype == "bool" else expr.value
        if dtype not in (*SIZE_DTYPES, "bool"):
            return UNKNOWN
        if isinstance(expr, ir.Var):
            return UNKNOWN if dtype == "bool" else self._symbol_of(expr)
        if type(expr) in _BINARY and str(expr.a.ty.dtype) in SIZE_DTYPES:
            return _BINARY[type(expr)](self(expr.a), self(expr.b))
        if type(expr) in _LOGICAL:
            return _LOGICAL[type(expr)](self(expr.a), self(expr.b))
        if isinstance(expr, tirx.Not):
            return ~self(expr.a)
        if dtype == "bool":
            return UNKNOWN
        if isinstance(expr, tirx.Cast):
            inner = self(expr.value)
            return select(inner, 1, 0) if isinstance(inner, Condition) else inner
        if isinstance(expr, tirx.Select):
            return select(*map(self, (expr.condition, expr.true_value, expr.false_value)))
        if isinstance(expr, ir.Call) and getattr(expr.op, "name", "") == "prim.if_then_else":
            return select(*map(self, expr.args))
        return UNKNOWN


class FormulaWriter:
    """Writes formulas in terms of the expressions that are known to hold some of them."""

    def __init__(self) -> None:
        self._sources = Sources()
        self._holders: dict[str, PrimExpr] = {}

    def inside(self) -> FormulaWriter:
        """A writer for a nested scope, whose variables this one never uses."""
        inner = copy(self)
        inner._sources, inner._holders = self._sources.inside({}), dict(self._holders)
        return inner

    def offer(self, size: Dim, holder: PrimExpr) -> None:
        name = str(len(self._holders))
        self._holders[name] = holder.astype("int64")
        self._sources.offer({name: Tensor((), "int64", [size])})

    def __call__(self, formula: Dim | Condition) -> PrimExpr | None:
        """None if a symbol of the formula cannot be read yet."""
        found = self.all([formula])
        return None if found is None else found[0]

    def all(self, formulas: Iterable[Any]) -> list[PrimExpr] | None:
        try:
            return reify(formulas, self._sources, self)
        except InputError:
            return None

    def constant(self, number: int) -> PrimExpr:
        return tirx.IntImm("bool", number) if isinstance(number, bool) else integer(number)

    def read(self, place: Place) -> PrimExpr:
        return self._holders[place.value]

    def apply(self, step: Step, *operands: PrimExpr) -> PrimExpr:
        return _STEPS[step.op](*operands)
