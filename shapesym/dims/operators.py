"""Python's operators and `str` on formulas.

They need the normal form and the printer, which are built on the classes of `nodes`. Attaching
them from here spares the package an import cycle.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from shapesym.dims import derived, normal_form, parsing, polynomial, printing
from shapesym.dims.nodes import UNKNOWN, Condition, Expr, Formula, Known, Unknown


def _arithmetic(
    build: Callable[[Known, Known], Known], *, reflected: bool = False
) -> Callable[[Expr, Any], Any]:
    def method(self: Expr, other: Any) -> Any:
        if type(other) is not int and not isinstance(other, Expr):
            other = (
                derived.as_integer(other) if isinstance(other, Condition) else parsing.dim(other)
            )
            if other is UNKNOWN:
                return UNKNOWN
        return build(other, self) if reflected else build(self, other)

    return method


def _connective(
    connect: Callable[[Iterable[Condition]], Condition],
) -> Callable[[Condition, Any], Any]:
    def method(self: Condition, other: Any) -> Any:
        if isinstance(other, Unknown):
            return NotImplemented
        return connect((self, parsing.known_condition(other)))

    return method


Expr.__add__ = Expr.__radd__ = _arithmetic(polynomial.add)
Expr.__mul__ = Expr.__rmul__ = _arithmetic(polynomial.multiply)
Expr.__sub__ = _arithmetic(polynomial.subtract)
Expr.__rsub__ = _arithmetic(polynomial.subtract, reflected=True)
Expr.__floordiv__ = _arithmetic(normal_form.floor_divide)
Expr.__rfloordiv__ = _arithmetic(normal_form.floor_divide, reflected=True)
Expr.__mod__ = _arithmetic(normal_form.remainder)
Expr.__rmod__ = _arithmetic(normal_form.remainder, reflected=True)
Expr.__pow__ = lambda self, exponent: polynomial.power(self, parsing.dim(exponent))
Expr.__lshift__ = _arithmetic(derived.shift_left)
Expr.__rshift__ = _arithmetic(derived.shift_right)
Expr.__and__ = Expr.__rand__ = _arithmetic(derived.bitwise_and)
Expr.__neg__ = lambda self: polynomial.multiply(self, -1)

Condition.__and__ = _connective(normal_form.conjoin)
Condition.__or__ = _connective(normal_form.disjoin)
Condition.__invert__ = lambda self: normal_form.negate(self)

Formula.__str__ = printing.to_text  # type: ignore[method-assign, assignment]
