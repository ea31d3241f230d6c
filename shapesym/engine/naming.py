"""Giving each unknown in a value a symbol, so that its later uses stay tied together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from shapesym.dims import UNKNOWN, Dim, Expr, Formula, Symbol
from shapesym.dims.nodes import Broadcast, Select
from shapesym.dims.traversal import subformulas
from shapesym.facts import Facts
from shapesym.values import Element, RankedTensorArray, Tensor, Value
from shapesym.values.passes import Rewriter
from shapesym.values.variants import constant_count

MAX_FORMULA = 250  # parts; a longer formula helps nobody, and would slow down all that follows
MAX_NAMED_ELEMENTS = 8
# A choice among more made-up symbols than this says no more than a new one does.
_MAX_MADE_UP: dict[type, int] = {Select: 2, Broadcast: 6}
INDEX_DTYPES = ("int32", "int64")
_MAY_BE_SIZES = (*INDEX_DTYPES, None)


def may_hold_sizes(tensor: Tensor) -> bool:
    """Whether a tensor is small enough, and of the right dtype, for its elements to get symbols."""
    return tensor.dtype in INDEX_DTYPES and (
        0 < (constant_count(tensor.shape) or 0) <= MAX_NAMED_ELEMENTS
    )


class NameUnknowns(Rewriter):
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._plain: dict[Formula, bool] = {}

    def is_needless(self, value: Value, formulas: Sequence[Formula]) -> bool:
        """A quick test that most values pass: a tensor with nothing to name."""
        return (
            type(value) is Tensor
            and value.shape is not None
            and UNKNOWN not in value.shape
            and (value.dtype not in _MAY_BE_SIZES or UNKNOWN not in (value.data or (UNKNOWN,)))
            and all(map(self._is_plain, formulas))
        )

    def _is_plain(self, item: Formula) -> bool:
        if item not in self._plain:
            of_sizes = all(symbol.is_size for symbol in item.symbols)
            self._plain[item] = of_sizes and not self._says_too_little(item)
        return self._plain[item]

    def _size(self, size: Dim) -> Dim:
        if isinstance(size, int):
            return size
        if not isinstance(size, Expr) or self._says_too_little(size):
            return self._facts.fresh()
        if all(symbol.is_size for symbol in size.symbols):
            return size
        return self._facts.reasoner.name_size(self._facts.origin, size)

    def _says_too_little(self, item: Formula) -> bool:
        if item.size > MAX_FORMULA:
            return True
        made_up = self._facts.fresh_symbols
        return len(made_up) > 1 and any(
            sum(symbol in made_up for symbol in part.symbols) > _MAX_MADE_UP[type(part)]
            for part in subformulas(item)
            if type(part) in _MAX_MADE_UP
        )

    def _element(self, item: Element, named: bool) -> Element:
        if isinstance(item, Formula) and self._says_too_little(item):
            item = UNKNOWN
        return self._new("d") if named and item is UNKNOWN else item

    def _vector_name(self, name: Symbol | None) -> Symbol:
        return self._new("v") if name is None else name

    def _new(self, letter: Literal["d", "v"]) -> Symbol:
        return self._facts.symbols.new(letter, self._facts.origin)

    def visit_tensor(self, value: Tensor) -> Value:
        may_be_shape = value.dtype in _MAY_BE_SIZES
        ends = (*(value.extremes or ()), *(value.columns or ()))
        if any(isinstance(end, Expr) and end.size > MAX_FORMULA for end in ends):
            value = replace(value, extremes=None, columns=None)
        if value.shape is None:
            content = self._vector_name(value.data_name) if may_be_shape else None
            return replace(value, shape_name=self._vector_name(value.shape_name), data_name=content)
        shape = tuple([self._size(size) for size in value.shape])
        is_opaque = len(shape) == 1 and shape != (0,) and not (value.data or value.extremes)
        if may_be_shape and is_opaque and value.data_name is None and not may_hold_sizes(value):
            return replace(value, shape=shape, data_name=self._vector_name(None))
        if shape != value.shape:
            return replace(value, shape=shape)
        named = may_hold_sizes(value)
        items = value.elements if named else value.data
        data = items and tuple([self._element(item, named) for item in items])
        return value if data == value.data else replace(value, data=data)

    def visit_array(self, value: RankedTensorArray) -> Value:
        return replace(value, size=self._size(value.size))
