"""The short text form of a value, and the `repr` that evaluates back.

docs/dumps.md has the grammar, and `parsing` reads it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

from shapesym.dims import FALSE, TRUE, Expr, Formula, Unknown, floats, printing
from shapesym.values.elements import Element, Ratio
from shapesym.values.variants import (
    Null,
    RankedTensorArray,
    Shape,
    Tensor,
    TensorList,
    Value,
    Variant,
    Visitor,
    is_map,
)


def to_text(value: Value, names: Mapping[Any, str] | None = None) -> str:
    """Write a value. A formula that has an entry in `names` is written as that name."""
    return _Text(names).visit(value)


def to_source(value: Value) -> str:
    """Python that gives the value in the namespace of `from shapesym import *`."""
    return _Source().visit(value)


def _listed(items: Iterable[Any], write: Callable[[Any], str]) -> str:
    return f"[{', '.join(map(write, items))}]"


def _call(function: str, *arguments: str | bool | None) -> str:
    """A call with those of the arguments that are strings."""
    return f"{function}({', '.join(a for a in arguments if isinstance(a, str))})"


class _Text(Visitor[str]):
    def __init__(self, names: Mapping[Any, str] | None) -> None:
        self._names = names

    def visit(self, value: Value) -> str:
        text = super().visit(value)
        return f"optional({text})" if getattr(value, "optional", False) else text

    def _formula(self, item: Any) -> str:
        return printing.to_text(item, self._names) if isinstance(item, Formula) else str(item)

    def _type(self, dtype: str | None, shape: Shape | None, name: Expr | None = None) -> str:
        if shape == () and is_map(dtype):
            return str(dtype)
        kind = "?" if dtype is None else printing.quote(dtype)
        if shape is None:
            return f"{kind}[...]" if name is None else f"{kind}[*{name}]"
        return kind + _listed(shape, self._formula)

    def _element(self, item: Element, dtype: str | None) -> str:
        if isinstance(item, Fraction):
            return floats.constant_text(item, dtype)
        if isinstance(item, floats.Float):
            return floats.to_text(item, self._formula)
        if not isinstance(item, Ratio):
            return self._formula(item)
        return _call(
            "ratio",
            self._formula(item.numerator),
            self._formula(item.denominator),
            item.provided is not TRUE and f"provided={self._formula(item.provided)}",
            item.rounded and "rounded",
        )

    def visit_unknown(self, value: Unknown) -> str:
        return "?"

    def visit_null(self, value: Null) -> str:
        return "null"

    def visit_tensor(self, value: Tensor) -> str:
        if value.cases:
            *earlier, (_, last) = value.cases
            cases = [f"{self.visit(tensor)} if {self._formula(test)}" for test, tensor in earlier]
            return " else ".join([*cases, self.visit(last)])
        text = self._type(value.dtype, value.shape, value.shape_name)
        if value.data is not None:
            text += f" = {_listed(value.data, lambda item: self._element(item, value.dtype))}"
        if value.data_name is not None:
            text += f" = [*{value.data_name}]"
        if value.extremes is not None:
            text += f" in [{' .. '.join(map(self._formula, value.extremes))}]"
        if value.true_count is not None:
            text += f" count [{self._formula(value.true_count)}]"
        if value.step is not None:
            text += f" step [{value.step}]"
        if value.columns is not None:
            text += f" columns [{', '.join(map(self._formula, value.columns))}]"
        return text

    def visit_list(self, value: TensorList) -> str:
        return _call("list", *map(self.visit, value.items))

    def visit_array(self, value: RankedTensorArray) -> str:
        return _call(
            "array",
            self._type(value.dtype, value.shape_hint),
            f"size={self._formula(value.size)}",
            value.totals is not None and f"totals={_listed(value.totals, self._formula)}",
            value.dynamic_size and "dynamic_size",
            value.blank and "blank",
        )


def _literal(item: Any) -> str:
    """A dim, an element, a sequence of them or None, as the constructors take it."""
    if isinstance(item, tuple):
        return _listed(item, _literal)
    if item is TRUE or item is FALSE:
        return str(item)
    if isinstance(item, Fraction):
        return repr(float(item))
    return repr(str(item) if isinstance(item, Formula) else item)


def _has_literal(item: Element) -> bool:
    if isinstance(item, Fraction):
        return floats.nearest_float(item, "float64") == item
    return not isinstance(item, (floats.Float, Ratio))


class _Source(Visitor[str]):
    def visit_unknown(self, value: Unknown) -> str:
        return repr(value)

    def visit_null(self, value: Null) -> str:
        return "Null()"

    def visit_tensor(self, value: Tensor) -> str:
        if value.cases or not all(map(_has_literal, value.data or ())):
            return f"value({to_text(value)!r})"
        return _call(
            "Tensor",
            _literal(value.shape),
            value.dtype is not None and repr(value.dtype),
            value.data is not None and f"data={_literal(value.data)}",
            value.extremes is not None and f"extremes={_literal(value.extremes)}",
            value.true_count is not None and f"true_count={value.true_count!r}",
            value.step is not None and f"step={value.step}",
            value.columns is not None and f"columns={_literal(value.columns)}",
            value.optional and "optional=True",
            value.shape_name is not None and f"shape_name={value.shape_name!r}",
            value.data_name is not None and f"data_name={value.data_name!r}",
        )

    def visit_list(self, value: TensorList) -> str:
        items = _listed(value.items, self.visit)
        return _call("TensorList", items, value.optional and "optional=True")

    def visit_array(self, value: RankedTensorArray) -> str:
        return _call(
            "RankedTensorArray",
            _literal(value.shape_hint),
            value.dtype is not None and repr(value.dtype),
            not isinstance(value.size, Unknown) and f"size={_literal(value.size)}",
            value.dynamic_size and "dynamic_size=True",
            value.blank and "blank=True",
            value.totals is not None and f"totals={_literal(value.totals)}",
            value.optional and "optional=True",
        )


Variant.__str__ = to_text  # type: ignore[method-assign, assignment]
Variant.__repr__ = to_source  # type: ignore[method-assign, assignment]
