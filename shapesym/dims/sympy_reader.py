"""Reading SymPy expressions. Their parts may be fractions, as in `floor(n/2 + 1/2)`.

Functions are known by the name of their class, which takes in PyTorch's without importing it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import sympy
from sympy.logic.boolalg import Boolean

from shapesym.dims import choices, logic
from shapesym.dims.division import floor_divide, remainder
from shapesym.dims.intervals import natural_bounds
from shapesym.dims.nodes import FALSE, TRUE, Condition, Known, Symbol
from shapesym.dims.polynomial import combine, divide_exactly, multiply, power
from shapesym.errors import InputError


class _Fraction(NamedTuple):
    top: Known
    bottom: Known = 1


def read(expression: Any) -> Known | Condition:
    if isinstance(expression, Boolean) and not isinstance(expression, sympy.Expr):
        return _condition(expression)
    return _integer(expression)


def _integer(expression: Any) -> Known:
    top, bottom = _fraction(expression)
    if divide_exactly(top, bottom) is None and not expression.is_integer:
        raise InputError(f"`{expression}` need not be an integer: round it with floor or ceiling")
    return floor_divide(top, bottom)


def _fraction(expression: Any) -> _Fraction:
    name = type(expression).__name__
    if isinstance(expression, sympy.Rational):
        return _Fraction(int(expression.p), int(expression.q))
    if isinstance(expression, (sympy.Symbol, sympy.Indexed)):
        return _Fraction(_symbol(expression))
    if name in ("Pow", "PowByNatural") and expression.args[1].is_Integer:
        base, exponent = _fraction(expression.args[0]), int(expression.args[1])
        top, bottom = base if exponent >= 0 else base[::-1]
        return _Fraction(power(top, abs(exponent)), power(bottom, abs(exponent)))
    if name == "Piecewise":
        return _piecewise(expression.args)
    if name == "Where":
        test, then, otherwise = expression.args
        return _piecewise([(then, test), (otherwise, sympy.true)])
    if name not in _FUNCTIONS:
        raise InputError(f"`{expression}` is no integer formula: {name} is not supported")
    return _FUNCTIONS[name](*map(_fraction, expression.args))


def _symbol(symbol: Any) -> Symbol:
    if isinstance(symbol, sympy.Indexed):
        if len(symbol.indices) != 1 or not symbol.indices[0].is_Integer or symbol.indices[0] < 0:
            raise InputError(f"`{symbol}` needs one constant index that is at least 0")
        return Symbol(symbol.base.name, int(symbol.indices[0]))
    if isinstance(symbol, sympy.Dummy) or not symbol.name:
        raise InputError(f"`{symbol}` has no name of its own, and sizes are told apart by name")
    if symbol.is_integer is False or symbol.is_positive is False:
        raise InputError(f"`{symbol}` cannot be a size: it is declared to be no positive integer")
    return Symbol(symbol.name)


def _over_one_bottom(fractions: Sequence[_Fraction]) -> tuple[list[Known], Known]:
    bottom: Known = 1
    for _, own in fractions:
        if divide_exactly(bottom, own) is None:
            bottom = own if divide_exactly(own, bottom) is not None else multiply(bottom, own)
    return [multiply(top, floor_divide(bottom, own)) for top, own in fractions], bottom


def _with_positive_bottom(value: _Fraction) -> _Fraction:
    low, _ = natural_bounds(value.bottom)
    return (
        value if low is not None and low >= 0 else _product(value, _Fraction(*[value.bottom] * 2))
    )


def _sum(*terms: _Fraction) -> _Fraction:
    tops, bottom = _over_one_bottom(terms)
    return _Fraction(combine((top, 1) for top in tops), bottom)


def _product(*factors: _Fraction) -> _Fraction:
    return _Fraction(*[reduce(multiply, side) for side in zip(*factors, strict=True)])


def _negative(value: _Fraction) -> _Fraction:
    return _Fraction(-value.top, value.bottom)


def _floor(value: _Fraction, divisor: _Fraction | None = None) -> _Fraction:
    return _Fraction(
        floor_divide(*(_product(value, _Fraction(*divisor[::-1])) if divisor else value))
    )


def _ceiling(value: _Fraction, divisor: _Fraction | None = None) -> _Fraction:
    return _negative(_floor(_negative(value), divisor))


def _modulo(dividend: _Fraction, divisor: _Fraction) -> _Fraction:
    tops, bottom = _over_one_bottom((dividend, divisor))
    return _Fraction(remainder(*tops), bottom)


def _extreme(pick: Callable[[list[Known]], Known], *values: _Fraction) -> _Fraction:
    tops, bottom = _over_one_bottom([_with_positive_bottom(value) for value in values])
    return _Fraction(pick(tops), bottom)


def _sign(value: _Fraction) -> _Fraction:
    return _Fraction(choices.greatest((-1, choices.least((_with_positive_bottom(value).top, 1)))))


def _piecewise(pieces: Sequence[Any]) -> _Fraction:
    result = _fraction(pieces[-1][0])  # where no test holds, there is no value to keep
    for value, test in reversed(pieces[:-1]):
        sides = zip(_fraction(value), result, strict=True)
        result = _Fraction(*[choices.choose(_condition(test), *side) for side in sides])
    return result


def _condition(expression: Any) -> Condition:
    name = type(expression).__name__
    if name in _RELATIONS:
        left, right = map(_fraction, expression.args)
        return _RELATIONS[name](_with_positive_bottom(_sum(left, _negative(right))).top)
    if name not in _CONNECTIVES:
        raise InputError(f"`{expression}` is no condition on sizes: {name} is not supported")
    return _CONNECTIVES[name](*map(_condition, expression.args))


_FUNCTIONS: dict[str, Callable[..., _Fraction]] = {
    "Add": _sum,
    "Mul": _product,
    "Identity": _product,
    **dict.fromkeys(("floor", "FloorToInt", "FloorDiv", "CleanDiv"), _floor),
    **dict.fromkeys(("ceiling", "CeilToInt", "CeilDiv"), _ceiling),
    **dict.fromkeys(("Mod", "PythonMod"), _modulo),
    "ModularIndexing": lambda index, step, size: _modulo(_floor(index, step), size),
    "Min": partial(_extreme, choices.least),
    "Max": partial(_extreme, choices.greatest),
    "Abs": lambda value: _extreme(choices.greatest, value, _negative(value)),
    "sign": _sign,
}
_RELATIONS: dict[str, Callable[[Known], Condition]] = {
    "Equality": logic.is_zero,
    "Unequality": lambda gap: ~logic.is_zero(gap),
    "GreaterThan": logic.is_non_negative,
    "LessThan": lambda gap: logic.is_non_negative(-gap),
    "StrictGreaterThan": lambda gap: logic.is_non_negative(gap - 1),
    "StrictLessThan": lambda gap: logic.is_non_negative(-gap - 1),
}
_CONNECTIVES: dict[str, Callable[..., Condition]] = {
    "BooleanTrue": lambda: TRUE,
    "BooleanFalse": lambda: FALSE,
    "And": lambda *parts: logic.conjoin(parts),
    "Or": lambda *parts: logic.disjoin(parts),
    "Not": logic.negate,
    "Implies": lambda a, b: ~a | b,
    "ITE": lambda test, then, otherwise: (test & then) | (~test & otherwise),
    "Xor": lambda *parts: reduce(lambda a, b: (a & ~b) | (~a & b), parts),
    "Equivalent": lambda *parts: logic.conjoin(parts) | ~logic.disjoin(parts),
}
