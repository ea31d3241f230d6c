"""Dispatch on the kinds of two values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from multipledispatch import Dispatcher

from shapesym.dims import Unknown
from shapesym.facts import Facts
from shapesym.values.variants import ShapeOrData, Value

Case = TypeVar("Case", bound=Callable[..., Value])


class Commutative:
    """An operation on two values whose cases are each written for one order of their kinds."""

    def __init__(self, name: str, otherwise: Callable[[Value, Value], Value]) -> None:
        self._name = name
        self._otherwise = otherwise
        self._dispatcher = Dispatcher(name)

    def case(self, first: type, second: type) -> Callable[[Case], Case]:
        def register(function: Case) -> Case:
            self._dispatcher.add((second, first), lambda b, a, facts: function(facts, a, b))
            self._dispatcher.add((first, second), lambda a, b, facts: function(facts, a, b))
            return function

        return register

    def __call__(self, facts: Facts, a: Any, b: Any) -> Value:
        for value in (a, b):
            if not isinstance(value, (ShapeOrData, Unknown)):
                raise TypeError(f"{self._name} takes values such as Tensor, not {value!r}")
        function = self._dispatcher.dispatch(type(a), type(b))
        result: Value = self._otherwise(a, b) if function is None else function(a, b, facts)
        return result
