"""How many bytes a value takes, and what an analysis says at given sizes."""

from __future__ import annotations

import operator
import re
from collections.abc import Mapping
from typing import Any

from shapesym.dims import UNKNOWN, Dim, Symbol, eq, product, total
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import known_condition
from shapesym.dims.traversal import Substitution
from shapesym.engine import Result
from shapesym.errors import InputError, LimitError, ShapeError, suggestion
from shapesym.facts import Facts, Statement
from shapesym.values import (
    Null,
    RankedTensorArray,
    Shape,
    Tensor,
    TensorList,
    Value,
    Visitor,
    free_symbols,
)
from shapesym.values.passes import MapFormulas

_SIZED_DTYPE = re.compile(r"(?:u?int|b?float|complex)([0-9]{1,3})(?:_\w+)?")


def byte_count(value: Value) -> Dim:
    """The bytes of a value's elements, packed; of one that may be absent, when it is present."""
    try:
        return _Bytes().visit(value)
    except LimitError:
        return UNKNOWN


def _packed(shape: Shape | None, dtype: str | None) -> Dim:
    match = _SIZED_DTYPE.fullmatch("int8" if dtype == "bool" else dtype or "")
    if match is None or shape is None:
        return UNKNOWN
    return (product(shape) * int(match[1]) + 7) // 8


class _Bytes(Visitor[Dim]):
    def visit_unknown(self, value: Value) -> Dim:
        return UNKNOWN

    def visit_null(self, value: Null) -> Dim:
        return 0

    def visit_tensor(self, value: Tensor) -> Dim:
        return _packed(value.shape, value.dtype)

    def visit_list(self, value: TensorList) -> Dim:
        return total(map(self.visit, value.items))

    def visit_array(self, value: RankedTensorArray) -> Dim:
        if value.blank or value.size == 0:
            return 0
        hint = value.shape_hint
        if hint is None or UNKNOWN not in hint:
            return _packed(hint, value.dtype) * value.size
        axis = hint.index(UNKNOWN)
        return _packed((*hint[:axis], value.total(axis), *hint[axis + 1 :]), value.dtype)


class Sizes:
    """Numbers for some of an analysis's symbols, and for those that follow from them.

    Raises ShapeError if they break a requirement or an assumption.
    """

    def __init__(self, result: Result, sizes: Mapping[Any, int]) -> None:
        known = {s for value in result.inputs.values() for s in free_symbols(value)}
        symbols = {s.name: s for s in (*sorted(known, key=sort_key), *result.fresh_symbols)}
        self._given = dict(_checked(symbols, key, size) for key, size in sizes.items())
        self._substitute = Substitution(dict(self._given.items()))
        self._facts = Facts()
        self.equalities = [known_condition(eq(s, size)) for s, size in self._given.items()]
        for equality in self.equalities:
            self._facts.learn(equality)
        for statement in result.assumptions:
            self._check(statement, "assumed")
        for statement in result.requirements:
            self._check(statement, "required")

    def _check(self, statement: Statement, verb: str) -> None:
        try:
            rest = self._substitute(statement.condition)
            if self._facts.decide(rest) is not False:
                return self._facts.learn(rest)
        except (ArithmeticError, ShapeError):
            pass
        mentioned = [s for s in self._given if s in statement.condition.symbols] or self._given
        given = ", ".join(f"{symbol} = {self._given[symbol]}" for symbol in mentioned)
        origin = f" by {statement.origin}" if statement.origins else ""
        raise ShapeError(f"{statement.condition} is {verb}{origin}, but {given}")

    def formula(self, formula: Any) -> Any:
        """A dim at these sizes; unknown if it has no value, as in a branch that is not taken."""
        try:
            return self._facts.simplify(self._substitute(formula))
        except (ArithmeticError, ShapeError, LimitError):
            return UNKNOWN

    def value(self, value: Value) -> Value:
        try:
            return MapFormulas(self.formula)(value)
        except ShapeError:  # a negative size
            return UNKNOWN


def _checked(symbols: dict[str, Symbol], key: Any, size: int) -> tuple[Symbol, int]:
    name = key.name if isinstance(key, Symbol) else key
    if name not in symbols:
        hint = suggestion(name, symbols) or f"; the sizes are {', '.join(symbols) or 'all fixed'}"
        raise InputError(f"no size is named {name!r}{hint}")
    if symbols[name].is_size and size < 0:
        raise InputError(f"{name} is a size, so it cannot be {size}")
    return symbols[name], operator.index(size)
