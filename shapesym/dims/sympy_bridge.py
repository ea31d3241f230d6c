"""Formulas to and from SymPy, and the algebra that SymPy is best at.

Importing SymPy takes a third of a second, so import this module only where it is used.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from functools import partial, reduce
from typing import Any, NamedTuple

import sympy
from sympy.logic.boolalg import Boolean

from shapesym import limits
from shapesym.caching import cached
from shapesym.dims import nodes, normal_form, polynomial
from shapesym.dims.bounds import natural_bounds
from shapesym.dims.nodes import FALSE, TRUE, Condition, Expr, Formula, Known, Symbol, sort_key
from shapesym.dims.normal_form import floor_divide, remainder
from shapesym.dims.polynomial import combine, divide_exactly, multiply, power
from shapesym.errors import InputError, LimitError, warn_of_size

# Factoring takes exponential time at worst, so larger polynomials are left whole.
_MAX_TERMS = 64
_MAX_DEGREE = 8
_MAX_ATOMS = 12
_MAX_BITS = 64

# SymPy's own evaluation of Mod, Min and Max is slow, and the normal form has done that work.
_WRITERS: dict[type, Callable[..., Any]] = {
    nodes.Sum: lambda *args: sympy.Add(*map(sympy.Mul, args[:-1:2], args[1::2]), args[-1]),
    nodes.Product: sympy.Mul,
    nodes.FloorDiv: lambda a, b: sympy.floor(a / b, evaluate=False),
    nodes.Mod: lambda a, b: sympy.Mod(a, b, evaluate=False),
    nodes.Min: lambda *args: sympy.Min(*args, evaluate=False),
    nodes.Max: lambda *args: sympy.Max(*args, evaluate=False),
    nodes.Broadcast: lambda *args: sympy.Piecewise(
        *[(arg, sympy.Ne(arg, 1)) for arg in args[:-1]], (args[-1], True)
    ),
    nodes.Select: lambda test, then, otherwise: sympy.Piecewise((then, test), (otherwise, True)),
    nodes.NonNegative: lambda dim: sympy.Ge(dim, 0),
    nodes.Zero: lambda dim: sympy.Eq(dim, 0),
    nodes.NonZero: lambda dim: sympy.Ne(dim, 0),
    nodes.And: sympy.And,
    nodes.Or: sympy.Or,
}


@cached
def to_sympy(node: int | Formula) -> Any:
    """A size is a non-negative integer `Symbol`; an element such as `t[0]` is an `Indexed`."""
    if isinstance(node, int):
        return sympy.Integer(node)
    if not isinstance(node, Symbol):
        return _WRITERS[type(node)](*map(to_sympy, node.args))
    if node.is_size:
        return sympy.Symbol(node.name, integer=True, nonnegative=True)
    base = sympy.Symbol(node.base, integer=True)
    return base if node.index is None else sympy.IndexedBase(base)[node.index]


def from_sympy(expression: object, signed: Set[str] = frozenset()) -> Known | Condition:
    """The dim or the condition that a SymPy expression stands for.

    Each `Symbol` is a size, unless its name is in `signed`.
    """
    if not isinstance(expression, sympy.Basic):
        raise TypeError(f"expected a SymPy expression, not {type(expression).__name__}")
    try:
        return read(_with_signs(expression, signed))
    except RecursionError:
        raise LimitError(f"a formula is nested more than {limits.MAX_DEPTH} deep") from None
    except ArithmeticError as error:
        raise InputError(f"`{expression}` is undefined: {error}") from None


class _Signed(sympy.Symbol):  # type: ignore[misc]
    """A symbol that the caller has declared to be of either sign."""


def _with_signs(expression: Any, signed: Set[str]) -> Any:
    elements = {indexed.base.label for indexed in expression.atoms(sympy.Indexed)}
    declared = {}
    for symbol in sorted(expression.atoms(sympy.Symbol) - elements, key=str):
        if symbol.name in signed:
            declared[symbol] = _Signed(symbol.name, **symbol.assumptions0)
        elif symbol.is_integer and symbol.is_nonnegative is None:
            warn_of_size(symbol.name, "is declared as an integer of either sign")
    if not declared:
        return expression
    with sympy.evaluate(False):  # SymPy's own rules for Mod are not all sound
        return expression.xreplace(declared)


@cached
def factor(dim: Known) -> tuple[Known, ...]:
    """Irreducible factors whose product is `dim`, with any constant other than 1 first."""
    atoms = _atoms(dim)
    if not atoms:
        return (dim,)
    constant, powers = _to_poly(dim, atoms).factor_list()
    factors = [_from_poly(base, atoms) for base, exponent in powers for _ in range(exponent)]
    return (*([] if constant == 1 else [int(constant)]), *sorted(factors, key=sort_key))


@cached
def cancel(dividend: Known, divisor: Known) -> tuple[Known, Known]:
    """Both dims without their greatest common factor, which keeps the value of their quotient."""
    atoms = _atoms(dividend, divisor)
    if not atoms or divisor == 0:
        return dividend, divisor
    _, top, bottom = _to_poly(dividend, atoms).cofactors(_to_poly(divisor, atoms))
    return _from_poly(top, atoms), _from_poly(bottom, atoms)


def _atoms(*dims: Known) -> list[Expr]:
    """The atoms of some polynomials, or none if they are past the limits."""
    atoms: set[Expr] = set()
    for dim in dims:
        terms, constant = polynomial.terms_of(dim)
        if len(terms) > _MAX_TERMS or constant.bit_length() > _MAX_BITS:
            return []
        for monomial, coefficient in terms:
            factors = polynomial.factors_of(monomial)
            if len(factors) > _MAX_DEGREE or coefficient.bit_length() > _MAX_BITS:
                return []
            atoms.update(factors)
    return sorted(atoms, key=sort_key) if len(atoms) <= _MAX_ATOMS else []


def _to_poly(dim: Known, atoms: Sequence[Expr]) -> Any:
    terms, constant = polynomial.terms_of(dim)
    coefficients = {tuple(map(polynomial.factors_of(m).count, atoms)): c for m, c in terms}
    coefficients[(0,) * len(atoms)] = constant
    return sympy.Poly.from_dict(coefficients, *sympy.symbols(f"x:{len(atoms)}"), domain="ZZ")


def _from_poly(poly: Any, atoms: Sequence[Expr]) -> Known:
    return polynomial.combine(
        (reduce(polynomial.multiply, map(polynomial.power, atoms, exponents)), int(coefficient))
        for exponents, coefficient in poly.terms()
    )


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
        raise InputError(f"`{expression}` is not an integer formula: {name} is not supported")
    return _FUNCTIONS[name](*map(_fraction, expression.args))


def _symbol(symbol: Any) -> Symbol:
    if isinstance(symbol, sympy.Indexed):
        if len(symbol.indices) != 1 or not symbol.indices[0].is_Integer or symbol.indices[0] < 0:
            raise InputError(f"`{symbol}` needs one constant index that is at least 0")
        return Symbol(symbol.base.name, int(symbol.indices[0]))
    if isinstance(symbol, sympy.Dummy) or not symbol.name:
        raise InputError(f"`{symbol}` has no name of its own, and sizes are told apart by name")
    if isinstance(symbol, _Signed) and symbol.is_integer is not False:
        return Symbol(symbol.name, nodes.SIGNED)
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
    return _Fraction(
        normal_form.greatest((-1, normal_form.least((_with_positive_bottom(value).top, 1))))
    )


def _piecewise(pieces: Sequence[Any]) -> _Fraction:
    result = _fraction(pieces[-1][0])  # where no test holds, there is no value to keep
    for value, test in reversed(pieces[:-1]):
        sides = zip(_fraction(value), result, strict=True)
        result = _Fraction(*[normal_form.choose(_condition(test), *side) for side in sides])
    return result


def _condition(expression: Any) -> Condition:
    name = type(expression).__name__
    if name in _RELATIONS:
        left, right = map(_fraction, expression.args)
        return _RELATIONS[name](_with_positive_bottom(_sum(left, _negative(right))).top)
    if name not in _CONNECTIVES:
        raise InputError(f"`{expression}` is not a condition on sizes: {name} is not supported")
    return _CONNECTIVES[name](*map(_condition, expression.args))


_FUNCTIONS: dict[str, Callable[..., _Fraction]] = {
    "Add": _sum,
    "Mul": _product,
    "Identity": _product,
    **dict.fromkeys(("floor", "FloorToInt", "FloorDiv", "CleanDiv"), _floor),
    **dict.fromkeys(("ceiling", "CeilToInt", "CeilDiv"), _ceiling),
    **dict.fromkeys(("Mod", "PythonMod"), _modulo),
    "ModularIndexing": lambda index, step, size: _modulo(_floor(index, step), size),
    "Min": partial(_extreme, normal_form.least),
    "Max": partial(_extreme, normal_form.greatest),
    "Abs": lambda value: _extreme(normal_form.greatest, value, _negative(value)),
    "sign": _sign,
}
_RELATIONS: dict[str, Callable[[Known], Condition]] = {
    "Equality": normal_form.is_zero,
    "Unequality": lambda gap: ~normal_form.is_zero(gap),
    "GreaterThan": normal_form.is_non_negative,
    "LessThan": lambda gap: normal_form.is_non_negative(-gap),
    "StrictGreaterThan": lambda gap: normal_form.is_non_negative(gap - 1),
    "StrictLessThan": lambda gap: normal_form.is_non_negative(-gap - 1),
}
_CONNECTIVES: dict[str, Callable[..., Condition]] = {
    "BooleanTrue": lambda: TRUE,
    "BooleanFalse": lambda: FALSE,
    "And": lambda *parts: normal_form.conjoin(parts),
    "Or": lambda *parts: normal_form.disjoin(parts),
    "Not": normal_form.negate,
    "Implies": lambda a, b: ~a | b,
    "ITE": lambda test, then, otherwise: (test & then) | (~test & otherwise),
    "Xor": lambda *parts: reduce(lambda a, b: (a & ~b) | (~a & b), parts),
    "Equivalent": lambda *parts: normal_form.conjoin(parts) | ~normal_form.disjoin(parts),
}
