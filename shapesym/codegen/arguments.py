"""Reading the results and the conditions that a caller asks code for, where there is no graph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from shapesym.codegen.modules import dims_of
from shapesym.dims import ConditionLike, DimLike, Symbol, symbols_in
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import conditions_in, formula, known_condition
from shapesym.errors import InputError
from shapesym.facts import Statement
from shapesym.values import ShapeOrData, Tensor, Value

Item: TypeAlias = Value | DimLike | ConditionLike | Sequence[DimLike]
Items: TypeAlias = Mapping[str, Item] | Iterable[Item]
Conditions: TypeAlias = Iterable[ConditionLike | Statement] | ConditionLike


def read_items(items: Items) -> dict[Any, Any]:
    """Values and formulas by name, or by position. A list of dims is a tensor's shape."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise TypeError(f"expected a list or a mapping of values or dims, such as [{items!r}]")
    if not isinstance(items, Mapping):
        return {index: read_item(item) for index, item in enumerate(items)}
    return {read_name(name): read_item(item) for name, item in items.items()}


def read_name(name: object) -> str:
    if not isinstance(name, str):
        raise InputError(f"a name is a text, not {name!r}")
    return str.__str__(name)  # a subclass could write itself as anything


def read_item(item: Any) -> Any:
    if isinstance(item, ShapeOrData):
        return item
    return Tensor(item) if isinstance(item, (list, tuple)) else formula(item)


def read_statements(conditions: Conditions) -> list[Statement]:
    return [
        item if isinstance(item, Statement) else Statement(known_condition(item))
        for item in conditions_in(conditions)
    ]


def symbols_by_name(items: Iterable[Any], statements: Iterable[Statement]) -> dict[str, Symbol]:
    """Every symbol that results or conditions need, sorted."""
    formulas = [*(size for item in items for size in dims_of(item))]
    formulas += [statement.condition for statement in statements]
    symbols = {symbol for found in formulas for symbol in symbols_in(found)}
    return {symbol.name: symbol for symbol in sorted(symbols, key=sort_key)}
