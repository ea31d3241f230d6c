"""Operators on values that may be absent."""

from __future__ import annotations

from dataclasses import replace

from shapesym.dims import Unknown
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.values import Null, Tensor, Value


def is_present(facts: Facts, value: Value | None = None) -> Tensor:
    """Whether there is a value, as a scalar."""
    if value is None or isinstance(value, Null):
        return Tensor((), "bool", [False])
    return Tensor((), "bool", None if isinstance(value, Unknown) or value.optional else [True])


def unwrap(facts: Facts, value: Value) -> Value:
    """The value, which must be present."""
    if isinstance(value, Null):
        raise ShapeError("the optional is empty")
    return value if isinstance(value, Unknown) else replace(value, optional=False)
