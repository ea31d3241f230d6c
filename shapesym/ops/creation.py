"""Operators that make tensors: shapes as data, fills, ranges, one-hot codes and grids."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from shapesym.dims import UNKNOWN, Dim, Symbol, ceil_div, ge, maximum, ne, product
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.ops.operands import (
    Vector,
    axis_index,
    can_hold_data,
    extremes_of,
    integers,
    scalar,
    shared_dtype,
    sizes,
)
from shapesym.ops.scalar import floats
from shapesym.values import Element, Tensor, free_symbols, substitute
from shapesym.values.elements import INTEGER_RANGES
from shapesym.values.variants import constant_count


def shape_of(facts: Facts, x: Tensor, start: int = 0, end: int | None = None) -> Tensor:
    """The sizes of the axes `start:end`, as data."""
    if x.shape is None:
        whole = start == 0 and end is None
        rank = (
            facts.fresh(key=("rank", x.shape_name))
            if whole and x.shape_name is not None
            else UNKNOWN
        )
        return Tensor([rank], "int64", data_name=x.shape_name if whole else None)
    chosen = x.shape[start:end]
    return Tensor([len(chosen)], "int64", chosen)


def element_count(facts: Facts, x: Tensor) -> Tensor:
    """The number of elements, as a scalar."""
    return Tensor((), "int64", [facts.fresh() if x.shape is None else product(x.shape)])


def full(facts: Facts, shape: Vector, fill: Tensor) -> Tensor:
    """A tensor of a shape, all of whose elements are the one element of `fill`."""
    dims = sizes(facts, shape)
    if dims is None:
        return Tensor(
            None, fill.dtype, shape_name=shape.data_name if isinstance(shape, Tensor) else None
        )
    if fill.data and can_hold_data(dims):
        return Tensor(dims, fill.dtype, fill.data[:1] * (constant_count(dims) or 0))
    return Tensor(dims, fill.dtype, extremes=extremes_of(fill))


def arange(facts: Facts, start: Tensor, limit: Tensor, step: Tensor) -> Tensor:
    """`start, start + step, ...` up to `limit`, without it."""
    dtype = shared_dtype(start, limit, step)
    if dtype not in INTEGER_RANGES:
        numbers = _only_element(start), _only_element(limit), _only_element(step)
        return Tensor([_float_count(facts, *numbers, dtype)], dtype)
    first, end, stride = map(scalar, (start, limit, step))
    facts.require(ne(stride, 0), "the step is {}", stride)
    count = facts.simplify(step_count(facts, end - first, stride))
    if isinstance(count, int) and can_hold_data((count,)):
        return Tensor([count], dtype, [first + index * stride for index in range(count)])
    ends = (first, first + (count - 1) * stride)
    rising = facts.decide(ge(stride, 1))
    if rising is None:
        return Tensor([count], dtype)
    step_size = stride if isinstance(stride, int) else None
    return Tensor([count], dtype, extremes=ends if rising else ends[::-1], step=step_size)


def step_count(facts: Facts, distance: Dim, step: Dim) -> Dim:
    """How many steps of either sign start before `distance` is covered."""
    rising = facts.decide(ge(step, 1))
    if rising is not None:
        return maximum(ceil_div(distance, step) if rising else ceil_div(-distance, -step), 0)
    return maximum(-(-distance // step), 0)


def _only_element(x: Tensor) -> Element:
    items = x.elements or (UNKNOWN,)
    if len(items) > 1:
        raise ShapeError(f"expected one number, but there are {len(items)}")
    return items[0]


def _float_count(
    facts: Facts, start: Element, limit: Element, step: Element, dtype: str | None
) -> Dim:
    distance = floats.apply("-", dtype, limit, start)
    count = floats.apply("ceil", dtype, floats.apply("/", dtype, distance, step))
    if isinstance(start, Fraction) and isinstance(limit, Fraction) and isinstance(step, Fraction):
        # Runtimes round the distance and the quotient at different precisions.
        if not step or not isinstance(distance, Fraction):
            return UNKNOWN
        if {-((start - limit) // step), -(-distance // step)} != {count}:
            return UNKNOWN
    whole, _ = floats.exact_parts(facts, count)
    if whole is UNKNOWN and start == 0 and floats.is_power_of_two(step):  # so nothing is rounded
        whole = floats.named_integer(facts, count, "int64")
    return maximum(whole, 0)


def one_hot(
    facts: Facts, indices: Tensor, depth: Vector, axis: int = -1, dtype: str | None = None
) -> Tensor:
    """The indices with a new axis of `depth` classes, at a position in the result."""
    classes = scalar(depth)
    facts.require(ge(classes, 0), "there cannot be {} classes", classes)
    if indices.shape is None:
        return Tensor(None, dtype)
    axis = axis_index(axis, len(indices.shape) + 1)
    return Tensor((*indices.shape[:axis], classes, *indices.shape[axis:]), dtype)


def meshgrid(facts: Facts, vectors: Sequence[Tensor], *, swap_first: bool = False) -> list[Tensor]:
    """NumPy's `meshgrid`, for which `swap_first` is the indexing `xy`."""
    shape = [UNKNOWN if x.shape is None else product(x.shape) for x in vectors]
    if swap_first:
        shape[:2] = reversed(shape[:2])
    return [Tensor(shape, x.dtype) for x in vectors]


class SymbolBinding(NamedTuple):
    """A symbol is the size of an operand's axis at `position`, or that element of its data."""

    symbol: Symbol
    operand: int
    kind: Literal["axis", "datum"]
    position: int


def generate_shape(
    facts: Facts, *operands: Tensor, result: Tensor, bindings: Sequence[SymbolBinding] = ()
) -> Tensor:
    """`result`, whose data are formulas, with each of their symbols read from an operand."""
    found: dict[Symbol, Dim] = {}
    for symbol, operand, kind, position in bindings:
        if not 0 <= operand < len(operands):
            raise InputError(f"{symbol} is bound to the operand {operand}, which is missing")
        items = operands[operand].shape if kind == "axis" else integers(operands[operand])
        if items is not None and not 0 <= position < len(items):
            raise ShapeError(f"the operand {operand} has no {kind} {position} for {symbol}")
        found[symbol] = UNKNOWN if items is None else items[position]
    if unbound := free_symbols(result) - found.keys():
        raise InputError(f"{min(map(str, unbound))} is bound to no operand")
    return substitute(result, found)
