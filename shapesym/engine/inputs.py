"""A graph's inputs: their symbols, and the shapes that a user gives them in any host."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

from shapesym.dims import UNKNOWN, ConditionLike, Dim, DimLike, Symbol, dim, ge
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import known_condition
from shapesym.engine.graph import Graph, check_values
from shapesym.engine.unknowns import may_hold_sizes
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.text import suggestion
from shapesym.values import RankedTensorArray, Shape, Tensor, TensorList, Value
from shapesym.values.passes import formulas_in

Given: TypeAlias = "str | Iterable[DimLike | None]"
Shapes: TypeAlias = Mapping[str, Given]


def axis_name(input_name: str, axis: int) -> str:
    """The name of a size that its input leaves unnamed."""
    return f"{_stem(input_name)}_dim{axis}"


def _stem(input_name: str) -> str:
    return re.sub(r"[^0-9A-Za-z_]+", "_", input_name).strip("_") or "input"


def name_inputs(graph: Graph) -> tuple[dict[str, Value], list[Symbol], set[Symbol]]:
    """The inputs with a symbol for each unknown, their symbols in order, and the made-up ones."""
    check_values(graph.inputs)
    taken = {symbol.name for symbol in _symbols_in_order(graph.inputs)}
    unnamed = set(graph.unnamed)

    def size(found: Dim, name: str) -> Dim:
        if found is not UNKNOWN:
            return found
        while name in taken:
            name += "_"
        taken.add(name)
        unnamed.add(Symbol(name))
        return Symbol(name)

    def sized(name: str, tensor: Tensor) -> Tensor:
        if tensor.shape is None or UNKNOWN not in tensor.shape:
            return tensor
        shape = [size(found, axis_name(name, axis)) for axis, found in enumerate(tensor.shape)]
        return replace(tensor, shape=tuple(shape))

    def named(name: str, value: Value) -> Value:
        if isinstance(value, TensorList):
            items = [sized(f"{name}_{index}", item) for index, item in enumerate(value.items)]
            return replace(value, items=tuple(items))
        if isinstance(value, RankedTensorArray):
            return replace(value, size=size(value.size, f"{_stem(name)}_length"))
        if isinstance(value, Tensor) and may_hold_sizes(value):
            elements = enumerate(value.elements or ())
            # A size may be named `x[0]` already; the walk then makes up a symbol for the element.
            data = [
                Symbol(name, i) if item is UNKNOWN and f"{name}[{i}]" not in taken else item
                for i, item in elements
            ]
            return replace(value, data=tuple(data))
        return sized(name, value) if isinstance(value, Tensor) else value

    inputs = {name: named(name, value) for name, value in graph.inputs.items()}
    return inputs, _symbols_in_order(inputs), unnamed


def _symbols_in_order(inputs: dict[str, Value]) -> list[Symbol]:
    found = [item for value in dict.fromkeys(inputs.values()) for item in formulas_in(value)]
    return list(dict.fromkeys(s for item in found for s in sorted(item.symbols, key=sort_key)))


def declare_inputs(facts: Facts, graph: Graph) -> dict[str, Value]:
    """Tell the facts of the inputs' symbols, and return the inputs in terms of them."""
    inputs, symbols, unnamed = name_inputs(graph)
    for symbol in symbols:
        facts.symbols.declare(symbol, named=symbol not in unnamed)
    facts.symbols.inputs_are_declared = True
    for value in inputs.values():
        if isinstance(value, Tensor) and not value.optional:
            for size in value.shape or ():
                facts.learn(ge(size, 0))
    return inputs


def assume_of_inputs(
    facts: Facts, assumptions: Iterable[ConditionLike], inputs: dict[str, Value]
) -> None:
    """Take the user's assumptions, which may name the inputs' symbols and no others."""
    for assumption in assumptions:
        known = [symbol.name for symbol in _symbols_in_order(inputs)]
        for name in sorted(symbol.name for symbol in known_condition(assumption).symbols):
            if name not in known:
                hint = suggestion(name, known) or f"; the sizes are {', '.join(known) or 'fixed'}"
                raise InputError(f"`{assumption}` names {name!r}, which no input has{hint}")
        facts.assume(assumption)


def given_shape(given: Given, names: Mapping[str, Dim] | None = None) -> Shape:
    """A shape from dims, or from a text such as `batch,3,max(h, 8)`. None and -1 are unknown.

    `names` has the texts that the host's file uses for dims, which need no backticks.
    """
    sizes = _split(given) if isinstance(given, str) else given
    return tuple(_size(size, names or {}) for size in sizes)


def _size(given: DimLike | None, names: Mapping[str, Dim]) -> Dim:
    if isinstance(given, str) and given in names and not given.isdecimal():
        return names[given]
    size = UNKNOWN if given is None else dim(given)
    if isinstance(size, int) and size < -1:
        raise InputError(f"a size cannot be {size}")
    return UNKNOWN if size == -1 else size


def _split(text: str) -> list[str]:
    text = text.strip()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1].strip()
    parts, depth = [""], 0
    for token in re.findall(r"`[^`]*`|.", text, re.DOTALL):
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts] if text else []
