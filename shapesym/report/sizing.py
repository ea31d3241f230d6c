"""How many bytes a value takes, and what an analysis says at given sizes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from shapesym.dims import UNKNOWN, Dim, Expr, eq, product, symbols_in, total
from shapesym.dims.parsing import known_condition
from shapesym.dims.traversal import Substitution
from shapesym.engine import Result
from shapesym.errors import LimitError, ShapeError
from shapesym.facts import Facts
from shapesym.report.pins import Pins, left_at, read_pins, refuse_unmet, symbols_in_order
from shapesym.values import (
    Null,
    RankedTensorArray,
    Shape,
    Tensor,
    TensorList,
    Value,
    Visitor,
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
        pins = read_pins(sizes, (*symbols_in_order(result.inputs.values()), *result.fresh_symbols))
        refuse_unmet(result, pins)
        self.equalities = [known_condition(eq(symbol, size)) for symbol, size in pins.items()]
        self._substitute = Substitution(_with_defined_symbols(result, pins))
        self._facts = Facts()
        stated = (statement.condition for statement in (*result.assumptions, *result.requirements))
        for condition in (*self.equalities, *left_at(stated, pins)):
            self._facts.learn(condition)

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


def _with_defined_symbols(result: Result, pins: Pins) -> dict[Expr, int]:
    """The pins, and each fresh symbol whose definition they settle."""
    numbers = dict[Expr, int](pins.items())
    for symbol, source in result.fresh_symbols.items():
        if source.definition is not None and symbols_in(source.definition) <= numbers.keys():
            with suppress(ArithmeticError):
                numbers.setdefault(symbol, Substitution(numbers)(source.definition))
    return numbers
