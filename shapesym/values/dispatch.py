"""Dispatch on the kinds of two values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from multipledispatch import Dispatcher

from shapesym.values.variants import Value, require_values

Case = TypeVar("Case", bound=Callable[..., Value])


C = TypeVar("C")


class Commutative(Generic[C]):
    """An operation on two values whose cases are each written for one order of their kinds.

    A case takes a context first, which is `mirrored` when the values are swapped to suit it.
    """

    def __init__(
        self,
        name: str,
        otherwise: Callable[[Value, Value], Value],
        mirrored: Callable[[C], C] = lambda context: context,
    ) -> None:
        self._name, self._otherwise, self._mirrored = name, otherwise, mirrored
        self._dispatcher = Dispatcher(name)

    def case(self, first: type, second: type) -> Callable[[Case], Case]:
        def register(function: Case) -> Case:
            self._dispatcher.add((second, first), lambda b, a, c: function(self._mirrored(c), a, b))
            self._dispatcher.add((first, second), lambda a, b, c: function(c, a, b))
            return function

        return register

    def __call__(self, context: C, a: Any, b: Any) -> Value:
        require_values(self._name, a, b)
        function = self._dispatcher.dispatch(type(a), type(b))
        result: Value = self._otherwise(a, b) if function is None else function(a, b, context)
        return result
