"""What the families of rules share: tables, channel layouts and Paddle's empty tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from shapesym import UNKNOWN, Dim, Facts, Registry, Tensor, Value, any_of, eq, ge, ops
from shapesym.rules import FALSE, Truth, flat_tensors


def table(rows: Mapping[str, Callable[..., Any] | str]) -> Registry:
    """A registry with a function or a signature for the operators of each row."""
    rules = Registry()
    for names, rule in rows.items():
        rules.add(names, rule)
    return rules


def emptiness(facts: Facts, *sizes: Dim) -> Truth:
    """The condition that one of some sizes is 0, after assuming of each that can be that it is not.

    Many of Paddle's kernels skip their checks on an empty tensor, and some give another shape.
    """
    left = [size for size in sizes if size is UNKNOWN or not facts.try_assume(ge(size, 1))]
    return any_of(FALSE, *[eq(size, 0) for size in left])


def channels_first(
    facts: Facts, x: Tensor, data_format: str, operation: Callable[[Tensor], Tensor]
) -> Tensor:
    """Apply an operation on `[batch, channels, ...]` to a tensor whose channels may come last."""
    if not data_format.endswith("C"):
        return operation(x)
    return ops.move_axes(facts, operation(ops.move_axes(facts, x, [-1], [1])), [1], [-1])


def items_of(tensors: Value) -> list[Tensor] | None:
    """The tensors of a list that `builtin.combine` has made; None if their number is not known."""
    operand: Any = tensors
    return flat_tensors(operand)
