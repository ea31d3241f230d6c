"""A declared value is trusted only where what it takes for granted can be assumed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from shapesym.dims import UNKNOWN, Symbol, Truth, all_of
from shapesym.facts import Facts
from shapesym.values import Tensor, TensorList, Value, clear_data, free_symbols


def under_premises(
    facts: Facts, premises: Mapping[Symbol | None, Truth], operands: list[Any], results: list[Value]
) -> list[Value]:
    """A node's declared results, or only their dtypes.

    The premises that count are those of the sizes in its operands and results. A fresh symbol
    among those may depend on any input.
    """
    sizes = set(_sizes([*operands, *results]))
    is_opaque = not sizes.isdisjoint(facts.fresh_symbols)
    needed = {c: None for size, c in premises.items() if is_opaque or size is None or size in sizes}
    if UNKNOWN not in needed and facts.try_assume(all_of(*needed)):
        return results
    return list(map(_only_dtypes, results))


def _sizes(values: Iterable[Any]) -> Iterator[Symbol]:
    """The symbols in shapes and in scalars."""
    for value in values:
        if isinstance(value, list):
            yield from _sizes(value)
        elif value is not None:
            is_scalar = isinstance(value, Tensor) and value.shape == ()
            yield from free_symbols(value if is_scalar else clear_data(value))


def _only_dtypes(value: Value) -> Value:
    if isinstance(value, TensorList):
        return TensorList(Tensor(None, item.dtype) for item in value.items)
    return Tensor(None, value.dtype) if isinstance(value, Tensor) else value
