"""Random inputs for a model, at sizes that meet its conditions and may expose a wrong shape."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import count
from math import prod
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from shapesym.dims import (
    UNKNOWN,
    Condition,
    Dim,
    Expr,
    Formula,
    Symbol,
    Truth,
    eq,
    evaluate,
    ge,
    symbols_in,
)
from shapesym.engine import Result
from shapesym.engine.fixed_sizes import (
    by_own_names,
    read_fixed_sizes,
    refuse_unmet,
    symbols_in_order,
)
from shapesym.errors import InputError, LimitError
from shapesym.facts.prover import find_sizes
from shapesym.limits import MAX_FLOATS, MAX_RANDOM_ELEMENTS
from shapesym.onnx.types import DTYPE_CODES
from shapesym.values import RankedTensorArray, Tensor, Value, free_symbols
from shapesym.values.variants import constant_count

Sizes = dict[str, int]

_STEPS = (1, 2, 4, 6, 10, 12, 16)  # from a least size of 1, these give distinct primes
_EFFORT = 20_000
_PATIENCE = 20  # choices in a row that were made before

_MAX_LENGTHS = 4  # sizes that are tried as the content of integer inputs

FLOATS = ("float16", "bfloat16", "float32", "float64")


class SizeChooser:
    """Gives a value to each size of the inputs, and to each of their elements that matters."""

    def __init__(self, result: Result, at: Mapping[str, int]) -> None:
        self._result = result
        given = symbols_in_order(result.inputs.values())
        fixed = read_fixed_sizes(by_own_names(at, result), given)
        refuse_unmet(result, fixed)
        self._conditions = _known([*_conditions(result), *map(eq, fixed, fixed.values())])
        steering = {symbol for condition in self._conditions for symbol in condition.symbols}
        self._symbols = [s for s in given if s.is_size or s.is_flag or s in steering]

    def choices(self) -> Iterator[Sizes]:
        """The least sizes, then distinct odd ones, then ever larger ones with some left least."""
        least = self._near(dict.fromkeys(self._symbols, 1))
        if least is None:
            raise InputError("found no input sizes that meet the requirements and assumptions")
        seen, repeats = [least], 0
        yield least
        for turn in count():
            wanted = self._emptied(seen[-1]) if turn == 2 else self._awkward(least, turn)
            sizes = self._near(wanted)
            if sizes is not None and sizes not in seen:
                seen.append(sizes)
                repeats = 0
                yield sizes
            elif (repeats := repeats + 1) > _PATIENCE:
                return

    def _awkward(self, least: Sizes, turn: int) -> dict[Symbol, int]:
        random = Random(turn)
        steps = list(_STEPS[: max(len(self._symbols), 3) + min(turn, 2)])
        if turn:
            random.shuffle(steps)
        wanted = {}
        for index, symbol in enumerate(self._symbols):
            size = least[symbol.name]
            stays = turn % 3 == 0 and turn > 0 and random.random() < 0.4
            growth = (size - 1) * min(turn, 8) // 2 + steps[index % len(steps)] + turn // 3 * 2
            wanted[symbol] = size if stays else size + growth
            if symbol.is_flag:  # the least sizes had every flag true
                wanted[symbol] = random.randrange(2) if turn else 0
        return wanted

    def _emptied(self, sizes: Sizes) -> dict[Symbol, int]:
        """Zero for each size that the outputs have only in sums, such as the length of a cache."""
        values, graph = self._result.top.values, self._result.top.graph
        shapes = [getattr(values[name], "shape", None) or () for name in graph.outputs]
        summed = {s for shape in shapes for size in shape for s in _summands(size)}
        summed -= {size for shape in shapes for size in shape}
        return {symbol: 0 if symbol in summed else sizes[symbol.name] for symbol in self._symbols}

    def _near(self, wanted: dict[Symbol, int]) -> Sizes | None:
        """The wanted sizes if they will do, or else as many of them as will and the rest nearby."""
        found = find_sizes(self._conditions, _EFFORT, near=wanted)
        return None if found is None else {s.name: found[s.name] for s in self._symbols}


def _conditions(result: Result) -> Iterator[Truth]:
    """All that the inputs alone decide. An input with a default is left to it."""
    fresh = result.fresh_symbols.keys()
    defined = {s: d for s, d in result.definitions.items() if fresh.isdisjoint(free_symbols(d))}
    unknowable = fresh - defined.keys() - result.floats.keys()
    yield from map(eq, defined, defined.values())
    for statement in (*result.assumptions, *result.requirements):
        if unknowable.isdisjoint(statement.condition.symbols):
            yield statement.condition
    for name, value in result.inputs.items():
        if isinstance(value, Tensor) and value.shape is not None:
            yield from (ge(size, 0) for size in value.shape)
            if isinstance(default := result.top.graph.defaults.get(name), Tensor):
                yield from map(eq, value.shape, default.shape or ())
                yield from _same_elements(value, default)


def _same_elements(value: Tensor, default: Tensor) -> Iterator[Truth]:
    for item, given in zip(value.data or (), default.data or (), strict=False):
        if isinstance(item, Expr) and isinstance(given, int):
            yield eq(item, given)
        elif isinstance(item, Condition) and isinstance(given, Condition):
            yield item & given | ~item & ~given


def _known(conditions: Sequence[Truth]) -> tuple[Condition, ...]:
    return tuple(dict.fromkeys(c for c in conditions if isinstance(c, Condition)))


def _summands(size: object) -> list[Expr]:
    """The symbols that a size such as `past + seq` adds up."""
    terms = [term for term, factor in getattr(size, "terms", ()) if factor == 1]
    return [term for term in terms if isinstance(term, Symbol)] if len(terms) > 1 else []


def fills(result: Result, sizes: Sizes) -> list[tuple[int, ...]]:
    """What to draw integers and bools from, each in turn until onnxruntime runs the model.

    They may be indices, masks or divisors, or lengths that must equal one of the sizes.
    """
    values = result.inputs.values()
    if all(getattr(v, "dtype", None) in FLOATS and not _may_be_scales(v) for v in values):
        return [(0, 1)]
    lengths = [size for size in dict.fromkeys(sizes.values()) if size > 1]
    return [(0, 1), (1,), (0,), *((length,) for length in lengths[:_MAX_LENGTHS])]


def _may_be_scales(value: Value) -> bool:
    """A few floats may be scales or sizes, so from the second fill on they are drawn from it."""
    return isinstance(value, Tensor) and 0 < (constant_count(value.shape) or 0) <= MAX_FLOATS


def make_inputs(result: Result, sizes: Sizes, fill: Sequence[int]) -> dict[str, Any]:
    """The same arrays for the same arguments. An input with a default is left to it."""
    needed = {n: v for n, v in result.inputs.items() if n not in result.top.graph.defaults}
    return {name: make_input(name, value, sizes, fill) for name, value in needed.items()}


def make_input(name: str, value: Value, sizes: Mapping[str, int], fill: Sequence[int]) -> Any:
    """An array, or a list of them, that is a value at these sizes."""
    if isinstance(value, RankedTensorArray) and value.shape_hint is not None:
        items = [
            _element(value.shape_hint, value.dtype, i) for i in range(evaluate(value.size, sizes))
        ]
        return [make_input(name, item, sizes, fill) for item in items]
    if not isinstance(value, Tensor) or value.shape is None or value.dtype not in DTYPE_CODES:
        problem = f"cannot generate the input {name!r}, which is only {value}"
        if isinstance(value, Tensor):
            problem += f"; give its shape, as in --input '{name}=n,4', or use --feed"
        raise InputError(problem)
    shape = [evaluate(size, sizes) for size in value.shape]
    if prod(filter(None, shape)) > MAX_RANDOM_ELEMENTS:
        raise LimitError(f"the input {name!r} would have the shape {shape}, too large to generate")
    random = np.random.default_rng([*shape, *name.encode()])
    is_uniform = value.dtype in FLOATS and (len(fill) > 1 or not _may_be_scales(value))
    drawn = random.uniform(-1, 1, shape) if is_uniform else random.choice(fill, shape)
    if value.dtype == "string":
        drawn = drawn.astype(str)
    array: NDArray[Any] = np.array(drawn, helper.tensor_dtype_to_np_dtype(DTYPE_CODES[value.dtype]))
    for index, item in enumerate(value.data or ()):
        if isinstance(item, Fraction):
            array.flat[index] = float(item)
        elif isinstance(item, (int, Formula)) and all(s.name in sizes for s in symbols_in(item)):
            array.flat[index] = evaluate(item, sizes)
    return array


def _element(hint: Sequence[Dim], dtype: str | None, index: int) -> Tensor:
    """An element of a sequence. Only the first axis that is free differs between them."""
    free = [axis for axis, size in enumerate(hint) if size is UNKNOWN]
    sizes = dict.fromkeys(free, 2) | dict.fromkeys(free[:1], 2 + index % 2)
    return Tensor([sizes.get(axis, size) for axis, size in enumerate(hint)], dtype)
