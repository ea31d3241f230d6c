"""The content that a user gives some inputs, with `values=` or `--set`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from copy import copy
from math import prod
from typing import Any, TypeAlias

from shapesym.dims import FALSE, TRUE, UNKNOWN, Condition, Expr, eq
from shapesym.engine.graph import Graph, flattened, require_graph
from shapesym.errors import InputError
from shapesym.limits import MAX_DATA
from shapesym.text import suggestion
from shapesym.values import Element, Tensor, Value
from shapesym.values.elements import INTEGER_RANGES, SIGNIFICAND_BITS, element, is_symbolic
from shapesym.values.variants import constant_count

# By input: a number, a bool, nested lists or an array of those, or a string such as `224,224`.
Values: TypeAlias = Mapping[str, Any]


def with_values(graph: Graph, values: Values | None) -> tuple[Graph, list[Condition]]:
    """A graph whose inputs have these values as their data, and the assumptions that this makes.

    An element that was declared as a formula keeps it, since other inputs may share its symbols:
    for `k: int64[] = [n]`, the value 4 becomes the assumption `n == 4`.
    """
    if not values:
        return graph, []
    require_graph(graph)
    fixed = copy(graph)
    fixed.inputs = dict(graph.inputs)
    fixed.defaults = {name: x for name, x in graph.defaults.items() if name not in values}
    assumptions: list[Any] = []
    for name, given in values.items():
        if name not in graph.inputs:
            hint = suggestion(name, graph.inputs) or f"; it has {', '.join(graph.inputs) or 'none'}"
            raise InputError(f"the graph has no input {name!r} to give a value{hint}")
        declared = graph.inputs[name]
        try:
            tensor = _tensor(declared, given)
        except InputError as error:
            raise InputError(f"the input {name!r} cannot be {given!r:.60}: {error}") from None
        data: list[Any] = list(tensor.data or ())
        for index, old in enumerate(getattr(declared, "data", None) or ()):
            if isinstance(old, Expr) and isinstance(data[index], int):
                assumptions.append(eq(old, data[index]))
                data[index] = old
            elif old not in (UNKNOWN, data[index]) and not is_symbolic(old):
                raise InputError(f"the input {name!r} is fixed as {declared}")
        fixed.inputs[name] = Tensor(tensor.shape, tensor.dtype, data)
    return fixed, assumptions


def numbers_of(value: Value) -> list[Any] | None:
    """The flat content of a tensor as Python's numbers and bools, if all of it is constant."""
    data: Any = value.data if isinstance(value, Tensor) else None
    if data is None or any(item is UNKNOWN or is_symbolic(item) for item in data):
        return None
    return [item is TRUE if isinstance(item, Condition) else _number(item) for item in data]


def _number(item: Any) -> int | float:
    return item if isinstance(item, int) else float(item)


def _tensor(declared: Value, given: Any) -> Tensor:
    declared = Tensor(None) if declared is UNKNOWN else declared
    if not isinstance(declared, Tensor):
        raise InputError(f"it is {declared}, and only a tensor takes a value")
    nested = _parsed(given) if isinstance(given, str) else given
    nested = nested.tolist() if hasattr(nested, "tolist") else nested
    shape, items = _shape_of(nested), list(flattened([nested]))
    if len(items) > MAX_DATA:
        raise InputError(f"a value has at most {MAX_DATA} elements")
    if declared.shape is not None and len(shape) <= 1:  # a flat list fills any shape
        open_axes = [size for size in declared.shape if not isinstance(size, int)]
        known = prod(size for size in declared.shape if isinstance(size, int))
        if len(open_axes) <= 1:
            rest = len(items) // max(known, 1)
            shape = [size if isinstance(size, int) else rest for size in declared.shape]
    pairs = zip(declared.shape or (), shape, strict=False)
    if (
        declared.rank not in (None, len(shape))
        or constant_count(tuple(shape)) != len(items)
        or any(isinstance(old, int) and old != new for old, new in pairs)
    ):
        raise InputError(f"it is {declared.like(declared.dtype)}")
    return Tensor(shape, declared.dtype, [_element(item, declared.dtype) for item in items])


def _parsed(text: str) -> Any:
    try:
        items = json.loads(f"[{text.lower()}]")
    except (ValueError, RecursionError):
        raise InputError("expected true, false or numbers, as in 224,224 or [[1, 2]]") from None
    return items[0] if len(items) == 1 else items


def _shape_of(nested: Any) -> list[int]:
    if not isinstance(nested, (list, tuple)):
        return []
    first, *others = map(_shape_of, nested or [0])
    if any(other != first for other in others):
        raise InputError("its rows differ in length")
    return [len(nested), *first]


def _element(item: Any, dtype: str | None) -> Element:
    item = item.item() if hasattr(item, "item") else item
    if dtype not in (None, "bool", *INTEGER_RANGES, *SIGNIFICAND_BITS):
        raise InputError(f"only bools, integers and floats take a value, and it is of {dtype}")
    if dtype == "bool" and item in (False, True):
        return TRUE if item else FALSE
    if type(item) in (int, float) or (dtype is None and type(item) is bool):
        low, high = INTEGER_RANGES.get(dtype or "", (item, item))
        if (
            dtype != "bool"
            and low <= item <= high
            and (held := element(item, dtype)) is not UNKNOWN
        ):
            return held
    raise InputError(f"a tensor{f' of {dtype}' if dtype else ''} cannot hold {item!r:.40}")
