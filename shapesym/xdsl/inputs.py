"""A function's arguments, with the dims that an attribute or the user gives them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from shapesym.dims import UNKNOWN, Symbol
from shapesym.engine import Graph
from shapesym.engine.given import Given, Shapes, given_shape
from shapesym.errors import InputError, suggestion
from shapesym.values import Shape, Tensor, Value, free_symbols
from shapesym.values.elements import INTEGER_RANGES

SHAPE = "shapesym.shape"


def name_dims(graph: Graph, function: FuncOp, shapes: Shapes) -> None:
    """Give the inputs the dims in `shapes`, and the others those in their attribute."""
    names = list(graph.inputs)
    given: dict[str, Given] = {
        name: _listed(name, attributes.data[SHAPE])
        for name, attributes in zip(names, function.arg_attrs or (), strict=False)
        if SHAPE in attributes.data
    }
    given |= {_argument(key, names): shape for key, shape in shapes.items()}
    for name, shape in given.items():
        try:
            graph.inputs[name] = _reshaped(graph.inputs[name], given_shape(shape))
        except InputError as error:
            raise InputError(f"in the shape of {name!r}: {error}") from None
        graph.unnamed |= set(filter(_was_made_up, free_symbols(graph.inputs[name])))


def _was_made_up(symbol: Symbol) -> bool:
    return re.search(r"_dim\d+_*$", symbol.name) is not None


def _argument(key: str, names: Sequence[str]) -> str:
    known = {f"arg{index}": name for index, name in enumerate(names)}
    known |= {name.removeprefix("%"): name for name in names}
    if (name := known.get(key.removeprefix("%"))) is None:
        hint = suggestion(key, names) or f"; it has {', '.join(names) or 'none'}"
        raise InputError(f"the function has no argument {key!r}{hint}")
    return name


def _listed(name: str, attribute: Attribute) -> Given:
    if isinstance(attribute, StringAttr):
        return attribute.data
    items = attribute.data if isinstance(attribute, ArrayAttr) else [attribute]
    sizes = [item for item in items if isinstance(item, (StringAttr, IntegerAttr))]
    if len(sizes) < len(items):
        raise InputError(f'the {SHAPE} of {name!r} is not a list such as ["batch", 3]')
    return [size.data if isinstance(size, StringAttr) else size.value.data for size in sizes]


def _reshaped(old: Value, dims: Shape) -> Tensor:
    if not isinstance(old, Tensor):
        raise InputError("it is no tensor")
    if old.shape == () and old.dtype in INTEGER_RANGES and len(dims) == 1:
        return Tensor((), old.dtype, dims)
    declared = [UNKNOWN] * len(dims) if old.shape is None else old.shape
    if len(declared) != len(dims):
        raise InputError(f"it is {old}, but its new shape has rank {len(dims)}")
    for before, after in zip(declared, dims, strict=True):
        if isinstance(after, int) and after < 0:
            raise InputError(f"a size cannot be {after}")
        if UNKNOWN not in (before, after) and before != after:
            raise InputError(f"its type fixes a size at {before}, so that cannot be {after}")
    return Tensor(
        [a if b is UNKNOWN else b for b, a in zip(declared, dims, strict=True)], old.dtype
    )
